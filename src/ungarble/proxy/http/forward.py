"""The forward proxy: each request names its own server."""

from __future__ import annotations

from base64 import b64encode
from urllib.parse import unquote_to_bytes

from ungarble.fetch import network
from ungarble.proxy.http import fields, upstream, urls
from ungarble.proxy.http.connection import BROKEN, ServerConnection
from ungarble.proxy.http.fields import Fields, Refusal
from ungarble.proxy.http.gateway import Gateway, Tunnel
from ungarble.proxy.http.messages import Request, Server
from ungarble.proxy.http.parsing import Message
from ungarble.proxy.http.upstream import Upstream
from ungarble.proxy.options import Address, Network, ProxyOptions, is_among, parse_address


def is_exposed(options: ProxyOptions) -> bool:
    """Whether other machines can reach any of the ports, be it through a server in front."""
    is_local = all(listener.address.is_loopback for listener in options.listeners)
    return not is_local or bool(options.trust_forwarded)


class Forward(Gateway):
    """With `private`, only public addresses and those networks may be reached."""

    def __init__(
        self, via: urls.Url | None, tunnel_ports: set[int], private: tuple[Network, ...] | None
    ) -> None:
        self._via = via
        self._tunnel_ports = tunnel_ports
        self._private = private
        self._login = Fields()
        if via is not None and via.login:
            secret = b64encode(unquote_to_bytes(via.login)).decode()
            self._login["Proxy-Authorization"] = f"Basic {secret}"
        if private is not None and via is None:
            self.guard = self._may_reach

    async def route(self, request: Request) -> None:
        try:
            url = urls.parse(request.path)
        except ValueError:
            raise Refusal(400, "this is a proxy: ask it for a whole http:// address") from None
        request.fields["Host"] = url.authority
        is_about_server = request.method == "OPTIONS" and not url.path
        if self._via is None:
            request.server, request.path = url.server, "*" if is_about_server else url.target
            return
        await self._check_for_parent(url.server.address.host)
        request.server = self._via.server
        request.path = url.origin + ("" if is_about_server else url.target)
        request.fields.update(self._login)

    async def open_tunnel(self, request: Request, upstream: Upstream) -> Tunnel:
        try:
            address = parse_address(request.path)
        except ValueError as error:
            raise Refusal(400, str(error)) from None
        if address.port not in self._tunnel_ports:
            raise Refusal(403, f"no tunnels to port {address.port}; --connect-port can permit it")
        if self._via is None:
            incoming = Message(Fields())
            return await upstream.connect(Server(address), incoming), incoming
        await self._check_for_parent(address.host)
        parent = await upstream.connect(self._via.server)
        try:
            return parent, await self._ask_parent(parent, address, request)
        except BaseException:
            parent.abort()
            raise

    def _may_reach(self, address: str) -> bool:
        return network.is_public(address) or is_among(address, self._private or ())

    async def _check_for_parent(self, host: str) -> None:
        """The parent resolves the name again, so this is only as sure as its name server."""
        if self._private is not None and not all(map(self._may_reach, await network.resolve(host))):
            raise upstream.forbidden(host)

    async def _ask_parent(
        self, parent: ServerConnection, address: Address, request: Request
    ) -> Message:
        assert self._via is not None
        head = Fields(self._login, Host=str(address), Via=", ".join(request.fields.getall("Via")))
        try:
            parent.expect_response("CONNECT")
            parent.write(fields.head(f"CONNECT {address} HTTP/1.1", head))
            answer = await parent.next_message()
        except BROKEN as error:
            raise upstream.refusal_for(error, self._via.server) from error
        if answer.status // 100 != 2:
            cause = f"the parent proxy answered {answer.status} to CONNECT {address}"
            raise Refusal(answer.status if answer.status in (403, 504) else 502, cause)
        return answer
