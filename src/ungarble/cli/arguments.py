"""The argument parser that every command starts from, and the flags that commands share."""

from __future__ import annotations

import argparse
import os
import sys
from functools import partial

import ungarble
from ungarble.cli import status, terminal
from ungarble.display import escape

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

    from ungarble.fetch.options import FetchOptions

# Prose is hard to read in longer lines.
_MAX_HELP_WIDTH = 100
# The shells of Windows leave that to each program.
EXPANDS_WILDCARDS = os.name == "nt"
_HINTS = ("language", "encodings", "content_type", "url")


class CommandParser(argparse.ArgumentParser):
    """A parser whose help ends with `examples`, one command a line, and whose errors are short."""

    def __init__(self, command: str, description: str, examples: str) -> None:
        super().__init__(
            prog=f"ungarble {command}".strip(),
            description=description.strip(),
            epilog="\n  ".join(["examples:", *examples.strip().splitlines()]),
            formatter_class=_formatter,
            # An abbreviation that works today would break when an option is added.
            allow_abbrev=False,
        )

    def parse_known_intermixed_args(self, args: Any = None, namespace: Any = None) -> Any:
        flags, rest = super().parse_known_intermixed_args(args, namespace)
        if EXPANDS_WILDCARDS and isinstance(getattr(flags, "inputs", None), list):
            flags.inputs = [path for name in flags.inputs for path in _matching(name)]
        return flags, rest

    def error(self, message: str) -> NoReturn:
        advice = f"Run '{self.prog} --help' for options and examples."
        self.exit(status.WRONG_USAGE, f"{self.prog}: {escape(message)}\n{advice}\n")


def _matching(name: str) -> list[str]:
    """The paths that `*` and `?` stand for. Brackets are themselves, as they are to cmd."""
    if "://" in name or not {"*", "?"} & set(name):
        return [name]
    from glob import glob

    return sorted(glob(name.replace("[", "[[]"), recursive=True)) or [name]


def add_inputs(parser: argparse.ArgumentParser) -> None:
    text = "a file, a folder (with all below it), a URL, or - for standard input"
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help=text)


def add_selection(group: argparse._ActionsContainer) -> None:
    for flag, verb in (("--include", "take only"), ("--exclude", "leave out")):
        text = f"{verb} files and folders that match; may be repeated"
        group.add_argument(flag, metavar="GLOB", action="append", default=[], help=text)


def add_inside(group: argparse._ActionsContainer) -> None:
    text = "open the archives, compressed files and tables that a folder holds"
    group.add_argument("--inside", action="store_true", help=text)


def _formatter(prog: str) -> argparse.HelpFormatter:
    # Left to find the width, argparse imports shutil and three compression libraries.
    width = min(terminal.columns(sys.stdout), _MAX_HELP_WIDTH)
    return argparse.RawDescriptionHelpFormatter(prog, width=width - 2)


def seconds(text: str) -> float:
    """The argument type of a time limit."""
    value = float(text)
    if not 0 < value < float("inf"):
        raise argparse.ArgumentTypeError("give a number of seconds above 0")
    return value


def pause(text: str) -> float:
    """The argument type of a wait, which may be none."""
    value = float(text)
    if not 0 <= value < float("inf"):
        raise argparse.ArgumentTypeError("give a number of seconds, or 0 for none")
    return value


def positive(text: str) -> int:
    """The argument type of a count."""
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("give a whole number above 0")
    return int(text)


def checked(parse: Callable[[str], object]) -> Callable[[str], object]:
    """An argument type that shows the message of `parse`'s ValueError, where argparse would
    show the value, which may be a secret."""

    def convert(text: str) -> object:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def add_hints(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("hints")
    group.add_argument("--language", metavar="TAG", help="the text's language, such as ru or zh-TW")
    group.add_argument(
        "--encodings",
        metavar="A,B",
        type=_names,
        action="extend",
        help="answer only with one of these encodings",
    )
    group.add_argument(
        "--content-type", metavar="VALUE", help="the Content-Type header that the bytes came with"
    )
    group.add_argument("--url", help="where the bytes came from; its country domain is a weak hint")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def hints_of(parser: argparse.ArgumentParser, flags: argparse.Namespace) -> dict[str, Any]:
    """The hints given, as keywords for `detect`. A bad one ends the run before any work."""
    hints = {name: value for name in _HINTS if (value := getattr(flags, name)) is not None}
    try:
        ungarble.detect(b"", **hints)
    except ValueError as error:
        parser.error(str(error))
    return hints


def add_fetching(parser: argparse.ArgumentParser, *, crawls: bool = False) -> Callable[..., object]:
    """Add the group "fetching", and give its `add_argument`. A flag not given is None."""
    add = parser.add_argument_group("fetching").add_argument
    add(
        "--header",
        metavar="'NAME: VALUE'",
        dest="headers",
        action="append",
        type=checked(_header),
        help="send this header, only to the sites that you name; may be repeated",
    )
    add(
        "--user-agent",
        metavar="TEXT",
        type=checked(partial(_fetch_option, "user_agent")),
        help="send this as the User-Agent",
    )
    add(
        "--ca-file",
        metavar="FILE",
        type=checked(partial(_fetch_option, "ca_file")),
        help="also trust these certificates (PEM)",
    )
    add(
        "--timeout",
        metavar="SECONDS",
        type=seconds,
        help="give up on a URL after this long (default: 30)",
    )
    add(
        "--delay",
        metavar="SECONDS",
        type=pause,
        help="between requests to one host; 0 for none (default: 1)",
    )
    if crawls:
        add(
            "--per-host",
            metavar="N",
            type=positive,
            help="requests to one host at once (default: 4)",
        )
        add(
            "--retries",
            metavar="N",
            type=_retries,
            help="more tries after a passing fault (default: 2)",
        )
        add(
            "--ignore-robots",
            dest="obey_robots",
            action="store_false",
            help="do not read robots.txt; for sites of your own",
        )
    return add


def fetch_options(flags: argparse.Namespace, **fixed: Any) -> FetchOptions:
    from ungarble.fetch.options import FetchOptions

    given = {name: getattr(flags, name, None) for name in FetchOptions.__match_args__}
    given["headers"] = tuple(given["headers"] or ())
    return FetchOptions(**{name: each for name, each in given.items() if each is not None} | fixed)


def _header(text: str) -> tuple[str, str]:
    name, colon, value = text.partition(":")
    header = name.strip() if colon else "", value.strip()
    _fetch_option("headers", (header,))
    return header


def _fetch_option(name: str, value: object) -> object:
    """Raises ValueError for a value that the client would refuse."""
    fetch_options(argparse.Namespace(headers=()), **{name: value})
    return value


def _retries(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError("give a whole number, or 0 for none")
    return int(text)
