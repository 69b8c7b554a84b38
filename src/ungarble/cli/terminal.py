"""Printing for people: colour, width and complaints."""

from __future__ import annotations

import io
import os
import sys

from ungarble.display import escape

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TextIO

_DEFAULT_COLUMNS = 80
_STYLES = {"strong": "1", "faint": "2", "bad": "31", "good": "32", "doubtful": "33"}


def tolerate_any_text() -> None:
    """Print an escape for a character that the terminal's encoding lacks, rather than fail.

    What is printed to a stream that the caller has closed goes nowhere.
    """
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w", errors="replace"))  # noqa: SIM115 (kept open)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def printable(text: str, stream: TextIO) -> str:
    """`text` exactly as it will show on `stream`, so that it can be measured."""
    return escape(text).encode(stream.encoding, "backslashreplace").decode(stream.encoding)


def columns(stream: TextIO) -> int:
    if not stream.isatty():
        return _DEFAULT_COLUMNS
    return os.get_terminal_size(stream.fileno()).columns or _DEFAULT_COLUMNS


def painter(stream: TextIO) -> Callable[[str, str], str]:
    """A function from text and a style's name to what to print on `stream`."""
    if _shows_colour(stream):
        return lambda text, style: f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if text else ""
    return lambda text, style: text


def _shows_colour(stream: TextIO) -> bool:
    # The old Windows console prints colour codes as text; its successors set one of these.
    understood = os.name != "nt" or "WT_SESSION" in os.environ or "TERM" in os.environ
    refused = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return stream.isatty() and understood and not refused


def shown(name: str) -> str:
    """An input's name for any output: a URL loses its user name and password."""
    if "://" not in name:
        return name
    from ungarble.fetch.url_lists import without_credentials

    return without_credentials(name)


def complaint(name: str, cause: Exception | str) -> str:
    """The line for standard error about an input that could not be dealt with."""
    reason = getattr(cause, "strerror", None) or cause
    return painter(sys.stderr)(escape(f"ungarble: {shown(name)}: {reason}"), "bad")
