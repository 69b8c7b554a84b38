# cython: language_level=3
"""Finds the prose in a text that may be mostly markup, code or a table."""

import cython

LONGEST = cython.declare(cython.Py_ssize_t, 280)  # characters; the model reads about this much
LEAST_SCORE = cython.declare(cython.int, 6)
FIRST_IDEOGRAPHIC = cython.declare(cython.uint, 0x2E80)
# What an ASCII character is. Signs that prose does without end a stretch.
OTHER = cython.declare(cython.int, 0)
LETTER = cython.declare(cython.int, 1)
BLANK = cython.declare(cython.int, 2)
ENDS_STRETCH = cython.declare(cython.int, 3)
KINDS = cython.declare("unsigned char[128]")
for _code in range(128):
    _char = chr(_code)
    KINDS[_code] = (
        ENDS_STRETCH
        if _char in '<>{}[]=_\\|/"#$*@\t\n\r'
        else LETTER
        if _char.isalpha()
        else BLANK
        if _char == " "
        else OTHER
    )


def stretches(
    text: str, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> list[tuple[int, int, int]]:
    """(score, start, end) of each. The score is its letters, those outside ASCII counting more.

    ASCII counts only in words that follow a blank, which the names in code seldom do.
    """
    found = []
    start, end = max(start, 0), min(end, len(text))
    score: cython.int = 0
    in_word: cython.bint = False
    at: cython.Py_ssize_t
    for at in range(start, end + 1):
        code: cython.uint = ord(text[at]) if at < end else 0x0A
        kind: cython.int = KINDS[code] if code < 0x80 else LETTER
        if kind == ENDS_STRETCH or at - start == LONGEST:
            if score >= LEAST_SCORE:
                found.append((score, start, at))
            start, score, in_word = at + 1, 0, False
        elif code >= 0xC0 and not 0x2000 <= code < FIRST_IDEOGRAPHIC:
            score += 6 if code >= FIRST_IDEOGRAPHIC else 3
        else:
            in_word = kind == BLANK or (in_word and kind == LETTER)
            score += in_word and kind == LETTER
    return found
