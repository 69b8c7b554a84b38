"""A progress bar on standard error: only on a terminal, and only once a run proves long."""

from __future__ import annotations

import sys
import time

from ungarble.cli import terminal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn, Self, TextIO

    from tqdm import tqdm

# A shorter wait needs no bar, and importing tqdm takes longer than most runs.
PATIENCE_SECONDS = 1.0


class Progress:
    """Counts finished items. Print through it while it is open, so that lines clear the bar."""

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
        self.warn(terminal.complaint(name, cause))

    def _write(self, line: str, stream: TextIO) -> None:
        if self._bar is not None and stream.isatty():
            self._bar.write(line, file=stream)
        else:
            stream.write(line + "\n")
