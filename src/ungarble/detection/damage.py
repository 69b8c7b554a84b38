"""The byte ranges that an input's encoding does not cover."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from ungarble.charsets import decoding
from ungarble.charsets.registry import BOMS, BY_NAME
from ungarble.detection.blocks import BLOCK, Blocks
from ungarble.detection.foreign import may_have_gaps
from ungarble.detection.reading import segments

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from ungarble.charsets.registry import Charset
    from ungarble.detection.plans import Plan

MOST_RANGES = 1000
# CPython's codecs that have characters which browsers accept under a relative's name.
_RELATIVES = ("latin-1", "euc_jis_2004", "big5hkscs", "cp950")
_KOREAN_DESIGNATION = b"\x1b$)C"


class Damage(NamedTuple):
    """Bytes `start` to `end`, and the encoding that does read them, if any."""

    start: int
    end: int
    encoding: str | None


def find_damage(chunks: Iterable[bytes | memoryview], plan: Plan) -> tuple[Damage, ...]:
    """`chunks` are the whole input."""
    charset = plan.charset
    if charset is None or (charset.is_ascii and not plan.parts):
        return ()
    is_in_units = charset.is_wide and not plan.parts
    blocks = _wide_blocks(chunks, charset) if is_in_units else _line_blocks(chunks, plan)
    return tuple(islice(_in_blocks(blocks, plan), MOST_RANGES))


def _in_blocks(blocks: Iterator[tuple[bytes, bytes]], plan: Plan) -> Iterator[Damage]:
    """Each block comes with what it needs in front of it to be read alone."""
    offset = 0
    for prefix, block in blocks:
        at_start = not offset or bool(prefix)
        for start, end, encoding in _in_block(prefix + block, plan, at_start):
            yield Damage(offset + start - len(prefix), offset + end - len(prefix), encoding)
        offset += len(block)


def _line_blocks(chunks: Iterable[bytes | memoryview], plan: Plan) -> Iterator[tuple[bytes, bytes]]:
    is_korean = plan.charset is BY_NAME["iso2022_kr"]
    for number, block in enumerate(Blocks(plan).of(chunks)):
        yield _KOREAN_DESIGNATION if number and is_korean else b"", block


def _wide_blocks(
    chunks: Iterable[bytes | memoryview], charset: Charset
) -> Iterator[tuple[bytes, bytes]]:
    held, bom, prefix = b"", None, b""
    for chunk in chunks:
        for start in range(0, len(chunk), BLOCK):
            held += chunk[start : start + BLOCK]
            if len(held) <= BLOCK:
                continue
            if bom is None:
                boms = (each for each, marked in BOMS if marked is charset)
                bom = next(filter(held.startswith, boms), b"")
            end = BLOCK
            if decoding.decode(bom + held[end - 4 : end], charset).endswith("\ufffd"):
                end -= 2 * charset.name.startswith("utf-16")  # the first half of a surrogate pair
            yield prefix, held[:end]
            held, prefix = held[end:], bom
    yield prefix, held


def _in_block(block: bytes, plan: Plan, at_start: bool) -> Iterator[tuple[int, int, str | None]]:
    for start, end, charset in segments(block, plan, at_start):
        piece = block[start:end]
        is_other = charset in plan.parts[1:]
        if charset.is_ascii and not piece.isascii():
            yield start, end, None
        elif is_other and (
            not charset.extends_ascii or plan.parts[0].is_wide or not piece.isascii()
        ):
            done = 0
            for first, last, supplied in decoding.gaps(piece, charset):
                if not supplied:
                    yield from [(start + done, start + first, charset.name)] * (first > done)
                    yield start + first, start + last, None
                    done = last
            yield from [(start + done, end, charset.name)] * (start + done < end)
        elif may_have_gaps(piece, charset):
            for first, last, supplied in decoding.gaps(piece, charset):
                reader = _reader_of(piece[first:last], charset) if supplied else None
                yield start + first, start + last, reader


def _reader_of(sequence: bytes, charset: Charset) -> str:
    """A codec that has this character, or else the web's name for the encoding, which has."""
    text = decoding.decode(sequence, charset)
    relatives = () if charset.has_escapes else _RELATIVES
    return next(
        (codec for codec in relatives if sequence.decode(codec, "ignore") == text), charset.label
    )
