"""HTTP/1.1 from bytes to messages, by llhttp through httptools. No I/O.

llhttp decides all framing. What is added here is what it leaves to its caller: limits on heads and
trailers, the count of Host fields, responses to HEAD, upgrades, and the faults of old software.
Header bytes that are not ASCII, as in the cookies of legacy sites, survive as surrogates.
"""

from __future__ import annotations

import re
from collections import deque

import httptools

from ungarble.fetch import framing
from ungarble.proxy.http.fields import Fields, members

LARGEST_HEAD = 64 << 10
MOST_FIELDS = 100
MOST_PIPELINED = 128  # the connection ends after these, and the client sends the rest anew

_HIGH_BYTE = re.compile(rb"[\x80-\xff]")


class MalformedError(Exception):
    """The peer does not speak HTTP. The message never quotes it, since a line may hold a cookie."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class Message:
    """A head as it came, and the pieces of its body that have come and not been taken."""

    __slots__ = (
        *("fields", "is_complete", "is_tunnel", "keeps_alive", "method", "pieces", "reason"),
        *("status", "target", "version"),
    )

    version: str
    keeps_alive: bool
    method: str
    status: int

    def __init__(self) -> None:
        self.target = self.reason = ""
        self.fields = Fields()
        self.pieces: list[bytes] = []
        self.is_complete = False
        self.is_tunnel = False
        """Its body is all that follows on the connection."""


class Parser:
    """`feed` raises MalformedError, after which only what has been parsed is of use."""

    def __init__(self) -> None:
        self.messages: deque[Message] = deque()
        """Those whose heads are whole."""
        self.open: Message | None = None
        """The one whose body is coming."""
        self.held = 0
        """The size of all pieces; whoever takes one subtracts it."""
        self._head: Message | None = None
        self._head_size = 0
        self._latest: Message | None = None
        self._overhead = 0  # bytes since the last that brought a head or a piece

    @property
    def is_in_head(self) -> bool:
        return self._head is not None

    def feed(self, data: bytes) -> None:
        if self.open is not None and self.open.is_tunnel:
            self.on_body(data)
            return
        held, latest = self.held, self._latest
        self._parse(data)
        has_brought = self.held > held or self._latest is not latest
        self._overhead = 0 if has_brought else self._overhead + len(data)
        if self._overhead > LARGEST_HEAD:
            raise _too_large()

    def _parse(self, data: bytes) -> None:
        raise NotImplementedError

    def feed_eof(self) -> None:
        if self.open is not None and self.open.is_tunnel:
            self.on_message_complete()

    def start_tunnel(self, message: Message) -> None:
        message.is_tunnel, message.is_complete, message.keeps_alive = True, False, False
        self.open = message

    # What httptools calls.

    def on_header(self, name: bytes, value: bytes) -> None:
        if self._head is not None:  # else it is a trailer, and dropped
            if len(self._head.fields) == MOST_FIELDS:
                raise MalformedError(f"the head has over {MOST_FIELDS} fields")
            self._head_size += len(name) + len(value)
            self._head.fields.add(name.decode(), value.rstrip().decode("utf-8", "surrogateescape"))

    def on_body(self, piece: bytes) -> None:
        if self.open is not None:
            self.open.pieces.append(piece)
            self.held += len(piece)

    def on_message_complete(self) -> None:
        if self.open is not None:
            self.open.is_complete, self.open = True, None

    def _accept(self, head: Message) -> None:
        if self._head_size > LARGEST_HEAD:
            raise _too_large()
        if "Transfer-Encoding" in head.fields:
            if head.version != "1.1":
                raise MalformedError("HTTP/1.0 has no Transfer-Encoding")
            if members(head.fields, "Transfer-Encoding") != ["chunked"]:
                raise MalformedError("the only transfer coding here is chunked", 501)
        if len(self.messages) >= MOST_PIPELINED:
            self.messages[-1].keeps_alive = False
            raise MalformedError("too many messages at once")
        self.messages.append(head)
        self._head, self.open, self._latest = None, head, head


class RequestParser(Parser):
    def __init__(self) -> None:
        super().__init__()
        self._llhttp = httptools.HttpRequestParser(self)
        self._is_in_first_line = True
        self._is_priming = False

    def _parse(self, data: bytes) -> None:
        if self._is_in_first_line and not data.isascii():  # from old clients; llhttp refuses them
            line = data.lstrip(b"\r\n") if self._head is None else data
            line, end, rest = line.partition(b"\n")
            data = escape_high_bytes(line) + end + rest
        rest, was_between = data, self._head is None
        while rest:
            try:
                self._llhttp.feed_data(rest)
                break
            except httptools.HttpParserUpgrade as upgrade:
                rest = self._after_upgrade(rest[upgrade.args[0] :])
            except httptools.HttpParserError as error:
                raise _malformed(error) from None
        if self._head is None:
            self._is_in_first_line = self.open is None
        elif b"\n" in (data.lstrip(b"\r\n") if was_between else data):
            self._is_in_first_line = False

    def _after_upgrade(self, rest: bytes) -> bytes:
        """llhttp stops after the head, even if a body follows. Returns what is still HTTP."""
        request = self._latest
        assert request is not None
        fields = request.fields
        is_chunked, length = "Transfer-Encoding" in fields, int(fields.get("Content-Length", 0))
        is_websocket = members(fields, "Upgrade") == ["websocket"] and not (is_chunked or length)
        if request.method == "CONNECT" or is_websocket:
            self.start_tunnel(request)
            if rest:
                self.on_body(rest)
            return b""
        # The upgrade is declined. A head with the same framing makes a new parser read the body.
        framing = b"Transfer-Encoding: chunked" if is_chunked else b"Content-Length: %d" % length
        request.is_complete, self.open, self._is_priming = False, request, True
        self._llhttp = httptools.HttpRequestParser(self)
        self._llhttp.feed_data(b"PUT / HTTP/1.1\r\n%b\r\n\r\n" % framing)
        self._is_priming = False
        return rest

    def on_message_begin(self) -> None:
        if not self._is_priming:
            self._head, self._head_size = Message(), 0

    def on_url(self, part: bytes) -> None:
        if self._head is not None:
            self._head_size += len(part)
            self._head.target += part.decode()

    def on_headers_complete(self) -> None:
        if (head := self._head) is None:
            return
        llhttp = self._llhttp
        head.method, head.version = llhttp.get_method().decode(), llhttp.get_http_version()
        head.keeps_alive = llhttp.should_keep_alive()
        if head.version not in ("1.1", "1.0"):
            raise MalformedError("this proxy speaks HTTP/1.0 and HTTP/1.1", 505)
        hosts = len(head.fields.getall("Host", ()))
        if hosts > 1 or (not hosts and head.version == "1.1"):
            raise MalformedError("a request needs one Host field")
        self._accept(head)


class ResponseParser(Parser):
    """For the answer to one request: any interim responses, and the final one."""

    def __init__(self, method: str = "GET") -> None:
        super().__init__()
        self._method = method
        self._llhttp: httptools.HttpResponseParser | None = None
        self._start = bytearray()  # of a head that came in pieces
        self._final: Message | None = None
        self._chunks: framing.ChunkReader | None = None

    @property
    def is_in_head(self) -> bool:
        return bool(self._start)

    def _parse(self, data: bytes) -> None:
        while data and self._final is None:
            data = self._feed_head(data)
        if not data or self._final is None:
            return
        if self.open is None:
            self._final.keeps_alive = False  # it says more than was asked for
        elif self.open.is_tunnel:
            self.on_body(data)
        elif self._chunks is not None:
            self._feed_chunks(self._chunks, data)
        else:
            self._feed_body(data)

    def start_tunnel(self, message: Message) -> None:
        super().start_tunnel(message)
        self._final = message

    def feed_eof(self) -> None:
        fields = self.open.fields if self.open else ()
        if "Content-Length" not in fields and "Transfer-Encoding" not in fields:
            self.on_message_complete()
        super().feed_eof()

    def _feed_head(self, data: bytes) -> bytes:
        """Returns what follows the head, once that is whole."""
        start, source = self._start, data if self._start else data.lstrip(b"\r\n")
        found = framing.END_OF_HEAD.search(bytes(start[-2:]) + source if start else source)
        end = found.end() - min(len(start), 2) if found else len(source)
        if len(start) + end > LARGEST_HEAD:
            raise _too_large()
        if found is None:
            start += source
            if not b"HTTP/".startswith(start[:5]):
                raise MalformedError("no status line")
            return b""
        head = bytes(start) + source[:end]
        start.clear()
        try:
            self._parse_head(head, is_lenient=False)
        except MalformedError:
            self._parse_head(_repaired(head), is_lenient=True)
        return source[end:]

    def _parse_head(self, data: bytes, is_lenient: bool) -> None:
        head = self._head = Message()
        self._head_size = 0
        llhttp = self._llhttp = httptools.HttpResponseParser(self)
        if is_lenient:  # for control bytes, as in a file name in ISO-2022-JP
            llhttp.set_dangerous_leniencies(lenient_headers=True)
        try:
            llhttp.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            if self._head is not None:  # else it has only paused, as it does after a 101
                raise _malformed(error) from None
        if self._head is not None:
            raise MalformedError("the head does not end")
        if head.status == 101 or (self._method == "CONNECT" and head.status // 100 == 2):
            self.start_tunnel(head)
        elif head.status < 200 or self._method == "HEAD":
            self.on_message_complete()
        if head.status >= 200:
            self._final = head
        if self.open is not None and "Transfer-Encoding" in head.fields:
            self._chunks = framing.ChunkReader()

    def _feed_chunks(self, chunks: framing.ChunkReader, data: bytes) -> None:
        try:
            for piece in chunks.feed(data):
                self.on_body(piece)
        except ValueError as error:
            raise MalformedError(str(error)) from None
        if chunks.rest is not None:
            self.on_message_complete()
            self._parse(chunks.rest)

    def _feed_body(self, data: bytes) -> None:
        assert self._llhttp is not None
        try:
            self._llhttp.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            if self.open is not None:
                raise _malformed(error) from None
            assert self._final is not None
            self._final.keeps_alive = False

    def on_message_complete(self) -> None:
        self._llhttp = None  # it refers back to this
        super().on_message_complete()

    def on_message_begin(self) -> None:
        if self._final is not None:
            raise MalformedError("a second response")

    def on_status(self, reason: bytes) -> None:
        if self._head is not None:
            self._head.reason += reason.decode("utf-8", "surrogateescape")

    def on_headers_complete(self) -> None:
        head, llhttp = self._head, self._llhttp
        assert head is not None and llhttp is not None
        head.status, head.version = llhttp.get_status_code(), llhttp.get_http_version()
        head.keeps_alive = llhttp.should_keep_alive()
        if head.status < 100:
            raise MalformedError("no such status")
        self._accept(head)


def escape_high_bytes(address: bytes) -> bytes:
    return _HIGH_BYTE.sub(lambda byte: b"%%%02X" % byte[0][0], address)


def _repaired(head: bytes) -> bytes:
    head = framing.repaired(head)
    if b"\0" in head or head.count(b"\r") != head.count(b"\n"):
        raise MalformedError("a control character in the head")
    return head


def _too_large() -> MalformedError:
    return MalformedError(f"the head is over {LARGEST_HEAD:,} bytes")


def _malformed(error: Exception) -> MalformedError:
    """httptools wraps what a callback raises."""
    cause = error.__context__
    return cause if isinstance(cause, MalformedError) else MalformedError(str(error))
