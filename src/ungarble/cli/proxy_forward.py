"""`ungarble proxy forward`: an HTTP proxy for browsers and robots."""

from __future__ import annotations

import argparse

from ungarble.cli.proxy_flags import add_http_flags, checked, configured
from ungarble.proxy.http import urls
from ungarble.proxy.http.forward import Forward, is_exposed
from ungarble.proxy.http.service import HttpService
from ungarble.proxy.options import Options, parse_network, parse_port

DESCRIPTION = """
An HTTP proxy that finds the true encoding of each text response, converts it
to that of the port, and corrects every label. A port set to `auto` follows
Accept-Charset. HTTPS passes through tunnels, unconverted.
"""
EXAMPLES = """
ungarble proxy forward --listen 8080=utf-8
ungarble proxy forward --listen 8080=utf-8 --via http://127.0.0.1:3128 --access-log -
ungarble proxy forward --listen 0.0.0.0:8080=koi8-r --allow 192.168.1.0/24
"""
UPSTREAM = None

_HTTPS_PORT = 443


def add_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("forwarding")
    add = group.add_argument
    add("--via", metavar="URL", type=checked(urls.parse_server), help="go through another proxy")
    add(
        "--connect-port",
        metavar="PORT",
        action="append",
        type=checked(parse_port),
        help=f"a port that tunnels may reach; may be repeated (default: {_HTTPS_PORT})",
    )
    add(
        "--public-only",
        action="store_true",
        help="refuse loopback and private destinations; always so when not on loopback",
    )
    add(
        "--allow-destination",
        metavar="NETWORK",
        action="append",
        type=checked(parse_network),
        help="a private network that may be reached all the same; may be repeated",
    )
    add_http_flags(parser)


def service(flags: argparse.Namespace, options: Options) -> HttpService:
    if is_exposed(options) and not options.allow:
        raise ValueError("other machines could use this proxy: list its clients with --allow")
    if any(network.prefixlen == 0 for network in options.allow):
        raise ValueError("--allow admits everyone, which makes an open relay: name your networks")
    if any(network.prefixlen == 0 for network in options.trust_forwarded):
        raise ValueError("--trust-forwarded lets everyone claim any address: name your servers")
    is_guarded = flags.public_only or is_exposed(options)
    private = tuple(flags.allow_destination or ()) if is_guarded else None
    gateway = Forward(flags.via, set(flags.connect_port or [_HTTPS_PORT]), private)
    return HttpService(configured(gateway, flags))
