"""One request, from its head to its line in the log."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import ExitStack

from ungarble.charsets.labels import Target
from ungarble.proxy.http import bodies, fields, negotiation
from ungarble.proxy.http.connection import BROKEN, Connection
from ungarble.proxy.http.delivery import PayloadSender
from ungarble.proxy.http.documents import Payload, kind_of
from ungarble.proxy.http.fields import Fields, Refusal
from ungarble.proxy.http.gateway import Gateway
from ungarble.proxy.http.messages import Reply, Request
from ungarble.proxy.http.parsing import Message
from ungarble.proxy.http.upstream import ServerResponse, Upstream, refusal_for

_SECRETS = ("Authorization", "Cookie")
_MOST_FORWARDS_DIGITS = 9


class Exchange:
    """`pseudonym` is this proxy's name in Via."""

    def __init__(
        self, gateway: Gateway, upstream: Upstream, pseudonym: str, request: Request, reply: Reply
    ) -> None:
        self._gateway = gateway
        self._upstream = upstream
        self._pseudonym = pseudonym
        self._request = request
        self._reply = reply
        self._client_tags: dict[str, str] = {}

    async def run(self) -> None:
        """Raises Refusal; after the head has gone, also whatever broke either connection."""
        request = self._request
        if self._pseudonym in "".join(request.fields.getall("Via", ())):
            raise Refusal(508, "the request has come back to the proxy that sent it")
        request.fields.add("Via", f"{request.message.version} {self._pseudonym}")
        if request.method == "CONNECT":
            await self._tunnel()
        elif "Max-Forwards" not in request.fields or not await self._answers_as_last_hop():
            await self._gateway.route(request)
            request.is_skipped = self._gateway.skips(request)
            choices = () if request.is_skipped else self._choices()
            self._prepare(choices)
            if not request.has_body and "?" not in request.path:
                await self._answer(choices)
                return
            with ExitStack() as cleanup:
                await self._gateway.restore_data(request, self._reply, self._upstream, cleanup)
                await self._answer(choices)

    async def _tunnel(self) -> None:
        server, incoming = await self._gateway.open_tunnel(self._request, self._upstream)
        try:
            self._reply.start_tunnel(200, "Connection established", Fields())
            await self._relay_blindly(server, incoming)
        finally:
            server.abort()

    async def _relay_blindly(self, server: Connection, incoming: Message) -> None:
        """Until both sides have finished, or one fails."""
        client = self._request.client
        pumps = [
            asyncio.create_task(_pump(client, self._request.message, server, server.write)),
            asyncio.create_task(_pump(server, incoming, client, self._reply.write)),
        ]
        try:
            await asyncio.gather(*pumps)
            await server.close()
        finally:
            for pump in pumps:
                pump.cancel()

    async def _answers_as_last_hop(self) -> bool:
        request = self._request
        if request.method not in ("TRACE", "OPTIONS"):
            return False
        count = request.fields["Max-Forwards"]
        if not (count.isascii() and count.isdecimal() and len(count) <= _MOST_FORWARDS_DIGITS):
            raise Refusal(400, "Max-Forwards is not a number")
        if int(count):
            request.fields["Max-Forwards"] = str(int(count) - 1)
            return False
        head, body = Fields(), b""
        if request.method == "TRACE":
            fields.remove(request.fields, _SECRETS)
            body = fields.head(f"TRACE {request.path} HTTP/1.1", request.fields)
            head["Content-Type"] = "message/http"
        head["Content-Length"] = str(len(body))
        self._reply.start(200, "OK", head, body)
        return True

    def _choices(self) -> tuple[Target, ...]:
        request = self._request
        if request.listener.target is not None:
            return (request.listener.target,)
        choices = negotiation.acceptable(",".join(request.fields.getall("Accept-Charset", ())))
        if not choices and request.method not in ("GET", "HEAD"):
            raise negotiation.not_acceptable()  # now, before the request has any effect
        return choices

    def _prepare(self, choices: tuple[Target, ...]) -> None:
        request, head = self._request, self._request.fields
        if request.is_old:
            head.popall("Expect", None)
        if request.upgrade:
            head["Connection"], head["Upgrade"] = "upgrade", request.upgrade
        if request.is_skipped:
            return
        bodies.limit_codings(head)
        head.popall("Accept-Charset", None)  # any will do, and the server must not refuse for it
        # A script must not be told that a converted copy will do.
        if (tags := head.getall("If-None-Match", None)) and not self._wants_own_bytes():
            for_browser = self._gateway.spares_scripts(request)
            undone = negotiation.original_tags(", ".join(tags), choices, for_browser)
            head["If-None-Match"], self._client_tags = undone

    def _wants_own_bytes(self) -> bool:
        return self._request.is_read_by_script and not self._gateway.converts_scripts

    async def _answer(self, choices: tuple[Target, ...]) -> None:
        """The server counts a range in its own bytes, so text is asked for again, whole."""
        request = self._request
        is_ranged = "Range" in request.fields and request.method == "GET" and not request.has_body
        if is_ranged and not request.is_skipped:
            refused = await self._fetch(choices, unless=lambda it: it.needs_whole)
            if refused is None:
                return
            with_range = request.fields.copy()
            fields.remove(request.fields, ("Range", "If-Range"))
            if refused == 416:  # it does not tell the type, and is right for all but text
                if await self._fetch(choices, unless=lambda it: not it.is_whole_text) is None:
                    return
                request.fields = with_range
        await self._fetch(choices)

    async def _fetch(
        self, choices: tuple[Target, ...], unless: Callable[[Payload], bool] | None = None
    ) -> int | None:
        """Ask, and send the response on. If `unless` holds it back, returns its status."""
        request, reply = self._request, self._reply
        response = await self._upstream.ask(request, reply)
        try:
            self._adjust(response)
            if response.status == 101:
                await self._upgrade(response)
                return None
            document = Payload(self._gateway, request, response)
            if unless is not None and unless(document):
                return response.status
            await PayloadSender(document, reply, choices).run()
            return None
        except BROKEN as error:
            if reply.status:
                raise
            raise refusal_for(error, request.server) from error
        finally:
            self._upstream.release(request, response)

    async def _upgrade(self, response: ServerResponse) -> None:
        head, protocol = response.fields, response.message.fields.get("Upgrade")
        if protocol is None:
            raise Refusal(502, "the server switched protocols without naming one")
        head["Connection"], head["Upgrade"] = "upgrade", protocol
        self._reply.start_tunnel(101, response.message.reason, head)
        await self._relay_blindly(response.connection, response.message)

    def _adjust(self, response: ServerResponse) -> None:
        request, head = self._request, response.fields
        if response.status == 407:
            raise Refusal(
                502, "the parent proxy wants a login: give --via http://USER:PASSWORD@HOST"
            )
        head.add("Via", f"{response.message.version} {self._pseudonym}")
        self._gateway.adjust(request, head)
        if request.is_skipped:
            return
        if response.status == 304:
            self._adjust_not_modified(head)
        if request.listener.target is None and (
            response.status == 304 or kind_of(head.get("Content-Type", ""))
        ):
            fields.add_vary(head, "Accept-Charset")

    def _adjust_not_modified(self, head: Fields) -> None:
        """A cache copies these fields onto what it holds, which may have been converted."""
        fields.remove(head, ("Content-Type", "Accept-Ranges", *fields.OF_THE_BYTES))
        if "If-None-Match" not in self._request.fields:
            head.popall("ETag", None)
        elif "ETag" in head:
            bare = head["ETag"].removeprefix("W/").strip('"')
            head["ETag"] = self._client_tags.get(f'"{bare}"', head["ETag"])


async def _pump(
    source: Connection, message: Message, sink: Connection, write: Callable[[bytes], None]
) -> None:
    while data := await source.read(message):
        write(data)
        await sink.drain()
    sink.end_output()
