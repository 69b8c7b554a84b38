"""Absolute HTTP addresses, taken apart with no change to their path or query."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from ungarble.proxy.http.messages import Server
from ungarble.proxy.options import parse_address

AUTHORITY = r"(?:[\w.~-]+|\[[\w:.]+\])(?::\d*)?"
# The address in a Refresh field, or in the content of its <meta>.
IN_REFRESH = re.compile(r"""url\s*=\s*['"]?([^'"]*)""", re.IGNORECASE)

_URL = re.compile(rf"(https?)://(?:([^/?#]*)@)?({AUTHORITY})([/?][^#]*)?(#.*)?", re.I | re.ASCII)
_PORTS = {"http": 80, "https": 443}


class Url(NamedTuple):
    scheme: str
    login: str | None
    authority: str
    path: str  # with the query
    fragment: str  # with its "#"
    server: Server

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
    return Url(scheme, found[2], authority, found[4] or "", found[5] or "", server)


def edit_each(place: re.Pattern[str], edit: Callable[[str], str], text: str) -> str:
    """`place` ends with a group, which is an address."""
    return place.sub(lambda found: found[0].removesuffix(found[1]) + edit(found[1]), text)


def parse_server(text: str) -> Url:
    """A server as people name it: the scheme may be missing, and the host not in ASCII."""
    scheme, separator, rest = text.strip().rpartition("://")
    login, at, host = rest.rstrip("/").rpartition("@")
    url = parse(f"{scheme if separator else 'http'}://{login}{at}{host.encode('idna').decode()}")
    if url.path or url.fragment:
        raise ValueError(f"name a whole server, with no path: {url.origin}")
    return url
