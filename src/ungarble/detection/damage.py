"""The byte ranges that an input's encoding does not cover."""

from __future__ import annotations

from itertools import islice

from ungarble.charsets import decoding
from ungarble.charsets.registry import BOMS
from ungarble.detection.blocks import BLOCK, blocks
from ungarble.detection.model import RANKER, classes_of
from ungarble.detection.reading import pieces
from ungarble.kernel.scans import find_fault
from ungarble.kernel.validity import DOUBTFUL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ungarble.charsets.registry import Charset
    from ungarble.detection.blocks import ReadAt
    from ungarble.detection.plans import Plan
    from ungarble.detection.records import Damage

MOST_RANGES = 1000
# CPython's codecs that have characters which browsers accept under a relative's name.
_RELATIVES = ("latin-1", "euc_jis_2004", "big5hkscs", "cp950")
_KOREAN_DESIGNATION = b"\x1b$)C"


def find_damage(read: ReadAt, plan: Plan) -> tuple[Damage, ...]:
    if plan.charset is None or plan.charset.is_ascii:
        return ()
    return tuple(islice(_in_blocks(read, plan, plan.charset), MOST_RANGES))


def _in_blocks(read: ReadAt, plan: Plan, charset: Charset) -> Iterator[Damage]:
    # What a later block needs in front of it to be read alone.
    opening = _KOREAN_DESIGNATION if charset.name == "iso2022_kr" else b""
    if charset.is_wide:
        marks = (mark for mark, marked in BOMS if marked is charset)
        opening = next(filter(read(0, 4).startswith, marks), b"")
    offset = 0
    for block in _wide_blocks(read, charset, opening) if charset.is_wide else blocks(read):
        prefix = opening if offset else b""
        for start, end, encoding in _in_block(prefix + block, plan, at_start=not offset):
            from ungarble.detection.records import Damage

            yield Damage(offset + start - len(prefix), offset + end - len(prefix), encoding)
        offset += len(block)


def _wide_blocks(read: ReadAt, charset: Charset, mark: bytes) -> Iterator[bytes]:
    start = 0
    while block := read(start, BLOCK):
        is_full_utf16 = len(block) == BLOCK and charset.name.startswith("utf-16")
        if is_full_utf16 and decoding.decode(mark + block[-4:], charset).endswith("\ufffd"):
            block = block[:-2]  # the first half of a surrogate pair
        yield block
        start += len(block)


def _in_block(block: bytes, plan: Plan, at_start: bool) -> Iterator[tuple[int, int, str | None]]:
    assert plan.charset is not None
    for start, end, charset in pieces(block, plan, at_start):
        piece = block[start:end]
        if charset.is_ascii:
            yield start, end, None
        elif charset.kind != plan.charset.kind:
            yield start, end, None if "\ufffd" in decoding.decode(piece, charset) else charset.name
        elif _may_have_gaps(piece, charset):
            for first, last, supplied in decoding.gaps(piece, charset):
                reader = _reader_of(piece[first:last], charset) if supplied else None
                yield start + first, start + last, reader


def _may_have_gaps(piece: bytes, charset: Charset) -> bool:
    """Several times quicker than the codec, on the clean input that most is."""
    if charset.is_legacy:
        return bool(RANKER.marks_in(piece, classes_of(charset)[0]) & DOUBTFUL)
    return not charset.is_utf8 or find_fault(piece) < len(piece)


def _reader_of(sequence: bytes, charset: Charset) -> str:
    """A codec that has this character, or else the web's name for the encoding, which has."""
    text = decoding.decode(sequence, charset)
    relatives = () if charset.has_escapes else _RELATIVES
    return next(
        (codec for codec in relatives if sequence.decode(codec, "ignore") == text), charset.label
    )
