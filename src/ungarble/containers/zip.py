"""zip. Members that stay, and all names, extra fields and comments, are copied byte for byte.

The records are those of PKWARE's APPNOTE, sections 4.3.7 to 4.3.16 and 4.5.3.
"""

from __future__ import annotations

import re
import struct
import zipfile
import zlib
from collections.abc import Generator, Iterator, Mapping
from functools import partial
from tempfile import SpooledTemporaryFile

from ungarble.containers.container import CHUNK, Container, Content, Form, Member, refusal

ZIP64 = 0x0001  # an extra field
_IS_ENCRYPTED, _HAS_DESCRIPTOR = 1 << 0, 1 << 3  # among a member's flags
_IN_ZIP64 = 0xFFFFFFFF  # in place of a size or an offset
_END, _END64, _LOCATOR64 = b"PK\5\6", b"PK\6\6", b"PK\6\7"
_LOCAL_SIZE, _CENTRAL_SIZE = 30, 46
# Where the flags and the CRC stand in each kind of header. The two sizes follow the CRC.
_LOCAL_FIELDS, _CENTRAL_FIELDS = (6, 14), (8, 16)
_CENTRAL_OFFSET = 42
_SEALED_SUFFIXES = (".jar", ".apk", ".aab", ".whl", ".xpi", ".ipa", ".appx", ".msix", ".nupkg")
_SIGNATURE = (
    r"(?i)META-INF/(?:[^/]+\.SF|[^/]*signatures[^/]*\.xml)|[^/]+\.dist-info/RECORD"
    r"|_xmlsignatures/.+|\.signature\.p7s|AppxSignature\.p7x"
)


def fields(extra: bytes) -> Iterator[tuple[int, bytes]]:
    """Each extra field, whole, with its kind."""
    at = 0
    while at < len(extra):
        size = 4 + int.from_bytes(extra[at + 2 : at + 4], "little")
        yield int.from_bytes(extra[at : at + 2], "little"), extra[at : at + size]
        at += size


class Zip(Container):
    form = Form(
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
        is_signed = any(re.fullmatch(_SIGNATURE, entry.filename) for entry in entries)
        if is_signed or self._name.lower().endswith(_SEALED_SUFFIXES):
            self.seal = "it is a package whose signature or checksums are for these very bytes"
        return [
            Member(number, entry.filename, partial(archive.open, entry), _obstacle(entry))
            for number, entry in enumerate(entries)
            if not entry.filename.endswith("/") and entry.external_attr >> 28 != 0o12  # a link
        ]

    def rewritten(self, replaced: Mapping[int, Content]) -> Iterator[bytes]:
        entries, directory = self._entries, self._archive.start_dir
        order = sorted(range(len(entries)), key=lambda number: entries[number].header_offset)
        starts = [*(entries[number].header_offset for number in order), directory]
        shift, shifts, sums = 0, {}, {}
        with self._reading():
            yield from self._copied(0, starts[0])
            for number, start, end in zip(order, starts, starts[1:], strict=False):
                shifts[number] = shift
                if number in replaced:
                    size, sums[number] = yield from self._packed(entries[number], replaced[number])
                    shift += size - (end - start)
                else:
                    yield from self._copied(start, end)
            self._file.seek(directory)
            records = [self._header(_CENTRAL_SIZE, "<3H", 28) for _ in entries]
            ends = bytearray(self._file.read())
            for number, record in enumerate(records):
                places = _places(record, _CENTRAL_SIZE, 28, (24, 20, _CENTRAL_OFFSET))
                _add(record, places[2], shifts[number])
                if number in sums:
                    _describe(record, _CENTRAL_FIELDS, places, sums[number])
                yield bytes(record)
            yield _moved_ends(ends, shift)

    def _header(self, size: int, lengths: str, at: int) -> bytearray:
        header = self._file.read(size)
        return bytearray(header + self._file.read(sum(struct.unpack_from(lengths, header, at))))

    def _packed(
        self, entry: zipfile.ZipInfo, content: Content
    ) -> Generator[bytes, None, tuple[int, tuple[int, int, int]]]:
        """Returns how much it gave, and the CRC, the size and the packed size."""
        is_deflated = entry.compress_type == zipfile.ZIP_DEFLATED
        compressor, crc, size = zlib.compressobj(wbits=-zlib.MAX_WBITS), 0, 0
        with SpooledTemporaryFile(CHUNK) as packed:
            for chunk in content():
                crc, size = zlib.crc32(chunk, crc), size + len(chunk)
                packed.write(compressor.compress(chunk) if is_deflated else chunk)
            packed.write(compressor.flush() if is_deflated else b"")
            sums = crc, size, packed.tell()
            self._file.seek(entry.header_offset)
            header = self._header(_LOCAL_SIZE, "<2H", 26)
            _describe(header, _LOCAL_FIELDS, _places(header, _LOCAL_SIZE, 26, (22, 18)), sums)
            yield bytes(header)
            packed.seek(0)
            yield from iter(partial(packed.read, CHUNK), b"")
        return len(header) + sums[2], sums


def _obstacle(entry: zipfile.ZipInfo) -> str | None:
    if entry.flag_bits & _IS_ENCRYPTED:
        return "it is encrypted"
    # zipfile unpacks the other methods without a bound on memory.
    is_usual = entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    return None if is_usual else "it is packed by another method than deflate"


def _places(header: bytearray, size: int, lengths_at: int, offsets: tuple[int, ...]) -> list[slice]:
    """Where the numbers at these offsets really are: there, or in this order in an extra field."""
    name_size, extra_size = struct.unpack_from("<2H", header, lengths_at)
    at = size + name_size
    for kind, field in fields(bytes(header[at : at + extra_size])):
        if kind == ZIP64:
            break
        at += len(field)
    places, at = [], at + 4
    for offset in offsets:
        is_wide = struct.unpack_from("<I", header, offset)[0] == _IN_ZIP64
        places.append(slice(at, at + 8) if is_wide else slice(offset, offset + 4))
        at += 8 * is_wide
    return places


def _put(record: bytearray, place: slice, number: int) -> None:
    size = len(record[place])
    if not 0 <= number < 256**size - 1:
        raise refusal("it would outgrow the 4 GB of its form of zip; unpack it first")
    record[place] = number.to_bytes(size, "little")


def _add(record: bytearray, place: slice, shift: int) -> None:
    _put(record, place, int.from_bytes(record[place], "little") + shift)


def _describe(
    header: bytearray, at: tuple[int, int], places: list[slice], sums: tuple[int, int, int]
) -> None:
    header[at[0]] &= ~_HAS_DESCRIPTOR
    struct.pack_into("<I", header, at[1], sums[0])
    _put(header, places[0], sums[1])
    _put(header, places[1], sums[2])


def _moved_ends(ends: bytearray, shift: int) -> bytes:
    """The records after the directory say where it is, and where one another are."""
    at = 0
    if ends.startswith(_END64):
        _add(ends, slice(48, 56), shift)
        at = 12 + int.from_bytes(ends[4:12], "little")
    if ends.startswith(_LOCATOR64, at):
        _add(ends, slice(at + 8, at + 16), shift)
        at += 20
    if not ends.startswith(_END, at):
        raise zipfile.BadZipFile("something unknown follows its directory")
    if struct.unpack_from("<I", ends, at + 16)[0] != _IN_ZIP64:
        _add(ends, slice(at + 16, at + 20), shift)
    return bytes(ends)
