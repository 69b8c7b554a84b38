# cython: language_level=3
# mypy: warn-return-any=False
"""Which stretches of a text are worth a closer look. Nearly all clean text stops here.

A linear model gives the log-odds that the last few characters are mojibake, from their hashed
n-grams and their kinds; a suspect is a stretch over which these add up. training/gate.py
fits it. It only saves time: whether to repair is decided by the character model.
"""

from __future__ import annotations

import cython
from cython.cimports.ungarble.kernel.network import address_of
from cython.cimports.ungarble.language.structs import CASES, STEPS, Character
from cython.cimports.ungarble.mojibake.structs import GATE_BITS

MIX = cython.declare(cython.ulonglong, 0x9E3779B97F4A7C15)
WINDOW = cython.declare(cython.int, 3)  # positions scored from each character outside ASCII
SHAPE = {"bits": GATE_BITS, "steps": STEPS, "mix": MIX, "window": WINDOW}

SPACE = cython.declare(cython.ulonglong, 0x20)
ASTRAL = cython.declare(cython.uint, 0xD83D)  # stands for all beyond U+FFFF
# In units of 1 / STEPS: the sum that makes a suspect, how it fades over a character of plain
# ASCII, and how far below its peak the suspect ends.
SUSPICIOUS = cython.declare(cython.int, 32)
FADING = cython.declare(cython.int, 1)
RECOVERED = cython.declare(cython.int, 160)
LONGEST_SUSPECT = cython.declare(cython.int, 96)


@cython.final
@cython.cclass
class Gate:
    """Holds no state between calls."""

    sections: dict[str, memoryview]
    characters: cython.pointer[Character]
    weights: cython.p_const_schar

    def __init__(self, sections: dict[str, memoryview]) -> None:
        sizes = len(sections["characters"]), len(sections["gate"])
        if sizes != (cython.sizeof(Character) << 16, 1 << GATE_BITS):
            raise ValueError("the model file does not fit this kernel; reinstall ungarble")
        self.sections = sections
        self.characters = cython.cast("Character *", address_of(sections["characters"]))
        self.weights = cython.cast(cython.p_const_schar, address_of(sections["gate"]))

    def suspects(self, text: str) -> list[tuple[float, int, int]]:
        """(log-odds, start, end) of each stretch that looks garbled, in order."""
        found: list[tuple[float, int, int]] = []
        recent: cython.ulonglong = SPACE << 32 | SPACE << 16 | SPACE  # 16 bits each
        count: cython.Py_ssize_t = len(text)
        marked: cython.Py_ssize_t = -WINDOW  # the last character outside ASCII
        start: cython.Py_ssize_t = 0
        end: cython.Py_ssize_t = 0
        score: cython.int = 0
        peak: cython.int = 0
        i: cython.Py_ssize_t
        for i in range(count + 1):
            code: cython.uint = ord(text[i]) if i < count else SPACE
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
                    found.append((peak / cython.cast(cython.double, STEPS), start, end))
                score = peak = 0
        return found

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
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
