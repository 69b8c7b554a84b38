"""A client's request on its way up, and the answer on its way down."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterator
from http import HTTPStatus
from typing import NamedTuple

from aiohttp import HttpVersion10, HttpVersion11, StreamReader
from aiohttp.http import RawRequestMessage

from ungarble.display import escape
from ungarble.proxy.http import fields
from ungarble.proxy.http.fields import Fields, Refusal
from ungarble.proxy.http.peer import ClientPeer
from ungarble.proxy.options import Address, Listener


class Server(NamedTuple):
    address: Address
    is_secure: bool = False


class Request:
    """`message` is what came. `path`, `fields` and the body are what goes on."""

    server: Server  # the gateway's choice

    def __init__(
        self,
        message: RawRequestMessage,
        body: StreamReader,
        client: ClientPeer,
        client_host: str,
        listener: Listener,
    ) -> None:
        self.message = message
        self.method = message.method
        self.path = message.path
        self.fields = fields.end_to_end(message.headers)
        self.client = client
        self.client_host = client_host
        self.listener = listener
        self.is_old = message.version == HttpVersion10
        self.has_body = not body.at_eof()
        self.stored_body: Callable[[], Iterator[bytes]] | None = None
        """Set once the body has been read and is to be sent from here."""
        self.upgrade = message.headers.get("Upgrade") if client.tunnel and message.upgrade else None
        self._body = body

    def check(self) -> None:
        """Refuse what the parser lets through, but cannot be relayed safely."""
        if not self.is_old and self.message.version != HttpVersion11:
            raise Refusal(505, "this proxy speaks HTTP/1.0 and HTTP/1.1")
        if codings := fields.members(self.message.headers, "Transfer-Encoding"):
            if self.is_old:
                raise Refusal(400, "HTTP/1.0 has no Transfer-Encoding")
            if codings != ["chunked"]:
                raise Refusal(501, "the only transfer coding here is chunked")

    async def body(self) -> AsyncIterator[bytes]:
        if self.stored_body is not None:
            for piece in self.stored_body():
                yield piece
            return
        try:
            while piece := await self.client.read(self._body):
                yield piece
        except Exception as error:
            raise Refusal(400, "the request's body is malformed or cut short") from error


class Reply:
    """Writes the framing afresh: a length if there is one, else chunks, else by closing."""

    def __init__(self, client: ClientPeer, request: Request | None, keeps_alive: bool) -> None:
        self.keeps_alive = keeps_alive
        self.status = 0  # until the head has gone
        self.size = 0
        self.source: str | None = None
        self.target: str | None = None
        self._client = client
        self._is_old = request is not None and request.is_old
        self._is_head = request is not None and request.method == "HEAD"
        self._is_chunked = False

    async def inform(self, status: int, reason: str, head: Fields) -> None:
        if not self._is_old:
            await self._client.send(fields.head(f"HTTP/1.1 {status} {reason}", head))

    async def start_tunnel(self, status: int, reason: str, head: Fields) -> None:
        self.status, self.keeps_alive = status, False
        await self._client.send(fields.head(f"HTTP/1.1 {status} {reason}", head))

    async def start(self, status: int, reason: str, head: Fields, first: bytes = b"") -> None:
        if self._is_head or status in (204, 304):
            first = b""
        elif "Content-Length" not in head:
            if self._is_old:
                self.keeps_alive = False
            else:
                head["Transfer-Encoding"], self._is_chunked = "chunked", True
        if not self.keeps_alive or self._client.is_in_body:
            head["Connection"], self.keeps_alive = "close", False
        elif self._is_old:
            head["Connection"] = "keep-alive"
        self.status = status
        await self._send(first, fields.head(f"HTTP/1.1 {status} {reason}", head))

    async def write(self, data: bytes) -> None:
        if data:
            await self._send(data, b"")

    async def end(self) -> None:
        if self._is_chunked:
            await self._client.send(fields.chunk(b""))

    async def say(self, status: int, text: str) -> None:
        """An answer of the proxy's own."""
        phrase = HTTPStatus(status).phrase
        body = f"{status} {phrase}: {escape(text)}\n".encode("ascii", "backslashreplace")
        head = Fields({"Content-Type": "text/plain; charset=US-ASCII"})
        head["X-Content-Type-Options"], head["Cache-Control"] = "nosniff", "no-store"
        head["Content-Length"] = str(len(body))
        await self.start(status, phrase, head, body)

    async def _send(self, data: bytes, head: bytes) -> None:
        await self._client.send(head + (fields.chunk(data) if data and self._is_chunked else data))
        self.size += len(data)
