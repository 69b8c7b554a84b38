"""Connections to servers: dialling, the pool, and sending one request."""

from __future__ import annotations

import asyncio
import os
import socket
import ssl
from collections.abc import Callable
from functools import cached_property
from time import monotonic

import aiohappyeyeballs
from aiohttp import HttpVersion11, StreamReader
from aiohttp.http import HttpProcessingError, RawResponseMessage
from multidict import CIMultiDictProxy

from ungarble.proxy.http import fields
from ungarble.proxy.http.fields import Fields, Refusal
from ungarble.proxy.http.messages import Reply, Request, Server
from ungarble.proxy.http.peer import Peer, ServerPeer
from ungarble.proxy.options import Options

# Servers commonly close idle connections after 5 s, and a POST that meets the close is lost.
POOL_TIMEOUT = 4
NEXT_ADDRESS_DELAY = 0.25  # as RFC 8305 recommends
MOST_INTERIM = 16

# What a peer's connection can fail with.
BROKEN = (OSError, EOFError, HttpProcessingError)

_IDEMPOTENT = frozenset({"GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"})
# These log in the connection, not the request, so it must never serve another client.
_CONNECTION_LOGINS = ("ntlm", "negotiate")


class Response:
    """A server's answer. `release` must follow."""

    def __init__(self, peer: ServerPeer, message: RawResponseMessage, body: StreamReader) -> None:
        self.peer = peer
        self.message = message
        self.status = message.code
        self.body = body
        self.upload: asyncio.Task[None] | None = None
        received = message.headers
        if " " in "".join(received):  # the parser lets a space stand after a framing field's name
            received = CIMultiDictProxy(Fields((k.strip(), v) for k, v in received.items()))
        codings = fields.members(received, "Transfer-Encoding")
        if codings and (codings != ["chunked"] or message.version != HttpVersion11):
            raise HttpProcessingError(message="unusable Transfer-Encoding")
        self.fields = fields.end_to_end(received)


class Upstream:
    """`guard` sees each address that a name resolves to, and only those it passes are dialled."""

    def __init__(
        self, options: Options, everyone: set[Peer], guard: Callable[[str], bool] | None
    ) -> None:
        self._options = options
        self._everyone = everyone
        self._guard = guard
        self._pool: dict[Server, list[tuple[float, ServerPeer]]] = {}

    async def ask(self, request: Request, reply: Reply) -> Response:
        """The final response's head. Interim ones are passed to `reply`."""
        peer = self._pooled(request.server)
        can_repeat = peer is not None and request.method in _IDEMPOTENT and not request.has_body
        while True:
            peer = peer or await self.connect(request.server)
            try:
                return await self._ask_on(peer, request, reply)
            except BaseException as error:
                peer.close()
                if not isinstance(error, BROKEN):
                    raise
                if not can_repeat or peer.has_answered or isinstance(error, TimeoutError):
                    raise refusal_for(error, request.server) from error
            peer, can_repeat = None, False

    def release(self, request: Request, response: Response) -> None:
        peer, upload = response.peer, response.upload
        is_sent = upload is None or not upload.cancel()
        login = request.fields.get("Authorization")
        is_personal = login is not None and login.lower().startswith(_CONNECTION_LOGINS)
        is_spent = response.message.should_close or peer.tunnel or not response.body.at_eof()
        if is_sent and peer.is_at_rest and not (is_personal or is_spent):
            peer.rest()
            self._pool.setdefault(request.server, []).append((monotonic() + POOL_TIMEOUT, peer))
        else:
            peer.close()

    def close_idle(self, now: float) -> None:
        for server, idle in list(self._pool.items()):
            for deadline, peer in idle:
                if deadline < now:
                    peer.close()
            idle[:] = [each for each in idle if each[0] >= now]
            if not idle:
                del self._pool[server]

    async def connect(self, server: Server, is_tunnel: bool = False) -> ServerPeer:
        try:
            async with asyncio.timeout(self._options.connect_timeout):
                return await self._dial(server, is_tunnel)
        except (OSError, UnicodeError) as error:
            raise refusal_for(error, server) from error

    async def _dial(self, server: Server, is_tunnel: bool) -> ServerPeer:
        loop = asyncio.get_running_loop()
        found = await loop.getaddrinfo(*server.address, type=socket.SOCK_STREAM)
        if self._guard and not (found := [each for each in found if self._guard(str(each[4][0]))]):
            raise forbidden(server.address.host)
        connected = await aiohappyeyeballs.start_connection(
            found, happy_eyeballs_delay=NEXT_ADDRESS_DELAY
        )
        peer = ServerPeer(self._everyone, self._options.idle_timeout)
        if is_tunnel:  # before it is connected, since the server may speak first
            peer.start_tunnel()
        await loop.create_connection(
            lambda: peer,
            sock=connected,
            ssl=self._tls if server.is_secure else None,
            server_hostname=server.address.host if server.is_secure else None,
        )
        return peer

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    def _pooled(self, server: Server) -> ServerPeer | None:
        idle = self._pool.get(server)
        while idle:
            if (peer := idle.pop()[1]).error is None:
                return peer
        return None

    async def _ask_on(self, peer: ServerPeer, request: Request, reply: Reply) -> Response:
        is_chunked = request.has_body and "Content-Length" not in request.fields
        if is_chunked:
            request.fields["Transfer-Encoding"] = "chunked"
        peer.expect_response(has_body=request.method != "HEAD")
        await peer.send(fields.head(f"{request.method} {request.path} HTTP/1.1", request.fields))
        upload = (
            asyncio.create_task(_upload(request, peer, is_chunked)) if request.has_body else None
        )
        try:
            for _ in range(MOST_INTERIM):
                response = Response(peer, *await peer.next_message())
                if response.status >= 200 or (response.status == 101 and request.upgrade):
                    response.upload = upload
                    return response
                if response.status == 101 or response.status < 100:
                    break
                await reply.inform(response.status, response.message.reason, response.fields)
            raise HttpProcessingError(message="no final response")
        except BaseException:
            if upload is not None:
                upload.cancel()
            raise


async def _upload(request: Request, peer: ServerPeer, is_chunked: bool) -> None:
    try:
        async for piece in request.body():
            await peer.send(fields.chunk(piece) if is_chunked else piece)
        if is_chunked:
            await peer.send(fields.chunk(b""))
    except Refusal as refusal:
        peer.fail(refusal)
    except OSError:
        pass  # a server that stops reading may still have answered


def forbidden(host: str) -> Refusal:
    return Refusal(403, f"{host} is not a public address; --allow-destination can permit it")


def refusal_for(error: BaseException, server: Server) -> Refusal:
    match error:
        case TimeoutError():
            return Refusal(504, f"{server.address} did not answer in time")
        case ssl.SSLCertVerificationError():
            cause = f"its certificate cannot be trusted ({error.verify_message})"
        case ssl.SSLError():
            cause = f"TLS failed ({error.reason})"
        case socket.gaierror() | UnicodeError():
            cause = "the name cannot be resolved"
        case OSError(errno=int(number)):
            cause = os.strerror(number)
        case HttpProcessingError():
            cause = f"its response is malformed ({complaint_of(error)})"
        case _:
            cause = "the connection ended before the response did"
    return Refusal(502, f"{server.address}: {cause}")


def complaint_of(error: HttpProcessingError) -> str:
    """Without the offending line, which may hold a cookie."""
    return error.message.partition(":")[0].strip()
