"""The gathered text, loaded for drawing from at random."""

from array import array
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import accumulate
from pathlib import Path
from random import Random
from typing import Generic, TypeVar

T = TypeVar("T")

# Below 1, so that rare words are met more often than in running text.
WORD_FLATTENING = 0.72
# Lines count by their length up to here, or one-word labels would outnumber sentences.
SENTENCE_LENGTH = 120
LETTER_WORDS, WORDS_OF_A_NATIVE_LETTER = 60_000, 8


class Urn(Generic[T]):
    """Draws items in proportion to their weights."""

    def __init__(self, weighted: Iterable[tuple[T, float]]) -> None:
        pairs = list(weighted)
        self.items = [item for item, _ in pairs]
        self._bounds = array("d", accumulate(weight for _, weight in pairs))

    def draw(self, rng: Random) -> T:
        return self.items[bisect(self._bounds, rng.random() * self._bounds[-1])]


class Text:
    """One language. Its lines and words: all, and those with a character outside ASCII."""

    def __init__(self, folder: Path, language: str) -> None:
        self.language = language
        lines = [
            (line, min(len(line), SENTENCE_LENGTH)) for line in read(folder, f"{language}.txt")
        ]
        rows = (row.split("\t") for row in read(folder, f"{language}.words"))
        words = [(word, float(frequency) ** WORD_FLATTENING) for word, frequency in rows]
        self.lines, self.non_ascii_lines = _all_and_non_ascii(lines)
        self.words, self.non_ascii_words = _all_and_non_ascii(words)
        self.by_letter = _by_letter(words) or [self.words]


def _by_letter(words: list[tuple[str, float]]) -> list[Urn[str]]:
    """For each non-ASCII letter, the words that hold it, and apart those that it starts."""
    groups = defaultdict(list)
    for word, weight in words[:LETTER_WORDS]:
        for letter in dict.fromkeys(word):
            if not letter.isascii():
                groups[letter, word[0] == letter].append((word, weight))
    return [Urn(group) for group in groups.values() if len(group) >= WORDS_OF_A_NATIVE_LETTER]


def _all_and_non_ascii(weighted: list[tuple[str, float]]) -> tuple[Urn[str], Urn[str]]:
    non_ascii = [pair for pair in weighted if not pair[0].isascii()]
    return Urn(weighted), Urn(non_ascii or weighted)


class Library:
    """All the text."""

    def __init__(self, folder: Path, languages: Iterable[str]) -> None:
        self.texts = {language: Text(folder, language) for language in languages}
        self.filler = {
            kind: read(folder, f"ascii-{kind}.txt") for kind in ("code", "markup", "config")
        }
        self.names: dict[str, list[str]] = {}
        for row in read(folder, "names.txt"):
            language, name = row.split("\t")
            self.names.setdefault(language, []).append(name)
        self.english = self.texts["en"]
        self.plain_english = Urn(
            (line, min(len(line), SENTENCE_LENGTH))
            for line in self.english.lines.items
            if line.isascii()
        )


@cache
def load(folder: Path, languages: tuple[str, ...]) -> Library:
    return Library(folder, languages)


def read(folder: Path, name: str) -> list[str]:
    return [line for line in (folder / name).read_text("utf-8").split("\n") if line]
