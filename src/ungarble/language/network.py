# cython: language_level=3
# mypy: disable-error-code="attr-defined"
"""The model's language head. It reads text, so it serves every encoding alike."""

import cython
from cython.cimports.libc.math import expf, logf
from cython.cimports.ungarble.kernel.features import add_feature, clear
from cython.cimports.ungarble.kernel.network import attach, evaluate
from cython.cimports.ungarble.kernel.structs import MAX_FEATURES, Inputs

MIX = cython.declare(cython.ulonglong, 0x100000001B3)
SPACE = cython.declare(cython.ulonglong, 0x20)
# From here on a character says as much as a word of an alphabet.
FIRST_IDEOGRAPHIC = cython.declare(cython.uint, 0x2E80)


def is_letter(code: cython.uint) -> cython.bint:
    """Near enough for lower-case text: signs and punctuation lie in a few ranges."""
    if code < 0xC0:
        return 0x61 <= code <= 0x7A
    return not (
        code in (0xD7, 0xF7)
        or 0x2000 <= code < FIRST_IDEOGRAPHIC
        or 0x3000 <= code < 0x3040
        or 0xD800 <= code < 0xF900
        or 0xFE00 <= code < 0xFE70
        or 0xFF00 <= code < 0xFF66
        or code >= 0xFFE0
    )


def describe(text: str, inputs: cython.pointer[Inputs]) -> cython.void:
    """Words and letters go to the first pool, n-grams to the second."""
    encoded: bytes = (text.lower() + " ").encode("utf-16-le", "replace")
    units = cython.cast(cython.p_ushort, cython.cast(cython.p_const_uchar, encoded))
    recent: cython.ulonglong = SPACE  # four characters of 16 bits
    word: cython.ulonglong = 0
    letters: cython.int = 0
    clear(inputs)
    i: cython.Py_ssize_t
    for i in range(len(encoded) // 2):
        code: cython.uint = units[i] if is_letter(units[i]) else SPACE
        if code == SPACE and recent == SPACE:
            continue
        recent = recent << 16 | code
        if code >= 0x80:
            add_feature(inputs, cython.address(inputs.first), code)
            add_feature(inputs, cython.address(inputs.first), 0x10000 + (code >> 7))  # its script
        if code >= FIRST_IDEOGRAPHIC:
            add_feature(inputs, cython.address(inputs.second), recent << 32)
        elif recent >> 32:
            add_feature(inputs, cython.address(inputs.second), recent << 16)
            if recent >> 48:
                add_feature(inputs, cython.address(inputs.second), recent)
        if code == SPACE:
            add_feature(inputs, cython.address(inputs.first), word)
            recent, word = SPACE, 0
        else:
            word = (word ^ code) * MIX
            letters += 1
        if max(inputs.first.count, inputs.second.count) >= MAX_FEATURES:
            break
    inputs.measures[0] = logf(1 + inputs.first.count) / 4
    inputs.measures[1] = logf(1 + inputs.second.count) / 4
    inputs.measures[2] = logf(1 + min(letters, MAX_FEATURES)) / 4


class LanguageModel:
    def __init__(self, sections: dict[str, memoryview], count: int) -> None:
        self.sections, self.count = sections, count
        table, hidden = sections["language_table"], sections["language_hidden"]
        attach(cython.address(self.network), table, hidden, sections["language_output"])
        if not count <= self.network.outputs <= 128:
            raise ValueError("the model file does not fit this kernel; reinstall ungarble")

    def guess(self, text: str) -> tuple[int, float]:
        """The likeliest language of a sentence or two, and its probability."""
        inputs = cython.declare(Inputs)
        scores = cython.declare("float[128]")
        inputs.table, inputs.rows = self.network.table, self.network.rows
        describe(text, cython.address(inputs))
        evaluate(cython.address(self.network), cython.address(inputs), scores)
        best: cython.int = 0
        total: cython.float = 0
        i: cython.int
        for i in range(self.count):
            if scores[i] > scores[best]:
                best = i
        for i in range(self.count):
            total += expf(scores[i] - scores[best])
        return best, 1 / total
