"""What every kind of proxy is told: where to listen, whom to serve, and its limits."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import NamedTuple

from ungarble.charsets.labels import Target
from ungarble.transcode.targets import find_target

Network = IPv4Network | IPv6Network

LOOPBACK = "127.0.0.1"
AUTO = "auto"
UNKNOWN_CLIENT = "unknown"
HIGHEST_PORT = 65535


class Address(NamedTuple):
    host: str
    port: int

    @property
    def is_loopback(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host.lower() == "localhost"

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Listener(NamedTuple):
    """One port, and the encoding that its clients get. None lets each request choose."""

    address: Address
    target: Target | None

    @property
    def label(self) -> str:
        return self.target.label if self.target else AUTO


@dataclass(frozen=True)
class ProxyOptions:
    """Times are in seconds."""

    listeners: tuple[Listener, ...]
    allow: tuple[Network, ...] = ()  # clients; empty admits all who can reach the port
    trust_forwarded: tuple[Network, ...] = ()  # servers in front, whose X-Forwarded-For holds
    access_log: str | None = None  # "-" is standard output
    log_format: str = "common"
    log_encodings: bool = False
    workers: int = 1
    max_connections: int = 4096  # for each worker
    connect_timeout: float = 10
    idle_timeout: float = 60
    shutdown_timeout: float = 30

    def admits(self, client: str) -> bool:
        return not self.allow or (client != UNKNOWN_CLIENT and is_among(client, self.allow))


def parse_address(text: str, default_port: int | None = None) -> Address:
    """`HOST:PORT` or `[IPv6]:PORT`."""
    host, colon, port = text.rpartition(":")
    if default_port is not None and (not colon or text.endswith("]")):
        host, port = text, str(default_port)
    is_bracketed = host.startswith("[") and host.endswith("]")
    if not host or "/" in host or (":" in host and not is_bracketed):
        raise ValueError(f"{text!r} is not HOST:PORT; an IPv6 address goes in brackets")
    return Address(host.strip("[]"), parse_port(port))


def parse_port(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and int(text) <= HIGHEST_PORT):
        raise ValueError(f"{text!r} is not a port; give a number up to {HIGHEST_PORT}")
    return int(text)


def parse_listener(text: str) -> Listener:
    """`[HOST:]PORT[=ENCODING]`. Port 0 takes any free one."""
    where, equals, encoding = (part.strip() for part in text.partition("="))
    address = parse_address(where if ":" in where else f"{LOOPBACK}:{where}")
    if encoding.lower() == AUTO:
        return Listener(address, None)
    return Listener(address, find_target(encoding if equals else "utf-8"))


def parse_network(text: str) -> Network:
    return ip_network(text, strict=False)


@lru_cache(1024)
def is_among(address: str, networks: tuple[Network, ...]) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        ip = ip.ipv4_mapped or ip
    return any(ip in network for network in networks)


def forwarded_client(peer: str, chain: str, trusted: tuple[Network, ...]) -> str:
    """The last address of an X-Forwarded-For that is not a trusted server's.

    Each server appends the address that it saw. What stands before that may be the client's lie.
    """
    client, earlier = peer, chain.split(",") if chain.strip() else []
    while earlier and is_among(client, trusted):
        entry = earlier.pop().strip()
        try:
            has_port = entry.startswith("[") or entry.count(":") == 1
            host = parse_address(entry, 0).host if has_port else entry
            client = str(ip_address(host.partition("%")[0]))
        except ValueError:
            return UNKNOWN_CLIENT
    return client
