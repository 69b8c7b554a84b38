"""The places that an explanation shows, found in one pass and bounded memory.

They are the words on which encodings disagree, and for the hex view the damaged bytes, or else
those that decide.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from ungarble.charsets.decoding import decode, incremental_decoder, whole_characters
from ungarble.charsets.registry import Charset
from ungarble.declared.listing import bom_declaration
from ungarble.detection.damage import Damage
from ungarble.detection.differences import first_difference
from ungarble.detection.policy import foreign_charset
from ungarble.detection.result import Detection
from ungarble.explanation.evidence import Excerpt
from ungarble.explanation.source import BLOCK_SIZE, SeekableInput
from ungarble.explanation.wording import describe_character

Span = tuple[int, int]

MAX_WORDS = 3
# Chinese and Japanese have no spaces, so a "word" may be a paragraph. This much is kept of it.
_CHARACTERS_BEFORE = 6
_CHARACTERS = 24
# Where words cannot be cut out of the bytes, a stretch of this many stands in for one.
_STRETCH = 64

# No encoding in common use has these bytes inside a character.
_WORD = re.compile(rb"[^\x00-\x26\x28-\x2f:;<=>?]+")
_SHIFT = re.compile(rb"\x1b[$(]|~\{")
_NOT_PLAIN = bytes(range(0x30, 0x100))

MAX_DAMAGED = 3
# A row of the view holds this many bytes, of which at most `_MARKED` are the ones that matter.
_ROW = 16
_MARKED = 12
_QUOTED_BYTES = 48
_QUOTED_CHARACTERS = 20


@dataclass(frozen=True, slots=True)
class Difference:
    """A word as each encoding reads it, and the bytes of the first character in dispute."""

    start: int
    end: int
    character: str
    texts: tuple[str, ...]


def differences(
    source: SeekableInput, charsets: Sequence[Charset], skip: Sequence[Span]
) -> list[Difference]:
    """A few words, in order, that tell the second encoding from the first, and one for each other.

    With a single encoding they are its first words beyond ASCII. Bytes in `skip` are passed over.
    """
    found: dict[bytes, Difference] = {}
    spare: dict[bytes, tuple[int, list[str]]] = {}
    untold = set(range(1, len(charsets)))
    for offset, block in _blocks(source, charsets[0], skip):
        compared = [charsets[0], *(charsets[index] for index in untold)]
        if not _in_dispute(block, [decode(block, charset) for charset in compared]):
            continue
        for start, word in _words(offset, block, charsets[0]):
            texts = [decode(word, charset) for charset in charsets]
            if told := {index for index in untold if texts[index] != texts[0]}:
                untold -= told
                found[word] = _difference(start, word, texts, charsets[0])
            elif len(spare) < MAX_WORDS and word not in found and _in_dispute(word, texts[:2]):
                spare.setdefault(word, (start, texts))
        if not untold:
            break
    for word, (start, texts) in list(spare.items())[: max(MAX_WORDS - len(found), 0)]:
        found[word] = _difference(start, word, texts, charsets[0])
    return sorted(found.values(), key=lambda difference: difference.start)


def _in_dispute(data: bytes, texts: Sequence[str]) -> bool:
    return len(set(texts)) > 1 if len(texts) > 1 else texts[0] != data.decode("ascii", "ignore")


def _blocks(
    source: SeekableInput, charset: Charset, skip: Sequence[Span]
) -> Iterator[tuple[int, bytes]]:
    """The blocks that hold more than ASCII, each ending between words if it can."""
    if not charset.keeps_ascii:
        yield 0, _uncut(source.read(0, _STRETCH), charset)
        return
    offset = 0
    while block := source.read(offset, offset + BLOCK_SIZE):
        if len(block) == BLOCK_SIZE:
            block = block.rstrip(_NOT_PLAIN) or _uncut(block, charset)
        if charset.has_escapes and (shift := _SHIFT.search(block)):
            # What follows depends on the shifts before it, so only the first can be cut out.
            start = offset + shift.start()
            yield start, _uncut(source.read(start, start + _STRETCH), charset)
            return
        if not block.isascii():
            yield offset, _blanked(block, offset, skip)
        offset += len(block)


def _uncut(data: bytes, charset: Charset) -> bytes:
    return data[: whole_characters(data, charset)] or data


def _blanked(block: bytes, offset: int, skip: Sequence[Span]) -> bytes:
    blanked = bytearray(block)
    for start, end in skip:
        if start < offset + len(block) and offset < end:
            first, last = max(start - offset, 0), min(end - offset, len(block))
            blanked[first:last] = bytes(last - first)
    return bytes(blanked)


def _words(offset: int, block: bytes, charset: Charset) -> Iterator[tuple[int, bytes]]:
    """Each word beyond ASCII with its offset, leaving out repeats."""
    if not charset.extends_ascii:
        yield offset, block
        return
    seen = set()
    for match in _WORD.finditer(block):
        if not (word := match[0]).isascii() and word not in seen:
            seen.add(word)
            yield offset + match.start(), word


def _difference(offset: int, word: bytes, texts: list[str], charset: Charset) -> Difference:
    rival = next((text for text in texts if text != texts[0]), word.decode("ascii", "replace"))
    index = first_difference(texts[0], rival) if rival != texts[0] else 0
    start, end = _bytes_of_character(word, index, charset)
    first = max(index - _CHARACTERS_BEFORE, 0)
    shown = tuple(
        ("..." if first else "")
        + text[first : first + _CHARACTERS]
        + ("..." if len(text) > first + _CHARACTERS else "")
        for text in texts
    )
    return Difference(offset + start, offset + end, texts[0][index : index + 1], shown)


def _bytes_of_character(word: bytes, index: int, charset: Charset) -> tuple[int, int]:
    decoder = incremental_decoder(charset)
    start = characters = 0
    for end in range(1, len(word) + 1):
        if read := len(decoder.decode(word[end - 1 : end])):
            characters += read
            if characters > index:
                return start, end
            start = end
    return start, len(word)


def choose(
    source: SeekableInput, detection: Detection, differences: Sequence[Difference]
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


def _damage(source: SeekableInput, place: Damage, detection: Detection, answer: Charset) -> str:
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
    source: SeekableInput,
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
