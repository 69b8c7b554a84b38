# cython: language_level=3
# mypy: warn-return-any=False
"""The signs of what is not plain mojibake: escapes, separate accents, disguised bytes, UTF-16.

Undoing those is slow, so it is only done to the lines that are near a sign.
"""

from __future__ import annotations

import cython
from cython.cimports.libc.stdlib import free
from cython.cimports.libc.string import memchr, memset
from cython.cimports.ungarble.mojibake.structs import (
    ACCENTS,
    BEST_FIT,
    BROKEN_LINES,
    CONTROLS,
    ESCAPES,
    EXTENDED,
    SURROGATES,
    TOKENS,
    TRAIL_SLASH,
    copy_codes,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# Between texts that are repaired together. No repair makes or takes a control character.
SEPARATOR = "\x1e"
PART = cython.declare(cython.int, 1 << 12)  # of a text that is copied and scanned at a time
SPOT = cython.declare(cython.int, 64)  # characters, to which a sign is narrowed down
LONGEST_ENTITY = cython.declare(cython.int, 10)
# For each character of ASCII, a dot if it begins nothing that `scan` looks for. And for the rest.
KINDS = cython.declare(
    cython.p_const_char,
    b"?????????............................??........................."
    b"............................?...................................?",
)
# Likewise, a digit for each character that can end a value or begin an escape; 9 and on in markup.
STRUCTURE = cython.declare(
    cython.p_const_char,
    b".........01..2....................3...94....5..............6:..."
    b"............................7...............................8....",
)
DOT_ABOVE = cython.declare(cython.uint, 0x307)  # left by lower-casing Turkish, not by macOS
# The signs that a text may show, for Python.
HAS_ESCAPES, HAS_ACCENTS, HAS_CONTROLS, HAS_TRAIL_SLASH = ESCAPES, ACCENTS, CONTROLS, TRAIL_SLASH
HAS_TOKENS, HAS_BROKEN_LINES, HAS_SURROGATES = TOKENS, BROKEN_LINES, SURROGATES
HAS_EXTENDED, HAS_BEST_FIT = EXTENDED, BEST_FIT
HAS_DISGUISES = HAS_TOKENS | HAS_SURROGATES | HAS_EXTENDED | HAS_BEST_FIT


def signs_in(text: str) -> int:
    return Block(text).signs


class Block:
    """A text, its signs, and the spots that have them."""

    def __init__(self, text: str) -> None:
        self.text, self.signs, self.spots = text, 0, []
        start: cython.Py_ssize_t
        at: cython.int
        for start in range(0, len(text), PART):
            part: str = text[max(start - 1, 0) : start + PART + LONGEST_ENTITY + 1]
            codes: cython.p_uint = copy_codes(part)
            size: cython.int = len(part)
            signs: cython.int = scan(codes, size)
            self.signs |= signs
            for at in range(0, size if signs else 0, SPOT):
                if signs := scan(codes + at, min(SPOT + LONGEST_ENTITY + 1, size - at)):
                    self.spots.append((max(start - 1, 0) + at, signs))
            free(codes)

    def changed_near(self, signs: cython.int, change: Callable[[str], str]) -> str:
        """The text, with a change made to all the lines of the spots that have such signs."""
        text, bounds = self.text, [0, *self.bounds_near(signs)]
        if len(bounds) == 1:
            return text
        parts = [
            text[start:end] for start, end in zip(bounds, [*bounds[1:], len(text)], strict=True)
        ]
        old = parts[1::2]
        if (new := change(joined := SEPARATOR.join(old))) == joined:
            return text
        parts[1::2] = parted(new, old)
        return "".join(parts)

    def bounds_near(self, signs: cython.int) -> list[int]:
        """The starts and ends, in turn, of the lines of the spots that have such signs."""
        bounds = [0]
        for start, found in self.spots:
            if found & signs and start + SPOT > bounds[len(bounds) - 1]:
                bounds += self.lines_around(start, bounds[len(bounds) - 1])
        return bounds[1:]

    def lines_around(self, start: cython.Py_ssize_t, done: cython.Py_ssize_t) -> tuple[int, int]:
        """The start and end of those of a spot, from `done` on."""
        text: str = self.text
        end: cython.Py_ssize_t = start + SPOT + LONGEST_ENTITY
        while start > done and text[start - 1] != "\n" and text[start - 1] != "\x1e":
            start -= 1
        while end < len(text) and text[end] != "\n" and text[end] != "\x1e":
            end += 1
        return max(start, done), min(end, len(text))


def parted(joined: str, like: list[str]) -> list[str]:
    """Texts that were joined, and then changed. One that is the same is the same object."""
    if len(like) == 1:
        return [like[0] if joined == like[0] else joined]
    parts = []
    start: cython.Py_ssize_t = 0
    size: cython.Py_ssize_t = len(joined)
    text: str
    for text in like:
        end: cython.Py_ssize_t = start + len(text)
        if (
            end > size
            or (end < size and joined[end] != "\x1e")
            or not joined.startswith(text, start)
        ):
            end = start - 1
            for _ in range(text.count("\x1e") + 1):
                end = joined.find("\x1e", end + 1)
            end = size if end < 0 else end
            text = joined[start:end]
        parts.append(text)
        start = end + 1
    return parts


def adds_structure(old: str, new: str, in_markup: bool = True) -> bool:
    """Has a repair made more of some character that can end a value, or begin an escape?"""
    counts = cython.declare("int[16]")
    memset(counts, 0, cython.sizeof(counts))
    count_structure(old, counts, -1)
    count_structure(new, counts, 1)
    i: cython.int
    is_added: cython.bint = False
    for i in range(16 if in_markup else 9):
        is_added |= counts[i] > 0
    return is_added


def count_structure(text: str, counts: cython.pointer[cython.int], step: cython.int) -> cython.void:
    r"""A backslash or a bar after a character outside ASCII may be a byte of that, so is left out.

    So is that of a `\u` escape: a repair leaves fewer of those, which would hide a new one.
    """
    size: cython.Py_ssize_t = len(text)
    trails_at: cython.Py_ssize_t = -1
    i: cython.Py_ssize_t
    for i in range(size):
        code: cython.uint = ord(text[i])
        kind: cython.int = STRUCTURE[min(code, 0x80)]
        if kind == 0x2E:
            continue
        if code >= 0x5C and i and (i == trails_at or ord(text[i - 1]) >= 0x80):
            trails_at = i + 1
        elif not (code == 0x5C and i + 2 < size and text[i + 1] == "u" and text[i + 2] <= "f"):
            counts[kind & 0xF] += step


def scan(codes: cython.p_const_uint, size: cython.int) -> cython.int:
    """The signs in codes that are followed by one more."""
    signs: cython.int = 0
    sequences: cython.int = 0  # of UTF-8, read as Latin-1
    breaks: cython.int = 0  # line ends inside them
    i: cython.int
    for i in range(size):
        code: cython.uint = codes[i]
        if (KINDS[min(code, 0x80)] == 0x2E) | (code - 0x144 < 0x1BC) | (code - 0x329 < 0x2D70):
            continue
        before: cython.uint = codes[i - 1] if i else 0
        after: cython.uint = codes[i + 1]
        if code < 0x80:
            signs |= CONTROLS * (code < 9) | TRAIL_SLASH * (code == 0x5C and before >= 0x80)
            signs |= ESCAPES * (code >= 9 and may_be_escape(codes + i, size - i, before))
        elif code <= 0xFF:
            signs |= CONTROLS * (code | 1 == 0xFF and after == code ^ 1)
            signs |= BEST_FIT * (before == 0x2B or (before == 0x47 and code == 0xC7))
            signs |= BEST_FIT * (before == 0x47 and 0xE4 <= code <= 0xEA and 0xA0 < after <= 0xFF)
            sequences += before >= 0xC2 and code < 0xC0
            breaks += after in (10, 13) and (code >= 0xC2 or before >= 0xE0)
        elif code <= 0x143:
            is_trail: cython.bint = 0xA1 <= before <= 0xDF or (
                0xE0 <= before <= 0xF0 and after > 0xA0
            )
            signs |= TOKENS * (code in (0x10A, 0x120) or (code >= 0x122 and is_trail))
        elif 0x300 <= code <= 0x309A:
            signs |= ACCENTS * (code != DOT_ABOVE)
        elif code >= 0xDC80:
            signs |= SURROGATES * (code <= 0xDCFF) | EXTENDED * (0xFFA0 <= code <= 0xFFFC)
    return signs | BROKEN_LINES * (0 < breaks <= sequences)


def may_be_escape(codes: cython.p_const_uint, size: cython.int, before: cython.uint) -> cython.bint:
    """A backslash and u, a lead byte and more in percent escapes, or an entity that is not ASCII.

    That of a quote counts where it can have been the last byte of a character.
    """
    if size <= 4:
        return False
    if codes[0] == 0x5C:
        return codes[1] == 0x75
    if codes[0] == 0x25:
        return 0x63 <= codes[1] | 0x20 <= 0x66 and codes[3] == 0x25
    name: cython.ulonglong = 0
    end: cython.int = 1
    while end < min(size - 1, LONGEST_ENTITY) and codes[end] != 0x3B:
        name, end = name << 8 | codes[end], end + 1
    if codes[end] != 0x3B or name in (0x616D70, 0x6C74, 0x6774):  # amp, lt, gt
        return False
    return name != 0x71756F74 or 0x80 <= before < 0x430 or 0x2013 <= before <= 0x2122  # quot


def has_escapes(text: bytes) -> bool:
    """Whether ASCII may spell other characters. Far quicker than a scan of all its characters."""
    data: cython.p_const_uchar = cython.cast(cython.p_const_uchar, text)
    end: cython.p_const_uchar = data + len(text)
    codes = cython.declare("unsigned int[16]")
    sign: cython.uchar
    i: cython.int
    for sign in b"&%\\":
        at: cython.p_const_uchar = cython.cast(cython.p_const_uchar, memchr(data, sign, end - data))
        while at != cython.NULL:
            size: cython.int = min(end - at, LONGEST_ENTITY + 1)
            for i in range(size):
                codes[i] = at[i]
            if may_be_escape(codes, size, 0):
                return True
            at = cython.cast(cython.p_const_uchar, memchr(at + 1, sign, end - at - 1))
    return False
