"""The byte ranges that an input's encoding does not cover."""

from __future__ import annotations

from itertools import islice

from ungarble.charsets import decoding
from ungarble.charsets.registry import BOMS
from ungarble.content import digest
from ungarble.content.model import RANKER, classes_of
from ungarble.content.survey import find_fault
from ungarble.content.validity import DOUBTFUL
from ungarble.reading import pieces

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ungarble.charsets.registry import Charset
    from ungarble.content.plans import Plan
    from ungarble.records import Damage

MOST_RANGES = 1000
# CPython's codecs that have characters which browsers accept under a relative's name.
_RELATIVES = ("latin-1", "euc_jis_2004", "big5hkscs", "cp950")
_KOREAN_DESIGNATION = b"\x1b$)C"


def find_damage(read: digest.Read, head: bytes, plan: Plan) -> tuple[Damage, ...]:
    """The first ranges of the input that `read` gives and that starts with `head`."""
    if plan.charset is None or plan.charset.kind == "ascii":
        return ()
    return tuple(islice(_in_blocks(read, head, plan, plan.charset), MOST_RANGES))


def _in_blocks(read: digest.Read, head: bytes, plan: Plan, charset: Charset) -> Iterator[Damage]:
    # What a later block needs in front of it to be read alone.
    opening = _KOREAN_DESIGNATION if charset.name == "iso2022_kr" else b""
    if charset.kind == "wide":
        marks = [mark for mark, marked in BOMS if marked is charset and head.startswith(mark)]
        opening = marks[0] if marks else b""

    def cut(block: bytes) -> int:
        if charset.kind != "wide":
            return digest.line_cut(block)
        splits_pair = decoding.decode(opening + block[-4:], charset).endswith("\ufffd")
        return len(block) - 2 * (splits_pair and charset.name.startswith("utf-16"))

    offset = 0
    for block in digest.blocks(read, cut):
        prefix = opening if offset else b""
        for start, end, encoding in _in_block(prefix + block, plan, at_start=not offset):
            from ungarble.records import Damage

            yield Damage(offset + start - len(prefix), offset + end - len(prefix), encoding)
        offset += len(block)


def _in_block(block: bytes, plan: Plan, at_start: bool) -> Iterator[tuple[int, int, str | None]]:
    assert plan.charset is not None
    for start, end, charset in pieces(block, plan, at_start):
        piece = block[start:end]
        if charset.kind == "ascii":
            yield start, end, None
        elif charset.kind != plan.charset.kind:
            yield start, end, None if "\ufffd" in decoding.decode(piece, charset) else charset.name
        elif _may_have_gaps(piece, charset):
            for first, last, supplied in decoding.gaps(piece, charset):
                reader = _reader_of(piece[first:last], charset) if supplied else None
                yield start + first, start + last, reader


def _may_have_gaps(piece: bytes, charset: Charset) -> bool:
    """Several times quicker than the codec, on the clean input that most is."""
    if charset.kind in ("single", "multi"):
        return bool(RANKER.marks_in(piece, classes_of(charset)[0]) & DOUBTFUL)
    return charset.kind != "utf8" or find_fault(piece) < len(piece)


def _reader_of(sequence: bytes, charset: Charset) -> str:
    """A codec that has this character, or else the web's name for the encoding, which has."""
    text = decoding.decode(sequence, charset)
    relatives = () if charset.kind == "escape" else _RELATIVES
    return next(
        (codec for codec in relatives if sequence.decode(codec, "ignore") == text), charset.label
    )
