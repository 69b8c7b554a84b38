"""Whether a file's meaning depends on the number or the place of its bytes, whatever its format.

There are three signs: numbers that count bytes, records made of control bytes, and fields at fixed
places. Each runs through a file that has it, so a few windows of a large file are enough.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice

from ungarble.charsets.decoding import decode
from ungarble.charsets.registry import Charset
from ungarble.convert.counts import count_controls, count_padded_lines, find_count
from ungarble.convert.source import Source
from ungarble.kernel.scans import find_high

WINDOW = 1 << 15
WINDOW_STRIDE = 8  # each window lies so many times further in than the last
NEARLY_ALL = 0.9
ROWS_SEEN = 6000  # bytes of lines that are compared
ROWS_MEASURED = 12  # that suggest where a column lies
MOST_RECORD_TYPES = 4
SHORTEST_RECORD = 8

_CONTROLS = bytes([*range(0x07), *range(0x0E, 0x1A), *range(0x1C, 0x20)])
_AS_NUL = bytes.maketrans(_CONTROLS, bytes(len(_CONTROLS)))
_PADDING = rb"\S  |(\S\S)\1\1"
_PACKED = re.compile(rb'\A(?![^;\t|]*(?:[;\t|][^;\t|]*){3})[^,"]*?\d{16}')  # and not delimited
_GAP = re.compile(rb"  +(?=\S)")


def dependence(
    text: Source, charset: Charset | None, first_change: int, keeps_places: bool
) -> str | None:
    """Why the bytes must stay where they are, and where that shows.

    `charset` is None if only a label or the BOM would change. `first_change` is an offset near the
    first byte beyond ASCII. With `keeps_places`, each character stays one byte.
    """
    if charset and charset.is_wide:
        return None
    for offset, window in _windows(text, first_change):
        if charset and charset.is_ebcdic:
            window = decode(window, charset).replace("\x85", "\n").encode("latin-1", "replace")
        if charset and (at := _control_structure(window, charset)) is not None:
            sign = f"the control byte {window[at]:02X}"
            return f"its records are made of control bytes: {sign} at byte {offset + at:,}"
        if (at := find_count(window, offset, text.size, text.read)) is not None:
            number = re.compile(rb"[0-9a-fA-F]+\s|\d+").match(window, at - offset)
            shown = number[0].strip().decode() if number else "the one"
            return f"it has numbers that count its bytes: {shown} at byte {at:,}"
        if keeps_places or offset > first_change:
            continue
        if charset and (place := _fixed_places(window, offset, charset)):
            return f"its fields lie at fixed places: {place}"
    return None


def _windows(text: Source, first_change: int) -> Iterator[tuple[int, bytes]]:
    offsets, offset = {0}, WINDOW * WINDOW_STRIDE
    while offset < text.size:
        offsets.add(offset)
        offset *= WINDOW_STRIDE
    if first_change > WINDOW // 2 and text.size > WINDOW:
        offsets.add(first_change - WINDOW // 2)
    for offset in sorted(offsets):
        yield offset, text.read(offset, WINDOW)


def _control_structure(window: bytes, charset: Charset) -> int | None:
    """Controls that part or frame records, unlike the smileys and arrows of a DOS screen."""
    if not count_controls(window) or charset.redefines_ascii:
        return None
    text = window.rstrip(b"\0\x1a")  # what fills the last sector
    text = text.replace(b"\x0e", b" ").replace(b"\x0f", b" ") if charset.has_escapes else text
    runs = [found.span() for found in re.finditer(b"\0\0*", text.translate(_AS_NUL))]
    is_stray = len(runs) == 1 and runs[0][0] and text[slice(*runs[0])] == bytes(window.count(0))
    if not runs or is_stray or _is_drawing(text, charset):
        return None
    lines = max(text.count(b"\n"), text.count(b"\r"))
    framing = [
        start
        for start, end in runs
        if text[start - 1 : start] in b"\r\n" or text[end : end + 1] in b"\r\n"
    ]
    is_wrapped = len(text) - runs[-1][1] < 3 and text[0] < 0x20
    if 3 * len(runs) >= lines or runs[0][0] == 0 or is_wrapped:
        return runs[0][0]
    if len(framing) >= 2 and 2 * len(framing) >= len(runs):
        return framing[0]
    # Beside a NUL, a byte above 127 may well be part of a number.
    return next((start for start, end in runs if 0 in text[start:end] and end - start < 16), None)


def _is_drawing(text: bytes, charset: Charset) -> bool:
    drawn = re.search("[\u2500-\u259f]{3}|\x1b\\[[0-9;]*m|[│║].*[│║]", decode(text, charset))
    return drawn is not None


def _fixed_places(window: bytes, offset: int, charset: Charset) -> str | None:
    high = window.find(b"\x1b") if charset.has_escapes else find_high(window, 0)
    start = max(high - ROWS_SEEN // 2, 0) if high < len(window) else 0
    seen = window[start : start + ROWS_SEEN]
    padded, lines = count_padded_lines(seen)
    if not padded or 3 * padded < lines:
        return None
    rows = seen.rstrip(b"\x1a").splitlines()
    if len(rows) > 2:  # the others may be cut
        rows = rows[bool(offset + start) : -1 if len(seen) == ROWS_SEEN else None]
    rows = list(filter(bytes.strip, rows))
    if all(row.lstrip().startswith((b"|", b"+-")) for row in rows):  # a table drawn in ASCII
        return None
    if length := _record_length(rows):
        sign = f"lines of {length:,} bytes with padding"
    elif column := _aligned_column(rows):
        sign = f"padding up to byte {column:,} of each line"
    elif _are_packed(rows):
        sign = "numbers without separators, and padded text"
    elif len(rows) <= 2 and (length := _period(max(rows, key=len))):
        sign = f"records of {length:,} bytes with padding"
    else:
        return None
    return None if _is_drawing(seen, charset) else f"{sign}, from byte {offset + start:,} on"


def _record_length(rows: list[bytes]) -> int | None:
    """A file may have a header and a trailer, and records of a few types."""
    by_length, is_typed = Counter(map(len, rows)), False
    if len(by_length) > 2 * MOST_RECORD_TYPES + len(rows) // 10:
        return None
    if len(by_length) > 1:
        # Rows that are short or few share a length by chance. Those of one type begin alike.
        by_type = defaultdict(list)
        for row in rows:
            by_type[row[:1]].append(len(row))
        is_typed = all(len(set(each)) == 1 for each in by_type.values())
        is_typed &= len(by_type) <= 2 * MOST_RECORD_TYPES and len(rows) >= 1.5 * len(by_type)
        length = by_length.most_common(1)[0][0]
        body = rows[1:-1] if by_length[length] > 2 else rows
        if not is_typed and sum(len(row) == length for row in body) < NEARLY_ALL * len(body):
            return None
    least = 2 if is_typed else max(*by_length.values(), 2)
    records = [row for row in rows if by_length[len(row)] >= least and len(row) >= SHORTEST_RECORD]
    padded = sum(re.search(_PADDING, row) is not None for row in records)
    would_move = any(map(_would_move, rows if is_typed else (rows[0], *records, rows[-1])))
    is_padded = records and 3 * padded >= len(rows) and would_move
    return Counter(map(len, records)).most_common(1)[0][0] if is_padded else None


def _aligned_column(rows: list[bytes]) -> int | None:
    """Where padding ends, after text that would grow, in rows whose last field is not padded."""
    gapped = sum(b"  " in row.strip() for row in rows)
    if len(rows) < 3 or 2 * gapped < len(rows) or b"\t" in b"".join(rows):
        return None
    pads = [
        (found.end(), len(found[0]))
        for row in islice(filter(_would_move, rows), ROWS_MEASURED)
        for found in _GAP.finditer(row)
        if _would_move(row[: found.start()])
    ]
    for column, count in Counter(end for end, _ in pads).most_common(3):
        if 2 * count < min(len(pads), ROWS_MEASURED // 2):
            break
        starts = sum(row[column - 1 : column] == b" " != row[column : column + 1] for row in rows)
        is_ragged = len({size for end, size in pads if end == column}) > 1
        if count > 1 and is_ragged and starts >= NEARLY_ALL * len(rows) - (len(rows) > 4):
            return column
    return None


def _are_packed(rows: list[bytes]) -> bool:
    """Records of many types and trimmed lengths, whose digits only places can part."""
    needed = max(NEARLY_ALL * len(rows) - 1, 2)
    is_packed = _PACKED.search
    if not is_packed(rows[len(rows) // 2]) or sum(map(bool, map(is_packed, rows))) < needed:
        return False
    return any(_would_move(row) and b"   " in row.strip() for row in rows)


def _period(text: bytes) -> int | None:
    """The length of records that have no line ends between them."""
    ends = [found.end() for found in re.finditer(rb"   +", text)]
    known = set(ends)
    for first in ends[:8]:
        for length in (end - first for end in ends[:64] if end - first >= SHORTEST_RECORD):
            places = range(first, len(text) + 1, length)
            is_regular = sum(place in known for place in places) >= 0.75 * len(places)
            if is_regular and first <= 2 * length and (len(places) > 2 or not len(text) % length):
                return length
    return None


def _would_move(text: bytes) -> bool:
    return not text.isascii() or b"\x1b" in text
