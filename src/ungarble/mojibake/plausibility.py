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
from cython.cimports.ungarble.content.network import address_of
from cython.cimports.ungarble.mojibake.structs import (
    CASE_HISTORIES,
    CASES,
    GROUPS,
    ORDER,
    RECENT,
    SLOTS,
    STEPS,
    Character,
    Context,
    Ornament,
)

MIX = cython.declare(cython.ulonglong, 0x9E3779B97F4A7C15)
SHAPE = {"order": ORDER, "slots": SLOTS, "groups": GROUPS, "steps": STEPS, "mix": MIX}

SPACE = cython.declare(cython.uint, 0x20)
REPLACEMENT = cython.declare(cython.uint, 0xFFFD)
# Characters beyond U+FFFF are scored by the rows of these surrogates.
EMOJI_ROW = cython.declare(cython.uint, 0xD83D)
ASTRAL_ROW = cython.declare(cython.uint, 0xD840)
# U+FFFD says that a character is missing, and nothing about how likely that character was.
UNKNOWN = cython.declare(cython.float, 6)
# Any ASCII may turn up anywhere, in code and markup.
MOST_FOR_ASCII = cython.declare(cython.float, 9)

# The costs of ornament: to begin and to end it, for a letter of ASCII within it, for a
# character that repeats a recent one or follows the last in Unicode, and for the choice of group.
BEGIN = cython.declare(cython.float, 7)
END = cython.declare(cython.float, 1)
DRIFT = cython.declare(cython.float, 1)
ECHO = cython.declare(cython.float, 2.5)
SAME_GROUP = cython.declare(cython.float, 1)
OTHER_GROUP = cython.declare(cython.float, 4.5)
MOST_FOR_CASE = cython.declare(cython.float, 1.5)

# What a character of good text may cost without raising suspicion; an ideograph says more.
USUAL = cython.declare(cython.float, 3.5)
USUAL_IDEOGRAPH = cython.declare(cython.float, 7)
FIRST_IDEOGRAPH = cython.declare(cython.uint, 0x3400)
LAST_IDEOGRAPH = cython.declare(cython.uint, 0xD7FF)
# Suspicion fades by this much over each character of plain ASCII.
FADING = cython.declare(cython.float, 0.15)
# No repair gains enough on a stretch that is less surprising than this.
SUSPICIOUS = cython.declare(cython.float, 8)
# A suspect ends where this much good text has followed its worst, or at this length.
RECOVERED = cython.declare(cython.float, 12)
LONGEST_SUSPECT = cython.declare(cython.int, 96)


@cython.final
@cython.cclass
class Model:
    """Holds no state between calls."""

    sections: dict[str, memoryview]
    characters: cython.pointer[Character]
    grams: cython.p_const_uint
    buckets: cython.ulonglong
    transitions: cython.p_const_uchar
    cases: cython.p_const_uchar
    chances = cython.declare("float[256]")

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
        cost: cython.int
        for cost in range(256):
            self.chances[cost] = expf(-cost / cython.cast(cython.float, STEPS))

    def costs(self, codes: bytes, lenient: cython.bint) -> bytearray:
        """A float for each character of `codes`, which is UTF-32, and one for the end."""
        count: cython.Py_ssize_t = len(codes) // 4
        text = cython.cast(cython.p_const_uint, cython.cast(cython.p_const_uchar, codes))
        result = bytearray(4 * (count + 1))
        costs = cython.cast(cython.p_float, cython.cast(cython.p_uchar, result))
        context = cython.declare(Context)
        ornament = cython.declare(Ornament)
        memset(cython.address(ornament), 0, cython.sizeof(Ornament))
        ornament.behind = BEGIN
        self.begin(cython.address(context))
        i: cython.Py_ssize_t
        for i in range(count + 1):
            code: cython.uint = text[i] if i < count else SPACE
            costs[i] = self.step(cython.address(context), code)
            if lenient:
                costs[i] = self.excuse(cython.address(ornament), code, costs[i], context.case_cost)
        return result

    def suspects(self, text: str) -> list[tuple[float, int, int]]:
        """(surprise, start, end) of each stretch that is unlikely as language, in order."""
        found: list[tuple[float, int, int]] = []
        context = cython.declare(Context)
        self.begin(cython.address(context))
        count: cython.Py_ssize_t = len(text)
        fed: cython.Py_ssize_t = 0
        marked: cython.Py_ssize_t = -ORDER  # the last character outside ASCII
        start: cython.Py_ssize_t = 0
        end: cython.Py_ssize_t = 0
        surprise: cython.float = 0
        worst: cython.float = 0
        i: cython.Py_ssize_t
        for i in range(count + 1):
            code: cython.uint = ord(text[i]) if i < count else SPACE
            if code >= 0x80:
                marked = i
                if surprise <= 0:
                    start, surprise = i, 0
            if i - marked < ORDER - 1:
                fed = max(fed, i - ORDER + 1)
                while fed < i:
                    self.step(cython.address(context), ord(text[fed]))
                    fed += 1
                surprise += excess(code, self.step(cython.address(context), code), surprise)
                fed += 1
            else:
                surprise -= FADING
            if surprise > worst:
                worst, end = surprise, marked + 1
            is_over = surprise <= max(0, worst - RECOVERED) or i - start >= LONGEST_SUSPECT
            if is_over or i == count:
                if worst >= SUSPICIOUS:
                    found.append((worst, start, end))
                surprise = worst = 0
        return found

    @cython.cfunc
    @cython.exceptval(check=False)
    def begin(self, context: cython.pointer[Context]) -> cython.void:
        memset(context, 0, cython.sizeof(Context))
        self.step(context, SPACE)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def describe(self, code: cython.uint) -> cython.pointer[Character]:
        if code > 0xFFFF:
            code = EMOJI_ROW if 0x1F000 <= code < 0x1FB00 else ASTRAL_ROW
        return self.characters + code

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def look_up(self, key: cython.ulonglong) -> cython.uint:
        """An n-gram's entry, or 0: a fingerprint, its own cost, and the cost of backing off."""
        bucket: cython.p_const_uint = self.grams + ((key >> 32) * self.buckets >> 32) * SLOTS
        fingerprint: cython.uint = key >> 16 & 0xFFFF
        entry: cython.uint = 0
        slot: cython.int
        for slot in range(SLOTS):
            entry |= bucket[slot] if bucket[slot] >> 16 == fingerprint else 0
        return entry

    @cython.cfunc
    @cython.exceptval(check=False)
    def step(self, context: cython.pointer[Context], code: cython.uint) -> cython.float:
        """The cost of the next character, which becomes part of the context."""
        character: cython.pointer[Character] = self.describe(code)
        row: cython.int = 2 * context.script + (context.cases % CASES != 0)
        chance: cython.float = self.chances[self.transitions[row * GROUPS + character.group]]
        chance *= self.chances[character.in_group]
        before: cython.ulonglong = 0
        backoff: cython.uint = 0
        n: cython.int
        for n in range(ORDER):
            key: cython.ulonglong = (before >> 16 << 16 | character.symbol) * MIX
            key = (key ^ key >> 32) * MIX
            entry: cython.uint = self.look_up(key)
            chance *= self.chances[backoff]
            chance += self.chances[entry >> 8 & 0xFF] if entry and n else 0
            before, backoff = context.keys[n], context.backoffs[n]
            context.keys[n], context.backoffs[n] = key, entry & 0xFF
        history: cython.int = 2 * context.cases + (code >= 0x80)
        context.case_cost = self.cases[history * CASES + character.case]
        context.case_cost /= STEPS
        context.cases = context.cases % CASES * CASES + character.case
        if character.case:
            context.script = character.group
        if code == REPLACEMENT:
            return UNKNOWN
        cost: cython.float = character.in_symbol
        cost = cost / STEPS + context.case_cost - logf(chance + self.chances[255])
        return min(cost, MOST_FOR_ASCII) if code < 0x80 else cost

    @cython.cfunc
    @cython.exceptval(check=False)
    def excuse(
        self,
        ornament: cython.pointer[Ornament],
        code: cython.uint,
        cost: cython.float,
        case_cost: cython.float,
    ) -> cython.float:
        """What a character adds to the cheapest division of the text into language and ornament."""
        character: cython.pointer[Character] = self.describe(code)
        own: cython.float = cost + (DRIFT if character.case else 0)
        i: cython.int
        if code >= 0xA0:
            is_recent = character.group in (ornament.group, ornament.group_before)
            own = character.as_ornament
            own = own / STEPS + (SAME_GROUP if is_recent else OTHER_GROUP)
            own += min(case_cost, MOST_FOR_CASE)
            for i in range(RECENT):
                if code == ornament.recent[i]:
                    own = min(own, ECHO)
            if code - ornament.recent[0] <= 1:
                own = min(own, ECHO / 2)
            if character.group != ornament.group:
                ornament.group, ornament.group_before = character.group, ornament.group
        if code != SPACE:
            for i in range(RECENT - 1, 0, -1):
                ornament.recent[i] = ornament.recent[i - 1]
            ornament.recent[0] = code
        as_language: cython.float = cost + min(max(-ornament.behind, 0), END)
        as_ornament: cython.float = own + min(max(ornament.behind, 0), BEGIN)
        ornament.behind = as_ornament - as_language
        return min(as_language, as_ornament)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def excess(code: cython.uint, cost: cython.float, surprise: cython.float) -> cython.float:
    """What a character adds to the surprise. ASCII can add to it, but not begin it."""
    if code < 0x80:
        return max(cost - USUAL, -2 * FADING) if surprise > 0 else 0
    return cost - (USUAL_IDEOGRAPH if FIRST_IDEOGRAPH <= code <= LAST_IDEOGRAPH else USUAL)
