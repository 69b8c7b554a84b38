"""`ungarble proxy MODE`: choose the mode, read its options, and serve until stopped.

Each mode in the table is the module `cli/proxy_<mode>.py`, which has what `Mode` lists. A mode on
plain asyncio streams returns `StreamService(handle)` from `service`, where `handle(client)` is a
picklable coroutine function: see `proxy/streams.py`. Its flags work in the TOML file too.
"""

from __future__ import annotations

import argparse
import sys
from functools import partial
from importlib import import_module
from typing import NoReturn, Protocol, cast

from ungarble.cli import arguments, proxy_flags, status, terminal
from ungarble.display import escape
from ungarble.proxy import serving, supervising
from ungarble.proxy.options import Options

MODES = {
    "forward": "an HTTP proxy for browsers and robots",
    "reverse": "one site, with a port for each encoding",
    "pop3": "a mail server, converted part by part",
    "lines": "any protocol of text lines, such as telnet or IRC",
}

_EXAMPLES = """
ungarble proxy forward --listen 8080=utf-8
ungarble proxy reverse http://127.0.0.1:81 --listen 8000=koi8-r --listen 8001=windows-1251
ungarble proxy reverse --help
"""


class Mode(Protocol):
    DESCRIPTION: str
    EXAMPLES: str
    # The name and help of the one positional argument, if there is one. Its value is a string.
    UPSTREAM: tuple[str, str] | None

    def add_flags(self, parser: argparse.ArgumentParser) -> None:
        """Add the mode's own flags; `parser.set_defaults` changes those of the shared ones."""

    def service(self, flags: argparse.Namespace, options: Options) -> serving.Service:
        """Raises ValueError for wrong usage, such as `auto` on a port that cannot follow it."""


class WrongUsageError(ValueError):
    pass


class _Parser(arguments.Parser):
    """A fault in the file must not end a proxy that is running."""

    def error(self, message: str) -> NoReturn:
        raise WrongUsageError(f"{self.prog}: {escape(message)}")


def run(argv: list[str]) -> int:
    if not argv or argv[0] not in MODES:
        return _run_without_mode(argv)
    try:
        setup = _load(argv)
    except WrongUsageError as error:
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
    mode = cast(Mode, import_module(f"ungarble.cli.proxy_{name}"))
    parser = _Parser(f"proxy {name}", mode.DESCRIPTION, mode.EXAMPLES)
    proxy_flags.add_flags(parser, mode.UPSTREAM)
    mode.add_flags(parser)
    upstream = mode.UPSTREAM[0] if mode.UPSTREAM else None
    flags = proxy_flags.parse(parser, argv[1:], upstream)
    options = proxy_flags.options(flags)
    try:
        mode.service(flags, options)
    except ValueError as error:
        parser.error(str(error))
    title = f"{name} to {getattr(flags, upstream)}" if upstream else name
    return serving.Setup(title, options, partial(mode.service, flags, options), vars(flags))


def _run_without_mode(argv: list[str]) -> int:
    listing = "\n".join(f"  {name:<9} {summary}" for name, summary in MODES.items())
    description = f"Give each client text in the encoding that it asks for.\n\nmodes:\n{listing}"
    parser = arguments.Parser("proxy", description, _EXAMPLES)
    parser.usage = "ungarble proxy MODE [options] ..."
    if argv and not argv[0].startswith("-"):
        parser.error(f"no mode named '{argv[0]}'; choose from {', '.join(MODES)}")
    parser.parse_args(argv)
    parser.print_help(sys.stderr)
    return status.WRONG_USAGE
