"""What stands between aiohttp and the wire, for the sake of old servers.

aiohttp refuses some framing that curl takes, and drops a cookie that is not UTF-8.
So heads and chunks are mended before they are parsed, and a cookie's 8-bit bytes are spelt in
ASCII for as long as aiohttp has them.
"""

import asyncio
import re
import secrets
from typing import cast

import aiohttp
from aiohttp.connector import Connection

from ungarble.fetch import framing

LARGEST_HEAD = 1 << 20  # that is mended

_MARK = secrets.token_hex(4).encode()
_SET_COOKIE = re.compile(rb"^set-cookie:[^;\r]*", re.IGNORECASE | re.MULTILINE)
_HIGH_BYTES = re.compile(rb"[\x80-\xff]+")
_SPELT = re.compile(_MARK + rb"((?:[89a-f][0-9a-f])+)~")
_INTERIM = re.compile(rb"HTTP/[\d.]+ 1(?!01)")
_WITHOUT_BODY = re.compile(rb"HTTP/[\d.]+ (?:101|204|304)")
_CHUNKED = re.compile(rb"\ntransfer-encoding:[^\r]*\bchunked[ \t]*\r", re.IGNORECASE)


class TolerantRequest(aiohttp.ClientRequest):
    async def send(self, conn: Connection) -> aiohttp.ClientResponse:
        protocol, transport = conn.protocol, conn.transport
        if protocol is None or transport is None:
            return await super().send(conn)
        transport.set_protocol(_Incoming(protocol, transport))
        if _MARK.decode() not in self.headers.get("Cookie", ""):
            return await super().send(conn)
        protocol.transport = cast(asyncio.Transport, _Outgoing(transport))
        try:
            return await super().send(conn)
        finally:
            protocol.transport = protocol.transport and transport


def as_sent(value: bytes) -> bytes:
    """With the bytes of any cookie as the server wrote them."""
    if _MARK not in value:
        return value
    return _SPELT.sub(lambda found: bytes.fromhex(found[1].decode()), value)


def _spelt(cookie: re.Match[bytes]) -> bytes:
    return _HIGH_BYTES.sub(lambda run: _MARK + run[0].hex().encode() + b"~", cookie[0])


class _Incoming(asyncio.Protocol):
    """It stands in for aiohttp's protocol until the final response's head and chunks have come."""

    def __init__(self, protocol: asyncio.Protocol, transport: asyncio.Transport) -> None:
        self._protocol, self._transport = protocol, transport
        self._held = b""
        self._chunks: framing.ChunkReader | None = None

    def data_received(self, data: bytes) -> None:
        if self._chunks is not None:
            self._rechunk(self._chunks, data)
            return
        searched, self._held = max(len(self._held) - 2, 0), (self._held + data).lstrip(b"\r\n")
        while end := framing.END_OF_HEAD.search(self._held, searched):
            head = framing.repaired(self._held[: end.end()])
            head = head if head.isascii() else _SET_COOKIE.sub(_spelt, head)
            self._held, searched = self._held[end.end() :], 0
            if _INTERIM.match(head):
                self._protocol.data_received(head)
                continue
            if _CHUNKED.search(head) and not _WITHOUT_BODY.match(head):
                self._chunks, data, self._held = framing.ChunkReader(), self._held, b""
                self._rechunk(self._chunks, data, head)
            else:
                self._step_aside(head)
            return
        if len(self._held) > LARGEST_HEAD or not b"HTTP/".startswith(self._held[:5]):
            self._step_aside()

    def eof_received(self) -> bool | None:
        self._step_aside()
        return self._protocol.eof_received()

    def connection_lost(self, exc: Exception | None) -> None:
        self._protocol.connection_lost(exc)

    def pause_writing(self) -> None:
        self._protocol.pause_writing()

    def resume_writing(self) -> None:
        self._protocol.resume_writing()

    def _rechunk(self, chunks: framing.ChunkReader, data: bytes, head: bytes = b"") -> None:
        try:
            content = b"".join(chunks.feed(data))
        except ValueError:
            self._step_aside(head)
            self._transport.abort()  # aiohttp then reports a body that is cut short
            return
        mended = head + (framing.chunk(content) if content else b"")
        if chunks.rest is not None:
            self._step_aside(mended + framing.chunk(b"") + chunks.rest)
        elif mended:
            self._protocol.data_received(mended)

    def _step_aside(self, mended: bytes = b"") -> None:
        self._transport.set_protocol(self._protocol)
        if data := mended + self._held:
            self._protocol.data_received(data)


class _Outgoing:
    """It stands in for the transport while a request's head is written."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport

    def write(self, data: bytes) -> None:
        self._transport.write(as_sent(data))

    def __getattr__(self, name: str) -> object:
        return getattr(self._transport, name)
