"""Every declaration of a document and its header, with where it stands."""

from __future__ import annotations

from ungarble.charsets.labels import for_reading
from ungarble.charsets.registry import BOMS, Charset
from ungarble.declared.scanner import find_declarations, find_header_declarations, media_type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    from _typeshed import ReadableBuffer

    Kind = Literal["bom", "header", "meta", "xml", "css", "coding-line", "mail", "po", "directive"]

# A "<" or a BOM in each byte order, with the size of a code unit and the place of its low byte.
# In matching order: the four-byte forms begin like the two-byte ones.
_WIDE_LAYOUTS = (
    ("utf-32-le", (b"\xff\xfe\0\0", b"<\0\0\0"), 4, 0),
    ("utf-32-be", (b"\0\0\xfe\xff", b"\0\0\0<"), 4, 3),
    ("utf-16-le", (b"\xff\xfe", b"<\0"), 2, 0),
    ("utf-16-be", (b"\xfe\xff", b"\0<"), 2, 1),
)
_NONZERO_TO_HIGH_BIT = b"\0" + b"\x80" * 255


class Declaration:
    """One claim about the encoding.

    Offsets are half-open and count bytes of the document; for a header, characters of its value.
    """

    __slots__ = (
        "after_text",
        "charset",
        "end",
        "form",
        "in_head",
        "kind",
        "label",
        "label_end",
        "label_start",
        "seen_by_blink",
        "start",
    )

    def __init__(
        self,
        kind: Kind,
        label: str,
        start: int,
        end: int,
        label_start: int,
        label_end: int,
        form: Literal["charset", "http-equiv"] | None = None,
        in_head: bool | None = None,
        seen_by_blink: bool | None = None,
        after_text: bool | None = None,
    ) -> None:
        self.kind = kind
        self.label = label
        """As written, so escape it for display. For a BOM, the name of what it marks; for a
        directive, the usual name if its program has one of its own."""
        self.charset: Charset | None = for_reading(label)
        self.start = start
        self.end = end
        self.label_start = label_start
        self.label_end = label_end
        self.form = form
        """Which attribute makes a meta a declaration. This and the rest are None for others."""
        self.in_head = in_head
        """No tag foreign to the head, nor `</head>`, comes before it."""
        self.seen_by_blink = seen_by_blink
        """It is in the head, or starts within the first 1,024 bytes."""
        self.after_text = after_text
        """Text for the reader, such as a title, comes before it."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Declaration) and all(
            getattr(self, field) == getattr(other, field) for field in self.__slots__
        )

    def __hash__(self) -> int:
        return hash((self.kind, self.start))

    def __repr__(self) -> str:
        return f"<Declaration {self.kind} {self.label!r} at {self.start}>"


def declarations(
    data: ReadableBuffer, content_type: str | None = None, *, encoding: str | None = None
) -> list[Declaration]:
    """The BOM, then the header's charsets, then the document's own declarations in order.

    UTF-16 and UTF-32 are searched if they begin with a BOM or "<", or if `encoding`, the name of
    the codec that reads `data`, says so.
    """
    data = as_bytes(data)
    found = [bom] if (bom := bom_declaration(data)) else []
    if content_type:
        found += [Declaration(*fields) for fields in find_header_declarations(content_type)]
    as_html = content_type is not None and media_type(content_type) == "text/html"
    for name, openings, width, low in _WIDE_LAYOUTS:
        if encoding == name or data.startswith(openings):
            return found + _in_wide_document(data, as_html, bom.end if bom else 0, width, low)
    return found + _in_document(data, as_html)


def as_bytes(data: ReadableBuffer) -> bytes:
    if isinstance(data, str):
        raise TypeError("expected bytes, not str: text that is already decoded has no encoding")
    return data if type(data) is bytes else memoryview(data).tobytes()


def bom_declaration(data: bytes) -> Declaration | None:
    for mark, charset in BOMS:
        if data.startswith(mark):
            bom = Declaration("bom", charset.label, 0, len(mark), 0, len(mark))
            bom.charset = charset
            return bom
    return None


def _in_document(data: bytes, as_html: bool) -> list[Declaration]:
    found = [Declaration(*fields) for fields in find_declarations(data, as_html)]
    return sorted(found, key=lambda declaration: declaration.label_start)


def _in_wide_document(
    data: bytes, as_html: bool, skip: int, width: int, low: int
) -> list[Declaration]:
    """Search a copy with one byte for each code unit: its ASCII character, or a high byte."""
    units = (len(data) - skip) // width
    narrow = 0
    for place in range(width):
        column = data[skip + place :: width][:units]
        narrow |= int.from_bytes(column if place == low else column.translate(_NONZERO_TO_HIGH_BIT))
    found = _in_document(narrow.to_bytes(units), as_html)
    for declaration in found:
        for offset in ("start", "end", "label_start", "label_end"):
            setattr(declaration, offset, skip + width * getattr(declaration, offset))
    return found
