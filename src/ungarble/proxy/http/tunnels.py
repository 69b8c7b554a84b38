"""Bytes relayed blindly, after CONNECT or an upgrade."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable

from ungarble.proxy.http.messages import Reply
from ungarble.proxy.http.peer import Peer


async def relay(client: Peer, server: Peer, reply: Reply) -> None:
    """Until both sides have finished, or one fails."""
    pumps = [
        asyncio.create_task(_pump(client, server, server.send)),
        asyncio.create_task(_pump(server, client, reply.write)),
    ]
    try:
        await asyncio.gather(*pumps)
        if server.transport is not None:
            server.transport.close()
            await server.wait(server.closed)
    finally:
        for pump in pumps:
            pump.cancel()


async def _pump(source: Peer, sink: Peer, send: Callable[[bytes], Awaitable[None]]) -> None:
    assert source.tunnel is not None
    while data := await source.read(source.tunnel):
        await send(data)
    sink.end_output()
