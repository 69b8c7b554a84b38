"""Whether a line is really in the language that its file claims."""

import re
from collections.abc import Set

from training.sources.languages import LATIN, Language

# Not words in any other of our languages, so two of them betray a half-translated line.
_ENGLISH_MARKERS = frozenset(
    {"the", "and", "with", "you", "your", "this", "that", "which", "from", "when", "should"}
)
_MOST_ENGLISH_SHARE = 0.7
_LEAST_OWN_SCRIPT_SHARE = 0.6
# A CJK character says about as much as three Latin letters.
_CJK_WEIGHT = 3
_WORD = re.compile(r"[^\W\d_]+")
_ASCII_RUN = re.compile(r"[A-Za-z]+")
# Latin look-alikes inside Cyrillic or Greek words: slips of the keyboard, or a FidoNet habit.
_MIXED_WORD = re.compile(r"[A-Za-z][\u0386-\u04ff]|[\u0386-\u04ff][A-Za-z]")
_LETTERLIKE_SIGNS = "ªºµ²³¹¼½¾ʼ"


class Screen:
    """Rejects lines in another script, misread lines, and untranslated English."""

    def __init__(self, language: Language, english_lines: Set[str], english_words: Set[str]):
        self._language = language
        self._english_lines = english_lines
        self._english_words = english_words
        self._own_run = re.compile(f"[{language.letters}]+")
        self._foreign_letter = re.compile(
            rf"[^\W\d{LATIN}{language.letters}{_LETTERLIKE_SIGNS}\uff21-\uff5a]"
        )

    def accepts(self, line: str) -> bool:
        if any(letter in line for letter in self._language.misread_letters):
            return False
        return self._is_in_script(line) and not self._is_english(line)

    def _is_in_script(self, line: str) -> bool:
        own = sum(map(len, self._own_run.findall(line)))
        if not own or self._foreign_letter.search(line) or _MIXED_WORD.search(line):
            return False
        if self._language.is_latin:
            return True
        if self._language.is_cjk:
            own *= _CJK_WEIGHT
        return own >= _LEAST_OWN_SCRIPT_SHARE * (own + sum(map(len, _ASCII_RUN.findall(line))))

    def _is_english(self, line: str) -> bool:
        if self._language.tag == "en" or not self._language.is_latin:
            return False
        if line in self._english_lines:
            return True
        words = _WORD.findall(line.lower())
        if len(_ENGLISH_MARKERS.intersection(words)) >= 2:
            return True
        english = sum(word in self._english_words for word in words)
        return english > _MOST_ENGLISH_SHARE * len(words)
