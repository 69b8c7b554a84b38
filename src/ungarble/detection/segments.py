# cython: language_level=3, annotation_typing=False, boundscheck=True, wraparound=True
"""Which bytes are in which encoding, once the encodings of an input are known.

Lines of UTF-16 are told by their structure (kernel/widths.py). The rest is cut into pieces
(kernel/pieces.py), each with a cost in each encoding, and the likeliest sequence of encodings is
found, with a price for each switch: low at a line end, higher at a tag or a separator, very high
inside a word. So a short row that is valid both ways follows its neighbours.

The costs come from a quick table. The network and the character model are asked only about
the closest calls, a bounded number in each block. The result depends on the block and the
plan alone.
"""

from __future__ import annotations

from ungarble.charsets.registry import BY_NAME
from ungarble.detection.blocks import UTF16_BE, UTF16_LE, utf16_of
from ungarble.kernel.widths import wide_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.charsets.registry import Charset
    from ungarble.detection.plans import Plan
    from ungarble.kernel.pieces import Pieces

    Segment = tuple[int, int, Charset]

# Calls within so much log-probability are close: the table is seldom wrong by more. With many
# pieces fewer are reconsidered, or that would take longer than all the rest.
CLOSE = 14.0
MOST_CALLS, MANY_PIECES, MOST_CALLS_AMONG_MANY = 160, 1000, 32

ASCII, UTF8 = BY_NAME["ascii"], BY_NAME["utf-8"]
BOMS = {UTF8: b"\xef\xbb\xbf", UTF16_LE: b"\xff\xfe", UTF16_BE: b"\xfe\xff"}
_UTF16 = BY_NAME["utf-16"]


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


def search(pieces: Pieces, legacy: tuple[Charset, ...], has_utf8: bool = True) -> float:
    """Give each piece its state: 0 for UTF-8, then `legacy` in order. Returns the total cost."""
    from ungarble.detection.suspects import costs_in, profile_of, profiles_among

    pieces.price([profile_of(UTF8), *profiles_among(legacy)], has_utf8)
    total: float = pieces.search()
    has_many = pieces.count > MANY_PIECES
    calls = pieces.close_calls(CLOSE, MOST_CALLS_AMONG_MANY if has_many else MOST_CALLS)
    # Part of a word can tell UTF-8 from a code page, but no more.
    takes_parts = len(legacy) == 1 and legacy[0].is_single_byte
    for _, index, _, _ in calls:
        if takes_parts or not pieces.splits_run(index):
            pieces.reprice(index, costs_in(pieces.passage(index), legacy))
    return pieces.search(keeps_prices=has_many) if calls else total


def _mixed(block: bytes, plan: Plan, at_start: bool) -> list[Segment]:
    narrow = tuple(part for part in plan.parts if not part.is_wide)
    order = utf16_of(plan)
    if order is None:
        return _narrow(block, narrow, at_start)
    wide = wide_lines(block, order is UTF16_LE)[0]
    others = _narrow(_without(block, wide), narrow, at_start)
    others.reverse()
    found: list[Segment] = []
    for start, end in (*wide, (len(block), len(block))):
        while others and others[-1][0] < end:
            first, last, charset = others.pop()
            if first < start:
                found.append((first, min(last, start), charset))
            if last > end:
                others.append((end, last, charset))
        start += 2 * block.startswith(BOMS[order], start)
        if start < end:
            found.append((start, end, order))
    return found


def _without(block: bytes, ranges: list[tuple[int, int]]) -> bytes:
    """Empty lines in their place, so that offsets still hold."""
    blanked = bytearray(block)
    for start, end in ranges:
        blanked[start:end] = b"\n" * (end - start)
    return bytes(blanked)


def _narrow(block: bytes, charsets: tuple[Charset, ...], at_start: bool) -> list[Segment]:
    """ASCII between the pieces goes to the first encoding."""
    from ungarble.kernel.pieces import Pieces

    main, legacy = charsets[0], tuple(charset for charset in charsets if charset.is_legacy)
    done = len(BOMS[UTF8]) if at_start and block.startswith(BOMS[UTF8]) else 0
    found: list[Segment] = []
    if len(charsets) > 1 and legacy:
        pieces = Pieces(b"\n" * done + block[done:], at_start and UTF8 in charsets)
        search(pieces, legacy, UTF8 in charsets)
        states = (UTF8, *legacy)
        for start, end, state in pieces.segments():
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
