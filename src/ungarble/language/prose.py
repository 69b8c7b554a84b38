# cython: language_level=3
# mypy: disable-error-code="attr-defined, has-type"
"""Finds the prose in a text that may be mostly markup, code or a table."""

import cython
from cython.cimports.cpython.mem import PyMem_Free
from cython.cimports.cpython.unicode import PyUnicode_AsUCS4Copy
from cython.cimports.ungarble.kernel.scans import next_high

from ungarble.declared.scanner import find_word

LONGEST = cython.declare(cython.Py_ssize_t, 280)  # characters; the model reads about this much
LEAST_SCORE = cython.declare(cython.int, 6)
FIRST_IDEOGRAPHIC = cython.declare(cython.uint, 0x2E80)
PARAGRAPH_REACH = cython.declare(cython.Py_ssize_t, 4096)
MOST_STRETCHES = cython.declare(cython.int, 24)
# What a character does to a stretch. STEPS has a byte of these bits for it after anything else,
# then one for it within a word that follows a blank; IN_WORD is also the shift to that byte.
POINTS = cython.declare(cython.uint, 7)
IN_WORD = cython.declare(cython.uint, 8)
ENDS_STRETCH = cython.declare(cython.uint, 128)
STEPS = cython.declare("unsigned short[0x2E81]")  # the last stands for all that are ideographic


def _fill_steps() -> None:
    code: cython.uint
    for code in range(FIRST_IDEOGRAPHIC + 1):
        is_foreign: cython.bint = 0xC0 <= code < 0x2000
        points: cython.uint = 6 if code == FIRST_IDEOGRAPHIC else 3 * is_foreign
        is_letter: cython.bint = code >= 0x80 or ord("a") <= code | 32 <= ord("z")
        STEPS[code] = points | (IN_WORD | max(points, 1)) * is_letter << IN_WORD
    STEPS[ord(" ")] = IN_WORD * 0x101
    for code in b'<>{}[]=_\\|/"#$*@\t\n\r':  # prose does without these
        STEPS[code] = ENDS_STRETCH * 0x101


_fill_steps()


def best_stretches(text: str, spans: list[tuple[int, int]]) -> list[tuple[int, int, int]]:
    """(score, start, end) of the best few within `spans`, the best first.

    The score is a stretch's letters, those outside ASCII counting more. ASCII counts only in words
    that follow a blank, which the names in code seldom do.
    """
    best: _Best = _Best()
    for start, end in spans:
        _search(text, max(start, 0), min(end, len(text)), best)
    return [(best.scores[n], best.starts[n], best.ends[n]) for n in range(best.count)]


def excerpts(data: bytes, count: cython.Py_ssize_t, width: cython.Py_ssize_t) -> bytes:
    """Lines from all over some UTF-8: around letters outside ASCII, or else from a paragraph."""
    if count < 1 or width < 1:
        raise ValueError("there must be at least one excerpt, of at least one byte")
    source = cython.cast(cython.p_const_uchar, data)
    size: cython.Py_ssize_t = len(data)
    step: cython.Py_ssize_t = max(size // count + 1, width)
    start: cython.Py_ssize_t = 0
    found = []
    while start < size:
        end: cython.Py_ssize_t = min(start + step, size)
        at: cython.Py_ssize_t = next_high(source, start, end)
        while at < end and (source[at] < 0xC3 or source[at] == 0xE2):  # signs and punctuation
            at = next_high(source, at + 1, end)
        if at < end:
            at = max(at - width // 4, start)
        elif (at := find_word(data, b"<p>", start, min(start + PARAGRAPH_REACH, end))) < 0:
            at = start
        found.append(source[at : min(at + width, end)])
        start = end
    return b"\n".join(found)


class _Best:
    """The best stretches so far, in order."""

    def add(
        self, score: cython.int, start: cython.Py_ssize_t, end: cython.Py_ssize_t
    ) -> cython.void:
        at: cython.int = self.count
        while at and self.scores[at - 1] <= score:
            self.scores[at] = self.scores[at - 1]
            self.starts[at], self.ends[at] = self.starts[at - 1], self.ends[at - 1]
            at -= 1
        self.scores[at], self.starts[at], self.ends[at] = score, start, end
        self.count = min(self.count + 1, MOST_STRETCHES)


def _search(
    text: str, start: cython.Py_ssize_t, end: cython.Py_ssize_t, best: _Best
) -> cython.void:
    """Markup ends a stretch every few characters, so only one worth keeping takes a branch."""
    codes = cython.cast(cython.p_uint, PyUnicode_AsUCS4Copy(text[start:end]))
    offset: cython.Py_ssize_t = start
    at: cython.Py_ssize_t = start
    score: cython.int = 0
    step: cython.uint = 0
    while at < end:
        limit: cython.Py_ssize_t = min(start + LONGEST, end)
        while at < limit:
            step = STEPS[min(codes[at - offset], FIRST_IDEOGRAPHIC)] >> (step & IN_WORD)
            ends: cython.int = cython.cast(cython.schar, step) >> 7  # all ones, or none
            if score & ends >= LEAST_SCORE:
                best.add(score, start, at)
            score = (score + (step & POINTS)) & ~ends
            at += 1
            start = at if ends else start
        if at == min(start + LONGEST, end):
            if score >= LEAST_SCORE:
                best.add(score, start, at)
            start = at = at + 1
            score = step = 0
    PyMem_Free(codes)
