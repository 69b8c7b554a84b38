"""One HTTP connection, to a client or to a server: its parser, flow control and time-outs.

All framing is read by aiohttp's parsers. Its server and client are not used above them, because
they drop the 8-bit bytes of header fields, which legacy sites put in cookies and file names.
"""

from __future__ import annotations

import asyncio
import re
import socket
import struct
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from time import monotonic
from typing import Any, TypeVar

from aiohttp import StreamReader
from aiohttp.base_protocol import BaseProtocol
from aiohttp.http import HttpProcessingError, HttpRequestParser, HttpResponseParser

from ungarble.proxy.options import Address

T = TypeVar("T")

LARGEST_HEAD = 64 << 10
MOST_FIELDS = 100
HEAD_TIMEOUT = 15
# How long to read on after an early answer: closing with unread input would reset it away.
LINGER = 2
READ_AHEAD = 64 << 10  # reading pauses at twice this
MOST_PIPELINED = 128  # the connection ends after these, and the client sends the rest anew

_LIMITS: dict[str, Any] = {
    "max_line_size": LARGEST_HEAD,
    "max_field_size": LARGEST_HEAD,
    "max_headers": MOST_FIELDS,
    "auto_decompress": False,
}
_HIGH_BYTE = re.compile(rb"[\x80-\xff]")
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class Peer(BaseProtocol):
    """It is in `everyone` while it is open, and the owner of that set calls `check_time`."""

    def __init__(self, everyone: set[Peer], idle_timeout: float) -> None:
        super().__init__(asyncio.get_running_loop())
        self.error: BaseException | None = None
        """Why no more messages will come."""
        self.tunnel: StreamReader | None = None
        """What follows once the connection has stopped speaking HTTP."""
        self.head_size = 0
        """How much of the next head has come."""
        self.idle_timeout = idle_timeout
        self._everyone = everyone
        self._messages: deque[tuple[Any, StreamReader]] = deque()
        self._body: StreamReader | None = None  # the latest to have begun
        self._waiter: asyncio.Future[None] | None = None
        self._waits = 0
        self._deadline = 0.0
        self._unsent = 0
        self.closed: asyncio.Future[None] = self._loop.create_future()

    @property
    def is_in_body(self) -> bool:
        return self._body is not None and not self._body.is_eof()

    @property
    def is_at_rest(self) -> bool:
        """Whether all that came has been taken, and more may come."""
        return not (self.error or self._messages or self.head_size or self.is_in_body)

    async def next_message(self) -> tuple[Any, StreamReader]:
        while not self._messages:
            if self.error:
                raise self.error
            self._waiter = self._loop.create_future()
            await self.wait(self._waiter)
        return self._messages.popleft()

    async def read(self, body: StreamReader) -> bytes:
        """What has come of a body or tunnel; empty at its end."""
        if data := body.read_nowait():
            return data
        return await self.wait(body.readany())

    async def wait(self, event: Awaitable[T]) -> T:
        """The peer times out while this waits, unless bytes move either way."""
        self._waits += 1
        self._extend()
        try:
            return await event
        finally:
            self._waits -= 1

    async def send(self, data: bytes) -> None:
        if self.transport is None or self.transport.is_closing():
            raise ConnectionResetError("the connection was closed")
        self.transport.write(data)
        self._extend()
        if self._paused:
            await self.wait(self._drain_helper())
            if self.closed.done():
                raise ConnectionResetError("the connection was closed")

    def start_tunnel(self, first: bytes = b"") -> StreamReader:
        self._upgraded = True
        self.tunnel = self._body = StreamReader(self, READ_AHEAD, loop=self._loop)
        self.tunnel.feed_data(first)
        return self.tunnel

    def end_output(self) -> None:
        if self.transport is not None and self.transport.can_write_eof():
            with suppress(OSError):
                self.transport.write_eof()
        elif self.transport is not None:
            self.transport.close()

    def check_time(self, now: float) -> None:
        if not self._waits or self.transport is None:
            return
        unsent, self._unsent = self._unsent, self.transport.get_write_buffer_size()
        if unsent != self._unsent:  # a slow reader is not an idle one
            self._extend()
        elif now > self._deadline:
            self._time_out()

    def close(self) -> None:
        """At once, dropping what is unsent."""
        if self.transport is not None:
            self.transport.abort()

    def fail(self, error: BaseException) -> None:
        """End the input. Whoever waits for a message, or for more of a body, gets `error`."""
        self.error = self.error or error
        if self._body is not None and not self._body.is_eof():
            self._body.set_exception(self.error)
        self._wake()

    def _time_out(self) -> None:
        self.fail(TimeoutError())
        self.close()

    def _extend(self) -> None:
        self._deadline = monotonic() + self.idle_timeout

    def _wake(self) -> None:
        if self._waiter is not None and not self._waiter.done():
            self._waiter.set_result(None)

    def _parse(self, data: bytes) -> None:
        assert self._parser is not None
        # Old browsers send a line end after a form, which begins no head.
        size = self.head_size + len(data if self.head_size else data.lstrip(b"\r\n"))
        was_in_body = self.is_in_body
        messages, is_upgraded, tail = self._parser.feed_data(data)
        self.head_size = 0 if messages or was_in_body else size
        if size > LARGEST_HEAD and (self.head_size or any(_is_too_large(m) for m, _ in messages)):
            raise HttpProcessingError(message=f"the head is over {LARGEST_HEAD:,} bytes")
        room = MOST_PIPELINED - len(self._messages)
        if taken := messages[:room]:
            self._messages += taken
            self._body = taken[-1][1]
            self._wake()
        if len(messages) > room:
            self.fail(ConnectionAbortedError("too many messages at once"))
        elif is_upgraded:
            self.start_tunnel(tail)

    # What asyncio and aiohttp's streams call.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._everyone.add(self)

    def data_received(self, data: bytes) -> None:
        if self.error:
            return
        self._extend()
        if self.tunnel is not None:
            self.tunnel.feed_data(data)
            return
        try:
            self._parse(data)
        except HttpProcessingError as error:
            self.fail(error.with_traceback(None))

    def eof_received(self) -> bool:
        """Returns whether to stay open for writing."""
        if self.error is None and self.tunnel is not None:
            self.tunnel.feed_eof()
        elif self.error is None and self._parser is not None and self.is_in_body:
            with suppress(HttpProcessingError):  # then the body is cut short, and fails below
                self._parser.feed_eof()
        self.fail(EOFError("the connection was closed"))
        return self.transport is not None and self.transport.can_write_eof()

    def connection_lost(self, exc: BaseException | None) -> None:
        self.fail(exc or EOFError("the connection was closed"))
        super().connection_lost(exc)
        self._everyone.discard(self)
        self._parser = self._body = None  # they refer back to this
        if not self.closed.done():
            self.closed.set_result(None)

    def pause_reading(self) -> None:
        """Only the socket pauses: nothing is inflated here, so the parser need not."""
        self._reading_paused = True
        self._pause_transport_reading()

    def resume_reading(self, resume_parser: bool = True) -> None:
        if self._reading_paused:
            super().resume_reading(resume_parser=False)


def _is_too_large(message: Any) -> bool:
    size = sum(len(name) + len(value) for name, value in message.raw_headers)
    return size + len(getattr(message, "path", "")) > LARGEST_HEAD


class ClientPeer(Peer):
    def __init__(
        self, everyone: set[Peer], idle_timeout: float, accept: Callable[[ClientPeer], None]
    ) -> None:
        super().__init__(everyone, idle_timeout)
        self._accept = accept
        self._parser = HttpRequestParser(self, self._loop, READ_AHEAD, **_LIMITS)
        self._head_began = 0.0
        self._is_in_request_line = True

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.own_address = Address(*transport.get_extra_info("sockname")[:2])
        self._accept(self)

    def data_received(self, data: bytes) -> None:
        if not self.is_in_body and self.tunnel is None:
            if not self.head_size:
                self._head_began, self._is_in_request_line = monotonic(), True
            if self._is_in_request_line:
                self._is_in_request_line = b"\n" not in data.lstrip(b"\r\n")
                data = data if data.isascii() else _with_target_escaped(data)
        super().data_received(data)

    def check_time(self, now: float) -> None:
        is_awaited = self._waiter is not None and not self._waiter.done()
        if is_awaited and self.head_size and now > self._head_began + HEAD_TIMEOUT:
            self.fail(TimeoutError())
        else:
            super().check_time(now)

    async def finish(self) -> None:
        """Close once all has been sent."""
        if self.transport is None:
            return
        if not isinstance(self.error, EOFError) and not self.is_at_rest:
            self.fail(EOFError())
            self.resume_reading()
            self.end_output()
            await asyncio.wait([self.closed], timeout=LINGER)
        if self.transport is not None:
            self.transport.close()
            await self.wait(self.closed)

    def turn_away(self, answer: bytes) -> None:
        assert self.transport is not None
        self.fail(EOFError())
        self.transport.write(answer)
        self.end_output()
        self._loop.call_later(LINGER, self.close)

    def eof_received(self) -> bool:
        return super().eof_received() if self.error is None else False

    def reset(self) -> None:
        """Close so that even a client which reads to the end sees that something is missing."""
        if self.transport is not None:
            with suppress(OSError):
                own = self.transport.get_extra_info("socket")
                own.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
            self.close()


def _with_target_escaped(data: bytes) -> bytes:
    """Old clients send 8-bit bytes in the request line, and the parser would refuse them."""
    line, end, rest = data.partition(b"\n")
    return escape_high_bytes(line) + end + rest


def escape_high_bytes(address: bytes) -> bytes:
    return _HIGH_BYTE.sub(lambda byte: b"%%%02X" % byte[0][0], address)


class ServerPeer(Peer):
    has_answered = False
    """Whether anything has come since the latest request."""

    def expect_response(self, *, has_body: bool) -> None:
        self.has_answered = False
        self._parser = HttpResponseParser(
            self,
            self._loop,
            READ_AHEAD,
            response_with_body=has_body,
            read_until_eof=True,
            **_LIMITS,
        )

    def rest(self) -> None:
        self._parser = self._body = None

    def data_received(self, data: bytes) -> None:
        self.has_answered = True
        if self._parser is None and self.tunnel is None:  # nothing was asked
            self.fail(EOFError("the server spoke unasked"))
            self.close()
        super().data_received(data)

    def eof_received(self) -> bool:
        return super().eof_received() and self.tunnel is not None
