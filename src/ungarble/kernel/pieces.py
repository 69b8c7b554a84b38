# cython: language_level=3
"""Input cut into pieces that are each in one encoding, with a cost for each state of the search.

A piece is a field (text between line ends, tags, separators or sentence ends) from its first
byte above 127 to its last. A field that looks like UTF-8 only in part is cut into its runs.
State 0 is UTF-8, and the others are legacy encodings.
"""

from __future__ import annotations

import cython
from cython.cimports.cpython.mem import PyMem_Free, PyMem_Realloc
from cython.cimports.libc.math import logf, sqrtf
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.ungarble.kernel.oddity import Profile, gap_kind, read_run
from cython.cimports.ungarble.kernel.runs import LETTERS, LINE_END, SEPARATOR, SPACE, Piece, Run
from cython.cimports.ungarble.kernel.scans import next_high, utf8_length
from cython.cimports.ungarble.kernel.viterbi import search

# What a piece is as UTF-8.
SOUND = cython.declare(cython.int, 0)
BROKEN = cython.declare(cython.int, 1)
FOREIGN = cython.declare(cython.int, 2)
CHANCE = cython.declare(cython.int, 3)  # sound, but one ideograph in a Latin word, as "déšť" gives

# Costs and prices are in units of log-probability.
NEVER = cython.declare(cython.float, 60)  # more than any two switches
FAULT = cython.declare(cython.float, 2)
BOM_EVIDENCE = cython.declare(cython.int, 8)
SURE_EVIDENCE = cython.declare(cython.int, 12)  # continuation bytes that are never there by chance
GOOD_PER_FAULT = cython.declare(cython.int, 6)  # bytes, in UTF-8 that is broken but still UTF-8
FAMILIAR_CHARACTERS = cython.declare(cython.int, 4096)  # looked at, to learn what an input uses
CONTEXT = cython.declare(cython.Py_ssize_t, 48)  # bytes of ASCII that tell a piece's language
# A switch costs what its kind of gap has earned so far, as if that many without one had come first.
CALM_GAPS = cython.declare("float[4]", [4, 30, 400, 20000])
ROUNDS = cython.declare(cython.int, 2)


@cython.final
@cython.cclass
class Pieces:
    """Make it, `price` it for some states, perhaps `reprice` some pieces, then `search`."""

    source: bytes
    data: cython.p_const_uchar
    size: cython.Py_ssize_t
    pieces: cython.pointer[Piece]
    room: cython.Py_ssize_t
    count = cython.declare(cython.Py_ssize_t, visibility="readonly")
    states: cython.int
    costs: cython.p_float  # [piece][state], then the margins, the search's room, and the prices
    path: cython.p_uchar
    prices = cython.declare("float[4]")
    familiar = cython.declare("unsigned long long[64]")  # [lead byte]: a bit for each second byte
    knows_familiar: cython.bint

    def __init__(self, source: bytes, may_be_cut: cython.bint = True) -> None:
        """`may_be_cut`: it may start inside a character of UTF-8."""
        self.count = self.states = 0
        self.source, self.size = source, len(source)
        self.data = cython.cast(cython.p_const_uchar, source)
        run = cython.declare(Run)
        at: cython.Py_ssize_t = self.after_cut_start() if may_be_cut else 0
        at = next_high(self.data, at, self.size)
        gap: cython.int = LINE_END
        field: cython.Py_ssize_t = 0  # its first piece
        while at < self.size:
            if gap <= SEPARATOR:
                field, run.met = self.count, 0
            read_run(cython.address(run), self.data, at, self.size)
            self.add_run(cython.address(run), gap, field)
            at, gap = run.end + 1, SPACE
            if not (at < self.size and self.data[at] >= 0x80 and self.data[run.end] == 0x20):
                at = next_high(self.data, run.end, self.size)
                gap = gap_kind(self.data, run.end, at)

    def __dealloc__(self) -> None:
        PyMem_Free(self.pieces)
        PyMem_Free(self.costs)

    @cython.cfunc
    @cython.exceptval(check=False)
    def after_cut_start(self) -> cython.Py_ssize_t:
        """Past the last bytes of a character, where UTF-8 was cut inside its first one."""
        at: cython.Py_ssize_t = 0
        while at < min(3, self.size) and self.data[at] & 0xC0 == 0x80:
            at += 1
        run = cython.declare(Run)
        run.met = 0
        read_run(cython.address(run), self.data, at, self.size)
        # Shift_JIS, one byte out of step, is often a few valid characters of two bytes.
        is_plain: cython.bint = run.good >= 3 * run.characters or run.good >= 2 * GOOD_PER_FAULT
        is_plain |= self.data[at] in (0xD0, 0xD1)
        return at if is_plain and run.good >= GOOD_PER_FAULT and run.faults <= 1 else 0

    @cython.cfunc
    def add_run(
        self, run: cython.pointer[Run], gap: cython.int, field: cython.Py_ssize_t
    ) -> cython.void:
        if not run.faults:
            has_bom: cython.bint = self.data[run.start] == 0xEF and self.data[run.start + 1] == 0xBB
            is_lone: cython.bint = run.characters == 1 and 0xE3 <= self.data[run.start] < 0xEF
            kind: cython.int = CHANCE if is_lone and self.is_in_word(run.start) else SOUND
            self.add(run.start, run.end, gap, kind, run.evidence + BOM_EVIDENCE * has_bom, field)
        elif not self.is_broken(run):
            self.add(run.start, run.end, gap, FOREIGN, 0, field)
        elif run.good and run.faults == 1 and run.start and self.data[run.start] < 0xC0:
            # A sign such as « or a no-break space, beside whole characters.
            self.add(run.start, run.start + 1, gap, FOREIGN, 0, field)
            self.add(run.start + 1, run.end, LETTERS, SOUND, run.evidence, field)
        elif run.good and run.faults == 1 and self.ends_in_sign(run):
            self.add(run.start, run.end - 1, gap, SOUND, run.evidence, field)
            self.add(run.end - 1, run.end, LETTERS, FOREIGN, 0, field)
        else:
            self.add(run.start, run.end, gap, BROKEN, run.evidence, field)
            self.pieces[self.count - 1].faults += run.faults

    @cython.cfunc
    def add(
        self,
        start: cython.Py_ssize_t,
        end: cython.Py_ssize_t,
        gap: cython.int,
        kind: cython.int,
        evidence: cython.int,
        field: cython.Py_ssize_t,
    ) -> cython.void:
        """Runs of one kind in one field are one piece."""
        if self.count > field and self.pieces[self.count - 1].kind == kind:
            self.pieces[self.count - 1].end = end
            self.pieces[self.count - 1].evidence += evidence
            return
        if self.count == self.room:
            grown = PyMem_Realloc(self.pieces, (2 * self.room + 16) * cython.sizeof(Piece))
            if not grown:
                raise MemoryError
            self.pieces, self.room = cython.cast(cython.pointer[Piece], grown), 2 * self.room + 16
        self.pieces[self.count] = Piece(start, end, gap, kind, evidence, 0)
        self.count += 1

    @cython.cfunc
    @cython.exceptval(check=False)
    def ends_in_sign(self, run: cython.pointer[Run]) -> cython.bint:
        at: cython.Py_ssize_t = run.start
        length: cython.int
        while at < run.end and (length := utf8_length(self.data, at, run.end)) > 0:
            at += length
        return at == run.end - 1 and self.data[at] < 0xC0

    @cython.cfunc
    @cython.exceptval(check=False)
    def is_broken(self, run: cython.pointer[Run]) -> cython.bint:
        """Is a run with faults damaged UTF-8? Then it is long, or made of what the input uses."""
        if run.good >= GOOD_PER_FAULT * run.faults + 3:
            return True
        if run.faults > 1:
            return False
        if run.characters > 1 or (run.end == self.size and self.is_cut_short(run.start)):
            return True
        if not self.knows_familiar:
            self.learn_familiar()
        at: cython.Py_ssize_t = run.start
        while at < run.end:
            lead: cython.uchar = self.data[at]
            length: cython.int = utf8_length(self.data, at, run.end)
            size: cython.int = max(length, -length)
            if lead < 0xC0:
                if not run.good:
                    return False
            elif size > 1:
                if not self.familiar[lead & 63] >> (self.data[at + 1] & 63) & 1:
                    return False
            elif not self.familiar[lead & 63] or (not run.good and self.is_in_word(at)):
                return False
            at += size
        return True

    @cython.cfunc
    @cython.exceptval(check=False)
    def is_cut_short(self, at: cython.Py_ssize_t) -> cython.bint:
        """Does the input end in part of a character, rather than in the é of "café"?"""
        length: cython.int = utf8_length(self.data, at, self.size)
        while length > 0 and at + length < self.size:
            at += length
            length = utf8_length(self.data, at, self.size)
        return (
            at - length == self.size and 0xC2 <= self.data[at] <= 0xF4 and not self.is_in_word(at)
        )

    @cython.cfunc
    @cython.exceptval(check=False)
    def is_in_word(self, at: cython.Py_ssize_t) -> cython.bint:
        """A letter follows, or one comes before what would begin a Chinese character."""
        if at + 1 < self.size and 0x61 <= self.data[at + 1] | 0x20 <= 0x7A:
            return True
        return self.data[at] >= 0xE3 and at > 0 and 0x61 <= self.data[at - 1] | 0x20 <= 0x7A

    @cython.cfunc
    @cython.exceptval(check=False)
    def learn_familiar(self) -> cython.void:
        run = cython.declare(Run)
        run.end = run.met = 0
        left: cython.int = FAMILIAR_CHARACTERS
        at: cython.Py_ssize_t
        while left > 0 and (at := next_high(self.data, run.end, self.size)) < self.size:
            read_run(cython.address(run), self.data, at, self.size)
            left -= 1 if run.faults else run.characters
            if self.is_telling(cython.address(run)):
                for at in range(run.start, run.end - 1):
                    if self.data[at] >= 0xC0:
                        second: cython.int = self.data[at + 1] & 63
                        self.familiar[self.data[at] & 63] |= (
                            cython.cast(cython.ulonglong, 1) << second
                        )
        self.knows_familiar = True

    @cython.cfunc
    @cython.exceptval(check=False)
    def is_telling(self, run: cython.pointer[Run]) -> cython.bint:
        """Is it UTF-8 by more than chance: long, a Latin letter, or punctuation?"""
        if run.good >= GOOD_PER_FAULT * (run.faults + 1):
            return True
        lead: cython.uchar = self.data[run.start]
        return not run.faults and (
            lead <= 0xC5 or (lead == 0xE2 and self.data[run.start + 1] < 0x85)
        )

    def price(self, profiles: list[Profile], has_utf8: cython.bint) -> None:
        """Give each piece its cost in each state, by oddity. The first profile is UTF-8's."""
        if not 1 < len(profiles) < 256:
            raise ValueError("there must be from 2 to 255 states")
        cells: cython.Py_ssize_t = self.count * len(profiles)
        table = PyMem_Realloc(self.costs, 4 * (3 * cells + 2 * self.count) + 1)
        if not table:
            raise MemoryError
        self.costs, self.states = cython.cast(cython.p_float, table), len(profiles)
        self.path = cython.cast(cython.p_uchar, self.costs + 3 * cells + self.count)
        memset(self.costs, 0, 4 * (3 * cells + 2 * self.count))
        index: cython.Py_ssize_t
        state: cython.int
        for state in range(self.states):
            profile: Profile = profiles[state]
            if profile is None:
                raise TypeError("each state needs a profile")
            for index in range(self.count):
                piece: cython.pointer[Piece] = self.pieces + index
                cost: cython.float = 0
                if piece.kind == FOREIGN:
                    is_settled: cython.bint = state == 0 or self.states == 2
                else:
                    is_settled = has_utf8 and piece.evidence >= SURE_EVIDENCE
                if not is_settled:
                    cost = min(profile.oddity(self.data, self.size, piece.start, piece.end), NEVER)
                if state:
                    cost += NEVER if is_settled and piece.kind != FOREIGN else 0
                    cost += profile.per_evidence * piece.evidence
                elif piece.kind == FOREIGN or not has_utf8:
                    cost = 1e4
                else:
                    cost += FAULT * piece.faults
                self.costs[index * self.states + state] = cost

    def reprice(self, index: cython.Py_ssize_t, costs: list[float]) -> None:
        """Take a better judge's costs. That of UTF-8 counts only where the piece may be that."""
        self.check(index)
        row: cython.p_float = self.costs + index * self.states
        state: cython.int
        least: cython.float = min(costs[1:])
        for state in range(1, self.states):
            row[state] = min(costs[state] - least, NEVER)
        if row[0] < 1e4:
            row[0] = max(costs[0] - least, -NEVER)

    def search(self, without: cython.int = -1, keeps_prices: cython.bint = False) -> float:
        """Find the likeliest states, if need be `without` one, and give the cost of them all."""
        cells: cython.Py_ssize_t = self.count * self.states
        if not cells:
            return 0.0
        gaps = cython.declare("float[4]", [0, 0, 0, 0])
        switches = cython.declare("float[4]", [0, 0, 0, 0])
        index: cython.Py_ssize_t
        kind: cython.int
        for index in range(1, self.count):
            gaps[self.pieces[index].gap] += 1
        total: cython.double = 0
        turn: cython.int
        for turn in range(1 if keeps_prices else ROUNDS):
            for kind in range(0 if keeps_prices else 4):
                odds: cython.float = (gaps[kind] - switches[kind] + CALM_GAPS[kind]) / (
                    switches[kind] + 1
                )
                if turn and kind == LINE_END:
                    odds = self.odds_of_staying(switches[kind])
                self.prices[kind] = max(logf(odds), 0)
                if not turn:  # low, so that switches get the chance to show
                    self.prices[kind] = min(self.prices[kind], logf(4 * CALM_GAPS[kind]))
                switches[kind] = 0
            self.search_once(without)
            total = 0
            for index in range(self.count):
                total += self.costs[index * self.states + self.path[index]]
                if index and self.path[index] != self.path[index - 1]:
                    switches[self.pieces[index].gap] += 1
                    total += self.prices[self.pieces[index].gap]
        return total

    @cython.cfunc
    @cython.exceptval(check=False)
    def odds_of_staying(self, switches: cython.float) -> cython.float:
        """At a line end: the mean of those in the main state and in the others.

        Where a few lone rows are in another encoding, it is dear to go there but cheap to return.
        """
        lines = cython.declare("float[256]")
        memset(lines, 0, cython.sizeof(lines))
        total: cython.float = 0
        main: cython.float = 0
        index: cython.Py_ssize_t
        for index in range(self.count):
            if self.pieces[index].gap == LINE_END:
                lines[self.path[index]] += 1
                total, main = total + 1, max(main, lines[self.path[index]])
        calm: cython.float = CALM_GAPS[LINE_END] - switches
        odds: cython.float = sqrtf(max(2 * main + calm, 1) * max(2 * (total - main) + calm, 1))
        return odds / (switches + 1)

    @cython.cfunc
    @cython.exceptval(check=False)
    def search_once(self, without: cython.int) -> cython.void:
        cells: cython.Py_ssize_t = self.count * self.states
        margins: cython.p_float = self.costs + cells
        prices: cython.p_float = self.costs + 3 * cells
        memcpy(margins, self.costs, 4 * cells)
        index: cython.Py_ssize_t
        for index in range(self.count):
            prices[index] = self.prices[self.pieces[index].gap] if index else 0
            if 0 <= without < self.states:
                margins[index * self.states + without] = 1e5
        search(margins, prices, self.count, self.states, self.path, margins + cells)

    def close_calls(
        self, within: cython.float, most: cython.Py_ssize_t
    ) -> list[tuple[float, int, int, int]]:
        """The closest pieces: by how much their state won, their index, that state and the next."""
        calls: list[tuple[float, int, int, int]] = []
        index: cython.Py_ssize_t
        state: cython.int
        for index in range(self.count if self.states else 0):
            row: cython.p_float = self.costs + (self.count + index) * self.states
            own: cython.int = self.path[index]
            rival: cython.int = not own
            for state in range(self.states):
                if state != own and row[state] < row[rival]:
                    rival = state
            if row[rival] < within:
                calls.append((row[rival], index, own, rival))
                if len(calls) > 2 * most:
                    calls.sort()
                    within = calls[most][0]
                    del calls[most:]
        return sorted(calls)[:most]

    def segments(self) -> list[tuple[int, int, int]]:
        """(start, end, state) for each stretch of pieces in one state."""
        found = []
        first: cython.Py_ssize_t = 0
        index: cython.Py_ssize_t
        for index in range(self.count if self.states else 0):
            if index + 1 == self.count or self.path[index + 1] != self.path[index]:
                found.append((self.pieces[first].start, self.pieces[index].end, self.path[index]))
                first = index + 1
        return found

    def passage(self, index: cython.Py_ssize_t) -> bytes:
        """A piece with the ASCII around it on its line."""
        self.check(index)
        return self.source[self.lead_in(index) : self.lead_out(index)]

    def splits_run(self, index: cython.Py_ssize_t) -> bool:
        """Does it touch another piece, inside a word or even a multi-byte character?"""
        self.check(index)
        piece: cython.pointer[Piece] = self.pieces + index
        if index and (piece - 1).end == piece.start:
            return True
        return bool(index + 1 < self.count and (piece + 1).start == piece.end)

    def part(self, state: cython.int) -> tuple[bytes, int]:
        """What is in a state, with some ASCII around it, and on how many lines.

        State -1 stands for all that cannot be UTF-8, and needs no search.
        """
        stretches = []
        lines: cython.Py_ssize_t = 0
        first: cython.Py_ssize_t = -1
        is_new_line: cython.bint = True
        index: cython.Py_ssize_t
        for index in range(self.count + 1):
            if index < self.count:
                is_new_line |= self.pieces[index].gap == LINE_END
                if self.pieces[index].kind == FOREIGN if state < 0 else self.is_in(index, state):
                    lines, is_new_line = lines + is_new_line, False
                    first = index if first < 0 else first
                    continue
            if first >= 0:
                stretches.append(self.source[self.lead_in(first) : self.lead_out(index - 1)])
                first = -1
        return b"\n".join(stretches), lines

    @cython.cfunc
    @cython.exceptval(check=False)
    def is_in(self, index: cython.Py_ssize_t, state: cython.int) -> cython.bint:
        return self.states > 0 and self.path[index] == state

    @cython.cfunc
    def check(self, index: cython.Py_ssize_t) -> cython.void:
        if not (0 <= index < self.count and self.states):
            raise IndexError("there is no such piece, or it has no price yet")

    @cython.cfunc
    @cython.exceptval(check=False)
    def lead_in(self, index: cython.Py_ssize_t) -> cython.Py_ssize_t:
        at: cython.Py_ssize_t = self.pieces[index].start
        # The byte after the piece before may be its trail byte.
        least: cython.Py_ssize_t = max(at - CONTEXT, self.pieces[index - 1].end + 1 if index else 0)
        while at > least and self.data[at - 1] not in (0x0A, 0x0D):
            at -= 1
        return at

    @cython.cfunc
    @cython.exceptval(check=False)
    def lead_out(self, index: cython.Py_ssize_t) -> cython.Py_ssize_t:
        at: cython.Py_ssize_t = self.pieces[index].end
        most: cython.Py_ssize_t = min(at + CONTEXT, self.size)
        while at < most and self.data[at] < 0x80 and self.data[at] not in (0x0A, 0x0D):
            at += 1
        return at
