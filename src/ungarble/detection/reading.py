# cython: language_level=3, annotation_typing=False
"""Bytes to text once their encoding is known, each part of mixed input in its own encoding."""

from __future__ import annotations

import cython

from ungarble.charsets.decoding import DROPPED, decode, decode_segments
from ungarble.detection.blocks import BLOCK, Blocks
from ungarble.detection.segments import segments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from ungarble.charsets.registry import Charset
    from ungarble.detection.plans import Plan
    from ungarble.detection.segments import Segment


class NotTextError(ValueError):
    """The bytes are binary data. `format` names its kind, where the signature is known."""

    def __init__(self, format: str | None = None) -> None:
        super().__init__(format)
        self.format = format

    def __str__(self) -> str:
        if self.format in ("gzip", "zlib", "bzip2", "xz", "zstd"):
            return f"this is {self.format} data, not text; decompress it first"
        what = f"{self.format} data" if self.format else "binary data"
        return f"this is {what}, not text; open it with a program for its format"


def read(data: bytes, plan: Plan, errors: str = "replace", at_start: bool = True) -> str:
    """The text of an input or, unless it has escape sequences or a BOM of UTF-32, of some lines."""
    if plan.charset is None:
        raise NotTextError(plan.format)
    found = pieces(data, plan, at_start)
    if not plan.parts and found == [(0, len(data), plan.charset)]:
        return decode(data, plan.charset, errors)
    return read_segments(data, found, errors)


def read_segments(data: bytes, found: Iterable[Segment], errors: str) -> str:
    """What lies between them is dropped."""
    ends, states, done = bytearray(), bytearray(), 0
    numbers: dict[Charset, int] = {}
    for start, end, charset in found:
        if start > done:
            _append(ends, states, start, DROPPED)
        _append(ends, states, done := end, numbers.setdefault(charset, len(numbers)))
    return decode_segments(data, bytes(ends), bytes(states), tuple(numbers), errors)


@cython.cfunc
@cython.locals(end=cython.longlong)
def _append(ends: bytearray, states: bytearray, end: int, state: int) -> None:
    ends += cython.cast(cython.p_char, cython.address(end))[:8]
    states.append(state)


def pieces(data: bytes, plan: Plan, at_start: bool = True) -> Iterable[Segment]:
    """The `segments` of input of any length. Mixed input is searched block by block."""
    if len(data) <= BLOCK or not plan.parts:
        return segments(data, plan, at_start)
    return _in_blocks(data, plan, at_start)


def _in_blocks(data: bytes, plan: Plan, at_start: bool) -> Iterator[Segment]:
    offset = 0
    for block in Blocks(plan).feed(data, final=True):
        for start, end, charset in segments(block, plan, at_start and not offset):
            yield offset + start, offset + end, charset
        offset += len(block)
