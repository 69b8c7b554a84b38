"""A service for a protocol that is spoken over plain asyncio streams."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from ungarble.proxy.access_log import AccessLog
from ungarble.proxy.options import Listener, Options
from ungarble.proxy.serving import BACKLOG, Context, Port


class Client(NamedTuple):
    """One accepted connection."""

    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    host: str
    listener: Listener
    options: Options
    log: AccessLog
    stopping: asyncio.Event  # set at shutdown: end at the next place where nothing is cut


class StreamService:
    """Calls `handle` for each admitted client, and closes the connection afterwards.

    An OSError, TimeoutError or EOFError from `handle` ends that connection quietly. At shutdown,
    a call that outlasts `shutdown_timeout` is cancelled.
    """

    def __init__(self, handle: Callable[[Client], Awaitable[None]]) -> None:
        self._handle = handle
        self._servers: list[asyncio.Server] = []
        self._tasks: set[asyncio.Task[None]] = set()

    async def start(self, ports: list[Port], context: Context) -> None:
        self._context = context
        self._stopping = asyncio.Event()
        for listener, socket in ports:
            accept = partial(self._accept, listener)
            self._servers.append(await asyncio.start_server(accept, sock=socket, backlog=BACKLOG))

    async def stop(self) -> None:
        for server in self._servers:
            server.close()
        self._stopping.set()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=self._context.options.shutdown_timeout)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _accept(
        self, listener: Listener, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        context, peer = self._context, writer.get_extra_info("peername")
        if not (peer and context.admit(peer[0])):
            writer.close()
            return
        shared = context.options, context.log, self._stopping
        task = asyncio.create_task(self._serve(Client(reader, writer, peer[0], listener, *shared)))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _serve(self, client: Client) -> None:
        try:
            await self._handle(client)
            client.writer.close()
            async with asyncio.timeout(client.options.idle_timeout):
                await client.writer.wait_closed()
        except (OSError, EOFError):
            pass
        finally:
            client.writer.transport.abort()
            self._context.leave()
