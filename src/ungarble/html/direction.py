"""Which way a text runs, and Hebrew that is stored backwards put in reading order.

Old browsers could not lay Hebrew out, so pages held each line as it looks, from left to right.
Laying such a line out once more, by the Unicode bidirectional algorithm, gives its reading order.
"""

import re
from collections import Counter
from itertools import islice
from typing import Literal

from bidi import get_display

_RIGHT_TO_LEFT = re.compile("[\u05d0-\u05f2\u0620-\u064a\u066e-\u06d3\u0710-\u08ff\ufb1d-\ufefc]")
_HEBREW_WORD = re.compile("[\u05d0-\u05ea]{2,}")
# Five letters have a form for the end of a word, and another for elsewhere. Loan words end in פ.
_FINAL_FORMS, _OTHER_FORMS = "ךםןףץ", "כמנצ"
_WORDS_WEIGHED, _CHARACTERS_WEIGHED = 2000, 20_000
# Abbreviations end in the other forms, so one or two words do not show that a text is backwards.
_LEAST_BACKWARDS, _LEAST_LEAD = 3, 4
_LINE = re.compile(r"[^\r\n]+")
# What opens and closes a line stays there.
_INDENTED = re.compile(r"(\s*)(.*?)(\s*)", re.DOTALL)
_MARKED_UP = re.compile(r"((?:\s*(?:#{1,6} |[-*+>] |\d+\. ))*\s*)(.*?)(\\?\s*)", re.DOTALL)
_LINK_OR_ESCAPE = re.compile(r"\[((?:[^\]\\]|\\.){0,999}+)\](\([^\s)]{0,2048}+\))|\\.")
# Letters that run from right to left, and that no Hebrew page holds (Mende Kikakui).
_STAND_INS = range(0x1E800, 0x1E8C5)


def of(text: str) -> Literal["ltr", "rtl"]:
    """By all its letters. HTML's `auto` goes by the first, which is often in a Latin brand name."""
    letters = 0 if text.isascii() else len(_RIGHT_TO_LEFT.findall(text))
    return "rtl" if letters and 3 * letters >= sum(map(str.isalpha, text)) else "ltr"


def is_visual(text: str, is_claimed: bool = False) -> bool:
    """Whether its words are backwards. With `is_claimed`, its label says that they are."""
    if not (is_claimed or "ו" in text or "י" in text):  # the commonest letters, found at once
        return False
    backwards, forwards = _evidence(text)
    if is_claimed:
        return backwards >= forwards
    return backwards >= max(_LEAST_BACKWARDS, _LEAST_LEAD * forwards)


def leans_visual(passage: str) -> bool:
    """The best guess for a few words."""
    backwards, forwards = (0, 0) if passage.isascii() else _evidence(passage)
    return backwards > forwards


def logical(visual: str, is_markdown: bool = False) -> str:
    """Line by line. One that plainly is in reading order already stays so."""
    # In a Hebrew text, even a line that is mostly a Latin name starts at the right.
    is_hebrew = of(visual[:_CHARACTERS_WEIGHED]) == "rtl"

    def reordered(line: re.Match[str]) -> str:
        backwards, forwards = _evidence(line[0])
        if not _RIGHT_TO_LEFT.search(line[0]) or forwards > 2 * backwards + 1:
            return line[0]
        if is_markdown and line[0].startswith("|"):
            return "|".join(
                _line(cell, True, is_hebrew) for cell in re.split(r"(?<!\\)\|", line[0])
            )
        return _line(line[0], is_markdown, is_hebrew)

    return _LINE.sub(reordered, visual)


def logical_title(title: str, text: str) -> str:
    """Of a visual page whose `text` is now in reading order.

    The system drew a window's title, and did know Hebrew. So most titles are in order already.
    """
    backwards, forwards = _evidence(title)
    if backwards == forwards:
        known, words = set(_HEBREW_WORD.findall(text)), _HEBREW_WORD.findall(title)
        backwards, forwards = (sum(word[::step] in known for word in words) for step in (-1, 1))
    return _line(title, False, True) if backwards > forwards else title


def _evidence(text: str) -> tuple[int, int]:
    """How many words are backwards by the forms of their letters, and how many are not."""
    words = (found[0] for found in islice(_HEBREW_WORD.finditer(text), _WORDS_WEIGHED))
    leanings = Counter(_as_ending(word[0]) - _as_ending(word[-1]) for word in words)
    return leanings[1] + leanings[2], leanings[-1] + leanings[-2]


def _as_ending(letter: str) -> int:
    return (letter in _FINAL_FORMS) - (letter in _OTHER_FORMS)


def _line(line: str, is_markdown: bool, is_hebrew: bool) -> str:
    parts = (_MARKED_UP if is_markdown else _INDENTED).fullmatch(line)
    assert parts is not None
    kept: dict[int, str] = {}

    def stand_in(found: re.Match[str]) -> str:
        if len(kept) == len(_STAND_INS):
            return found[0]
        code = _STAND_INS[len(kept)]
        kept[code] = f"[{_line(found[1], True, is_hebrew)}]{found[2]}" if found[2] else found[0]
        return chr(code)

    text = _LINK_OR_ESCAPE.sub(stand_in, parts[2]) if is_markdown else parts[2]
    laid_out = get_display(text, base_dir="R" if is_hebrew or of(text) == "rtl" else "L")
    return parts[1] + laid_out.translate(kept) + parts[3]
