"""`ungarble proxy lines`: any protocol of text lines, converted in both directions."""

from __future__ import annotations

import argparse

from ungarble.mail.message import check_target
from ungarble.proxy.lines.session import USUAL_IDLE_TIMEOUT, LinesProxy
from ungarble.proxy.options import AUTO, Options, parse_address
from ungarble.proxy.serving import Service
from ungarble.proxy.streams import StreamService, check_listeners
from ungarble.transcode.targets import find_target

DESCRIPTION = """
Stand in front of a server that speaks lines of text (telnet, IRC, a MUD, whois),
and convert in both directions. Prompts are not held back, and telnet's commands
pass as they are. Without --server-encoding the encoding is detected on each
connection, and until it is sure all bytes pass unchanged.
"""
EXAMPLES = """
ungarble proxy lines mud.example.org:4000 --listen 4000=utf-8
ungarble proxy lines 127.0.0.1:6667 --listen 6668=utf-8 --server-encoding koi8-r
"""
UPSTREAM = ("server", "the server, as HOST:PORT")

_TELNET = {AUTO: None, "yes": True, "no": False}


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(idle_timeout=USUAL_IDLE_TIMEOUT)
    add = parser.add_argument_group("lines").add_argument
    add("--server-encoding", metavar="ENC", default=AUTO, help="(default: detect it)")
    add(
        "--telnet",
        choices=_TELNET,
        default=AUTO,
        help="whether byte 255 opens a command (default: once either side negotiates)",
    )


def service(flags: argparse.Namespace, options: Options) -> Service:
    check_listeners(options)
    encoding = None
    if flags.server_encoding.lower() != AUTO:
        check_target(encoding := find_target(flags.server_encoding))
    return StreamService(LinesProxy(parse_address(flags.server), encoding, _TELNET[flags.telnet]))
