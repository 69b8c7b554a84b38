# cython: language_level=3, annotation_typing=False, boundscheck=True, wraparound=True
"""Bytes to text by their `Plan`: which bytes are in which of its encodings, and what they say.

Lines of UTF-16 and passages of ISO-2022-JP are marked by their own structure. The rest of mixed
input goes to the search in `segments`. The result depends on the block and the plan alone.
"""

from __future__ import annotations

import cython

from ungarble.charsets.decoding import DROPPED, decode, decode_segments
from ungarble.charsets.registry import BY_NAME
from ungarble.detection.blocks import BLOCK, UTF16_BE, UTF16_LE, Blocks, utf16_of
from ungarble.kernel.scans import find_escape
from ungarble.kernel.widths import wide_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from ungarble.charsets.registry import Charset
    from ungarble.detection.plans import Plan

    Segment = tuple[int, int, Charset]

ASCII, UTF8 = BY_NAME["ascii"], BY_NAME["utf-8"]
BOMS = {UTF8: b"\xef\xbb\xbf", UTF16_LE: b"\xff\xfe", UTF16_BE: b"\xfe\xff"}
_UTF16 = BY_NAME["utf-16"]
_SHIFTED = rb"(?:\x1b(?:\$[@B]|\$\(D|\(I)[ -~]*+)++\x1b\([BJ]"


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
    found = _all_segments(data, plan, at_start)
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


def _append(ends: bytearray, states: bytearray, end: int, state: int) -> None:
    ends += cython.cast(cython.p_char, cython.address(end))[:8]
    states.append(state)


def _all_segments(data: bytes, plan: Plan, at_start: bool = True) -> Iterable[Segment]:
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


def segments(block: bytes, plan: Plan, at_start: bool = True) -> list[Segment]:
    """(start, end, encoding), in order. A BOM is in none; a cut first character is in "ascii"."""
    if plan.parts:
        return _mixed(block, plan, at_start)
    charset, start = plan.charset, 0
    assert charset is not None
    if charset.is_utf8:
        charset = UTF8
    elif at_start and plan.starts_cut:
        return [(0, 1, ASCII), (1, len(block), charset)]
    elif charset is _UTF16:
        charset = UTF16_BE if block.startswith(BOMS[UTF16_BE]) else UTF16_LE
    if at_start and charset in BOMS and block.startswith(BOMS[charset]):
        start = len(BOMS[charset])
    return [(start, len(block), charset)] if start < len(block) else []


def shifted_passages(data: bytes) -> list[tuple[int, int]]:
    """From each shift to kanji or kana up to the shift back, where that is on the same line."""
    if find_escape(data) == len(data):
        return []
    import re  # late, since it is slow to load

    return [found.span() for found in re.finditer(_SHIFTED, data)]


def _mixed(block: bytes, plan: Plan, at_start: bool) -> list[Segment]:
    narrow = tuple(part for part in plan.parts if part.extends_ascii) or plan.parts
    order = utf16_of(plan)
    marked = []
    if order is not None:
        ranges = wide_lines(block, order is UTF16_LE, len(plan.parts) == 1)[0]
        marked = [(*each, order) for each in ranges]
    for charset in plan.parts:
        if charset.has_escapes:
            passages = shifted_passages(without(block, marked))
            marked = sorted(marked + [(*each, charset) for each in passages])
    if not marked:
        return _narrow(block, narrow, at_start)
    others = _narrow(without(block, marked), narrow, at_start)
    others.reverse()
    found: list[Segment] = []
    for start, end, own in (*marked, (len(block), len(block), ASCII)):
        while others and others[-1][0] < end:
            first, last, charset = others.pop()
            if first < start:
                found.append((first, min(last, start), charset))
            if last > end:
                others.append((end, last, charset))
        start += 2 * (own.is_wide and block.startswith(BOMS[own], start))
        if start < end:
            found.append((start, end, own))
    return found


def without(block: bytes, ranges: list[Segment]) -> bytes:
    """Empty lines in their place, so that offsets still hold."""
    blanked = bytearray(block)
    for start, end, _ in ranges:
        blanked[start:end] = b"\n" * (end - start)
    return bytes(blanked)


def _narrow(block: bytes, charsets: tuple[Charset, ...], at_start: bool) -> list[Segment]:
    """ASCII between the pieces goes to the first encoding."""
    main, legacy = charsets[0], tuple(charset for charset in charsets if charset.is_legacy)
    done = len(BOMS[UTF8]) if at_start and block.startswith(BOMS[UTF8]) else 0
    found: list[Segment] = []
    if len(charsets) > 1 and legacy:
        from ungarble.detection.segments import Segmenter  # late: it loads the character model

        search = Segmenter(b"\n" * done + block[done:], at_start and UTF8 in charsets)
        search.run(legacy, UTF8 in charsets)
        states = (UTF8, *legacy)
        for start, end, state in search.stretches():
            charset = states[state]
            skip = 3 * (not state and block.startswith(BOMS[UTF8], start))
            if charset is main and not skip:
                continue
            # A multi-byte character may end in an ASCII byte, or begin with one.
            if charset.is_multi_byte:
                end += b"0" <= block[end : end + 1] < b"\x7f"
                start -= charset.composes and start > done and block[start - 1 : start].isalpha()
            if start > done:
                found.append((done, start, main))
            if start + skip < end:
                found.append((start + skip, end, charset))
            done = end
    return [*found, (done, len(block), main)] if done < len(block) else found
