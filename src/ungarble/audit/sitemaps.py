"""Read one sitemap, within the protocol's limits: XML, an index, gzip, or robots.txt."""

import re
from typing import NamedTuple, NoReturn
from xml.parsers import expat

import ungarble
from ungarble.fetch.decompression import DecompressionError, Decompressor
from ungarble.fetch.url_lists import has_scheme

# Both from sitemaps.org. The size is that of the unpacked file.
MAX_BYTES = 50 * 1024 * 1024
MAX_ENTRIES = 50_000

_GZIP = b"\x1f\x8b"
_SNIFFED_BYTES = 4096
_ROOT = re.compile(r"<(?:\w+:)?(?:(urlset|sitemapindex)|html)[\s>/]", re.IGNORECASE)
_IN_ROBOTS = re.compile(r"[ \t]*sitemap[ \t]*:[ \t]*(\S+)", re.IGNORECASE)
_ENTRY_DEPTH = 3  # <urlset><url><loc>; those of images and videos lie deeper
# Real sitemaps nest five or six deep, and the parser's memory grows with the depth.
_MAX_DEPTH = 64


class Sitemap(NamedTuple):
    pages: list[str]
    sitemaps: list[str]
    fault: str | None = None  # why the lists may be incomplete


class _StopError(ValueError):
    pass


def is_sitemap(name: str, body: bytes) -> bool:
    if name.endswith("robots.txt"):
        return True
    try:
        head = next(_unpacker(body).feed(body[:_SNIFFED_BYTES]), b"")[:_SNIFFED_BYTES]
    except DecompressionError:
        return False
    root = _ROOT.search(head.replace(b"\0", b"").decode("latin-1"))
    return bool(root and root[1])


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
    if not any(sitemap):
        return Sitemap([], [], "it lists no page and no sitemap")
    return sitemap


def _unpacker(body: bytes) -> Decompressor:
    return Decompressor("gzip" if body.startswith(_GZIP) else None, limit=MAX_BYTES)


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
    return Sitemap(entries.found["url"], entries.found["sitemap"], fault)


def _refuse_entity(*declaration: object) -> NoReturn:
    raise _StopError("it declares XML entities, which no sitemap needs; remove its DOCTYPE")


class _Entries:
    def __init__(self) -> None:
        self.found: dict[str, list[str]] = {"url": [], "sitemap": []}
        self._path: list[str] = []
        self._text: list[str] = []

    def open(self, name: str, attributes: object) -> None:
        self._path.append(name.rpartition(":")[2].lower())
        self._text.clear()
        if self._path[0] not in ("urlset", "sitemapindex"):
            raise _StopError("not a sitemap: it has no <urlset> or <sitemapindex>")
        if len(self._path) > _MAX_DEPTH:
            raise _StopError(f"its elements nest more than {_MAX_DEPTH} deep")

    def add_text(self, text: str) -> None:
        self._text.append(text)

    def close(self, name: str) -> None:
        if len(self._path) == _ENTRY_DEPTH and self._path[-1] == "loc":
            entries = self.found.get(self._path[-2], [])
            entries.append("".join(self._text).strip())
            if len(entries) > MAX_ENTRIES:
                raise _StopError
        self._path.pop()
