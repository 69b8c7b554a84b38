"""A file in blocks of whole lines, which can be read again and again."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import IO

from ungarble.detection.blocks import BLOCK, line_cut, read_fully

_USUAL_LINE = 1024


def blocks_of(file: IO[bytes], size: int = sys.maxsize) -> Iterator[bytes]:
    """The first `size` bytes. Each read seeks, so several of these may be under way at once."""

    def read(offset: int, most: int) -> bytes:
        file.seek(offset)
        return read_fully(file, max(min(most, size - offset), 0))

    start = 0
    while True:
        # Finding the cut before reading the block saves a copy.
        tail = read(start + BLOCK - _USUAL_LINE, _USUAL_LINE)
        if line_end := tail.rfind(b"\n") + 1:
            block = read(start, BLOCK - _USUAL_LINE + line_end)
        elif len(block := read(start, BLOCK)) == BLOCK:
            block = block[: line_cut(block)]
        if not block:
            return
        yield block
        start += len(block)
