"""POP3's framing: lines, and blocks that end with a lone dot (RFC 1939, section 3)."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator

from ungarble.proxy.streams import CHUNK

CRLF = b"\r\n"
# Commands are short, but the tokens of Kerberos and OAuth take several kilobytes.
LONGEST_LINE = 1 << 16


class ProtocolError(ConnectionError):
    """The peer does not speak POP3. The connection is of no further use."""


class Wire:
    """One side's connection. A line or block that is cut short raises EOFError."""

    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, timeout: float
    ) -> None:
        self.writer = writer
        self.held = bytearray()
        """What has been received and not yet taken."""
        self._reader = reader
        self._timeout = timeout

    async def receive(self) -> None:
        """Add to `held`. Nothing is lost if this is cancelled."""
        async with asyncio.timeout(self._timeout):
            data = await self._reader.read(CHUNK)
        if not data:
            raise EOFError("the connection was closed")
        self.held += data

    async def line(self) -> bytes:
        """With its line end."""
        searched = 0
        while not (end := self.held.find(b"\n", searched, LONGEST_LINE) + 1):
            if (searched := len(self.held)) >= LONGEST_LINE:
                raise ProtocolError("a line is too long")
            await self.receive()
        return self._take(end)

    async def block(self, status: bytes) -> AsyncIterator[bytes]:
        """The lines after the line `status`, still stuffed, in pieces; without the final dot."""
        # A server that ends its lines with CRLF may not stuff a dot between bare line feeds.
        ending = b"\n.\r\n" if status.endswith(CRLF) else b"\n.\n"
        while len(self.held) < len(ending) - 1:
            await self.receive()
        end = 0
        if not self.held.startswith(ending[1:]):
            while not (end := self.held.find(ending) + 1):
                if len(self.held) > len(ending):
                    yield self._take(len(self.held) - len(ending))
                await self.receive()
            yield self._take(end)
        self._take(len(ending) - 1)

    async def send(self, data: bytes) -> None:
        """In steps, so that the time-out is for a peer that takes nothing, not for a slow one."""
        for start in range(0, len(data), CHUNK):
            self.writer.write(data[start : start + CHUNK])
            async with asyncio.timeout(self._timeout):
                await self.writer.drain()

    def _take(self, size: int) -> bytes:
        taken = bytes(memoryview(self.held)[:size])
        del self.held[:size]
        return taken


def unstuffed(block: bytes) -> bytes:
    return block.replace(b"\n..", b"\n.")[block.startswith(b"..") :]


def stuffed(message: bytes) -> bytes:
    """Whole lines, none of which can be taken for the end."""
    block = b"." * message.startswith(b".") + message.replace(b"\n.", b"\n..")
    return block if block.endswith(b"\n") or not block else block + CRLF


def final_dot(status: bytes) -> bytes:
    return b"." + (CRLF if status.endswith(CRLF) else b"\n")
