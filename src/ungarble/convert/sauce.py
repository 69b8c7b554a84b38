"""The SAUCE record that ends a piece of DOS art: its title, author and size, partly in binary.

It is no part of the text, and its own fields are always in code page 437.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

RECORD, MARK = 128, b"SAUCE00"
_SIZE, _DATA_TYPE, _COMMENT_LINES = slice(90, 94), 94, 104  # places in the record
_TEXT_TYPES = (0, 1)
_COMMENTS, _COMMENT_LINE = b"COMNT", 64
_END_OF_TEXT = b"\x1a"


def trailer(read: Callable[[int, int], bytes], size: int) -> bytes:
    """The record with its comments and the mark before them; empty if there is none."""
    record = read(size - RECORD, RECORD) if size > RECORD else b""
    if not record.startswith(MARK) or record[_DATA_TYPE] not in _TEXT_TYPES:
        return b""
    length = len(_COMMENTS) + record[_COMMENT_LINES] * _COMMENT_LINE
    before = read(max(size - RECORD - length - 1, 0), length + 1)[: size - RECORD]
    comments = before[-length:] if before[-length:].startswith(_COMMENTS) else b""
    has_mark = before.removesuffix(comments).endswith(_END_OF_TEXT)
    return _END_OF_TEXT * has_mark + comments + record


def followed(text: Iterable[bytes], old_trailer: bytes, old_size: int) -> Iterator[bytes]:
    """The new text, then the trailer with its size. If that stays, so does a wrong record."""
    size = 0
    for chunk in text:
        size += len(chunk)
        yield chunk
    record = bytearray(old_trailer[-RECORD:])
    if size != old_size:
        record[_SIZE] = (size if size < 1 << 32 else 0).to_bytes(4, "little")
    yield old_trailer[:-RECORD] + record
