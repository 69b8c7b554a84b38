"""A response's body, inflated, with a look at its beginning before anything is sent."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Iterator

from ungarble.charsets import labels
from ungarble.fetch.decompression import ACCEPT_ENCODING, DecompressionError, Decompressor
from ungarble.proxy.http import fields
from ungarble.proxy.http.fields import Fields
from ungarble.proxy.http.upstream import Response

# A body up to this size is judged whole and sent with its length.
LONGEST_PREFIX = 256 << 10
# A body of unknown length may be a live feed, so nothing of it is held for longer, in seconds.
LONGEST_HOLD = 1.0
LARGEST_INFLATED = 4 << 30
# Just above the most that gzip can reach, and applied only once the body is large.
LARGEST_RATIO = 1100
RATIO_APPLIES_FROM = 16 << 20

_READABLE = frozenset({*ACCEPT_ENCODING.split(", "), "x-gzip", "identity"})


def limit_codings(request: Fields) -> None:
    """Offer the server only what both the client and this proxy can undo."""
    offered = fields.members(request, "Accept-Encoding")
    kept = [each for each in offered if each.partition(";")[0].strip() in _READABLE]
    if kept != offered:
        request["Accept-Encoding"] = ", ".join(kept) or "identity"


def is_readable(response: Fields) -> bool:
    """Some servers put a charset in Content-Encoding, which browsers ignore."""
    codings = fields.members(response, "Content-Encoding")
    return all(coding in _READABLE or labels.exact(coding) for coding in codings)


class Body:
    """After `peek`, go on either with `raw_prefix` and the response itself, or with `rest`."""

    def __init__(self, response: Response) -> None:
        self.prefix = b""
        self.raw_prefix = b""
        self.is_whole = False
        self.is_live = False
        """The server paused before the prefix was full."""
        self._response = response
        self._may_pause = "Content-Length" not in response.fields
        self._inflater: Decompressor | None = None
        self._pending: Iterator[bytes] = iter(())
        self._received = self._inflated = 0

    @property
    def whole(self) -> bytes | None:
        return self.prefix if self.is_whole else None

    async def peek(self) -> None:
        """Raises DecompressionError if the body is not what its Content-Encoding says."""
        response = self._response
        if codings := response.fields.getall("Content-Encoding", None):
            self._inflater = Decompressor(",".join(codings), limit=LARGEST_INFLATED)
        elif response.body.is_eof() and response.body.total_bytes <= LONGEST_PREFIX:
            self.prefix = self.raw_prefix = response.body.read_nowait()
            self.is_whole = True
            return
        raw: list[bytes] = []
        pieces: list[bytes] = []
        deadline = asyncio.get_running_loop().time() + LONGEST_HOLD
        try:
            while self._inflated <= LONGEST_PREFIX:
                piece = await self._next(deadline if pieces else None, raw)
                if not piece:
                    self.is_live, self.is_whole = piece is None, piece is not None
                    break
                pieces.append(piece)
        finally:
            self.prefix, self.raw_prefix = b"".join(pieces), b"".join(raw)

    async def rest(self) -> AsyncIterator[bytes | None]:
        """What follows the prefix. None says that the server has paused."""
        deadline: float | None = None
        while (piece := await self._next(deadline)) != b"":
            yield piece
            if piece is None:
                deadline = None
            elif deadline is None:
                deadline = asyncio.get_running_loop().time() + LONGEST_HOLD

    async def _next(self, deadline: float | None, raw: list[bytes] | None = None) -> bytes | None:
        """Empty at the end; None if the server makes us wait past the deadline."""
        response = self._response
        while not (piece := next(self._pending, b"")):
            try:
                async with asyncio.timeout_at(deadline if self._may_pause else None) as hold:
                    data = await response.peer.read(response.body)
            except TimeoutError:
                if hold.expired():
                    return None
                raise
            self._received += len(data)
            if raw is not None:
                raw.append(data)
                if self._received - len(data) > 2 * LONGEST_PREFIX:
                    raise DecompressionError("the compressed data is far longer than its text")
            if not data:
                if self._inflater is not None:
                    self._inflater.finish()
                return b""
            self._pending = self._inflater.feed(data) if self._inflater else iter([data])
        self._inflated += len(piece)
        if self._inflated > max(RATIO_APPLIES_FROM, LARGEST_RATIO * self._received):
            raise DecompressionError(f"the body expands more than {LARGEST_RATIO:,} times")
        if self._inflated > LONGEST_PREFIX:
            await asyncio.sleep(0)  # a few bytes can inflate for long, with no wait for input
        return piece
