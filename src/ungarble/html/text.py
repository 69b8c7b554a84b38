"""The plain text of a decoded document: of HTML and feeds through turbohtml, else as it is."""

import os
import re
from html import unescape
from typing import NamedTuple

from ungarble.charsets.decoding import decode
from ungarble.declared.scanner import media_type
from ungarble.detection import reading
from ungarble.detection.result import Detection
from ungarble.html.parsing import parse, title_in
from ungarble.html.rendering import FALLBACKS, render
from ungarble.html.thinning import thin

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
# In XHTML these are empty. An HTML parser would take the rest of the page for their content.
_SELF_CLOSED = re.compile(
    r"<(?:script|style|title|textarea|iframe|noscript|select|template|rt|rp)(?:\s[^<>]*)?/>"
)
_XML_OPENING = re.compile(r"\s{0,64}<(?:\?xml|rss|feed|rdf:)")
_OPENING_BYTES = 80


class Extract(NamedTuple):
    title: str | None
    text: str


def type_of_file(name: str) -> str | None:
    """The Content-Type that a file's name implies, where that decides whether it is HTML."""
    return _TYPES_BY_SUFFIX.get(os.path.splitext(name)[1].lower())


def read(
    body: bytes, detection: Detection, content_type: str | None = None, *, main: bool = False
) -> Extract:
    """`extract` for bytes. Most pages are thinned first, which leaves a fifth to be decoded."""
    plan, is_html = detection.plan, media_type(content_type or "") == "text/html"
    is_bytewise = plan.charset and plan.charset.extends_ascii and not plan.charset.is_multi_byte
    if is_html and is_bytewise and not main and not detection.damage:
        match [*reading.pieces(body, plan)]:
            case [(start, _, charset)]:
                if not _XML_OPENING.match(body[start:_OPENING_BYTES].decode("latin-1")):
                    return _from_markup(decode(thin(body[start:]), charset))
    return extract(reading.read(body, detection.plan), content_type, main=main)


def extract(document: str, content_type: str | None = None, *, main: bool = False) -> Extract:
    """The title and text of any document. With `main`, HTML loses its menus and footers."""
    media = media_type(content_type) if content_type else None
    is_xml = media is not None and media.endswith("xml")
    opens_as_xml = _XML_OPENING.match(document) is not None
    is_html = media == "text/html"  # which is also what a script that makes a feed sends by default
    if is_xml or media in _VAGUE_TYPES or (is_html and opens_as_xml):
        head = document[:_SNIFFED_CHARACTERS]
        root = _ROOT.search(head)
        if root and not root[1]:
            return from_html(_feed_as_html(document))
        is_html |= bool(root or (not is_xml and not opens_as_xml and _HTML_TAG.search(head)))
    if is_html:
        return from_html(document, main=main, is_xml=is_xml or opens_as_xml)
    return Extract(None, document)


def from_html(html: str, *, main: bool = False, is_xml: bool = False) -> Extract:
    """A page with no main part gives all its text; one with no text gives its fallback's."""
    if is_xml:
        html = _SELF_CLOSED.sub("<!>", html)
    if main:  # which is found by its attributes and links
        return _from_markup(html, main)
    return _from_markup(thin(html.encode("utf-8", "replace")).decode())


def _from_markup(html: str, main: bool = False) -> Extract:
    page = parse(html)
    title = title_in(page)
    text = (main and render(page.main_content())) or render(page.root)
    if not text:  # parsed again, since rendering has taken the fallbacks out
        fallbacks = [element.text for element in parse(html).iter_elements(FALLBACKS)]
        text = render(parse("<p>".join(fallbacks)).root)
    return Extract(title, text)


def _feed_as_html(feed: str) -> str:
    """The prose of an RSS or Atom feed, which holds HTML either escaped, in CDATA, or bare."""
    fields = (field for _, field in _FEED_FIELD.findall(feed))
    return "<p>".join(
        field.replace("<![CDATA[", "").replace("]]>", "") if "<" in field else unescape(field)
        for field in fields
    )
