"""HTTP/1.1 from bytes to messages. No I/O.

Requests are read by llhttp, through httptools. What is added here is what it leaves to its caller:
limits on heads and trailers, the count of Host fields, and upgrades. Responses are read here, since
llhttp refuses the faults of old servers, and cannot be told that one answers HEAD.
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
_STATUS_LINE = r"HTTP/(1\.[01]) ([1-9][0-9][0-9])(?: ([^\r\n\0]*+))?\r\n"
_NAME = r"[-\w!#$%&'*+.^`|~]++"
# A head as nearly all servers write it, and as `_tidied` writes any other.
_TIDY_HEAD = re.compile(
    rf"{_STATUS_LINE}((?:{_NAME}: (?![ \t])[^\r\n\0]*+(?<![ \t](?<!: ))\r\n)*+)\r\n", re.ASCII
)
_UNTIDY_FIELD = re.compile(rb"(?<=\n)([^:\r\n]*+):[ \t]*+([^\r\n]*+)")
_LENGTH = re.compile(r"[0-9]{1,18}")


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

    def __init__(self, fields: Fields) -> None:
        self.target = self.reason = ""
        self.fields = fields
        self.pieces: list[bytes] = []
        self.is_complete = False
        self.is_tunnel = False
        """Its body is all that follows on the connection."""


class MessageParser:
    """`feed` raises MalformedError, after which only what has been parsed is of use."""

    def __init__(self) -> None:
        self.messages: deque[Message] = deque()
        """Those whose heads are whole."""
        self.open: Message | None = None
        """The one whose body is coming."""
        self.held = 0
        """The size of all pieces; whoever takes one subtracts it."""
        self._head: Message | None = None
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

    def on_body(self, piece: bytes) -> None:
        if self.open is not None:
            self.open.pieces.append(piece)
            self.held += len(piece)

    def on_message_complete(self) -> None:
        if self.open is not None:
            self.open.is_complete, self.open = True, None

    def _accept(self, head: Message) -> None:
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


class RequestParser(MessageParser):
    def __init__(self) -> None:
        super().__init__()
        self._llhttp = httptools.HttpRequestParser(self)
        self._is_in_first_line = True
        self._is_priming = False
        self._head_size = 0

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

    # What httptools calls.

    def on_message_begin(self) -> None:
        if not self._is_priming:
            self._head, self._head_size = Message(Fields()), 0

    def on_url(self, part: bytes) -> None:
        if self._head is not None:
            self._head_size += len(part)
            self._head.target += part.decode()

    def on_header(self, name: bytes, value: bytes) -> None:
        if self._head is not None:  # else it is a trailer, and dropped
            if len(self._head.fields) == MOST_FIELDS:
                raise _too_many()
            self._head_size += len(name) + len(value)
            self._head.fields.add(name.decode(), value.rstrip().decode("utf-8", "surrogateescape"))

    def on_headers_complete(self) -> None:
        if (head := self._head) is None:
            return
        if self._head_size > LARGEST_HEAD:
            raise _too_large()
        llhttp = self._llhttp
        head.method, head.version = llhttp.get_method().decode(), llhttp.get_http_version()
        head.keeps_alive = llhttp.should_keep_alive()
        if head.version not in ("1.1", "1.0"):
            raise MalformedError("this proxy speaks HTTP/1.0 and HTTP/1.1", 505)
        hosts = len(head.fields.getall("Host", ()))
        if hosts > 1 or (not hosts and head.version == "1.1"):
            raise MalformedError("a request needs one Host field")
        self._accept(head)


class ResponseParser(MessageParser):
    """For the answer to one request at a time: any interim responses, and the final one."""

    def __init__(self) -> None:
        super().__init__()
        self._start = b""  # of a head that came in pieces
        self.expect("GET")

    def expect(self, method: str) -> None:
        self._method = method
        self._final: Message | None = None
        self._chunks: framing.ChunkReader | None = None
        self._left: int | None = None  # of a body that has a length

    @property
    def is_in_head(self) -> bool:
        return bool(self._start)

    def _parse(self, data: bytes) -> None:
        while data and self._final is None:
            data = self._feed_head(data)
        if not data or self._final is None:
            return
        rest: bytes | None = None
        if self.open is None:
            self._final.keeps_alive = False  # it says more than was asked for
        elif self._left is not None:
            self.on_body(data[: self._left])
            self._left -= len(data)
            rest = data[len(data) + self._left :] if self._left <= 0 else None
        elif self._chunks is not None:
            rest = self._feed_chunks(self._chunks, data)
        else:
            self.on_body(data)
        if rest is not None:
            self.on_message_complete()
            self._final.keeps_alive &= not rest

    def start_tunnel(self, message: Message) -> None:
        super().start_tunnel(message)
        self._final = message

    def feed_eof(self) -> None:
        if self._left is None and self._chunks is None:
            self.on_message_complete()

    def _feed_head(self, data: bytes) -> bytes:
        """Returns what follows the head, once that is whole."""
        searched = len(self._start)
        data = self._start + data if searched else data.lstrip(b"\r\n")
        found = framing.END_OF_HEAD.search(data, max(searched - 2, 0), LARGEST_HEAD)
        if found is None:
            if len(data) >= LARGEST_HEAD:
                raise _too_large()
            if not b"HTTP/".startswith(data[:5]):
                raise MalformedError("no status line")
            self._start = data
            return b""
        self._start, end = b"", found.end()
        head = _response(data[:end])
        length = _length(head.fields)
        self._accept(head)
        status = head.status
        if status == 101 or (self._method == "CONNECT" and status // 100 == 2):
            self.start_tunnel(head)
        elif status < 200:
            self.on_message_complete()
        else:
            self._final = head
            self._frame(head, length)
        return data[end:]

    def _frame(self, head: Message, length: int | None) -> None:
        """Find where its body ends: RFC 9112, section 6.3."""
        self._left = length
        if self._left == 0 or self._method == "HEAD" or head.status in (204, 304):
            self.on_message_complete()
        elif "Transfer-Encoding" in head.fields:
            self._chunks = framing.ChunkReader()
        elif length is None:
            head.keeps_alive = False

    def _feed_chunks(self, chunks: framing.ChunkReader, data: bytes) -> bytes | None:
        try:
            for piece in chunks.feed(data):
                self.on_body(piece)
        except ValueError as error:
            raise MalformedError(str(error)) from None
        return chunks.rest


def _response(head: bytes) -> Message:
    found = _TIDY_HEAD.fullmatch(head.decode("utf-8", "surrogateescape"))
    if found is None or "identity" in found[4].lower():
        found = _TIDY_HEAD.fullmatch(_tidied(head).decode("utf-8", "surrogateescape"))
        if found is None:
            raise MalformedError("its head is not that of HTTP/1")
    version, status, reason, lines = found.groups("")
    pairs = [line.split(": ", 1) for line in lines.split("\r\n")[:-1]]
    if len(pairs) > MOST_FIELDS:
        raise _too_many()
    message = Message(Fields(pairs))  # type: ignore[arg-type]
    message.version, message.status, message.reason = version, int(status), reason
    options = ",".join(message.fields.getall("Connection", ())).lower()
    message.keeps_alive = "close" not in options and (version == "1.1" or "keep-alive" in options)
    return message


def _length(head: Fields) -> int | None:
    lengths = head.getall("Content-Length", None)
    if lengths is None:
        return None
    if len(lengths) > 1 or "Transfer-Encoding" in head or not _LENGTH.fullmatch(lengths[0]):
        raise MalformedError("its Content-Length is no number, or not its only framing")
    return int(lengths[0])


def _tidied(head: bytes) -> bytes:
    def tidy(field: re.Match[bytes]) -> bytes:
        return b"%b: %b" % (field[1], field[2].rstrip(b" \t"))

    return _UNTIDY_FIELD.sub(tidy, framing.repaired(head))


def escape_high_bytes(address: bytes) -> bytes:
    return _HIGH_BYTE.sub(lambda byte: b"%%%02X" % byte[0][0], address)


def _too_many() -> MalformedError:
    return MalformedError(f"the head has over {MOST_FIELDS} fields")


def _too_large() -> MalformedError:
    return MalformedError(f"the head is over {LARGEST_HEAD:,} bytes")


def _malformed(error: Exception) -> MalformedError:
    """httptools wraps what a callback raises."""
    cause = error.__context__
    return cause if isinstance(cause, MalformedError) else MalformedError(str(error))
