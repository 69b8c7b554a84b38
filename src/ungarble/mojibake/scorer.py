# cython: language_level=3
# mypy: warn-return-any=False
"""How much likelier a piece is as mojibake of a repair than as clean text.

The log of that ratio is a weighted sum of the falls in cost, plus the output of a small network
that sees all features and the two encodings. training/mojibake.py fits both. The result is held
near the evidence in words.
"""

from __future__ import annotations

import cython
from cython.cimports.libc.math import sqrtf
from cython.cimports.libc.string import memset
from cython.cimports.ungarble.kernel.network import address_of
from cython.cimports.ungarble.language.plausibility import Model
from cython.cimports.ungarble.mojibake.structs import (
    AMPLE,
    ASCENTS,
    ASCII_LETTERS,
    ASCII_NEIGHBOURS,
    CHANGED_WORDS,
    CHANGES,
    CONTEXT_COST,
    DAMAGE_COUNTS,
    DAMAGES,
    DOUBT,
    DOUBTFUL,
    EDGES,
    FEATURES,
    FOLDED,
    GAPS,
    HIDDEN,
    INVALID,
    INVALIDS,
    KNOWN_AFTER,
    LEAST_GAIN,
    LENGTH,
    LENIENT_FALL,
    LINE_SUPPORT,
    LONE_CHANGES,
    MIX,
    NEW_CAPITALS,
    NEW_COST,
    NEW_EAST_ASIAN,
    NEW_LETTERS,
    NEW_MARKS,
    NEW_NOT_LATIN,
    NEW_RARITY,
    NOVEL_CHANGES,
    NOVEL_FALL,
    OLD_CAPITALS,
    OLD_COST,
    OLD_LENIENT_COST,
    OLD_LETTERS,
    OLD_RARITY,
    ONE_SCRIPT,
    ORDINARY,
    PRICES,
    REPLACEMENT,
    SHRINKAGE,
    SPARED,
    STRICT_FALL,
    STRIPPED,
    STUTTERS,
    SUMS,
    SWAP_EVIDENCE,
    UNCHANGED,
    UTF8,
    WESTERN_ROW,
    WORD_EVIDENCE,
    WORST_NEW_COST,
    Passage,
    Trial,
    Unit,
    is_ascii_letter,
    test_and_set,
)

FALLS = cython.declare(cython.int, 3)  # the first features, which also count as they are
# The network levels off once it is sure, and trials that are won say nothing of what lies beyond.
# From there on, a share of the fall above SURE_FALL goes on ranking repairs and their rival.
LEVELLING = cython.declare(cython.float, 5)
RAMP = cython.declare(cython.float, 4)
SURE_FALL = cython.declare(cython.float, 50)
SURPLUS_SHARE = cython.declare(cython.float, 0.3)
RIVAL_SHARE = cython.declare(cython.float, 0.33)
REPEATS = cython.declare(cython.float, 3)  # times that the same fall counts there
# Training charges the network for claiming more than the evidence in words. On text unlike any
# sample it still may, so the excess counts only enough to keep repairs in their order.
BEYOND_EVIDENCE = cython.declare(cython.float, 0.2)
NO_EVIDENCE = cython.declare(cython.float, -2.5)  # only sure neighbours make up for this
SHAPE = {"features": FEATURES, "hidden": HIDDEN, "falls": FALLS, "prices": PRICES}
EVIDENCE = {
    "words": WORD_EVIDENCE, "ordinary": ORDINARY, "swaps": SWAP_EVIDENCE, "line": LINE_SUPPORT,
    "ample": AMPLE,
}  # fmt: skip

CONTEXT = cython.declare(cython.int, 4)  # characters whose cost a change can alter
USUAL_COST = cython.declare(cython.float, 3)  # of a character in clean text
# A longer piece is scored as a sample of this length: the network was trained on no more.
LONGEST = cython.declare(cython.float, 300)
# Evidence: of characters that stand alone, and of each other one in a word.
MENTION = cython.declare(cython.float, 4)
UNWRITTEN = cython.declare(cython.float, 16)  # the rarity of a character that no language has
IN_A_WORD = cython.declare(cython.float, 3.5)
# Less for Cyrillic that is read anew as Hebrew or Arabic: abbreviations such as ПнЗх spell words.
ABBREVIATED = cython.declare(cython.float, 1)
UPPER = cython.declare(cython.int, 2)
FIRST_NOT_LATIN = cython.declare(cython.uint, 0x370)
FIRST_EAST_ASIAN = cython.declare(cython.uint, 0x2E80)


class Scorer:
    """`weights` are rows of HIDDEN floats: one for each feature, the output's, and the falls'.

    `rows` has two for each encoding: as the wrong one, and as the right one.
    """

    def __init__(self, weights: memoryview, rows: memoryview, encodings: int) -> None:
        if (len(weights), len(rows)) != (4 * HIDDEN * (FEATURES + 2), 8 * HIDDEN * encodings):
            raise ValueError("the model file does not fit this kernel; reinstall ungarble")
        self.held = weights, rows
        self.weights = cython.cast(cython.p_const_float, address_of(weights))
        self.rows = cython.cast(cython.p_const_float, address_of(rows))

    def ratio(
        self, features: cython.p_const_float, wrong: cython.int, right: cython.int
    ) -> cython.float:
        hidden = cython.declare("float[HIDDEN]")
        i: cython.int
        k: cython.int
        for k in range(HIDDEN):
            hidden[k] = self.rows[2 * wrong * HIDDEN + k] + self.rows[(2 * right + 1) * HIDDEN + k]
        for i in range(FEATURES):
            if features[i]:
                root: cython.float = sqrtf(features[i]) if features[i] > 0 else -sqrtf(-features[i])
                for k in range(HIDDEN):
                    hidden[k] += root * self.weights[i * HIDDEN + k]
        output: cython.p_const_float = self.weights + FEATURES * HIDDEN
        ratio: cython.float = output[HIDDEN + FALLS]
        for k in range(HIDDEN):
            ratio += output[k] * max(hidden[k], 0)
        for i in range(FALLS):
            ratio += output[HIDDEN + i] * features[i]
        evidence: cython.float = min(features[WORD_EVIDENCE], features[SWAP_EVIDENCE])
        evidence = NO_EVIDENCE if features[ORDINARY] else evidence
        if wrong and evidence < min(ratio, AMPLE):
            ratio = evidence + (ratio - evidence) * BEYOND_EVIDENCE
        fall: cython.float = min(features[STRICT_FALL], REPEATS * features[NOVEL_FALL])
        sureness: cython.float = min(max((ratio - LEVELLING) / RAMP, 0), 1)
        if not wrong:
            sureness *= RIVAL_SHARE
        elif evidence <= LEVELLING + RAMP:
            sureness = 0
        return ratio + SURPLUS_SHARE * max(fall - SURE_FALL, 0) * sureness


def describe_piece(
    model: Model, passage: cython.pointer[Passage], features: cython.p_float
) -> cython.void:
    """The features of "garbled in some unknown way": a repair to text of the usual cost."""
    memset(features, 0, 4 * FEATURES)
    is_seen = cython.declare("unsigned char[512]")
    memset(is_seen, 0, 512)
    last: cython.ulonglong = 0
    i: cython.int
    for i in range(passage.count):
        code: cython.uint = passage.codes[i]
        if code >= 0x80 and code != REPLACEMENT:
            is_novel: cython.bint = not test_and_set(is_seen, (last << 21 | code) * MIX >> 52)
            features[STRICT_FALL] += passage.costs[i].strict - USUAL_COST
            features[LENIENT_FALL] += passage.costs[i].lenient - USUAL_COST
            features[NOVEL_FALL] += (passage.costs[i].lenient - USUAL_COST) * is_novel
            features[CHANGES] += 1
            features[NOVEL_CHANGES] += is_novel
            features[STUTTERS] += code == last
            features[ASCII_NEIGHBOURS] += is_ascii_letter(last)
            add_old(model, passage, i, features)
        last = code
    for i in range(OLD_COST, ASCII_NEIGHBOURS + 1):
        features[i] /= max(features[CHANGES], 1)


def describe_repair(
    model: Model, passage: cython.pointer[Passage], features: cython.p_float
) -> cython.void:
    """The features of the units that `path` marks."""
    memset(features, 0, 4 * FEATURES)
    is_seen = cython.declare("unsigned char[512]")
    memset(is_seen, 0, 512)
    features[UNCHANGED], features[LEAST_GAIN] = passage.unchanged, LONGEST
    old: cython.int = 0
    new: cython.int = 0
    last: cython.ulonglong = 0
    i: cython.int
    k: cython.int
    for i in range(passage.unit_count):
        unit: cython.pointer[Unit] = passage.units + i
        features[EDGES] += i > 0 and passage.path[i] != passage.path[i - 1]
        if not passage.path[i]:
            features[INVALIDS if unit.kind == INVALID else SPARED] += 1
            continue
        digest: cython.ulonglong = 0
        for k in range(unit.old_start, unit.old_end):
            digest = (digest + passage.codes[k]) * MIX
            add_old(model, passage, k, features)
        for k in range(unit.new_start, unit.new_end):
            add_new(model, passage, k, features)
        old, new = old + unit.old_end - unit.old_start, new + unit.new_end - unit.new_start
        before: cython.uint = passage.fresh[unit.new_start - 1] if unit.new_start else 0
        is_stutter: cython.bint = digest == last and (unit - 1).old_end == unit.old_start
        is_repeat: cython.bint = test_and_set(is_seen, (digest + before) * MIX >> 52) or is_stutter
        add_unit(model, passage, i, is_repeat, features)
        features[STUTTERS] += is_stutter
        features[ASCENTS] += is_ascent(passage, unit)
        last = digest
    for i in range(NEW_COST, NEW_EAST_ASIAN + 1):
        features[i] /= 1 if i == WORST_NEW_COST else max(new, 1)
    for i in range(OLD_COST, ASCII_NEIGHBOURS + 1):
        features[i] /= max(old if i <= OLD_CAPITALS else features[CHANGES], 1)
    features[NEW_CAPITALS] /= max(new, 1)
    features[SHRINKAGE] = new / cython.cast(cython.float, max(old, 1))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def add_old(
    model: Model, passage: cython.pointer[Passage], at: cython.int, features: cython.p_float
) -> cython.void:
    features[OLD_COST] += passage.costs[at].strict
    features[OLD_LENIENT_COST] += passage.costs[at].lenient
    features[OLD_RARITY] += model.rarity(passage.codes[at])
    features[OLD_LETTERS] += model.describe(passage.codes[at]).case != 0
    features[OLD_CAPITALS] += model.describe(passage.codes[at]).case == UPPER


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def add_new(
    model: Model, passage: cython.pointer[Passage], at: cython.int, features: cython.p_float
) -> cython.void:
    code: cython.uint = passage.fresh[at]
    is_letter: cython.bint = model.describe(code).case != 0
    features[NEW_COST] += passage.fresh_costs[at].strict
    features[WORST_NEW_COST] = max(features[WORST_NEW_COST], passage.fresh_costs[at].strict)
    features[NEW_RARITY] += model.rarity(code)
    features[NEW_LETTERS] += is_letter
    features[NEW_NOT_LATIN] += is_letter and code >= FIRST_NOT_LATIN and code >> 8 != 0x1E
    features[NEW_MARKS] += (
        0x250 <= code < FIRST_NOT_LATIN or code < 0xA0
    )  # phonetics, accents, controls
    features[NEW_CAPITALS] += model.describe(code).case == UPPER
    features[NEW_EAST_ASIAN] += code >= FIRST_EAST_ASIAN


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def add_unit(
    model: Model,
    passage: cython.pointer[Passage],
    i: cython.int,
    is_repeat: cython.bint,
    features: cython.p_float,
) -> cython.void:
    unit: cython.pointer[Unit] = passage.units + i
    end: cython.int = unit[1].old_start if i + 1 < passage.unit_count else passage.count + 1
    context: cython.int = min(end - unit.old_end, CONTEXT)
    k: cython.int
    for k in range(unit.old_start, unit.old_end + context):
        features[STRICT_FALL] += passage.costs[k].strict
        features[LENIENT_FALL] += passage.costs[k].lenient
        features[NOVEL_FALL] += passage.costs[k].lenient * (not is_repeat)
    for k in range(unit.new_start, unit.new_end + context):
        features[STRICT_FALL] -= passage.fresh_costs[k].strict
        features[LENIENT_FALL] -= passage.fresh_costs[k].lenient
        features[NOVEL_FALL] -= passage.fresh_costs[k].strict * (not is_repeat)
        features[CONTEXT_COST] += passage.fresh_costs[k].strict * (k >= unit.new_end)
    for k in range(DAMAGES if unit.damages else 0):
        features[DAMAGE_COUNTS + k] += unit.damages >> k & 1
    before: cython.uint = passage.fresh[unit.new_start - 1] if unit.new_start else 0
    after: cython.uint = passage.fresh[unit.new_end] if unit.new_end < passage.filled else 0
    features[ASCII_NEIGHBOURS] += is_ascii_letter(before) + is_ascii_letter(after)
    features[LONE_CHANGES] += not (model.describe(before).case or model.describe(after).case)
    features[CHANGES] += 1
    features[NOVEL_CHANGES] += not is_repeat
    features[CHANGED_WORDS + unit.known] += unit.letters * (not is_repeat)
    features[GAPS] += unit.kind >= DOUBTFUL
    features[LEAST_GAIN] = min(features[LEAST_GAIN], unit.gain)
    features[DOUBT] = max(features[DOUBT], 1 - unit.probability)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def is_ascent(passage: cython.pointer[Passage], unit: cython.pointer[Unit]) -> cython.bint:
    """A chart lists characters in order, and so does its misreading."""
    if unit == passage.units or not (unit - 1).new_end:
        return False
    step: cython.int = passage.fresh[unit.new_end - 1] - passage.fresh[(unit - 1).new_end - 1]
    return 0 < step <= 2


def shrink(model: Model, passage: cython.pointer[Passage], features: cython.p_float) -> cython.void:
    """Add the features that all repairs of a piece share, and bound the sums."""
    features[LENGTH] = passage.count
    script: cython.int = -1
    i: cython.int
    for i in range(passage.count):
        features[ASCII_LETTERS] += is_ascii_letter(passage.codes[i])
        if passage.codes[i] >= 0x80:
            group: cython.int = model.describe(passage.codes[i]).group
            script = group if script == -1 or script == group else -2
    features[ONE_SCRIPT] = script >= 0
    if passage.count <= LONGEST:
        return
    novel: cython.float = features[NOVEL_CHANGES]
    fall_of_each: cython.float = features[NOVEL_FALL] / max(novel, 1)
    for i in range(SUMS):
        features[i] *= LONGEST / passage.count
    features[NOVEL_CHANGES] = min(novel, features[CHANGES])  # a sample would repeat itself less
    features[NOVEL_FALL] = fall_of_each * features[NOVEL_CHANGES]


def describe_words(
    model: Model,
    passage: cython.pointer[Passage],
    trial: cython.pointer[Trial],
    features: cython.p_float,
) -> cython.void:
    """Whether the changed characters stand in words, and whether clean text is full of them."""
    is_commonest: cython.bint = trial.right.form == UTF8 and trial.wrong.row == WESTERN_ROW
    is_one_letter: cython.bint = features[NEW_NOT_LATIN] > 0 and features[NOVEL_CHANGES] <= 2
    if is_one_letter and features[LONE_CHANGES] == features[CHANGES] > REPEATS:
        return  # it stands alone, again and again
    i: cython.int
    for i in range(passage.unit_count):
        if passage.path[i] and not is_ordinary(passage, passage.units + i, is_commonest):
            features[WORD_EVIDENCE] = (
                AMPLE if is_commonest else min(in_words(model, passage), AMPLE)
            )
            return
    features[ORDINARY] = 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def in_words(model: Model, passage: cython.pointer[Passage]) -> cython.float:
    """Text may mention any letter, or repeat it, so only different characters in a word count.

    A Latin word is ample. Box drawing alone counts for half.
    """
    i: cython.int
    if (
        passage.unit_count == 1
        and passage.filled == 1
        and model.rarity(passage.fresh[0]) > UNWRITTEN
    ):
        return MENTION
    is_seen = cython.declare("unsigned char[128]")
    memset(is_seen, 0, 128)
    most: cython.float = MENTION
    is_all_frame: cython.bint = True
    k: cython.int
    for i in range(passage.unit_count):
        unit: cython.pointer[Unit] = passage.units + i
        before: cython.uint = passage.codes[unit.old_start - 1] if unit.old_start else 0
        after: cython.uint = passage.codes[unit.old_end] if unit.old_end < passage.count else 0
        if not passage.path[i] or unit.new_end == unit.new_start:
            most += IN_A_WORD * 6 * passage.path[i]  # a garbled BOM is never a mention
            continue
        is_quoted: cython.bint = before == after and before > 0x20
        is_control: cython.bint = passage.codes[unit.old_start] < 0xA0 and not is_quoted
        is_latin: cython.bint = is_ascii_letter(before) or is_ascii_letter(after)
        is_latin &= not FIRST_NOT_LATIN <= passage.fresh[unit.new_start] < 0x1E00
        if is_control or (is_latin and unit.old_end - unit.old_start < passage.count - 1):
            return AMPLE
        is_cyrillic: cython.bint = 0x410 <= passage.codes[unit.old_start] <= 0x44F
        is_abbreviated: cython.bint = is_cyrillic and 0x590 <= passage.fresh[unit.new_start] < 0x700
        # English has Greek letters between its words far more often than ideographs.
        is_greek: cython.bint = 0x391 <= passage.fresh[unit.new_start] <= 0x3C9
        most += (
            2
            * IN_A_WORD
            * (is_greek and passage.codes[unit.old_start] >= 0x4E00 and before == 0x20)
        )
        is_all_frame &= not (
            before == after == 0x20 and 0xA0 < passage.fresh[unit.new_start] <= 0xF7
        )
        is_sign: cython.bint = not model.describe(passage.fresh[unit.new_start]).case
        is_apart: cython.bint = before <= 0x20 and after <= 0x20 and before + after > 0
        most += IN_A_WORD * (is_sign and is_apart and unit.old_end - unit.old_start > 1)
        worth: cython.float = ABBREVIATED if is_abbreviated else IN_A_WORD
        for k in range(unit.old_start, unit.old_end):
            is_in_word: cython.bint = before >= 0x80 or after >= 0x80 or k > unit.old_start
            is_frame: cython.bint = 0x2500 <= passage.codes[k] < 0x2580
            is_all_frame &= is_frame
            most += worth * (is_in_word and not test_and_set(is_seen, passage.codes[k] & 0x3FF))
    return most / 2 - MENTION / 2 if is_all_frame else most


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def is_ordinary(
    passage: cython.pointer[Passage], unit: cython.pointer[Unit], is_commonest: cython.bint
) -> cython.bint:
    """Clean text has this all the time, so it is no evidence, however well its repair reads."""
    size: cython.int = unit.old_end - unit.old_start
    last: cython.uint = passage.codes[unit.old_end - 1]
    before: cython.uint = passage.codes[unit.old_start - 1] if unit.old_start else 0
    after: cython.uint = passage.codes[unit.old_end] if unit.old_end < passage.count else 0
    if unit.damages == 1 << STRIPPED:  # an "A" before a no-break space or a closing quote
        return last in (0xA0, 0xBB) and last == passage.fresh[unit.new_start]
    if unit.damages == 1 << FOLDED:  # any "o" or "a" may once have been º or ª
        return size == 2 and is_ascii_letter(last) and not is_commonest
    if size == 1 and before == after and before in (0x22, 0x27):  # as a program lists characters
        return True
    # A middle dot, an apostrophe or an ellipsis, unless it makes a known word.
    is_sign: cython.bint = size == 1 and last in (0xB7, 0x2018, 0x2019, 0x2026)
    return is_sign and is_ascii_letter(before) and not unit.known & KNOWN_AFTER


def fit_of_alphabet(model: Model, passage: cython.pointer[Passage]) -> cython.float:
    """1 if the repair alone keeps to the caller's language, -1 if the piece alone does, or 0."""
    has_letter: cython.bint = False
    old_fits: cython.bint = True
    new_fits: cython.bint = True
    i: cython.int
    k: cython.int
    for i in range(passage.unit_count):
        unit: cython.pointer[Unit] = passage.units + i
        for k in range(unit.old_start, unit.old_end if passage.path[i] else 0):
            old_fits &= is_native(passage, passage.codes[k])
        for k in range(unit.new_start, unit.new_end if passage.path[i] else 0):
            if model.describe(passage.fresh[k]).case:
                has_letter, new_fits = True, new_fits and is_native(passage, passage.fresh[k])
    return cython.cast(cython.int, has_letter and new_fits) - old_fits


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def is_native(passage: cython.pointer[Passage], code: cython.uint) -> cython.bint:
    return code < 0x80 or (code <= 0xFFFF and passage.alphabet[code >> 3] >> (code & 7) & 1 != 0)
