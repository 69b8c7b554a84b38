"""The POP3 proxy: mail is converted on its way to the client, and all else is relayed.

1. A command goes on only when it is whole, and the reply before it has been handed over.
2. The proxy never sends DELE or QUIT of its own. On any failure it just closes, which deletes
   nothing, and a message that was cut short never gets its final dot.
3. TOP gives the first lines of what RETR gives. A message's headers depend on all of its text, so
   the whole of it is fetched.
4. A command whose reply the proxy could not frame is refused, and hidden from CAPA.
"""

from __future__ import annotations

import asyncio
import re
import traceback
from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import partial

from ungarble.mail.message import LARGEST_MESSAGE, convert_message
from ungarble.proxy.pop3 import upstream
from ungarble.proxy.pop3.framing import CRLF, ProtocolError, Wire, final_dot, stuffed, unstuffed
from ungarble.proxy.streams import (
    OK,
    PATIENCE_AT_SHUTDOWN,
    REFUSED,
    UNREACHABLE,
    Client,
    report_unreachable,
)
from ungarble.transcode.settings import Settings, make_settings

LEAST_IDLE_TIMEOUT = 600  # RFC 1939, section 3
LONGEST_COMMAND = 255  # RFC 2449, section 4
CONVERTED_INLINE = 1 << 16  # a larger message goes to a thread, so that other clients are served
BUSY = b"-ERR [SYS/TEMP] too many connections\r\n"
ALL_LINES = b"99999999"

_LOGINS = (b"USER", b"PASS", b"APOP", b"AUTH")
_MESSAGES = (b"RETR", b"TOP")
_LISTS_IF_BARE = (b"LIST", b"UIDL", b"AUTH", b"LANG")
_OTHERS = (b"CAPA", b"STAT", b"DELE", b"NOOP", b"RSET", b"QUIT", b"LAST")
_COMMANDS = frozenset((*_LOGINS, *_MESSAGES, *_LISTS_IF_BARE, *_OTHERS))
_CAPABILITY = re.compile(
    rb"^(?:TOP|USER|SASL|RESP-CODES|AUTH-RESP-CODE|LOGIN-DELAY|PIPELINING|EXPIRE|UIDL|LANG"
    rb"|IMPLEMENTATION)(?: .*|\r)?\n",
    re.IGNORECASE | re.MULTILINE,
)
_CHANNEL_BOUND = re.compile(rb" [\w-]+-PLUS\b")  # such logins need the client's own TLS
_BLANK_LINE = re.compile(rb"^\r?\n", re.MULTILINE)
_LISTED = re.compile(rb"^(?:\+OK )? *(\d+) +(\d+)", re.MULTILINE)


@dataclass(frozen=True)
class Pop3Proxy:
    """Called with each client."""

    server: upstream.MailServer
    fallback: str | None = None
    """The encoding of text that is in doubt."""
    exact_sizes: bool = False

    async def __call__(self, client: Client) -> None:
        assert client.listener.target is not None
        front = Wire(client.reader, client.writer, client.options.idle_timeout)
        try:
            back, greeting = await upstream.connect(self.server, client.options)
        except (OSError, EOFError) as error:
            cause = report_unreachable(client, self.server.address, error)
            await front.send(b"-ERR [SYS/TEMP] " + cause.encode("ascii", "replace") + CRLF)
            return
        settings = make_settings(to=client.listener.target.name, encoding=self.fallback)
        try:
            await front.send(greeting)
            await _Session(client, front, back, settings, self.exact_sizes).run()
        finally:
            back.writer.transport.abort()


class _Session:
    def __init__(
        self, client: Client, front: Wire, back: Wire, settings: Settings, exact_sizes: bool
    ) -> None:
        self._client = client
        self._front = front
        self._back = back
        self._settings = settings
        self._exact_sizes = exact_sizes
        self._sizes: dict[int, int] = {}
        self._sent = 0  # for the command in hand, after its status line
        self._source: str | None = None

    async def run(self) -> None:
        while line := await self._next_line():
            words = line.split()
            verb = words[0].upper() if words else b""
            self._sent, self._source, outcome = 0, None, UNREACHABLE
            try:
                status = await self._serve(verb, words[1:], line.rstrip(CRLF))
                outcome = OK if status.startswith(b"+OK") else REFUSED
            finally:
                self._log(verb, words[1:], outcome)
            if verb == b"QUIT" and outcome == OK:
                return

    async def _next_line(self) -> bytes | None:
        """The client's; None if the server has something to say unasked, which is its farewell."""
        if not (self._front.held or self._back.held):
            await self._wait_for_either()
        if self._back.held:
            await self._front.send(await self._back.line())
            return None
        return await self._front.line() if self._front.held else None

    async def _wait_for_either(self) -> None:
        waits = [self._front.receive(), self._back.receive(), self._shutdown()]
        tasks = [asyncio.create_task(each) for each in waits]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _shutdown(self) -> None:
        await self._client.stopping.wait()
        await asyncio.sleep(PATIENCE_AT_SHUTDOWN)

    async def _serve(self, verb: bytes, arguments: list[bytes], line: bytes) -> bytes:
        """Answer one command, and return the status line."""
        if refusal := _refusal(verb, line):
            await self._front.send(b"-ERR " + refusal + CRLF)
            return b"-ERR"
        is_top = verb == b"TOP" and len(arguments) == 2 and all(map(bytes.isdigit, arguments))
        if is_top and await self._send_top(*map(int, arguments)):
            return b"+OK"
        # Written afresh, so that the server counts the arguments as the proxy does.
        is_verbatim = verb in _LOGINS and arguments
        status = await self._ask(line if is_verbatim else b" ".join([verb, *arguments]))
        if verb == b"AUTH":
            status = await self._authenticate(status)
        if not status.startswith(b"+OK"):
            await self._front.send(status)
        elif verb in _MESSAGES:
            await self._relay_message(status)
        elif verb == b"CAPA":
            offered = b"".join(_CAPABILITY.findall(await self._whole_block(status)))
            await self._send_block(status, _CHANNEL_BOUND.sub(b"", offered))
        elif self._exact_sizes and verb in (b"STAT", b"LIST"):
            await self._send_exact_sizes(verb, arguments, status)
        elif verb in _LISTS_IF_BARE and not arguments:
            await self._stream_block(status, b"", self._back.block(status))
        else:
            await self._front.send(status)
        return status

    async def _ask(self, command: bytes) -> bytes:
        await self._back.send(command + CRLF)
        return await self._back.line()

    async def _authenticate(self, status: bytes) -> bytes:
        while status.startswith(b"+") and not status.startswith(b"+OK"):
            await self._front.send(status)
            answer = await self._next_line()
            if answer is None:
                raise EOFError
            status = await self._ask(answer.rstrip(CRLF))
        return status

    async def _relay_message(self, status: bytes) -> None:
        pieces = self._back.block(status)
        block, is_whole = await _gathered(pieces)
        if not is_whole:
            await self._stream_block(status, block, pieces)
            return
        message = unstuffed(block)
        converted = await self._converted(message)
        if converted != message:
            block, status = stuffed(converted), b"+OK %d octets\r\n" % _octets(converted)
        await self._send_block(status, block)

    async def _send_top(self, number: int, count: int) -> bool:
        """False to leave the command to the server."""
        message, is_whole = await self._fetch(number) or (b"", False)
        top = _top(message, count)
        if not is_whole and top == message:
            return False
        await self._send_block(b"+OK\r\n", stuffed(top))
        return True

    async def _converted(self, message: bytes) -> bytes:
        job = partial(convert_message, message, self._settings)
        try:
            converted = job() if len(message) <= CONVERTED_INLINE else await asyncio.to_thread(job)
        except Exception:  # a fault of ours must not keep a client from the rest of its mail
            traceback.print_exc()
            return message
        if converted.data != message and converted.charsets:
            self._source = converted.charsets[0].label
        return converted.data

    async def _send_block(self, status: bytes, block: bytes) -> None:
        await self._front.send(b"".join((status, block, final_dot(status))))
        self._sent = len(block)

    async def _stream_block(self, status: bytes, start: bytes, rest: AsyncIterator[bytes]) -> None:
        await self._front.send(status + start)
        self._sent = len(start)
        async for piece in rest:
            await self._front.send(piece)
            self._sent += len(piece)
        await self._front.send(final_dot(status))

    async def _whole_block(self, status: bytes) -> bytes:
        block, is_whole = await _gathered(self._back.block(status))
        if not is_whole:
            raise ProtocolError("a listing is too long")
        return block

    async def _send_exact_sizes(self, verb: bytes, arguments: list[bytes], status: bytes) -> None:
        is_one = verb == b"LIST" and arguments
        if verb == b"STAT" and not (status := await self._ask(b"LIST")).startswith(b"+OK"):
            await self._front.send(status)
            return
        listing = status if is_one else await self._whole_block(status)
        sizes = {int(number): int(size) for number, size in _LISTED.findall(listing)}
        for number in sizes:
            if number not in self._sizes:
                message, is_whole = await self._fetch(number) or (b"", False)
                self._sizes[number], self._source = (
                    _octets(message) if is_whole else sizes[number],
                    None,
                )
            sizes[number] = self._sizes[number]
        lines = b"".join(b"%d %d\r\n" % pair for pair in sizes.items())
        if verb == b"STAT":
            await self._front.send(b"+OK %d %d\r\n" % (len(sizes), sum(sizes.values())))
        elif is_one:
            await self._front.send(b"+OK " + lines if lines else status)
        else:
            await self._send_block(b"+OK %d messages\r\n" % len(sizes), lines)

    async def _fetch(self, number: int) -> tuple[bytes, bool] | None:
        """A message as RETR would give it, and whether that is all of it; None if refused.

        By TOP, since after RETR some servers mark a message as read, or list it no more.
        """
        status = await self._ask(b"TOP %d %s" % (number, ALL_LINES))
        if not status.startswith(b"+OK"):
            return None
        pieces = self._back.block(status)
        block, is_whole = await _gathered(pieces)
        async for _ in pieces:
            pass
        return await self._converted(unstuffed(block)) if is_whole else unstuffed(block), is_whole

    def _log(self, verb: bytes, arguments: list[bytes], outcome: int) -> None:
        """Of what a client sends, only known verbs and message numbers: the rest may be secret."""
        numbers = [] if verb in _LOGINS else [each for each in arguments[:2] if each.isdigit()]
        request = b" ".join([verb, *numbers]) if verb in _COMMANDS else b"-"
        client, source = self._client, self._source
        target = client.listener.label if source else None
        shown = request[:LONGEST_COMMAND].decode()
        client.log.write(client.host, shown, outcome, self._sent, source=source, target=target)


def _refusal(verb: bytes, line: bytes) -> bytes | None:
    if verb == b"STLS":
        return b"this proxy takes no TLS from clients; turn it off for this account"
    if verb not in _COMMANDS:
        return b"this proxy does not relay that command"
    if len(line) + len(CRLF) > LONGEST_COMMAND and verb not in _LOGINS:
        return b"the command is too long"
    if b"\r" in line or b"\0" in line:  # a server might see two commands
        return b"the command has a control character"
    return None


async def _gathered(pieces: AsyncIterator[bytes]) -> tuple[bytes, bool]:
    """A block, and whether that is all of it rather than as much as may be held."""
    held, size = [], 0
    async for piece in pieces:
        held.append(piece)
        if (size := size + len(piece)) > LARGEST_MESSAGE:
            return b"".join(held), False
    return b"".join(held), True


def _top(message: bytes, count: int) -> bytes:
    """The headers, the blank line, and `count` lines of the body."""
    blank = _BLANK_LINE.search(message)
    if blank is None:
        return message
    *_, rest = parts = message[blank.end() :].split(b"\n", min(count, len(message)))
    return message[: len(message) - len(rest)] if len(parts) > count else message


def _octets(message: bytes) -> int:
    """Every line end counts as two (RFC 1939, section 11)."""
    return len(message) + message.count(b"\n") - message.count(CRLF)
