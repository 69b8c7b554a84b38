"""The names in a zip or tar archive: read as they are stored, and rewritten as UTF-8.

Only headers change. Each member's data is copied byte for byte, so it is neither decompressed
nor decrypted.
"""

from __future__ import annotations

import errno
import io
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO

from ungarble import containers
from ungarble.containers.compressed import Compressed, decompressing
from ungarble.containers.container import CHUNK, Budget
from ungarble.containers.tar import Tar
from ungarble.containers.zip import ZIP64, fields
from ungarble.convert.backups import Journal
from ungarble.convert.writing import Draft
from ungarble.detection.api import decode, detect
from ungarble.kernel.scans import find_fault

IS_UTF8 = 1 << 11  # among a member's flags
UNICODE_PATH, UNICODE_COMMENT = 0x7075, 0x6375  # extra fields
# The signature and version, the flags, what describes the data, and two lengths.
LOCAL_HEADER = struct.Struct("<6sH18s2H")
LONGEST_FIELD = 0xFFFF
LONGEST_NAME = 0xFF00  # which leaves room for it in an extra field
END_RECORD, END_RECORD_SIZE = b"PK\5\6", 22


def is_archive(path: str) -> bool:
    return is_tar(path) or zipfile.is_zipfile(path)


def is_tar(path: str) -> bool:
    """Compressed or not."""
    with suppress(Exception), open(path, "rb") as file:  # each library has its own errors
        if containers.is_compressed(head := file.read(containers.HEAD)):
            with decompressing(path, head) as stream:
                head = stream.read(containers.HEAD)
        return containers.identify(head) is Tar
    return path.lower().endswith(".tgz") or ".tar." in path[-9:].lower()  # then it is reported


@contextmanager
def _opened_tar(path: str) -> Iterator[tuple[Tar, Callable[[Sequence[str]], Iterator[bytes]]]]:
    """With what gives the whole file under new names."""
    with open(path, "rb") as file:
        head, budget = file.read(containers.HEAD), Budget(file.seek(0, io.SEEK_END))
        if not containers.is_compressed(head):
            yield (tar := Tar(file, path, budget)), tar.renamed
            return
        outer = Compressed(file, path, budget)
        with outer.unpacked(outer.members[0]) as plain:
            tar = Tar(plain, path, budget)
            yield tar, lambda names: outer.rewritten({0: partial(tar.renamed, names)})


def stored_names(path: str) -> list[tuple[bytes, bool]]:
    """The bytes of each member's name, and whether they are said to be UTF-8. Raises OSError."""
    if is_tar(path):
        with _opened_tar(path) as (tar, _):
            return [(name, find_fault(name) == len(name)) for name in tar.stored_names()]
    with _opened(path) as archive:
        return list(map(_stored_name, archive.infolist()))


def rewrite(path: str, names: Sequence[str], journal: Journal | None) -> None:
    """Give the members new names, in the order of `stored_names`. Raises OSError."""
    with Draft(path) as draft:
        if is_tar(path):
            with _opened_tar(path) as (_, renamed):
                draft.write(renamed(names))
        else:
            with _opened(path) as archive, open(path, "rb") as file:
                draft.write(_rewritten(file, archive, names))
        draft.commit(journal)


def _opened(path: str) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except (zipfile.BadZipFile, ValueError, NotImplementedError, struct.error) as error:
        raise _damaged(str(error)) from None


def _damaged(cause: str) -> OSError:
    return OSError(errno.EINVAL, f"cannot read this zip archive ({cause}); test it with unzip -t")


def _stored_name(member: zipfile.ZipInfo) -> tuple[bytes, bool]:
    if member.flag_bits & IS_UTF8:
        return member.orig_filename.encode(), True
    name = member.orig_filename.encode("cp437")
    for kind, field in fields(member.extra):
        if kind == UNICODE_PATH and field[4:9] == struct.pack("<BI", 1, zlib.crc32(name)):
            return field[9:] or name, False
    return name, False


def _without_unicode(extra: bytes) -> bytes:
    return b"".join(
        field for kind, field in fields(extra) if kind not in (UNICODE_PATH, UNICODE_COMMENT)
    )


def _unicode_path(name: str) -> bytes:
    data = name.encode()
    return struct.pack("<2HBI", UNICODE_PATH, 5 + len(data), 1, zlib.crc32(data)) + data


class _Tail(io.BytesIO):
    """The end of a file, from a given offset on."""

    def __init__(self, offset: int) -> None:
        super().__init__()
        self._offset = offset

    def tell(self) -> int:
        return self._offset + super().tell()

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._offset + super().seek(offset - self._offset)


def _rewritten(file: IO[bytes], archive: zipfile.ZipFile, names: Sequence[str]) -> Iterator[bytes]:
    members = archive.infolist()
    if len(members) != len(names):
        raise OSError(errno.EBUSY, "it changed during the run; try again")
    shift = 0
    for member, name in sorted(
        zip(members, names, strict=True), key=lambda pair: pair[0].header_offset
    ):
        yield from _copied(file, member.header_offset)
        header = file.read(LOCAL_HEADER.size).ljust(LOCAL_HEADER.size)
        start, flags, about, name_size, extra_size = LOCAL_HEADER.unpack(header)
        if not start.startswith(b"PK\3\4") or len(name.encode()) > LONGEST_NAME:
            raise _damaged("a member's header is not valid")
        extra = _without_unicode(file.read(name_size + extra_size)[name_size:])
        flags |= IS_UTF8 * (not name.isascii())
        # Info-ZIP's unzip heeds that flag only in a member that has some extra field.
        added = b"" if name.isascii() else _unicode_path(name)
        extra = extra or added
        yield (
            LOCAL_HEADER.pack(start, flags, about, len(name.encode()), len(extra))
            + name.encode()
            + extra
        )
        member.header_offset += shift
        shift += len(name.encode()) + len(extra) - name_size - extra_size
        if not (name.isascii() or member.flag_bits & IS_UTF8) and detect(member.comment).encoding:
            member.comment = decode(member.comment).encode()[
                :LONGEST_FIELD
            ]  # the flag covers it too
        member.filename, member.extra = name, _without_unicode(member.extra)
        # Python drops the field for 64-bit sizes where it is not needed.
        member.extra += added * all(kind == ZIP64 for kind, _ in fields(member.extra))
    yield from _copied(file, archive.start_dir)
    with zipfile.ZipFile(tail := _Tail(archive.start_dir + shift), "w") as directory:
        directory.filelist, directory.comment = members, archive.comment
    yield tail.getvalue()
    yield _after_the_end(file, archive)


def _after_the_end(file: IO[bytes], archive: zipfile.ZipFile) -> bytes:
    """Such as a signature or padding. zipfile takes the last end record, within this reach."""
    file.seek(max(file.seek(0, io.SEEK_END) - 2 * LONGEST_FIELD, 0))
    last = file.read()
    return last[last.rfind(END_RECORD) + END_RECORD_SIZE + len(archive.comment) :]


def _copied(file: IO[bytes], end: int) -> Iterator[bytes]:
    while size := min(end - file.tell(), CHUNK):
        if size < 0 or not (chunk := file.read(size)):
            raise _damaged("its members overlap, or are cut short")
        yield chunk
