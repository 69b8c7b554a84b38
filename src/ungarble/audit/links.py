"""What a page, style sheet or script loads and links to, and how each such file is used."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import turbohtml

from ungarble.audit.formats import INHERITING, kind_of_name
from ungarble.audit.results import Kind
from ungarble.charsets.labels import whatwg_name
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


def in_page(page: turbohtml.Document) -> Iterator[Link]:
    """All but the links that a robot is asked not to follow."""
    addresses = dict.fromkeys([element.attr("href") or "" for element in page.select(_FOLLOWED)])
    yield from map(Link, filter(None, addresses))
    for meta in page.select("meta[http-equiv=refresh i]"):
        yield from in_refresh(meta.attr("content") or "")
    for element in page.iter_elements(("script", "link", "style", "frame", "iframe", "track")):
        url, kind = element.attr("href" if element.tag == "link" else "src"), _loaded_as(element)
        if element.tag == "style":
            yield from in_style(element.text)
        elif kind == "script" and not url:
            yield from in_script(element.text)
        elif url and (kind or _FEED_TYPE.search(element.attr("type") or "")):
            is_module = "module" in f"{element.attr('type')} {element.attr('rel')}".lower()
            yield Link(
                url,
                kind or "xml",
                element.attr("charset"),
                is_module,
                bool(element.attr("integrity")),
            )


def in_refresh(value: str) -> Iterator[Link]:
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


def in_style(text: str) -> Iterator[Link]:
    return (Link(url, "style") for url in _CSS_IMPORT.findall(text))


def in_script(text: str) -> Iterator[Link]:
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
