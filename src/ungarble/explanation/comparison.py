"""Find the words on which encodings disagree, in one pass and bounded memory."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ungarble.charsets.decoding import decode, incremental_decoder
from ungarble.charsets.registry import Charset
from ungarble.detection.differences import first_difference
from ungarble.explanation.source import BLOCK_SIZE, Source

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


@dataclass(frozen=True, slots=True)
class Difference:
    """A word as each encoding reads it, and the bytes of the first character in dispute."""

    start: int
    end: int
    character: str
    texts: tuple[str, ...]


def differences(
    source: Source, charsets: Sequence[Charset], skip: Sequence[Span]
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


def _blocks(source: Source, charset: Charset, skip: Sequence[Span]) -> Iterator[tuple[int, bytes]]:
    """The blocks that hold more than ASCII, each ending between words if it can."""
    if not charset.keeps_ascii:
        yield 0, _whole_characters(source.read(0, _STRETCH), charset)
        return
    offset = 0
    while block := source.read(offset, offset + BLOCK_SIZE):
        if len(block) == BLOCK_SIZE:
            block = block.rstrip(_NOT_PLAIN) or _whole_characters(block, charset)
        if charset.has_escapes and (shift := _SHIFT.search(block)):
            # What follows depends on the shifts before it, so only the first can be cut out.
            start = offset + shift.start()
            yield start, _whole_characters(source.read(start, start + _STRETCH), charset)
            return
        if not block.isascii():
            yield offset, _blanked(block, offset, skip)
        offset += len(block)


def _whole_characters(data: bytes, charset: Charset) -> bytes:
    decoder = incremental_decoder(charset)
    decoder.decode(data)
    return data[: len(data) - len(decoder.getstate()[0])] or data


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
