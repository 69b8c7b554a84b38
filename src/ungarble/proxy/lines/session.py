"""The proxy for any protocol of text lines: telnet, IRC, MUDs, whois, gopher and the like.

Bytes go on as they come, without waiting for the end of a line. Only text that may yet prove to
be something else is held, and for no longer than `LONGEST_HOLD`.
"""

from __future__ import annotations

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from ungarble.charsets.labels import Target
from ungarble.proxy.lines.telnet import IAC, Agreement, Splitter
from ungarble.proxy.lines.text import Answering, Detected, Known, TextConverter
from ungarble.proxy.options import Address
from ungarble.proxy.streams import CHUNK, OK, PATIENCE_AT_SHUTDOWN, Client, report_unreachable

LONGEST_HOLD = 0.1  # seconds: the rest of a split packet comes sooner, and a person hardly notices
USUAL_IDLE_TIMEOUT = 3600  # a person at a terminal may well be silent for long

_TLS_HANDSHAKE = b"\x16\x03"


@dataclass(frozen=True)
class LinesProxy:
    """Called with each client."""

    server: Address
    encoding: Target | None = None
    """The server's; None to detect it."""
    is_telnet: bool | None = None

    async def __call__(self, client: Client) -> None:
        try:
            async with asyncio.timeout(client.options.connect_timeout):
                reader, writer = await asyncio.open_connection(*self.server)
        except OSError as error:
            report_unreachable(client, self.server, error)
            return
        target, agreement = client.listener.target, Agreement(self.is_telnet)
        assert target is not None
        text = Known(self.encoding, target) if self.encoding else Detected(target)
        down, up = Direction(text, agreement), Direction(Answering(target, text), agreement)
        try:
            await _Relay(client, reader, writer).run(down, up)
        finally:
            writer.transport.abort()
            read, sent = (text.source.label, target.label) if text.source else (None, None)
            request = f"CONNECT {self.server}"
            client.log.write(client.host, request, OK, down.sent, source=read, target=sent)


class Direction:
    """One way of a connection: text is converted, and telnet's commands keep their place in it."""

    def __init__(self, text: TextConverter, agreement: Agreement) -> None:
        self.sent = 0
        self._text = text
        self._agreement = agreement
        self._splitter = Splitter(agreement)
        self._is_encrypted = False

    @property
    def is_holding(self) -> bool:
        return self._text.is_holding or self._splitter.is_unsure

    def feed(self, data: bytes) -> bytes:
        """After STARTTLS nothing can be read, and so nothing is changed."""
        if not self._is_encrypted and data.startswith(_TLS_HANDSHAKE):
            self._is_encrypted = True
            return self.finish() + data
        return data if self._is_encrypted else self._converted(data, is_pause=False)

    def release(self) -> bytes:
        """All that may be text, now that nothing more is coming at once."""
        return self._converted(b"", is_pause=True) + self._escaped(self._text.release())

    def finish(self) -> bytes:
        return self.release() + self._escaped(self._text.feed(b"", True)) + self._splitter.rest()

    def _converted(self, data: bytes, is_pause: bool) -> bytes:
        output: list[bytes] = []
        for piece, is_text in self._splitter.feed(data, is_pause):
            if not is_text:
                output += self._escaped(self._text.release()), piece
            elif piece:
                output.append(self._escaped(self._text.feed(piece)))
        return b"".join(output)

    def _escaped(self, text: bytes) -> bytes:
        return text.replace(IAC, IAC * 2) if self._agreement.is_telnet else text


class _Relay:
    """Ends when the server has, when both sides are idle, or at shutdown."""

    def __init__(
        self, client: Client, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self._client = client
        self._reader = reader
        self._writer = writer
        self._clock = asyncio.get_running_loop().time
        self._last_activity = self._clock()

    async def run(self, down: Direction, up: Direction) -> None:
        client = self._client
        answers = asyncio.create_task(self._pump(self._reader, down, client.writer))
        requests = asyncio.create_task(self._pump(client.reader, up, self._writer))
        watch = asyncio.create_task(self._until_idle())
        try:
            # A client that has said all it has to say, as to whois, still awaits the answer.
            await asyncio.wait([answers, watch], return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in (answers, requests, watch):
                task.cancel()
            await asyncio.gather(answers, requests, watch, return_exceptions=True)

    async def _pump(
        self, reader: asyncio.StreamReader, direction: Direction, writer: asyncio.StreamWriter
    ) -> None:
        deadline, is_open = None, True
        try:
            while is_open:
                try:
                    async with asyncio.timeout_at(deadline):
                        data = await reader.read(CHUNK)
                except TimeoutError:
                    output = direction.release()
                else:
                    is_open = bool(data)
                    output = direction.feed(data) if is_open else direction.finish()
                self._last_activity = now = self._clock()
                deadline = (deadline or now + LONGEST_HOLD) if direction.is_holding else None
                direction.sent += len(output)
                writer.write(output)
                await writer.drain()
        finally:
            if not writer.is_closing():
                writer.write_eof()

    async def _until_idle(self) -> None:
        """At shutdown a moment's silence is enough: a session has no end that could be awaited."""
        stopping, idle_timeout = self._client.stopping, self._client.options.idle_timeout
        while not stopping.is_set() and (left := self._time_left(idle_timeout)) > 0:
            with suppress(TimeoutError):
                await asyncio.wait_for(stopping.wait(), left)
        while stopping.is_set() and (left := self._time_left(PATIENCE_AT_SHUTDOWN)) > 0:
            await asyncio.sleep(left)

    def _time_left(self, patience: float) -> float:
        return self._last_activity + patience - self._clock()
