"""A response's body: inflated, looked at before anything is sent, and read as text."""

from __future__ import annotations

import asyncio
import zlib
from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from ungarble.charsets import labels
from ungarble.charsets.registry import Charset
from ungarble.detection.policy import judge
from ungarble.detection.reading import NotTextError
from ungarble.detection.result import Detection
from ungarble.fetch.decompression import ACCEPT_ENCODING, DecompressionError, Decompressor
from ungarble.proxy.http import fields
from ungarble.proxy.http.fields import Fields
from ungarble.proxy.http.upstream import ServerResponse
from ungarble.stream.decoder import Decoder

if TYPE_CHECKING:
    from ungarble.detection.api import Hints

# A body up to this size is held whole and sent with its length; of a longer one, this much waits.
LONGEST_PREFIX = 256 << 10
# Converted at a time. It may grow several times over, and then wait for a client that is slow.
PIECE = 16 << 10
# A body of unknown length may be a live feed, so nothing of it is held for longer, in seconds.
LONGEST_HOLD = 1.0
LARGEST_INFLATED = 4 << 30
# Just above the most that gzip can reach, and applied only once the body is large.
LARGEST_RATIO = 1100
RATIO_APPLIES_FROM = 16 << 20

_READABLE = frozenset({*ACCEPT_ENCODING.split(", "), "x-gzip", "identity"})


def limit_codings(request: Fields) -> None:
    """Offer the server only what both the client and this proxy can undo."""
    if offered := request.getall("Accept-Encoding", None):
        request["Accept-Encoding"] = _readable_of(", ".join(offered))


@lru_cache(64)
def _readable_of(offered: str) -> str:
    items = [each.strip() for each in offered.split(",")]
    kept = [each for each in items if each.partition(";")[0].strip().lower() in _READABLE]
    return offered if kept == items else ", ".join(kept) or "identity"


def is_readable(response: Fields) -> bool:
    """Some servers put a charset in Content-Encoding, which browsers ignore."""
    if "Content-Encoding" not in response:
        return True
    codings = fields.members(response, "Content-Encoding")
    return all(coding in _READABLE or labels.exact(coding) for coding in codings)


class Backlog:
    """Bytes that wait for a client, in pieces that are freed as they go."""

    def __init__(self, data: bytes) -> None:
        self._pieces = deque(data[at : at + PIECE] for at in range(0, len(data), PIECE))
        self._is_packed = False

    def __bool__(self) -> bool:
        return bool(self._pieces)

    def take(self) -> bytes:
        piece = self._pieces.popleft() if self._pieces else b""
        return zlib.decompress(piece) if self._is_packed and piece else piece

    def pack(self) -> None:
        """For a client that has stopped reading, and may never go on."""
        if len(self._pieces) * PIECE > LONGEST_PREFIX // 2:
            self._pieces = deque(zlib.compress(piece, 1) for piece in self._pieces)
            self._is_packed = True


class Body:
    """After `peek`, go on either with `take_raw` and the response itself, or with `next`."""

    _inflater: Decompressor | None = None
    _pending: Iterator[bytes] = iter(())
    _deadline: float | None = None
    _received = 0

    def __init__(self, response: ServerResponse) -> None:
        self.size = 0
        """Of all that has been inflated."""
        self.is_whole = False
        self.is_live = False
        """The server paused before the prefix was full."""
        self._response = response
        self._pieces: list[bytes] = []
        self._raw = self._pieces

    @property
    def prefix(self) -> bytes:
        """Joined only when it is needed: many large blocks at once would scatter the heap."""
        if len(self._pieces) != 1:
            self._pieces[:] = [b"".join(self._pieces)]
        return self._pieces[0]

    @property
    def whole(self) -> bytes | None:
        return self.prefix if self.is_whole else None

    async def peek(self) -> None:
        """Raises DecompressionError if the body is not what its Content-Encoding says."""
        response = self._response
        if codings := response.fields.getall("Content-Encoding", None):
            self._inflater = Decompressor(
                ",".join(codings), limit=LARGEST_INFLATED, piece_size=PIECE
            )
            self._raw = []
        elif response.message.is_complete:
            self._pieces.append(response.connection.take(response.message))
            self.size, self.is_whole = len(self._pieces[0]), True
            return
        while self.size <= LONGEST_PREFIX:
            piece = await self.next(self._raw if self._inflater else None)
            if not piece:
                self.is_live, self.is_whole = piece is None, piece is not None
                break
            self._pieces.append(piece)

    def take_raw(self) -> bytes:
        """All that `peek` has read, as it came. The body forgets it."""
        raw, self._pieces, self._raw = b"".join(self._raw), [], []
        return raw

    async def next(self, raw: list[bytes] | None = None) -> bytes | None:
        """Empty at the end; None if the server has made what came before wait for too long."""
        while not (piece := next(self._pending, None)):
            if piece is not None:  # a step that gave nothing, of which a few bytes can cause many
                await asyncio.sleep(0)
                continue
            data = await self._read()
            if not data:
                if data is not None and self._inflater is not None:
                    self._inflater.finish()
                return data
            if raw is not None:
                raw.append(data)
                if self._received > 2 * LONGEST_PREFIX:
                    raise DecompressionError("the compressed data is far longer than its text")
            self._received += len(data)
            self._pending = self._inflater.steps(data) if self._inflater else iter([data])
        self.size += len(piece)
        if self.size > max(RATIO_APPLIES_FROM, LARGEST_RATIO * self._received):
            raise DecompressionError(f"the body expands more than {LARGEST_RATIO:,} times")
        if self._inflater is not None and self.size > LONGEST_PREFIX:
            await asyncio.sleep(0)
        if self._deadline is None and "Content-Length" not in self._response.message.fields:
            self._deadline = asyncio.get_running_loop().time() + LONGEST_HOLD
        return piece

    async def _read(self) -> bytes | None:
        connection, message = self._response.connection, self._response.message
        if self._deadline is None or message.pieces:
            return await connection.read(message)
        try:
            async with asyncio.timeout_at(self._deadline) as hold:
                return await connection.read(message)
        except TimeoutError:
            if not hold.expired():
                raise
        self._deadline = None
        return None


class LongText:
    """Reads a body that is too long to be held, from the detection of its prefix on.

    After a prefix of ASCII, the rest may be in doubt, or binary as in a script with a payload.
    """

    def __init__(self, prefix: bytes, hints: Hints, vouched: Charset | None) -> None:
        self._decoder = Decoder(**hints)
        self._vouched = vouched
        # As much as made it too long, so that the result does not depend on the network's cuts.
        self.detection: Detection = self._decoder.look_ahead(prefix[: LONGEST_PREFIX + 1])
        self.is_settled = self.detection.encoding != "ascii"
        """Whether it is being converted; if so, that goes on to its end."""
        self.is_binary = False

    def feed(self, data: bytes, is_paused: bool, final: bool) -> tuple[str, bytes]:
        """The text, and the bytes that it stands for. While `is_in_doubt`, send those."""
        if self.is_binary:
            return "", data
        decoder = self._decoder
        raw = decoder.getstate()[0] + data
        try:
            text = decoder.decode(data, final)
            text += decoder.flush() if is_paused else ""
        except NotTextError:
            self.is_binary = True
            return "", decoder.getstate()[0] if self.is_settled else raw
        self.detection = decoder.detection or self.detection
        if not self.is_settled and self.detection.encoding != "ascii":
            self.is_settled = judge(self.detection, vouched=self._vouched).plan is not None
        return text, raw[: len(raw) - len(decoder.getstate()[0])]

    @property
    def is_in_doubt(self) -> bool:
        return self.is_binary or not (self.is_settled or self.detection.encoding == "ascii")
