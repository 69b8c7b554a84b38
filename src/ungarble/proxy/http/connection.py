"""One HTTP connection, to a client or to a server: flow control and time-outs around a parser."""

from __future__ import annotations

import asyncio
import socket
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import cast

from ungarble.proxy.http.parsing import (
    MalformedError,
    Message,
    MessageParser,
    RequestParser,
    ResponseParser,
)
from ungarble.proxy.options import Address
from ungarble.proxy.serving import LINGER

HEAD_TIMEOUT = 15
READ_AHEAD = 32 << 10  # the most that is held of a body which nobody takes
# A client that has stopped sending may be gone, or may be waiting as `nc` does. In seconds:
PROBE_AFTER = 0.05  # then it gets the first byte of its answer, which only the first kind refuses
PATIENCE_MID_ANSWER = 0.5  # for a silent server, when it is too late for that

# What a connection can fail with.
BROKEN = (OSError, EOFError, MalformedError)

_LEAST_READ = 4096
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)
_received = memoryview(bytearray(READ_AHEAD))  # emptied at once, so one serves all connections


class Connection(asyncio.BufferedProtocol):
    """It is in `everyone` while it is open, and the owner of that set calls `check_time`.

    One task at a time may read, and one may send.
    """

    transport: asyncio.Transport

    def __init__(
        self, everyone: set[Connection], idle_timeout: float, parser: MessageParser
    ) -> None:
        self.parser = parser
        self.error: BaseException | None = None
        """Why nothing more will come."""
        self._loop = asyncio.get_running_loop()
        self.closed: asyncio.Future[None] = self._loop.create_future()
        self._everyone = everyone
        self._idle_timeout = idle_timeout
        self._input: asyncio.Future[None] | None = None
        self._room: asyncio.Future[None] | None = None  # set while the peer takes no more
        self._is_paused = False
        self._idle_since: float | None = None  # None if bytes have moved since the last check
        self._unsent = 0
        self._outbox = b""

    @property
    def is_at_rest(self) -> bool:
        """Whether all that came has been taken, and more may come."""
        parser = self.parser
        return not (self.error or parser.messages or parser.open or parser.is_in_head)

    @property
    def is_blocked(self) -> bool:
        """Whether `drain` would wait."""
        return self._room is not None

    async def next_message(self) -> Message:
        while not self.parser.messages:
            await self._more()
        return self.parser.messages.popleft()

    async def read(self, message: Message) -> bytes:
        """What has come of a body or tunnel; empty at its end."""
        while not (message.pieces or message.is_complete):
            await self._more()
        return self.take(message)

    def take(self, message: Message) -> bytes:
        data = b"".join(message.pieces)
        message.pieces.clear()
        self.parser.held -= len(data)
        return data

    def write(self, data: bytes) -> None:
        """Follow it with `drain`."""
        if self.transport.is_closing():
            raise ConnectionResetError("the connection was closed")
        self._flush()
        self.transport.write(data)
        self._idle_since = None

    def write_soon(self, data: bytes) -> None:
        """With others, after this turn of the loop: each send may cost a switch of process."""
        if self._outbox or len(data) > 2 * READ_AHEAD or self.transport.is_closing():
            self.write(data)
        else:
            self._outbox, self._idle_since = data, None
            self._loop.call_soon(self._flush)

    def _flush(self) -> None:
        data, self._outbox = self._outbox, b""
        if data and not self.transport.is_closing():
            self.transport.write(data)

    async def drain(self) -> None:
        if self._room is not None:
            await asyncio.shield(self._room)
            if self.closed.done():
                raise ConnectionResetError("the connection was closed")

    async def send(self, data: bytes) -> None:
        self.write(data)
        await self.drain()

    def end_output(self) -> None:
        self._flush()
        if not self.transport.can_write_eof():
            self.transport.close()
        elif not self.transport.is_closing():
            with suppress(OSError):
                self.transport.write_eof()

    async def close(self) -> None:
        """Once all has been sent."""
        self._flush()
        self.transport.close()
        await asyncio.shield(self.closed)

    def abort(self) -> None:
        self._flush()
        self.transport.abort()

    def fail(self, error: BaseException) -> None:
        """End the input. Whoever waits for a message, or for more of a body, gets `error`."""
        self.error = self.error or error
        self._wake()

    def resume(self) -> None:
        if self._is_paused and not self.transport.is_closing():
            self._is_paused = False
            self.transport.resume_reading()

    def check_time(self, now: float) -> None:
        """A peer times out when it is waited for and no bytes move either way."""
        unsent, self._unsent = self._unsent, self.transport.get_write_buffer_size()
        is_awaited = self._input or self._room or self.transport.is_closing()
        if self._idle_since is None or unsent != self._unsent or not is_awaited:
            self._idle_since = now
        elif now > self._idle_since + self._idle_timeout:
            self.fail(TimeoutError())
            self.abort()

    def _more(self) -> asyncio.Future[None]:
        if self.error:
            raise self.error
        if self._is_paused:
            self.resume()
        self._input = self._loop.create_future()
        return self._input

    def _wake(self) -> None:
        waiter, self._input = self._input, None
        if waiter is not None and not waiter.done():
            waiter.set_result(None)

    # What asyncio calls.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.transport.set_write_buffer_limits(_LEAST_READ)
        self._everyone.add(self)

    def get_buffer(self, sizehint: int) -> memoryview:
        held = self.parser.held
        return _received[: max(READ_AHEAD - held, _LEAST_READ)] if held else _received

    def buffer_updated(self, nbytes: int) -> None:
        if self.error:
            return
        parser, self._idle_since = self.parser, None
        was_backed_up = parser.held or parser.messages
        try:
            parser.feed(_received[:nbytes].tobytes())
        except MalformedError as error:
            self.error = error.with_traceback(None)
        if was_backed_up and (parser.held >= READ_AHEAD or len(parser.messages) > 1):
            self._is_paused = True
            self.transport.pause_reading()
        self._wake()

    def eof_received(self) -> bool:
        """Returns whether to stay open for writing."""
        if self.error is None:
            self.parser.feed_eof()
        self.fail(EOFError("the connection was closed"))
        return self.transport.can_write_eof()

    def connection_lost(self, exc: Exception | None) -> None:
        self.fail(exc or EOFError("the connection was closed"))
        self._everyone.discard(self)
        self.closed.set_result(None)
        self.resume_writing()

    def pause_writing(self) -> None:
        self._room = self._room or self._loop.create_future()

    def resume_writing(self) -> None:
        room, self._room = self._room, None
        if room is not None:
            room.set_result(None)


class ClientConnection(Connection):
    """`on_gone` is called if the client leaves during an exchange."""

    def __init__(
        self, everyone: set[Connection], idle_timeout: float, on_gone: Callable[[], object]
    ) -> None:
        super().__init__(everyone, idle_timeout, RequestParser())
        self._on_gone = on_gone
        self._request: Message | None = None  # the one being answered
        self._is_head_due = False
        self._is_probed = False
        self._is_suspect = False  # it stopped sending in the middle of an answer
        self._quiet_since: float | None = None
        self._head_began: float | None = None

    @property
    def own_address(self) -> Address:
        return Address(*self.transport.get_extra_info("sockname")[:2])

    def begin_exchange(self, request: Message) -> None:
        self._request, self._is_head_due, self._head_began = request, True, None
        if self.error:
            self._loop.call_later(PROBE_AFTER, self._probe)

    def end_exchange(self) -> None:
        self._request = None

    def write_head(self, data: bytes, is_final: bool = True) -> None:
        self.write_soon(data[1:] if self._is_probed else data)
        self._is_probed, self._is_head_due = False, not is_final

    def check_time(self, now: float) -> None:
        if self._request is not None:
            if self.error and self._is_gone(now):
                self.abort()
        elif self.parser.is_in_head:
            self._head_began = self._head_began or now
            if now > self._head_began + HEAD_TIMEOUT:
                self.fail(TimeoutError())
        super().check_time(now)

    async def close(self) -> None:
        if not isinstance(self.error, EOFError) and not self.is_at_rest:
            self.error = EOFError()
            self.resume()
            self.end_output()
            await asyncio.wait([self.closed], timeout=LINGER)
        await super().close()

    def reset(self) -> None:
        """Close so that even a client which reads to the end sees that something is missing."""
        if not self.closed.done():
            with suppress(OSError):
                own = self.transport.get_extra_info("socket")
                own.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
            self.abort()

    def _probe(self) -> None:
        """Every answer begins with the H of HTTP, and a closed socket refuses it with a reset."""
        if self._request is None or not isinstance(self.error, EOFError) or self.closed.done():
            return
        if self._is_reset():
            self.abort()
        elif self._is_head_due and not self._is_probed and not self.transport.is_closing():
            self._is_probed = True
            self.write(b"H")
            self._loop.call_later(PROBE_AFTER / 5, self._probe)

    def _is_gone(self, now: float) -> bool:
        if self._idle_since is None or self._quiet_since is None or self._room:
            self._quiet_since = now
        is_given_up = self._is_suspect and now >= self._quiet_since + PATIENCE_MID_ANSWER
        return is_given_up or self._is_reset()

    def _is_reset(self) -> bool:
        """asyncio no longer watches a socket that has sent its last byte."""
        own = self.transport.get_extra_info("socket")
        return self.transport.is_closing() or bool(
            own.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        )

    def eof_received(self) -> bool:
        if self.error and self._request is None and not self.parser.messages:
            return False
        if self._request is not None:
            self._is_suspect = not (self._is_head_due or self._request.is_tunnel)
            self._loop.call_later(PROBE_AFTER, self._probe)
        return super().eof_received()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        if self._request is not None:
            self._on_gone()


class ServerConnection(Connection):
    def __init__(self, everyone: set[Connection], idle_timeout: float) -> None:
        self._responses = ResponseParser()
        super().__init__(everyone, idle_timeout, self._responses)
        self.has_answered = False
        """Whether anything has come since the latest request."""
        self.is_pooled = False

    def expect_response(self, method: str) -> None:
        self.has_answered = self.is_pooled = False
        self._responses.expect(method)

    def buffer_updated(self, nbytes: int) -> None:
        self.has_answered = True
        if self.is_pooled:
            self.fail(EOFError("the server spoke unasked"))
            self.abort()
        super().buffer_updated(nbytes)

    def eof_received(self) -> bool:
        is_tunnel = self.parser.open is not None and self.parser.open.is_tunnel
        return super().eof_received() and is_tunnel
