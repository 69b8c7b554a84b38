# cython: language_level=3
# mypy: warn-return-any=False
"""Which pages a text may have been read in, and the bytes that it has in them."""

from __future__ import annotations

import cython
from cython.cimports.libc.string import memset
from cython.cimports.ungarble.mojibake.pages import Page
from cython.cimports.ungarble.mojibake.structs import sequence_of, test_and_set

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

REPLACEMENT = cython.declare(cython.uint, 0xFFFD)
# Nothing is read in a multi-byte encoding without characters from here on.
FIRST_EAST_ASIAN = cython.declare(cython.uint, 0x2E80)
MOST_PAGES = cython.declare(cython.int, 64)


def possible_pages(
    text: str, pages: list[Page], dearest: cython.double, start: cython.int, end: cython.int
) -> list[Page]:
    """Those that have most of a stretch, and write the text as no earlier one does."""
    found: list[Page] = []
    tables = cython.declare("unsigned short *[64]")
    held = bytearray(8 * len(text))
    codes = cython.cast(cython.p_uint, cython.cast(cython.p_uchar, held))
    near: cython.int = list_distinct(text, start, end, codes)
    count: cython.int = list_distinct(text, 0, len(text), codes + near)
    highest: cython.uint = 0
    i: cython.int
    for i in range(near):
        highest = max(highest, codes[i])
    page: Page
    for page in pages:
        if page.cost > dearest or len(found) == MOST_PAGES:
            break
        if highest < FIRST_EAST_ASIAN and page.is_multi:
            continue
        writes: cython.p_ushort = page.writes()
        has: cython.int = 0
        for i in range(near):
            has += writes[codes[i]] != 0
        if has and 2 * has >= near:
            for i in range(len(found)):
                if adds_nothing(writes, tables[i], codes + near, count):
                    break
            else:
                tables[len(found)] = writes
                found.append(page)
    return found


def written_whole(text: str, wrong: Page) -> bytes | None:
    """The bytes of a text, if the encoding has all its characters."""
    writes: cython.p_ushort = wrong.writes()
    i: cython.Py_ssize_t
    for i in range(len(text)):
        if not sequence_of(ord(text[i]), writes):
            return None
    held = bytearray(2 * len(text))
    data = cython.cast(cython.p_uchar, held)
    size: cython.Py_ssize_t = 0
    for i in range(len(text)):
        sequence: cython.uint = sequence_of(ord(text[i]), writes)
        data[size] = sequence >> 8
        size += sequence > 0xFF
        data[size] = sequence & 0xFF
        size += 1
    return data[:size]


def has_rival(text: str, wrong: Page, pages: Sequence[Page], dearest: cython.double) -> bool:
    """Does some line look like UTF-8 in other bytes than those that `wrong` gives it?"""
    own: cython.p_ushort = wrong.writes()
    lines: list[str] = text.split("\n")
    page: Page
    for page in pages:
        if page.cost > dearest:
            break
        if page is not wrong and page.is_multi == wrong.is_multi:
            writes: cython.p_ushort = page.writes()
            for line in lines:
                if is_other_utf8(line, writes, own):
                    return True
    return False


@cython.cfunc
def is_other_utf8(line: str, writes: cython.p_ushort, own: cython.p_ushort) -> cython.bint:
    differs: cython.bint = False
    owed: cython.int = 0  # bytes of the open character
    i: cython.Py_ssize_t
    shift: cython.int
    for i in range(len(line)):
        sequence: cython.uint = sequence_of(ord(line[i]), writes)
        differs |= sequence != sequence_of(ord(line[i]), own)
        for shift in range(8 if sequence > 0xFF else 0, -1, -8):
            byte: cython.uint = sequence >> shift & 0xFF
            if not byte or (owed > 0) != (0x80 <= byte < 0xC0):
                return False
            owed = owed - 1 if owed else (byte >= 0xC0) + (byte >= 0xE0) + (byte >= 0xF0)
    return differs and not owed


@cython.cfunc
def list_distinct(
    text: str, start: cython.Py_ssize_t, end: cython.Py_ssize_t, found: cython.p_uint
) -> cython.int:
    """The characters of a stretch that tell one page from another."""
    is_listed = cython.declare("unsigned char[8192]")
    memset(is_listed, 0, 8192)
    count: cython.int = 0
    i: cython.Py_ssize_t
    for i in range(max(start, 0), min(end, len(text))):
        code: cython.uint = ord(text[i])
        if 0x80 <= code < REPLACEMENT and not test_and_set(is_listed, code):
            found[count] = code
            count += 1
    return count


@cython.cfunc
@cython.exceptval(check=False)
def adds_nothing(
    writes: cython.p_ushort, other: cython.p_ushort, codes: cython.p_uint, count: cython.int
) -> cython.bint:
    i: cython.int = 0
    while i < count and writes[codes[i]] in (0, other[codes[i]]):
        i += 1
    return i == count
