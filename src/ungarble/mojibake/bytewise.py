# cython: language_level=3
# mypy: warn-return-any=False
"""Write a piece back to the bytes that it was decoded from, and read one character of those."""

from __future__ import annotations

import cython
from cython.cimports.ungarble.mojibake.structs import (
    COMPOSING,
    FOREIGN,
    GAP,
    INVALID,
    LOST,
    MULTI_BYTE,
    PAST_END,
    REPLACEMENT,
    SINGLE_BYTE,
    SOUND,
    SPACE,
    UTF16_BE,
    UTF16_LE,
    WESTERN_ROW,
    Byte,
    Passage,
    Reading,
    Table,
    is_mark,
    is_trail,
    plain,
)

NO_BREAK_SPACE = cython.declare(cython.uint, 0xA0)
UNDEFINED_IN_1252 = cython.declare(cython.uint, 0x2001A002)  # a bit for each byte from 80 on


def write(passage: cython.pointer[Passage], wrong: cython.pointer[Table]) -> cython.void:
    """Fill `written`, and end it with three of PAST_END. ASCII is itself, even in UTF-16."""
    byte: cython.pointer[Byte] = passage.written
    end: cython.uint = 0x100 if wrong.row == WESTERN_ROW and is_latin1(passage) else REPLACEMENT
    i: cython.int
    for i in range(passage.count):
        code: cython.uint = passage.codes[i]
        byte.starts, byte.value = i, code
        if code >= 0x80:
            sequence: cython.uint = 0
            if code < end and wrong.form < UTF16_LE:
                sequence = wrong.writes[code]
            elif code < end:
                sequence = code if wrong.form == UTF16_BE else (code << 8 | code >> 8) & 0xFFFF
            byte.value = sequence or (LOST if code == REPLACEMENT else FOREIGN)
            if sequence > 0xFF or (sequence and wrong.form >= UTF16_LE):
                byte.value, byte[1].value, byte[1].starts = sequence >> 8, sequence & 0xFF, -1
                byte += 1
        byte += 1
    passage.size = byte - passage.written
    for i in range(3):
        byte[i].value, byte[i].starts = PAST_END, passage.count


def is_latin1(passage: cython.pointer[Passage]) -> cython.bint:
    """A piece with controls where windows-1252 has signs was not read in it, so has no signs."""
    i: cython.int
    for i in range(passage.count):
        if (
            0x80 <= passage.codes[i] < 0xA0
            and not UNDEFINED_IN_1252 >> (passage.codes[i] & 0x1F) & 1
        ):
            return True
    return False


def read_utf8(byte: cython.pointer[Byte]) -> Reading:
    """Also joins two surrogates that were encoded one by one (CESU-8)."""
    reading: Reading = read_sequence(byte)
    if not 0xD800 <= reading.code < 0xE000:
        return reading
    low: Reading = read_sequence(byte + 3)
    if reading.code >= 0xDC00 or not 0xDC00 <= low.code < 0xE000:
        return plain(0, 1, INVALID)
    return plain(0x10000 + ((reading.code & 0x3FF) << 10 | low.code & 0x3FF), 6, SOUND)


def read_sequence(byte: cython.pointer[Byte]) -> Reading:
    lead: cython.int = byte.value
    if lead < 0x80 or lead == LOST:
        return plain(REPLACEMENT if lead == LOST else lead, 1, SOUND)
    if not 0xC2 <= lead <= 0xF4:
        return plain(0, 1, INVALID)
    length: cython.int = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    code: cython.uint = lead & 0x7F >> length
    i: cython.int
    for i in range(1, length):
        if not is_trail(byte[i].value):
            return plain(0, 1, INVALID)
        code = code << 6 | byte[i].value & 0x3F
    if code < (0x80 if length == 2 else 0x800 if length == 3 else 0x10000) or code > 0x10FFFF:
        return plain(0, 1, INVALID)
    return plain(code, length, SOUND)


def read_other(
    byte: cython.pointer[Byte], wrong: cython.pointer[Table], right: cython.pointer[Table]
) -> Reading:
    """A character of a legacy encoding, or of UTF-16."""
    lead: cython.int = byte.value
    trail: cython.int = byte[1].value
    if right.form >= UTF16_LE and byte[1].starts < 0:
        code: cython.uint = lead << 8 | trail if right.form == UTF16_BE else trail << 8 | lead
        return plain(code, 2, INVALID if 0xD800 <= code < 0xE000 else SOUND)
    if (
        right.form == COMPOSING
        and 0 < lead <= 0xFF
        and trail <= 0xFF
        and right.reads[lead << 8 | trail]
    ):
        return plain(right.reads[lead << 8 | trail], 2, SOUND)
    if lead < 0x80:
        return plain(lead, 1, SOUND)
    if lead == LOST:
        is_pair: cython.bint = right.form == MULTI_BYTE and wrong.form == SINGLE_BYTE
        if is_pair and (0x40 <= trail <= 0xFF or trail == LOST):
            return plain(REPLACEMENT, 2, GAP)
        return plain(REPLACEMENT, 1, SOUND)
    if lead > 0xFF or right.form >= UTF16_LE:
        return plain(0, 1, INVALID)
    if right.reads[lead] >= NO_BREAK_SPACE:
        return plain(right.reads[lead], 1, SOUND)
    if right.form != MULTI_BYTE:
        return plain(0, 1, INVALID)
    if trail == SPACE and wrong.form == SINGLE_BYTE:
        trail = wrong.writes[NO_BREAK_SPACE]
    if trail <= 0xFF and right.reads[lead << 8 | trail]:
        return plain(right.reads[lead << 8 | trail], 2, SOUND)
    if is_mark(trail):
        return plain(REPLACEMENT, 2, GAP)
    return plain(REPLACEMENT, 1, GAP if trail == PAST_END else INVALID)
