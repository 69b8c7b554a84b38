"""Bounded reads of the input, and its line numbers."""

from __future__ import annotations

import codecs
import io
from typing import IO

from ungarble.charsets.decoding import incremental_decoder
from ungarble.detection.plans import Plan

BLOCK_SIZE = 64 * 1024


class SeekableInput:
    """A seekable file from `origin` on, with the plan that reads it."""

    _counted: int
    _line: int

    def __init__(self, file: IO[bytes], origin: int, plan: Plan) -> None:
        self._file = file
        self._origin = origin
        self._charset, self._is_mixed = plan.charset, plan.is_mixed
        self.size = file.seek(0, io.SEEK_END) - origin
        self._rewind()

    def read(self, start: int, end: int) -> bytes:
        start = max(start, 0)
        self._file.seek(self._origin + start)
        return self._file.read(max(end - start, 0))

    def line_of(self, offset: int) -> int:
        """The line that holds a byte, from 1. Counting goes on from the last call if it can."""
        if offset < self._counted:
            self._rewind()
        for start in range(self._counted, offset, BLOCK_SIZE):
            data = self.read(start, min(start + BLOCK_SIZE, offset))
            # Lines of UTF-16 among others have a NUL between their CR and LF.
            text = self._newlines.decode(data.replace(b"\0", b"") if self._is_mixed else data)
            self._line += text.count("\n") + (text.count("\x85") if self._is_ebcdic else 0)
        self._counted = offset
        awaits_line_feed = self._newlines.getstate()[1] & 1
        return self._line + awaits_line_feed

    @property
    def _is_ebcdic(self) -> bool:
        return self._charset is not None and self._charset.is_ebcdic

    def _rewind(self) -> None:
        if self._charset is None or self._charset.keeps_ascii or self._is_mixed:
            decoder = codecs.getincrementaldecoder("latin-1")()
        else:
            decoder = incremental_decoder(self._charset)
        self._newlines = io.IncrementalNewlineDecoder(decoder, translate=True)
        self._counted = 0
        self._line = 1
