# cython: language_level=3
# mypy: warn-return-any=False
"""Read a character of UTF-8 whose mojibake was damaged afterwards.

What is left of the character allows a set of values for each byte. The commonest characters
that fit are scored in their context, and the best is taken if it is likely enough.
"""

from __future__ import annotations

import cython
from cython.cimports.libc.math import expf
from cython.cimports.libc.string import memset
from cython.cimports.ungarble.language.plausibility import Model
from cython.cimports.ungarble.language.structs import Cost
from cython.cimports.ungarble.mojibake.bytewise import read_utf8
from cython.cimports.ungarble.mojibake.structs import (
    AFTER,
    BEFORE,
    BEHEADED,
    COLLAPSED,
    DAMAGES,
    DOUBTFUL,
    DROPPED,
    FOLDED,
    GAP,
    GUESSES,
    MARKED,
    MULTI_BYTE,
    PAST_END,
    RECASED,
    REPLACEMENT,
    RESTORED,
    SOUND,
    SPACE,
    SPACED,
    STRAIGHTENED,
    WINDOW,  # noqa: F401 (the size of an array)
    Alias,
    Byte,
    Guesses,
    Passage,
    Reading,
    Remains,
    Trial,
    Ways,
    is_mark,
    is_trail,
)

LIKELY = cython.declare(cython.float, 0.6)  # a less probable guess is shown as a gap
MOST_FITS = cython.declare(cython.int, 300)  # with more, no context could choose
RAREST = cython.declare(cython.float, 17)  # the cost of a character that is hardly ever written

FAVOURITE = cython.declare(cython.float, 7)  # and that of a favourite emoji
CAPITALS = cython.declare(cython.float, 4)  # and of a small letter just before a capital

ANY = cython.declare(cython.ulonglong, 0xFFFFFFFFFFFFFFFF)
C1 = cython.declare(cython.ulonglong, 0xFFFFFFFF)  # lost as control characters of Latin-1
ONE = cython.declare(cython.ulonglong, 1)
# The first bytes of Western letters and of punctuation, and the second of common punctuation.
WESTERN_LEAD = cython.declare(cython.int, 0xC3)
PUNCTUATION_LEAD = cython.declare(cython.int, 0xE2)
PUNCTUATION_TRAILS = cython.declare(cython.ulonglong, 0b1010101)
SOFT_HYPHEN = cython.declare(cython.int, 0xAD)  # invisible, so it is often dropped
DINGBAT_TRAILS = cython.declare(cython.ulonglong, 0x200020000000)
EN_DASH = cython.declare(cython.uint, 0x2013)
# Windows reads a bad Shift_JIS sequence as a middle dot.
MIDDLE_DOT = cython.declare(cython.uint, 0x30FB)


def survey(passage: cython.pointer[Passage], trial: cython.pointer[Trial]) -> cython.void:
    """Find what the piece has not suffered: a text that still has "™" was not normalised."""
    passage.ruled_out, passage.suffered, passage.has_c1 = 0, 0, False
    passage.has_soft_hyphen = trial.wrong.writes[SOFT_HYPHEN] != SOFT_HYPHEN
    i: cython.int
    for i in range(passage.size):
        byte: cython.pointer[Byte] = passage.written + i
        if byte.value <= 0xFF and byte.starts >= 0 and byte[1].starts >= 0:
            passage.ruled_out |= trial.damages.survivors[byte.value]
            passage.has_c1 |= 0x80 <= byte.value < 0xA0
            passage.has_soft_hyphen |= byte.value == SOFT_HYPHEN


def price_of(passage: cython.pointer[Passage], damages: cython.int) -> cython.float:
    price: cython.float = 0
    damage: cython.int
    for damage in range(DAMAGES if damages else 0):
        price += passage.prices[damage] * (damages >> damage & 1)
    return price


def restore(
    model: Model,
    passage: cython.pointer[Passage],
    trial: cython.pointer[Trial],
    at: cython.int,
    follows: cython.bint,
) -> Reading:
    """The character at a byte. `follows`: a garbled character ends just before it."""
    byte: cython.pointer[Byte] = passage.written + at
    sound: Reading = read_utf8(byte)
    is_multi: cython.bint = trial.wrong.form == MULTI_BYTE
    if is_multi and (marks := marks_at(passage, trial, byte)) and is_trail(byte[marks].value):
        return gap(byte, marks)
    held = cython.declare(Ways)
    ways: cython.pointer[Remains] = held.ways
    count: cython.int = find_remains(passage, trial, byte, ways)
    remains: cython.pointer[Remains] = ways
    if not count or (sound.size >= max(2, remains.size) and not (is_multi and remains.damages)):
        return sound
    if is_multi and remains.damages >> MARKED & 1 and is_trail(byte[remains.size].value):
        return gap(byte, remains.size)
    is_anchored: cython.bint = follows or read_utf8(byte + remains.size).size > 1
    is_common: cython.bint = byte.value == WESTERN_LEAD or byte.value == PUNCTUATION_LEAD
    if is_multi or (byte[remains.size].value == PAST_END and not remains.last):
        remains.lost = ANY if is_anchored or remains.intact else 0
    elif not (is_anchored or is_common or remains.intact):
        remains.lost = trial.damages.undefined if remains.length == 2 and byte.value < 0xC6 else 0
    guesses = cython.declare(Guesses)
    guesses.count, guesses.budget = 0, MOST_FITS
    if count == 2:
        tail: cython.uint = remains.last if ways[1].size < remains.size else 0
        complete(
            model,
            passage,
            ways + 1,
            cython.address(guesses),
            Reading(0, remains.size, RESTORED, ways[1].damages, tail, 1),
        )
    whole: Guesses = guesses  # of the way in which no byte is missing
    list_guesses(model, passage, remains, cython.address(guesses), byte)
    if guesses.budget <= 0 and follows:
        guesses = whole
    if guesses.count and guesses.budget > 0:
        chosen: Reading = choose(model, passage, cython.address(guesses), byte + remains.size)
        passage.suffered |= chosen.damages
        return chosen
    if byte.value >= 0xC2 and (remains.intact or remains.damages == 1 << MARKED):
        return Reading(REPLACEMENT, remains.size, GAP, 1 << DROPPED, 0, 1)
    return sound


def marks_at(
    passage: cython.pointer[Passage], trial: cython.pointer[Trial], byte: cython.pointer[Byte]
) -> cython.int:
    """The size of a decoder's replacement for bytes that it could not read, or 0."""
    if byte.starts >= 0 and byte.value == 0x81 and passage.codes[byte.starts] == MIDDLE_DOT:
        return 2
    return byte.starts >= 0 and is_mark(byte.value)


def gap(byte: cython.pointer[Byte], size: cython.int) -> Reading:
    """One mark may stand for two bytes, and the second for the start of the next character."""
    end: cython.int = size + 3
    while size < end and is_trail(byte[size].value):
        size += 1
    return Reading(REPLACEMENT, size, GAP, 1 << MARKED, 0, 1)


def alias_at(
    passage: cython.pointer[Passage],
    trial: cython.pointer[Trial],
    byte: cython.pointer[Byte],
    is_lead: cython.bint,
) -> cython.pointer[Alias]:
    if not 0 <= byte.starts < passage.count or passage.codes[byte.starts] > 0xFFFF:
        return cython.NULL
    codes: cython.p_const_uint = passage.codes + byte.starts
    index: cython.int = trial.damages.first[codes[0]]
    while index and trial.damages.aliases[index].codes[0] == codes[0]:
        alias: cython.pointer[Alias] = trial.damages.aliases + index
        same: cython.int = 1
        while (
            same < min(alias.length, passage.count - byte.starts)
            and alias.codes[same] == codes[same]
        ):
            same += 1
        is_possible: cython.bint = not passage.ruled_out >> alias.damage & 1
        if same == alias.length and is_possible and (alias.leads if is_lead else alias.trails):
            return alias
        index += 1
    return cython.NULL


def size_of(byte: cython.pointer[Byte], characters: cython.int) -> cython.int:
    size: cython.int = 1
    while byte[size].starts < byte.starts + characters:
        size += 1
    return size


def find_remains(
    passage: cython.pointer[Passage],
    trial: cython.pointer[Trial],
    byte: cython.pointer[Byte],
    found: cython.pointer[Remains],
) -> cython.int:
    """The first byte is as it stands, or was changed, or is gone. The number of ways that fit."""
    count: cython.int = 0
    if 0xC2 <= byte.value <= 0xF4:
        found[0], count = gather(passage, trial, byte, ONE << (byte.value & 0x3F), 1, 0), 1
    elif byte.value == 0x80 and is_trail(byte[1].value) and trial.wrong.form != MULTI_BYTE:
        found[0] = gather(passage, trial, byte, ONE << (PUNCTUATION_LEAD & 0x3F), 0, 1 << BEHEADED)
        return 1
    alias: cython.pointer[Alias] = alias_at(passage, trial, byte, True)
    if alias == cython.NULL:
        return count
    other: Remains = gather(
        passage, trial, byte, alias.leads, size_of(byte, alias.length), 1 << alias.damage
    )
    if not other.intact or other.found < other.length - 1:
        return count
    if not count or other.intact > found.intact:
        found[0] = other
        return 1
    found[1] = other
    return 1 + (other.intact == found.intact and found.size - other.size <= (found.last != 0))


def gather(
    passage: cython.pointer[Passage],
    trial: cython.pointer[Trial],
    first: cython.pointer[Byte],
    leads: cython.ulonglong,
    size: cython.int,
    damages: cython.int,
) -> Remains:
    """Take what may be the other bytes of a character, after `size` bytes for its first."""
    remains = cython.declare(Remains)
    memset(cython.address(remains), 0, cython.sizeof(Remains))
    remains.leads, remains.size, remains.damages = leads, size, damages
    remains.length = 2 if leads & C1 else 3 if leads >> 32 & 0xFFFF else 4
    is_multi: cython.bint = trial.wrong.form == MULTI_BYTE
    remains.lost = ANY if is_multi else trial.damages.undefined | (0 if passage.has_c1 else C1)
    remains.lost |= (ONE << (SOFT_HYPHEN & 0x3F)) * (not passage.has_soft_hyphen)
    while remains.found < remains.length - 1:
        byte: cython.pointer[Byte] = first + remains.size
        alias: cython.pointer[Alias] = alias_at(passage, trial, byte, False)
        # A full-width kana is two bytes, where its half-width form was one.
        is_widened: cython.bint = is_multi and alias != cython.NULL and alias.damage == FOLDED
        is_widened &= remains.found == remains.length - 2 or byte[1].value < 0x80
        values: cython.ulonglong = (
            remains.lost if is_multi else trial.damages.undefined | remains.lost & C1
        )
        damage: cython.int = MARKED
        size = marks_at(passage, trial, byte)
        if not size and is_trail(byte.value) and not is_widened:
            values, size, damage = ONE << (byte.value & 0x3F), 1, DAMAGES
            if alias != cython.NULL and alias.damage == RECASED and damages >> RECASED & 1:
                values |= alias.trails
            remains.intact += 1
        elif not size and alias != cython.NULL and may_be_byte(passage, first, byte, alias):
            values, size, damage = alias.trails, size_of(byte, alias.length), alias.damage
            remains.intact += damage == RECASED
        elif not size and is_dotted(passage, first, byte):
            values, size = ANY << 32, 1
        elif not size:
            break
        remains.damages |= (1 << damage) * (damage < DAMAGES)
        remains.last = byte.value if size == 1 and byte.value < 0x80 else 0
        remains.last_damage, remains.trails[remains.found] = damage, values
        remains.found, remains.size = remains.found + 1, remains.size + size
    return remains


def is_dotted(
    passage: cython.pointer[Passage], first: cython.pointer[Byte], byte: cython.pointer[Byte]
) -> cython.bint:
    """R makes names by putting a dot for each sign, which may be the last byte of a letter."""
    if byte.value != 0x2E or first.value != WESTERN_LEAD or first == passage.written:
        return False
    return 0x61 <= (first - 1).value <= 0x7A and 0x61 <= byte[1].value <= 0x7A


def may_be_byte(
    passage: cython.pointer[Passage],
    first: cython.pointer[Byte],
    byte: cython.pointer[Byte],
    alias: cython.pointer[Alias],
) -> cython.bint:
    """A quote that may close a string is never taken: that would break JSON, CSV or code."""
    if alias.damage != STRAIGHTENED or not (byte.value == 0x22 or byte.value == 0x27):
        return True
    after: cython.int = byte[alias.length].value
    if after == SPACE:
        return first != passage.written and (first - 1).value & 0x7F == SPACE  # or a no-break one
    return 0x80 <= after < PAST_END or 0x30 <= after <= 0x39 or 0x61 <= after | 0x20 <= 0x7A


def list_guesses(
    model: Model,
    passage: cython.pointer[Passage],
    remains: cython.pointer[Remains],
    guesses: cython.pointer[Guesses],
    first: cython.pointer[Byte],
) -> cython.void:
    """An ASCII character at the end may be the last byte, or itself, or (a space) both."""
    guess: Reading = Reading(0, remains.size, RESTORED, remains.damages, 0, 1)
    after: cython.int = first[remains.size].value
    # Far more emoji have a byte that is often lost than end in that of a no-break space.
    is_space: cython.bint = remains.length == 4 and remains.last == SPACE and after != SPACE
    is_space &= remains.lost != ANY
    # Before a letter, a lone byte would have made a pair: so the mark has eaten something.
    if not (is_space or (remains.last == 0x3F and remains.lost == ANY and 0x40 <= after < 0x80)):
        complete(model, passage, remains, guesses, guess)
    may_have_eaten: cython.bint = (remains.last == SPACE and not is_space) or (
        remains.last != 0 and remains.lost == ANY
    )
    if may_have_eaten and (after >= 0x30 or after == 0x22 or after == 0x28) and after != PAST_END:
        guess.tail, guess.damages = SPACE, remains.damages & ~(1 << SPACED) | 1 << COLLAPSED
        complete(model, passage, remains, guesses, guess)
    if remains.last and remains.leads == ONE << (first.value & 0x3F) and remains.lost != ANY:
        remains.found -= 1
        guess.tail, guess.damages = remains.last, remains.damages & ~(1 << remains.last_damage)
        if remains.last_damage != MARKED or remains.intact or passage.suffered >> DROPPED & 1:
            complete(model, passage, remains, guesses, guess)


def complete(
    model: Model,
    passage: cython.pointer[Passage],
    remains: cython.pointer[Remains],
    guesses: cython.pointer[Guesses],
    guess: Reading,
) -> cython.void:
    missing: cython.int = remains.length - 1 - remains.found
    guess.damages |= (1 << DROPPED) * (missing > 0)
    lead: cython.int
    for lead in range(64):
        if remains.leads >> lead & 1:
            guess.code = (0xC0 | lead) & 0x7F >> remains.length
            extend(model, passage, remains, guesses, guess, 0, missing)


def extend(
    model: Model,
    passage: cython.pointer[Passage],
    remains: cython.pointer[Remains],
    guesses: cython.pointer[Guesses],
    guess: Reading,
    used: cython.int,
    missing: cython.int,
) -> cython.void:
    """Add a byte in each possible way: the next that left a trace, or one that left none."""
    if used == remains.found and not missing:
        guesses.budget -= 1
        least: cython.uint = (
            0xA0 if remains.length == 2 else 0x800 if remains.length == 3 else 0x1F000
        )
        if passage.alphabet and remains.last == 0x2E and guess.code <= 0xFFFF:
            least += 0x20000 * (not passage.alphabet[guess.code >> 3] >> (guess.code & 7) & 1)
        if least <= guess.code < 0x20000 and not 0xD800 <= guess.code < 0xE000:
            # One that leaves the last character as it is must pay for that too.
            kept: cython.float = model.rarity(guess.tail) if guess.tail > SPACE else 0
            kept *= not (guess.tail == 0x3F and passage.suffered >> DROPPED & 1)
            rarity: cython.float = (
                FAVOURITE if is_favourite(guess.code) else model.rarity(guess.code)
            )
            keep(
                guesses, guess, rarity, kept + price_of(passage, guess.damages & ~passage.suffered)
            )
        return
    code: cython.uint = guess.code
    is_second: cython.bint = remains.length - 1 == remains.found - used + missing
    is_dropped: cython.int
    for is_dropped in range(used == remains.found, 1 + (missing > 0)):
        values: cython.ulonglong = remains.lost if is_dropped else remains.trails[used]
        if (
            is_second
            and remains.length == 3
            and code == PUNCTUATION_LEAD & 0xF
            and values & C1 == C1
        ):
            values = PUNCTUATION_TRAILS | values & DINGBAT_TRAILS
        trail: cython.int = 0
        while values and guesses.budget > 0:
            if values & 1:
                guess.code = code << 6 | trail
                extend(
                    model,
                    passage,
                    remains,
                    guesses,
                    guess,
                    used + 1 - is_dropped,
                    missing - is_dropped,
                )
            values, trail = values >> 1, trail + 1


def keep(
    guesses: cython.pointer[Guesses], guess: Reading, rarity: cython.float, price: cython.float
) -> cython.void:
    """Insert a guess among the commonest."""
    at: cython.int = guesses.count
    if (rarity > RAREST and guess.code <= 0xFFFF) or (
        at == GUESSES and rarity + price >= guesses.rarities[at - 1]
    ):
        return
    at = min(at, GUESSES - 1)
    guesses.count = at + 1
    while at and guesses.rarities[at - 1] > rarity + price:
        guesses.readings[at], guesses.rarities[at] = (
            guesses.readings[at - 1],
            guesses.rarities[at - 1],
        )
        at -= 1
    guesses.readings[at], guesses.rarities[at] = guess, rarity + price


def choose(
    model: Model,
    passage: cython.pointer[Passage],
    guesses: cython.pointer[Guesses],
    after: cython.pointer[Byte],
) -> Reading:
    if guesses.count == 1:
        return guesses.readings[0]
    costs = cython.declare("float[GUESSES]")
    best: cython.int = 0
    i: cython.int
    for i in range(guesses.count):
        costs[i] = cost_in_context(model, passage, guesses.readings[i], after)
        best = i if costs[i] < costs[best] else best
    chosen: Reading = guesses.readings[best]
    total: cython.float = 0
    alike: cython.float = 0  # either dash is better than a gap
    chosen.probability = 0
    for i in range(guesses.count):
        chance: cython.float = expf(costs[best] - costs[i])
        code: cython.uint = guesses.readings[i].code
        total += chance
        chosen.probability += chance * (code == chosen.code)
        alike += chance * (code == chosen.code or code + chosen.code == 2 * EN_DASH + 1)
    chosen.probability /= total
    chosen.kind = RESTORED if alike >= LIKELY * total else DOUBTFUL
    return chosen


def cost_in_context(
    model: Model, passage: cython.pointer[Passage], guess: Reading, after: cython.pointer[Byte]
) -> cython.float:
    text = cython.declare("unsigned int[WINDOW]")
    costs: cython.pointer[Cost] = passage.fresh_costs  # not yet in use
    before: cython.int = min(passage.filled, BEFORE)
    i: cython.int
    for i in range(before):
        text[i] = passage.fresh[passage.filled - before + i]
        text[i] = SPACE if text[i] == 0xA0 else text[i]  # little is known of what follows that one
    text[before], text[before + 1] = guess.code, guess.tail
    count: cython.int = before + 1 + (guess.tail != 0)
    _step: cython.int
    for _step in range(AFTER):
        following: Reading = read_utf8(after)
        if following.kind != SOUND:
            break
        text[count] = following.code
        count, after = count + 1, after + following.size
    model.score(text, count, False, passage.places, costs)
    cost: cython.float = price_of(passage, guess.damages & ~passage.suffered)
    if guess.damages >> DROPPED & 1 and guess.code & 0x3F == SOFT_HYPHEN & 0x3F:
        # That byte is dropped most often, but it makes a small letter of this one.
        cost = (
            cost + CAPITALS
            if guess.code <= 0xFF and 0x41 <= (guess.tail or after.value) <= 0x5A
            else cost / 2
        )
    for i in range(before, count + (after.value == PAST_END)):
        cost += (
            min(costs[i].strict, FAVOURITE)
            if i < count and is_favourite(text[i])
            else costs[i].strict
        )
    return cost


def is_favourite(code: cython.uint) -> cython.bint:
    """The commonest emoji among those that lose the same byte. The character model has none."""
    if code < 0x10000:
        return code in (0x2764, 0x274C, 0x2757, 0x2B50, 0xFE0F)
    return code in (0x1F44D, 0x1F60D, 0x1F64F, 0x1F381, 0x1F4DD, 0x1F50D, 0x1F30D, 0x1F91D)
