"""Large input boiled down to a digest.

The digest stands in for the whole. It starts with the input's own head, is valid UTF-8 only if
the whole is, and shows the byte values of the blocks that are not.
"""

from __future__ import annotations

from ungarble.kernel.scans import (
    NOT_UTF8,
    UNUSUAL,
    UTF8,
    find_boundary,
    find_fault,
    find_high,
    find_shift,
    high_bytes,
    survey,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

HEAD = 4096
EXCERPT = 768
EXCERPTS_A_BLOCK = 4
PROSE_EXCERPTS = 10
LEAD_IN = 64  # bytes before the place of interest
# Past this many blocks with excerpts, every second one is dropped.
MOST_BLOCKS = 32
MOST_FINDS = 24  # of faults, and of shifts
# No alphabet has this many high bytes: the text is in pairs, and a new value would tell nothing.
MOST_VALUES = 90


def digest(pieces: Iterable[bytes]) -> bytes:
    finds: list[tuple[int, int, bytes]] = []  # (block, offset, excerpt), always kept
    spread: list[list[tuple[int, int, bytes]]] = []  # thinned out as it grows
    stride, marked_blocks, seen, faults, shifts = 1, 0, 0, 0, 0
    for number, block in enumerate(pieces):
        # Shifts are not looked for once so much is not UTF-8 that they could not matter.
        kind = (
            NOT_UTF8 if faults == MOST_FINDS and find_fault(block) < len(block) else survey(block)
        )
        if number == 0:
            finds.append((0, -1, block[: find_boundary(block, HEAD)]))
        places = []
        if kind & UNUSUAL and shifts < MOST_FINDS and (shift := find_shift(block)) < len(block):
            places.append(shift)
            shifts += 1
        if kind & ~UNUSUAL == NOT_UTF8:
            if faults < MOST_FINDS:
                places.append(find_fault(block))
                faults += 1
            if seen.bit_count() < MOST_VALUES and (novel := high_bytes(block) & ~seen):
                places += [block.find(0x80 + bit) for bit in range(0x80) if novel >> bit & 1]
                seen |= novel
        finds += [(number, *excerpt) for excerpt in _excerpts(block, places)]
        if kind & ~UNUSUAL:
            if marked_blocks % stride == 0:
                spread.append([(number, *excerpt) for excerpt in _spread(block)])
            if len(spread) > MOST_BLOCKS:
                spread, stride = spread[::2], 2 * stride
            marked_blocks += 1
    everything = sorted(set(finds).union(*spread))
    return b"\n".join(excerpt for _, _, excerpt in everything)


def prose_sample(data: bytes) -> bytes:
    """A bounded part of some text, to tell its language by: prose is where non-ASCII is."""
    if len(data) <= PROSE_EXCERPTS * EXCERPT:
        return data
    step = len(data) // PROSE_EXCERPTS
    places = []
    high = -1
    for start in range(0, step * PROSE_EXCERPTS, step):
        high = high if high >= start else find_high(data, start)
        places.append(high if high < start + step else start)
    return b"\n".join([excerpt for _, excerpt in _excerpts(data, places)])


def with_first_characters(sample: bytes, data: bytes) -> bytes:
    """A sample of UTF-8, extended until it is as plainly UTF-8 as the whole."""
    end = 0
    while survey(sample) & ~UNUSUAL != UTF8 and (start := find_high(data, end)) < len(data):
        end = find_boundary(data, start + LEAD_IN)
        sample += b"\n" + data[start:end]
    return sample


def _spread(block: bytes) -> Iterator[tuple[int, bytes]]:
    places = [
        find_high(block, len(block) * part // EXCERPTS_A_BLOCK) for part in range(EXCERPTS_A_BLOCK)
    ]
    return _excerpts(block, [place for place in places if place < len(block)])


def _excerpts(block: bytes, places: list[int]) -> Iterator[tuple[int, bytes]]:
    end = 0
    for place in sorted(places):
        if place >= end:
            start = find_boundary(block, max(place - LEAD_IN, end))
            end = find_boundary(block, place + EXCERPT)
            yield start, block[start:end]
