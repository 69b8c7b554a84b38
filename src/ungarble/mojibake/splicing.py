# cython: language_level=3
# mypy: warn-return-any=False
"""Write a passage back in one encoding, read it in another, and keep the parts that gain by it.

The two versions are cut into units that are whole characters in both. The best division of the
units into garbled and good is found by dynamic programming: a garbled unit gains the fall in its
cost, and each edge between garbled and good text has a price.
"""

from __future__ import annotations

import cython
from cython.cimports.ungarble.mojibake.structs import Byte, Reading, Unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.mojibake.pages import Page
    from ungarble.mojibake.plausibility import Model

# Values of a Byte beside 0 to 255: a character that the encoding lacks, a decoder's mark for
# bytes it could not read, and the end of the passage.
FOREIGN = cython.declare(cython.int, 256)
LOST = cython.declare(cython.int, 257)
PAST_END = cython.declare(cython.int, 258)

# Kinds of a Reading or a Unit, which takes the highest kind among its readings.
SOUND = cython.declare(cython.int, 0)
SPACED = cython.declare(cython.int, 1)  # a space was taken for a no-break space
GAP = cython.declare(cython.int, 2)  # some of its bytes are lost
CUT = cython.declare(cython.int, 3)  # some are missing, with no mark in their place
INVALID = cython.declare(cython.int, 4)  # cannot have been garbled in this way

SPACE = cython.declare(cython.uchar, 0x20)
QUESTION_MARK = cython.declare(cython.int, 0x3F)
NO_BREAK_SPACE = cython.declare(cython.uint, 0xA0)
BYTE_ORDER_MARK = cython.declare(cython.uint, 0xFEFF)
REPLACEMENT = cython.declare(cython.uint, 0xFFFD)
# Windows reads a bad Shift_JIS sequence as a middle dot, whose own bytes are these.
MIDDLE_DOT = cython.declare(cython.uint, 0x30FB)
MIDDLE_DOT_BYTES = cython.declare(cython.uint, 0x8145)

# The price of an edge between garbled and good text, by where it lies.
EDGE_AT_LINE = cython.declare(cython.float, 3)
EDGE_AT_WORD = cython.declare(cython.float, 4.5)
EDGE_IN_WORD = cython.declare(cython.float, 7)
SPACED_COST = cython.declare(cython.float, 2.5)
CUT_COST = cython.declare(cython.float, 6)
IMPOSSIBLE = cython.declare(cython.float, -1e9)

UTF32 = "utf-32-le"


@cython.final
@cython.cclass
class Splice:
    """The outcome. `gain` is the log of how much likelier `text` is than the passage."""

    text = cython.declare(str, visibility="readonly")
    gain = cython.declare(cython.double, visibility="readonly")
    gaps = cython.declare(cython.int, visibility="readonly")
    # Units that the wrong encoding could not have produced, or that are better as they are.
    spared = cython.declare(cython.int, visibility="readonly")
    took_space = cython.declare(cython.bint, visibility="readonly")


@cython.final
@cython.cclass
class Passage:
    """A text of bounded length, with room to try one misreading after another on it."""

    text = cython.declare(str, visibility="readonly")
    model: Model
    utf32: bytes
    buffers: list[bytearray]
    count: cython.int
    codes: cython.p_const_uint
    costs: cython.p_float
    written: cython.pointer[Byte]
    size: cython.int
    fresh: cython.p_uint
    units: cython.pointer[Unit]
    # Of the misreading being tried.
    is_multi: cython.bint
    no_break_space: cython.int

    def __init__(self, text: str, model: Model) -> None:
        self.text, self.model, self.count = text, model, len(text)
        self.utf32, self.buffers = text.encode(UTF32, "surrogatepass"), []
        self.codes = cython.cast(cython.p_const_uint, cython.cast(cython.p_const_uchar, self.utf32))
        most_bytes: cython.size_t = 2 * self.count + 8
        self.written = cython.cast("Byte *", self.hold(bytearray(most_bytes * cython.sizeof(Byte))))
        self.fresh = cython.cast(cython.p_uint, self.hold(bytearray(most_bytes * 4)))
        self.units = cython.cast("Unit *", self.hold(bytearray(most_bytes * cython.sizeof(Unit))))

    @cython.cfunc
    def hold(self, buffer: bytearray) -> cython.p_uchar:
        self.buffers.append(buffer)
        return cython.cast(cython.p_uchar, buffer)

    def written_in(self, wrong: Page, start: cython.int, end: cython.int) -> bytes | None:
        """The bytes of a stretch, less what the encoding lacks; None if that is most of it."""
        writes: cython.p_ushort = table_of(wrong.writes)
        data = cython.cast(cython.p_uchar, self.fresh)
        size: cython.int = 0
        balance: cython.int = 0
        i: cython.int
        for i in range(max(start, 0), min(end, self.count)):
            code: cython.uint = self.codes[i]
            sequence: cython.uint = code if code < 0x80 else writes[code] if code <= 0xFFFF else 0
            if code >= 0x80 and code != REPLACEMENT:
                balance += 1 if sequence else -1
            data[size] = sequence >> 8
            size += sequence > 0xFF
            data[size] = sequence & 0xFF if sequence else SPACE
            size += 1
        return data[:size] if balance >= 0 else None

    def holds_utf8(self, wrong: Page, start: cython.int, end: cython.int) -> bool:
        """Is there a whole character of UTF-8 in the stretch, once it is written back?"""
        self.write(wrong, max(start, 0), min(end, self.count), True)
        at: cython.int
        for at in range(self.size):
            if 0xC2 <= self.written[at].value <= 0xF4 and self.read_utf8(at).kind <= SPACED:
                return True
        return False

    def reread(self, wrong: Page, right: Page, keeps_space: cython.bint = False) -> Splice | None:
        """Undo `right` read as `wrong` where that pays; None if it pays nowhere.

        `keeps_space`: a space that stands for a no-break space also stands for itself, as it
        does once runs of white space have been collapsed.
        """
        is_utf8: cython.bint = right.codec == "utf-8"
        self.write(wrong, 0, self.count, is_utf8)
        reads: cython.p_ushort = cython.NULL if is_utf8 else table_of(right.reads)
        units: cython.int = self.align(reads, right.is_multi, keeps_space)
        if not units:
            return None
        if not self.costs:
            costs = self.model.costs(self.utf32, True)
            self.costs = cython.cast(cython.p_float, self.hold(costs))
        # Valid UTF-8 is evidence in itself. Any bytes are valid in a legacy encoding, so its
        # reading must stand as language.
        fresh = cython.cast(cython.p_uchar, self.fresh)[: 4 * self.units[units - 1].new_end]
        fresh_costs: bytearray = self.model.costs(fresh, is_utf8)
        gain = self.divide(
            units, cython.cast(cython.p_float, cython.cast(cython.p_uchar, fresh_costs))
        )
        return self.splice(units, gain) if gain > 0 else None

    @cython.cfunc
    def write(
        self, wrong: Page, start: cython.int, end: cython.int, is_utf8: cython.bint
    ) -> cython.void:
        writes: cython.p_ushort = table_of(wrong.writes)
        self.is_multi, self.no_break_space = wrong.is_multi, writes[NO_BREAK_SPACE]
        size: cython.int = 0
        i: cython.int
        for i in range(start, end):
            code: cython.uint = self.codes[i]
            sequence: cython.uint = code if code < 0x80 else writes[code] if code <= 0xFFFF else 0
            byte: cython.pointer[Byte] = self.written + size
            byte.starts, byte.value = i, sequence
            size += 1
            if code == REPLACEMENT or (
                is_utf8 and code == MIDDLE_DOT and sequence == MIDDLE_DOT_BYTES
            ):
                byte.value = LOST
            elif sequence > 0xFF:
                byte.value, byte[1].value, byte[1].starts = sequence >> 8, sequence & 0xFF, -1
                size += 1
            elif code and not sequence:
                byte.value = FOREIGN
        self.size, self.written[size].value, self.written[size].starts = size, PAST_END, end

    @cython.cfunc
    @cython.exceptval(check=False)
    def read_utf8(self, at: cython.int) -> Reading:
        byte: cython.pointer[Byte] = self.written + at
        lead: cython.int = byte.value
        if lead == LOST or (lead == QUESTION_MARK and self.is_multi and is_trail(byte[1].value)):
            return self.gap(at, 1, GAP) if self.is_multi else Reading(REPLACEMENT, 1, SOUND)
        if not 0xC2 <= lead <= 0xF4:
            return Reading(lead, 1, SOUND if lead < 0x80 else INVALID)
        length: cython.int = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
        code: cython.uint = lead & 0x7F >> length
        kind: cython.int = SOUND
        i: cython.int
        for i in range(1, length):
            value: cython.int = byte[i].value
            if value == SPACE and is_trail(self.no_break_space):
                value, kind = self.no_break_space, SPACED
            if value in (LOST, QUESTION_MARK):
                return self.gap(at, i + 1, GAP)
            if not is_trail(value):
                # A lone byte that does not start its character is the rest of a sound pair.
                is_cut = kind == SOUND and (i > 1 or byte.starts < 0)
                return Reading(REPLACEMENT, i, CUT) if is_cut else Reading(0, 1, INVALID)
            code = code << 6 | value & 0x3F
        is_overlong = code < (0x80 if length == 2 else 0x800 if length == 3 else 0x10000)
        if is_overlong or 0xD800 <= code < 0xE000 or code > 0x10FFFF:
            return Reading(0, 1, INVALID)
        return Reading(code, length, kind)

    @cython.cfunc
    @cython.exceptval(check=False)
    def gap(self, at: cython.int, size: cython.int, kind: cython.int) -> Reading:
        """A character of UTF-8 that lost a byte, with whatever is left of it after the loss."""
        while size < 6 and is_trail(self.written[at + size].value):
            size += 1
        return Reading(REPLACEMENT, size, kind)

    @cython.cfunc
    @cython.exceptval(check=False)
    def read_legacy(self, at: cython.int, reads: cython.p_ushort, is_multi: cython.bint) -> Reading:
        lead: cython.int = self.written[at].value
        trail: cython.int = self.written[at + 1].value
        if lead < 0x80:
            return Reading(lead, 1, SOUND)
        if lead == LOST:
            takes_trail = is_multi and not self.is_multi and 0x40 <= trail <= 0xFF
            return Reading(REPLACEMENT, 2, GAP) if takes_trail else Reading(REPLACEMENT, 1, SOUND)
        if lead > 0xFF:
            return Reading(0, 1, INVALID)
        if reads[lead] >= NO_BREAK_SPACE:
            return Reading(reads[lead], 1, SOUND)
        if is_multi and trail <= 0xFF and reads[lead << 8 | trail]:
            return Reading(reads[lead << 8 | trail], 2, SOUND)
        if is_multi and trail == SPACE and reads[lead << 8 | self.no_break_space & 0xFF]:
            return Reading(reads[lead << 8 | self.no_break_space & 0xFF], 2, SPACED)
        if is_multi and trail in (LOST, QUESTION_MARK):
            return Reading(REPLACEMENT, 2, GAP)
        return Reading(REPLACEMENT, 1, CUT if is_multi and trail == PAST_END else INVALID)

    @cython.cfunc
    @cython.exceptval(check=False)
    def align(
        self, reads: cython.p_ushort, is_multi: cython.bint, keeps_space: cython.bint
    ) -> cython.int:
        """Fill `fresh` and `units` from `written`. The number of units; 0 if none changes."""
        units: cython.int = 0
        at: cython.int = 0
        old: cython.int = 0  # where the open unit starts
        new: cython.int = 0
        filled: cython.int = 0
        kind: cython.int = SOUND
        changes: cython.bint = False
        while at < self.size:
            reading = self.read_legacy(at, reads, is_multi) if reads else self.read_utf8(at)
            at += reading.size
            kind = max(kind, reading.kind)
            self.fresh[filled] = reading.code
            filled += reading.code != BYTE_ORDER_MARK
            if keeps_space and reading.kind == SPACED and self.written[at - 1].value == SPACE:
                self.fresh[filled] = SPACE
                filled += (
                    not is_break(self.written[at].value) and self.written[at].value != PAST_END
                )
            at += kind == INVALID and self.written[at].starts < 0
            old_end: cython.int = self.written[at].starts
            if old_end < 0:
                continue
            if kind == INVALID:
                filled = self.copy(old, old_end, new)
            changes |= kind < GAP and (
                old_end - old != filled - new or self.codes[old] != self.fresh[new]
            )
            unit: cython.pointer[Unit] = self.units + units
            unit.old_end, unit.new_end, unit.kind = old_end, filled, kind
            units, old, new, kind = units + 1, old_end, filled, SOUND
        return units if changes else 0

    @cython.cfunc
    @cython.exceptval(check=False)
    def copy(self, start: cython.int, end: cython.int, filled: cython.int) -> cython.int:
        i: cython.int
        for i in range(start, end):
            self.fresh[filled + i - start] = self.codes[i]
        return filled + end - start

    @cython.cfunc
    @cython.exceptval(check=False)
    def divide(self, units: cython.int, fresh_costs: cython.p_float) -> cython.float:
        """Mark the units that are garbled on the best path, and return its gain."""
        good: cython.float = 0
        garbled: cython.float = 0
        old: cython.int = 0
        new: cython.int = 0
        unit: cython.pointer[Unit]
        i: cython.int
        for i in range(units):
            unit = self.units + i
            edge: cython.float = edge_price(self.codes[old - 1], self.codes[old]) if old else 0
            gain: cython.float = total(self.costs, old, unit.old_end)
            gain = unit_gain(gain - total(fresh_costs, new, unit.new_end), unit.kind)
            unit.was_garbled[False] = garbled - edge > good
            unit.was_garbled[True] = garbled >= good - edge
            good, garbled = max(good, garbled - edge), max(garbled, good - edge) + gain
            old, new = unit.old_end, unit.new_end
        garbled += self.costs[old] - fresh_costs[new]
        is_garbled: cython.bint = garbled > good
        for i in range(units - 1, -1, -1):
            self.units[i].is_garbled = is_garbled
            is_garbled = self.units[i].was_garbled[is_garbled]
        return max(good, garbled)

    @cython.cfunc
    def splice(self, units: cython.int, gain: cython.float) -> Splice | None:
        splice: Splice = Splice.__new__(Splice)
        joined = cython.cast(cython.p_uint, self.written)  # no longer needed, and large enough
        filled: cython.int = 0
        old: cython.int = 0
        new: cython.int = 0
        i: cython.int
        k: cython.int
        for i in range(units):
            unit: cython.pointer[Unit] = self.units + i
            if unit.is_garbled:
                splice.gaps += unit.kind >= GAP
                splice.took_space |= unit.kind == SPACED
                for k in range(new, unit.new_end):
                    joined[filled + k - new] = self.fresh[k]
                filled += unit.new_end - new
            else:
                splice.spared += self.codes[old] >= 0x80
                for k in range(old, unit.old_end):
                    joined[filled + k - old] = self.codes[k]
                filled += unit.old_end - old
            old, new = unit.old_end, unit.new_end
        data: bytes = cython.cast(cython.p_uchar, joined)[: 4 * filled]
        splice.text, splice.gain = str(data, UTF32, "surrogatepass"), gain
        return None if splice.text == self.text else splice


@cython.cfunc
def table_of(table: bytes) -> cython.p_ushort:
    """The page keeps its tables alive."""
    return cython.cast(cython.p_ushort, cython.cast(cython.p_const_uchar, table))


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def is_trail(value: cython.int) -> cython.bint:
    return 0x80 <= value < 0xC0


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def is_break(code: cython.uint) -> cython.bint:
    """White space, a digit, or ASCII punctuation that is in no character of two bytes."""
    return code < 0x40


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def edge_price(before: cython.uint, after: cython.uint) -> cython.float:
    if before < SPACE or after < SPACE:
        return EDGE_AT_LINE
    return EDGE_AT_WORD if is_break(before) or is_break(after) else EDGE_IN_WORD


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def total(costs: cython.p_float, start: cython.int, end: cython.int) -> cython.float:
    result: cython.float = 0
    i: cython.int
    for i in range(start, end):
        result += costs[i]
    return result


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def unit_gain(fall: cython.float, kind: cython.int) -> cython.float:
    """A gap is no evidence of garbling: it goes along with its neighbours, or not at all."""
    if kind == INVALID:
        return IMPOSSIBLE
    if kind >= GAP:
        return min(fall - (CUT_COST if kind == CUT else 0), 0)
    return fall - SPACED_COST if kind == SPACED else fall
