"""Undo HTTP content codings as a stream, in pieces of bounded size.

A few hundred compressed bytes can stand for gigabytes, so nothing here ever asks a library for
all of its output: memory stays flat however far the input expands. They can also stand for much
work and no output, so the work is done in short steps, between which an event loop can run.
"""

import sys
import time
import zlib
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator
from typing import Protocol

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

try:
    import brotli

    HAS_BROTLI = True
except ImportError:  # it has no wheel for free-threaded Python
    HAS_BROTLI = False

ACCEPT_ENCODING = "gzip, deflate, br, zstd" if HAS_BROTLI else "gzip, deflate, zstd"
_DATA_ERRORS = (zlib.error, zstd.ZstdError, *([brotli.error] if HAS_BROTLI else []))

# Brotli treats this as a soft limit, and may give about twice as much.
PIECE_SIZE = 256 * 1024
# The libraries copy their unread input at every step; short input keeps that linear.
_INPUT_SIZE = 16 * 1024
# Misconfigured servers compress twice. Each further layer only multiplies a bomb.
MAX_LAYERS = 3
# RFC 9659 caps the window of zstd over HTTP at 8 MiB, which caps the decoder's memory.
_ZSTD_WINDOW_LOG = 23
# A gzip member or zstd frame costs as much time as a kilobyte of text. Past the first few
# thousand, they must hold some text on average.
_FREE_MEMBERS = 10_000
_LEAST_MEMBER_BYTES = 16
# How long `expand` may keep the event loop to itself.
_TURN_SECONDS = 0.001
_GZIP_MAGIC = b"\x1f\x8b"


class DecompressionError(ValueError):
    """The body is not what its Content-Encoding says, is cut short, or expands too far."""


class TooLargeError(DecompressionError):
    """The body expands past the caller's limit."""


class _Layer(Protocol):
    members: int  # begun so far

    @property
    def complete(self) -> bool:
        """Whether the input may end here."""

    def expand(self, data: bytes, most: int) -> Iterator[bytes]: ...


class _Zlib:
    """gzip and deflate. Servers mix the two up, so the first two bytes choose the wrapper."""

    def __init__(self) -> None:
        self._stream: zlib._Decompress | None = None
        self._head = b""
        self._in_trailer = False
        self.complete = False
        self.members = 0

    def expand(self, data: bytes, most: int) -> Iterator[bytes]:
        while data and not self._in_trailer:
            if self._stream is None:
                data, self._head = self._head + data, b""
                if len(data) < len(_GZIP_MAGIC):
                    self._head = data
                    return
                # Another gzip member may follow the first. Browsers ignore anything else.
                if self.complete and not data.startswith(_GZIP_MAGIC):
                    self._in_trailer = True
                    return
                self._stream = zlib.decompressobj(_window_bits(data))
                self.members += 1
            stream = self._stream
            yield stream.decompress(data, most)
            while not stream.eof and (piece := stream.decompress(stream.unconsumed_tail, most)):
                yield piece
            self.complete = stream.eof
            data = stream.unused_data
            if stream.eof:
                self._stream = None


def _window_bits(head: bytes) -> int:
    if head.startswith(_GZIP_MAGIC):
        return 16 + zlib.MAX_WBITS
    has_zlib_header = head[0] & 0x0F == zlib.DEFLATED and int.from_bytes(head[:2]) % 31 == 0
    return zlib.MAX_WBITS if has_zlib_header else -zlib.MAX_WBITS


class _Brotli:
    def __init__(self) -> None:
        if not HAS_BROTLI:
            raise DecompressionError("the body is packed by Brotli; run: pip install brotli")
        self._stream = brotli.Decompressor()
        self.members = 1

    @property
    def complete(self) -> bool:
        return self._stream.is_finished()

    def expand(self, data: bytes, most: int) -> Iterator[bytes]:
        while not self.complete:
            piece = self._stream.process(data, output_buffer_limit=most)
            yield piece
            if not piece and self._stream.can_accept_more_data():
                return
            data = b""


class _Zstd:
    def __init__(self) -> None:
        self._frame = self._new_frame()
        self.members = 1

    @staticmethod
    def _new_frame() -> zstd.ZstdDecompressor:
        window = zstd.DecompressionParameter.window_log_max
        return zstd.ZstdDecompressor(options={window: _ZSTD_WINDOW_LOG})

    @property
    def complete(self) -> bool:
        return self._frame.eof

    def expand(self, data: bytes, most: int) -> Iterator[bytes]:
        while data:
            if self._frame.eof:
                self._frame = self._new_frame()
                self.members += 1
            yield self._frame.decompress(data, most)
            while not (self._frame.eof or self._frame.needs_input):
                yield self._frame.decompress(b"", most)
            data = self._frame.unused_data


_LAYERS: dict[str, Callable[[], _Layer]] = {
    "gzip": _Zlib,
    "x-gzip": _Zlib,
    "deflate": _Zlib,
    "br": _Brotli,
    "zstd": _Zstd,
}


class Decompressor:
    """Undoes the codings that a Content-Encoding value lists, and gives at most `limit` bytes.

    Names that are no known coding (`identity`, or the `UTF-8` that some servers put there) are
    ignored, as browsers do; with none left, the input passes through.
    """

    def __init__(
        self,
        content_encoding: str | None,
        *,
        limit: int | None = None,
        piece_size: int = PIECE_SIZE,
    ) -> None:
        names = [name.strip() for name in (content_encoding or "").lower().split(",")]
        self.codings = tuple(name for name in names if name in _LAYERS)
        if len(self.codings) > MAX_LAYERS:
            raise DecompressionError(f"the body is compressed more than {MAX_LAYERS} times over")
        self._layers = [_LAYERS[name]() for name in reversed(self.codings)]
        self._limit, self._piece_size = limit, piece_size
        # Counted before and after every layer: an inner one can burn time and give nothing.
        self._sizes = [0] * (len(self._layers) + 1)

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        """The pieces that `chunk` expands to. Take them all before feeding the next chunk."""
        return filter(None, self.steps(chunk))

    async def expand(self, chunk: bytes) -> AsyncGenerator[bytes]:
        """`feed` for an event loop, whose other tasks and time limits go on meanwhile."""
        import asyncio  # slow to import, and archives have no use for it

        turn_ends = time.monotonic() + _TURN_SECONDS
        for piece in self.steps(chunk):
            if piece:
                yield piece
            if time.monotonic() > turn_ends:
                await asyncio.sleep(0)
                turn_ends = time.monotonic() + _TURN_SECONDS

    def steps(self, chunk: bytes) -> Iterator[bytes]:
        """`feed`, with an empty piece for each step that gives nothing. No step takes long."""
        pieces = self._counted([chunk], 0)
        for depth, layer in enumerate(self._layers, 1):
            pieces = self._counted(_through(layer, pieces, self._piece_size), depth)
        try:
            yield from pieces
        except _DATA_ERRORS as error:
            raise DecompressionError(
                f"the body is not valid {', '.join(self.codings)} data ({error})"
            ) from error

    @property
    def is_complete(self) -> bool:
        """Whether the input may end here."""
        return not self._sizes[0] or all(layer.complete for layer in self._layers)

    def finish(self) -> None:
        """Call at the end of the input: raises if the compressed data has not ended too."""
        if not self.is_complete:
            raise DecompressionError(f"the {', '.join(self.codings)} data is cut short")

    def _counted(self, pieces: Iterable[bytes], depth: int) -> Iterator[bytes]:
        for piece in pieces:
            self._sizes[depth] += len(piece)
            if self._limit is not None and self._sizes[depth] > self._limit:
                raise TooLargeError(f"the body is larger than the limit of {self._limit:,} bytes")
            members = self._layers[depth - 1].members if depth else 0
            if members > _FREE_MEMBERS + self._sizes[depth] // _LEAST_MEMBER_BYTES:
                raise DecompressionError("the compressed data is thousands of empty parts")
            yield piece


def _through(layer: _Layer, pieces: Iterable[bytes], most: int) -> Iterator[bytes]:
    for piece in pieces:
        if not piece:
            yield piece
        for start in range(0, len(piece), _INPUT_SIZE):
            yield from layer.expand(piece[start : start + _INPUT_SIZE], most)
