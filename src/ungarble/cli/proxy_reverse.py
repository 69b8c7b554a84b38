"""`ungarble proxy reverse`: one site, with a port for each encoding."""

from __future__ import annotations

import argparse

from ungarble.charsets.registry import Charset
from ungarble.cli.proxy_flags import add_http_flags, checked, configured
from ungarble.proxy.http import urls
from ungarble.proxy.http.reverse import Reverse
from ungarble.proxy.http.service import HttpService
from ungarble.proxy.options import Options
from ungarble.transcode.targets import find_target

DESCRIPTION = """
Serve one site in several encodings, a port for each. A port set to `auto`
follows Accept-Charset. Queries and forms go back in the site's own encoding,
and its redirects, links and cookies are pointed at the proxy.
"""
EXAMPLES = """
ungarble proxy reverse http://127.0.0.1:81 --listen 8000=utf-8
ungarble proxy reverse https://example.org --listen 8001=windows-1251 --listen 8002=auto
ungarble proxy reverse --config site.toml --origin-encoding koi8-r
"""
UPSTREAM = ("origin", "the site, as http://HOST[:PORT] or https://HOST[:PORT]")


def add_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("origin")
    group.add_argument(
        "--origin-encoding",
        metavar="ENC",
        type=checked(_readable),
        help="what the site sends and expects (default: learn it from its pages)",
    )
    group.add_argument(
        "--keep-host",
        action="store_true",
        help="send the client's Host header to the site (default: the site's own name)",
    )
    add_http_flags(parser)


def _readable(name: str) -> Charset:
    charset = find_target(name).charset
    if charset is None:
        raise ValueError(f"{name} can be written but not detected; see docs/encodings.md")
    return charset


def service(flags: argparse.Namespace, options: Options) -> HttpService:
    try:
        origin = urls.parse_server(flags.origin)
    except ValueError as error:
        raise ValueError(f"ORIGIN: {error}") from None
    if origin.login:
        raise ValueError("ORIGIN: leave the login out; each client's own is passed on")
    gateway = Reverse(origin, flags.origin_encoding, flags.keep_host)
    return HttpService(configured(gateway, flags))
