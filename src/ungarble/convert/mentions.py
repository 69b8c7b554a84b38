"""Lines that still name the old encoding after a conversion.

Code that sends a header, opens a file or sets up a database is not rewritten, since only its
author knows what it is for. It is listed.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Set
from contextlib import suppress

from ungarble.charsets import labels
from ungarble.charsets.registry import Charset
from ungarble.convert.outcome import Outcome
from ungarble.declared.directives import places
from ungarble.display import clip
from ungarble.transcode.pipeline import START_KEPT

MOST_MENTIONS = 3  # lines that a report shows for one file
_LINE_SHOWN = 100
_MORE = "later lines say so too"
_MENTION = (
    rb"(?:windows|win|cp|ibm|ms|dos|code.?page|chcp|getencoding)[-_ =(\"']{0,4}(?P<number>\d{3,5})"
    rb"|iso[-_ ]?8859[-_ ]?\d\d?|iso-2022-\w\w|latin-?\d|koi8-?[rut]?|euc[-_]?(?:jp|kr|cn|tw)"
    rb"|shift[-_]?jis|sjis|ujis|windows-31j|gbk|gb2312|gb18030|big-?5|tis-?620|ks_c_5601-1987"
    rb"|mac[-_]?(?:roman|cyrillic)|utf-?(?:8(?:mb4)?|16(?:[lb]e)?)"
)
_STEMS = (
    b"8859 2859 2022 2086 latin koi8 euc jis 31j gbk 2312 18030 936 big tis ks_c mac utf".split()
)
_REACH = 32
# In a file that was never in the old encoding, only a setting is worth a line.
_SETTING = rb"(?:charset|encoding|set names)[\s\"'=:(,>]{1,6}"


class Bystanders:
    """The files of a run that needed no change, and the encodings that the others lost."""

    def __init__(self, target: Charset) -> None:
        self._target = target
        self._gone: set[Charset | None] = set()
        self._paths: list[str] = []

    def add(self, outcome: Outcome) -> None:
        if outcome.status == "unchanged":
            self._paths.append(outcome.input)
        elif outcome.status == "converted" and outcome.encoding not in (None, "ascii"):
            self._gone.add(labels.for_reading(str(outcome.encoding)))

    def stale_mentions(self) -> Iterator[tuple[str, list[str]]]:
        gone = {each for each in self._gone if each and each.is_legacy and each is not self._target}
        for path in filter(os.path.isfile, self._paths) if gone else ():
            notes = []
            with suppress(OSError), open(path, "rb") as file:
                notes = stale_mentions(file.read(START_KEPT), gone, _SETTING)
            if notes:
                yield path, notes


def is_mention(note: str) -> bool:
    return note.startswith("line ") or note == _MORE


def stale_mentions(text: bytes, gone: Set[Charset | None], after: bytes = b"") -> list[str]:
    """A note for each line that names an encoding that is gone, if need be `after` a pattern."""
    notes: list[str] = []
    line, counted, line_end = 1, 0, 0
    newline = b"\n" if b"\n" in text else b"\r"
    for found in _names(text, gone, after):
        start, end = found.span("name")
        name = b"cp" + found["number"] if found["number"] else found["name"]
        if start < line_end or not _is_word(text, start, end):
            continue
        if labels.for_reading(name.decode()) not in gone:
            continue
        if len(notes) == MOST_MENTIONS:
            return [*notes, _MORE]
        line, counted = line + text.count(newline, counted, start), start
        line_start = text.rfind(newline, 0, start) + 1
        line_end = text.find(newline, end) % (len(text) + 1)
        if line_end - line_start > _LINE_SHOWN:
            line_start = max(line_start, start - _LINE_SHOWN // 2)
        shown = text[line_start:line_end][: 4 * _LINE_SHOWN].decode(errors="ignore")
        shown = clip(" ".join(shown.split()), _LINE_SHOWN)
        notes.append(f"line {line:,} still says {text[start:end].decode()}: {shown}")
    return notes


def _names(text: bytes, gone: Set[Charset | None], after: bytes) -> Iterator[re.Match[bytes]]:
    """The pattern is slow, so it runs only where a quick search finds a part of a name."""
    numbers = {each.name[2:].encode() for each in gone if each and each.name.startswith("cp")}
    hits = sorted(at for stem in (*_STEMS, *numbers) for at in places(text, stem))
    for at in hits:
        pattern = re.compile(rb"%s(?P<name>%s)" % (after, _MENTION), re.IGNORECASE)
        yield from pattern.finditer(text, max(at - _REACH, 0), at + _REACH)


def _is_word(text: bytes, start: int, end: int) -> bool:
    """Base64 holds every short name sooner or later."""
    return not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum())
