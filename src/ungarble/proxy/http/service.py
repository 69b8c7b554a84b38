"""Serve the requests of each HTTP client in turn, and log them."""

from __future__ import annotations

import asyncio
import gc
import secrets
import socket
from contextlib import suppress
from time import monotonic
from typing import Self

from ungarble.fetch.decompression import DecompressionError
from ungarble.proxy.http import documents
from ungarble.proxy.http.connection import BROKEN, ClientConnection, Connection
from ungarble.proxy.http.exchange import Exchange
from ungarble.proxy.http.fields import Refusal
from ungarble.proxy.http.gateway import Gateway
from ungarble.proxy.http.messages import Reply, Request
from ungarble.proxy.http.parsing import MalformedError
from ungarble.proxy.http.upstream import Upstream
from ungarble.proxy.options import Listener, ProxyOptions, forwarded_client
from ungarble.proxy.serving import Context

# One sweep over all connections costs far less than a timer for each read. In seconds.
SWEEP_INTERVAL = 0.25
HEAP_SLACK = 2 << 20
CLIENT_LEFT = 499  # in the log only, as nginx has it


class HttpService:
    _upstream: Upstream  # once it has started

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._pseudonym = f"ungarble-{secrets.token_hex(4)}"
        self._everyone: set[Connection] = set()
        self._replies: dict[ClientConnection, Reply] = {}  # those under way
        self._has_started = self._is_stopping = False

    def adopt(self, successor: Self) -> None:
        successor._gateway.succeed(self._gateway)
        self._gateway = successor._gateway
        if self._has_started:  # what is in the pool was dialled under the old rules
            self._upstream.retire()
            self._upstream = self._new_upstream()

    def start(self, context: Context) -> None:
        self._context, self._has_started = context, True
        self._upstream = self._new_upstream()
        documents.warm_up()
        # Once glibc has freed a block this large, it stops shrinking the heap after each response.
        bytes(HEAP_SLACK)
        gc.freeze()  # what has been loaded is not searched for garbage again
        self._sweep()

    def _new_upstream(self) -> Upstream:
        return Upstream(self._context.options, self._everyone, self._gateway.guard)

    def refusal(self, is_busy: bool) -> bytes:
        status = b"503 Service Unavailable" if is_busy else b"403 Forbidden"
        return b"HTTP/1.1 %b\r\nContent-Length: 0\r\nConnection: close\r\n\r\n" % status

    async def serve(self, client: socket.socket, host: str, listener: Listener) -> None:
        task = asyncio.current_task()
        assert task is not None
        idle_timeout = self._context.options.idle_timeout
        connection = ClientConnection(self._everyone, idle_timeout, task.cancel)
        try:
            await asyncio.get_running_loop().connect_accepted_socket(lambda: connection, client)
        except OSError:
            client.close()
            return
        try:
            while await self._serve_one(connection, host, listener):
                await connection.drain()
            await connection.close()
        except (*BROKEN, Refusal, DecompressionError):
            pass  # too late for a status; the reset below tells the client
        finally:
            connection.reset()

    def wind_down(self) -> None:
        self._is_stopping = True
        for reply in self._replies.values():
            reply.keeps_alive = False
        for each in self._everyone:
            if isinstance(each, ClientConnection) and each.is_at_rest and each not in self._replies:
                each.fail(EOFError())

    def _sweep(self) -> None:
        asyncio.get_running_loop().call_later(SWEEP_INTERVAL, self._sweep)
        now = monotonic()
        self._upstream.close_idle(now)
        for connection in list(self._everyone):
            connection.check_time(now)

    async def _serve_one(self, client: ClientConnection, host: str, listener: Listener) -> bool:
        """Returns whether another request may follow."""
        try:
            message = await client.next_message()
        except BROKEN as error:
            self._refuse_head(client, host, error)
            return False
        context = self._context
        request = Request(message, client, host, context.listeners.get(listener.address, listener))
        is_last = not message.keeps_alive or self._is_stopping
        is_last |= request.is_old and not self._gateway.keeps_old_clients
        reply = self._replies[client] = Reply(client, request, keeps_alive=not is_last)
        client.begin_exchange(message)
        try:
            if context.options.trust_forwarded or context.options.allow:
                _identify(request, context.options)
            await Exchange(self._gateway, self._upstream, self._pseudonym, request, reply).run()
        except Refusal as refusal:
            if refusal.notice:
                context.notices.say(refusal.notice)
            if reply.status:
                raise
            reply.keeps_alive &= refusal.status != 400
            reply.say(refusal.status, str(refusal))
        finally:
            client.end_exchange()
            client.take(message)
            del self._replies[client]
            if self._context.log.is_on:
                self._write_log(request, reply)
        return reply.keeps_alive and message.keeps_alive

    def _refuse_head(self, client: ClientConnection, host: str, error: BaseException) -> None:
        if isinstance(error, MalformedError):
            status, cause = error.status, str(error)
        elif isinstance(error, TimeoutError) and client.parser.is_in_head:
            status, cause = 408, "the request's head took too long"
        else:
            return
        reply = Reply(client, None, keeps_alive=False)
        with suppress(OSError):
            reply.say(status, cause)
        self._context.log.write(host, "-", status, reply.size)

    def _write_log(self, request: Request, reply: Reply) -> None:
        message = request.message
        self._context.log.write(
            request.client_host,
            f"{message.method} {message.target} HTTP/{message.version}",
            reply.status or CLIENT_LEFT,
            reply.size,
            referer=message.fields.get("Referer"),
            agent=message.fields.get("User-Agent"),
            source=reply.source,
            target=reply.target,
        )


def _identify(request: Request, options: ProxyOptions) -> None:
    """Find the client behind any trusted servers, and refuse one that is not allowed."""
    chain = ",".join(request.message.fields.getall("X-Forwarded-For", ()))
    request.client_host = forwarded_client(request.peer_host, chain, options.trust_forwarded)
    if not options.admits(request.client_host):
        raise Refusal(403, "this proxy does not serve your address")
