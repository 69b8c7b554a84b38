# cython: language_level=3
# mypy: warn-return-any=False
"""Write a passage back in one encoding, read it in another, and keep the parts that gain by it.

The two versions are cut into units that are whole characters in both. The best division of the
units into garbled and good is found by dynamic programming: a garbled unit gains the fall in its
cost, and each edge between garbled and good text has a price.

It is found twice. Whether anything is garbled is judged warily: the text as it stands may be
ornament, and unlikely results count against a repair. How far the garbling reaches is then
judged evenly, with firmer edges, since garbled text seldom has good words in it.
"""

from __future__ import annotations

import cython
from cython.cimports.libc.string import memset
from cython.cimports.ungarble.language.structs import Cost
from cython.cimports.ungarble.mojibake.pages import Page
from cython.cimports.ungarble.mojibake.structs import (
    Byte,
    Reading,
    Unit,
    sequence_of,
    test_and_set,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.language.plausibility import Model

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
USUALLY_LOST = cython.declare(cython.int, 0x81)  # undefined in most Windows pages
NO_BREAK_SPACE = cython.declare(cython.uint, 0xA0)
BYTE_ORDER_MARK = cython.declare(cython.uint, 0xFEFF)
REPLACEMENT = cython.declare(cython.uint, 0xFFFD)
# Windows reads a bad Shift_JIS sequence as a middle dot, whose own bytes are these.
MIDDLE_DOT = cython.declare(cython.uint, 0x30FB)
MIDDLE_DOT_BYTES = cython.declare(cython.uint, 0x8145)

# The price of an edge between garbled and good text, by where it lies.
EDGE_AT_WORD = cython.declare(cython.float, 4.5)
EDGE_IN_WORD = cython.declare(cython.float, 7)
# One single-byte page read as another garbles whole words, as far as it has their letters.
WHOLE_WORDS = cython.declare(cython.float, 3)
FIRM_EDGES = cython.declare(cython.float, 1.4)
# A run of one character is a rule or a bar far more often than it is garbled.
STUTTER_COST = cython.declare(cython.float, 2)
# A letter that stands alone has no word to vouch for it.
LONE_LETTER_COST = cython.declare(cython.float, 5)
SPACED_COST = cython.declare(cython.float, 1)
CUT_COST = cython.declare(cython.float, 6)
# A restored character that costs more than this is charged extra. From U+2000 on lie signs and
# ideographs, which cost more in the best of texts.
DOUBT = cython.declare(cython.float, 0.6)
UNLIKELY = cython.declare(cython.float, 7)
UNLIKELY_RARE = cython.declare(cython.float, 13)
ODD = cython.declare(cython.float, 8)  # beyond that, it is hardly ever met
FIRST_RARE = cython.declare(cython.uint, 0x2000)
# What a character of a good reading costs at the least, on average.
LEAST_COST = cython.declare(cython.float, 2)
# ASCII this far from any other character is as likely in one version as in the other.
CONTEXT = cython.declare(cython.int, 5)
IMPOSSIBLE = cython.declare(cython.float, -1e9)

MIX = cython.declare(cython.ulonglong, 0x9E3779B97F4A7C15)
ONE_UNIT = cython.declare(cython.ulonglong, 0xFFFFFFFF)
UTF32 = "utf-32-le"


@cython.final
@cython.cclass
class Splice:
    """The outcome. `proof` and `gain` are logs of how much likelier `text` is than the passage."""

    text = cython.declare(str, visibility="readonly")
    proof = cython.declare(cython.double, visibility="readonly")  # by the wary measure
    gain = cython.declare(cython.double, visibility="readonly")
    gaps = cython.declare(cython.int, visibility="readonly")
    # Units that the wrong encoding could not have produced, or that are better as they are.
    spared = cython.declare(cython.int, visibility="readonly")
    changes = cython.declare(cython.int, visibility="readonly")
    oddities = cython.declare(cython.int, visibility="readonly")  # changes to something unlikely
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
    costs: cython.pointer[Cost]
    written: cython.pointer[Byte]
    size: cython.int
    fresh: cython.p_uint
    units: cython.pointer[Unit]
    # Of the misreading being tried.
    is_multi: cython.bint
    no_break_space: cython.int
    splits_no_word: cython.bint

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

    @cython.cfunc
    def score(self) -> cython.void:
        if not self.costs:
            self.costs = cython.cast("Cost *", self.hold(self.model.costs(self.utf32)))

    def surprise(self, start: cython.int, end: cython.int) -> cython.float:
        """About the most that a repair of a stretch could gain."""
        self.score()
        total: cython.float = 0
        i: cython.int
        for i in range(start, min(end + CONTEXT - 1, self.count + 1)):
            total += max(self.costs[i].strict - LEAST_COST, 0)
        return total

    def cost(self) -> cython.double:
        """Of the whole text, by the wary measure."""
        self.score()
        total: cython.double = 0
        i: cython.int
        for i in range(self.count + 1):
            total += self.costs[i].lenient
        return total

    def written_in(self, wrong: Page, start: cython.int, end: cython.int) -> bytes:
        """The bytes of a stretch, with a space for each character that has none."""
        self.write(wrong, max(start, 0), min(end, self.count), False)
        data = cython.cast(cython.p_uchar, self.fresh)
        at: cython.int
        for at in range(self.size):
            value: cython.int = self.written[at].value
            data[at] = value if value <= 0xFF else USUALLY_LOST if value == LOST else SPACE
        return data[: self.size]

    def utf8_share(self, wrong: Page, start: cython.int, end: cython.int) -> cython.double:
        """How many of a stretch's high bytes are in UTF-8 characters, once it is written back."""
        self.write(wrong, max(start, 0), min(end, self.count), True)
        high: cython.int = 0
        in_utf8: cython.double = 0
        at: cython.int
        for at in range(self.size):
            high += 0x80 <= self.written[at].value <= 0xFF
            if 0xC2 <= self.written[at].value <= 0xF4:
                reading = self.read_utf8(at)
                in_utf8 += reading.size if reading.kind <= GAP else 0
        return in_utf8 / max(high, 1)

    def reread(self, wrong: Page, right: Page, keeps_space: cython.bint = False) -> Splice | None:
        """Undo `right` read as `wrong` where that pays; None if it pays nowhere.

        `keeps_space`: a space that stands for a no-break space also stands for itself, as it
        does once runs of white space have been collapsed.
        """
        is_utf8: cython.bint = right.codec == "utf-8"
        self.write(wrong, 0, self.count, is_utf8)
        self.splits_no_word = not (is_utf8 or self.is_multi)
        reads: cython.p_ushort = cython.NULL if is_utf8 else right.reads()
        units: cython.int = self.align(reads, right.is_multi, keeps_space)
        if not units:
            return None
        self.score()
        fresh = cython.cast(cython.p_uchar, self.fresh)[: 4 * self.units[units - 1].new_end]
        held: bytearray = self.model.costs(fresh)
        fresh_costs = cython.cast("Cost *", cython.cast(cython.p_uchar, held))
        self.weigh(units, fresh_costs, is_utf8, True)
        self.discount(units, is_utf8 and not wrong.cost)
        proof: cython.float = self.divide(units, 1)
        if proof <= 0:
            return None
        self.weigh(units, fresh_costs, is_utf8, False)
        return self.splice(units, fresh_costs, proof, self.divide(units, FIRM_EDGES))

    @cython.cfunc
    def write(
        self, wrong: Page, start: cython.int, end: cython.int, is_utf8: cython.bint
    ) -> cython.void:
        writes: cython.p_ushort = wrong.writes()
        self.is_multi, self.no_break_space = wrong.is_multi, writes[NO_BREAK_SPACE]
        size: cython.int = 0
        i: cython.int
        for i in range(start, end):
            code: cython.uint = self.codes[i]
            sequence: cython.uint = sequence_of(code, writes)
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
            return self.gap(at, 1, 1) if self.is_multi else Reading(REPLACEMENT, 1, SOUND)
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
            if is_mark(value):
                return self.gap(at, i + 1, length)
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
    def gap(self, at: cython.int, size: cython.int, length: cython.int) -> Reading:
        """A character of UTF-8 that lost a byte, with whatever is left of it after the loss."""
        byte: cython.pointer[Byte] = self.written + at
        while size < length and (is_trail(byte[size].value) or is_mark(byte[size].value)):
            size += 1
        # One mark may stand for two bytes, and the second for the start of the next character.
        while self.is_multi and size < length + 3 and is_trail(byte[size].value):
            size += 1
        return Reading(REPLACEMENT, size, GAP)

    @cython.cfunc
    @cython.exceptval(check=False)
    def read_legacy(self, at: cython.int, reads: cython.p_ushort, is_multi: cython.bint) -> Reading:
        lead: cython.int = self.written[at].value
        trail: cython.int = self.written[at + 1].value
        if lead < 0x80:
            return Reading(lead, 1, SOUND)
        if lead == LOST:
            takes_trail = (
                is_multi and not self.is_multi and (0x40 <= trail <= 0xFF or trail == LOST)
            )
            return Reading(REPLACEMENT, 2, GAP) if takes_trail else Reading(REPLACEMENT, 1, SOUND)
        if lead > 0xFF:
            return Reading(0, 1, INVALID)
        if reads[lead] >= NO_BREAK_SPACE:
            return Reading(reads[lead], 1, SOUND)
        if is_multi and trail <= 0xFF and reads[lead << 8 | trail]:
            return Reading(reads[lead << 8 | trail], 2, SOUND)
        if is_multi and trail == SPACE and reads[lead << 8 | self.no_break_space & 0xFF]:
            return Reading(reads[lead << 8 | self.no_break_space & 0xFF], 2, SPACED)
        if is_multi and is_mark(trail):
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
                filled += 0x30 <= self.written[at].value < PAST_END
            at += kind == INVALID and self.written[at].starts < 0
            old_end: cython.int = self.written[at].starts
            if old_end < 0:
                continue
            if kind == INVALID:
                filled = self.copy(old, old_end, new)
            unit: cython.pointer[Unit] = self.units + units
            unit.changes = old_end - old != filled - new or self.codes[old] != self.fresh[new]
            changes |= unit.changes and kind < GAP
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
    def weigh(
        self,
        units: cython.int,
        fresh_costs: cython.pointer[Cost],
        is_utf8: cython.bint,
        is_wary: cython.bint,
    ) -> cython.void:
        """Set the gain of each unit. The last also gets that of the end of the text."""
        plain: cython.int = CONTEXT  # units of ASCII in a row
        old: cython.int = 0
        new: cython.int = 0
        i: cython.int
        for i in range(units):
            unit: cython.pointer[Unit] = self.units + i
            fall: cython.float = 0
            plain = plain + 1 if self.codes[old] < 0x80 else 0
            while old < unit.old_end + (i == units - 1):
                fall += self.costs[old].lenient if is_wary else self.costs[old].strict
                old += 1
            while new < unit.new_end + (i == units - 1):
                # Valid UTF-8 is evidence in itself. Any bytes are valid in a legacy encoding,
                # so its reading must stand as language.
                cost: cython.float = fresh_costs[new].strict
                if is_utf8 and (is_wary or unit.changes):
                    cost = fresh_costs[new].lenient
                if is_wary and unit.changes and new < unit.new_end:
                    cost = doubted(cost, self.fresh[new])
                fall -= cost
                new += 1
            unit.gain = unit_gain(fall, unit.kind) if plain < CONTEXT else 0

    @cython.cfunc
    @cython.exceptval(check=False)
    def discount(self, units: cython.int, is_commonest: cython.bint) -> cython.void:
        """Take away evidence that only repeats itself, and some from letters that stand alone."""
        is_seen = cython.declare("unsigned char[8192]")
        memset(is_seen, 0, 8192)
        has_lone: cython.bint = False
        last: cython.ulonglong = 0  # a digest of the unit
        older: cython.ulonglong = 0  # and of the two before it
        old: cython.int = 0
        new: cython.int = 0
        i: cython.int
        for i in range(units):
            unit: cython.pointer[Unit] = self.units + i
            code: cython.uint = self.fresh[new]
            last, older = self.codes[old] ^ code << 11, (older & ONE_UNIT) << 32 | last
            # A change repeats itself in a pair; what follows it says more, so needs three.
            context: cython.ulonglong = older & ONE_UNIT if unit.changes else older
            is_repeat = test_and_set(is_seen, (context * MIX + last) * MIX >> 48)
            if (is_repeat or context == last) and unit.kind != INVALID:
                unit.gain = -STUTTER_COST if unit.changes and context == last else 0
            # An ideograph between spaces is two letters in a one-byte page, and still no word.
            after: cython.int = (
                unit.new_end if self.is_multi and unit.old_end == old + 1 else new + 1
            )
            is_alone = (new == 0 or not is_letter(self.fresh[new - 1])) and (
                i == units - 1 or not is_letter(self.fresh[after])
            )
            is_usual = (is_commonest and code <= 0xFF) or not is_letter(code)
            if unit.changes and unit.gain > 0 and is_alone and not is_usual:
                unit.gain = 0 if has_lone else max(unit.gain - LONE_LETTER_COST, 0)
                has_lone = True  # a list of letters says no more than one
            old, new = unit.old_end, unit.new_end

    @cython.cfunc
    @cython.exceptval(check=False)
    def divide(self, units: cython.int, firmness: cython.float) -> cython.float:
        """Mark the units that are garbled on the best path, and return its gain."""
        good: cython.float = 0
        garbled: cython.float = 0
        old: cython.int = 0
        i: cython.int
        for i in range(units):
            unit: cython.pointer[Unit] = self.units + i
            edge: cython.float = edge_price(self.codes[old - 1], self.codes[old]) if old else 0
            if old and edge == EDGE_IN_WORD and self.splits_no_word:
                edge *= 1 if unit.kind == INVALID or (unit - 1).kind == INVALID else WHOLE_WORDS
            edge *= firmness
            unit.was_garbled[False] = garbled - edge > good
            unit.was_garbled[True] = garbled >= good - edge
            good, garbled = max(good, garbled - edge), max(garbled, good - edge) + unit.gain
            old = unit.old_end
        is_garbled: cython.bint = garbled > good
        for i in range(units - 1, -1, -1):
            self.units[i].is_garbled = is_garbled
            is_garbled = self.units[i].was_garbled[is_garbled]
        return max(good, garbled)

    @cython.cfunc
    def splice(
        self,
        units: cython.int,
        fresh_costs: cython.pointer[Cost],
        proof: cython.float,
        gain: cython.float,
    ) -> Splice | None:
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
                splice.changes += unit.changes
                splice.gaps += unit.kind >= GAP
                splice.took_space |= unit.kind == SPACED
                for k in range(new, unit.new_end):
                    joined[filled + k - new] = self.fresh[k]
                    splice.oddities += unit.changes and is_odd(fresh_costs[k].strict, self.fresh[k])
                filled += unit.new_end - new
            else:
                splice.spared += self.codes[old] >= 0x80
                for k in range(old, unit.old_end):
                    joined[filled + k - old] = self.codes[k]
                filled += unit.old_end - old
            old, new = unit.old_end, unit.new_end
        data: bytes = cython.cast(cython.p_uchar, joined)[: 4 * filled]
        splice.text, splice.proof, splice.gain = str(data, UTF32, "surrogatepass"), proof, gain
        return None if splice.text == self.text else splice


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def is_letter(code: cython.uint) -> cython.bint:
    """Near enough: signs and emoji lie in a few ranges."""
    if code < 0x80:
        return 0x61 <= code | 0x20 <= 0x7A
    return 0xC0 <= code < 0x2000 or 0x3040 <= code < 0xFE00


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def is_trail(value: cython.int) -> cython.bint:
    return 0x80 <= value < 0xC0


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def is_mark(value: cython.int) -> cython.bint:
    """Could a decoder have put this in the place of bytes that it could not read?"""
    return value in (LOST, QUESTION_MARK)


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
    return EDGE_AT_WORD if is_break(before) or is_break(after) else EDGE_IN_WORD


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def doubted(cost: cython.float, code: cython.uint) -> cython.float:
    """Where both readings are unlikely, the model knows neither, and the text should stay."""
    return cost + DOUBT * max(cost - (UNLIKELY if code < FIRST_RARE else UNLIKELY_RARE), 0)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def is_odd(cost: cython.float, code: cython.uint) -> cython.bint:
    return cost > ODD + (UNLIKELY if code < FIRST_RARE else UNLIKELY_RARE)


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
