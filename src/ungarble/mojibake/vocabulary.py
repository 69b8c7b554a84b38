# cython: language_level=3
# mypy: warn-return-any=False
"""The common words of the languages that are written in Latin letters, in a Bloom filter.

Latin text in the wrong Latin code page differs from clean text in a few accents, which another
language might well have: Friulian "ativitât" is spelt like garbled Latvian. Whole words tell the
two apart. Those outside ASCII are listed once; those in ASCII for each region, which is the
languages that share their main code page. Case does not count.
"""

from __future__ import annotations

import cython
from cython.cimports.libc.stdlib import free
from cython.cimports.ungarble.kernel.network import address_of
from cython.cimports.ungarble.language.plausibility import Model
from cython.cimports.ungarble.mojibake.structs import (
    INVALID,
    KNOWN_AFTER,
    KNOWN_BEFORE,
    MIX,
    Passage,
    Trial,
    Unit,
    copy_codes,
    is_latin_code,
)

BITS_PER_BLOCK = cython.declare(cython.int, 4)  # a word sets so many in each of two
ONE = cython.declare(cython.ulonglong, 1)
# So many letters spell a word of some language by chance, and so many more leave no doubt.
BY_CHANCE = cython.declare(cython.int, 2)
ENOUGH = cython.declare(cython.int, 6)


class Vocabulary:
    """Holds no state between calls."""

    def __init__(self, model: Model, blocks: memoryview) -> None:
        if len(blocks) < 8:
            raise ValueError("the model file does not fit this kernel; reinstall ungarble")
        self.model, self.held, self.count = model, blocks, len(blocks) // 8
        self.blocks = cython.cast(cython.p_ulonglong, address_of(blocks))

    def add(self, word: str, region: cython.int) -> None:
        """For training. A word outside ASCII has the region 0."""
        if self.held.readonly:
            raise TypeError("this vocabulary is read-only")
        codes: cython.p_uint = copy_codes(word)
        key: cython.ulonglong = salted(self.key_of(codes, len(word), cython.NULL), region)
        free(codes)
        self.set(key)
        self.set(salted(key, 0))

    def mark_units(self, passage: cython.pointer[Passage]) -> cython.void:
        """Tell each unit that makes a Latin letter whether its word is known, before and after."""
        span = cython.declare("int[2]")
        span[1] = 0
        known: cython.int = 0
        i: cython.int
        for i in range(passage.unit_count):
            unit: cython.pointer[Unit] = passage.units + i
            code: cython.uint = passage.fresh[unit.new_start] * (unit.new_end > unit.new_start)
            if unit.kind == INVALID or not (is_latin_code(code) and self.is_letter(code)):
                continue
            unit.is_first = unit.new_start >= span[1]
            if unit.is_first:
                known = KNOWN_BEFORE * self.has_around(
                    passage.codes, passage.count, unit.old_start, span
                )
                known += KNOWN_AFTER * self.has_around(
                    passage.fresh, passage.filled, unit.new_start, span
                )
                unit.letters = min(max(span[1] - span[0] - BY_CHANCE, 1), ENOUGH)
            unit.known = known

    def count_line(
        self,
        passage: cython.pointer[Passage],
        trial: cython.pointer[Trial],
        letters: cython.p_float,
    ) -> cython.void:
        """Add the letters of the ASCII words in and around a passage to four sums.

        A word is known before if the wrong encoding's region has it, and after if the right one's.
        """
        start: cython.int = -passage.before
        highest: cython.uint = 0
        i: cython.int
        for i in range(-passage.before, passage.count + passage.after + 1):
            if i < passage.count + passage.after and (
                passage.codes[i] >= 0x80 or self.is_letter(passage.codes[i])
            ):
                highest |= passage.codes[i]
                continue
            if i - start > 1 and highest < 0x80:
                key: cython.ulonglong = self.key_of(passage.codes + start, i - start, cython.NULL)
                known: cython.int = KNOWN_AFTER * self.has(key, trial.right.region)
                known += KNOWN_BEFORE * (
                    trial.wrong.region != 0 and self.has(key, trial.wrong.region)
                )
                letters[known] += i - start - 1
            start, highest = i + 1, 0

    def is_garbled(
        self, word: cython.p_const_uint, count: cython.int, reads: cython.p_ushort
    ) -> cython.bint:
        """Does a single-byte code page read an unknown word as a known one?"""
        return count > BY_CHANCE and self.has(self.key_of(word, count, reads), 0)

    def is_letter(self, code: cython.uint) -> cython.bint:
        return self.model.describe(code).case != 0

    def has_around(
        self, codes: cython.p_const_uint, count: cython.int, at: cython.int, span: cython.p_int
    ) -> cython.bint:
        """Is the character in a known word? `span` gets the start and end of its letters."""
        span[0], span[1] = at, at + 1
        if not self.is_letter(codes[at]):
            return False
        while span[0] and self.is_letter(codes[span[0] - 1]):
            span[0] -= 1
        while span[1] < count and self.is_letter(codes[span[1]]):
            span[1] += 1
        return self.has(self.key_of(codes + span[0], span[1] - span[0], cython.NULL), 0)

    def key_of(
        self, word: cython.p_const_uint, count: cython.int, reads: cython.p_ushort
    ) -> cython.ulonglong:
        """With the table of a code page, that of the word which Latin-1 would have shown so."""
        key: cython.ulonglong = 0
        i: cython.int
        for i in range(count):
            code: cython.uint = reads[word[i]] if reads and 0xC0 <= word[i] <= 0xFF else word[i]
            key = (key ^ key >> 29 ^ self.model.describe(code).symbol) * MIX
        return key

    def has(self, key: cython.ulonglong, region: cython.int) -> cython.bint:
        key = salted(key, region)
        return self.is_set(key) and self.is_set(salted(key, 0))

    def set(self, key: cython.ulonglong) -> cython.void:
        self.blocks[(key >> 32) * self.count >> 32] |= bits_of(key)

    def is_set(self, key: cython.ulonglong) -> cython.bint:
        return not bits_of(key) & ~self.blocks[(key >> 32) * self.count >> 32]


def salted(key: cython.ulonglong, region: cython.int) -> cython.ulonglong:
    key = (key ^ key >> 32 ^ region) * MIX
    return (key ^ key >> 32) * MIX


def bits_of(key: cython.ulonglong) -> cython.ulonglong:
    """The high half of a key picks a block of 64 bits, and the low half its bits there."""
    bits: cython.ulonglong = 0
    i: cython.int
    for i in range(BITS_PER_BLOCK):
        bits |= ONE << (key >> 6 * i + 2 & 63)
    return bits
