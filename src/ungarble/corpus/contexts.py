"""Keyword in context: every use of a word in a corpus, with the text on each side of it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ungarble.corpus import copies, layout
from ungarble.corpus.layout import Folder, Row

CONTEXT_CHARACTERS = 60
# The report lists this many, shared among the groups, and only a few from one document while others
# have none listed.
MOST_LISTED = 2000
_LISTED_FIRST = 5
_PLACE = ("group", "source", "line", "offset", "url", "title")
# Scripts that put no space between words: Thai to Myanmar, Khmer, kana and ideographs.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f"
_UNSPACED += "\U00020000-\U0003ffff"
_LEADING_FLAGS = re.compile(r"(?:\(\?[aimsux]+\))*")
_CUT_WORD = re.compile(r"^\S{0,20} ")
_FORMULA_SIGNS = ("=", "+", "-", "@")


class Occurrence(NamedTuple):
    document: Row  # its `_PLACE`, language, count, and the name of the copy of its text
    left: str
    match: str
    right: str


@dataclass
class Uses:
    """The matches in one group."""

    room: int  # for those that are listed
    matches: int = 0
    documents: int = 0  # that have a match
    first: list[Occurrence] = field(default_factory=list)
    later: list[Occurrence] = field(default_factory=list)

    @property
    def listed(self) -> list[Occurrence]:
        return (self.first + self.later)[: self.room]


class Concordance(NamedTuple):
    pattern: str
    groups: dict[str, Uses]

    @property
    def matches(self) -> int:
        return sum(uses.matches for uses in self.groups.values())


def compiled(pattern: str) -> re.Pattern[str]:
    """`pattern` in any letter case, and never as a part of a longer word. Raises ValueError."""
    marks = "".join(c for c in map(chr, range(0x300, 0xE00)) if unicodedata.category(c)[0] == "M")
    letter = rf"(?![{_UNSPACED}])[\w{marks}]"
    bound = rf"(?:(?<!{letter})|(?!{letter}))"
    pattern = unicodedata.normalize("NFC", pattern)
    try:
        flags = re.compile(pattern, re.IGNORECASE).flags
        bare = _LEADING_FLAGS.sub("", pattern, count=1)
        whole = re.compile(f"{bound}(?:{bare}){bound}", flags)
    except (re.error, OverflowError) as error:
        raise ValueError(f"the pattern of contexts is not a regular expression: {error}") from error
    if whole.fullmatch(""):
        raise ValueError("the pattern of contexts matches an empty text; give a word")
    return whole


def write(pattern: str, rows: Iterable[Row], groups: list[str], folder: Folder) -> Concordance:
    """Write a line for each match, and a count for each document."""
    expression, room = compiled(pattern), max(MOST_LISTED // (len(groups) or 1), _LISTED_FIRST)
    concordance = Concordance(pattern, {group: Uses(room) for group in groups})
    anywhere = re.compile(unicodedata.normalize("NFC", pattern), re.IGNORECASE)
    with (
        _table(folder, layout.CONTEXTS, "left", "match", "right") as contexts,
        _table(folder, layout.CONTEXT_COUNTS, "count", "characters") as counts,
    ):
        for row in rows:
            if row["text"] is None:
                continue
            place = [_cell(row[name]) for name in _PLACE]
            found, listed = 0, []
            for found, parts in enumerate(_contexts(expression, anywhere, row["text"]), 1):
                contexts.writerow([*place, *map(_cell, parts)])
                if found <= room:
                    listed.append(parts)
            counts.writerow([*place, found, len(row["text"])])
            if found:
                _note(
                    concordance.groups.setdefault(row["group"], Uses(room)),
                    row,
                    found,
                    listed,
                    folder,
                )
    return concordance


def _note(
    uses: Uses, row: Row, found: int, parts: list[tuple[str, str, str]], folder: Folder
) -> None:
    uses.matches += found
    uses.documents += 1
    if len(uses.first) >= uses.room:
        return
    document = {name: row[name] for name in (*_PLACE, "language")}
    document |= {"count": found, "copy": copies.of_text(row, folder)}
    listed = [Occurrence(document, *each) for each in parts]
    uses.first += listed[:_LISTED_FIRST]
    uses.later += listed[_LISTED_FIRST:]
    del uses.later[uses.room :]


def _contexts(
    expression: re.Pattern[str], anywhere: re.Pattern[str], text: str
) -> Iterator[tuple[str, str, str]]:
    text = " ".join(unicodedata.normalize("NFC", text).split())
    end = 0
    # `anywhere` lacks the bounds of words, and so searches several times as fast.
    while (candidate := anywhere.search(text, end)) and end < len(text):
        found = expression.match(text, start := candidate.start())
        end = max(found.end() if found else 0, start + 1)
        if found and found[0]:
            left = text[max(start - CONTEXT_CHARACTERS, 0) : start]
            right = text[end : end + CONTEXT_CHARACTERS]
            if start > CONTEXT_CHARACTERS:
                left = _CUT_WORD.sub("", left)
            if end + CONTEXT_CHARACTERS < len(text):
                right = _CUT_WORD.sub("", right[::-1])[::-1]
            yield left, found[0], right


@contextmanager
def _table(folder: Folder, name: str, *headings: str) -> Iterator[Any]:
    """With a BOM, without which Excel reads UTF-8 as a legacy code page."""
    with folder.replacing(name) as file:
        text = io.TextIOWrapper(file, "utf-8-sig", "backslashreplace", newline="")
        table = csv.writer(text, "excel-tab", lineterminator="\n")
        table.writerow([*_PLACE, *headings])
        yield table
        text.detach()


def _cell(value: object) -> object:
    """One line, which no spreadsheet takes for a formula."""
    if not isinstance(value, str):
        return value
    text = " ".join(value.split())
    return f"'{text}" if text.startswith(_FORMULA_SIGNS) else text
