"""The forward proxy: each request names its own server."""

from __future__ import annotations

import re
from base64 import b64encode
from contextlib import ExitStack
from ipaddress import ip_address
from urllib.parse import unquote_to_bytes

from aiohttp.http import HttpProcessingError

from ungarble.fetch import addresses
from ungarble.proxy.http import fields, upstream, urls
from ungarble.proxy.http.fields import Fields, Refusal
from ungarble.proxy.http.gateway import Gateway
from ungarble.proxy.http.messages import Reply, Request, Server
from ungarble.proxy.http.peer import MOST_FIELDS, ServerPeer
from ungarble.proxy.http.upstream import Upstream
from ungarble.proxy.options import Address, Network, Options, is_among, parse_address

_STATUS_LINE = re.compile(rb"HTTP/1\.[01] (\d{3})\b")


def is_exposed(options: Options) -> bool:
    """Whether other machines can reach any of the ports."""
    return not all(_is_loopback(listener.address.host) for listener in options.listeners)


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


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

    async def route(self, request: Request, reply: Reply, cleanup: ExitStack) -> None:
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

    async def open_tunnel(self, request: Request, upstream: Upstream) -> ServerPeer:
        try:
            address = parse_address(request.path)
        except ValueError as error:
            raise Refusal(400, str(error)) from None
        if address.port not in self._tunnel_ports:
            raise Refusal(403, f"no tunnels to port {address.port}; --connect-port can permit it")
        if self._via is not None:
            await self._check_for_parent(address.host)
        peer = await upstream.connect(self._via.server if self._via else Server(address), True)
        if self._via is not None:
            try:
                await self._ask_parent(peer, address, request)
            except BaseException:
                peer.close()
                raise
        return peer

    def _may_reach(self, address: str) -> bool:
        return addresses.is_public(address) or is_among(address, self._private or ())

    async def _check_for_parent(self, host: str) -> None:
        """The parent resolves the name again, so this is only as sure as its name server."""
        if self._private is not None and not all(
            map(self._may_reach, await addresses.resolve(host))
        ):
            raise upstream.forbidden(host)

    async def _ask_parent(self, peer: ServerPeer, address: Address, request: Request) -> None:
        assert self._via is not None and peer.tunnel is not None
        head = Fields(self._login, Host=str(address), Via=", ".join(request.fields.getall("Via")))
        try:
            await peer.send(fields.head(f"CONNECT {address} HTTP/1.1", head))
            found = _STATUS_LINE.match(await peer.wait(peer.tunnel.readline()))
            for _ in range(MOST_FIELDS):
                if not (await peer.wait(peer.tunnel.readline())).strip():
                    break
            if found is None:
                raise HttpProcessingError(message="no status line")
        except upstream.BROKEN as error:
            raise upstream.refusal_for(error, self._via.server) from error
        if not found[1].startswith(b"2"):
            status = int(found[1])
            cause = f"the parent proxy answered {status} to CONNECT {address}"
            raise Refusal(status if status in (403, 504) else 502, cause)
