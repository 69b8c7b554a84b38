# cython: language_level=3
"""Finds the prose in a text that may be mostly markup, code or a table."""

import cython

LONGEST = cython.declare(cython.Py_ssize_t, 280)  # characters; the model reads about this much
LEAST_SCORE = cython.declare(cython.int, 6)
FIRST_IDEOGRAPHIC = cython.declare(cython.uint, 0x2E80)
MOST_STRETCHES = cython.declare(cython.int, 24)
# What a character is, as bits. Signs that prose does without end a stretch.
LETTER = cython.declare(cython.int, 1)
BLANK = cython.declare(cython.int, 2)
ENDS_STRETCH = cython.declare(cython.int, 4)
KINDS = cython.declare("unsigned char[129]")  # the last stands for all that is not ASCII
for _code in range(129):
    _char = chr(_code)
    KINDS[_code] = (
        ENDS_STRETCH
        if _char in '<>{}[]=_\\|/"#$*@\t\n\r'
        else LETTER
        if _char.isalpha() or _code == 128
        else BLANK
        if _char == " "
        else 0
    )


def best_stretches(text: str, spans: list[tuple[int, int]]) -> list[tuple[int, int, int]]:
    """(score, start, end) of the best few within `spans`, the best first.

    The score is a stretch's letters, those outside ASCII counting more. ASCII counts only in words
    that follow a blank, which the names in code seldom do.
    """
    best: _Best = _Best()
    for start, end in spans:
        _search(text, max(start, 0), min(end, len(text)), best)
    return [(best.scores[n], best.starts[n], best.ends[n]) for n in range(best.count)]


@cython.final
@cython.cclass
class _Best:
    scores = cython.declare("int[25]")  # one spare place, for the stretch that drops out
    starts = cython.declare("Py_ssize_t[25]")
    ends = cython.declare("Py_ssize_t[25]")
    count: cython.int

    @cython.cfunc
    @cython.exceptval(check=False)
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


@cython.cfunc
def _search(
    text: str, start: cython.Py_ssize_t, end: cython.Py_ssize_t, best: _Best
) -> cython.void:
    """Scores are summed without branches, which would be mispredicted at every word."""
    while start < end:
        score: cython.int = 0
        in_word: cython.int = 0
        at: cython.Py_ssize_t = start
        limit: cython.Py_ssize_t = min(start + LONGEST, end)
        while at < limit:
            code: cython.uint = ord(text[at])
            kind: cython.int = KINDS[min(code, 128)]
            if kind == ENDS_STRETCH:
                break
            is_wide: cython.int = code >= FIRST_IDEOGRAPHIC
            is_foreign: cython.int = (code >= 0xC0) & (code < 0x2000) | is_wide
            score += 3 * (is_foreign + is_wide) + (in_word & kind & ~is_foreign)
            in_word = (kind == BLANK) | (in_word & kind)
            at += 1
        if score >= LEAST_SCORE:
            best.add(score, start, at)
        start = at + 1
