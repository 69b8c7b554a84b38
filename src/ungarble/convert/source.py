"""An input that can be read again and again, in blocks of whole lines."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from ungarble.detection.blocks import BLOCK, USUAL_LINE, line_cut, read_fully, spooled


class Source:
    """What a log gains beyond `size` is not read, so that the run ends.

    `status` is that of a regular file, from before it was read.
    """

    def __init__(
        self, file: IO[bytes], size: int | None = None, status: os.stat_result | None = None
    ) -> None:
        self.file = file
        self.size = file.seek(0, os.SEEK_END) if size is None else size
        self.status = status
        self.head = b""
        self.head = self.read(0, BLOCK)

    @property
    def is_small(self) -> bool:
        return self.size <= BLOCK

    def blocks(self, on_progress: Callable[[int], object] | None = None) -> Iterator[bytes]:
        """From the start. Each read seeks, so several of these may be under way at once."""
        if self.is_small:
            yield from filter(None, [self.head])
            return
        start = 0
        while block := self._block_at(start):
            if on_progress:
                on_progress(start)
            yield block
            start += len(block)

    def _block_at(self, start: int) -> bytes:
        # Finding the cut before reading the block saves a copy, and cutting where the detector
        # will saves another: after the tail's first line or, in UTF-16, its last.
        tail = self.read(start + BLOCK - USUAL_LINE, USUAL_LINE)
        if line_end := (tail.rfind if b"\0" in tail else tail.find)(b"\n") + 1:
            # In UTF-16 the line ends a byte later, and a block that splits a unit is copied again.
            line_end += line_end % 2 and tail[line_end : line_end + 1] == b"\0"
            return self.read(start, BLOCK - USUAL_LINE + line_end)
        block = self.read(start, BLOCK)
        return block[: line_cut(block)] if len(block) == BLOCK else block

    def read(self, offset: int, most: int) -> bytes:
        if min(offset + most, self.size) <= len(self.head):
            return self.head[offset : offset + most]
        self.file.seek(offset)
        return read_fully(self.file, max(min(most, self.size - offset), 0))


@contextmanager
def opened(name: str, stream: IO[bytes] | Source | None = None) -> Iterator[Source]:
    """The stream if there is one, else the file of that name."""
    if isinstance(stream, Source):
        yield stream
        return
    with ExitStack() as stack:
        status = None
        if stream is None:
            stream = stack.enter_context(open(name, "rb", buffering=0))
            status = os.fstat(stream.fileno())
            status = status if stat.S_ISREG(status.st_mode) else None
        # Files that the system makes up as they are read claim to be empty.
        size = status.st_size or None if status else None
        yield Source(stream if size else stack.enter_context(spooled(stream)), size, status)
