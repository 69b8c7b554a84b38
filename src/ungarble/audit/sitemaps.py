"""Read one sitemap, within the protocol's limits: XML, an index, gzip, a feed, or robots.txt."""

import re
from typing import NamedTuple, NoReturn
from xml.parsers import expat

import ungarble
from ungarble.fetch.decompression import DecompressionError, Decompressor
from ungarble.fetch.url_lists import has_scheme

# Both from sitemaps.org. The size is that of the unpacked file.
MAX_BYTES = 50 * 1024 * 1024
MAX_ENTRIES = 50_000

_EMPTY = "it lists no page and no sitemap"
_GZIP = b"\x1f\x8b"
_SNIFFED_BYTES = 4096
_ROOT = re.compile(r"<(?:\w+:)?(?:(urlset|sitemapindex|rss|feed|rdf)|html)[\s>/]", re.IGNORECASE)
_IN_ROBOTS = re.compile(r"[ \t]*sitemap[ \t]*:[ \t]*(\S+)", re.IGNORECASE)
_FEEDS = ("rss", "feed", "rdf")
# The elements that hold a page's address as text. Those of images and videos lie deeper.
_PAGE_PATHS = (
    ["urlset", "url", "loc"],
    ["rss", "channel", "item", "link"],
    ["rdf", "item", "link"],
)
_SITEMAP_PATH = ["sitemapindex", "sitemap", "loc"]
_ATOM_PATH = ["feed", "entry", "link"]
# Real sitemaps nest five or six deep, and the parser's memory grows with the depth.
_MAX_DEPTH = 64


class Sitemap(NamedTuple):
    pages: list[str]
    sitemaps: list[str]
    fault: str | None = None  # why the lists may be incomplete
    is_feed: bool = False


class _StopError(ValueError):
    pass


def lists_pages(name: str, body: bytes) -> bool:
    """Whether a document is a sitemap. A feed or a robots.txt is one only if it lists something."""
    root = _root(body)
    if name.endswith("robots.txt") or root in _FEEDS:
        return read(body).fault != _EMPTY
    return root is not None


def is_packed(body: bytes) -> bool:
    return body.startswith(_GZIP)


def _root(body: bytes) -> str | None:
    try:
        head = next(_unpacker(body).feed(body[:_SNIFFED_BYTES]), b"")[:_SNIFFED_BYTES]
    except DecompressionError:
        return None
    root = _ROOT.search(head.replace(b"\0", b"").decode("latin-1"))
    return root[1].lower() if root and root[1] else None


def read(body: bytes) -> Sitemap:
    """Whatever comes before a fault is kept."""
    try:
        unpacker = _unpacker(body)
        text = ungarble.decode(b"".join(unpacker.feed(body))).lstrip()
        unpacker.finish()
    except (DecompressionError, ungarble.NotTextError) as error:
        return Sitemap([], [], str(error))
    sitemap = _from_xml(text) if text.startswith("<") else _from_lines(text)
    if len(sitemap.pages) + len(sitemap.sitemaps) > MAX_ENTRIES:
        fault = (
            f"a sitemap may list {MAX_ENTRIES:,} addresses, and the rest were left out; split it"
        )
        return Sitemap(sitemap.pages[:MAX_ENTRIES], sitemap.sitemaps[:MAX_ENTRIES], fault)
    if not (sitemap.pages or sitemap.sitemaps or sitemap.fault):
        return Sitemap([], [], _EMPTY)
    return sitemap


def _unpacker(body: bytes) -> Decompressor:
    return Decompressor("gzip" if is_packed(body) else None, limit=MAX_BYTES)


def _from_lines(text: str) -> Sitemap:
    lines = text.splitlines()
    pages = [line.strip() for line in lines if has_scheme(line.lstrip())]
    return Sitemap(pages, [found[1] for line in lines if (found := _IN_ROBOTS.match(line))])


def _from_xml(text: str) -> Sitemap:
    entries = _Entries()
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = entries.open, entries.close
    parser.CharacterDataHandler, parser.EntityDeclHandler = entries.add_text, _refuse_entity
    fault = None
    try:
        parser.Parse(text, True)
    except _StopError as error:
        fault = str(error)
    except expat.ExpatError as error:
        fault = f"not valid XML, so it was read only this far: {error}"
    return Sitemap(entries.pages, entries.sitemaps, fault, entries.root in _FEEDS)


def _refuse_entity(*declaration: object) -> NoReturn:
    raise _StopError("it declares XML entities, which no sitemap needs; remove its DOCTYPE")


class _Entries:
    def __init__(self) -> None:
        self.root = ""
        self.pages: list[str] = []
        self.sitemaps: list[str] = []
        self._path: list[str] = []
        self._text: list[str] = []

    def open(self, name: str, attributes: dict[str, str]) -> None:
        self._path.append(name.rpartition(":")[2].lower())
        self._text.clear()
        self.root = self._path[0]
        if self.root not in ("urlset", "sitemapindex", *_FEEDS):
            raise _StopError("not a sitemap: it has no <urlset> or <sitemapindex>, and is no feed")
        if len(self._path) > _MAX_DEPTH:
            raise _StopError(f"its elements nest more than {_MAX_DEPTH} deep")
        if self._path == _ATOM_PATH and attributes.get("rel", "alternate") == "alternate":
            self._add(self.pages, attributes.get("href", ""))

    def add_text(self, text: str) -> None:
        self._text.append(text)

    def close(self, name: str) -> None:
        if self._path in _PAGE_PATHS:
            self._add(self.pages, "".join(self._text))
        elif self._path == _SITEMAP_PATH:
            self._add(self.sitemaps, "".join(self._text))
        self._path.pop()

    def _add(self, entries: list[str], url: str) -> None:
        if url := url.strip():
            entries.append(url)
        if len(entries) > MAX_ENTRIES:
            raise _StopError
