"""What an audit takes from a decoded file: the text that people read, its links and its forms."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import NamedTuple

import turbohtml
from turbohtml import unescape

from ungarble.audit.formats import INHERITING, kind_of_name
from ungarble.audit.results import Kind
from ungarble.charsets.labels import whatwg_name
from ungarble.display import clip
from ungarble.html import parsing
from ungarble.html.redirects import parse_refresh

_FOLLOWED = "a:not([rel*=nofollow i]), area:not([rel*=nofollow i])"
_SCRIPT_TYPE = re.compile(r"\s*(?:$|module|(?:text|application)/(?:x-)?(?:java|ecma)script)", re.I)
_FEED_TYPE = re.compile(r"(?:rss|atom|rdf)\+xml|feed\+json", re.IGNORECASE)
_RELATIONS: dict[str, Kind] = {"stylesheet": "style", "modulepreload": "script", "manifest": "json"}
_CSS_IMPORT = re.compile(r"""@import\s{0,9}(?:url\(\s{0,9})?["']?([^"'()\s;]{1,2048})""", re.I)
# Only addresses that a script spells out in full can be known without running it.
_ADDRESS_END = re.compile(r"""\.(?:m?js|json|csv|txt|xml)(?=["'`?])""")
_CALL = re.compile(
    r"""(?:\b(?P<module>from|import) ?\(?|(?:fetch|getJSON|get) ?\(|["'](?:GET|get)["'],)"""
    r"""\s{0,16}["'`](?P<url>[^"'`\s${}<>\\]+)\Z"""
)
_LONGEST_CALL = 160

# Enough to recognise a page by, and to see the garbling.
_TITLE_COLUMNS = 200
# Programs hold tables of mojibake on purpose, and articles on it quote it as code.
_NOT_PROSE = "script, style, code, samp, kbd"
# Tooltips, form controls, link previews and screen readers show these.
_SEEN_ATTRIBUTES = {
    "content": "meta[content]",
    "value": "input[value]:not([type=hidden i])",
    **{name: f"[{name}]" for name in ("alt", "title", "placeholder", "label", "aria-label")},
    **{name: f"[{name}]" for name in ("aria-description", "aria-placeholder", "aria-valuetext")},
}
_JSON_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")
_BOUNDS = re.compile(r"""["<>\r\n]""")
_BOUNDS_IN_CODE = re.compile(r"""["'`<>\r\n]""")
# Code that mends mojibake lists it sign by sign, as in "Ã©" => "é".
_LONGEST_SIGN = 4


class Link(NamedTuple):
    url: str  # as written
    kind: Kind | None = None  # what it is loaded as; None if it is only linked to
    charset: str | None = None  # the tag's attribute
    is_module: bool = False
    has_integrity: bool = False
    is_refresh: bool = False


@dataclass
class Use:
    """How the pages of a site use one file."""

    kind: Kind | None = None
    named_by: str | None = None
    # Each encoding that it would inherit (a WHATWG name), with the first file that passes it on.
    inherited: dict[str, str] = field(default_factory=dict)
    is_module: bool = False
    has_integrity: bool = False
    is_assumed: bool = False  # no page was seen to use it, but all in its folder pass this on

    def add(self, link: Link, source: str, encoding: str | None) -> None:
        """`source` holds the link, and browsers read it in `encoding`."""
        self.kind, self.named_by = self.kind or link.kind, self.named_by or source
        self.is_module |= link.is_module
        self.has_integrity |= link.has_integrity
        encoding = whatwg_name(link.charset or "") or encoding
        if link.kind in INHERITING and encoding and not link.is_module:
            self.inherited.setdefault(encoding, source)


def _links_in_page(page: turbohtml.Document) -> Iterator[Link]:
    """All but the links that a robot is asked not to follow."""
    addresses = dict.fromkeys([element.attr("href") or "" for element in page.select(_FOLLOWED)])
    yield from map(Link, filter(None, addresses))
    for meta in page.select("meta[http-equiv=refresh i]"):
        yield from links_in_refresh(meta.attr("content") or "")
    for element in page.iter_elements(("script", "link", "style", "frame", "iframe", "track")):
        url, kind = element.attr("href" if element.tag == "link" else "src"), _loaded_as(element)
        if element.tag == "style":
            yield from _links_in_style(element.text)
        elif kind == "script" and not url:
            yield from _links_in_script(element.text)
        elif url and (kind or _FEED_TYPE.search(element.attr("type") or "")):
            is_module = "module" in f"{element.attr('type')} {element.attr('rel')}".lower()
            yield Link(
                url,
                kind or "xml",
                element.attr("charset"),
                is_module,
                bool(element.attr("integrity")),
            )


def links_in_refresh(value: str) -> Iterator[Link]:
    if refresh := parse_refresh(value):
        yield Link(refresh[1], "page", is_refresh=True)


def _loaded_as(element: turbohtml.Element) -> Kind | None:
    match element.tag:
        case "script":
            return "script" if _SCRIPT_TYPE.match(element.attr("type") or "") else None
        case "link":
            relations = (element.attr("rel") or "").lower().split()
            return next((_RELATIONS[each] for each in relations if each in _RELATIONS), None)
        case "track":
            return "captions"
        case _:
            return "page"


def _links_in_style(text: str) -> Iterator[Link]:
    return (Link(url, "style") for url in _CSS_IMPORT.findall(text))


def _links_in_script(text: str) -> Iterator[Link]:
    """The modules that it imports, and the data that it fetches."""
    done = 0
    for end in _ADDRESS_END.finditer(text):
        start, done = max(end.start() - _LONGEST_CALL, done), end.end()
        if call := _CALL.search(text, start, done):
            url = call["url"]
            if kind_of_name(url) != "script":
                yield Link(url)
            elif call["module"] and url.startswith((".", "/")):
                yield Link(url, "script", is_module=True)


class Content(NamedTuple):
    prose: str  # the passages that people read and that go beyond ASCII, one a line
    links: tuple[Link, ...] = ()
    base: str = ""
    submits: bool = False  # a form or a query is sent in the page's own encoding


def title_of(html: str) -> str | None:
    title = parsing.title_of(html)
    if not title or 2 * len(title) <= _TITLE_COLUMNS:  # it fits even if all are wide characters
        return title
    return clip(title[: 2 * _TITLE_COLUMNS], _TITLE_COLUMNS)


def content_of(text: str, kind: Kind, wants_links: bool = True) -> Content:
    match kind:
        case "page":
            return _of_page(_parse(text), wants_links)
        case "template":
            page = _parse(text)
            return Content(_lines(_in_code(unescape(text))), tuple(_links_in_page(page)))
        case "script" | "style":
            found = _links_in_script(text) if kind == "script" else _links_in_style(text)
            return Content(_lines(_in_code(text)), tuple(found))
        case "json":
            return Content(_lines(_in_json(text)))
        case "xml":  # feeds hold HTML that is escaped once more
            return Content(_lines(_BOUNDS.split(unescape(unescape(text)))))
        case _:
            return Content(_lines(text.split("\n")))


def _of_page(page: turbohtml.Document, wants_links: bool) -> Content:
    found = tuple(_links_in_page(page)) if wants_links else ()
    base = page.select_one("base[href]") if wants_links else None
    submits = (wants_links and page.select_one("form:not([accept-charset])") is not None) or any(
        not link.url.partition("#")[0].partition("?")[2].isascii()
        for link in found
        if "?" in link.url
    )
    aside = [*_seen_attributes(page), *(title.text for title in page.iter_elements("title"))]
    for script in page.select('script[type="application/ld+json" i]'):
        aside += _in_json(script.text)
    page.remove(f"title, {_NOT_PROSE}")
    address = (base.attr("href") or "") if base is not None else ""
    return Content(_lines((*page.strings, *aside)), found, address, submits)


def _seen_attributes(page: turbohtml.Document) -> Iterator[str]:
    for name, selector in _SEEN_ATTRIBUTES.items():
        for element in page.select(selector):
            yield element.attr(name) or ""


def _in_json(text: str) -> list[str]:
    def unescaped(escapes: re.Match[str]) -> str:
        return bytes.fromhex(escapes[0].replace("\\u", "")).decode("utf-16-be", "ignore")

    return _BOUNDS.split(_JSON_ESCAPES.sub(unescaped, text))


def _in_code(text: str) -> Iterator[str]:
    pieces = filterfalse(str.isascii, _BOUNDS_IN_CODE.split(text))
    return (piece for piece in pieces if len(piece) > _LONGEST_SIGN or piece[0].isascii())


def _lines(passages: Iterable[str]) -> str:
    # Many hold nothing more than a no-break space.
    kept = (p for p in filterfalse(str.isascii, passages) if not p.replace("\xa0", " ").isascii())
    return "\n".join(dict.fromkeys(kept))


def _parse(html: str) -> turbohtml.Document:
    return parsing.parse(html, scripting=False)
