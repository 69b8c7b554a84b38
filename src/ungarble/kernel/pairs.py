# cython: language_level=3
# mypy: disable-error-code="attr-defined, no-any-return"
"""The scan under one encoding: which bytes occur, and which stretches are outliers in it.

An encoding's table holds, for any two bytes, how much likelier they are in other encodings than in
this one (training/pair_tables.py). The scan sums that along the input, but never below zero
(CUSUM), so it peaks at the end of any stretch that is likelier in another encoding, however long
the rest is.

A table of bytes prices every pair with a byte above 127. A table of characters, for a multi-byte
encoding, prices each character, the ASCII byte before it, and, under NUL, the one after it.
A letter that is ordinary in a code page, but not beside the input's other letters, is listed too.
"""

from __future__ import annotations

import cython
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.ungarble.kernel.network import address_of
from cython.cimports.ungarble.kernel.pairs import (
    IRREGULAR,
    MOST_ALPHABETS,
    MOST_FOREIGN_LETTERS,
    MOST_OUTLIERS,
    STEPS,
    TILE,
    Layout,
    Layouts,
    Outlier,
    ScanResult,
)
from cython.cimports.ungarble.kernel.scans import list_high_words, next_high
from cython.cimports.ungarble.kernel.structs import DOUBTFUL, EXTENDED, LENGTH

SHAPE = {"steps": STEPS, "alphabets": MOST_ALPHABETS}
# A sum that gets this far starts anew, or it would hide the stretches after it.
HIGHEST_PEAK = cython.declare(cython.int, 40 * STEPS)
# Where so many stretches are outliers, only higher ones are noted from then on.
MANY_STRETCHES = cython.declare(cython.int, 64)
KANA = cython.declare(cython.int, 0xB6)  # a half-width one of Shift_JIS, as common as any
LEAST_TRAIL = cython.declare(cython.uchar, 0x30)

ONES = cython.declare(cython.ulonglong, 0x0101010101010101)
HIGH_BITS = cython.declare(cython.ulonglong, 0x8080808080808080)
GATHER = cython.declare(cython.ulonglong, 0x0102040810204080)  # bit 0 of each byte to the top one
LAYOUTS = cython.declare(Layouts)  # [the bytes that may lead][whether the first is a trail]


def _fill_layouts() -> None:
    index: cython.int
    for index in range(512):
        count: cython.int = 0
        at: cython.int = index & 1
        while at < 8:
            if index >> at + 1 & 1:
                LAYOUTS[index].offsets[count], LAYOUTS[index].masks[count] = at, 0xFFFF
                LAYOUTS[index].starts |= 1 << at
                count, at = count + 1, at + 2
            else:
                LAYOUTS[index].free |= cython.cast(cython.ulonglong, 0x80) << 8 * at
                at += 1


_fill_layouts()


class PairTable:
    """Holds no state between calls."""

    def __init__(self, costs: bytes, lengths: object = None, alphabets: object = None) -> None:
        """`costs[second][first]`; a class's `lengths` of characters, or its languages' bytes."""
        if len(costs) != 1 << 16:
            raise ValueError("the model file does not fit this kernel; reinstall ungarble")
        table = bytearray(costs)
        self.held = table, lengths, alphabets
        if alphabets is not None:
            self.alphabets = cython.cast(cython.p_const_ulonglong, address_of(alphabets))
        self.costs = cython.cast(cython.p_schar, cython.cast(cython.p_uchar, table))
        self.lengths = cython.NULL if lengths is None else address_of(lengths)
        if self.lengths:
            self.flag_characters()

    def flag_characters(self) -> cython.void:
        """Mark the costs of IRREGULAR pairs."""
        lead: cython.int
        trail: cython.int
        for trail in range(256):
            for lead in range(0x80, 0x100):
                is_plain: cython.bint = self.lengths[(lead - 0x80) << 8 | trail] == 2
                cost: cython.int = self.costs[trail << 8 | lead] & ~IRREGULAR
                self.costs[trail << 8 | lead] = cost if is_plain else cost | IRREGULAR
        self.costs[0] = 0  # what a word with fewer than four characters looks up
        self.has_singles = self.lengths[(KANA - 0x80) << 8 | 0x20] & LENGTH == 1
        self.single_cost = self.costs[0x20 << 8 | KANA] if self.has_singles else 0

    def scan(
        self, data: cython.p_const_uchar, size: cython.Py_ssize_t, found: cython.pointer[ScanResult]
    ) -> cython.void:
        """The caller sets `found.least`."""
        words = cython.declare("unsigned short[TILE + 8]")
        last = cython.declare("unsigned char[9]")
        found.marks = found.count = found.stretches = found.foreign_letters = 0
        found.level = found.open.peak = 0
        found.trail = -1
        if not self.lengths:
            memset(found.places, 0, cython.sizeof(found.places))
        start: cython.Py_ssize_t = 0
        checked: cython.Py_ssize_t = 0
        marks: cython.int = 0
        while start < size:
            tile: cython.p_const_uchar = data + start
            span: cython.Py_ssize_t = min((size - start - 1) & -8, 8 * TILE)
            if not span:  # a word needs the byte after it
                memset(last, 0x20, 9)
                memcpy(last, tile, size - start)
                tile, span = last, 8
            count: cython.Py_ssize_t = list_high_words(tile, span, words)
            if self.lengths:
                self.scan_characters(tile, start, words, count, found)
            else:
                self.scan_bytes(tile, start, words, count, found)
            if found.marks and checked < min(start + span, size):
                # The flagged tile alone, widened to bytes that are never part of a character.
                first: cython.Py_ssize_t = max(start, checked)
                while first > checked and data[first - 1] >= LEAST_TRAIL:
                    first -= 1
                checked = min(start + span, size)
                while checked < size and data[checked - 1] >= LEAST_TRAIL:
                    checked += 1
                marks |= self.marks_in(data + first, checked - first)
            found.marks = 0
            start += span
        found.marks = marks
        close(found)
        if self.lengths:
            memset(cython.address(found.values), 0, cython.sizeof(found.values))
        else:
            gather_values(found)
        if self.alphabets:
            self.add_foreign_letters(data, found)

    def add_foreign_letters(
        self, data: cython.p_const_uchar, found: cython.pointer[ScanResult]
    ) -> cython.void:
        """Letters that the language of the others lacks: Turkish ı is Icelandic ý to a table."""
        values: cython.p_ulonglong = found.values.words + 2
        foreign = cython.declare("unsigned long long[2]")
        fewest: cython.int = 129
        i: cython.Py_ssize_t
        for i in range(MOST_ALPHABETS):
            own: cython.p_const_ulonglong = self.alphabets + 2 * i
            if not (fewest and own[0] | own[1]):
                break
            count: cython.int = count_bits(values[0] & ~own[0]) + count_bits(values[1] & ~own[1])
            if count < fewest:
                fewest, foreign[0], foreign[1] = count, values[0] & ~own[0], values[1] & ~own[1]
        if fewest > 128:
            return
        if fewest > 2:  # there are two languages, and either may be the misread one
            foreign[0], foreign[1] = values[0], values[1]
        while (
            found.foreign_letters < min(2 * fewest, MOST_FOREIGN_LETTERS)
            and foreign[0] | foreign[1]
        ):
            worst: cython.int = 0
            dearest: cython.int = -999
            for i in range(0x80, 0x100):
                if foreign[i >> 6 & 1] >> (i & 63) & 1:
                    cost: cython.int = self.costs[i << 8 | 0x61] + self.costs[0x61 << 8 | i]
                    if cost > dearest:
                        worst, dearest = i, cost
            foreign[worst >> 6 & 1] ^= cython.cast(cython.ulonglong, 1) << (worst & 63)
            at: cython.Py_ssize_t = found.places[worst] - 1
            while data[at] != worst:
                at += 1
            found.outliers[found.count] = Outlier(0, worst, 0, at)
            found.count += 1
            found.foreign_letters += 1

    def scan_bytes(
        self,
        tile: cython.p_const_uchar,
        start: cython.Py_ssize_t,
        words: cython.p_ushort,
        count: cython.Py_ssize_t,
        found: cython.pointer[ScanResult],
    ) -> cython.void:
        places: cython.p_uint = found.places
        least: cython.int = found.least
        level: cython.int = found.level
        i: cython.Py_ssize_t
        k: cython.Py_ssize_t
        for i in range(count):
            word: cython.p_const_uchar = tile + words[i]
            at: cython.Py_ssize_t = start + words[i]
            cost: cython.int = self.word_cost(word)
            held: cython.ulonglong = 0
            memcpy(cython.address(held), word, 8)
            for k in range(8):
                places[held >> 8 * k & 0xFF] = at + 1
            level = max(level + cost, 0)
            if level >= least:
                level = self.note_word(found, word, at, level, cost, 0xFF)
                least = found.least
        found.level = level

    def scan_characters(
        self,
        tile: cython.p_const_uchar,
        start: cython.Py_ssize_t,
        words: cython.p_ushort,
        count: cython.Py_ssize_t,
        found: cython.pointer[ScanResult],
    ) -> cython.void:
        """Without a branch for each character: a table tells where they start in each word."""
        costs: cython.p_const_schar = self.costs
        least: cython.int = found.least
        level: cython.int = found.level
        trail: cython.Py_ssize_t = found.trail
        singles: cython.ulonglong = HIGH_BITS if self.has_singles else 0
        flags: cython.int = 0
        i: cython.Py_ssize_t
        k: cython.Py_ssize_t
        for i in range(count):
            word: cython.p_const_uchar = tile + words[i]
            at: cython.Py_ssize_t = start + words[i]
            held: cython.ulonglong = 0
            memcpy(cython.address(held), word, 8)
            narrow: cython.ulonglong = held & (held << 1 ^ held << 2) & singles  # A0 to DF
            leads: cython.ulonglong = ((held & HIGH_BITS ^ narrow) >> 7) * GATHER >> 56
            layout: cython.pointer[Layout] = LAYOUTS + (2 * leads + (trail == at))
            trail = at + 8 * (layout.starts >> 7)
            cost: cython.int = 0
            if narrow:
                alone: cython.ulonglong = (narrow & layout.free) >> 7
                cost = self.single_cost * cython.cast(cython.int, alone * ONES >> 56)
                flags |= (held ^ 0xA0 * ONES) - ONES & ~(held ^ 0xA0 * ONES) & alone << 7 != 0
            for k in range(4):
                pair: cython.ushort = 0
                memcpy(cython.address(pair), word + layout.offsets[k], 2)
                cost += costs[pair & layout.masks[k]]
                flags |= costs[pair & layout.masks[k]]
            level = max(level + cost, 0)
            if level >= least:
                level = self.note_word(found, word, at, level, cost, layout.starts)
                least = found.least
        found.level, found.trail = level, trail
        found.marks |= flags & IRREGULAR

    def marks_in(self, data: cython.p_const_uchar, size: cython.Py_ssize_t) -> cython.int:
        """Of every character: several times slower than a scan, which says if there are any."""
        marks: cython.int = 0
        at: cython.Py_ssize_t = next_high(data, 0, size)
        while at + 1 < size:
            entry: cython.uchar = self.lengths[(data[at] - 0x80) << 8 | data[at + 1]]
            marks |= entry
            at += 2
            if entry & LENGTH != 2:  # a branch, so that the next need not wait for the table
                at += max(entry & LENGTH, 1) - 2
            if at < size and data[at] < 0x80:
                at = next_high(data, at + 1, size)
        return marks & (EXTENDED | DOUBTFUL) | DOUBTFUL * (at != size)

    def has_outlier(
        self, data: cython.p_const_uchar, size: cython.Py_ssize_t, least: cython.int
    ) -> cython.bint:
        """Has a line an outlier? It has too few bytes to be worth their list, or their values."""
        found = cython.declare(ScanResult)
        if self.lengths:
            found.least = least
            self.scan(data, size, cython.address(found))
            return bool(found.count)
        level: cython.int = 0
        peak: cython.int = 0
        at: cython.Py_ssize_t = 0
        while at + 8 < size:
            level = max(level + self.word_cost(data + at), 0)
            peak = max(peak, level)
            at += 8
        return max(peak, level + self.cost(data, size, at + 1, size)) >= least

    def word_cost(self, word: cython.p_const_uchar) -> cython.int:
        """Of the pairs that begin in eight bytes."""
        even: cython.ulonglong = 0
        odd: cython.ulonglong = 0
        memcpy(cython.address(even), word, 8)
        memcpy(cython.address(odd), word + 1, 8)
        costs: cython.p_const_schar = self.costs
        total: cython.int = costs[even & 0xFFFF] + costs[odd & 0xFFFF]
        total += costs[even >> 16 & 0xFFFF] + costs[odd >> 16 & 0xFFFF]
        total += costs[even >> 32 & 0xFFFF] + costs[odd >> 32 & 0xFFFF]
        return total + costs[even >> 48] + costs[odd >> 48]

    def note_word(
        self,
        found: cython.pointer[ScanResult],
        word: cython.p_const_uchar,
        at: cython.Py_ssize_t,
        level: cython.int,
        cost: cython.int,
        starts: cython.int,
    ) -> cython.int:
        """Take a word that leaves the sum at a high `level`, and give the level to go on from."""
        if level - cost < found.least:
            close(found)
            found.worst = 0
        if cost > found.worst:
            found.worst, found.open.at, found.open.pair = cost, at, 0
            dearest: cython.int = -128
            k: cython.int
            for k in range(8):
                pair: cython.int = word[k + 1] << 8 | word[k]
                if pair & 0x8080 and (starts >> k & 1 or not starts) and self.costs[pair] > dearest:
                    dearest, found.open.pair = self.costs[pair], pair
                    found.open.at = at + k + (word[k] < 0x80)
        found.open.peak = max(found.open.peak, level)
        return level if level < HIGHEST_PEAK else 0

    def cost(
        self,
        data: cython.p_const_uchar,
        size: cython.Py_ssize_t,
        at: cython.Py_ssize_t,
        end: cython.Py_ssize_t,
    ) -> cython.int:
        """Of a range from one byte above 127 to another, with the bytes on either side."""
        total: cython.int = 0
        last: cython.int = data[at - 1] if at else 0x20
        following: cython.int
        while at < end and not self.lengths:
            total += self.costs[data[at] << 8 | last]
            last = data[at]
            at += 1
        if not self.lengths:
            return total + self.costs[(data[at] if at < size else 0x20) << 8 | last]
        while at < end:
            if data[at] < 0x80:
                last = data[at]
                at += 1
                continue
            following = data[at + 1] if at + 1 < size else 0x20
            total += self.costs[following << 8 | data[at]]
            if last < 0x80:
                total += self.costs[data[at] << 8 | last]
            at += max(self.lengths[(data[at] - 0x80) << 8 | following] & LENGTH, 1)
            last, following = 0x80, data[at] if at < size else 0x20
            if following < 0x80:
                total += self.costs[following << 8]
        return total

    def cost_of(self, data: bytes) -> float:
        """In nats."""
        start: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
        cost: float = self.cost(start, len(data), 0, len(data))
        return cost / STEPS


def find_values(
    data: cython.p_const_uchar, size: cython.Py_ssize_t, found: cython.pointer[ScanResult]
) -> cython.void:
    """Just the byte values and their places, those below 128 too."""
    memset(found.places, 0, cython.sizeof(found.places))
    at: cython.Py_ssize_t
    for at in range(size):
        found.places[data[at]] = at + 1
    gather_values(found)
    for at in range(0x80):
        found.values.words[at >> 6] |= cython.cast(cython.ulonglong, found.places[at] != 0) << (
            at & 63
        )


def gather_values(found: cython.pointer[ScanResult]) -> cython.void:
    occurs = cython.declare("unsigned char[128]")
    i: cython.Py_ssize_t
    for i in range(128):
        occurs[i] = found.places[0x80 + i] != 0
    memset(cython.address(found.values), 0, cython.sizeof(found.values))
    eight: cython.ulonglong = 0
    for i in range(16):
        memcpy(cython.address(eight), occurs + 8 * i, 8)
        found.values.words[2 + (i >> 3)] |= (eight * GATHER) >> 56 << (8 * (i & 7))


def close(found: cython.pointer[ScanResult]) -> cython.void:
    """File the open stretch. Of those with the same worst pair, one is enough."""
    if not found.open.peak:
        return
    found.stretches += 1
    if not found.stretches % MANY_STRETCHES:
        found.least += min(found.least, 1 << 20) // 2
    place: cython.int = 0
    while place < found.count and found.outliers[place].pair != found.open.pair:
        place += 1
    found.open.times = found.outliers[place].times + 1 if place < found.count else 1
    found.outliers[place].times = found.open.times
    if place == found.count or found.outliers[place].peak < found.open.peak:
        found.count = min(max(found.count, place + 1), MOST_OUTLIERS)
        while place and found.outliers[place - 1].peak < found.open.peak:
            found.outliers[place] = found.outliers[place - 1]
            place -= 1
        found.outliers[place] = found.open
    found.open.peak = 0


def count_bits(bits: cython.ulonglong) -> cython.int:
    count: cython.int = 0
    while bits:
        bits &= bits - 1
        count += 1
    return count
