# cython: language_level=3, annotation_typing=False, boundscheck=True, wraparound=True
"""Large input boiled down to a digest.

The digest stands in for the whole. It starts with the input's own head, is valid UTF-8 only if
the whole is, and shows the byte values of the blocks that are not, and their highest outliers.
"""

from __future__ import annotations

from ungarble.charsets.registry import BY_NAME
from ungarble.declared.scanner import find_word
from ungarble.detection.foreign import likeliest_legacy, survey_block
from ungarble.kernel.scans import (
    NOT_UTF8,
    UNUSUAL,
    UTF8,
    find_boundary,
    find_fault,
    find_high,
    find_shift,
    survey,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ungarble.charsets.registry import Charset

    Excerpt = tuple[int, int, bytes]  # the number of its block, its offset there, and its bytes

HEAD = 4096
UNUSUAL_HEAD = 1 << 15  # of what may be binary data, whose signatures lie further in
EXCERPT = 768
WORDS = 48  # after a byte value that is new
EXCERPTS_A_BLOCK = 4
PROSE_EXCERPTS = 10
LEAD_IN = 64  # bytes before the place of interest
# Past this many blocks with excerpts, every second one is dropped.
MOST_BLOCKS = 32
MOST_FINDS = 24  # of faults, of escape sequences, and of outliers
MOST_UTF8_FINDS = 4


class Digest:
    """Takes the blocks of an input in order. `copy` it to try a block that may yet grow."""

    def __init__(self) -> None:
        self._finds: list[Excerpt] = []  # always kept
        self._spread: list[list[Excerpt]] = []  # thinned out as it grows
        self._outliers: list[tuple[float, list[Excerpt]]] = []
        self._stride, self._marked_blocks, self._number = 1, 0, 0
        self._seen: frozenset[int] = frozenset()
        self._faults = self._escapes = self._utf8_blocks = 0
        self.usual: Charset | None = None  # the legacy encoding that blocks are scanned under
        self.has_gaps = False  # whether that one's codec may reject some bytes

    def copy(self) -> Digest:
        other = Digest()
        for name, value in vars(self).items():
            setattr(other, name, value.copy() if isinstance(value, list) else value)
        return other

    def add(self, block: bytes, kind: int) -> None:
        """`kind` is the block's `survey`."""
        places = []
        if not self._number:
            head = block[: find_boundary(block, UNUSUAL_HEAD if kind & UNUSUAL else HEAD)]
            self._finds.append((0, -1, head))
        self._number += 1
        if kind & UNUSUAL and self._escapes < MOST_FINDS:
            places.append(find_shift(block))
            self._escapes += places[0] < len(block)
        kind &= ~UNUSUAL
        if kind == NOT_UTF8:
            places += self._places_in_legacy(block)
        elif kind and self._utf8_blocks < MOST_UTF8_FINDS:
            places.append(find_high(block, 0))
            self._utf8_blocks += 1
            self.has_gaps = True
        self._finds += self._excerpts(block, places)
        if kind:
            if self._marked_blocks % self._stride == 0:
                parts = range(EXCERPTS_A_BLOCK)
                places = [find_high(block, len(block) * part // len(parts)) for part in parts]
                self._spread.append(self._excerpts(block, places))
            if len(self._spread) > MOST_BLOCKS:
                self._spread, self._stride = self._spread[::2], 2 * self._stride
            self._marked_blocks += 1

    def __bytes__(self) -> bytes:
        everything = set(self._finds).union(*self._spread, *(kept for _, kept in self._outliers))
        return b"\n".join(excerpt for _, _, excerpt in sorted(everything))

    def _places_in_legacy(self, block: bytes) -> list[int]:
        places = []
        if self._faults < MOST_FINDS:
            places.append(find_fault(block))
            self._faults += 1
        if self.usual is None:
            self.usual = likeliest_legacy(block, None) or BY_NAME["cp1252"]
        values, passages, has_gaps = survey_block(block, self.usual, self._seen)
        if values:
            self._finds += self._excerpts(block, [*values.values()], WORDS)
            self._seen = self._seen.union(values)
        self.has_gaps |= has_gaps
        for evidence, place in passages:
            self._outliers.append((evidence, self._excerpts(block, [place])))
        if len(self._outliers) > MOST_FINDS:
            # The highest, and some of the rest from all over, since a kind of outlier repeats.
            self._outliers.sort(reverse=True)
            rest = sorted(self._outliers[MOST_FINDS // 4 :], key=lambda kept: kept[1])
            self._outliers[MOST_FINDS // 4 :] = rest[::2]
        return places

    def _excerpts(self, block: bytes, places: list[int], size: int = EXCERPT) -> list[Excerpt]:
        places = [place for place in places if place < len(block)]
        return [(self._number, *excerpt) for excerpt in _excerpts(block, places, size)]


def prose_sample(data: bytes) -> bytes:
    """A bounded part of some text, to tell its language by: prose is in <p>, or not ASCII."""
    if len(data) <= PROSE_EXCERPTS * EXCERPT:
        return data
    step = len(data) // PROSE_EXCERPTS
    places = []
    high = -1
    for start in range(0, step * PROSE_EXCERPTS, step):
        high = high if high >= start else find_high(data, start)
        paragraph = (
            max(find_word(data, b"<p>", start, start + step), start) if high >= start + step else 0
        )
        places.append(high if high < start + step else paragraph)
    return b"\n".join([excerpt for _, excerpt in _excerpts(data, places)])


def with_first_characters(sample: bytes, data: bytes) -> bytes:
    """A sample of UTF-8, extended until it is as plainly UTF-8 as the whole."""
    end = 0
    while survey(sample) & ~UNUSUAL != UTF8 and (start := find_high(data, end)) < len(data):
        end = find_boundary(data, start + LEAD_IN)
        sample += b"\n" + data[start:end]
    return sample


def _excerpts(block: bytes, places: list[int], size: int = EXCERPT) -> Iterator[tuple[int, bytes]]:
    end = 0
    for place in sorted(places):
        if place >= end:
            start = find_boundary(block, max(place - LEAD_IN, end))
            end = find_boundary(block, place + size)
            yield start, block[start:end]
