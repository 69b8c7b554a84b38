"""zip. Whatever is not to change is copied byte for byte, and so is not even decrypted.

The records are those of PKWARE's APPNOTE, sections 4.3.7 to 4.3.16 and 4.5.3.
"""

from __future__ import annotations

import re
import stat
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, takewhile
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple

from ungarble.containers.container import (
    CHUNK,
    Container,
    ContainerKind,
    Content,
    Member,
    refusal,
    span,
)

_ZIP64, _UNICODE_PATH, _UNICODE_COMMENT = 0x0001, 0x7075, 0x6375  # extra fields
_IS_ENCRYPTED, _HAS_DESCRIPTOR, _IS_UTF8 = 1 << 0, 1 << 3, 1 << 11  # among a member's flags
_IN_ZIP64 = 0xFFFFFFFF  # in place of a size or an offset
_END, _END64, _LOCATOR64 = b"PK\5\6", b"PK\6\6", b"PK\6\7"
_LONGEST_FIELD = 0xFFFF
_SEALED_SUFFIXES = (".jar", ".apk", ".aab", ".whl", ".xpi", ".ipa", ".appx", ".msix", ".nupkg")
_SIGNATURE = (
    r"(?i)META-INF/(?:[^/]+\.SF|[^/]*signatures[^/]*\.xml)|[^/]+\.dist-info/RECORD"
    r"|_xmlsignatures/.+|\.signature\.p7s|AppxSignature\.p7x"
)


class _HeaderLayout(NamedTuple):
    """Where things stand in the fixed part of a header."""

    signature: bytes
    flags: int
    crc: int
    numbers: tuple[int, ...]
    """The size, the packed size and any offset, in the order that they have in Zip64's field."""
    lengths: int
    """Of the name, the extra fields and any comment, which follow the fixed part."""
    parts: int
    size: int


_LOCAL = _HeaderLayout(b"PK\3\4", 6, 14, (22, 18), 26, 2, 30)
_CENTRAL = _HeaderLayout(b"PK\1\2", 8, 16, (24, 20, 42), 28, 3, 46)


class _Header:
    """A member's local or central header, read from where `file` stands."""

    def __init__(self, file: IO[bytes], layout: _HeaderLayout) -> None:
        self._layout, self._fixed = layout, bytearray(file.read(layout.size))
        if not self._fixed.startswith(layout.signature):
            raise zipfile.BadZipFile("a member's header is not valid")
        lengths = struct.unpack_from(f"<{layout.parts}H", self._fixed, layout.lengths)
        name, extra, *comment = map(file.read, lengths)
        self._name, self._extra, self._comment = name, bytearray(extra), comment
        self._flags: int = struct.unpack_from("<H", self._fixed, layout.flags)[0]

    def __bytes__(self) -> bytes:
        layout, parts = self._layout, (self._name, self._extra, *self._comment)
        struct.pack_into("<H", self._fixed, layout.flags, self._flags)
        struct.pack_into(f"<{layout.parts}H", self._fixed, layout.lengths, *map(len, parts))
        return b"".join([self._fixed, self._name, self._extra, *self._comment])

    def rename(self, name: bytes, recode: Callable[[bytes], bytes]) -> None:
        outdated = (_UNICODE_PATH, _UNICODE_COMMENT)
        kept = (field for kind, field in _fields(self._extra) if kind not in outdated)
        self._name, self._extra = name, bytearray().join(kept)
        if not name.isascii():
            if not self._flags & _IS_UTF8:  # which covers the comment too
                self._comment = [recode(each)[:_LONGEST_FIELD] for each in self._comment]
            self._flags |= _IS_UTF8
            # Info-ZIP's unzip heeds that flag only in a member that has some extra field.
            field = struct.pack("<2HBI", _UNICODE_PATH, 5 + len(name), 1, zlib.crc32(name)) + name
            self._extra = self._extra or bytearray(field)

    def describe(self, crc: int, *sizes: int) -> None:
        self._flags &= ~_HAS_DESCRIPTOR
        struct.pack_into("<I", self._fixed, self._layout.crc, crc)
        for (record, place), size in zip(self._numbers(), sizes, strict=False):
            _put(record, place, size)

    def move(self, shift: int) -> None:
        _add(*self._numbers()[-1], shift)

    def _numbers(self) -> list[tuple[bytearray, slice]]:
        """Where each really is: in the fixed part, or in Zip64's extra field."""
        before = takewhile(lambda field: field[0] != _ZIP64, _fields(self._extra))
        places, at = [], sum(len(field) for _, field in before) + 4
        for offset in self._layout.numbers:
            if struct.unpack_from("<I", self._fixed, offset)[0] == _IN_ZIP64:
                places.append((self._extra, slice(at, at := at + 8)))
            else:
                places.append((self._fixed, slice(offset, offset + 4)))
        return places


class Zip(Container):
    kind = ContainerKind(
        "zip archive",
        "unzip -t",
        (
            zipfile.BadZipFile,
            ValueError,
            NotImplementedError,
            OverflowError,
            struct.error,
            zlib.error,
        ),
    )

    def _list(self) -> list[Member]:
        self._archive = archive = zipfile.ZipFile(self._file)
        self._entries = entries = archive.infolist()
        self._budget.spend(members=len(entries))
        self._budget.expect(sum(entry.file_size for entry in entries))
        # Some programs for Windows part folders with a backslash. zipfile heeds that only there.
        names = [entry.filename.replace("\\", "/") for entry in entries]
        is_signed = any(re.fullmatch(_SIGNATURE, name) for name in names)
        if is_signed or self._name.lower().endswith(_SEALED_SUFFIXES):
            self.seal = "it is a package whose signature or checksums are for these very bytes"
        return [
            Member(number, name, partial(archive.open, entry), _obstacle(entry))
            for number, (entry, name) in enumerate(zip(entries, names, strict=True))
            if not (name.endswith("/") or stat.S_ISLNK(entry.external_attr >> 16))
        ]

    def stored_names(self) -> list[tuple[bytes, bool]]:
        """The name of each entry, and whether it is said to be UTF-8."""
        return list(map(_stored_name, self._entries))

    def renamed(self, names: Sequence[str], recode: Callable[[bytes], bytes]) -> Iterator[bytes]:
        """With new names in the order of `stored_names`. `recode` makes a comment UTF-8."""
        return self._rebuilt({}, lambda at, header: header.rename(names[at].encode(), recode))

    def rewritten(self, replaced: Mapping[int, Content]) -> Iterator[bytes]:
        return self._rebuilt(replaced, lambda at, header: None)

    def _rebuilt(
        self, replaced: Mapping[int, Content], revise: Callable[[int, _Header], None]
    ) -> Iterator[bytes]:
        file, entries, directory = self._file, self._entries, self._archive.start_dir
        order = sorted(range(len(entries)), key=lambda number: entries[number].header_offset)
        starts = [*(entries[number].header_offset for number in order), directory]
        shift, shifts, sums = 0, {}, {}
        with self.kind.reading():
            yield from self._copied(0, starts[0])
            for number, start, end in zip(order, starts, starts[1:], strict=False):
                file.seek(start)
                revise(number, header := _Header(file, _LOCAL))
                data = self._copied(file.tell(), end)
                if number in replaced:
                    data, sums[number] = _packed(entries[number], replaced[number])
                    header.describe(*sums[number])
                shifts[number], shift = shift, shift - (end - start)
                for chunk in chain([bytes(header)], data):
                    shift += len(chunk)
                    yield chunk
            file.seek(directory)
            headers = [_Header(file, _CENTRAL) for _ in entries]
            growth, ends = directory - file.tell(), bytearray(file.read())
            for number, header in enumerate(headers):
                revise(number, header)
                header.move(shifts[number])
                if number in sums:
                    header.describe(*sums[number])
                growth += len(record := bytes(header))
                yield record
            yield _moved_ends(ends, shift, growth)


def _packed(
    entry: zipfile.ZipInfo, content: Content
) -> tuple[Iterator[bytes], tuple[int, int, int]]:
    """The data, and its CRC, size and packed size."""
    is_deflated = entry.compress_type == zipfile.ZIP_DEFLATED
    compressor, crc, size = zlib.compressobj(wbits=-zlib.MAX_WBITS), 0, 0
    packed = SpooledTemporaryFile(CHUNK)  # noqa: SIM115 (reading it closes it)
    for chunk in content():
        crc, size = zlib.crc32(chunk, crc), size + len(chunk)
        packed.write(compressor.compress(chunk) if is_deflated else chunk)
    packed.write(compressor.flush() if is_deflated else b"")

    def data() -> Iterator[bytes]:
        with packed:
            yield from span(packed)

    return data(), (crc, size, packed.tell())


def _stored_name(entry: zipfile.ZipInfo) -> tuple[bytes, bool]:
    if entry.flag_bits & _IS_UTF8:
        return entry.orig_filename.encode(), True
    name = entry.orig_filename.encode("cp437")
    for kind, field in _fields(entry.extra):
        if kind == _UNICODE_PATH and field[4:9] == struct.pack("<BI", 1, zlib.crc32(name)):
            return field[9:] or name, False
    return name, False


def _fields(extra: bytes | bytearray) -> Iterator[tuple[int, bytes]]:
    """Each extra field, whole, with its kind."""
    at = 0
    while at < len(extra):
        size = 4 + int.from_bytes(extra[at + 2 : at + 4], "little")
        yield int.from_bytes(extra[at : at + 2], "little"), bytes(extra[at : at + size])
        at += size


def _obstacle(entry: zipfile.ZipInfo) -> str | None:
    if entry.flag_bits & _IS_ENCRYPTED:
        return "it is encrypted"
    # zipfile unpacks the other methods without a bound on memory.
    is_usual = entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    return None if is_usual else "it is packed by another method than deflate"


def _put(record: bytearray, place: slice, number: int) -> None:
    size = len(record[place])
    if not 0 <= number < 256**size - 1:
        raise refusal("it would outgrow the 4 GB of its form of zip; unpack it first")
    record[place] = number.to_bytes(size, "little")


def _add(record: bytearray, place: slice, shift: int) -> None:
    _put(record, place, int.from_bytes(record[place], "little") + shift)


def _moved_ends(ends: bytearray, shift: int, growth: int) -> bytes:
    """The records after the directory say where it is, how large, and where one another are."""
    at = 0
    if ends.startswith(_END64):
        _add(ends, slice(40, 48), growth)
        _add(ends, slice(48, 56), shift)
        at = 12 + int.from_bytes(ends[4:12], "little")
    if ends.startswith(_LOCATOR64, at):
        _add(ends, slice(at + 8, at + 16), shift + growth)
        at += 20
    if not ends.startswith(_END, at):
        raise zipfile.BadZipFile("something unknown follows its directory")
    for place, change in ((at + 12, growth), (at + 16, shift)):
        if struct.unpack_from("<I", ends, place)[0] != _IN_ZIP64:
            _add(ends, slice(place, place + 4), change)
    return bytes(ends)
