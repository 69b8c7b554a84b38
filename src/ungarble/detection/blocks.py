"""Input of any size as blocks of whole lines, so that it can be read in bounded memory."""

from __future__ import annotations

import os
from io import FileIO
from itertools import pairwise
from stat import S_ISREG

from ungarble.charsets.registry import BY_NAME
from ungarble.kernel.scans import find_boundary
from ungarble.kernel.widths import find_upper_half, wide_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import IO

    from ungarble.charsets.registry import Charset
    from ungarble.detection.plans import Plan

# Small enough to stay in the processor's cache.
BLOCK = 1 << 18
USUAL_LINE = 1024

UTF16_LE, UTF16_BE = BY_NAME["utf-16-le"], BY_NAME["utf-16-be"]


class Blocks:
    """Recuts a stream into blocks of at most BLOCK bytes. The cuts depend on the bytes alone."""

    def __init__(self, plan: Plan | None = None) -> None:
        self.held: bytes | bytearray = b""
        self._plan = plan
        self._order: Charset | None = None  # of the last block's UTF-16, which is tried first

    def feed(self, data: bytes | memoryview, final: bool = False) -> Iterator[bytes]:
        """Nothing is taken until the result is iterated."""
        rest = memoryview(data)
        while (room := BLOCK - len(held := self.held)) < len(rest):
            # Finding the cut before the block is made saves a copy.
            tail = bytes(rest[max(room - USUAL_LINE, 0) : room])
            tail = bytes(held[len(held) - USUAL_LINE + len(tail) :]) + tail
            if find_upper_half(tail, 0) == USUAL_LINE and b"\n" in tail:
                # Some lines are left over: half of one, alone in the last block, passes for UTF-16.
                end = BLOCK - USUAL_LINE + tail.find(b"\n") + 1
            elif last := self._last_wide_line(tail):
                end = BLOCK - USUAL_LINE + last
            else:
                end = self._cut(b"".join((held, rest[:room])))
            taken = max(end - len(held), 0)
            block = b"".join((held, rest[:taken])) if taken else bytes(memoryview(held)[:end])
            self.held, rest = held[end:], rest[taken:]
            yield block
        if not held and type(data) is bytes and len(rest) == len(data):
            self.held = data  # which may well be the next block
        elif rest:
            self.held = held if isinstance(held, bytearray) else bytearray(held)
            self.held += rest
        if final and self.held:
            block, self.held = bytes(self.held), b""
            yield block

    def _last_wide_line(self, tail: bytes) -> int:
        """Its end, if all of a block's tail is UTF-16 as in the block before; else 0."""
        if self._order is None:
            return 0
        ranges, last, misfits = wide_lines(tail, self._order is UTF16_LE)
        return last if ranges == [(0, USUAL_LINE)] and not misfits else 0

    def _cut(self, block: bytes) -> int:
        if self._order is not None:
            _, last, misfits = wide_lines(block, self._order is UTF16_LE)
            if last and not misfits:
                return last
        self._order = None if self._plan else byte_order(block)
        return line_cut(block, self._plan)

    def of(self, chunks: Iterable[bytes | memoryview]) -> Iterator[bytes]:
        for chunk in chunks:
            yield from self.feed(chunk)
        yield from self.feed(b"", final=True)


def line_cut(block: bytes, plan: Plan | None = None) -> int:
    """Where a block ends: after its last line if that is near, else between two characters."""
    order = utf16_of(plan) if plan else byte_order(block)
    if order is not None:
        ranges, last, _ = wide_lines(block, order is UTF16_LE)
        if last or ranges:
            return last or ranges[-1][0] or _unit_cut(block, order)
    earliest = len(block) // 2
    line_end = block.rfind(b"\n", earliest, -1) + 1 or block.rfind(b"\r", earliest, -2) + 1
    return line_end or find_boundary(block, len(block) - 32) or len(block)


def _unit_cut(block: bytes, order: Charset) -> int:
    end = len(block) - 2 & ~1
    is_half_a_pair = block[end - 2 + (order is UTF16_LE)] & 0xFC == 0xD8
    return end - 2 * is_half_a_pair


def utf16_of(plan: Plan) -> Charset | None:
    """The byte order of the UTF-16 in an input, unless only its BOM tells it."""
    orders = (each for each in plan.parts or (plan.charset,) if each in (UTF16_LE, UTF16_BE))
    return next(orders, None)


def byte_order(data: bytes) -> Charset | None:
    """That in which some lines end as those of UTF-16 do, if any do."""
    if b"\0" not in data:
        return None
    fits: list[tuple[int, bool, bool, int, int, Charset]] = []
    for order, bom in ((UTF16_LE, b"\xff\xfe"), (UTF16_BE, b"\xfe\xff")):
        if data.startswith(bom):
            return order
        ranges, last, misfits = wide_lines(data, order is UTF16_LE)
        if last or misfits:
            unfinished = bool(ranges) and ranges[-1][1] != last
            # In the wrong order, a line end pairs with a byte of the line beside it.
            is_paired = "\r\n".encode(order.name) in data[max(last - USUAL_LINE, 0) : last]
            fits.append((misfits, not is_paired, unfinished, -last, len(fits), order))
    return min(fits)[-1] if fits else None


def out_of_step(data: bytes, order: Charset) -> list[tuple[int, int]]:
    """The ranges of UTF-16, if a line has lost or gained a byte: the next then starts at once."""
    ranges, _, misfits = wide_lines(data, order is UTF16_LE, True)
    breaks = sum(one[1] == other[0] for one, other in pairwise(ranges))
    is_all_wide = sum(end - start for start, end in ranges) == len(data)
    return ranges if breaks and (misfits or is_all_wide) else []


def chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    """The rest of a file, read forward."""
    while chunk := read_fully(file, BLOCK):
        yield chunk


def can_seek(file: IO[bytes]) -> bool:
    """A GzipFile says that it can even when it reads from a pipe, and on Windows so does a pipe."""
    inner = getattr(file, "fileobj", None) or file
    if not all(getattr(each, "seekable", bool)() for each in (file, inner)):
        return False
    raw = getattr(inner, "raw", inner)
    return os.name != "nt" or not isinstance(raw, FileIO) or S_ISREG(os.fstat(raw.fileno()).st_mode)


def spooled(pipe: IO[bytes], head: bytes = b"") -> IO[bytes]:
    """A copy that can seek, for the caller to close. `head` is what was read of it already."""
    from shutil import copyfileobj
    from tempfile import SpooledTemporaryFile

    spool = SpooledTemporaryFile(4 * BLOCK)  # noqa: SIM115
    spool.write(head)
    copyfileobj(pipe, spool, BLOCK)
    spool.seek(0)
    return spool


def read_fully(file: IO[bytes], size: int) -> bytes:
    """Raw files and sockets may give less than was asked for before their end."""
    pieces = []
    while size and (piece := file.read(size)):
        if isinstance(piece, str):
            raise TypeError("the file is open in text mode; open it with 'rb'")
        pieces.append(piece)
        size -= len(piece)
    return b"".join(pieces)
