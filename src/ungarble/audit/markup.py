"""What an audit takes from a decoded file: the text that people read, its links and its forms."""

import re
from collections.abc import Iterable, Iterator
from itertools import filterfalse
from typing import NamedTuple

import turbohtml
from turbohtml import unescape

from ungarble.audit import links
from ungarble.audit.links import Link
from ungarble.audit.results import Kind
from ungarble.display import clip
from ungarble.html import parsing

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
            return Content(_lines(_in_code(unescape(text))), tuple(links.in_page(page)))
        case "script" | "style":
            found = links.in_script(text) if kind == "script" else links.in_style(text)
            return Content(_lines(_in_code(text)), tuple(found))
        case "json":
            return Content(_lines(_in_json(text)))
        case "xml":  # feeds hold HTML that is escaped once more
            return Content(_lines(_BOUNDS.split(unescape(unescape(text)))))
        case _:
            return Content(_lines(text.split("\n")))


def _of_page(page: turbohtml.Document, wants_links: bool) -> Content:
    found = tuple(links.in_page(page)) if wants_links else ()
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
