"""Large input as blocks of whole lines, so that it can be read in bounded memory."""

from __future__ import annotations

from ungarble.kernel.scans import find_boundary

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import IO

    # (offset, size) to bytes; fewer only at the end, from which a negative offset counts.
    ReadAt = Callable[[int, int], bytes]

# Small enough to stay in the processor's cache.
BLOCK = 1 << 18
USUAL_LINE = 1024


def blocks(read: ReadAt, start: int = 0) -> Iterator[bytes]:
    """The cuts depend only on the bytes. Finding each before reading its block saves a copy."""
    while True:
        tail = read(start + BLOCK - USUAL_LINE, USUAL_LINE)
        if line_end := tail.rfind(b"\n") + 1:
            block = read(start, BLOCK - USUAL_LINE + line_end)
        elif len(block := read(start, BLOCK)) == BLOCK:
            block = block[: line_cut(block)]
        if not block:
            return
        yield block
        start += len(block)


def line_cut(block: bytes) -> int:
    """Where a block ends: after its last line if that is near, else between two characters."""
    earliest = len(block) // 2
    line_end = block.rfind(b"\n", earliest) + 1 or block.rfind(b"\r", earliest, -1) + 1
    return line_end or find_boundary(block, len(block) - 32) or len(block)


def of_buffer(data: bytes | memoryview) -> ReadAt:
    return lambda offset, size: bytes(data[offset : offset + size or None])


def of_file(file: IO[bytes], start: int = 0) -> ReadAt:
    def read(offset: int, size: int) -> bytes:
        file.seek(offset + (start if offset >= 0 else file.seek(0, 2)))
        return read_fully(file, size)

    return read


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
