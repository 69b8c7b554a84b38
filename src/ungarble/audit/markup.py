"""What an audit takes from a page's decoded HTML: its title, its prose and its links."""

import re
from collections.abc import Iterator
from itertools import filterfalse

import turbohtml

from ungarble.charsets.registry import Charset
from ungarble.display import clip
from ungarble.transcode.forms import escape_query, submitted_in

# Enough to recognise a page by, and to see the garbling.
_TITLE_COLUMNS = 200
_TITLE_END = re.compile("</title[^<>]*>", re.IGNORECASE)
_SPACES = re.compile("[ \t\n\f\r]+")
# Programs hold tables of mojibake on purpose, and articles on it quote it as code.
_NOT_PROSE = "script, style, code, samp, kbd"
# Link previews and screen readers show these.
_PROSE_ATTRIBUTES = {"meta": "content", "img": "alt"}
_LINK_ATTRIBUTES = {"a": "href", "area": "href", "frame": "src", "iframe": "src"}


def title_of(html: str) -> str | None:
    """Parses only as far as the title, unless the first one proves to be in a comment or script."""
    end = _TITLE_END.search(html)
    title = _title(html[: end.end()]) if end else None
    return title if title is not None else _title(html)


def _title(html: str) -> str | None:
    element = next(_parse(html).iter_elements("title"), None)
    if element is None or element.namespace is not turbohtml.Namespace.HTML:
        return None
    return clip(_SPACES.sub(" ", element.text[: 8 * _TITLE_COLUMNS]).strip(" "), _TITLE_COLUMNS)


def prose_of(html: str) -> str:
    """The passages that people read and that go beyond ASCII, one a line; the title's last."""
    page = _parse(html)
    aside = [
        element.attr(_PROSE_ATTRIBUTES[element.tag]) or ""
        for element in page.iter_elements(tuple(_PROSE_ATTRIBUTES))
    ]
    aside += [title.text for title in page.iter_elements("title")]
    page.remove(f"title, {_NOT_PROSE}")
    passages = filterfalse(str.isascii, (*page.strings, *aside))
    # Many hold nothing more than a no-break space.
    return "\n".join(dict.fromkeys(p for p in passages if not p.replace("\xa0", " ").isascii()))


def links_of(html: str, charset: Charset) -> tuple[str, Iterator[str]]:
    """The page's <base>, and the links that it lets a robot follow. It was in `charset`."""
    page = _parse(html)
    base = page.select_one("base[href]")
    links = (
        element.attr(_LINK_ATTRIBUTES[element.tag])
        for element in page.iter_elements(tuple(_LINK_ATTRIBUTES))
        if "nofollow" not in (element.attr("rel") or "").lower()
    )
    followed = (_as_followed(link, charset) for link in links if link)
    return (base.attr("href") or "") if base is not None else "", followed


def _as_followed(link: str, charset: Charset) -> str:
    path, mark, query = link.partition("#")[0].partition("?")
    return path + mark + escape_query(query, submitted_in(charset))


def _parse(html: str) -> turbohtml.Document:
    return turbohtml.parse(html, positions=False)
