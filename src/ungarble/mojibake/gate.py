# cython: language_level=3
# mypy: warn-return-any=False
"""Which pieces of a text are worth a closer look. Nearly all clean text stops here.

A linear model gives the log-odds that the last few characters are mojibake, from their hashed
n-grams and their kinds; a suspect is a stretch over which these add up. training/gate.py
fits it. It saves time, and never decides to repair.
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
        recent: cython.ulonglong = SPACE
        recent |= recent << 32 | recent << 16  # 16 bits each
        marked: cython.int = -WINDOW  # the last character outside ASCII
        start: cython.int = 0
        end: cython.int = 0
        score: cython.int = 0
        peak: cython.int = 0
        highest: cython.int = 0
        total: cython.int = 0
        worst[0], worst[1] = 0, count
        i: cython.int
        for i in range(count + 1):
            code: cython.uint = codes[i] if i < count else SPACE
            recent = recent << 16 | (code if code <= 0xFFFF else ASTRAL)
            marked = i if code >= 0x80 else marked
            if i - marked < WINDOW:
                start = start if score else marked
                score += self.odds(recent)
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
        return total / cython.cast(cython.float, STEPS)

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
