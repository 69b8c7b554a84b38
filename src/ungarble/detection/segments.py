# cython: language_level=3
# mypy: disable-error-code="attr-defined, no-any-return"
"""The likeliest encoding of each piece of mixed input, given the encodings.

Each piece has a cost in each encoding, from its table of pairs; in a close call, from the network
and the character model too. A switch has a price that is learnt from the input itself. So where
encodings come in runs, a short row that is valid both ways follows its neighbours; where rows are
interleaved, each is judged alone, against the share of its encoding. State 0 is UTF-8.
"""

from __future__ import annotations

import cython
from cython.cimports.libc.math import expf, logf
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.ungarble.detection.costs import (
    LONGEST,
    ByteReader,
    CodePoints,
    Costs,
    TextCost,
    price_text,
    reader_of,
)
from cython.cimports.ungarble.detection.segments import MOST_STATES, Price
from cython.cimports.ungarble.kernel.pairs import STEPS, PairTable
from cython.cimports.ungarble.kernel.pieces import INVALID, LINE_END, Piece, Pieces
from cython.cimports.ungarble.kernel.ranking import Ranking
from cython.cimports.ungarble.kernel.viterbi import search

from ungarble.charsets.registry import BY_NAME
from ungarble.detection.model import RANKER, WEIGHTS, classes_of, pairs_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.charsets.registry import Charset

# Costs and prices are in nats.
PAIRS_ALONE = cython.declare(cython.float, WEIGHTS["piece/pairs-alone"])
BY_PAIRS = cython.declare(cython.float, WEIGHTS["piece/pairs"])
BY_NETWORK = cython.declare(cython.float, WEIGHTS["piece/network"])
BY_STRICT = cython.declare(cython.float, WEIGHTS["piece/strict"])
BY_LENIENT = cython.declare(cython.float, WEIGHTS["piece/lenient"])
FAULT = cython.declare(cython.float, WEIGHTS["piece/fault"])
CLOSE = cython.declare(cython.float, WEIGHTS["piece/close"])  # the tables are seldom wrong by more
FEW_PIECES = cython.declare(cython.Py_ssize_t, 400)  # leave time for calls three times as wide
NEVER = cython.declare(cython.float, 1e4)
FAR = cython.declare(cython.float, 60)  # more than any two switches
BROKEN_CHARACTER = cython.declare(cython.float, 2)
SURE_EVIDENCE = cython.declare(cython.int, 12)  # continuation bytes that are never there by chance
# A switch costs what its kind of gap has earned so far, as if that many without one had come first.
CALM_GAPS = cython.declare("float[4]", [4, 30, 400, 20000])
FIRST_SWITCHES = cython.declare("float[4]", [2, 4.8, 7.4, 11.3])  # low, so that they can show
# Bytes of ASCII around a piece: that each model sees, and that tell a part's language.
NEAR = cython.declare(cython.Py_ssize_t, 4)
WORD = cython.declare(cython.Py_ssize_t, 12)
CONTEXT = cython.declare(cython.Py_ssize_t, 48)
PRICED_BYTES = cython.declare(cython.Py_ssize_t, 64)  # of a long piece, the first bytes are enough

UTF8 = BY_NAME["utf-8"]


def network_cost(ranking: Ranking, charset: Charset) -> float:
    """How far behind its best reading; of a rare encoding it has no view."""
    classes = classes_of(charset)
    own = ranking.score_of(ranking.reading_of(classes[0])) if classes else None
    return 0.0 if own is None else min(ranking.score_of(ranking.members) - own, FAR / 3)


class Segmenter:
    """`run` it for some encodings, then ask. What a piece costs in one is worked out once."""

    def __init__(self, data: bytes, may_be_cut: bool = True) -> None:
        self.pieces = Pieces(data, may_be_cut)
        self.count, self.states = self.pieces.count, 0
        self.columns: dict[Charset, bytearray] = {}

    def run(self, legacy: tuple[Charset, ...], has_utf8: cython.bint = True) -> None:
        if not 0 < len(legacy) < MOST_STATES:
            raise ValueError("there must be from 1 to 15 legacy encodings")
        self.charsets, self.states, self.has_utf8 = (UTF8, *legacy), 1 + len(legacy), has_utf8
        cells: cython.Py_ssize_t = self.count * self.states
        self.room = bytearray(13 * cells + 5 * self.count + 1)
        self.costs = cython.cast(cython.p_float, cython.cast(cython.p_uchar, self.room))
        self.margins, self.work = self.costs + cells, self.costs + 2 * cells
        self.tolls = self.costs + 3 * cells
        self.path = cython.cast(cython.p_uchar, self.tolls + self.count)
        self.twins = self.path + self.count
        state: cython.int
        for state in range(self.states):
            self.prices[state] = self.column(self.charsets[state])
        self.find_twins()
        index: cython.Py_ssize_t
        for index in range(self.count):
            self.fill(index, False)
        self.switches = FIRST_SWITCHES
        memset(self.stays, 0, cython.sizeof(self.stays))
        self.search(-1)
        self.learn_switches()
        self.search(-1)
        close: cython.float = CLOSE * (3 if self.count <= FEW_PIECES else 1)
        closer: cython.Py_ssize_t = 0
        for index in range(self.count):
            is_overruled: cython.bint = self.costs[index * self.states + self.path[index]] > 0
            if is_overruled or self.margin(index) < close:
                closer += self.read_closely(index)
        if closer:
            self.search(-1)
            self.learn_switches()
            self.search(-1)

    def column(self, charset: Charset) -> cython.pointer[Price]:
        is_known: cython.bint = charset in self.columns
        if not is_known:
            self.columns[charset] = bytearray(cython.sizeof(Price) * self.count + 1)
        prices = cython.cast("Price *", cython.cast(cython.p_uchar, self.columns[charset]))
        table: PairTable = pairs_of(charset)
        is_utf8: cython.bint = charset is UTF8
        index: cython.Py_ssize_t
        for index in range(0 if is_known else self.count):
            piece: cython.pointer[Piece] = self.pieces.pieces + index
            prices[index].close = NEVER
            if is_utf8 and piece.kind == INVALID:
                continue
            end: cython.Py_ssize_t = min(piece.end, piece.start + PRICED_BYTES)
            end -= is_utf8 and piece.faults > 0  # a cut character has a price of its own
            cost: cython.float = table.cost(self.pieces.data, self.pieces.size, piece.start, end)
            prices[index].quick = cost / STEPS
        return prices

    def find_twins(self) -> cython.int:
        """Bytes that two code pages read alike cannot tell them apart."""
        differs = cython.declare("unsigned char[256]")
        index: cython.Py_ssize_t
        at: cython.Py_ssize_t
        state: cython.int
        earlier: cython.int
        for index in range(self.count):
            for state in range(self.states):
                self.twins[index * self.states + state] = state
        for state in range(2, self.states):
            one: ByteReader = reader_of(self.charsets[state])
            for earlier in range(state - 1, 0, -1):
                other: ByteReader = reader_of(self.charsets[earlier])
                if not (one.has_table and other.has_table):
                    continue
                for at in range(256):
                    differs[at] = one.codes[at] != other.codes[at]
                for index in range(self.count):
                    at = self.pieces.pieces[index].start
                    end: cython.Py_ssize_t = self.pieces.pieces[index].end
                    while at < end and not differs[self.pieces.data[at]]:
                        at += 1
                    if at == end:
                        self.twins[index * self.states + state] = earlier
        return 0

    def fill(self, index: cython.Py_ssize_t, is_close: cython.bint) -> cython.void:
        """A piece's row of costs, with the least at 0."""
        piece: cython.pointer[Piece] = self.pieces.pieces + index
        row: cython.p_float = self.costs + index * self.states
        twins: cython.p_uchar = self.twins + index * self.states
        state: cython.int
        for state in range(self.states):
            price: Price = self.prices[state][index]
            row[state] = price.close if is_close else PAIRS_ALONE * price.quick
            row[twins[state]] = min(row[twins[state]], row[state])
        row[0] += BROKEN_CHARACTER * piece.faults
        is_utf8: cython.bint = self.has_utf8 and piece.kind != INVALID
        least: cython.float = row[0] if is_utf8 else NEVER
        for state in range(1, self.states):
            least = min(least, row[state])
        for state in range(self.states - 1, -1, -1):
            row[state] = min(row[twins[state]] - least, FAR)
        if not is_utf8:
            row[0] = NEVER
        elif piece.evidence >= SURE_EVIDENCE:
            for state in range(self.states):
                row[state] = FAR if state else 0

    def read_closely(self, index: cython.Py_ssize_t) -> cython.int:
        """Ask both models about each state. Gives 1 if they were asked."""
        pieces: Pieces = self.pieces
        piece: cython.pointer[Piece] = pieces.pieces + index
        is_in_run: cython.bint = (index > 0 and (piece - 1).end == piece.start) or (
            index + 1 < self.count and (piece + 1).start == piece.end
        )
        if is_in_run or piece.faults:  # part of a character is no text
            return 0
        start: cython.Py_ssize_t = pieces.lead_in(index, NEAR)
        end: cython.Py_ssize_t = pieces.lead_out(index, NEAR)
        text = cython.declare(CodePoints)
        each = cython.declare(Costs)
        ranking: Ranking | None = None
        state: cython.int
        for state in range(self.states):
            price: cython.pointer[Price] = self.prices[state] + index
            if price.close < NEVER or self.costs[index * self.states + state] == NEVER:
                continue
            reader: ByteReader = reader_of(self.charsets[state])
            reader.read(pieces.data + start, min(end - start, LONGEST), cython.address(text))
            total: TextCost = price_text(cython.address(text), False, each)
            price.close = BY_PAIRS * price.quick + FAULT * total.faults
            if ranking is None:
                passage = pieces.source[pieces.lead_in(index, WORD) : pieces.lead_out(index, WORD)]
                ranking = RANKER.rank(passage[: 2 * PRICED_BYTES], None)
            price.close += BY_NETWORK * network_cost(ranking, reader.charset)
            price.close += BY_STRICT * total.strict + BY_LENIENT * total.lenient
        self.fill(index, True)
        return 1

    def margin(self, index: cython.Py_ssize_t) -> cython.float:
        """How much dearer the best sequence is that gives a piece another text."""
        twins: cython.p_uchar = self.twins + index * self.states
        least: cython.float = NEVER
        state: cython.int
        for state in range(self.states):
            if twins[state] != twins[self.path[index]]:
                least = min(least, self.margins[index * self.states + state])
        return least

    def learn_switches(self) -> cython.void:
        """Each line either keeps the encoding of the last, or draws one anew by their shares."""
        gaps = cython.declare("float[4]", [0, 0, 0, 0])
        switched = cython.declare("float[4]", [0, 0, 0, 0])
        shares = cython.declare("float[MOST_STATES]")
        memset(shares, 0, cython.sizeof(shares))
        index: cython.Py_ssize_t
        state: cython.int
        for index in range(self.count):
            gap: cython.int = self.pieces.pieces[index].gap
            gaps[gap] += 1
            switched[gap] += index > 0 and self.path[index] != self.path[index - 1]
            shares[self.path[index]] += gap == LINE_END
        for gap in range(1, 4):
            odds: cython.float = (gaps[gap] - switched[gap] + CALM_GAPS[gap]) / (switched[gap] + 1)
            self.switches[gap] = max(logf(odds), 0)
        changes: cython.float = 1  # how often a new draw gives another encoding
        for state in range(self.states):
            shares[state] = (shares[state] + 0.5) / (gaps[LINE_END] + 0.5 * self.states)
            changes -= shares[state] * shares[state]
        lines: cython.float = gaps[LINE_END] + CALM_GAPS[LINE_END]
        draws: cython.float = min((switched[LINE_END] + 1) / (lines * changes), 1)
        self.switches[LINE_END] = 0
        for state in range(self.states):
            self.stays[state] = -logf(1 - draws + draws * shares[state])
            arrivals: cython.float = shares[state] * (1 - shares[state]) / changes
            self.switches[LINE_END] -= arrivals * (logf(draws * shares[state]) + self.stays[state])
        for gap in range(1, 4):
            self.switches[gap] = max(self.switches[gap], self.switches[LINE_END])

    def search(self, without: cython.int) -> cython.double:
        """Find the likeliest states, if need be `without` one, and give the cost of them all."""
        memcpy(self.margins, self.costs, 4 * self.count * self.states)
        index: cython.Py_ssize_t
        state: cython.int
        for index in range(self.count):
            gap: cython.int = self.pieces.pieces[index].gap
            self.tolls[index] = self.switches[gap] if index else 0
            for state in range(self.states if gap == LINE_END else 0):
                self.margins[index * self.states + state] += self.stays[state]
            if without >= 0:
                self.margins[index * self.states + without] = 10 * NEVER
        search(self.margins, self.tolls, self.count, self.states, self.path, self.work)
        total: cython.double = 0
        for index in range(self.count):
            state = self.path[index]
            total += self.costs[index * self.states + state]
            total += self.stays[state] * (self.pieces.pieces[index].gap == LINE_END)
            total += self.tolls[index] * (index > 0 and state != self.path[index - 1])
        return total

    def gains(self) -> list[float]:
        """What each state saves, beyond the price of its switches."""
        withouts = [self.search(state) for state in range(self.states)]
        total: cython.double = self.search(-1) if self.states else 0
        return [each - total for each in withouts]

    def certainty(self) -> float:
        """The chance that no piece is in an encoding that gives it another text."""
        chance: cython.double = 1
        index: cython.Py_ssize_t
        for index in range(self.count if self.states else 0):
            chance /= 1 + expf(-min(self.margin(index), FAR))
        return chance

    def stretches(self) -> list[tuple[int, int, int]]:
        """(start, end, state) for each stretch of pieces in one state."""
        found = []
        pieces: cython.pointer[Piece] = self.pieces.pieces
        first: cython.Py_ssize_t = 0
        index: cython.Py_ssize_t
        for index in range(self.count if self.states else 0):
            if index + 1 == self.count or self.path[index + 1] != self.path[index]:
                found.append((pieces[first].start, pieces[index].end, self.path[index]))
                first = index + 1
        return found

    def part(self, state: cython.int) -> tuple[bytes, int]:
        """What is in a state, with some ASCII around it, and on how many lines.

        State -1 stands for all that cannot be UTF-8, and needs no search.
        """
        pieces: Pieces = self.pieces
        stretches = []
        lines: cython.Py_ssize_t = 0
        first: cython.Py_ssize_t = -1
        is_new_line: cython.bint = True
        index: cython.Py_ssize_t
        for index in range(self.count + 1 if state < self.states else 0):
            if index < self.count:
                piece: cython.pointer[Piece] = pieces.pieces + index
                is_new_line |= piece.gap == LINE_END
                if piece.kind == INVALID if state < 0 else self.path[index] == state:
                    lines, is_new_line = lines + is_new_line, False
                    first = index if first < 0 else first
                    continue
            if first >= 0:
                start, end = pieces.lead_in(first, CONTEXT), pieces.lead_out(index - 1, CONTEXT)
                stretches.append(pieces.source[start:end])
                first = -1
        return b"\n".join(stretches), lines
