"""Printing: the standard streams, colour, width, complaints and the progress bar."""

from __future__ import annotations

import errno
import io
import os
import sys
import time

from ungarble.display import error_text, escape

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn, Self, TextIO

    from tqdm import tqdm

_DEFAULT_COLUMNS = 80
_STYLES = {"strong": "1", "faint": "2", "bad": "31", "good": "32", "doubtful": "33"}
# A shorter wait needs no bar, and importing tqdm takes longer than most runs.
PATIENCE_SECONDS = 1.0


class _Redirected(io.FileIO):
    """A pipe, file or device that is no terminal, made to behave on Windows as elsewhere."""

    def isatty(self) -> bool:
        return False  # Windows says yes for every device, NUL included

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno == errno.EINVAL:  # how Windows says that the reader has left
                raise BrokenPipeError(errno.EPIPE, "Broken pipe") from None
            raise


def prepare_streams() -> None:
    """Pipes and files get UTF-8 and LF on every system. A terminal gets escapes for what it lacks.

    What is printed to a stream that the caller has closed goes nowhere.
    """
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            stream = io.TextIOWrapper(_Redirected(os.devnull, "w"), "utf-8")
        elif os.name == "nt" and stream is getattr(sys, f"__{name}__") and not _is_console(stream):
            raw = _Redirected(stream.fileno(), "w", closefd=False)
            is_prompt = stream.line_buffering or stream.write_through
            stream = io.TextIOWrapper(io.BufferedWriter(raw), "utf-8", line_buffering=is_prompt)
        if isinstance(stream, io.TextIOWrapper):
            if not stream.isatty():
                stream.reconfigure(encoding="utf-8", newline="\n")
            stream.reconfigure(errors="backslashreplace")
        setattr(sys, name, stream)


def _is_console(stream: TextIO) -> bool:
    try:
        os.get_terminal_size(stream.fileno())
    except OSError:
        return False
    return True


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
    reason = cause if isinstance(cause, str) else error_text(cause)
    return painter(sys.stderr)(escape(f"ungarble: {shown(name)}: {reason}"), "bad")


class Progress:
    """A bar on standard error: only on a terminal, and only once a run proves long.

    Print through it while it is open, so that lines clear the bar.
    """

    def __init__(self, total: int | None = None, unit: str = "file") -> None:
        self.failures = 0
        self.total = total
        self._unit = unit
        self._done = 0
        self._bar: tqdm[NoReturn] | None = None
        self._due = time.monotonic() + PATIENCE_SECONDS if sys.stderr.isatty() else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def advance(self, steps: int = 1) -> None:
        self._done += steps
        if self._bar is not None:
            self._bar.update(steps)
        elif self._due is not None and time.monotonic() >= self._due:
            from tqdm import tqdm

            self._bar = tqdm(
                total=self.total,
                initial=self._done,
                unit=self._unit,
                leave=False,
                dynamic_ncols=True,
            )

    def print(self, line: str) -> None:
        self._write(line, sys.stdout)

    def warn(self, line: str) -> None:
        self._write(line, sys.stderr)

    def fail(self, name: str, cause: Exception | str) -> None:
        """Report an input that could not be dealt with, and count it in `failures`."""
        self.failures += 1
        self.warn(complaint(name, cause))

    def _write(self, line: str, stream: TextIO) -> None:
        if self._bar is not None and stream.isatty():
            self._bar.write(line, file=stream)
        else:
            stream.write(line + "\n")
