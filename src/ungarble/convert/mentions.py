"""Lines that still name an old encoding after a conversion.

Code that sends a header, opens a file or sets up a database is not rewritten, since only its
author knows what it is for. It is listed.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Set
from contextlib import suppress
from functools import cache

from ungarble.charsets import labels
from ungarble.charsets.registry import Charset
from ungarble.convert.outcome import Outcome
from ungarble.declared.directives import CODE_PAGES, places
from ungarble.declared.scanner import find_word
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
# Parts of those names that a quick search can find: their beginnings, and parts further in.
_BEGINNINGS = b"latin koi8 euc gbk gb2312 gb18030 big5 big-5 tis6 tis-6 ks_c mac".split()
_MIDDLES = b"s-125 cp125 8859 o-2022 jis 31j".split()
_REACH = 20
# An encoding that the file was not in is worth a line only as a setting: under any known label,
# after one of these words. In a converted file, a name in quotes is one too.
_KEYWORDS = (b"charset", b"encoding", b"set names", b"character set", b"character_set")
_SETTING = re.compile(rb"\w{0,16}+[]\s\"'\\=:(,>]{1,24}+(?P<name>[A-Za-z][\w-]{2,30})")
_QUOTES = (b'"', b"'")


class Bystanders:
    """The files of a run that needed no change, and whether the others lost a legacy encoding."""

    def __init__(self, target: Charset) -> None:
        self._target = target
        self._has_converted = False
        self._paths: list[str] = []

    def add(self, outcome: Outcome) -> None:
        if outcome.status == "unchanged":
            self._paths.append(outcome.input)
        elif outcome.status == "converted" and outcome.encoding not in (None, "ascii"):
            source = labels.for_reading(str(outcome.encoding))
            self._has_converted |= bool(source and source.is_legacy and source is not self._target)

    def stale_mentions(self) -> Iterator[tuple[str, list[str]]]:
        for path in filter(os.path.isfile, self._paths) if self._has_converted else ():
            notes = []
            with suppress(OSError), open(path, "rb") as file:
                notes = stale_mentions(file.read(START_KEPT), self._target, set())
            if notes:
                yield path, notes


def is_mention(note: str) -> bool:
    return note.startswith("line ") or note == _MORE


def stale_mentions(text: bytes, target: Charset, gone: Set[Charset | None]) -> list[str]:
    """A note for each line that names an encoding that is `gone`, or sets another legacy one."""
    notes: list[str] = []
    line, counted, line_end = 1, 0, 0
    newline = b"\n" if b"\n" in text else b"\r"
    for start, end in sorted({*_settings(text, target), *_names(text, target, gone)}):
        if start < line_end:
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


def _settings(text: bytes, target: Charset) -> Iterator[tuple[int, int]]:
    for keyword in [each for each in _KEYWORDS if find_word(text, each, 0) >= 0]:
        for at in places(text, keyword):
            found = _SETTING.match(text, at + len(keyword))
            named = found and labels.exact(found["name"].decode())
            if found and named and named.name != "ascii" and _is_old(named.charset, target):
                name = found["name"].decode().lower()
                # Some aliases are ordinary words, such as "win" and "Chinese".
                if not name.isalpha() or name.endswith(("jis", "jp", "kr", "gbk", "scii", "roman")):
                    yield found.span("name")


def _names(text: bytes, target: Charset, gone: Set[Charset | None]) -> Iterator[tuple[int, int]]:
    """The pattern is slow, so it runs only where a quick search finds a part of a name."""
    for stem in [each for each in _stems(frozenset(gone)) if find_word(text, each, 0) >= 0]:
        pattern = re.compile(_MENTION, re.IGNORECASE)
        for at in places(text, stem):
            if stem in _BEGINNINGS:
                found = pattern.match(text, at)
            else:
                found = pattern.search(text, max(at - _REACH, 0), at + _REACH)
            if found and _is_word(text, *(span := found.span())):
                name = b"cp" + found["number"] if found["number"] else found[0]
                named = labels.for_reading(name.decode())
                is_quoted = all(text[edge : edge + 1] in _QUOTES for edge in (span[0] - 1, span[1]))
                if named in gone or (is_quoted and _is_old(named, target)):
                    yield span


@cache
def _stems(gone: frozenset[Charset | None]) -> list[bytes]:
    """With the numbers by which Windows knows the encodings that are gone."""
    own = (
        b"utf" if each.name.startswith("utf") else str(CODE_PAGES.write(target)).encode()
        for each in gone
        if each and (target := labels.exact("gbk" if each.name == "gb18030" else each.name))
    )
    return [*_BEGINNINGS, *_MIDDLES, *set(own) - {b"None"}] if gone else []


def _is_old(named: Charset | None, target: Charset) -> bool:
    return named is not None and named is not target and (named.is_legacy or named.has_escapes)


def _is_word(text: bytes, start: int, end: int) -> bool:
    """Base64 holds every short name sooner or later."""
    return not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum())
