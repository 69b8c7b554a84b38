# cython: language_level=3
# mypy: warn-return-any=False
"""The scorer's features for Latin text that may have been read in the wrong Latin code page.

Its other features see a few letters around each change, and these see the sentence. Any language
may swap one accent for another, so there only known words are evidence.
"""

from __future__ import annotations

import cython
from cython.cimports.libc.string import memset
from cython.cimports.ungarble.language.plausibility import Model
from cython.cimports.ungarble.mojibake.structs import (
    AMPLE,
    CHANGED_WORDS,
    INVALIDS,
    KNOWN_AFTER,
    KNOWN_BEFORE,
    LINE_WORDS,
    SPARED,
    WESTERN_ROW,
    Passage,
    Trial,
    Unit,
    is_latin_code,
    test_and_set,
)

# Evidence. The rest of the line gives so much for each letter in words of the right region.
FOR_A_LETTER = cython.declare(cython.float, 0.25)
MOST_FOR_A_LINE = cython.declare(cython.float, 5)
# That of a swap of letters: to begin with; for each known word that it makes;
# and less if that word is short, or only an accent of it changes, for languages share such words
# (Friulian "atribût", Latvian "atribūt").
ANY_SWAP = cython.declare(cython.float, 4.5)
KNOWN_WORD = cython.declare(cython.float, 6)
KINDRED_WORD = cython.declare(cython.float, 2.5)
OTHER_LETTER = cython.declare(cython.float, 2)  # for each in unknown words that is quite another
PLACEHOLDER = cython.declare(cython.uint, 0xBF)  # Oracle writes ¿ for any letter that it loses
FILLED_WORD = cython.declare(cython.float, 9)  # for each word where that makes a known one, or not
# The letter under the accent of each character from U+00C0 to U+017F.
BASES = cython.declare(
    cython.p_const_char,
    b"aaaaaa-ceeeeiiii-nooooo--uuuuy--aaaaaa-ceeeeiiii-nooooo--uuuuy-y"
    b"aaaaaaccccccccdd--eeeeeeeeeegggggggghh--iiiiiiiii---jjkk-llllll-"
    b"---nnnnnn---oooooo--rrrrrrsssssssstttt--uuuuuuuuuuuuwwyyyzzzzzz-",
)


def support_of_line(trial: cython.pointer[Trial], features: cython.p_const_float) -> cython.float:
    """What the ASCII words add to a repair that takes a whole Western line to another region."""
    if trial.wrong.row != WESTERN_ROW or trial.right.region == trial.wrong.region:
        return 0
    if features[SPARED] or features[INVALIDS] or features[CHANGED_WORDS + KNOWN_BEFORE]:
        return 0
    share: cython.float = 1 if features[CHANGED_WORDS + KNOWN_AFTER] > 1 else 0.5
    return share * min(agreement(features), MOST_FOR_A_LINE)


def evidence_of_swaps(
    model: Model,
    passage: cython.pointer[Passage],
    trial: cython.pointer[Trial],
    features: cython.p_const_float,
) -> cython.float:
    """Less than ample if a repair only swaps Latin letters for others of their case.

    It is unattested if it makes no known word but short ones, and is also rare, or partial, or
    only of accents.
    """
    if swaps_only_placeholders(passage):
        by_line: cython.float = 2 * agreement(features) * (trial.right.region != trial.wrong.region)
        return min(evidence_of_placeholders(passage) + by_line, AMPLE)
    most: cython.float = ANY_SWAP + 2 * agreement(features)
    has_known: cython.bint = False
    has_other: cython.bint = False
    is_seen = cython.declare("unsigned char[32]")
    memset(is_seen, 0, 32)
    credit: cython.float = 0  # that the current word has had
    is_short: cython.bint = False
    i: cython.int
    for i in range(passage.unit_count):
        unit: cython.pointer[Unit] = passage.units + i
        if unit.is_first:
            credit, is_short = 0, unit.letters <= 1
        if not passage.path[i]:
            most -= KINDRED_WORD * (unit.is_first and unit.known == KNOWN_BEFORE)
            continue
        if unit.old_end - unit.old_start != 1 or unit.new_end - unit.new_start != 1:
            return AMPLE
        old: cython.uint = passage.codes[unit.old_start]
        new: cython.uint = passage.fresh[unit.new_start]
        if not (is_latin_code(old) and is_latin_code(new)):
            return AMPLE
        if model.describe(old).case != model.describe(new).case:
            return AMPLE
        is_kindred: cython.bint = max(old, new) < 0x180 and BASES[old - 0xC0] != 0x2D
        is_kindred = is_kindred and BASES[old - 0xC0] == BASES[new - 0xC0]
        if unit.known == KNOWN_AFTER:
            worth: cython.float = max(
                KINDRED_WORD if is_kindred or is_short else KNOWN_WORD, credit
            )
            most, credit = most + worth - credit, worth
            has_known |= not is_short
        elif not is_kindred:
            most += OTHER_LETTER * (not test_and_set(is_seen, old & 0xFF))
            has_other = True
    is_telling: cython.bint = has_other and trial.wrong.row == WESTERN_ROW and not features[SPARED]
    passage.is_unattested = not (has_known or is_telling)
    if passage.unit_count == 1 and is_short and passage.codes[passage.units.old_start] < 0xDF:
        return min(most, ANY_SWAP + KINDRED_WORD)  # a short name, which the line says nothing of
    return min(most, AMPLE)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def swaps_only_placeholders(passage: cython.pointer[Passage]) -> cython.bint:
    i: cython.int
    for i in range(passage.unit_count):
        unit: cython.pointer[Unit] = passage.units + i
        if unit.old_end - unit.old_start != 1 or passage.codes[unit.old_start] != PLACEHOLDER:
            return False
    return True


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def evidence_of_placeholders(passage: cython.pointer[Passage]) -> cython.float:
    """Any letter reads better than a placeholder. Only if it makes known words is it the one."""
    balance: cython.float = 0
    i: cython.int
    for i in range(passage.unit_count):
        unit: cython.pointer[Unit] = passage.units + i
        if unit.is_first:
            balance += FILLED_WORD if unit.known == KNOWN_AFTER else -FILLED_WORD
    passage.is_unattested = balance <= 0
    return balance


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def agreement(features: cython.p_const_float) -> cython.float:
    """How much of the line is in a language of the right region, beyond what is not."""
    words: cython.p_const_float = features + LINE_WORDS
    either: cython.float = words[KNOWN_BEFORE + KNOWN_AFTER] - words[0]
    return FOR_A_LETTER * max(words[KNOWN_AFTER] - words[KNOWN_BEFORE] / 2 + either / 2, 0)
