# cython: language_level=3
# mypy: warn-return-any=False, disable-error-code="attr-defined"
"""The first look at a short text or a cell: nearly all that is clean, or plain, goes no further.

The gate has a false alarm in one sentence of twenty, and a search takes fifty times as long as the
gate. So a small network, which training/screen.py fits, tells whether one could lead anywhere.
"""

from __future__ import annotations

import cython
from cython.cimports.libc.stdlib import free
from cython.cimports.libc.string import memset
from cython.cimports.ungarble.language.structs import Cost
from cython.cimports.ungarble.mojibake.pages import CodePage, Rereading
from cython.cimports.ungarble.mojibake.pieces import cut
from cython.cimports.ungarble.mojibake.signs import scan
from cython.cimports.ungarble.mojibake.splicing import read_plainly
from cython.cimports.ungarble.mojibake.structs import (
    ASCII,
    COMMONEST_ODDS,
    FAINT,
    GARBLED_WORDS,
    GATE_ODDS,
    IN_LATIN_WORDS,
    KIND_COUNTS,
    KINDS,
    LONG_TEXT,
    PIECE_LENGTH,
    PLAIN,
    PLAIN_ODDS,
    SCREEN_FEATURES,
    SEQUENCES,
    STRETCH,
    STRETCH_CAPITALS,
    STRETCH_COST,
    STRETCH_LENIENT_COST,
    STRETCH_RARITY,
    SUSPECT,
    UNKNOWN_WORDS,
    WORST_COST,
    Passage,
    Piece,
    PyUnicode_AsUCS4,
    ShortText,
    Stretch,
    copy_codes,
    is_ascii_letter,
    is_sequence,
    is_trail,
    text_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.mojibake.model import RepairModel

SUSPECT_ODDS = cython.declare(cython.float, 6)  # as a batch of many pieces asks of the gate
MOST_PIECES = cython.declare(cython.int, 2)  # more may show together what none shows alone
OPENING = cython.declare(cython.int, 32)  # characters, which mostly show enough
CONTEXT = cython.declare(cython.int, 3)
UPPER = cython.declare(cython.int, 2)


class Screener:
    """Holds no state between calls."""

    def __init__(
        self, model: RepairModel, western: CodePage, faintest: list[Rereading], is_open: bool
    ) -> None:
        self.model, self.gate, _, self.vocabulary = model.judges
        self.scorer, self.held, self.is_open = model.screen_scorer, (western, faintest), is_open
        western.writes()
        self.western = cython.address(western.table)
        misreading: Rereading
        for misreading in faintest:
            self.readings[self.reading_count] = misreading.trial.right.reads
            self.reading_count += 1

    def settle(self, text: str, may_repair: cython.bint) -> str | None:
        """A short text with nothing to look for, or its repair if that is plain. Else None."""
        count: cython.Py_ssize_t = len(text)
        if count >= LONG_TEXT or self.is_open:
            return None
        room = cython.declare(ShortText)
        PyUnicode_AsUCS4(text, cython.cast("Py_UCS4 *", room.codes), LONG_TEXT, 1)
        if not self.opens_garbled(room.codes, count):
            return text if self.passes(room.codes, count) else None
        if not may_repair:
            return None
        passage = cython.declare(Passage)
        passage.codes, passage.count, passage.written = room.codes, count, room.written
        length: cython.int = read_plainly(
            self.model, cython.address(passage), self.western, room.read
        )
        room.read[length] = 0
        if (
            not length
            or self.opens_garbled(room.read, length)
            or not self.passes(room.read, length)
        ):
            return None
        return text_of(room.read, length) if self.is_one_sure_piece(room.codes, count) else None

    def passes(self, codes: cython.p_const_uint, count: cython.int) -> cython.bint:
        if scan(codes, count):
            return False
        span = cython.declare("int[2]")
        odds: cython.float = self.gate.total(codes, count, span)
        if not odds and not self.find_word(codes, count, span):
            return True
        return odds < PLAIN_ODDS and self.passes_pieces(codes, count)

    def is_one_sure_piece(self, codes: cython.p_const_uint, count: cython.int) -> cython.bint:
        pieces: cython.pointer[Piece] = cython.NULL
        is_one: cython.bint = cut(codes, count, cython.address(pieces)) == 1
        free(pieces)
        worst = cython.declare("int[2]")
        if not is_one or self.gate.total(codes, min(count, OPENING), worst) >= COMMONEST_ODDS:
            return is_one
        return count > OPENING and self.gate.total(codes, count, worst) >= COMMONEST_ODDS

    def opens_garbled(self, codes: cython.p_const_uint, count: cython.int) -> cython.bint:
        """Are its first two characters outside ASCII the start of one in UTF-8?"""
        at: cython.int = 0
        while at < count and codes[at] < 0x80:
            at += 1
        return at < count and self.is_sequence_at(codes + at)

    def is_sequence_at(self, codes: cython.p_const_uint) -> cython.bint:
        return is_sequence(codes[0], self.western.writes[codes[1] if codes[1] <= 0xFFFF else 0])

    def passes_pieces(self, codes: cython.p_const_uint, count: cython.int) -> cython.bint:
        pieces: cython.pointer[Piece] = cython.NULL
        found: cython.int = cut(codes, count, cython.address(pieces))
        passes: cython.bint = 0 <= found <= MOST_PIECES
        features = cython.declare("float[SCREEN_FEATURES]")
        i: cython.int
        for i in range(found if passes else 0):
            if self.describe(codes + pieces[i].start, pieces[i].count, features):
                passes &= self.scorer.ratio(features, 0, 0, False) < 0
        free(pieces)
        return passes

    def features(self, piece: str) -> list[float] | None:
        """For training: what the network is given, or None if it is not asked."""
        codes: cython.p_uint = copy_codes(piece)
        features = cython.declare("float[SCREEN_FEATURES]")
        is_asked: cython.bint = self.describe(codes, len(piece), features)
        free(codes)
        return list(features) if is_asked and features[GATE_ODDS] < PLAIN_ODDS else None

    def describe(
        self, codes: cython.p_const_uint, count: cython.int, features: cython.p_float
    ) -> cython.bint:
        """False if the piece is no suspect."""
        memset(features, 0, 4 * SCREEN_FEATURES)
        worst = cython.declare("int[2]")
        word = cython.declare("int[2]")
        features[GATE_ODDS] = self.gate.total(codes, count, worst)
        features[GARBLED_WORDS] = self.find_word(codes, count, word)
        if not features[GATE_ODDS]:
            if not features[GARBLED_WORDS]:
                return False
            worst[0], worst[1] = word[0], word[1]
        features[PIECE_LENGTH], word[1] = count, 0
        i: cython.int
        for i in range(count):
            if codes[i] >= 0x80:
                kind: cython.int = KIND_COUNTS + self.kind_of(codes[i])
                features[kind] += 1
                features[kind + KINDS] += worst[0] <= i < worst[1]
                features[SEQUENCES] += self.is_sequence_at(codes + i)
                if i >= word[1] and codes[i] < 0x250 and self.vocabulary.is_letter(codes[i]):
                    features[UNKNOWN_WORDS] += not self.vocabulary.has_around(codes, count, i, word)
        self.describe_stretch(codes, count, worst[0], min(worst[1], worst[0] + STRETCH), features)
        return True

    def kind_of(self, code: cython.uint) -> cython.int:
        if code < 0xC0:
            return 0 if code < 0xA0 else 1 if code in (0xA0, 0xAB, 0xBB) else 2
        if code < 0x370:
            return 3 if code <= 0xFF else 4
        if self.vocabulary.is_letter(code):
            return 5 if code < 0x2000 else 6 if 0x3400 <= code < 0xA000 else 7
        return 8 if 0x2010 <= code < 0x2030 or 0x3000 <= code < 0x3020 else 9

    def describe_stretch(
        self,
        codes: cython.p_const_uint,
        count: cython.int,
        start: cython.int,
        end: cython.int,
        features: cython.p_float,
    ) -> cython.void:
        held = cython.declare(Stretch)
        costs: cython.pointer[Cost] = held.costs
        first: cython.int = max(start - CONTEXT, 0)
        last: cython.int = min(end + CONTEXT, count)
        self.model.score(codes + first, last - first, False, held.places, costs)
        i: cython.int
        for i in range(start, last):
            features[STRETCH_COST] += costs[i - first].strict
            features[STRETCH_LENIENT_COST] += costs[i - first].lenient
            features[WORST_COST] = max(features[WORST_COST], costs[i - first].strict)
            features[STRETCH_RARITY] += self.model.rarity(codes[i])
            if i < end and codes[i] >= 0x80:
                features[STRETCH_CAPITALS] += self.model.describe(codes[i]).case == UPPER
                features[IN_LATIN_WORDS] += is_ascii_letter(codes[i + 1])
                features[IN_LATIN_WORDS] += is_ascii_letter(codes[i - 1] if i else 0)

    def find_word(
        self, codes: cython.p_const_uint, count: cython.int, span: cython.p_int
    ) -> cython.bint:
        """Look for an unknown word that another Latin code page reads as a known one.

        `span` gets the start and end of the last word that was looked up, or ends at 0.
        """
        foreign: cython.uint = 0
        western: cython.uint = 0
        i: cython.int
        k: cython.int
        for i in range(count):
            foreign |= (codes[i] - 0x100 < 0x50) | (codes[i] - 0x370 < 0x1C90)
            western |= codes[i] - 0xC0 < 0x40
        span[1] = 0
        for i in range(count if western and not foreign else 0):
            if codes[i] - 0xC0 >= 0x40 or i < span[1]:
                continue
            is_asked: cython.bint = False
            for k in range(self.reading_count):
                if self.readings[k][codes[i]] == codes[i]:
                    continue
                if not is_asked and self.vocabulary.has_around(codes, count, i, span):
                    break
                is_asked = True
                if self.vocabulary.is_garbled(codes + span[0], span[1] - span[0], self.readings[k]):
                    return True
        return False

    def grade(
        self, text: cython.p_const_uchar, size: cython.Py_ssize_t, codes: cython.p_uint
    ) -> cython.int:
        """That of a cell in UTF-8. `codes` is room for it."""
        if size >= LONG_TEXT:
            return SUSPECT
        count: cython.int = 0
        at: cython.Py_ssize_t = 0
        has_sequence: cython.bint = False
        while at < size:
            code: cython.uint = text[at]
            at += 1
            codes[count] = code
            if code >= 0xC0:
                code &= 0x1F if code < 0xE0 else 0x0F if code < 0xF0 else 0x07
                while at < size and is_trail(text[at]):
                    code, at = (code << 6 | text[at] & 0x3F) & 0x1FFFFF, at + 1
                codes[count] = code
                has_sequence |= count > 0 and self.is_sequence_at(codes + count - 1)
            count += 1
        codes[count] = 0
        if has_sequence or scan(codes, count):
            return SUSPECT
        if count == size:
            return ASCII
        worst = cython.declare("int[2]")
        odds: cython.float = self.gate.total(codes, count, worst)
        return SUSPECT if odds >= SUSPECT_ODDS else FAINT if odds else PLAIN
