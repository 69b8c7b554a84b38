"""An audit of many inputs. It tells what each is, and hands it to `files` or `crawl`."""

import os
from collections.abc import Callable, Iterable

import ungarble
from ungarble.audit import sitemaps
from ungarble.audit.files import FileAudit, failure, read_bytes
from ungarble.audit.formats import kind_of_name
from ungarble.audit.results import SUFFIXES, PageAudit, read_results
from ungarble.audit.scope import AuditOptions
from ungarble.fetch import url_lists
from ungarble.html.text import type_of_file

_RESULTS_HEAD = 4096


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
        self._files = FileAudit(options, on_page)
        self._urls: list[str] = []
        self._sitemaps: list[tuple[str, sitemaps.Sitemap | None]] = []  # None: to be fetched

    def audit(self, inputs: Iterable[str], lists: Iterable[str], maps: Iterable[str]) -> None:
        """`lists` are files of URLs. `maps` are sitemaps, though `inputs` may name some too."""
        for name in inputs:
            if url_lists.has_scheme(name):
                self._urls.append(name)
            elif os.path.isdir(name):
                self._files.folder(name)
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
            pages = [failure(path, error)]
        for page in pages:
            self._on_page(page)

    def _any_file(self, path: str) -> list[PageAudit] | None:
        if not os.path.exists(path):
            raise OSError("no such file or folder; a web address must start with http(s)://")
        if os.path.isfile(path) and not os.path.getsize(path):
            raise OSError("the file is empty")
        kind = kind_of_name(path)
        if path.lower().endswith(SUFFIXES) and _holds_results(path):
            return list(read_results(path))
        body = self._bytes(path)
        if kind not in ("page", "template", "script", "style", "json") and os.path.isfile(path):
            if sitemaps.lists_pages(path, body):
                self._sitemap_file(path)
                own = self._files.file(path, body, kind) if kind in ("xml", "robots") else []
                return [page for page in own if page.findings]
            if kind not in ("xml", "robots") and url_lists.looks_like_list(path):
                self._list_file(path)
                return None
            # Plain ASCII has nothing to audit, so it was meant to be a list.
            if kind in (None, "text", "csv") and type_of_file(path) and body.isascii():
                raise OSError("neither a page, a sitemap nor a list of URLs; see --urls")
        return self._files.file(path, body, kind or ("text" if type_of_file(path) else "page"))

    def _list_file(self, path: str) -> None:
        self._urls += url_lists.read_list(path)

    def _sitemap_file(self, path: str) -> None:
        self._sitemaps.append((path, sitemaps.read(self._bytes(path))))

    def _bytes(self, path: str) -> bytes:
        return read_bytes(path, self._options)


def _holds_results(path: str) -> bool:
    """A .json file may also be a site's own data."""
    if not path.lower().endswith(".json") or not os.path.isfile(path):
        return True
    with ungarble.open(path) as file:
        head = file.read(_RESULTS_HEAD)
    return '"format"' in head or '"findings"' in head
