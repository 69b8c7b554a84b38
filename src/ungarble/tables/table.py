"""What all tables have in common."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple, Protocol, Self

from ungarble.charsets.registry import Charset
from ungarble.containers.container import CHUNK, Budget

BATCH = 20_000  # cells that are weighed together


class Column(NamedTuple):
    table: str
    name: str
    declared: str | None = None
    """The codec that the file names for its bytes."""
    is_name: bool = False
    """Its cells are decoded, and never repaired."""
    stored: str | None = None
    """The codec in which a server kept it, and in which its lengths may have been counted."""

    def __str__(self) -> str:
        return ".".join(filter(None, self[:2]))


class CodePageReading(NamedTuple):
    """Every one of some cells is to be read in one code page, and no more is to be done."""

    charset: Charset
    letters: bytes
    """Each character beyond ASCII that they have, in UTF-8."""


class Escapes(NamedTuple):
    """Those in which ASCII may hold something to repair."""

    signs: bytes
    """Each begins with one of these, which are far quicker to find than the pattern."""
    pattern: re.Pattern[bytes]


# Entities and percent escapes of what may be UTF-8; then all that `unescape` reads as well.
_NOTATIONS = rb"&(?!(?:amp|lt|gt|quot);)#?\w{2,31};|%[c-fC-F]\w%[89abAB]"
_BYTES = rb"%[89a-fA-F]\w|<[89a-fA-F]\w>|=[89A-F][0-9A-F]|=\?|\\x[89a-fA-F]|\\[23][0-7]{2}"
NOTATIONS = Escapes(b"&%", re.compile(_NOTATIONS))
ESCAPED_BYTES = Escapes(b"&%<=\\", re.compile(_NOTATIONS + b"|" + _BYTES))
_BACKSLASH = ord("\\")


class Mend(Protocol):
    escapes: Escapes | None
    """What it repairs in cells that are ASCII."""

    def __call__(self, column: Column, cells: list[bytes]) -> Mapping[bytes, bytes]:
        """The UTF-8 for each of these cells that is to change. A column may come in batches."""

    def recoding(self, column: Column, cells: list[bytes]) -> CodePageReading | None:
        """Instead of the call, if that is all it would do: the table can then convert in bulk."""

    def is_text(self, cells: list[bytes]) -> bool:
        """Whether values of an unknown type are plainly text."""


class Unsafe(Exception):
    """The file cannot be rewritten safely. The message gives the cause and the next step."""


class Table(ABC):
    """Over a file that can seek, and is the one at `path` if there is one. It is only read."""

    def __init__(self, file: IO[bytes], path: str | None, budget: Budget) -> None:
        self._file, self._path, self._budget = file, path, budget
        self._held = ExitStack()
        self.is_changed = False
        self.relabelled = 0
        self.notes: list[str] = []
        """What a person should look at."""
        self.companions: dict[str, bytes] = {}
        """What must lie beside the new file, by suffix."""
        file.seek(0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._held.close()

    @abstractmethod
    def read(self, mend: Mend) -> None:
        """Pass every text cell that may need it through `mend`. Raises OSError or Unsafe."""

    @abstractmethod
    def rewritten(self) -> Iterable[bytes]:
        """The file with the mended cells, as often as it is asked for."""

    def check_idle(self) -> None:  # noqa: B027 (most formats have no locks)
        """Raises OSError if a program is at work on it."""

    def _spool(self) -> IO[bytes]:
        return self._held.enter_context(SpooledTemporaryFile(CHUNK))


def may_be_garbled(cell: bytes, escapes: Escapes | None) -> bool:
    r"""ASCII is not, unless it has one of these escapes or one such as `\u00c3`."""
    if not cell.isascii() or (_BACKSLASH in cell and b"\\u" in cell):
        return True
    if escapes is not None:
        for sign in escapes.signs:
            if sign in cell:
                return escapes.pattern.search(cell) is not None
    return False
