# cython: language_level=3
# mypy: warn-return-any=False, disable-error-code="attr-defined, has-type"
"""The log of how much likelier a piece is in some state than clean: the scorer's word, bounded.

A judge holds one piece at a time, with room to try one misreading after another on it.
"""

from __future__ import annotations

import cython
from cython.cimports.libc.stdlib import free, malloc
from cython.cimports.ungarble.language.structs import Cost, Place
from cython.cimports.ungarble.mojibake.accents import ceiling_of_swaps, support_of_line
from cython.cimports.ungarble.mojibake.scorer import (
    ceiling,
    describe_piece,
    describe_repair,
    fit_of_alphabet,
    shrink,
)
from cython.cimports.ungarble.mojibake.splicing import cut_to_sample, score, weigh
from cython.cimports.ungarble.mojibake.structs import (
    CONCLUSIVE,
    LINE_WORDS,
    NEW_ODDS,
    OLD_ODDS,
    Byte,
    Passage,
    Piece,
    Trial,
    Unit,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.mojibake.hints import Hints

BEYOND_CEILING = cython.declare(cython.float, 0.2)  # enough to keep repairs in their order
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
        if trial.right.region:
            self.vocabulary.count_line(passage, trial, cython.address(self.features[LINE_WORDS]))
        shrink(passage, self.features)
        ratio: cython.float = self.scorer.ratio(self.features, trial.wrong.row, trial.right.row)
        most: cython.float = ceiling(self.model, passage, trial)
        passage.is_unattested = False
        if trial.right.region:
            ratio += support_of_line(trial, self.features) * (ratio > 0)
            most = min(most, ceiling_of_swaps(self.model, passage, trial, self.features))
        if ratio > most:
            ratio = most + (ratio - most) * BEYOND_CEILING
        return (
            ratio + NAMED_LANGUAGE * fit_of_alphabet(self.model, passage)
            if passage.alphabet
            else ratio
        )

    def ratio_of_unknown(self, odds: cython.float) -> cython.float:
        score(self.model, cython.address(self.passage))
        describe_piece(self.model, cython.address(self.passage), self.features)
        self.features[OLD_ODDS] = odds
        shrink(cython.address(self.passage), self.features)
        return self.scorer.ratio(self.features, 0, 0)
