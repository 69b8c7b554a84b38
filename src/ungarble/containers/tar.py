"""tar. Only the header of a member that changes is written anew."""

from __future__ import annotations

import tarfile
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from functools import partial
from typing import IO

from ungarble.containers.container import CHUNK, Container, ContainerKind, Content, Member

_AS_BYTES = "utf-8", "surrogateescape"


class Tar(Container):
    kind = ContainerKind(
        "tar archive",
        "tar -tf",
        (tarfile.TarError, ValueError, RecursionError, OverflowError, MemoryError, IndexError),
    )

    def _list(self) -> list[Member]:
        self._archive = archive = tarfile.TarFile(fileobj=self._file, encoding=_AS_BYTES[0])
        self._entries: list[tarfile.TarInfo] = []
        for entry in archive:
            self._budget.spend(members=1)
            self._entries.append(entry)
        # tarfile takes a bad header, or the end of the file, for the end of the archive.
        self._file.seek(archive.offset)
        if not (end := self._file.read(CHUNK)) or end.strip(b"\0"):
            raise tarfile.ReadError("it is cut short, or a header is not valid")
        return [
            Member(number, entry.name, partial(self._open, entry), obstacle)
            for number, entry in enumerate(self._entries)
            if entry.isfile()
            for obstacle in ["it is a sparse file" if entry.issparse() else None]
        ]

    def _open(self, entry: tarfile.TarInfo) -> IO[bytes]:
        stream = self._archive.extractfile(entry)
        assert stream is not None
        return stream

    def stored_names(self) -> list[bytes]:
        """The name of each entry, and after a link's that of its target."""
        names = ((entry.name, entry.linkname) for entry in self._entries)
        return [name.encode(*_AS_BYTES) for pair in names for name in pair if name]

    def renamed(self, names: Sequence[str]) -> Iterator[bytes]:
        """The archive again, with new names in the order of `stored_names`."""
        new, at = iter(names), 0
        for entry in self._entries:
            changed = copy(entry)
            changed.name = entry.name and next(new)
            changed.linkname = entry.linkname and next(new)
            if (changed.name, changed.linkname) != (entry.name, entry.linkname):
                if entry.issparse():
                    raise self.kind.damaged("a sparse file cannot be renamed")
                yield from self._copied(at, entry.offset)
                yield _header(changed)
                at = entry.offset_data
        yield from self._copied(at)

    def rewritten(self, replaced: Mapping[int, Content]) -> Iterator[bytes]:
        at = 0
        for number, content in sorted(replaced.items()):
            entry = copy(self._entries[number])
            yield from self._copied(at, entry.offset)
            at = entry.offset_data + entry.size + -entry.size % tarfile.BLOCKSIZE
            entry.size = sum(map(len, content()))
            yield _header(entry)
            yield from content()
            yield bytes(-entry.size % tarfile.BLOCKSIZE)
        yield from self._copied(at)


def _header(entry: tarfile.TarInfo) -> bytes:
    """GNU's form holds names as plain bytes, which no reader recodes."""
    is_pax = bool(entry.pax_headers)
    outdated = ("size", "path", "linkpath", "hdrcharset")
    entry.pax_headers = {key: v for key, v in entry.pax_headers.items() if key not in outdated}
    return entry.tobuf(tarfile.PAX_FORMAT if is_pax else tarfile.GNU_FORMAT, *_AS_BYTES)
