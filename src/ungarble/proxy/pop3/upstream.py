"""Reach the mail server. TLS is verified, and there is no falling back to plain text."""

from __future__ import annotations

import asyncio
import socket
import ssl
from functools import cache
from typing import Literal, NamedTuple

from ungarble.proxy.options import Address, ProxyOptions
from ungarble.proxy.pop3.framing import ProtocolError, Wire

Security = Literal["implicit", "starttls", "none"]

PLAIN_PORT, TLS_PORT = 110, 995
LONGEST_STATUS = 512  # RFC 2449, section 4


class MailServer(NamedTuple):
    address: Address
    security: Security
    ca_file: str | None = None


def usual_security(address: Address) -> Security:
    """A password leaves this machine in the clear only if that is asked for."""
    if address.port == TLS_PORT:
        return "implicit"
    return "none" if address.is_loopback else "starttls"


@cache
def tls_context(ca_file: str | None) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=ca_file)


async def connect(server: MailServer, options: ProxyOptions) -> tuple[Wire, bytes]:
    """The connection, and the server's greeting."""
    context = None if server.security == "none" else tls_context(server.ca_file)
    async with asyncio.timeout(options.connect_timeout):
        if server.security == "starttls":
            plain, greeting = await asyncio.to_thread(_ask_for_tls, server, options.connect_timeout)
            streams = await asyncio.open_connection(
                sock=plain, ssl=context, server_hostname=server.address.host
            )
            return Wire(*streams, options.idle_timeout), greeting
        streams = await asyncio.open_connection(*server.address, ssl=context)
        wire = Wire(*streams, options.idle_timeout)
        try:
            return wire, _checked(await wire.line())
        except BaseException:
            wire.writer.transport.abort()
            raise


def _ask_for_tls(server: MailServer, timeout: float) -> tuple[socket.socket, bytes]:
    """Without a buffer, so nothing sent in the clear can later pass for a reply under TLS."""
    plain = socket.create_connection(server.address, timeout)
    try:
        with plain.makefile("rb", buffering=0) as lines:
            greeting = _checked(lines.readline(LONGEST_STATUS))
            if not greeting.startswith(b"+OK"):
                raise ProtocolError(f"it said {greeting.decode('ascii', 'replace').strip()!a}")
            plain.sendall(b"STLS\r\n")
            if not lines.readline(LONGEST_STATUS).startswith(b"+OK"):
                raise ProtocolError("it refuses STLS; try port 995, or --tls none for plain text")
    except BaseException:
        plain.close()
        raise
    return plain, greeting


def _checked(greeting: bytes) -> bytes:
    if not (greeting.startswith((b"+OK", b"-ERR")) and greeting.endswith(b"\n")):
        raise ProtocolError("its greeting is not that of POP3")
    return greeting
