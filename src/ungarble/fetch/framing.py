"""An HTTP response's head and chunks, with the faults of old servers that curl lets pass."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal

END_OF_HEAD = re.compile(rb"\n\r?\n")
LONGEST_LINE = 64 << 10  # of a chunk's size, or of a trailer

_SOUND = re.compile(rb"HTTP/1\.[01] \d[^\r\n]*+\r\n(?:[!-9;-~]++:[^\r\n]*+\r\n)*+\r\n")
_LINE_END = re.compile(rb"\r?\n")
_FOLD = re.compile(rb"\r\n[ \t]+")
_AFTER_VERSION = re.compile(rb"\A(HTTP/[\d.]+)[ \t]+")
_SPACE_BEFORE_COLON = re.compile(rb"(\n[^: \t\n]++)[ \t]++:")
# Nobody can be looking for a field whose name has a space or an 8-bit byte, and no parser takes it.
_ODDLY_NAMED = re.compile(rb"(?<=\n)[^:\r\n \x80-\xff]*+[ \x80-\xff][^:\r\n]*+:[^\r\n]*+\r\n")
# RFC 2616's name for no coding at all.
_IDENTITY = re.compile(rb"(?<=\n)transfer-encoding:[ \t]*+identity[ \t]*+\r\n", re.IGNORECASE)
_CHUNK_SIZE = re.compile(rb"0*([0-9a-f]{1,15})[ \t]*+(?:;[^\r\0]*+)?", re.IGNORECASE)


def repaired(head: bytes) -> bytes:
    if _SOUND.fullmatch(head) and b"identity" not in head.lower():
        return head
    head = _FOLD.sub(b" ", _LINE_END.sub(b"\r\n", head))
    head = _SPACE_BEFORE_COLON.sub(rb"\1:", _AFTER_VERSION.sub(rb"\1 ", head))
    return _IDENTITY.sub(b"", _ODDLY_NAMED.sub(b"", head))


class ChunkReader:
    """Takes a chunked body apart. llhttp refuses the bare line feeds that CGI scripts write."""

    def __init__(self) -> None:
        self.rest: bytes | None = None
        """What has followed the body, once that has ended."""
        self._line = b""
        self._left = 0  # of the chunk that is coming
        self._expected: Literal["size", "end of chunk", "trailer"] = "size"

    def feed(self, data: bytes) -> Iterator[bytes]:
        """The pieces of the content. Raises ValueError. Trailers are dropped."""
        at = 0
        while at < len(data) and self.rest is None:
            if self._left:
                piece = data[at : at + self._left]
                at, self._left = at + len(piece), self._left - len(piece)
                yield piece
            elif (end := data.find(b"\n", at)) >= 0:
                line, self._line, at = self._line + data[at:end], b"", end + 1
                if self._ends_body(line.removesuffix(b"\r")):
                    self.rest = data[at:]
            else:
                self._line, at = self._line + data[at:], len(data)
                if len(self._line) > LONGEST_LINE:
                    raise ValueError("a line among the chunks does not end")

    def _ends_body(self, line: bytes) -> bool:
        if self._expected == "trailer":
            return not line
        if self._expected == "size" and (size := _CHUNK_SIZE.fullmatch(line)):
            self._left = int(size[1], 16)
            self._expected = "end of chunk" if self._left else "trailer"
        elif self._expected == "end of chunk" and not line:
            self._expected = "size"
        else:
            raise ValueError("a chunk is not of the size that it claims")
        return False


def chunk(data: bytes) -> bytes:
    """With no data, the last chunk."""
    return b"%x\r\n%b\r\n" % (len(data), data)
