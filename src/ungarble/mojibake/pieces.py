# cython: language_level=3
# mypy: warn-return-any=False
"""Cut a text where its source may change: at line ends, tags and field separators.

No cut falls inside the bytes of what was one character, so only ASCII below "@" is cut at.
"""

from __future__ import annotations

import cython
from cython.cimports.libc.stdlib import free, realloc
from cython.cimports.libc.string import memset
from cython.cimports.ungarble.mojibake.structs import LONG_TEXT, MIX, SPACE, Piece, copy_codes

MARGIN = cython.declare(cython.int, 12)  # ASCII that is kept as context on each side
FAR = cython.declare(cython.int, 200)  # so much ASCII ends a piece
USUAL = cython.declare(cython.int, 400)  # a longer piece ends at the next safe place
LONGEST = cython.declare(cython.int, 1 << 18)  # and this one anywhere

PART = cython.declare(cython.int, 1 << 17)  # of a text that is copied at a time
LONGEST_ENTITY = cython.declare(cython.int, 10)
# For each character of ASCII, a dot if it begins nothing that `scan` looks for. And for the rest.
KINDS = cython.declare(
    cython.p_const_char,
    b"?????????............................??........................."
    b"............................?...................................?",
)
DOT_ABOVE = cython.declare(cython.uint, 0x307)  # left by lower-casing Turkish, not by macOS
# What a text shows at a glance.
HAS_ESCAPES, HAS_ACCENTS, HAS_CONTROLS, HAS_TRAIL_SLASH = 1, 2, 4, 8
HAS_TOKENS, HAS_BROKEN_LINES, HAS_SURROGATES, HAS_EXTENDED, HAS_BEST_FIT = 16, 32, 64, 128, 256
HAS_DISGUISES = HAS_TOKENS | HAS_SURROGATES | HAS_EXTENDED | HAS_BEST_FIT


def signs_in(text: str) -> int:
    """Whether it may hold escapes, separate accents, disguised bytes, or signs of UTF-16."""
    signs: cython.int = 0
    start: cython.Py_ssize_t
    for start in range(0, len(text), PART):
        part: str = text[start : start + PART + LONGEST_ENTITY + 1]
        size: cython.int = len(part)
        codes: cython.p_uint = copy_codes(part)
        if size < LONG_TEXT:
            signs |= scan(codes, size)
        else:
            with cython.nogil:
                signs |= scan(codes, size)
        free(codes)
    return signs


def scan(codes: cython.p_const_uint, size: cython.int) -> cython.int:
    """The same for codes that are followed by one more."""
    signs: cython.int = 0
    sequences: cython.int = 0  # of UTF-8, read as Latin-1
    breaks: cython.int = 0  # line ends inside them
    i: cython.int
    for i in range(min(size, PART)):
        code: cython.uint = codes[i]
        if KINDS[min(code, 0x80)] == 0x2E or (0x328 < code < 0x3099):
            continue
        before: cython.uint = codes[i - 1] if i else 0
        after: cython.uint = codes[i + 1]
        if code < 0x80:
            signs |= 4 * (code < 9) | 8 * (code == 0x5C and before >= 0x80)
            signs |= code >= 9 and may_be_escape(codes + i, size - i)
        elif code <= 0xFF:
            signs |= 4 * (code | 1 == 0xFF and after == code ^ 1)
            signs |= 256 * (before == 0x2B or (before == 0x47 and code == 0xC7))
            signs |= 256 * (before == 0x47 and 0xE4 <= code <= 0xEA and 0xA0 < after <= 0xFF)
            sequences += before >= 0xC2 and code < 0xC0
            breaks += after in (10, 13) and (code >= 0xC2 or before >= 0xE0)
        elif code <= 0x143:
            is_trail: cython.bint = 0xA1 <= before <= 0xDF or (
                0xE0 <= before <= 0xF0 and after > 0xA0
            )
            signs |= 16 * (code in (0x10A, 0x120) or (code >= 0x122 and is_trail))
        elif 0x300 <= code <= 0x309A:
            signs |= 2 * (code != DOT_ABOVE)
        elif code >= 0xDC80:
            signs |= 64 * (code <= 0xDCFF) | 128 * (0xFFA0 <= code <= 0xFFFC)
    return signs | 32 * (0 < breaks <= sequences)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def may_be_escape(codes: cython.p_const_uint, size: cython.int) -> cython.bint:
    """A backslash and u, a percent sign with another soon after, or an entity that is not ASCII."""
    if size <= 4:
        return False
    if codes[0] != 0x26:
        return codes[1] == 0x75 if codes[0] == 0x5C else codes[3] == 0x25
    name: cython.ulonglong = 0
    end: cython.int = 1
    while end < min(size - 1, LONGEST_ENTITY) and codes[end] != 0x3B:
        name, end = name << 8 | codes[end], end + 1
    is_ascii: cython.bint = name in (0x616D70, 0x6C74, 0x6774, 0x71756F74)  # amp, lt, gt, quot
    return codes[end] == 0x3B and not is_ascii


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


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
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


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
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
