"""The plain text of a decoded document: of HTML and feeds through turbohtml, else as it is."""

import os
import re
from html import unescape
from typing import NamedTuple

import turbohtml

from ungarble.declared.scanner import media_type
from ungarble.web.spacing import CELL_MARK, collapse

_TYPES_BY_SUFFIX = {
    **dict.fromkeys((".html", ".htm", ".shtml", ".xhtml"), "text/html"),
    **dict.fromkeys(
        (".txt", ".csv", ".tsv", ".md", ".rst", ".log", ".json", ".jsonl", ".po", ".js", ".css"),
        "text/plain",
    ),
}
# Servers send these when they do not know.
_VAGUE_TYPES = (None, "application/octet-stream", "application/unknown", "unknown/unknown")
# Enough to get past the comments that often open a document.
_SNIFFED_CHARACTERS = 4096
_ROOT = re.compile(r"<(?:(!doctype\s+html|html)|rss|feed|rdf:rdf)[\s>]", re.IGNORECASE)
_HTML_TAG = re.compile(
    r"</?(?:head|meta|title|body|script|style|div|span|p|br|h[1-6]|table|li|a|b|i|em|strong|font)"
    r"(?:\s[^<>]*)?/?>",
    re.IGNORECASE,
)
_FEED_FIELD = re.compile(
    r"<(title|subtitle|description|summary|content|content:encoded)(?:\s[^<>]*)?(?<!/)>"
    r"(.*?)(?:</\1\s*>|\Z)",
    re.DOTALL,
)

_CODE = ("head", "title", "script", "style", "template", "svg", "iframe", "noembed")
_FORM_DATA = ("select", "datalist", "textarea")
_RUBY_NOTES = ("rt", "rp")  # they would split the words that they stand over
_FALLBACKS = ("noscript", "noframes")
_CELLS = frozenset({"td", "th", "button"})
# What the HTML standard renders as a block, besides `div` and `pre`.
_BLOCKS = frozenset(
    {
        *("p", "h1", "h2", "h3", "h4", "h5", "h6", "hgroup", "hr", "address", "blockquote"),
        *("article", "aside", "footer", "header", "main", "nav", "search", "section", "center"),
        *("ul", "ol", "li", "dl", "dt", "dd", "dir", "menu", "table", "caption", "tr"),
        *("figure", "figcaption", "form", "fieldset", "legend", "details", "summary", "dialog"),
        *("listing", "marquee", "plaintext", "xmp"),
    }
)
_ADJUSTED = (*_CODE, *_FORM_DATA, *_RUBY_NOTES, *_FALLBACKS, *_CELLS, *_BLOCKS)


class Extract(NamedTuple):
    title: str | None
    text: str


def type_of_file(name: str) -> str | None:
    """The Content-Type that a file's name implies, where that decides whether it is HTML."""
    return _TYPES_BY_SUFFIX.get(os.path.splitext(name)[1].lower())


def extract(document: str, content_type: str | None = None, *, main: bool = False) -> Extract:
    """The title and text of any document. With `main`, HTML loses its menus and footers."""
    media = media_type(content_type) if content_type else None
    if media == "text/html":
        return from_html(document, main=main)
    is_xml = media is not None and media.endswith("xml")
    if is_xml or media in _VAGUE_TYPES:
        head = document[:_SNIFFED_CHARACTERS].lstrip()
        root = _ROOT.search(head)
        if root and not root[1]:
            return from_html(_feed_as_html(document))
        if root or (not is_xml and not head.startswith("<?xml") and _HTML_TAG.search(head)):
            return from_html(document, main=main)
    return Extract(None, document)


def from_html(html: str, *, main: bool = False) -> Extract:
    """A page with no main part gives all its text; one with no text gives its fallback's."""
    page = _parse(html)
    title = _title(page)
    fallbacks = [element.text for element in page.iter_elements(_FALLBACKS)]
    content = page.main_content() if main else None
    text = _render(content) or _render(page.root)
    if not text and fallbacks:
        text = _render(_parse("<p>".join(fallbacks)).root)
    return Extract(title, text)


def _parse(html: str) -> turbohtml.Document:
    return turbohtml.parse(
        html, positions=False, scripting=True, allow_declarative_shadow_roots=False
    )


def _title(page: turbohtml.Document) -> str | None:
    title = next(page.iter_elements("title"), None)
    if title is None or title.namespace is not turbohtml.Namespace.HTML:
        return None
    return collapse(title.text.replace("\n", " ")) or None


def _render(root: turbohtml.Element | None) -> str:
    """The text of a tree, which is first reduced to plain blocks.

    Left to itself, turbohtml flattens a page that is laid out with a table into padded lines, and
    joins the last word of a block to the next if an inline element, such as a link, is around it.
    """
    if root is None:
        return ""
    root.tag = "div"
    for element in list(root.iter_elements(_ADJUSTED)):
        tag = element.tag
        if tag in _BLOCKS:
            element.tag = "div"
        elif tag in _CELLS:
            element.insert_after(turbohtml.Text(CELL_MARK))
        else:
            element.extract()
    root.strip_tags(":not(div, br, pre)")
    return collapse(root.to_text().replace("\N{SOFT HYPHEN}", ""))


def _feed_as_html(feed: str) -> str:
    """The prose of an RSS or Atom feed, which holds HTML either escaped, in CDATA, or bare."""
    fields = (field for _, field in _FEED_FIELD.findall(feed))
    return "<p>".join(
        field.replace("<![CDATA[", "").replace("]]>", "") if "<" in field else unescape(field)
        for field in fields
    )
