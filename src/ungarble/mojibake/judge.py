# cython: language_level=3
# mypy: warn-return-any=False, disable-error-code="attr-defined, has-type"
"""The log of how much likelier a piece is in some state than clean: the scorer's word.

A judge holds one piece at a time, with room to try one misreading after another on it.
"""

from __future__ import annotations

import cython
from cython.cimports.libc.stdlib import free, malloc
from cython.cimports.ungarble.language.structs import Cost, Place
from cython.cimports.ungarble.mojibake.accents import evidence_of_swaps, support_of_line
from cython.cimports.ungarble.mojibake.scorer import (
    describe_piece,
    describe_repair,
    describe_words,
    fit_of_alphabet,
    shrink,
)
from cython.cimports.ungarble.mojibake.splicing import cut_to_sample, score, weigh
from cython.cimports.ungarble.mojibake.structs import (
    AMPLE,
    ASCII_NEIGHBOURS,
    CONCLUSIVE,
    LINE_SUPPORT,
    LINE_WORDS,
    NEW_COST,
    NEW_EAST_ASIAN,
    NEW_ODDS,
    NEW_RARITY,
    OLD_LETTERS,
    OLD_ODDS,
    ONE_SCRIPT,
    SWAP_EVIDENCE,
    Byte,
    Passage,
    Piece,
    Trial,
    Unit,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.mojibake.hints import Hints

# Text that is likely in itself costs less than this share of its characters taken one by one. Where
# letters of one script become others that do not, they may just be a script that no model knows.
LIKELY_SHARE = cython.declare(cython.float, 0.65)
# The log of how much likelier a language is for being named: about one in a hundred before.
NAMED_LANGUAGE = cython.declare(cython.float, 4.5)


class Judge:
    """For one thread."""

    def __dealloc__(self) -> None:
        free(self.costs)

    def prepare(self, hints: Hints, size: cython.Py_ssize_t, longest: cython.int) -> cython.void:
        """For `size` characters and ends of pieces, of which no piece has more than `longest`."""
        self.model, self.gate, self.scorer, self.vocabulary = hints.judges
        self.unknown_cost = hints.unknown_cost
        room: cython.Py_ssize_t = 2 * longest + 16  # bytes, and context for a guess
        each: cython.size_t = (
            cython.sizeof(Cost)
            + cython.sizeof(Place)
            + cython.sizeof(Unit)
            + cython.sizeof(Byte)
            + 29
        )
        self.costs = cython.cast("Cost *", malloc(size * cython.sizeof(Cost) + room * each))
        if not self.costs:
            raise MemoryError
        passage: cython.pointer[Passage] = cython.address(self.passage)
        passage.fresh_costs = self.costs + size
        passage.places = cython.cast("Place *", passage.fresh_costs + room)
        passage.units = cython.cast("Unit *", passage.places + room)
        passage.written = cython.cast("Byte *", passage.units + room)
        passage.fresh = cython.cast(cython.p_uint, passage.written + room)
        passage.shown = passage.fresh + room
        passage.lattice = cython.cast(cython.p_float, passage.shown + room)
        passage.path = cython.cast(cython.p_uchar, passage.lattice + 5 * room)
        prices: bytes = hints.prices
        alphabet: bytes = hints.alphabet
        passage.prices = cython.cast(
            cython.p_const_float, cython.cast(cython.p_const_uchar, prices)
        )
        if alphabet:
            passage.alphabet = alphabet

    def load(
        self, codes: cython.p_const_uint, piece: cython.pointer[Piece], index: cython.int
    ) -> cython.void:
        passage: cython.pointer[Passage] = cython.address(self.passage)
        passage.codes, passage.count = codes + piece.start, piece.count
        passage.before, passage.after = piece.before, piece.after
        passage.suspect_start, passage.suspect_end = piece.suspect_start, piece.suspect_end
        passage.costs, passage.is_scored = self.costs + piece.start + index, piece.is_scored

    def weigh(self, trial: cython.pointer[Trial], is_forced: cython.bint) -> cython.bint:
        """Find which units are garbled: if forced, all that can be. False if none is."""
        self.vocabulary.mark_units(cython.address(self.passage))
        return weigh(self.model, cython.address(self.passage), trial, is_forced)

    def ratio_of_sample(self, trial: cython.pointer[Trial], cost: cython.float) -> cython.float:
        """That of the whole passage, if its start is conclusive and the rest plain. Else 0."""
        passage: cython.pointer[Passage] = cython.address(self.passage)
        whole: Passage = self.passage
        ratio: cython.float = 0
        # Once a rival has been scored on the whole piece, a sample would not compare with it.
        if not whole.is_scored and cut_to_sample(self.model, passage):
            self.weigh(trial, True)
            worst = cython.declare("int[2]")
            odds: cython.float = self.gate.total(passage.codes, passage.count, worst)
            rival: cython.float = self.ratio_of_unknown(odds) - self.unknown_cost
            ratio = self.ratio_of_repair(
                trial, odds, self.gate.total(passage.fresh, passage.filled, worst)
            )
            is_conclusive: cython.bint = ratio - cost - max(rival, 0) >= CONCLUSIVE
            i: cython.int
            for i in range(passage.unit_count):
                is_conclusive &= passage.units[i].gain > 0
            ratio *= (
                is_conclusive * whole.unit_count / cython.cast(cython.float, passage.unit_count)
            )
            self.passage = whole
        return ratio

    def ratio_of_repair(
        self, trial: cython.pointer[Trial], old_odds: cython.float, new_odds: cython.float
    ) -> cython.float:
        passage: cython.pointer[Passage] = cython.address(self.passage)
        describe_repair(self.model, passage, self.features)
        self.features[OLD_ODDS], self.features[NEW_ODDS] = old_odds, new_odds
        describe_words(self.model, passage, trial, self.features)
        passage.is_unattested, self.features[SWAP_EVIDENCE] = False, AMPLE
        if trial.right.region:
            self.vocabulary.count_line(passage, trial, cython.address(self.features[LINE_WORDS]))
            self.features[LINE_SUPPORT] = support_of_line(trial, self.features)
            self.features[SWAP_EVIDENCE] = evidence_of_swaps(
                self.model, passage, trial, self.features
            )
        shrink(self.model, passage, self.features)
        ratio: cython.float = self.scorer.ratio(self.features, trial.wrong.row, trial.right.row)
        if self.features[ONE_SCRIPT] and self.features[OLD_LETTERS] and not self.is_latin():
            is_unlikely: cython.bint = (
                self.features[NEW_COST] > LIKELY_SHARE * self.features[NEW_RARITY]
            )
            passage.is_unattested |= is_unlikely and ratio < 2 * CONCLUSIVE
        # So may letters that make ideographs or kana inside a Latin word.
        if self.features[NEW_EAST_ASIAN] and self.features[ASCII_NEIGHBOURS]:
            passage.is_unattested |= self.features[ONE_SCRIPT] > 0 and ratio < 2 * CONCLUSIVE
        return (
            ratio + NAMED_LANGUAGE * fit_of_alphabet(self.model, passage)
            if passage.alphabet
            else ratio
        )

    def is_latin(self) -> cython.bint:
        return self.passage.codes[self.passage.units.old_start] < 0x250

    def ratio_of_unknown(self, odds: cython.float) -> cython.float:
        score(self.model, cython.address(self.passage))
        describe_piece(self.model, cython.address(self.passage), self.features)
        self.features[OLD_ODDS] = odds
        shrink(self.model, cython.address(self.passage), self.features)
        return self.scorer.ratio(self.features, 0, 0)
