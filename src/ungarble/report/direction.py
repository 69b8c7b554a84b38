"""Which way a passage runs on the screen."""

import re
from typing import Literal

_RIGHT_TO_LEFT = re.compile("[\u05d0-\u05f2\u0620-\u064a\u066e-\u06d3\u0710-\u08ff\ufb1d-\ufefc]")
_HEBREW_WORD = re.compile("[\u05d0-\u05ea]{2,}")
# Five letters have a form for the end of a word, and another for elsewhere. Loan words end in פ.
_FINAL_FORMS, _OTHER_FORMS = "ךםןףץ", "כמנצ"
_LEFT_TO_RIGHT = re.compile(r"[A-Za-z0-9](?:[ .,:/@&'-]?[A-Za-z0-9])*")
_MIRRORED = str.maketrans("()[]{}", ")(][}{")
_SAMPLE_CHARACTERS = 4000


def of(text: str) -> Literal["ltr", "rtl"]:
    """By all its letters. HTML's `auto` goes by the first, which is often in a Latin brand name."""
    letters = len(_RIGHT_TO_LEFT.findall(text))
    return "rtl" if letters and 3 * letters >= sum(map(str.isalpha, text)) else "ltr"


def is_visual(text: str) -> bool:
    """Whether this is Hebrew that is stored from left to right, as old pages did."""
    if text.isascii():
        return False
    words = _HEBREW_WORD.findall(text, 0, _SAMPLE_CHARACTERS)
    return sum(_as_ending(word[0]) - _as_ending(word[-1]) for word in words) > 0


def logical(visual: str) -> str:
    """Visual Hebrew in reading order, in which it also wraps and is found rightly."""
    return _LEFT_TO_RIGHT.sub(lambda run: run[0][::-1], visual[::-1].translate(_MIRRORED))


def _as_ending(letter: str) -> int:
    return (letter in _FINAL_FORMS) - (letter in _OTHER_FORMS)
