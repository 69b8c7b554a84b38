"""An audit of many inputs. Files are read here; URLs go to `crawl`."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace

import ungarble
from ungarble.audit import sitemaps
from ungarble.audit.options import AuditOptions
from ungarble.audit.pages import audit_page
from ungarble.audit.results import SUFFIXES, PageAudit, read_results
from ungarble.convert.walking import walk
from ungarble.fetch import url_lists
from ungarble.html.text import type_of_file


class Auditor:
    """Each page goes to `on_page`, in an order that does not depend on timing.

    `on_note` hears of what a limit left out, where that is no failure.
    """

    def __init__(
        self,
        options: AuditOptions,
        on_page: Callable[[PageAudit], object],
        on_note: Callable[[str], object],
    ) -> None:
        self._options, self._on_page, self._on_note = options, on_page, on_note
        self._urls: list[str] = []
        self._sitemaps: list[tuple[str, sitemaps.Sitemap | None]] = []  # None: to be fetched

    def audit(self, inputs: Iterable[str], lists: Iterable[str], maps: Iterable[str]) -> None:
        """`lists` are files of URLs. `maps` are sitemaps, though `inputs` may name some too."""
        for name in inputs:
            if url_lists.has_scheme(name):
                self._urls.append(name)
            elif os.path.isdir(name):
                self._folder(name)
            else:
                self._read(name, self._any_file)
        for name in lists:
            self._read(name, self._list_file)
        for name in maps:
            if url_lists.has_scheme(name):
                self._sitemaps.append((name, None))
            else:
                self._read(name, self._sitemap_file)
        if self._urls or self._sitemaps:
            from ungarble.audit.crawl import WebAudit

            WebAudit(self._options, self._on_page, self._on_note).run(self._urls, self._sitemaps)

    def _read(self, path: str, read: Callable[[str], list[PageAudit] | None]) -> None:
        """Pages are passed on outside the `try`: a fault of the output is not one of the input."""
        try:
            pages = read(path) or []
        except (OSError, ungarble.NotTextError) as error:
            pages = [_failure(path, error)]
        for page in pages:
            self._on_page(page)

    def _any_file(self, path: str) -> list[PageAudit] | None:
        if not os.path.exists(path):
            raise OSError("no such file or folder; a web address must start with http(s)://")
        if os.path.isfile(path) and not os.path.getsize(path):
            raise OSError("the file is empty")
        if path.lower().endswith(SUFFIXES):
            return list(read_results(path))
        body = self._bytes(path)
        if type_of_file(path) != "text/html" and os.path.isfile(path):
            if sitemaps.is_sitemap(path, body):
                self._sitemap_file(path)
                return None
            if url_lists.looks_like_list(path):
                self._list_file(path)
                return None
            if type_of_file(path) is not None:
                raise OSError("neither a page, a sitemap nor a list of URLs; see --urls")
        return [self._audited(path, body)]

    def _folder(self, folder: str) -> None:
        files = walk(folder, lambda path, error: self._on_page(_failure(path, error)))
        paths = [path for path in files if type_of_file(path) == "text/html"]
        if not paths:
            self._on_page(PageAudit(folder, error="it holds no .html, .htm, .shtml or .xhtml file"))
        for path in paths:
            self._read(path, lambda path: [self._audited(path, self._bytes(path))])

    def _audited(self, path: str, body: bytes) -> PageAudit:
        return replace(audit_page(body, content_type=self._options.content_type), url=path)

    def _list_file(self, path: str) -> None:
        self._urls += url_lists.read_list(path)

    def _sitemap_file(self, path: str) -> None:
        self._sitemaps.append((path, sitemaps.read(self._bytes(path))))

    def _bytes(self, path: str) -> bytes:
        limit = self._options.fetch_options.max_bytes
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe
            if size > limit or len(body := file.read((size or limit) + 1)) > limit:
                raise OSError(f"larger than the limit of {limit:,} bytes")
        return body


def _failure(path: str, error: Exception) -> PageAudit:
    return PageAudit(path, error=getattr(error, "strerror", None) or str(error))
