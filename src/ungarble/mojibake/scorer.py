# cython: language_level=3
# mypy: warn-return-any=False, disable-error-code="attr-defined, has-type"
"""The one decider: the log of how much likelier a piece is in some state than clean.

That ratio is the output of a small network, which sees the features of a repair and its two
encodings. training/scorer.py fits it. Nothing bounds or corrects the ratio afterwards.
"""

from __future__ import annotations

import cython
from cython.cimports.libc.math import copysignf, sqrtf
from cython.cimports.libc.stdlib import free, malloc
from cython.cimports.ungarble.kernel.network import address_of
from cython.cimports.ungarble.language.structs import Cost, Place
from cython.cimports.ungarble.mojibake.features import (
    describe_line,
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
    EVIDENCE_SQUARED,
    FALL_SQUARED,
    FEATURES,
    HIDDEN,
    LINE_SUPPORT,
    LINE_WORDS,
    NEW_COST,
    NEW_EAST_ASIAN,
    NEW_ODDS,
    NEW_RARITY,
    NOVEL_FALL,
    OLD_LETTERS,
    OLD_ODDS,
    ONE_SCRIPT,
    ORDINARY,
    SCREEN_FEATURES,
    SECOND,
    STRICT_FALL,
    SWAP_EVIDENCE,
    UTF8,
    WESTERN_ROW,
    WORD_EVIDENCE,
    Byte,
    Passage,
    Piece,
    Trial,
    Unit,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

# Text that is likely in itself costs less than this share of its characters taken one by one. Where
# letters of one script become others that do not, they may just be a script that no model knows.
LIKELY_SHARE = cython.declare(cython.float, 0.65)
# The log of how much likelier a language is for being named: about one in a hundred before.
NAMED_LANGUAGE = cython.declare(cython.float, 4.5)
UNLIKELY = cython.declare(cython.float, -4)  # with a lower ratio, no further network is asked
SHAPE = {
    "features": FEATURES, "screen": SCREEN_FEATURES, "hidden": HIDDEN, "second": SECOND,
    "words": WORD_EVIDENCE, "ordinary": ORDINARY, "swaps": SWAP_EVIDENCE, "line": LINE_SUPPORT,
    "fall": STRICT_FALL, "novel fall": NOVEL_FALL, "ample": AMPLE, "evidence": EVIDENCE_SQUARED,
}  # fmt: skip


class Scorer:
    """The mean of some networks that were fitted apart, since each errs on other odd text.

    Each has two layers of rectified units, over the signed square roots of the features. Its
    weights are the first layer by feature, and then two rows for each encoding: as the wrong one,
    and as the right one. The second layer follows by unit, and the output, each with its bias.
    """

    def __init__(self, weights: memoryview, features: int, encodings: int) -> None:
        self.held, self.count = weights, features
        self.first_size = HIDDEN * (features + 2 * encodings)
        self.size = self.first_size + (HIDDEN + 2) * SECOND + 1
        self.networks = len(weights) // (4 * self.size)
        if not self.networks or len(weights) % (4 * self.size):
            raise ValueError("the model file does not fit this kernel; reinstall ungarble")
        self.weights = cython.cast(cython.p_const_float, address_of(weights))

    def ratio(
        self,
        features: cython.p_const_float,
        wrong: cython.int,
        right: cython.int,
        is_commonest: cython.bint,
    ) -> cython.float:
        used = cython.declare("int[FEATURES]")  # the features that are not 0
        roots = cython.declare("float[FEATURES]")
        count: cython.int = 0
        i: cython.int
        for i in range(self.count):
            used[count], roots[count] = i, copysignf(sqrtf(abs(features[i])), features[i])
            count += features[i] != 0
        total: cython.float = 0
        for i in range(self.networks):
            total += self.output(self.weights + i * self.size, used, roots, count, wrong, right)
            # One is enough where no repair will come of it, or its samples were the most.
            is_plain: cython.bint = is_commonest and total > 2 * CONCLUSIVE * (i + 1)
            if total < UNLIKELY * (i + 1) or not wrong or is_plain:
                return total / (i + 1)
        return total / self.networks

    def output(
        self,
        first: cython.p_const_float,
        used: cython.p_int,
        roots: cython.p_const_float,
        count: cython.int,
        wrong: cython.int,
        right: cython.int,
    ) -> cython.float:
        hidden = cython.declare("float[HIDDEN]")
        second = cython.declare("float[SECOND]")
        rows: cython.p_const_float = first + self.count * HIDDEN
        layer: cython.p_const_float = first + self.first_size
        i: cython.int
        k: cython.int
        # A part at a time stays in the processor's registers.
        number: cython.int
        for number in range(HIDDEN // SECOND):
            part: cython.int = number * SECOND
            for k in range(SECOND):
                second[k] = rows[2 * wrong * HIDDEN + part + k]
                second[k] += rows[(2 * right + 1) * HIDDEN + part + k]
            for i in range(count):
                row: cython.p_const_float = first + used[i] * HIDDEN + part
                for k in range(SECOND):
                    second[k] += roots[i] * row[k]
            for k in range(SECOND):
                hidden[part + k] = second[k]
        for k in range(SECOND):
            second[k] = layer[HIDDEN * SECOND + k]
        for i in range(HIDDEN):
            unit: cython.float = max(hidden[i], 0)
            for k in range(SECOND):
                second[k] += unit * layer[i * SECOND + k]
        last: cython.p_const_float = layer + (HIDDEN + 1) * SECOND
        ratio: cython.float = last[SECOND]
        for k in range(SECOND):
            ratio += last[k] * max(second[k], 0)
        return ratio


class Judge:
    """Holds one piece at a time, with room to try one misreading after another. For one thread."""

    def __dealloc__(self) -> None:
        free(self.costs)

    def prepare(
        self,
        judges: Sequence[Any],
        size: cython.Py_ssize_t,
        longest: cython.int,
    ) -> cython.void:
        """For `size` characters and ends of pieces, of which no piece has more than `longest`."""
        self.model, self.gate, self.scorer, self.vocabulary = judges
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

    def take_hints(self, prices: bytes, alphabet: bytes, unknown_cost: cython.float) -> cython.void:
        """The caller keeps the bytes."""
        self.passage.prices = cython.cast(
            cython.p_const_float, cython.cast(cython.p_const_uchar, prices)
        )
        self.unknown_cost = unknown_cost
        if alphabet:
            self.passage.alphabet = alphabet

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
            describe_line(self.model, passage, trial, self.features)
        shrink(self.model, passage, self.features)
        evidence: cython.float = min(self.features[WORD_EVIDENCE], self.features[SWAP_EVIDENCE])
        self.features[EVIDENCE_SQUARED] = evidence * abs(evidence)
        self.features[FALL_SQUARED] = self.features[STRICT_FALL] * abs(self.features[STRICT_FALL])
        is_commonest: cython.bint = trial.right.form == UTF8 and trial.wrong.row == WESTERN_ROW
        ratio: cython.float = self.scorer.ratio(
            self.features, trial.wrong.row, trial.right.row, is_commonest
        )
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
        return self.scorer.ratio(self.features, 0, 0, False)
