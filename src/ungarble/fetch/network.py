"""How a host is reached: its addresses, certificates and proxies, and the event loop."""

import asyncio
import errno
import os
import socket
import ssl
import sys
import urllib.request
from collections.abc import Coroutine
from contextlib import suppress
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address, ip_network
from typing import TYPE_CHECKING, Any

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


@lru_cache
def tls_context(ca_file: str) -> ssl.SSLContext:
    context = ssl.create_default_context()
    try:
        context.load_verify_locations(ca_file)
    except ssl.SSLError as error:
        raise ValueError(f"{ca_file} holds no certificate in PEM format") from error
    except OSError as error:
        raise ValueError(f"cannot read the certificates in {ca_file}: {error.strerror}") from error
    return context


class Proxies:
    """The proxy variables. aiohttp's `trust_env` would also send the passwords in ~/.netrc."""

    def __init__(self) -> None:
        self._variables = urllib.request.getproxies()

    def for_host(self, scheme: str, host: str, port: int | None) -> str | None:
        proxy = self._variables.get(scheme) or self._variables.get("all")
        if not proxy or self._is_exempt(host, port):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"

    def _is_exempt(self, host: str, port: int | None) -> bool:
        """urllib reads the names in `no_proxy`, but not its networks, such as 10.0.0.0/8."""
        for entry in self._variables.get("no", "").split(","):
            with suppress(ValueError):
                if ip_address(host) in ip_network(entry.strip(" []"), strict=False):
                    return True
        return bool(urllib.request.proxy_bypass(f"{f'[{host}]' if ':' in host else host}:{port}"))


def run_loop(main: Coroutine[Any, Any, None]) -> None:
    """For a busy command: on uvloop, where the system has it."""
    if sys.platform == "win32":
        asyncio.run(main)
    else:
        import uvloop  # which other users of this module do not wait for

        uvloop.run(main)


def cause_of(error: OSError) -> str:
    """The system's own words, without the address that asyncio and `socket` put in their place."""
    if sys.platform == "win32":  # whose codes for sockets are not those of `errno`
        import ctypes

        return ctypes.FormatError(error.winerror or error.errno or 0)
    return os.strerror(error.errno or 0)
