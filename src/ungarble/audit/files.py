"""The part of an audit that reads the disk: pages first, then what they load, then the rest."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urljoin, urlsplit

from ungarble.audit import assembly
from ungarble.audit.formats import INHERITING, kind_of_name
from ungarble.audit.markup import Link, Use
from ungarble.audit.pages import Examined, examine
from ungarble.audit.results import Kind, PageAudit
from ungarble.audit.scope import AuditOptions, site_path
from ungarble.convert.walking import walk
from ungarble.display import error_text

# Other people's code, of which only what a page loads is served.
_PACKAGES = f"{os.sep}node_modules{os.sep}"
_PAGES = ("page", "template")


class FileAudit:
    def __init__(self, options: AuditOptions, on_page: Callable[[PageAudit], object]) -> None:
        self._options, self._on_page = options, on_page
        self._uses: dict[str, Use] = defaultdict(Use)  # by normalised path
        self._parts: dict[str, str] = {}  # each included file, as its row spells it
        self._done: set[str] = set()
        self._folders: set[str] = set()  # each is taken for the root of a site

    def file(self, path: str, body: bytes, kind: Kind) -> list[PageAudit]:
        """One that the user names, and the scripts and style sheets that it loads."""
        root = os.path.dirname(path)
        page = self._examine(path, kind, root, body).page
        parts: dict[str, Kind] = dict.fromkeys(page.includes, "template")
        return [page, *self._assuming(None, root, parts), *self._loaded(root)]

    def folder(self, root: str) -> None:
        self._folders.add(root)
        paths = walk(root, lambda path, error: self._on_page(failure(path, error)))
        kinds = {
            path: kind
            for path in paths
            if (kind := kind_of_name(path)) == "page"
            or (kind and not self._options.pages_only and _PACKAGES not in path[len(root) - 1 :])
        }
        kinds |= dict.fromkeys(self._included(root, kinds), "template")
        rows = 0
        for page in self._folder(root, kinds):
            self._on_page(page)
            rows += 1
        if not rows:
            self._on_page(PageAudit(root, error="it holds no .html file, and no template"))

    def _included(self, root: str, kinds: dict[str, Kind]) -> list[str]:
        """The files that go into others: whatever their names, they are no pages of their own."""
        spelt = {os.path.normpath(path): path for path in kinds}
        waiting, found = [path for path, kind in kinds.items() if kind in _PAGES], {}
        while waiting:
            source = self._source(waiting.pop(), root)
            for path in source.includes(source.read(source.path)):
                kind = kinds.get(spelt.get(path, ""))
                if path not in found and kind not in INHERITING:
                    found[path] = spelt.get(path, path)
                    waiting += [] if kind in _PAGES else [path]
        self._parts.update(found)
        return list(found.values())

    def _source(self, path: str, root: str) -> assembly.SiteFile:
        def read(path: str) -> bytes:
            with suppress(OSError):  # the file's own row tells
                return read_bytes(path, self._options)
            return b""

        return assembly.SiteFile(path, root, read)

    def _folder(self, root: str, kinds: dict[str, Kind]) -> Iterator[PageAudit]:
        encodings: set[str | None] = set()  # that the pages and layouts declare
        fragments = []
        # Pages come before what they include, which is read in their encoding.
        ordered = sorted(kinds, key=lambda path: os.path.normpath(path) in self._parts)
        for path in (path for path in ordered if kinds[path] in _PAGES):
            found = self._examine(path, kinds[path], root)
            if found.page.kind == "template" and found.passed_on is None:
                fragments.append(path)
                continue
            if found.page.encoding and not found.page.has("undeclared"):
                encodings.add(found.passed_on)
            yield found.page
        shared = encodings.pop() if len(encodings) == 1 else None
        yield from self._assuming(shared, root, dict.fromkeys(fragments, "template"))
        yield from self._loaded(root)
        rest = {p: kind for p, kind in kinds.items() if os.path.normpath(p) not in self._done}
        yield from self._assuming(shared, root, rest)

    def _assuming(
        self, encoding: str | None, root: str, kinds: dict[str, Kind]
    ) -> Iterator[PageAudit]:
        """Files that no page is seen to use inherit the `encoding` that all the pages share."""
        for path, kind in kinds.items():
            if encoding and kind in ("template", *INHERITING):
                use = self._uses[os.path.normpath(path)]
                if not (use.inherited or use.is_module):
                    use.inherited, use.is_assumed = {encoding: root}, True
            if not (found := self._examine(path, kind, root)).is_trivial:
                yield found.page

    def _loaded(self, root: str) -> Iterator[PageAudit]:
        while due := [p for p, use in self._uses.items() if use.kind and p not in self._done]:
            for path in due:
                found = self._examine(path, self._uses[path].kind or "text", root)
                if not found.is_trivial:
                    yield found.page

    def _examine(self, path: str, kind: Kind, root: str, body: bytes | None = None) -> Examined:
        key = os.path.normpath(path)
        self._done.add(key)
        try:
            body = read_bytes(path, self._options) if body is None else body
        except OSError as error:
            return Examined(replace(failure(path, error), kind=kind))
        content_type = self._options.content_type if kind in _PAGES else None
        source = self._source(path, root)
        parts: dict[str, bytes] = dict.fromkeys(
            source.includes(body) if kind == "template" else (), b""
        )
        served = source.assembled(body, parts) if kind == "page" else body
        found = examine(
            served,
            kind,
            content_type,
            use=self._uses.get(key),
            wants_links=not self._options.pages_only,
        )
        for part in parts if found.passed_on else ():
            self._uses[part].inherited.setdefault(found.passed_on or "", path)
        heads = (part for part in parts if assembly.holds_head(source.read(part)))
        has_own_head = not parts or kind != "page" or assembly.holds_head(body)
        for link in () if self._options.pages_only else found.links:
            if link.kind in INHERITING and (target := _target(link, found.base, source)):
                self._uses[target].add(link, path, found.passed_on)
        file = None
        if root in self._folders:
            with suppress(ValueError):  # an include on another drive
                file = site_path("/" + os.path.relpath(path, root).replace(os.sep, "/"))
        page = replace(
            found.page,
            url=path,
            file=file,
            includes=tuple(self._parts.get(part, part) for part in parts),
            head_in=None if has_own_head else next(heads, None),
            copies=assembly.copies_on_disk(path),
        )
        return found._replace(page=page)


def _target(link: Link, base: str, source: assembly.SiteFile) -> str | None:
    """The file that a page loads, if it is on this disk."""
    try:
        url = urlsplit(urljoin(base, link.url.strip()) if base else link.url.strip())
    except ValueError:
        return None
    path = None if url.scheme or url.netloc else source.located(url.path)
    return path if path and kind_of_name(path) == link.kind else None


def read_bytes(path: str, options: AuditOptions) -> bytes:
    limit = options.fetch_options.max_bytes
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size  # 0 for a pipe
        if size > limit or len(body := file.read((size or limit) + 1)) > limit:
            raise OSError(f"larger than the limit of {limit:,} bytes")
    return body


def failure(path: str, error: Exception) -> PageAudit:
    return PageAudit(path, error=error_text(error))
