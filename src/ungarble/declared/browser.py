"""The encoding that Chromium picks for a declared document, whether or not it is the right one."""

from __future__ import annotations

from ungarble.charsets.labels import whatwg_name
from ungarble.declared.listing import Declaration, as_bytes, bom_declaration
from ungarble.declared.scanner import find_declarations, find_header_declarations, media_type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from _typeshed import ReadableBuffer

# Browsers know no UTF-32: they read its little-endian BOM as that of UTF-16.
_BOMS = ((b"\xef\xbb\xbf", "UTF-8"), (b"\xff\xfe", "UTF-16LE"), (b"\xfe\xff", "UTF-16BE"))
_WIDE_XML = ((b"<\0?\0x\0", "UTF-16LE"), (b"\0<\0?\0x", "UTF-16BE"))
# A browser sniffs a response of these types. It is taken to be a page.
_UNKNOWN_TYPES = (None, "unknown/unknown", "application/unknown")


class BrowserChoice:
    """What a browser does with a document, and why."""

    __slots__ = ("declaration", "default", "encoding")

    def __init__(
        self, encoding: str | None, declaration: Declaration | None, default: str | None
    ) -> None:
        self.encoding = encoding
        """The WHATWG name of the declared encoding, or None if the browser sees no declaration."""
        self.declaration = declaration
        """The one that decided. None also for XML that shows itself to be UTF-16 by its start."""
        self.default = default
        """What this type of document is read as when undeclared, or None if the browser guesses."""

    def __repr__(self) -> str:
        return f"<BrowserChoice {self.encoding} from {self.declaration}>"


def browser_encoding(
    data: ReadableBuffer, *, content_type: str | bytes | None = None
) -> str | None:
    """The WHATWG name of the encoding that a browser would use, or None if it is undeclared.

    Without a media type in `content_type`, the document is taken to be HTML.
    """
    return browser_choice(data, content_type=content_type).encoding


def browser_choice(
    data: ReadableBuffer, *, content_type: str | bytes | None = None
) -> BrowserChoice:
    """`browser_encoding`, with the declaration that decided."""
    data = as_bytes(data)
    if isinstance(content_type, bytes):  # some clients keep headers as they came
        content_type = content_type.decode("latin-1")
    media = media_type(content_type or "")
    syntax = _syntax(media)
    default = "UTF-8" if syntax in ("xml", "json") else None
    for bom, name in _BOMS:
        if data.startswith(bom):
            return BrowserChoice(name, bom_declaration(data), default)
    if content_type and (header := _from_header(content_type)):
        return BrowserChoice(*header, default)
    if syntax in ("html", "xml"):
        for opening, name in _WIDE_XML:
            if data.startswith(opening):
                return BrowserChoice(name, None, default)
    # The last found has the last word: a meta replaces the XML declaration before it.
    for fields in reversed(find_declarations(data, syntax == "html", whatwg_name)):
        declaration = Declaration(*fields)
        if _is_obeyed(declaration, data, syntax):
            return BrowserChoice(_document_encoding(declaration), declaration, default)
    return BrowserChoice(None, None, default)


def _syntax(media: str | None) -> str:
    if media in _UNKNOWN_TYPES or media == "text/html":
        return "html"
    subtype = str(media).partition("/")[2].rpartition("+")[2]
    return subtype if subtype in ("xml", "json", "css") else "plain"


def _is_obeyed(declaration: Declaration, data: bytes, syntax: str) -> bool:
    """Browsers take only the exact forms of what the scanner finds tolerantly."""
    if declaration.kind == "meta":
        return syntax == "html" and bool(declaration.seen_by_blink)
    before = data[: declaration.label_start]
    after = data[declaration.label_end : declaration.label_end + 2]
    if declaration.kind == "xml" and syntax in ("html", "xml"):
        is_tight = before.endswith((b'"', b"'")) and after.startswith(before[-1:])
        return is_tight and before.startswith(b"<?xml") and b"encoding" in before
    return syntax == "css" and before == b'@charset "' and after == b'";'


def _document_encoding(declaration: Declaration) -> str | None:
    name = whatwg_name(declaration.label)
    # A declaration that could be read as ASCII is not in UTF-16.
    if name in ("UTF-16LE", "UTF-16BE"):
        return "UTF-8"
    return "windows-1252" if name == "x-user-defined" and declaration.kind == "meta" else name


def _from_header(content_type: str) -> tuple[str, Declaration] | None:
    """Repeated headers are joined by commas: each charset, and each new type, replaces the last."""
    media = label = None
    span = (0, 0)
    for start, value in _split(content_type, ","):
        if (value_media := media_type(value)) is None:
            continue
        if value_media != media:
            media, label = value_media, None
        for offset, parameter in list(_split(value, ";"))[1:]:
            name, _, text = parameter.lstrip(" \t").partition("=")
            if name.lower() == "charset" and (text := text.strip(" \t")):
                label, span = _unquoted(text), (start + offset, start + offset + len(parameter))
                break
    if label is None or (encoding := whatwg_name(label)) is None:
        return None
    for fields in find_header_declarations(content_type):
        if span[0] <= (declaration := Declaration(*fields)).start < span[1]:
            return encoding, declaration
    return encoding, Declaration("header", label, *span, *span)


def _split(text: str, separator: str) -> Iterator[tuple[int, str]]:
    """The parts between separators that stand outside quotes, each with its offset."""
    start = 0
    quoted = escaped = False
    for index, character in enumerate(text):
        if character == separator and not quoted:
            yield start, text[start:index]
            start = index + 1
        quoted ^= character == '"' and not escaped
        escaped = quoted and character == "\\" and not escaped
    yield start, text[start:]


def _unquoted(value: str) -> str:
    return value[1:].partition('"')[0].replace("\\", "") if value.startswith('"') else value
