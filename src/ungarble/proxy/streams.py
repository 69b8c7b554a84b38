"""What the POP3 proxy and the proxy for lines share: a service over plain asyncio streams."""

from __future__ import annotations

import asyncio
import socket
from collections.abc import Awaitable, Callable
from typing import NamedTuple, Self

from ungarble.display import escape
from ungarble.mail.message import check_target
from ungarble.proxy.access_log import AccessLog
from ungarble.proxy.options import Address, Listener, ProxyOptions
from ungarble.proxy.serving import Context, say

CHUNK = 1 << 16
# Seconds of silence that end a session at shutdown. One that is busy may finish.
PATIENCE_AT_SHUTDOWN = 1.0
OK, REFUSED, UNREACHABLE = 200, 400, 502  # the log's format is made for HTTP


class Client(NamedTuple):
    """One accepted connection."""

    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    host: str
    listener: Listener
    options: ProxyOptions
    log: AccessLog
    stopping: asyncio.Event  # set at shutdown: end at the next place where nothing is cut


class StreamService:
    """Calls `handle` for each admitted client, and closes the connection afterwards.

    An OSError, TimeoutError or EOFError from `handle` ends that connection quietly. At shutdown,
    a call that outlasts `shutdown_timeout` is cancelled.
    """

    def __init__(self, handle: Callable[[Client], Awaitable[None]], busy: bytes = b"") -> None:
        self._handle = handle
        self._busy = busy

    def start(self, context: Context) -> None:
        self._context, self._stopping = context, asyncio.Event()

    def adopt(self, successor: Self) -> None:
        """A session goes on as it began."""
        self._handle = successor._handle

    def refusal(self, is_busy: bool) -> bytes:
        return self._busy if is_busy else b""

    async def serve(self, client: socket.socket, host: str, listener: Listener) -> None:
        reader, writer = await asyncio.open_connection(sock=client)
        options, log = self._context.options, self._context.log
        try:
            await self._handle(Client(reader, writer, host, listener, options, log, self._stopping))
            writer.close()
            async with asyncio.timeout(options.idle_timeout):
                await writer.wait_closed()
        except (OSError, EOFError):
            pass
        finally:
            writer.transport.abort()

    def wind_down(self) -> None:
        self._stopping.set()


def check_listeners(options: ProxyOptions) -> None:
    """Raises ValueError for a port whose encoding cannot carry lines."""
    for listener in options.listeners:
        if listener.target is None:
            raise ValueError("only HTTP clients can ask for an encoding: name one in place of auto")
        check_target(listener.target)


def report_unreachable(client: Client, server: Address, error: Exception) -> str:
    """Tell the operator why the server cannot be used, and return those words."""
    cause = escape(f"cannot use {server}: {str(error) or 'it timed out'}")
    say(cause)
    client.log.write(client.host, f"CONNECT {server}", UNREACHABLE, 0)
    return cause
