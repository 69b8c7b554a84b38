"""Connections to servers: dialling, the pool, and sending one request."""

from __future__ import annotations

import asyncio
import errno
import socket
import ssl
from collections.abc import Callable
from functools import cached_property
from math import inf
from time import monotonic

import aiohappyeyeballs

from ungarble.fetch.framing import chunk
from ungarble.fetch.network import cause_of
from ungarble.proxy.http import fields
from ungarble.proxy.http.connection import BROKEN, Connection, ServerConnection
from ungarble.proxy.http.fields import Refusal
from ungarble.proxy.http.messages import Reply, Request, Server
from ungarble.proxy.http.parsing import MalformedError, Message
from ungarble.proxy.options import ProxyOptions

# Servers commonly close idle connections after 5 s, and a POST that meets the close is lost.
POOL_TIMEOUT = 4
NEXT_ADDRESS_DELAY = 0.25  # as RFC 8305 recommends
MOST_INTERIM = 16

_IDEMPOTENT = frozenset({"GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"})
# These log in the connection, not the request, so it must never serve another client.
_CONNECTION_LOGINS = ("ntlm", "negotiate")


class ServerResponse:
    """A server's answer. `release` must follow."""

    def __init__(
        self, connection: ServerConnection, message: Message, upload: asyncio.Task[None] | None
    ) -> None:
        self.connection = connection
        self.message = message
        self.status = message.status
        self.fields = fields.end_to_end(message.fields)
        self.upload = upload


class Upstream:
    """`guard` sees each address that a name resolves to, and only those it passes are dialled."""

    def __init__(
        self, options: ProxyOptions, everyone: set[Connection], guard: Callable[[str], bool] | None
    ) -> None:
        self._options = options
        self._everyone = everyone
        self._guard = guard
        self._pool: dict[Server, list[tuple[float, ServerConnection]]] = {}
        self._is_retired = False

    async def ask(self, request: Request, reply: Reply | None) -> ServerResponse:
        """The final response's head. Interim ones are passed to `reply`."""
        connection = self._pooled(request.server)
        can_repeat = (
            connection is not None and request.method in _IDEMPOTENT and not request.has_body
        )
        while True:
            connection = connection or await self.connect(request.server)
            try:
                return await self._ask_on(connection, request, reply)
            except BaseException as error:
                connection.abort()
                if not isinstance(error, BROKEN):
                    raise
                if not can_repeat or connection.has_answered or isinstance(error, TimeoutError):
                    raise refusal_for(error, request.server) from error
            connection, can_repeat = None, False

    def release(self, request: Request, response: ServerResponse) -> None:
        connection, upload = response.connection, response.upload
        is_sent = upload is None or not upload.cancel()
        login = request.fields.get("Authorization")
        is_personal = login is not None and login.lower().startswith(_CONNECTION_LOGINS)
        message = response.message
        is_spent = not message.keeps_alive or message.pieces or is_personal or self._is_retired
        if is_sent and connection.is_at_rest and not is_spent:
            connection.is_pooled = True
            connection.resume()  # to notice when the server closes it
            self._pool.setdefault(request.server, []).append(
                (monotonic() + POOL_TIMEOUT, connection)
            )
        else:
            connection.abort()

    def retire(self) -> None:
        """Exchanges under way go on, but no connection is kept for another."""
        self._is_retired = True
        self.close_idle(inf)

    def close_idle(self, now: float) -> None:
        for server, idle in list(self._pool.items()):
            for deadline, connection in idle:
                if deadline < now:
                    connection.abort()
            idle[:] = [each for each in idle if each[0] >= now]
            if not idle:
                del self._pool[server]

    async def connect(self, server: Server, tunnel: Message | None = None) -> ServerConnection:
        try:
            async with asyncio.timeout(self._options.connect_timeout):
                return await self._dial(server, tunnel)
        except (OSError, UnicodeError) as error:
            if isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE):
                self.close_idle(inf)
                raise Refusal(503, "the proxy has too many connections") from error
            raise refusal_for(error, server) from error

    async def _dial(self, server: Server, tunnel: Message | None) -> ServerConnection:
        loop = asyncio.get_running_loop()
        found = await loop.getaddrinfo(*server.address, type=socket.SOCK_STREAM)
        if self._guard and not (found := [each for each in found if self._guard(str(each[4][0]))]):
            raise forbidden(server.address.host)
        connected = await aiohappyeyeballs.start_connection(
            found, happy_eyeballs_delay=NEXT_ADDRESS_DELAY
        )
        connection = ServerConnection(self._everyone, self._options.idle_timeout)
        if tunnel is not None:  # before it is connected, since the server may speak first
            connection.parser.start_tunnel(tunnel)
        await loop.create_connection(
            lambda: connection,
            sock=connected,
            ssl=self._tls if server.is_secure else None,
            server_hostname=server.address.host if server.is_secure else None,
        )
        return connection

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    def _pooled(self, server: Server) -> ServerConnection | None:
        idle = self._pool.get(server)
        while idle:
            if (connection := idle.pop()[1]).error is None:
                return connection
        return None

    async def _ask_on(
        self, connection: ServerConnection, request: Request, reply: Reply | None
    ) -> ServerResponse:
        is_chunked = request.has_body and "Content-Length" not in request.fields
        if is_chunked:
            request.fields["Transfer-Encoding"] = "chunked"
        connection.expect_response(request.method)
        connection.write_soon(
            fields.head(f"{request.method} {request.path} HTTP/1.1", request.fields)
        )
        upload = (
            asyncio.create_task(_upload(request, connection, is_chunked))
            if request.has_body
            else None
        )
        try:
            for _ in range(MOST_INTERIM):
                response = ServerResponse(connection, await connection.next_message(), upload)
                if response.status >= 200 or (response.status == 101 and request.upgrade):
                    return response
                if response.status == 101:
                    break
                if reply is not None:
                    await reply.inform(response.status, response.message.reason, response.fields)
            raise MalformedError("no final response")
        except BaseException:
            if upload is not None:
                upload.cancel()
            raise


async def _upload(request: Request, connection: ServerConnection, is_chunked: bool) -> None:
    try:
        async for piece in request.body():
            await connection.send(chunk(piece) if is_chunked else piece)
        if is_chunked:
            await connection.send(chunk(b""))
    except Refusal as refusal:
        connection.fail(refusal)
    except OSError:
        pass  # a server that stops reading may still have answered


def forbidden(host: str) -> Refusal:
    return Refusal(403, f"{host} is not a public address; --allow-destination can permit it")


def refusal_for(error: BaseException, server: Server) -> Refusal:
    status, detail = 502, ""
    match error:
        case TimeoutError():
            status, cause = 504, "it did not answer in time"
        case ssl.SSLCertVerificationError():  # whose message may hold the server's name
            cause, detail = "its certificate cannot be trusted", f" ({error.verify_message})"
        case ssl.SSLError():
            cause = f"TLS failed ({error.reason})"
        case socket.gaierror() | UnicodeError():
            cause = "the name cannot be resolved"
        case OSError(errno=int()):
            cause = cause_of(error)
        case MalformedError():
            cause = f"its response is malformed ({error})"
        case _:
            cause = "the connection ended before the response did"
    notice = f"cannot use {server.address}: {cause}{detail}"
    return Refusal(status, f"cannot use the server: {cause}", notice)
