"""Tell the public internet from this machine and its private networks."""

import asyncio
import errno
import socket
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # the proxy runs without aiohttp
    from aiohttp import AddrInfoType

_NAT64 = IPv6Network("64:ff9b::/96")


class PrivateAddressError(OSError):
    """A connection that had to stay on the public internet would have left it."""

    def __init__(self) -> None:
        super().__init__(errno.EACCES, "not a public address")


@lru_cache(256)
def is_public(address: str) -> bool:
    """Whether an IP address belongs to one host on the public internet."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if inner := _wrapped_ipv4(ip):
            ip = inner
        elif ip.is_site_local:
            return False
    return ip.is_global and not (ip.is_multicast or ip.is_reserved)


def _wrapped_ipv4(ip: IPv6Address) -> IPv4Address | None:
    if ip in _NAT64:
        return IPv4Address(ip.packed[-4:])
    return ip.ipv4_mapped or ip.sixtofour


def public_socket(target: "AddrInfoType") -> socket.socket:
    """A socket factory that refuses private addresses.

    It sees the very address that is about to be dialled, so no spelling of a host, and no name
    server that changes its answer, gets around it.
    """
    family, kind, protocol, _, address = target
    if not is_public(address[0]):
        raise PrivateAddressError
    return socket.socket(family, kind, protocol)


async def resolve(host: str) -> list[str]:
    """The addresses of `host`; none if this machine cannot look it up."""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    return [str(address[0]) for *_, address in found]
