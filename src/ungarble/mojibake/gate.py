# cython: language_level=3
# mypy: warn-return-any=False
"""Which pieces of a text are worth a closer look. Nearly all clean text stops here.

A linear model gives the log-odds that the last few characters are mojibake, from their hashed
n-grams and their kinds; a suspect is a stretch over which these add up. training/gate.py
fits it. It saves time, and its odds settle only the plainest pieces: see Batch.settle.
"""

from __future__ import annotations

import cython
from cython.cimports.ungarble.kernel.network import address_of
from cython.cimports.ungarble.language.plausibility import Model
from cython.cimports.ungarble.language.structs import CASES, STEPS, Character
from cython.cimports.ungarble.mojibake.structs import GATE_BITS, MIX, SPACE

WINDOW = cython.declare(cython.int, 3)  # positions scored from each character outside ASCII
SHAPE = {"bits": GATE_BITS, "steps": STEPS, "mix": MIX, "window": WINDOW}

ASTRAL = cython.declare(cython.uint, 0xD83D)  # stands for all beyond U+FFFF
# In units of 1 / STEPS: the sum that makes a suspect, how it fades over a character of plain
# ASCII, and how far below its peak the suspect ends.
SUSPICIOUS = cython.declare(cython.int, 16)
FADING = cython.declare(cython.int, 1)
RECOVERED = cython.declare(cython.int, 160)
# Where one position has such odds, for or against, only every third is scored; in a suspect, once
# it has this sum.
CLEAR = cython.declare(cython.int, 20)
AMPLE = cython.declare(cython.int, 400)
LONGEST_SUSPECT = cython.declare(cython.int, 96)


class Gate:
    """Holds no state between calls."""

    def __init__(self, model: Model, weights: memoryview) -> None:
        if len(weights) != 1 << GATE_BITS:
            raise ValueError("the model file does not fit this kernel; reinstall ungarble")
        self.held, self.characters = (model, weights), model.characters
        self.weights = cython.cast(cython.p_const_schar, address_of(weights))

    def total(
        self, codes: cython.p_const_uint, count: cython.int, worst: cython.p_int
    ) -> cython.float:
        """The log-odds of all suspects together. `worst` gets the start and end of the worst."""
        marked: cython.int = -WINDOW  # the last character outside ASCII
        start: cython.int = 0
        end: cython.int = 0
        score: cython.int = 0
        peak: cython.int = 0
        highest: cython.int = 0
        total: cython.int = 0
        worst[0], worst[1] = 0, count
        leapt: cython.int = 0  # positions that were passed over, just before this one
        careful: cython.int = 0  # none is before this place
        i: cython.int = 0
        while i <= count:
            if not score and i - marked >= WINDOW:
                while i < count and codes[i] < 0x80:
                    i += 1
            marked = i if i < count and codes[i] >= 0x80 else marked
            if i - marked < WINDOW:
                start = start if score else marked
                odds: cython.int = self.odds(gram_at(codes, count, i))
                if leapt and not score and odds > -CLEAR:
                    i, careful, leapt = i - leapt, i, 0
                    marked = i
                    continue
                score += odds * (1 + leapt)
                is_clear: cython.bint = (odds >= CLEAR and score > AMPLE) or (
                    odds <= -CLEAR and score <= 0
                )
                leapt = self.stride(codes, count, i) if is_clear and i >= careful else 0
            elif score:
                score -= FADING
            if score > peak:
                peak, end = score, marked + 1
            if score <= max(0, peak - RECOVERED) or i - start >= LONGEST_SUSPECT or i == count:
                if peak >= SUSPICIOUS:
                    total += peak
                    if peak > highest:
                        highest, worst[0], worst[1] = peak, start, end
                score = peak = 0
            i += 1 + leapt
        return total / cython.cast(cython.float, STEPS)

    def stride(self, codes: cython.p_const_uint, count: cython.int, at: cython.int) -> cython.int:
        """The positions to pass over, where the next n-gram holds them and all is of one kind."""
        if at + WINDOW >= count or codes[at + WINDOW] < 0x80:
            return 0
        lowest: cython.uint = min(codes[at + 1], codes[at + 2])
        return (WINDOW - 1) * (lowest >= 0x80 or (lowest == SPACE and codes[at + WINDOW] >= 0x370))

    def odds(self, recent: cython.ulonglong) -> cython.int:
        kinds: cython.ulonglong = 0
        n: cython.int
        for n in range(WINDOW):
            character: cython.pointer[Character] = self.characters + (recent >> 16 * n & 0xFFFF)
            kinds = kinds << 16 | (character.group * CASES + character.case) << 4
            kinds |= character.in_group >> 4  # how rare it is
        total: cython.int = self.weights[(kinds * MIX + 4) * MIX >> 64 - GATE_BITS]
        for n in range(4):
            gram: cython.ulonglong = recent << 16 * n >> 16 * n
            total += self.weights[(gram * MIX + n) * MIX >> 64 - GATE_BITS]
        return total


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def gram_at(codes: cython.p_const_uint, count: cython.int, at: cython.int) -> cython.ulonglong:
    """The four characters that end at a place, in 16 bits each. Spaces surround the text."""
    recent: cython.ulonglong = 0
    back: cython.int
    for back in range(4):
        code: cython.ulonglong = codes[at - back] if 0 <= at - back < count else SPACE
        recent |= (code if code <= 0xFFFF else ASTRAL) << 16 * back
    return recent
