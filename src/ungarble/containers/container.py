"""What all containers have in common, and the limits on what they may unpack to."""

from __future__ import annotations

import errno
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple

CHUNK = 1 << 20
MOST_DEPTH = 8  # a .tar.gz counts as two
MOST_MEMBERS = 200_000
# Logs and dumps shrink to a fiftieth at best, and a bomb to a thousandth or less.
FREE_BYTES, MOST_GROWTH = 256 << 20, 200
_BAD_SEEK = os.strerror(errno.EINVAL)

# Gives a member's new content from its start, each time that it is called.
Content = Callable[[], Iterable[bytes]]


def refusal(reason: str) -> OSError:
    return OSError(errno.EINVAL, reason)


def span(file: IO[bytes], start: int = 0, end: int | None = None) -> Iterator[bytes]:
    """Each read seeks, so the file may be used in between."""
    end = file.seek(0, os.SEEK_END) if end is None else end
    for at in range(start, end, CHUNK):
        file.seek(at)
        yield file.read(min(end - at, CHUNK))


class Budget:
    """What a file of this size, with all that is nested in it, may still unpack to."""

    def __init__(self, size: int) -> None:
        self._most_bytes = self._bytes = FREE_BYTES + MOST_GROWTH * size
        self._members = MOST_MEMBERS
        self._depth = 0

    def expect(self, size: int = 0, members: int = 0) -> None:
        if size > self._bytes:
            raise _past_limit(f"unpacks to more than {self._most_bytes >> 20:,} MB")
        if members > self._members:
            raise _past_limit(f"has more than {MOST_MEMBERS:,} members")

    def spend(self, size: int = 0, members: int = 0) -> None:
        self.expect(size, members)
        self._bytes -= size
        self._members -= members

    @contextmanager
    def deeper(self) -> Iterator[None]:
        if self._depth == MOST_DEPTH:
            raise _past_limit(f"is nested more than {MOST_DEPTH} deep")
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1


class LimitError(OSError):
    """It ends the work on the outermost container too."""


def _past_limit(what: str) -> LimitError:
    return LimitError(errno.EFBIG, f"it {what}, which is the limit; if you trust it, unpack it")


class ContainerKind(NamedTuple):
    """How damage to a kind of container shows, and is told."""

    name: str
    tester: str
    """The command that tells more."""
    faults: tuple[type[Exception], ...]
    """What its library raises."""

    def damaged(self, cause: str) -> OSError:
        return refusal(f"cannot read this {self.name} ({cause}); test it with {self.tester}")

    @contextmanager
    def reading(self) -> Iterator[None]:
        faults: tuple[type[Exception], ...] = (OSError, EOFError, *self.faults)
        try:
            yield
        except faults as error:
            # The system's errors have a number, and so have ours. A seek to a bad offset is damage.
            if getattr(error, "errno", None) and getattr(error, "strerror", "") != _BAD_SEEK:
                raise
            raise self.damaged(str(error) or "it is cut short") from None


class Member(NamedTuple):
    number: int
    name: str
    """Empty for the content of a compressed file."""
    open: Callable[[], IO[bytes]]
    obstacle: str | None = None
    """Why it is left alone."""


class Container(ABC):
    """Over a file that can seek. Every method raises OSError, and no other, for bad input."""

    kind: ContainerKind
    seal: str | None = None
    """Why no member may change."""

    def __init__(self, file: IO[bytes], name: str, budget: Budget) -> None:
        self._file, self._name, self._budget = file, name, budget
        file.seek(0)
        with self.kind.reading():
            self.members = self._list()
            """The regular files in it."""

    @abstractmethod
    def _list(self) -> list[Member]: ...

    @abstractmethod
    def rewritten(self, replaced: Mapping[int, Content]) -> Iterator[bytes]:
        """The container again, with new content for the members of these numbers."""

    def unpacked(self, member: Member) -> IO[bytes]:
        """A nameless copy that can seek, for the caller to close."""
        copy = SpooledTemporaryFile(CHUNK)  # noqa: SIM115
        try:
            for chunk in self.content(member):
                self._budget.spend(len(chunk))
                copy.write(chunk)
        except BaseException:
            copy.close()
            raise
        copy.seek(0)
        return copy

    def content(self, member: Member) -> Iterator[bytes]:
        with self.kind.reading(), member.open() as stream:
            while chunk := stream.read(CHUNK):
                yield chunk

    def _copied(self, start: int, end: int | None = None) -> Iterator[bytes]:
        size = self._file.seek(0, os.SEEK_END)
        if not 0 <= start <= (size if end is None else end) <= size:
            raise self.kind.damaged("its members overlap, or are cut short")
        return span(self._file, start, end)
