# cython: language_level=3
# mypy: warn-return-any=False
"""Cut a text where its source may change: at line ends, tags and field separators.

No cut falls inside the bytes of what was one character, so only ASCII below "@" is cut at.
"""

from __future__ import annotations

import cython
from cython.cimports.libc.stdlib import realloc
from cython.cimports.libc.string import memset
from cython.cimports.ungarble.mojibake.structs import MIX, SPACE, Piece

MARGIN = cython.declare(cython.int, 12)  # ASCII that is kept as context on each side
FAR = cython.declare(cython.int, 200)  # so much ASCII ends a piece
USUAL = cython.declare(cython.int, 400)  # a longer piece ends at the next safe place
LONGEST = cython.declare(cython.int, 1 << 18)  # and this one anywhere


def cut(
    codes: cython.p_const_uint,
    size: cython.Py_ssize_t,
    pieces: cython.pointer[cython.pointer[Piece]],
) -> cython.int:
    """List the pieces that are not all ASCII, in memory for the caller to free. -1 for none."""
    count: cython.int = 0
    start: cython.Py_ssize_t = 0
    first: cython.Py_ssize_t = -1  # of the characters outside ASCII
    last: cython.Py_ssize_t = 0
    key: cython.ulonglong = 0
    i: cython.Py_ssize_t
    for i in range(size + 1):
        end: cython.Py_ssize_t = i
        is_quiet: cython.bint = (
            (codes[i] > 0x3E) & (codes[i] != 0x7C) & ((first < 0) | (i - last <= FAR))
        )
        if codes[i] >= 0x80:
            first, last, end = i if first < 0 else first, i, i + 1
            key = (
                key
                ^ key >> 29
                ^ codes[i]
                ^ codes[i + 1] << 11
                ^ (codes[i - 1] << 22 if i > start else 0)
            ) * MIX
            if i - first < LONGEST:
                continue
        elif is_quiet or not (
            is_separator(codes, i) or (first >= 0 and is_enough(codes, i, first, last))
        ):
            continue
        if first >= 0:
            if not count & count - 1:
                grown = cython.cast(
                    "Piece *", realloc(pieces[0], max(1, 2 * count) * cython.sizeof(Piece))
                )
                if not grown:
                    return -1
                pieces[0] = grown
            piece: cython.pointer[Piece] = pieces[0] + count
            memset(piece, 0, cython.sizeof(Piece))
            piece.start, piece.key = max(start, first - MARGIN), key
            piece.count = min(end, last + 1 + MARGIN) - piece.start
            piece.before = min(piece.start - start, FAR)
            piece.after = end - piece.start - piece.count
            piece.options = piece.choice = -1
            count += 1
        start, first, key = i + 1, -1, 0
    return count


def is_separator(codes: cython.p_const_uint, at: cython.Py_ssize_t) -> cython.bint:
    """A control character, a tag's bracket, or a comma, semicolon or bar that is not prose."""
    code: cython.uint = codes[at]
    if code < SPACE or code == 0x3C or code == 0x3E:
        return True
    if not at or not (code == 0x2C or code == 0x3B or code == 0x7C):
        return False
    if code == 0x7C:
        return codes[at - 1] < 0x80
    is_number: cython.bint = 0x30 <= codes[at - 1] <= 0x39 and 0x30 <= codes[at + 1] <= 0x39
    if codes[at + 1] == SPACE:  # between two quoted strings
        return codes[at - 1] == codes[at + 2] and (codes[at + 2] == 0x22 or codes[at + 2] == 0x27)
    # Prose has a closing quote or a no-break space there, and its mojibake starts with E2.
    after: cython.uint = codes[at + 1]
    is_quote: cython.bint = after | 0x10 == 0xBB or 0x2018 <= after <= 0x201D
    return not (is_number or after in (0xA0, 0xE2) or (is_quote and codes[at + 2] <= SPACE))


def is_enough(
    codes: cython.p_const_uint,
    at: cython.Py_ssize_t,
    first: cython.Py_ssize_t,
    last: cython.Py_ssize_t,
) -> cython.bint:
    """A space just after a sign may be a no-break space, and so the last byte of a character."""
    if at - last > FAR:
        return True
    if at - first < USUAL:
        return False
    return codes[at] == 0x2E or (codes[at] == SPACE and (at - last > 1 or at - first > 8 * USUAL))
