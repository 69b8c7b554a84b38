# cython: language_level=3
# mypy: warn-return-any=False
"""How unlikely a string is as text, on one scale for all scripts.

A character's cost is minus the natural log of its probability after the four before it, in an
interpolated n-gram model of every language at once. Letters are lower-cased for it, and their
case is predicted apart. training/plausibility.py makes the tables and describes them.

Not all text is language. The lenient cost lets a stretch be "ornament" instead (a formula, a
drawing, a list of letters), in which any character of a script is about as likely as another.
"""

from __future__ import annotations

import cython
from cython.cimports.libc.math import expf, logf
from cython.cimports.libc.string import memset
from cython.cimports.ungarble.kernel.network import address_of
from cython.cimports.ungarble.kernel.structs import prefetch
from cython.cimports.ungarble.language.structs import (
    CASE_HISTORIES,
    CASES,
    GROUPS,
    ORDER,
    RECENT,
    SLOTS,
    STEPS,
    Character,
    Cost,
    History,
    Ornament,
    Place,
)

from ungarble.kernel import model_file

MIX = cython.declare(cython.ulonglong, 0x9E3779B97F4A7C15)
SHAPE = {"order": ORDER, "slots": SLOTS, "groups": GROUPS, "steps": STEPS, "mix": MIX}

SPACE = cython.declare(cython.uint, 0x20)
REPLACEMENT = cython.declare(cython.uint, 0xFFFD)
# Characters beyond U+FFFF are scored by the rows of these surrogates.
EMOJI_ROW = cython.declare(cython.uint, 0xD83D)
ASTRAL_ROW = cython.declare(cython.uint, 0xD840)
# U+FFFD says that a character is missing, and nothing about how likely that character was.
UNKNOWN = cython.declare(cython.float, 6)
SOFT_HYPHEN = cython.declare(cython.uint, 0xAD)
HYPHENATION = cython.declare(cython.float, 3)  # its cost, where it marks a place to break a word
LOWER = cython.declare(cython.int, 1)
# Any ASCII may turn up anywhere, in code and markup.
MOST_FOR_ASCII = cython.declare(cython.float, 9)

# The costs of ornament: to begin and to end it; for ASCII within it; for the choice of group
# and case; for a character that repeats a recent one, or comes soon after the last in Unicode.
BEGIN = cython.declare(cython.float, 6)
BEGIN_IN_WORD = cython.declare(cython.float, 9)
END = cython.declare(cython.float, 1)
DRIFT = cython.declare(cython.float, 1)
SEPARATOR = cython.declare(cython.float, 1.5)
SAME_GROUP = cython.declare(cython.float, 0.7)
GROUP_BEFORE = cython.declare(cython.float, 3)
OTHER_GROUP = cython.declare(cython.float, 4)
OTHER_CASE = cython.declare(cython.float, 2.5)
ECHO = cython.declare(cython.float, 2.4)
NEXT = cython.declare(cython.float, 2.4)
STILL_NEXT = cython.declare(cython.float, 0.7)
LONGEST_STEP = cython.declare(cython.int, 8)

# Far enough into a run of ASCII, every reading of a text costs the same, so nothing is scored.
SCORED_ASCII = cython.declare(cython.int, 4)


class Model:
    """Holds no state between calls."""

    def __init__(self, sections: dict[str, memoryview]) -> None:
        sizes = [len(sections[name]) for name in ("characters", "transitions", "cases")]
        if sizes != [cython.sizeof(Character) << 16, 2 * GROUPS * GROUPS, CASE_HISTORIES * CASES]:
            raise ValueError("the model file does not fit this kernel; reinstall ungarble")
        self.sections = sections
        self.characters = cython.cast("Character *", address_of(sections["characters"]))
        self.grams = cython.cast(cython.p_const_uint, address_of(sections["grams"]))
        self.buckets = len(sections["grams"]) // (4 * SLOTS)
        self.transitions = address_of(sections["transitions"])
        self.cases = address_of(sections["cases"])
        self.held = bytearray(4 * 256)
        self.chances = cython.cast(cython.p_float, cython.cast(cython.p_uchar, self.held))
        cost: cython.int
        for cost in range(256):
            self.chances[cost] = expf(-cost / cython.cast(cython.float, STEPS))

    def costs(self, codes: bytes, all_ascii: cython.bint = False) -> bytearray:
        """A Cost for each character of `codes`, which is UTF-32, and one for the end.

        ASCII far from any other character costs nothing, unless `all_ascii`.
        """
        count: cython.Py_ssize_t = len(codes) // 4
        text = cython.cast(cython.p_const_uint, cython.cast(cython.p_const_uchar, codes))
        result = bytearray(cython.sizeof(Cost) * (count + 1))
        costs = cython.cast("Cost *", cython.cast(cython.p_uchar, result))
        held = bytearray(cython.sizeof(Place) * (count + 2))
        places = cython.cast("Place *", cython.cast(cython.p_uchar, held))
        self.score(text, count, all_ascii, places, costs)
        return result

    def score(
        self,
        text: cython.p_const_uint,
        count: cython.Py_ssize_t,
        all_ascii: cython.bint,
        places: cython.pointer[Place],
        costs: cython.pointer[Cost],
    ) -> cython.void:
        """Fill `count + 1` costs, with room for `count + 2` places."""
        memset(costs, 0, cython.sizeof(Cost) * (count + 1))
        used: cython.Py_ssize_t = self.choose_places(text, count, all_ascii, places, costs)
        self.look_up_all(places, used)
        context = cython.declare(History)
        ornament = cython.declare(Ornament)
        memset(cython.address(context), 0, cython.sizeof(History))
        memset(cython.address(ornament), 0, cython.sizeof(Ornament))
        ornament.behind = BEGIN_IN_WORD
        i: cython.Py_ssize_t
        for i in range(1, used):
            place: cython.pointer[Place] = places + i
            cost: cython.float = self.step(cython.address(context), place)
            if place.index < 0:
                ornament.behind = BEGIN_IN_WORD
            else:
                costs[place.index].strict = cost
                costs[place.index].lenient = self.excuse(cython.address(ornament), place.code, cost)

    def rarity(self, code: cython.uint) -> cython.float:
        """The cost of a character without any context."""
        character: cython.pointer[Character] = self.describe(code)
        cost: cython.float = self.transitions[character.group] + character.in_group
        return (cost + character.in_symbol) / STEPS

    def look_up_all(self, places: cython.pointer[Place], used: cython.Py_ssize_t) -> cython.void:
        """Apart from the arithmetic, so that many cache misses are under way at once."""
        keys = cython.declare("unsigned long long[ORDER]")
        memset(keys, 0, 8 * ORDER)
        i: cython.Py_ssize_t
        n: cython.int
        for i in range(used):
            symbol: cython.uint = self.describe(places[i].code).symbol
            for n in range(ORDER - 1, -1, -1):
                key: cython.ulonglong = ((keys[n - 1] >> 16 << 16 if n else 0) | symbol) * MIX
                keys[n] = key = (key ^ key >> 32) * MIX
                places[i].buckets[n] = ((key >> 32) * self.buckets >> 32) * SLOTS
                prefetch(self.grams + places[i].buckets[n])
                places[i].entries[n] = key >> 16 & 0xFFFF
        for i in range(used):
            for n in range(ORDER):
                places[i].entries[n] = find(self.grams + places[i].buckets[n], places[i].entries[n])

    def describe(self, code: cython.uint) -> cython.pointer[Character]:
        if code > 0xFFFF:
            code = EMOJI_ROW if 0x1F000 <= code < 0x1FB00 else ASTRAL_ROW
        return self.characters + code

    def step(self, context: cython.pointer[History], place: cython.pointer[Place]) -> cython.float:
        """The cost of the next character, which becomes part of the context."""
        code: cython.uint = place.code
        character: cython.pointer[Character] = self.describe(code)
        row: cython.int = 2 * context.script + (context.cases % CASES != 0)
        chance: cython.float = self.chances[self.transitions[row * GROUPS + character.group]]
        chance *= self.chances[character.in_group]
        n: cython.int
        for n in range(1, ORDER):
            chance *= self.chances[(place - 1).entries[n - 1] & 0xFF]
            chance += self.chances[place.entries[n] >> 8 & 0xFF] * (place.entries[n] != 0)
        history: cython.int = 2 * context.cases + (code >= 0x80)
        cost: cython.float = self.cases[history * CASES + character.case] + character.in_symbol
        context.cases = context.cases % CASES * CASES + character.case
        if character.case:
            context.script = character.group
        if code == REPLACEMENT:
            return UNKNOWN
        cost = cost / STEPS - logf(chance + self.chances[255])
        return min(cost, MOST_FOR_ASCII) if code < 0x80 else cost

    def excuse(
        self, ornament: cython.pointer[Ornament], code: cython.uint, cost: cython.float
    ) -> cython.float:
        """What a character adds to the cheapest division of the text into language and ornament."""
        character: cython.pointer[Character] = self.describe(code)
        own: cython.float = cost  # of a control character
        if code >= 0xA0:
            own = ornament_cost(ornament, character, code)
        elif code < 0x80:
            own = cost + DRIFT if character.case else min(cost, SEPARATOR + (code != SPACE))
        i: cython.int
        if code >= 0x80 or character.case:
            for i in range(RECENT - 1, 0, -1):
                ornament.recent[i] = ornament.recent[i - 1]
            ornament.recent[0] = character.symbol
        begin: cython.float = BEGIN_IN_WORD if ornament.case else BEGIN
        ornament.case = character.case
        as_language: cython.float = cost + min(max(-ornament.behind, 0), END)
        as_ornament: cython.float = own + min(max(ornament.behind, 0), begin)
        if code < 0x80:  # ornament goes on through ASCII, but does not begin there
            as_ornament = own + max(ornament.behind, 0)
        ornament.behind = min(as_ornament - as_language, BEGIN_IN_WORD)
        return min(as_language, as_ornament)

    def is_hyphenation(
        self, text: cython.p_const_uint, count: cython.Py_ssize_t, at: cython.Py_ssize_t
    ) -> cython.bint:
        """A soft hyphen between small letters, or capitals of ASCII, is no part of the word."""
        if text[at] != SOFT_HYPHEN or at < 2 or at + 1 >= count:
            return False
        case: cython.int = self.describe(text[at - 1]).case
        is_in_word: cython.bint = case == LOWER or (case != 0 and text[at - 1] < 0x80)
        around: cython.int = self.describe(text[at - 2]).case * self.describe(text[at + 1]).case
        return is_in_word and around != 0

    def choose_places(
        self,
        text: cython.p_const_uint,
        count: cython.Py_ssize_t,
        all_ascii: cython.bint,
        places: cython.pointer[Place],
        costs: cython.pointer[Cost],
    ) -> cython.Py_ssize_t:
        """List the characters to score, and those that are their context, between two spaces."""
        places[0].code = SPACE
        used: cython.Py_ssize_t = 1
        listed: cython.Py_ssize_t = 0
        marked: cython.Py_ssize_t = -SCORED_ASCII - 1  # the last character outside ASCII
        i: cython.Py_ssize_t
        k: cython.Py_ssize_t
        for i in range(count + 1):
            marked = i if all_ascii or (i < count and text[i] >= 0x80) else marked
            if i - marked <= SCORED_ASCII:
                for k in range(max(listed, i - ORDER + 1), i + 1):
                    places[used].code = text[k] if k < count else SPACE
                    places[used].index = k if k == i else -1
                    used += 1
                listed = i + 1
                if i < count and self.is_hyphenation(text, count, i):
                    costs[i].strict = costs[i].lenient = HYPHENATION
                    used -= 1
        return used


def find(bucket: cython.p_const_uint, fingerprint: cython.uint) -> cython.uint:
    """An n-gram's entry, or 0: its fingerprint, its own cost, and the cost of backing off."""
    entry: cython.uint = 0
    slot: cython.int
    for slot in range(SLOTS):
        entry += bucket[slot] * (bucket[slot] >> 16 == fingerprint)
    return entry


def ornament_cost(
    ornament: cython.pointer[Ornament], character: cython.pointer[Character], code: cython.uint
) -> cython.float:
    """Ornament keeps to one group and case, repeats itself, and lists things in order."""
    cost: cython.float = character.as_ornament
    cost /= STEPS
    if code <= 0xFFFF:
        step: cython.int = character.symbol - cython.cast(cython.int, ornament.recent[0])
        if 0 <= step <= LONGEST_STEP:
            cost = min(cost, (STILL_NEXT if ornament.in_order else NEXT) + logf(max(step, 1)))
        ornament.in_order = 0 <= step <= LONGEST_STEP
        i: cython.int
        for i in range(RECENT):
            cost = min(cost, ECHO) if character.symbol == ornament.recent[i] else cost
    if character.group == ornament.group:
        cost += SAME_GROUP
    else:
        cost += GROUP_BEFORE if character.group == ornament.group_before else OTHER_GROUP
        ornament.group, ornament.group_before = character.group, ornament.group
    if character.case and ornament.case and character.case != ornament.case:
        cost += OTHER_CASE
    return cost


CHARACTER_MODEL = Model(model_file.read("language/characters.bin"))
