# cython: language_level=3
# mypy: warn-return-any=False
"""Write a piece back in one encoding, read it in another, and keep the spans that gain by it.

The two versions are cut into units that are whole characters in both. A garbled unit gains the
fall in its cost, each edge between garbled and clean units has a price, and the search that
detection uses finds the best division. A damaged unit never rides along with distant neighbours:
it must pay its own way, or touch a unit that is garbled.
"""

from __future__ import annotations

import cython
from cython.cimports.ungarble.kernel.viterbi import search
from cython.cimports.ungarble.language.plausibility import Model
from cython.cimports.ungarble.mojibake.bytewise import read_other, read_utf8, write
from cython.cimports.ungarble.mojibake.damage import price_of, restore, survey
from cython.cimports.ungarble.mojibake.structs import (
    COLLAPSED,
    DOUBTFUL,
    EDGE_AT_INVALID,
    EDGE_AT_WORD,
    EDGE_IN_WORD,
    GAP,
    INVALID,
    KNOWN_AFTER,
    KNOWN_BEFORE,
    KNOWN_WORD,
    LENIENCE,
    MIX,
    REPLACEMENT,
    RESTORED,
    SINGLE_BYTE,
    SOUND,
    SPACED,
    UTF8,
    UTF16_LE,
    WESTERN_ROW,
    Byte,
    Option,
    Passage,
    Reading,
    Table,
    Trial,
    Unit,
    code_after,
    code_before,
    is_ascii_letter,
    is_sequence,
)

BYTE_ORDER_MARK = cython.declare(cython.uint, 0xFEFF)
CONTEXT = cython.declare(cython.int, 4)  # characters whose cost a change can alter
IMPOSSIBLE = cython.declare(cython.float, 1e4)
# Double-byte text is valid UTF-8 here and there by chance, but in less than this share.
LEAST_VALID_SHARE = cython.declare(cython.float, 0.35)
LEAST_LONG_SHARE = cython.declare(cython.float, 0.5)
LONG_STRETCH = cython.declare(cython.int, 16)
# Neighbours may speak for a repair that loses this much by itself.
MOST_LOSS = cython.declare(cython.float, 8)
# With this gain a unit is no sound text, so it may become a gap though it stands alone.
SURELY_GARBLED = cython.declare(cython.float, 8)
# A lone letter that costs more than this is charged a share of the excess; a stray one, more.
UNLIKELY = cython.declare(cython.float, 10)
DOUBT = cython.declare(cython.float, 0.6)
STRAY = cython.declare(cython.float, 6)
FIRST_NOT_LATIN = cython.declare(cython.uint, 0x250)
FIRST_SIGN = cython.declare(cython.uint, 0x2000)
LOOK_CYRILLIC = cython.declare(cython.uint, 0x301862A)  # a, c, e, i, j, o, p, x, y: a bit for each
# A long piece of sound UTF-8 is judged by so many units, unless a character costs more than these.
SAMPLE = cython.declare(cython.int, 4)
RARE_ALONE = cython.declare(cython.float, 12)
RARE_IN_RUN = cython.declare(cython.float, 18)


def reread(
    model: Model, passage: cython.pointer[Passage], trial: cython.pointer[Trial]
) -> cython.bint:
    """Fill `units`. False if too little changes to be worth scoring."""
    passage.unit_count = 0
    if trial.right.form == UTF8 and not (trial.damages or may_be_utf8(passage, trial.wrong)):
        return False
    write(passage, trial.wrong)
    if trial.damages:
        survey(passage, trial)
    align(model, passage, trial)
    return is_promising(passage, trial)


def may_be_utf8(passage: cython.pointer[Passage], wrong: cython.pointer[Table]) -> cython.bint:
    """Most clean text does not even have the first two bytes of a character in UTF-8."""
    found: cython.bint = False
    before: cython.uint = 0
    i: cython.int
    if wrong.form == SINGLE_BYTE:
        for i in range(passage.count):
            byte: cython.uint = wrong.writes[passage.codes[i] & 0xFFFF]
            found, before = found | is_sequence(before, byte), byte
        return found
    write(passage, wrong)
    for i in range(passage.size):
        found |= is_sequence(passage.written[i].value, passage.written[i + 1].value)
    return found


def read_plainly(
    model: Model,
    passage: cython.pointer[Passage],
    wrong: cython.pointer[Table],
    text: cython.p_uint,
) -> cython.int:
    """All of a piece as UTF-8, and its length. 0 if some of it could be clean by chance.

    This is `reread`, `take_all` and `splice` in one loop, for the commonest case.
    """
    write(passage, wrong)
    written: cython.pointer[Byte] = passage.written
    has_word: cython.bint = False
    filled: cython.int = 0
    at: cython.int = 0
    while at < passage.size:
        text[filled] = written[at].value
        if written[at].value < 0x80:
            at, filled = at + 1, filled + 1
            continue
        reading: Reading = read_utf8(written + at)
        if reading.size == 1 or reading.code == BYTE_ORDER_MARK:
            return 0
        before: cython.uint = passage.codes[at - 1] if at else 0
        at += reading.size
        after: cython.uint = passage.codes[at] if at < passage.count else 0
        if is_remarkable(model, reading.code, before | after < 0x80, before, after):
            return 0
        has_word |= before >= 0x80 or is_ascii_letter(before)
        text[filled], filled = reading.code, filled + 1
    return filled * has_word


def weigh(
    model: Model,
    passage: cython.pointer[Passage],
    trial: cython.pointer[Trial],
    is_forced: cython.bint,
) -> cython.bint:
    """Set `path` for each unit that is garbled: if forced, all that can be. False if none is."""
    score(model, passage)
    is_wide: cython.bint = trial.wrong.form >= UTF16_LE
    model.score(passage.fresh, passage.filled, is_wide, passage.places, passage.fresh_costs)
    set_gains(passage, trial.right.form == UTF8)
    return divide(model, passage, trial, is_forced)


def take_all(
    model: Model, passage: cython.pointer[Passage], must_be_plain: cython.bint
) -> cython.bint:
    """Mark every unit as garbled. False if one is not sound, or else could be clean by chance."""
    has_word: cython.bint = not must_be_plain
    i: cython.int
    for i in range(passage.unit_count):
        unit: cython.pointer[Unit] = passage.units + i
        if unit.kind != SOUND or (must_be_plain and makes_remarkable(model, passage, unit)):
            return False
        passage.path[i] = True
        has_word |= not stands_alone(passage, unit) or (
            unit.old_start > 0 and is_ascii_letter(passage.codes[unit.old_start - 1])
        )
    return has_word and passage.unit_count > 0


def cut_to_sample(model: Model, passage: cython.pointer[Passage]) -> cython.bint:
    """Shorten a passage to its first units, if no later one could be clean text by chance."""
    if passage.unit_count <= SAMPLE + 1:
        return False
    i: cython.int
    for i in range(passage.unit_count):
        unit: cython.pointer[Unit] = passage.units + i
        if unit.kind != SOUND or (i >= SAMPLE and makes_remarkable(model, passage, unit)):
            return False
        passage.path[i] = True
    unit = passage.units + SAMPLE
    passage.count, passage.filled, passage.unit_count = unit.old_start, unit.new_start, SAMPLE
    return True


def makes_remarkable(
    model: Model, passage: cython.pointer[Passage], unit: cython.pointer[Unit]
) -> cython.bint:
    return unit.new_end > unit.new_start and is_remarkable(
        model,
        passage.fresh[unit.new_start],
        stands_alone(passage, unit),
        code_before(passage, unit),
        code_after(passage, unit),
    )


def is_remarkable(
    model: Model, code: cython.uint, is_alone: cython.bint, before: cython.uint, after: cython.uint
) -> cython.bint:
    """A rare character, or one that is not Latin and stands among Latin letters."""
    if is_alone:
        return model.rarity(code) > RARE_ALONE or is_stray(code, before, after)
    return model.rarity(code) > RARE_IN_RUN


def score(model: Model, passage: cython.pointer[Passage]) -> cython.void:
    if not passage.is_scored:
        model.score(passage.codes, passage.count, False, passage.places, passage.costs)
        passage.is_scored = True


def align(
    model: Model, passage: cython.pointer[Passage], trial: cython.pointer[Trial]
) -> cython.void:
    """Fill `fresh`, `shown` and `units` from `written`."""
    passage.filled = passage.unit_count = passage.unchanged = 0
    unit: Unit = Unit(0, 0, 0, 0, SOUND, 0, 1, 0, 0, 0, 0)
    follows: cython.bint = False
    at: cython.int = 0
    reading: Reading
    while at < passage.size:
        if trial.damages:
            reading = restore(model, passage, trial, at, follows)
        elif trial.right.form == UTF8:
            reading = read_utf8(passage.written + at)
        else:
            reading = read_other(passage.written + at, trial.wrong, trial.right)
        if trial.wrong.form >= UTF16_LE and is_control(reading.code):
            reading.kind = INVALID if reading.code or at + 1 < passage.size else reading.kind
            reading.code = BYTE_ORDER_MARK  # a last NUL is padding
        at += reading.size
        unit.kind, unit.damages = max(unit.kind, reading.kind), unit.damages | reading.damages
        unit.probability *= reading.probability
        if reading.code != BYTE_ORDER_MARK:
            append(passage, reading.code, REPLACEMENT if reading.kind == DOUBTFUL else reading.code)
        if reading.tail:
            append(passage, reading.tail, reading.tail)
        at += unit.kind == INVALID and passage.written[at].starts < 0
        if passage.written[at].starts >= 0:
            unit.old_end = passage.written[at].starts
            follows = close(passage, cython.address(unit)) and not reading.tail
            unit = Unit(unit.old_end, 0, passage.filled, 0, SOUND, 0, 1, 0, 0, 0, 0)


def append(passage: cython.pointer[Passage], fresh: cython.uint, shown: cython.uint) -> cython.void:
    passage.fresh[passage.filled], passage.shown[passage.filled] = fresh, shown
    passage.filled += 1


def close(passage: cython.pointer[Passage], unit: cython.pointer[Unit]) -> cython.bint:
    """List a unit unless it stays the same. True if it changes."""
    code: cython.uint = passage.codes[unit.old_start]
    made: cython.int = passage.filled - unit.new_start
    if (
        unit.kind == SOUND
        and made == 1 == unit.old_end - unit.old_start
        and passage.fresh[unit.new_start] == code
    ):
        passage.unchanged += code >= 0x80
        return False
    if not made and unit.old_start > 0 and unit.old_end < passage.count:
        before: cython.uint = passage.codes[unit.old_start - 1]
        if before == passage.codes[unit.old_end] and (before == 0x22 or before == 0x27):
            unit.kind = INVALID  # a garbled BOM, alone in quotes, is what a program looks for
    i: cython.int
    if unit.kind == INVALID:
        passage.filled = unit.new_start
        for i in range(unit.old_start, unit.old_end):
            append(passage, passage.codes[i], passage.codes[i])
    unit.new_end = passage.filled
    passage.units[passage.unit_count] = unit[0]
    passage.unit_count += 1
    return unit.kind != INVALID


def is_control(code: cython.uint) -> cython.bint:
    return code == 0x7F or (code < 0x20 and code != 9 and code != 10 and code != 13)


def is_promising(passage: cython.pointer[Passage], trial: cython.pointer[Trial]) -> cython.bint:
    """Does enough change to be worth scoring? The commonest misreading needs least."""
    changes: cython.int = 0
    damages: cython.int = 0
    valid: cython.int = 0
    near: cython.int = 0
    has_apart: cython.bint = False
    i: cython.int
    for i in range(passage.unit_count):
        unit: cython.pointer[Unit] = passage.units + i
        changes += unit.kind < GAP
        is_by_invalid: cython.bint = (
            i > 0 and (unit - 1).kind == INVALID and (unit - 1).old_end == unit.old_start
        )
        has_apart |= (
            unit.kind < GAP
            and not is_by_invalid
            and (
                i + 1 == passage.unit_count
                or unit[1].kind != INVALID
                or unit[1].old_start != unit.old_end
            )
        )
        damages |= unit.damages * (unit.kind != INVALID)
        if unit.old_end > passage.suspect_start and unit.old_start < passage.suspect_end:
            near += unit.old_end - unit.old_start
            valid += (unit.old_end - unit.old_start) * (unit.kind < GAP)
    if not changes or (trial.damages and not damages):
        return False
    if not near and trial.right.region and trial.wrong.row == WESTERN_ROW:
        return changes == passage.unit_count  # the worst stretch is a letter that both pages have
    is_commonest: cython.bint = trial.right.form == UTF8 and trial.wrong.row == WESTERN_ROW
    share: cython.float = LEAST_VALID_SHARE if near < LONG_STRETCH else LEAST_LONG_SHARE
    return (is_commonest and has_apart and near < LONG_STRETCH) or valid >= max(1, share * near)


def set_gains(passage: cython.pointer[Passage], is_utf8: cython.bint) -> cython.void:
    """Set the gain of each unit, with that of the characters whose context it is."""
    lenience: cython.float = passage.prices[LENIENCE]
    i: cython.int
    k: cython.int
    for i in range(passage.unit_count):
        unit: cython.pointer[Unit] = passage.units + i
        end: cython.int = unit[1].old_start if i + 1 < passage.unit_count else passage.count + 1
        context: cython.int = min(end - unit.old_end, CONTEXT)
        gain: cython.float = -price_of(passage, unit.damages)
        for k in range(unit.old_start, unit.old_end + context):
            gain += lenience * passage.costs[k].lenient + (1 - lenience) * passage.costs[k].strict
        if not is_utf8:
            gain += passage.prices[KNOWN_WORD] * (
                cython.cast(cython.int, unit.known == KNOWN_AFTER) - (unit.known == KNOWN_BEFORE)
            )
        is_alone: cython.bint = stands_alone(passage, unit)
        if is_alone and unit.new_end > unit.new_start:
            gain -= doubt(passage, unit)
        for k in range(unit.new_start, unit.new_end + context):
            # A run of valid UTF-8 is evidence. Any bytes are valid in a legacy encoding, so its
            # reading must stand as language.
            is_vouched: cython.bint = (
                is_utf8 and not is_alone and unit.kind == SOUND and k < unit.new_end
            )
            gain -= passage.fresh_costs[k].lenient if is_vouched else passage.fresh_costs[k].strict
        unit.gain = min(gain, 0) if unit.kind == GAP else gain


def stands_alone(passage: cython.pointer[Passage], unit: cython.pointer[Unit]) -> cython.bint:
    """No other unit touches it."""
    if unit != passage.units and (unit - 1).old_end == unit.old_start:
        return False
    return unit + 1 == passage.units + passage.unit_count or unit[1].old_start != unit.old_end


def doubt(passage: cython.pointer[Passage], unit: cython.pointer[Unit]) -> cython.float:
    """Where both readings of a lone character are unlikely, the text should stay."""
    is_sign: cython.bint = passage.fresh[unit.new_start] >= FIRST_SIGN
    excess: cython.float = passage.fresh_costs[unit.new_start].strict - UNLIKELY
    before: cython.uint = code_before(passage, unit)
    after: cython.uint = code_after(passage, unit)
    return STRAY * is_stray(passage.fresh[unit.new_start], before, after) + (
        0 if is_sign else DOUBT * max(excess, 0)
    )


def is_stray(code: cython.uint, before: cython.uint, after: cython.uint) -> cython.bint:
    """It is a letter that is not Latin, beside one that can only be."""
    if not FIRST_NOT_LATIN <= code < 0x1E00:
        return False
    if is_ascii_letter(before) and not LOOK_CYRILLIC >> (before & 0x1F) & 1:
        return True
    return is_ascii_letter(after) and not LOOK_CYRILLIC >> (after & 0x1F) & 1


def is_borne_out(passage: cython.pointer[Passage], i: cython.int) -> cython.bint:
    """Is there reason to take a damaged unit for mojibake at all?"""
    unit: cython.pointer[Unit] = passage.units + i
    if unit.gain > (0 if unit.kind == RESTORED else SURELY_GARBLED):
        return True
    if i and (unit - 1).old_end == unit.old_start and (unit - 1).kind != INVALID:
        return True
    if i + 1 < passage.unit_count and unit[1].old_start == unit.old_end and unit[1].kind == SOUND:
        return True
    k: cython.int = unit.old_start
    while k < unit.old_end and passage.codes[k] != REPLACEMENT:
        k += 1
    return k < unit.old_end


def divide(
    model: Model,
    passage: cython.pointer[Passage],
    trial: cython.pointer[Trial],
    is_forced: cython.bint,
) -> cython.bint:
    count: cython.int = passage.unit_count
    costs: cython.p_float = passage.lattice
    edges: cython.p_float = costs + 2 * count
    prices: cython.p_const_float = passage.prices + (0 if trial.right.form == UTF8 else 3)
    whole: cython.float = 0
    least: cython.float = 0
    i: cython.int
    for i in range(count):
        unit: cython.pointer[Unit] = passage.units + i
        if SOUND < unit.kind < INVALID and not is_borne_out(passage, i):
            unit.kind = INVALID
        gain: cython.float = -IMPOSSIBLE if unit.kind == INVALID else unit.gain
        costs[2 * i], costs[2 * i + 1] = 0, -gain
        edges[i] = prices[edge_before(model, passage, unit, trial.right.form == UTF8)] if i else 0
        whole, least = whole + gain, min(least, gain)
    if least < 0 and not is_forced:
        search(costs, edges, count, 2, passage.path, edges + count)
    else:
        for i in range(count):
            passage.path[i] = passage.units[i].kind != INVALID
    for i in range(count):
        if passage.path[i] and passage.units[i].kind < GAP:
            return True
    for i in range(count):
        passage.path[i] = True
    return whole > -MOST_LOSS


def edge_before(
    model: Model, passage: cython.pointer[Passage], unit: cython.pointer[Unit], is_utf8: cython.bint
) -> cython.int:
    """A code page garbles whole words, so a letter that it lacks does not make an edge cheap."""
    is_at_word: cython.bint = False
    k: cython.int
    for k in range((unit - 1).old_end, unit.old_start):
        is_at_word |= passage.codes[k] < 0x80 and not is_ascii_letter(passage.codes[k])
    invalid: cython.pointer[Unit] = unit if unit.kind == INVALID else unit - 1
    is_letter: cython.bint = model.describe(passage.codes[invalid.old_start]).case != 0
    if invalid.kind == INVALID and (is_at_word or is_utf8 or not is_letter):
        return EDGE_AT_INVALID
    return EDGE_AT_WORD if is_at_word else EDGE_IN_WORD


def splice(
    passage: cython.pointer[Passage], option: cython.pointer[Option], text: cython.p_uint
) -> cython.void:
    """Write the piece with its garbled units read anew, and count what that does."""
    filled: cython.int = 0
    done: cython.int = 0
    i: cython.int
    for i in range(passage.unit_count):
        unit: cython.pointer[Unit] = passage.units + i
        if not passage.path[i]:
            option.spared += 1
            continue
        if not done:
            option.old_start = option.new_start = unit.old_start
        filled += copy(text + filled, passage.codes + done, unit.old_start - done)
        filled += copy(text + filled, passage.shown + unit.new_start, unit.new_end - unit.new_start)
        option.old_end = done = unit.old_end
        option.new_end = filled
        option.gaps += unit.kind >= DOUBTFUL
        if unit.kind == RESTORED:
            option.inferred += unit.damages & ~(1 << SPACED | 1 << COLLAPSED) != 0
            option.certainty = min(option.certainty, unit.probability)
    option.length = filled + copy(text + filled, passage.codes + done, passage.count - done)
    for i in range(option.length):
        option.digest = (option.digest ^ option.digest >> 29 ^ text[i]) * MIX
    option.digest |= 1


def copy(target: cython.p_uint, source: cython.p_const_uint, count: cython.int) -> cython.int:
    i: cython.int
    for i in range(count):
        target[i] = source[i]
    return count
