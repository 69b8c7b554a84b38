"""`ungarble proxy MODE`: choose the mode, read its options, and serve until stopped."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, NoReturn, get_args

from ungarble.charsets.registry import Charset
from ungarble.cli import arguments, proxy_flags, status, terminal
from ungarble.cli.arguments import checked
from ungarble.cli.proxy_flags import add_http_flags, configured
from ungarble.display import escape
from ungarble.mail.message import check_target
from ungarble.proxy import serving, supervising
from ungarble.proxy.http import urls
from ungarble.proxy.http.forward import Forward, is_exposed
from ungarble.proxy.http.reverse import Reverse
from ungarble.proxy.http.service import HttpService
from ungarble.proxy.lines.session import USUAL_IDLE_TIMEOUT, LinesProxy
from ungarble.proxy.options import AUTO, ProxyOptions, parse_address, parse_network, parse_port
from ungarble.proxy.pop3 import upstream
from ungarble.proxy.pop3.session import BUSY, LEAST_IDLE_TIMEOUT, Pop3Proxy
from ungarble.proxy.serving import Service
from ungarble.proxy.streams import StreamService, check_listeners
from ungarble.transcode.settings import source_named
from ungarble.transcode.targets import find_target

_EXAMPLES = """
ungarble proxy forward --listen 8080=utf-8
ungarble proxy reverse http://127.0.0.1:81 --listen 8000=koi8-r --listen 8001=windows-1251
ungarble proxy reverse --help
"""
_FORWARD_DESCRIPTION = """
An HTTP proxy that finds the true encoding of each text response, converts it
to that of the port, and corrects every label. A port set to `auto` follows
Accept-Charset. HTTPS passes through tunnels, unconverted.
"""
_FORWARD_EXAMPLES = """
ungarble proxy forward --listen 8080=utf-8
ungarble proxy forward --listen 8080=utf-8 --via http://127.0.0.1:3128 --access-log -
ungarble proxy forward --listen 0.0.0.0:8080=koi8-r --allow 192.168.1.0/24
"""
_HTTPS_PORT = 443
_REVERSE_DESCRIPTION = """
Serve one site in several encodings, a port for each. A port set to `auto`
follows Accept-Charset. Queries and forms go back in the site's own encoding,
and its redirects, links and cookies are pointed at the proxy.
"""
_REVERSE_EXAMPLES = """
ungarble proxy reverse http://127.0.0.1:81 --listen 8000=utf-8
ungarble proxy reverse https://example.org --listen 8001=windows-1251 --listen 8002=auto
ungarble proxy reverse --config site.toml --origin-encoding koi8-r
"""
_POP3_DESCRIPTION = """
Stand in front of a POP3 server, and convert the text and headers of its mail.
Attachments, signed parts and whatever is in doubt pass byte for byte. Point the
mail program at the proxy, without TLS: the proxy speaks TLS to the server.
"""
_POP3_EXAMPLES = """
ungarble proxy pop3 pop.example.org:995 --listen 1110=utf-8
ungarble proxy pop3 127.0.0.1:110 --listen 1110=utf-8 --listen 1111=koi8-r
"""
_LINES_DESCRIPTION = """
Stand in front of a server that speaks lines of text (telnet, IRC, a MUD, whois),
and convert in both directions. Prompts are not held back, and telnet's commands
pass as they are. Without --server-encoding the encoding is detected on each
connection, and until it is sure all bytes pass unchanged.
"""
_LINES_EXAMPLES = """
ungarble proxy lines mud.example.org:4000 --listen 4000=utf-8
ungarble proxy lines 127.0.0.1:6667 --listen 6668=utf-8 --server-encoding koi8-r
"""
_TELNET = {AUTO: None, "yes": True, "no": False}


class _Mode(NamedTuple):
    summary: str
    description: str
    examples: str
    upstream: tuple[str, str] | None  # the name and help of the one positional argument
    add_flags: Callable[[argparse.ArgumentParser], None]  # they work in the TOML file too
    service: Callable[
        [argparse.Namespace, ProxyOptions], Service
    ]  # raises ValueError for wrong usage


class _WrongUsageError(ValueError):
    pass


class _ReloadingParser(arguments.CommandParser):
    """A fault in the file must not end a proxy that is running."""

    def error(self, message: str) -> NoReturn:
        raise _WrongUsageError(f"{self.prog}: {escape(message)}")


def run(argv: list[str]) -> int:
    if not argv or argv[0] not in MODES:
        return _run_without_mode(argv)
    try:
        setup = _load(argv)
    except _WrongUsageError as error:
        print(
            error,
            f"Run 'ungarble proxy {argv[0]} --help' for options and examples.",
            sep="\n",
            file=sys.stderr,
        )
        return status.WRONG_USAGE
    try:
        supervising.serve(setup, partial(_load, argv))
    except supervising.WorkerLostError as error:
        print(terminal.complaint("proxy", error), file=sys.stderr)
        return status.INCOMPLETE
    return status.DONE


def _load(argv: list[str]) -> serving.Setup:
    """At the start, and again at each SIGHUP."""
    name = argv[0]
    mode = MODES[name]
    parser = _ReloadingParser(f"proxy {name}", mode.description, mode.examples)
    proxy_flags.add_flags(parser, mode.upstream)
    mode.add_flags(parser)
    positional = mode.upstream[0] if mode.upstream else None
    flags = proxy_flags.parse(parser, argv[1:], positional)
    options = proxy_flags.options(flags)
    try:
        mode.service(flags, options)
    except ValueError as error:
        parser.error(str(error))
    title = f"{name} to {getattr(flags, positional)}" if positional else name
    return serving.Setup(title, options, partial(mode.service, flags, options), vars(flags))


def _run_without_mode(argv: list[str]) -> int:
    listing = "\n".join(f"  {name:<9} {mode.summary}" for name, mode in MODES.items())
    description = f"Give each client text in the encoding that it asks for.\n\nmodes:\n{listing}"
    parser = arguments.CommandParser("proxy", description, _EXAMPLES)
    parser.usage = "ungarble proxy MODE [options] ..."
    if argv and not argv[0].startswith("-"):
        parser.error(f"no mode named '{argv[0]}'; choose from {', '.join(MODES)}")
    parser.parse_args(argv)
    parser.print_help(sys.stderr)
    return status.WRONG_USAGE


def _add_forward_flags(parser: argparse.ArgumentParser) -> None:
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


def _forward_service(flags: argparse.Namespace, options: ProxyOptions) -> HttpService:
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


def _add_reverse_flags(parser: argparse.ArgumentParser) -> None:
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


def _reverse_service(flags: argparse.Namespace, options: ProxyOptions) -> HttpService:
    try:
        origin = urls.parse_server(flags.origin)
    except ValueError as error:
        raise ValueError(f"ORIGIN: {error}") from None
    if origin.login:
        raise ValueError("ORIGIN: leave the login out; each client's own is passed on")
    gateway = Reverse(origin, flags.origin_encoding, flags.keep_host)
    return HttpService(configured(gateway, flags))


def _add_pop3_flags(parser: argparse.ArgumentParser) -> None:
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


def _pop3_service(flags: argparse.Namespace, options: ProxyOptions) -> Service:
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
    server = upstream.MailServer(address, security, flags.ca_file)
    return StreamService(Pop3Proxy(server, flags.server_encoding, flags.exact_sizes), BUSY)


def _add_lines_flags(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(idle_timeout=USUAL_IDLE_TIMEOUT)
    add = parser.add_argument_group("lines").add_argument
    add("--server-encoding", metavar="ENC", default=AUTO, help="(default: detect it)")
    add(
        "--telnet",
        choices=_TELNET,
        default=AUTO,
        help="whether byte 255 opens a command (default: once either side negotiates)",
    )


def _lines_service(flags: argparse.Namespace, options: ProxyOptions) -> Service:
    check_listeners(options)
    encoding = None
    if flags.server_encoding.lower() != AUTO:
        check_target(encoding := find_target(flags.server_encoding))
    return StreamService(LinesProxy(parse_address(flags.server), encoding, _TELNET[flags.telnet]))


MODES = {
    "forward": _Mode(
        "an HTTP proxy for browsers and robots",
        _FORWARD_DESCRIPTION,
        _FORWARD_EXAMPLES,
        None,
        _add_forward_flags,
        _forward_service,
    ),
    "reverse": _Mode(
        "one site, with a port for each encoding",
        _REVERSE_DESCRIPTION,
        _REVERSE_EXAMPLES,
        ("origin", "the site, as http://HOST[:PORT] or https://HOST[:PORT]"),
        _add_reverse_flags,
        _reverse_service,
    ),
    "pop3": _Mode(
        "a mail server, converted part by part",
        _POP3_DESCRIPTION,
        _POP3_EXAMPLES,
        ("server", "the mail server, as HOST:PORT"),
        _add_pop3_flags,
        _pop3_service,
    ),
    "lines": _Mode(
        "any protocol of text lines, such as telnet or IRC",
        _LINES_DESCRIPTION,
        _LINES_EXAMPLES,
        ("server", "the server, as HOST:PORT"),
        _add_lines_flags,
        _lines_service,
    ),
}
