"""Accept HTTP clients, serve their requests in turn, and stop gently."""

from __future__ import annotations

import asyncio
import secrets
from contextlib import suppress
from functools import partial
from math import inf
from time import monotonic

from aiohttp.http import HttpProcessingError

from ungarble.fetch.decompression import DecompressionError
from ungarble.proxy.http.exchange import Exchange
from ungarble.proxy.http.fields import Refusal
from ungarble.proxy.http.gateway import Gateway
from ungarble.proxy.http.messages import Reply, Request
from ungarble.proxy.http.peer import ClientPeer, Peer
from ungarble.proxy.http.upstream import BROKEN, Upstream, complaint_of
from ungarble.proxy.options import Listener
from ungarble.proxy.serving import BACKLOG, Context, Port

# One sweep over all connections costs far less than a timer for each read. In seconds.
SWEEP_INTERVAL = 0.25
CLIENT_LEFT = 499  # in the log only, as nginx has it

_REFUSED = b"HTTP/1.1 %b\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"


class HttpService:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._pseudonym = f"ungarble-{secrets.token_hex(4)}"
        self._servers: list[asyncio.Server] = []
        self._everyone: set[Peer] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._replies: dict[ClientPeer, Reply] = {}  # those under way
        self._is_stopping = False

    async def start(self, ports: list[Port], context: Context) -> None:
        self._context = context
        self._upstream = Upstream(context.options, self._everyone, self._gateway.guard)
        self._sweeper = asyncio.create_task(self._sweep())
        loop = asyncio.get_running_loop()
        for listener, socket in ports:
            accept = partial(self._accept, listener)
            peer = partial(ClientPeer, self._everyone, context.options.idle_timeout, accept)
            self._servers.append(await loop.create_server(peer, sock=socket, backlog=BACKLOG))

    async def stop(self) -> None:
        self._is_stopping = True
        for server in self._servers:
            server.close()
        for reply in self._replies.values():
            reply.keeps_alive = False
        for peer in self._everyone:
            if isinstance(peer, ClientPeer) and peer.is_at_rest and peer not in self._replies:
                peer.fail(EOFError())
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=self._context.options.shutdown_timeout)
        for task in (self._sweeper, *self._tasks):
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self._upstream.close_idle(inf)

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(SWEEP_INTERVAL)
            now = monotonic()
            self._upstream.close_idle(now)
            for peer in list(self._everyone):
                peer.check_time(now)

    def _accept(self, listener: Listener, peer: ClientPeer) -> None:
        assert peer.transport is not None
        address = peer.transport.get_extra_info("peername")
        if not address:
            peer.close()
        elif self._context.admit(address[0]):
            task = asyncio.create_task(self._serve(peer, address[0], listener))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        else:
            is_allowed = self._context.allows(address[0])
            peer.turn_away(
                _REFUSED % (b"503 Service Unavailable" if is_allowed else b"403 Forbidden")
            )

    async def _serve(self, peer: ClientPeer, host: str, listener: Listener) -> None:
        try:
            while await self._serve_one(peer, host, listener):
                pass
            await peer.finish()
        except (*BROKEN, Refusal, DecompressionError):
            pass  # too late for a status; the reset below tells the client
        finally:
            peer.reset()
            self._context.leave()

    async def _serve_one(self, peer: ClientPeer, host: str, listener: Listener) -> bool:
        """Returns whether another request may follow."""
        try:
            request = Request(*await peer.next_message(), peer, host, listener)
        except BROKEN as error:
            await self._refuse_head(peer, host, error)
            return False
        message = request.message
        is_last = message.should_close or message.upgrade or self._is_stopping
        is_last |= request.is_old and not self._gateway.keeps_old_clients
        reply = self._replies[peer] = Reply(peer, request, keeps_alive=not is_last)
        try:
            await Exchange(self._gateway, self._upstream, self._pseudonym, request, reply).run()
        except Refusal as refusal:
            if reply.status:
                raise
            reply.keeps_alive &= refusal.status not in (400, 501, 505)
            await reply.say(refusal.status, str(refusal))
        finally:
            del self._replies[peer]
            if self._context.log.is_on:
                self._log(request, reply)
        return reply.keeps_alive

    async def _refuse_head(self, peer: ClientPeer, host: str, error: BaseException) -> None:
        if isinstance(error, HttpProcessingError):
            status, cause = 400, complaint_of(error)
        elif isinstance(error, TimeoutError) and peer.head_size:
            status, cause = 408, "the request's head took too long"
        else:
            return
        reply = Reply(peer, None, keeps_alive=False)
        with suppress(OSError):
            await reply.say(status, cause)
        self._context.log.write(host, "-", status, reply.size)

    def _log(self, request: Request, reply: Reply) -> None:
        message = request.message
        self._context.log.write(
            request.client_host,
            "{} {} HTTP/{}.{}".format(message.method, message.path, *message.version),
            reply.status or CLIENT_LEFT,
            reply.size,
            referer=message.headers.get("Referer"),
            agent=message.headers.get("User-Agent"),
            source=reply.source,
            target=reply.target,
        )
