"""A client's request on its way up, and the answer on its way down."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterator
from http import HTTPStatus
from typing import NamedTuple

from ungarble.display import escape
from ungarble.fetch.framing import chunk
from ungarble.proxy.http import fields
from ungarble.proxy.http.connection import BROKEN, ClientConnection
from ungarble.proxy.http.fields import Fields, Refusal
from ungarble.proxy.http.parsing import Message
from ungarble.proxy.http.queries import Sender
from ungarble.proxy.options import Address, Listener

_PAGE_FIRST = ("text/html", "image/gif, ")  # the second is how Internet Explorer up to 8 asks
_OLD_BROWSERS = ("Mozilla/4", "Mozilla/3", "Opera/")


def _sender(method: str, head: Fields) -> Sender:
    """Over plain HTTP browsers send no Sec-Fetch fields, but only a page is asked for as HTML."""
    if "X-Requested-With" in head and head["X-Requested-With"].lower() == "xmlhttprequest":
        return "script"
    if destination := head.get("Sec-Fetch-Dest"):
        is_page = destination in ("document", "iframe", "frame")
    elif _is_browser(head):
        accept = head.get("Accept", "")
        is_page = accept.startswith(_PAGE_FIRST) and "*/*" in accept
        is_page |= "Upgrade-Insecure-Requests" in head
    else:
        return "program"
    return ("form" if method == "POST" else "navigation") if is_page else "script"


def _is_browser(head: Fields) -> bool:
    """Many programs borrow a browser's name, and few the rest."""
    if (agent := head.get("User-Agent")) is None:
        return "Origin" in head
    is_named = agent.startswith(("Mozilla/", "Opera/"))
    return is_named and any(name in head for name in ("Accept-Language", "Referer", "Origin"))


class Server(NamedTuple):
    address: Address
    is_secure: bool = False


class Request:
    """`message` is what came. `path`, `fields` and the body are what goes on."""

    server: Server  # the gateway's choice

    def __init__(
        self, message: Message, client: ClientConnection, client_host: str, listener: Listener
    ) -> None:
        self.message = message
        self.method = message.method
        self.path = message.target
        self.fields = fields.end_to_end(message.fields)
        self.client = client
        self.client_host = self.peer_host = client_host
        """They differ behind a trusted server, which names the client."""
        self.listener = listener
        self.sender = _sender(message.method, message.fields)
        self.is_old = message.version == "1.0"
        self.is_skipped = False
        """Its path is among those that the user wants left alone."""
        self.has_body = not message.is_tunnel and (bool(message.pieces) or not message.is_complete)
        self.stored_body: Callable[[], Iterator[bytes]] | None = None
        """Set once the body has been read and is to be sent from here."""
        self.upgrade = message.fields.get("Upgrade") if message.is_tunnel else None

    @property
    def is_from_modern_browser(self) -> bool:
        """Older ones may ignore `accept-charset`, and ask for pages as they do for data."""
        if self.sender == "program":
            return False
        return not self.fields.get("User-Agent", "").startswith(_OLD_BROWSERS)

    @property
    def is_read_by_script(self) -> bool:
        return self.sender == "script" and self.is_from_modern_browser

    def for_front_page(self) -> Request:
        """A request of the proxy's own to the same server, with no cookie or login."""
        message = Message(Fields())
        message.method, message.target, message.version = "GET", "/", "1.1"
        message.is_complete = True
        request = Request(message, self.client, self.client_host, self.listener)
        message.fields["Host"], request.server = self.fields["Host"], self.server
        request.fields.extend(Host=self.fields["Host"], Via=", ".join(self.fields.getall("Via")))
        return request

    async def body(self) -> AsyncIterator[bytes]:
        if self.stored_body is not None:
            for piece in self.stored_body():
                yield piece
            return
        try:
            while piece := await self.client.read(self.message):
                yield piece
        except BROKEN as error:
            raise Refusal(400, "the request's body is malformed or cut short") from error


class Reply:
    """Writes the framing afresh: a length if there is one, else chunks, else by closing."""

    def __init__(
        self, client: ClientConnection, request: Request | None, keeps_alive: bool
    ) -> None:
        self.keeps_alive = keeps_alive
        self.status = 0  # until the head has gone
        self.size = 0
        self.source: str | None = None
        self.target: str | None = None
        self.drain = client.drain
        self._client = client
        self._asked = request.message if request else None
        self._is_old = request is not None and request.is_old
        self._is_head = request is not None and request.method == "HEAD"
        self._is_chunked = False

    @property
    def is_blocked(self) -> bool:
        return self._client.is_blocked

    async def inform(self, status: int, reason: str, head: Fields) -> None:
        if not self._is_old:
            self._client.write_head(fields.head(f"HTTP/1.1 {status} {reason}", head), False)
            await self._client.drain()

    def start_tunnel(self, status: int, reason: str, head: Fields) -> None:
        self.status, self.keeps_alive = status, False
        self._client.write_head(fields.head(f"HTTP/1.1 {status} {reason}", head))

    def start(self, status: int, reason: str, head: Fields, first: bytes = b"") -> None:
        if self._is_head or status in (204, 304):
            first = b""
        elif "Content-Length" not in head:
            if self._is_old:
                self.keeps_alive = False
            else:
                head["Transfer-Encoding"], self._is_chunked = "chunked", True
        if not self.keeps_alive or (self._asked and not self._asked.is_complete):
            head["Connection"], self.keeps_alive = "close", False
        elif self._is_old:
            head["Connection"] = "keep-alive"
        self.status, self.size = status, len(first)
        if first and self._is_chunked:
            first = chunk(first)
        self._client.write_head(fields.head(f"HTTP/1.1 {status} {reason}", head) + first)

    def write(self, data: bytes) -> None:
        """Follow it with `drain`, and keep no copy meanwhile: the client may never take it."""
        if data:
            self._client.write(chunk(data) if self._is_chunked else data)
            self.size += len(data)

    def end(self) -> None:
        if self._is_chunked:
            self._client.write(chunk(b""))

    def say(self, status: int, text: str) -> None:
        """An answer of the proxy's own."""
        phrase = HTTPStatus(status).phrase
        body = f"{status} {phrase}: {escape(text)}\n".encode("ascii", "backslashreplace")
        head = Fields({"Content-Type": "text/plain; charset=US-ASCII"})
        head["X-Content-Type-Options"], head["Cache-Control"] = "nosniff", "no-store"
        head["Content-Length"] = str(len(body))
        self.start(status, phrase, head, body)
