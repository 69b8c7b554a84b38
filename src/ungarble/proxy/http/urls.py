"""Absolute HTTP addresses, taken apart with no change to their path or query."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from ungarble.proxy.http.messages import Server
from ungarble.proxy.options import parse_address

_AUTHORITY = r"(?:[\w.~-]+|\[[\w:.]+\])(?::\d*)?"
# The address in a Refresh field, or in the content of its <meta>.
IN_REFRESH = re.compile(r"""url\s*=\s*['"]?([^'"]*)""", re.IGNORECASE)

_ELSEWHERE = re.compile(r"\s*(?:[a-z][a-z0-9+.-]*:|[/\\]{2})", re.IGNORECASE)
_URL = re.compile(rf"(https?)://(?:([^/?#]*)@)?({_AUTHORITY})([/?][^#]*)?(#.*)?", re.I | re.ASCII)
_PORTS = {"http": 80, "https": 443}


class Url(NamedTuple):
    scheme: str
    login: str | None
    authority: str
    path: str  # with the query
    fragment: str  # with its "#"
    server: Server
    needle: bytes  # what each absolute address on its server holds, in lower case

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.authority}"

    @property
    def target(self) -> str:
        return self.path if self.path.startswith("/") else f"/{self.path}"


def parse(text: str) -> Url:
    found = _URL.fullmatch(text)
    if found is None:
        raise ValueError("give an address that begins with http:// or https://")
    scheme, authority = found[1].lower(), found[3].removesuffix(":")
    server = Server(parse_address(authority.lower(), _PORTS[scheme]), scheme == "https")
    needle = f"//{_host(server)}".encode()
    return Url(scheme, found[2], authority, found[4] or "", found[5] or "", server, needle)


def edit_each(place: re.Pattern[str], edit: Callable[[str], str], text: str) -> str:
    """`place` ends with a group, which is an address."""
    return place.sub(lambda found: found[0].removesuffix(found[1]) + edit(found[1]), text)


def moved(text: str, old: Url, new: Url, any_scheme: bool = False) -> str:
    """With each address in `text` that is on the server `old` pointed at `new`."""

    def replacement(found: re.Match[str]) -> str:
        is_websocket = found[0][:2].lower() == "ws"
        return new.origin.replace("http", "ws", 1) if is_websocket else new.origin

    return _start_of_address(old, any_scheme).sub(replacement, text)


def moved_address(address: str, old: Url, new: Url) -> str:
    """An address in its query stays as it is."""
    found = _start_of_address(old).match(address, len(address) - len(address.lstrip()))
    if found is None:
        return address
    rest = address[found.end() :]
    return new.origin + "/" * (not rest.startswith("/")) + rest


def is_on(address: str, server: Url) -> bool:
    """A relative address is taken to be."""
    return not _ELSEWHERE.match(address) or bool(_start_of_address(server, True).match(address))


def _host(server: Server) -> str:
    return str(server.address).rpartition(":")[0]


@lru_cache(64)
def _start_of_address(server: Url, any_scheme: bool = False) -> re.Pattern[str]:
    secure = "s?" if any_scheme else server.scheme.removeprefix("http")
    port = server.server.address.port
    port_part = f"(?::{port})?" if port == _PORTS[server.scheme] else f":{port}"
    start = rf"(?<![\w:=/])(?:(?:http|ws){secure}:)?//{re.escape(_host(server.server))}{port_part}"
    return re.compile(rf"{start}(?![\w.:@-])", re.IGNORECASE)


def parse_server(text: str) -> Url:
    """A server as people name it: the scheme may be missing, and the host not in ASCII."""
    scheme, separator, rest = text.strip().rpartition("://")
    login, at, host = rest.rstrip("/").rpartition("@")
    url = parse(f"{scheme if separator else 'http'}://{login}{at}{host.encode('idna').decode()}")
    if url.path or url.fragment:
        raise ValueError(f"name a whole server, with no path: {url.origin}")
    return url
