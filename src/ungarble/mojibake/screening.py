# cython: language_level=3
# mypy: warn-return-any=False, disable-error-code="attr-defined"
"""Which cells of a column need a closer look, told from Arrow's own buffers."""

from __future__ import annotations

import cython
from cython.cimports.libc.stdlib import free, malloc
from cython.cimports.ungarble.kernel.network import address_of
from cython.cimports.ungarble.mojibake.gate import Gate
from cython.cimports.ungarble.mojibake.pages import Page
from cython.cimports.ungarble.mojibake.pieces import scan
from cython.cimports.ungarble.mojibake.structs import LONG_TEXT, is_trail

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.mojibake.hints import Hints

ASCII, PLAIN, FAINT, SUSPECT = range(4)
SUSPECT_ODDS = cython.declare(cython.float, 6)  # as a batch of many pieces asks of the gate


def grade_cells(offsets: memoryview, data: memoryview, hints: Hints) -> bytearray:
    """One of the four grades for each cell. `offsets` are 64-bit, and one more than the cells."""
    gate: Gate = hints.judges[1]
    western: Page = hints.western
    writes: cython.p_ushort = western.writes()
    count: cython.Py_ssize_t = max(offsets.nbytes // 8 - 1, 0)
    size: cython.Py_ssize_t = data.nbytes
    grades = bytearray(count)
    if not (count and size):
        return grades
    held = cython.cast(cython.p_uchar, grades)
    ends = cython.cast(cython.p_longlong, address_of(offsets))
    text: cython.p_const_uchar = address_of(data)
    codes = cython.cast(cython.p_uint, malloc(4 * LONG_TEXT + 4))
    if not codes:
        raise MemoryError
    i: cython.Py_ssize_t
    with cython.nogil:
        for i in range(count):
            if 0 <= ends[i] <= ends[i + 1] <= size:
                held[i] = grade(gate, writes, text + ends[i], ends[i + 1] - ends[i], codes)
    free(codes)
    return grades


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def grade(
    gate: Gate,
    writes: cython.p_ushort,
    text: cython.p_const_uchar,
    size: cython.Py_ssize_t,
    codes: cython.p_uint,
) -> cython.int:
    if size > LONG_TEXT:
        return 3
    count: cython.int = 0
    at: cython.Py_ssize_t = 0
    has_sequence: cython.bint = False
    while at < size:
        code: cython.uint = text[at]
        at += 1
        if code >= 0xC0:
            code &= 0x1F if code < 0xE0 else 0x0F if code < 0xF0 else 0x07
            while at < size and is_trail(text[at]):
                code, at = (code << 6 | text[at] & 0x3F) & 0x1FFFFF, at + 1
            if count and 0xC2 <= codes[count - 1] <= 0xF4 and code <= 0xFFFF:
                has_sequence |= is_trail(writes[code])
        codes[count] = code
        count += 1
    codes[count] = 0
    if has_sequence or scan(codes, count):
        return 3
    if count == size:
        return 0
    worst = cython.declare("int[2]")
    odds: cython.float = gate.total(codes, count, worst)
    return 1 + (odds > 0) + (odds >= SUSPECT_ODDS)
