# cython: language_level=3
# mypy: warn-return-any=False
"""Which pieces of a text are worth a closer look. Nearly all clean text stops here.

A linear model gives the log-odds that the last few characters are mojibake, from their hashed
n-grams and their kinds; a suspect is a stretch over which these add up. None begins at a pair of
characters that is ordinary in clean text. training/gate.py fits both. The gate saves time, and
its odds settle only the plainest pieces: see RepairBatch.settle.
"""

from __future__ import annotations

import cython
from cython.cimports.ungarble.kernel.network import address_of
from cython.cimports.ungarble.language.plausibility import Model
from cython.cimports.ungarble.language.structs import CASES, STEPS, Character
from cython.cimports.ungarble.mojibake.structs import GATE_BITS, MIX, PAIR_BITS, SPACE

WINDOW = cython.declare(cython.int, 3)  # positions scored from each character outside ASCII
# Characters from here on are too many to learn in pairs, so their kinds stand for them.
MANY = cython.declare(cython.uint, 0x2E80)
SHAPE = {
    "bits": GATE_BITS, "pair bits": PAIR_BITS, "steps": STEPS, "mix": MIX, "window": WINDOW,
    "many": MANY,
}  # fmt: skip

ASTRAL = cython.declare(cython.uint, 0xD83D)  # stands for all beyond U+FFFF
# In units of 1 / STEPS: the sum that makes a suspect, how it fades over a character of plain
# ASCII, and how far below its peak the suspect ends.
SUSPICIOUS = cython.declare(cython.int, 16)
FADING = cython.declare(cython.int, 1)
RECOVERED = cython.declare(cython.int, 160)
# Once a suspect has this sum, only every third position is scored after one with these odds.
AMPLE = cython.declare(cython.int, 400)
CLEAR = cython.declare(cython.int, 20)
NEAR = cython.declare(cython.int, 24)
LONGEST_SUSPECT = cython.declare(cython.int, 96)


class Gate:
    """Holds no state between calls."""

    def __init__(self, model: Model, weights: memoryview, pairs: memoryview) -> None:
        if (len(weights), len(pairs)) != (1 << GATE_BITS, 1 << PAIR_BITS):
            raise ValueError("the model file does not fit this kernel; reinstall ungarble")
        self.held, self.characters = (model, weights, pairs), model.characters
        self.weights = cython.cast(cython.p_const_schar, address_of(weights))
        self.pairs = address_of(pairs)

    def total(
        self, codes: cython.p_const_uint, count: cython.int, worst: cython.p_int
    ) -> cython.float:
        """The log-odds of all suspects together. `worst` gets the start and end of the worst."""
        worst[0], worst[1] = 0, count
        highest: cython.int = 0
        total: cython.int = 0
        stretch = cython.declare("int[2]")
        at: cython.int = self.next_unusual(codes, count, 0)
        while at <= count:
            peak: cython.int = self.follow(codes, count, cython.address(at), stretch)
            if peak >= SUSPICIOUS:
                total += peak
                if peak > highest:
                    highest, worst[0], worst[1] = peak, stretch[0], stretch[1]
            # Mojibake of one script may have ordinary pairs, so none is passed over near a suspect.
            if not (
                total and at < min(count, worst[1] + NEAR) and codes[at] | codes[at - 1] >= 0x80
            ):
                at = self.next_unusual(codes, count, at)
        return total / cython.cast(cython.float, STEPS)

    def next_unusual(
        self, codes: cython.p_const_uint, count: cython.int, start: cython.int
    ) -> cython.int:
        """The first place from `start` on where a suspect may begin, or one past the end."""
        before: cython.uint = self.symbol(codes[start - 1]) if 0 < start <= count else SPACE
        at: cython.int
        for at in range(start, count):
            code: cython.uint = codes[at]
            if code | before >= 0x80:
                code = self.symbol(code)
                if not self.is_ordinary(before, code):
                    return at
            before = code
        return count + (before < 0x80 or self.is_ordinary(before, SPACE))

    def symbol(self, code: cython.uint) -> cython.uint:
        return code if code < MANY else MANY + self.kind(code if code <= 0xFFFF else ASTRAL)

    def kind(self, code: cython.uint) -> cython.uint:
        """Its script, its case and how rare it is."""
        character: cython.pointer[Character] = self.characters + code
        return (character.group * CASES + character.case) << 4 | character.in_group >> 4

    def is_ordinary(self, before: cython.ulonglong, symbol: cython.uint) -> cython.bint:
        """A pair's hash picks a place in the table, which holds eight more of its bits."""
        key: cython.ulonglong = (before << 16 | symbol) * MIX >> 56 - PAIR_BITS
        return self.pairs[key >> 8] == key & 0xFF | 1

    def follow(
        self,
        codes: cython.p_const_uint,
        count: cython.int,
        place: cython.p_int,
        stretch: cython.p_int,
    ) -> cython.int:
        """The peak of the suspect that begins at a place, which moves on to where it fades."""
        at: cython.int = place[0]
        marked: cython.int = at - (at == count or codes[at] < 0x80)  # the last outside ASCII
        stretch[0] = marked
        score: cython.int = 0
        peak: cython.int = 0
        step: cython.int = 1
        while at <= count:
            marked = at if at < count and codes[at] >= 0x80 else marked
            if at - marked < WINDOW:
                odds: cython.int = self.odds(gram_at(codes, count, at))
                score += odds * step
                step = self.stride(codes, count, at) if odds >= CLEAR and score > AMPLE else 1
            else:
                score -= FADING
            if score > peak:
                peak, stretch[1] = score, marked + 1
            at += step
            if score <= max(0, peak - RECOVERED) or at - stretch[0] > LONGEST_SUSPECT:
                # Only its n-gram shows a wrong accent before two letters of ASCII.
                if peak or at != marked + WINDOW - 1 or (at < count and codes[at] >= 0x80):
                    break
                score = 0
        place[0] = at
        return peak

    def stride(self, codes: cython.p_const_uint, count: cython.int, at: cython.int) -> cython.int:
        """To the next position, or the next n-gram if all between is of one kind."""
        if at + WINDOW >= count or codes[at + WINDOW] < 0x80:
            return 1
        lowest: cython.uint = min(codes[at + 1], codes[at + 2])
        return WINDOW if lowest >= 0x80 or (lowest == SPACE and codes[at + WINDOW] >= 0x370) else 1

    def odds(self, recent: cython.ulonglong) -> cython.int:
        kinds: cython.ulonglong = 0
        n: cython.int
        for n in range(WINDOW):
            kinds = kinds << 16 | self.kind(recent >> 16 * n & 0xFFFF)
        total: cython.int = self.weights[(kinds * MIX + 4) * MIX >> 64 - GATE_BITS]
        for n in range(4):
            gram: cython.ulonglong = recent << 16 * n >> 16 * n
            total += self.weights[(gram * MIX + n) * MIX >> 64 - GATE_BITS]
        return total


def gram_at(codes: cython.p_const_uint, count: cython.int, at: cython.int) -> cython.ulonglong:
    """The four characters that end at a place, in 16 bits each. Spaces surround the text."""
    recent: cython.ulonglong = 0
    back: cython.int
    for back in range(4):
        code: cython.ulonglong = codes[at - back] if 0 <= at - back < count else SPACE
        recent |= (code if code <= 0xFFFF else ASTRAL) << 16 * back
    return recent
