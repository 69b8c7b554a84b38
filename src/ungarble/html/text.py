"""The plain text of a decoded document: of HTML and feeds through turbohtml, else as it is."""

import os
import re
from codecs import BOM_UTF8
from html import unescape
from typing import Literal, NamedTuple

from turbohtml import Document, Element, Markdown

import ungarble
from ungarble.charsets.decoding import decode
from ungarble.charsets.registry import Charset
from ungarble.declared.scanner import media_type
from ungarble.detection import reading
from ungarble.detection.result import Detection
from ungarble.html.parsing import parse, title_in
from ungarble.html.rendering import FALLBACKS, clean, render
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
_SELF_CLOSED_BYTES = re.compile(_SELF_CLOSED.pattern.encode())
_MATHML_PREFIX = re.compile(r"""xmlns:([\w.-]+)\s*=\s*["']http://www.w3.org/1998/Math/MathML""")
_XML_OPENING = re.compile(r"\s{0,64}<(?:\?xml|rss|feed|rdf:)")
_OPENING_BYTES = 80
# Multi-byte encodings whose later bytes are digits, or from `@` up.
_HIGH_TRAILS = ("cp932", "cp949", "cp950", "big5hkscs", "euc_jp", "gb18030")
# Mojibake with a control, a no-break space or a soft hyphen in it, which rendering would drop.
_FRAGILE_MOJIBAKE = re.compile("[\x80-\x9f]|[^\0-\x7f][\xa0\xad]")

_MARKDOWN = Markdown(
    images=Markdown.Images(mode="ignore"),  # as in plain text; their addresses may be whole files
    tables=Markdown.Tables(cell_blocks="text"),
)
# A cell of a Markdown table is one line. A table that holds these lays the page out.
_BLOCKS = ("table", "h1", "h2", "h3", "h4", "h5", "h6", "pre", "blockquote", "ul", "ol")
_MOST_BREAKS = 3  # in a cell of data
_TABLE_PARTS = ("tbody", "thead", "tfoot", "tr", "td", "th", "caption")


class Style(NamedTuple):
    main: bool = False  # only the main content
    markdown: bool = False
    repair: bool = False  # undo mojibake
    fallback: bool = True  # a page with no text gives that of its <noscript> and <noframes>

    @property
    def needs_attributes(self) -> bool:
        return self.main or self.markdown


PLAIN = Style()


class PageText(NamedTuple):
    title: str | None
    text: str
    repaired: bool = False


def type_of_file(name: str) -> str | None:
    """The Content-Type that a file's name implies, where that decides whether it is HTML."""
    return _TYPES_BY_SUFFIX.get(os.path.splitext(name.lower().removesuffix(".gz"))[1])


def read(
    body: bytes, detection: Detection, content_type: str | None = None, style: Style = PLAIN
) -> PageText:
    """`extract` for bytes. Most pages are thinned first, which leaves a fifth to be decoded."""
    charset, is_page = detection.charset, media_type(content_type or "") == "text/html"
    is_thinned = charset and _thins_as_bytes(charset) and is_page and not style.needs_attributes
    if charset and is_thinned and not detection.damage:
        markup = body.removeprefix(BOM_UTF8) if charset.is_utf8 else body
        if not _XML_OPENING.match(markup[:_OPENING_BYTES].decode("latin-1")) or _is_html_too(
            markup
        ):
            thinned = thin(markup)
            return _from_markup(decode(thinned, charset), style, is_thin=thinned is not markup)
    return extract(reading.read(body, detection.plan), content_type, style)


def _is_html_too(xml: bytes) -> bool:
    """Whether this is XHTML that an HTML parser can take as it is."""
    root = _ROOT.search(xml[:_SNIFFED_CHARACTERS].decode("latin-1"))
    return bool(root and root[1]) and not (b"Math/MathML" in xml or _SELF_CLOSED_BYTES.search(xml))


def _thins_as_bytes(charset: Charset) -> bool:
    """Whether blanks and the signs of markup are never part of another character."""
    if charset.is_multi_byte:
        return charset.name in _HIGH_TRAILS
    return charset.extends_ascii and not charset.redefines_ascii


def extract(document: str, content_type: str | None = None, style: Style = PLAIN) -> PageText:
    """The title and text of any document."""
    match _kind_of(document, content_type):
        case "feed":
            return from_html(_feed_as_html(document), style._replace(main=False))
        case "xhtml":
            return from_html(_xhtml_as_html(document), style)
        case "html":
            return from_html(document, style)
    return _repaired(PageText(None, document)) if style.repair else PageText(None, document)


def is_html(document: str, content_type: str | None) -> bool:
    return _kind_of(document, content_type) in ("html", "xhtml")


def _kind_of(document: str, content_type: str | None) -> Literal["html", "xhtml", "feed", "plain"]:
    media = media_type(content_type) if content_type else None
    is_typed_xml = media is not None and media.endswith("xml")
    is_xml = is_typed_xml or _XML_OPENING.match(document) is not None
    is_page = media == "text/html"  # which is also what a script that makes a feed sends by default
    if is_typed_xml or media in _VAGUE_TYPES or (is_page and is_xml):
        head = document[:_SNIFFED_CHARACTERS]
        root = _ROOT.search(head)
        if root and not root[1]:
            return "feed"
        is_page |= bool(root or (not is_xml and _HTML_TAG.search(head)))
    return "plain" if not is_page else "xhtml" if is_xml else "html"


def from_html(html: str, style: Style = PLAIN) -> PageText:
    """A page with no main part gives all its text; one with no text gives its fallback's."""
    if style.needs_attributes:
        return _from_markup(html, style)
    thinned = thin(markup := html.encode("utf-8", "replace"))
    return _from_markup(thinned.decode(), style, is_thin=thinned is not markup)


def _from_markup(html: str, style: Style = PLAIN, is_thin: bool = False) -> PageText:
    page = parse(html, is_thin=is_thin)
    title, is_mended = title_in(page), False
    if style.repair and page.root is not None:
        clean(page.root)
        markup = page.root.html.replace("&nbsp;", "\xa0")
        if _FRAGILE_MOJIBAKE.search(markup) and (mended := ungarble.repair(markup)) != markup:
            page, is_mended = parse(mended), True
    text = (style.main and _main_text(page, style)) or _text(page, style)
    if style.fallback and not text:  # parsed again, since cleaning has taken the fallbacks out
        fallbacks = [element.text for element in parse(html).iter_elements(FALLBACKS)]
        text = _text(parse("<p>".join(fallbacks)), style)
    found = PageText(title, text, is_mended)
    return _repaired(found) if style.repair else found


def _repaired(found: PageText) -> PageText:
    title, text = found.title and ungarble.repair(found.title), ungarble.repair(found.text)
    return PageText(title, text, found.repaired or (title, text) != found[:2])


def _text(page: Document, style: Style) -> str:
    if page.root is None:
        return ""
    clean(page.root)
    return _markdown(page.root) if style.markdown else render(page.root)


def _main_text(page: Document, style: Style) -> str:
    from ungarble.html.article import main_content  # slow to import

    if page.root is None:
        return ""
    clean(page.root)
    article = main_content(page.root, formatted=style.markdown)
    text = _text(parse(article), style)
    if not text or "\n" in text:
        return text
    # trafilatura's last resort, as for pages laid out with <br>, runs all lines into one.
    whole = render(page.root)
    passage = _passage_of(whole, _text(parse(article), PLAIN))
    if passage == whole:
        return _text(page, style)
    return passage if passage and not style.markdown else text


def _passage_of(text: str, words: str) -> str | None:
    """The part of `text` that differs from `words` only in its blanks."""
    wanted = "".join(words.split())
    start = "".join(text.split()).find(wanted)
    if start < 0:
        return None
    found = re.match(rf"(?:\s*+\S){{{start}}}+\s*+((?:\s*+\S){{{len(wanted)}}}+)", text)
    return found[1] if found else None


def _xhtml_as_html(xhtml: str) -> str:
    """An HTML parser knows MathML only without a prefix, such as that of `<mml:math>`."""
    if found := _MATHML_PREFIX.search(xhtml):
        xhtml = xhtml.replace(f"<{found[1]}:", "<").replace(f"</{found[1]}:", "</")
    return _SELF_CLOSED.sub("<!>", xhtml)


def _feed_as_html(feed: str) -> str:
    """The prose of an RSS or Atom feed, which holds HTML either escaped, in CDATA, or bare."""
    fields = (field for _, field in _FEED_FIELD.findall(feed))
    return "<p>".join(
        field.replace("<![CDATA[", "").replace("]]>", "") if "<" in field else unescape(field)
        for field in fields
    )


def _markdown(root: Element) -> str:
    for table in list(filter(_is_layout, root.iter_elements("table"))):
        _unmake(table)
    return root.to_markdown(_MARKDOWN).replace("\N{SOFT HYPHEN}", "")


def _is_layout(table: Element) -> bool:
    if any(inner != table for inner in table.iter_elements(_BLOCKS)):
        return True
    cells = list(table.iter_elements(("td", "th")))
    return len(cells) < 2 or any(
        len(list(cell.iter_elements(("p", "br")))) > _MOST_BREAKS for cell in cells
    )


def _unmake(table: Element) -> None:
    parts = [table]
    while parts:
        part = parts.pop()
        part.tag = "div"
        parts += [c for c in part.children if isinstance(c, Element) and c.tag in _TABLE_PARTS]
