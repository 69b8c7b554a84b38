# cython: language_level=3
"""Quick signs that a part of an input is not in the encoding of the rest.

A run is a longest stretch of bytes above 127; no UTF-8 character crosses the edge of one.
Oddity is how rare some bytes are in an encoding, each beside its two neighbours, in units of
log-probability. It only says where to look: the network then decides.
"""

# mypy: disable-error-code=attr-defined

from __future__ import annotations

import cython
from cython.cimports.libc.string import memcpy
from cython.cimports.ungarble.kernel.runs import LETTERS, LINE_END, SEPARATOR, SPACE, Run
from cython.cimports.ungarble.kernel.scans import block_has_high, next_high, utf8_length

# Of the bytes above 127 in a passage, so many tell its oddity. A new run counts as several more.
TELLING = cython.declare(cython.int, 20)
NEW_RUN = cython.declare(cython.int, 3)
REACH = cython.declare(cython.Py_ssize_t, 80)  # of a passage
BLOCK = cython.declare(cython.Py_ssize_t, 64)
# In the table of pairs: what is not counted, and the steps of a unit.
SLIGHT = cython.declare(cython.float, 0.4)
STEPS = cython.declare(cython.int, 8)
ODD_BLOCK = cython.declare(cython.int, 20)  # in steps; from here on its passages are measured
SMALL = cython.declare(cython.Py_ssize_t, 512)  # not worth a table of pairs
MOST_PLACES = cython.declare(cython.int, 4)
# A capital straight after a small letter, which is how KOI8 reads in a Windows code page.
CASE_BREAK = cython.declare(cython.float, 5)
# UTF-8 that shares its field with other bytes has to be this much plainer.
CROWDED = cython.declare(cython.float, 8)
# Two legacy encodings are not looked for in fewer bytes, nor in what may be one sentence.
SHORTEST_MIXED = cython.declare(cython.Py_ssize_t, 32)
LONGEST_SENTENCE = cython.declare(cython.Py_ssize_t, 400)

ONES = cython.declare(cython.ulonglong, 0x0101010101010101)
NEIGHBOURS = cython.declare("unsigned char[256]")  # 0, 1 for an ASCII letter, 2 above 127
GAPS = cython.declare("unsigned char[256]")


def _fill_tables() -> None:
    for code in range(256):
        byte = bytes([code])
        NEIGHBOURS[code] = 2 if code >= 0x80 else byte.isalpha()
        # Trail bytes start at "0", but a segment keeps its own, so "|" can be a separator.
        is_separator = byte in b'<>,;\t|"=:.!?'
        is_space = code < 0x30
        GAPS[code] = (
            LINE_END
            if byte in b"\r\n"
            else SEPARATOR
            if is_separator
            else SPACE
            if is_space
            else LETTERS
        )


_fill_tables()


@cython.cclass
class Profile:
    """What is ordinary in one encoding. Its fields are declared in oddity.pxd."""

    def __init__(
        self, costs: list[float], characters: str, per_evidence: float, per_space: float
    ) -> None:
        """`costs` holds 128 for each of nine pairs of neighbours; `characters`, none or 256.

        `per_evidence` is how much each continuation byte of valid UTF-8 speaks against it, and
        `per_space` how much a space between two runs does.
        """
        index: cython.int
        for index in range(min(len(costs), 9 * 128)):
            self.costs[index >> 7 << 8 | 0x80 | index & 0x7F] = costs[index]
        for index in range(min(len(characters), 256)):
            self.cases[index] = characters[index].islower() + 2 * characters[index].isupper()
        self.per_evidence, self.per_space = per_evidence, per_space
        self.pairs = b""  # made when first needed

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def oddity(
        self,
        data: cython.p_const_uchar,
        size: cython.Py_ssize_t,
        at: cython.Py_ssize_t,
        end: cython.Py_ssize_t,
    ) -> cython.float:
        """Of the first bytes above 127 in a range."""
        total: cython.float = 0
        breaks: cython.int = 0
        left: cython.int = TELLING
        while left > 0:
            if at + 1 < end and data[at] == 0x20 and data[at + 1] >= 0x80:
                at, total = at + 1, total + self.per_space
            if at < end and data[at] < 0x80:
                at = next_high(data, at, end)
            if at >= end:
                break
            last: cython.uchar = data[at - 1] if at else 0x20
            byte: cython.uchar = data[at]
            while byte >= 0x80 and left > 0:
                at += 1
                following: cython.uchar = data[at] if at < size else 0x20
                total += self.costs[(3 * NEIGHBOURS[last] + NEIGHBOURS[following]) << 8 | byte]
                breaks += self.cases[last] & self.cases[byte] >> 1
                last, byte = byte, following
                left -= 1
            left -= NEW_RUN
        return total + CASE_BREAK * breaks

    def odd_places(self, data: bytes, least: cython.float) -> list[tuple[float, int]]:
        """(oddity, offset) of the oddest passages that are so odd. Equal ones count once."""
        start = cython.cast(cython.p_const_uchar, data)
        size: cython.Py_ssize_t = len(data)
        pairs: cython.p_const_uchar = cython.NULL
        if size > SMALL:
            pairs = self.pair_costs()
        places: list[tuple[float, int]] = []
        at: cython.Py_ssize_t = 0
        while (at := next_high(start, at, size)) < size:
            if pairs:
                at = next_high(start, next_odd_block(pairs, start, at, size), size)
            end: cython.Py_ssize_t = line_end(start, at, min(at + REACH, size))
            oddity: cython.float = self.oddity(start, size, at, end)
            if at < size and oddity >= least and oddity not in dict(places):
                places = sorted([*places, (oddity, at)], reverse=True)[:MOST_PLACES]
                least = places[MOST_PLACES - 1][0] if len(places) == MOST_PLACES else least
            at = end
        return places

    @cython.cfunc
    def pair_costs(self) -> cython.p_const_uchar:
        """The rough cost of any two bytes, taking their other neighbours to be the usual kind."""
        if not self.pairs:
            table = bytearray(1 << 16)
            cells = cython.cast(cython.p_uchar, table)
            usual: cython.int = self.usual_neighbour()
            first: cython.int
            second: cython.int
            for second in range(256):
                for first in range(256):
                    cost: cython.float = self.costs[(3 * usual + NEIGHBOURS[second]) << 8 | first]
                    cost += self.costs[(3 * NEIGHBOURS[first] + usual) << 8 | second]
                    if min(first, second) >= 0x80:
                        cost += CASE_BREAK * (self.cases[first] & self.cases[second] >> 1)
                    elif min(first, second) == 0x20 and max(first, second) >= 0x80:
                        cost += self.per_space
                    cost = min(max(cost - SLIGHT, 0) * STEPS, 255)
                    cells[second << 8 | first] = cython.cast(cython.uchar, cost)
            self.pairs = bytes(table)
        start: cython.p_const_uchar = cython.cast(cython.p_const_uchar, self.pairs)
        return start

    @cython.cfunc
    @cython.exceptval(check=False)
    def usual_neighbour(self) -> cython.int:
        """An ASCII letter in Latin alphabets, else another byte above 127."""
        between_letters: cython.float = 0
        between_high: cython.float = 0
        byte: cython.int
        for byte in range(0x80, 0x100):
            between_letters += self.costs[4 << 8 | byte] < 1
            between_high += self.costs[8 << 8 | byte] < 1
        return 1 if 4 * between_letters > between_high else 2

    def next_odd_line(self, data: bytes, at: cython.Py_ssize_t, least: cython.float) -> int:
        """The first byte above 127 in the next line that starts so oddly, or the length."""
        start = cython.cast(cython.p_const_uchar, data)
        size: cython.Py_ssize_t = len(data)
        at = next_high(start, max(at, 0), size)
        while at < size:
            end: cython.Py_ssize_t = line_end(start, at, size)
            if self.oddity(start, size, at, end) >= least:
                break
            at = next_high(start, end, size)
        return at

    def next_utf8(
        self, data: bytes, at: cython.Py_ssize_t, utf8: Profile, least: cython.float
    ) -> tuple[float, int, int] | None:
        """The next runs on one line that are likelier by `least` as UTF-8: gain, start and end."""
        start = cython.cast(cython.p_const_uchar, data)
        size: cython.Py_ssize_t = len(data)
        run = cython.declare(Run)
        at = max(at, 0)
        first: cython.Py_ssize_t
        while (first := next_opening(start, at, size)) < size:
            run.met = 0
            read_run(cython.address(run), start, first, size)
            at = run.end
            evidence: cython.int = 0
            end: cython.Py_ssize_t = first
            gap: cython.int = LINE_END
            while not run.faults:
                evidence += run.evidence
                at = end = run.end
                following: cython.Py_ssize_t = next_high(start, end, size)
                gap = gap_kind(start, end, following) if following < size else LINE_END
                if gap == LINE_END:
                    break
                read_run(cython.address(run), start, following, size)
            if not evidence:
                continue
            gain: cython.float = evidence * self.per_evidence
            gain += self.oddity(start, size, first, end) - utf8.oddity(start, size, first, end)
            if gain >= least and (gap > SEPARATOR or shares_field(start, first)):
                gain -= CROWDED
            if gain >= least:
                return gain, first, end
        return None


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def next_odd_block(
    pairs: cython.p_const_uchar,
    data: cython.p_const_uchar,
    at: cython.Py_ssize_t,
    size: cython.Py_ssize_t,
) -> cython.Py_ssize_t:
    """Skip what is ordinary. One look-up for two bytes is cheap enough to spend on all of them."""
    word: cython.ulonglong = 0
    i: cython.Py_ssize_t
    while at + BLOCK <= size:
        if block_has_high(data + at):
            total: cython.int = 0
            for i in range(8):
                memcpy(cython.address(word), data + at + 8 * i, 8)
                total += pairs[word & 0xFFFF] + pairs[word >> 16 & 0xFFFF]
                total += pairs[word >> 32 & 0xFFFF] + pairs[word >> 48]
            if total >= ODD_BLOCK:
                break
        at += BLOCK
    return at


def may_switch(data: bytes) -> bool:
    """Is it long enough for two legacy encodings, and more than one sentence?"""
    return bool(has_fields(cython.cast(cython.p_const_uchar, data), len(data)))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def is_one_piece(data: cython.p_const_uchar, size: cython.Py_ssize_t) -> cython.bint:
    """Is it a sentence or less, in which no run opens as UTF-8 does?"""
    return not has_fields(data, size) and next_opening(data, 0, size) == size


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def has_fields(data: cython.p_const_uchar, size: cython.Py_ssize_t) -> cython.bint:
    if size < SHORTEST_MIXED or size >= LONGEST_SENTENCE:
        return size >= LONGEST_SENTENCE
    found: cython.uchar = 0
    at: cython.Py_ssize_t
    for at in range(size - 2):  # line ends, tabs, ";", "<" and "|", but for a last line end
        found |= (data[at] < 0x0E) | (data[at] == 0x3B) | (data[at] == 0x3C) | (data[at] == 0x7C)
    return found != 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def line_end(
    data: cython.p_const_uchar, at: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    """The offset of the next line feed or carriage return, or `end`."""
    word: cython.ulonglong = 0
    while at < end:
        if at + 8 <= end:
            memcpy(cython.address(word), data + at, 8)
            if not (word - 0x0E * ONES) & ~word & 0x80 * ONES:  # no byte is below 0E
                at += 8
                continue
        stop: cython.Py_ssize_t = min(at + 8, end)
        while at < stop:
            if data[at] in (0x0A, 0x0D):
                return at
            at += 1
    return end


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def shares_field(data: cython.p_const_uchar, at: cython.Py_ssize_t) -> cython.bint:
    """Is there another run before this one, with no separator between?"""
    while at > 0 and data[at - 1] < 0x80:
        at -= 1
        if GAPS[data[at]] <= SEPARATOR:
            return False
    return at > 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def gap_kind(
    data: cython.p_const_uchar, at: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.int:
    """The strongest break among some ASCII bytes."""
    kind: cython.int = LETTERS
    while at < end and kind != LINE_END:
        kind = min(kind, GAPS[data[at]])
        at += 1
    return kind


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def read_run(
    run: cython.pointer[Run],
    data: cython.p_const_uchar,
    at: cython.Py_ssize_t,
    size: cython.Py_ssize_t,
) -> cython.void:
    """Read the run at a high byte as UTF-8. Counting stops where it is plainly something else."""
    run.start = at
    run.characters = run.evidence = run.good = run.faults = 0
    while at < size and data[at] >= 0x80:
        length: cython.int = -1
        if at + 1 < size and data[at + 1] & 0xC0 == 0x80:  # the usual cases need no call
            length = 2 if 0xC2 <= data[at] < 0xE0 else utf8_length(data, at, size)
        if length > 0:
            key: cython.uint = (data[at + length - 1] + 7 * data[at + length - 2]) & 63
            run.evidence += (length - 1) * (~run.met >> key & 1)
            run.met |= cython.cast(cython.ulonglong, 1) << key
            run.characters += 1
            run.good += length
            at += length
        else:
            run.faults += 1
            at -= length
            if run.faults > 1 and 2 * run.faults > run.good:
                break
    while at < size and data[at] >= 0x80:
        at += 1
    run.end = at


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def opens_like_utf8(before: cython.p_const_uchar) -> cython.uchar:
    following: cython.schar = cython.cast(cython.schar, before[2])
    third: cython.schar = cython.cast(cython.schar, before[3])
    fits: cython.uchar = (third < -64) == (before[1] >= 0xE0)
    return (before[0] < 0x80) & (before[1] >= 0xC2) & (following < -64) & fits


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def next_opening(
    data: cython.p_const_uchar, at: cython.Py_ssize_t, size: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    """The next run that opens with what may be a whole UTF-8 character, or `size`."""
    i: cython.Py_ssize_t
    while at < size:
        if at and at + 258 <= size:  # the cheapest test, on much at once
            found: cython.uchar = 0
            for i in range(256):
                found |= (data[at + i] >= 0xC2) & (
                    cython.cast(cython.schar, data[at + i + 1]) < -64
                )
            if not found:
                at += 256
                continue
        end: cython.Py_ssize_t = min(at + 256, size)
        at = opening_in(data, at, end, size)
        if at < end:
            return at
    return size


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def opening_in(
    data: cython.p_const_uchar,
    at: cython.Py_ssize_t,
    end: cython.Py_ssize_t,
    size: cython.Py_ssize_t,
) -> cython.Py_ssize_t:
    i: cython.Py_ssize_t
    while at < end:
        if at and at + 34 <= size:
            found: cython.uchar = 0
            for i in range(32):
                found |= opens_like_utf8(data + at + i - 1)
            if not found:
                at += 32
                continue
        stop: cython.Py_ssize_t = min(at + 32, end) if at else 1
        while at < stop:
            if (
                data[at] >= 0xC2
                and (not at or data[at - 1] < 0x80)
                and utf8_length(data, at, size) > 0
            ):
                return at
            at += 1
    return end
