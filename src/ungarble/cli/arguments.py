"""The argument parser that every command starts from."""

from __future__ import annotations

import argparse
import os
import sys

from ungarble.cli import status, terminal
from ungarble.display import escape

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

# Prose is hard to read in longer lines.
_MAX_HELP_WIDTH = 100
# The shells of Windows leave that to each program.
EXPANDS_WILDCARDS = os.name == "nt"


class Parser(argparse.ArgumentParser):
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
