"""Choose the bytes for the hex view: the damaged ones, or else those that decide."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal

from ungarble.charsets.decoding import decode
from ungarble.charsets.registry import Charset
from ungarble.declared.listing import bom_declaration
from ungarble.detection.policy import foreign_charset
from ungarble.detection.records import Damage
from ungarble.detection.result import Detection
from ungarble.explanation.comparison import Difference
from ungarble.explanation.evidence import Excerpt
from ungarble.explanation.source import Source
from ungarble.explanation.wording import describe_character

MAX_DAMAGED = 3
# A row of the view holds this many bytes, of which at most `_MARKED` are the ones that matter.
_ROW = 16
_MARKED = 12
_QUOTED_BYTES = 48
_QUOTED_CHARACTERS = 20


def choose(
    source: Source, detection: Detection, differences: Sequence[Difference]
) -> Iterator[Excerpt]:
    if detection.charset is None:
        yield _excerpt(source, "start", 0, source.size, "how the input begins")
        return
    if detection.basis == "bom" and (bom := bom_declaration(source.read(0, _MARKED))):
        meaning = f"a byte order mark, an invisible sign that says {bom.label}"
        yield _excerpt(source, "bom", bom.start, bom.end, meaning)
    elif differences and not detection.damage:
        against_main_rival = (each for each in differences if len(set(each.texts[:2])) > 1)
        first = next(against_main_rival, differences[0])
        if first.character:
            meaning = f"{describe_character(first.character)} in {detection.label}"
            yield _excerpt(source, "deciding", first.start, first.end, meaning)
    for place in detection.damage[:MAX_DAMAGED]:
        meaning = _damage(source, place, detection, detection.charset)
        yield _excerpt(source, "damaged", place.start, place.end, meaning)


def _damage(source: Source, place: Damage, detection: Detection, answer: Charset) -> str:
    start, end, encoding = place
    if encoding is None:
        if not answer.is_single_byte and end == source.size:
            return "a character cut off by the end of the input"
        if not answer.is_single_byte and start == 0:
            return "the rest of a character from before the input's start"
        return f"not a character in {answer.label}"
    other = foreign_charset(place, detection)
    text = decode(source.read(start, min(end, start + _QUOTED_BYTES)), other or answer, "ignore")
    more = "..." if len(text) > _QUOTED_CHARACTERS or end - start > _QUOTED_BYTES else ""
    quoted = f'"{text[:_QUOTED_CHARACTERS].strip()}{more}"'
    shown = describe_character(text) if len(text) == 1 else quoted
    if other:
        return f"{shown} in another encoding, {other.label}"
    what = "a character" if answer.has_escapes else shown  # it needs the shift before it
    return f"{what} that browsers accept in {answer.label}, but some programs reject"


def _excerpt(
    source: Source,
    role: Literal["bom", "deciding", "damaged", "start"],
    start: int,
    end: int,
    meaning: str,
) -> Excerpt:
    stop = min(end, start + _MARKED)
    first = max(start - (_ROW - (stop - start)) // 2, 0)
    after = source.read(stop, first + _ROW) if stop == end else b""
    before, marked = source.read(first, start), source.read(start, stop)
    return Excerpt(role, start, source.line_of(start), end - start, before, marked, after, meaning)
