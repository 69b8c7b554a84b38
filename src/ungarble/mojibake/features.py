# cython: language_level=3
# mypy: warn-return-any=False
"""What the scorer knows of a repair: its costs, its characters and its words.

Most features see a few letters around each change. Those of evidence say how far whole words bear
it out. Text may mention any letter, and any language may swap one accent for another, so neither
counts for much.
"""

from __future__ import annotations

import cython
from cython.cimports.libc.string import memset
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
    INVALID,
    INVALIDS,
    KNOWN_AFTER,
    KNOWN_BEFORE,
    KNOWN_SHARE,
    LEAST_GAIN,
    LENGTH,
    LENIENT_FALL,
    LINE_AGREEMENT,
    LINE_SUPPORT,
    LINE_WORDS,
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
    PLACEHOLDERS,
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
    code_after,
    code_before,
    is_ascii_letter,
    is_latin_code,
    test_and_set,
)

REPEATS = cython.declare(cython.float, 3)  # a letter that stands alone more often is no word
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
# Evidence. The rest of the line gives so much for each letter in words of the right region.
FOR_A_LETTER = cython.declare(cython.float, 0.25)
MOST_FOR_A_LINE = cython.declare(cython.float, 5)
# That of a swap of letters: to begin with; for each known word that it makes;
# and less if that word is short, or only an accent of it changes, for languages share such words
# (Friulian "atribût", Latvian "atribūt").
ANY_SWAP = cython.declare(cython.float, 4.5)
WHOLE_WORD = cython.declare(cython.float, 6)
KINDRED_WORD = cython.declare(cython.float, 2.5)
OTHER_LETTER = cython.declare(cython.float, 2)  # for each in unknown words that is quite another
# And for each sign, or letter of another script or case, that becomes a Latin letter.
INTRUDER = cython.declare(cython.float, 9)
PLACEHOLDER = cython.declare(cython.uint, 0xBF)  # Oracle writes ¿ for any letter that it loses
# The letter under the accent of each character from U+00C0 to U+017F.
BASES = cython.declare(
    cython.p_const_char,
    b"aaaaaa-ceeeeiiii-nooooo--uuuuy--aaaaaa-ceeeeiiii-nooooo--uuuuy-y"
    b"aaaaaaccccccccdd--eeeeeeeeeegggggggghh--iiiiiiiii---jjkk-llllll-"
    b"---nnnnnn---oooooo--rrrrrrsssssssstttt--uuuuuuuuuuuuwwyyyzzzzzz-",
)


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
    for i in range(PLACEHOLDERS, KNOWN_SHARE + 1):
        features[i] /= max(features[CHANGES], 1)
    features[SHRINKAGE] = new / cython.cast(cython.float, max(old, 1))


def add_old(
    model: Model, passage: cython.pointer[Passage], at: cython.int, features: cython.p_float
) -> cython.void:
    features[OLD_COST] += passage.costs[at].strict
    features[OLD_LENIENT_COST] += passage.costs[at].lenient
    features[OLD_RARITY] += model.rarity(passage.codes[at])
    features[OLD_LETTERS] += model.describe(passage.codes[at]).case != 0
    features[OLD_CAPITALS] += model.describe(passage.codes[at]).case == UPPER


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
    features[PLACEHOLDERS] += passage.codes[unit.old_start] == PLACEHOLDER
    features[KNOWN_SHARE] += unit.known == KNOWN_AFTER
    features[NOVEL_CHANGES] += not is_repeat
    features[CHANGED_WORDS + unit.known] += unit.letters * (not is_repeat)
    features[GAPS] += unit.kind >= DOUBTFUL
    features[LEAST_GAIN] = min(features[LEAST_GAIN], unit.gain)
    features[DOUBT] = max(features[DOUBT], 1 - unit.probability)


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
                AMPLE if is_commonest else min(in_words(model, passage, trial), AMPLE)
            )
            return
    features[ORDINARY] = 1


def in_words(
    model: Model, passage: cython.pointer[Passage], trial: cython.pointer[Trial]
) -> cython.float:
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
        before: cython.uint = code_before(passage, unit)
        after: cython.uint = code_after(passage, unit)
        if not passage.path[i] or unit.new_end == unit.new_start:
            most += IN_A_WORD * 6 * passage.path[i]  # a garbled BOM is never a mention
            continue
        is_quoted: cython.bint = before == after and before > 0x20
        last: cython.uint = passage.codes[unit.old_end - 1]
        is_control: cython.bint = passage.codes[unit.old_start] < 0xA0 or 0x80 <= last < 0xA0
        is_control &= not is_quoted
        is_latin: cython.bint = is_ascii_letter(before) or is_ascii_letter(after)
        is_latin &= not FIRST_NOT_LATIN <= passage.fresh[unit.new_start] < 0x1E00
        is_latin &= not 0x3040 <= passage.fresh[unit.new_start] < 0xD800 or trial.right.form == UTF8
        if is_control or (is_latin and unit.old_end - unit.old_start < passage.count - 1):
            return AMPLE
        is_cyrillic: cython.bint = 0x410 <= passage.codes[unit.old_start] <= 0x44F
        is_cyrillic &= trial.right.form != UTF8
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


def is_ordinary(
    passage: cython.pointer[Passage], unit: cython.pointer[Unit], is_commonest: cython.bint
) -> cython.bint:
    """Clean text has this all the time, so it is no evidence, however well its repair reads."""
    size: cython.int = unit.old_end - unit.old_start
    last: cython.uint = passage.codes[unit.old_end - 1]
    before: cython.uint = code_before(passage, unit)
    after: cython.uint = code_after(passage, unit)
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


def is_native(passage: cython.pointer[Passage], code: cython.uint) -> cython.bint:
    return code < 0x80 or (code <= 0xFFFF and passage.alphabet[code >> 3] >> (code & 7) & 1 != 0)


def describe_line(
    model: Model,
    passage: cython.pointer[Passage],
    trial: cython.pointer[Trial],
    features: cython.p_float,
) -> cython.void:
    """For Latin text that may have been read in the wrong Latin code page."""
    features[LINE_AGREEMENT] = agreement(features) * (trial.right.region != trial.wrong.region)
    features[LINE_SUPPORT] = support_of_line(trial, features)
    features[SWAP_EVIDENCE] = evidence_of_swaps(model, passage, trial, features)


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
    """Less than ample if a repair only swaps single characters for Latin letters.

    It is unattested if it makes no known word but short ones, and is also rare, or partial, or
    only of accents.
    """
    most: cython.float = ANY_SWAP + 2 * agreement(features)
    has_known: cython.bint = False
    has_other: cython.bint = False
    has_intruder: cython.bint = False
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
        if not (is_latin_code(new) and model.describe(new).case) or old < 0xA0:
            return AMPLE
        if not is_latin_code(old) or model.describe(old).case != model.describe(new).case:
            most += INTRUDER * (not test_and_set(is_seen, old & 0xFF))
            most += KINDRED_WORD * (unit.is_first and unit.known == KNOWN_AFTER)
            has_intruder = True
            continue
        is_kindred: cython.bint = max(old, new) < 0x180 and BASES[old - 0xC0] != 0x2D
        is_kindred = is_kindred and BASES[old - 0xC0] == BASES[new - 0xC0]
        if unit.known == KNOWN_AFTER:
            worth: cython.float = max(
                KINDRED_WORD if is_kindred or is_short else WHOLE_WORD, credit
            )
            most, credit = most + worth - credit, worth
            has_known |= not is_short
        elif not is_kindred:
            most += OTHER_LETTER * (not test_and_set(is_seen, old & 0xFF))
            has_other = True
    is_telling: cython.bint = has_other and trial.wrong.row == WESTERN_ROW and not features[SPARED]
    passage.is_unattested = not (has_known or is_telling or has_intruder)
    if (
        passage.unit_count == 1
        and is_short
        and not has_intruder
        and passage.codes[passage.units.old_start] < 0xDF
    ):
        return min(most, ANY_SWAP + KINDRED_WORD)  # a short name, which the line says nothing of
    return min(most, AMPLE)


def agreement(features: cython.p_const_float) -> cython.float:
    """How much of the line is in a language of the right region, beyond what is not."""
    words: cython.p_const_float = features + LINE_WORDS
    either: cython.float = words[KNOWN_BEFORE + KNOWN_AFTER] - words[0]
    return FOR_A_LETTER * max(words[KNOWN_AFTER] - words[KNOWN_BEFORE] / 2 + either / 2, 0)
