"""`ungarble proxy pop3`: mail from a POP3 server, in the encoding of the port."""

from __future__ import annotations

import argparse
from typing import get_args

from ungarble.proxy.options import Options, parse_address
from ungarble.proxy.pop3 import upstream
from ungarble.proxy.pop3.session import BUSY, LEAST_IDLE_TIMEOUT, Pop3Proxy
from ungarble.proxy.serving import Service
from ungarble.proxy.streams import StreamService, check_listeners
from ungarble.transcode.settings import source_named

DESCRIPTION = """
Stand in front of a POP3 server, and convert the text and headers of its mail.
Attachments, signed parts and whatever is in doubt pass byte for byte. Point the
mail program at the proxy, without TLS: the proxy speaks TLS to the server.
"""
EXAMPLES = """
ungarble proxy pop3 pop.example.org:995 --listen 1110=utf-8
ungarble proxy pop3 127.0.0.1:110 --listen 1110=utf-8 --listen 1111=koi8-r
"""
UPSTREAM = ("server", "the mail server, as HOST:PORT")


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(idle_timeout=LEAST_IDLE_TIMEOUT)
    add = parser.add_argument_group("mail").add_argument
    add(
        "--tls",
        choices=get_args(upstream.Security),
        help="towards the server (default: implicit on port 995, none on loopback, else starttls)",
    )
    add("--ca-file", metavar="FILE", help="trust these certificates in place of the system's")
    add("--server-encoding", metavar="ENC", help="of text that has no label, or is in doubt")
    add(
        "--exact-sizes",
        action="store_true",
        help="make LIST and STAT count converted mail, by fetching all of it first",
    )


def service(flags: argparse.Namespace, options: Options) -> Service:
    check_listeners(options)
    usual_port = upstream.TLS_PORT if flags.tls == "implicit" else upstream.PLAIN_PORT
    address = parse_address(flags.server, usual_port)
    security = flags.tls or upstream.usual_security(address)
    if flags.ca_file:
        if security == "none":
            raise ValueError("--ca-file needs TLS: add --tls implicit or --tls starttls")
        try:
            upstream.tls_context(flags.ca_file)
        except OSError as error:
            raise ValueError(f"{flags.ca_file}: no certificates: {error.strerror}") from None
    if flags.server_encoding:
        source_named(flags.server_encoding)
    server = upstream.Server(address, security, flags.ca_file)
    return StreamService(Pop3Proxy(server, flags.server_encoding, flags.exact_sizes), BUSY)
