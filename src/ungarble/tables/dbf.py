"""dBASE tables, as in shapefiles: records of fixed width, and a .cpg that names the encoding."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from ungarble.charsets import labels
from ungarble.containers.container import CHUNK, refusal, span
from ungarble.declared.directives import CODE_PAGES
from ungarble.tables import beside
from ungarble.tables.table import Column, Mend, Table, Unsafe, may_be_garbled

_HEADER = struct.Struct("<B3xIHH")  # the version; records; the sizes of the header and a record
_BLOCK = 32  # the size of the header's start, and of each field's description
_VERSIONS = b"\x03\x30\x31\x32\x43\x63\x83\x8b\xcb\xf5\xfb"
_TABLE_FLAGS, _LANGUAGE_DRIVER = 28, 29
_HAS_INDEX = 1  # among the table's flags
_NAME, _TYPE, _OFFSET, _WIDTH, _FLAGS = slice(0, 11), 11, slice(12, 16), 16, 18
_IS_BINARY = 4  # among the flags of a FoxPro field
_WIDEST, _LONGEST_NAME, _LONGEST_RECORD = 254, 10, 0xFFFF
_DRIVERS = {
    0x01: 437, 0x02: 850, 0x03: 1252, 0x13: 932, 0x1F: 852, 0x26: 866, 0x4D: 936, 0x4E: 949,
    0x4F: 950, 0x50: 874, 0x57: 1252, 0x64: 852, 0x65: 866, 0x6A: 737, 0x6B: 857, 0x78: 950,
    0x79: 949, 0x7A: 936, 0x7B: 932, 0x7C: 874, 0x7D: 1255, 0x7E: 1256, 0xC8: 1250, 0xC9: 1251,
    0xCA: 1254, 0xCB: 1253, 0xCC: 1257,
}  # fmt: skip
_EXPORT = "export it with ogr2ogr to a GeoPackage or CSV, and mend that"


def is_dbf(head: bytes) -> bool:
    return len(head) > 2 * _BLOCK and head[0] in _VERSIONS and head[_BLOCK + _TYPE] in b"CNFDLMIBTY"


class _Field(NamedTuple):
    description: bytes
    start: int
    width: int
    is_text: bool

    @property
    def name(self) -> bytes:
        return self.description[_NAME].partition(b"\0")[0]


class Dbf(Table):
    def read(self, mend: Mend) -> None:
        self._read_header()
        declared = self._declared()
        names = [field.name for field in self._fields]
        self._names = mend(Column("", "(names)", declared), [n for n in names if not n.isascii()])
        self._widths = [field.width for field in self._fields]
        # The new cells, in the order of the records' batches and of the fields.
        self._new = self._spool()
        for records in self._batches():
            for number, field in enumerate(self._fields):
                if field.is_text:
                    cells = [cell.rstrip(b" \0") for cell in self._cells(records, field)]
                    name = self._names.get(field.name, field.name).decode(errors="replace")
                    wanted = [cell for cell in cells if may_be_garbled(cell, mend.escapes)]
                    changes = mend(Column("", name, declared), wanted)
                    self.is_changed |= bool(changes)
                    self._widths[number] = max([self._widths[number], *map(len, changes.values())])
                    for new in (changes.get(cell, b"") for cell in cells):
                        self._new.write(len(new).to_bytes(2, "little") + new)
                    if declared not in (None, "utf-8") and not all(map(bytes.isascii, wanted)):
                        self.is_changed = True  # if only in its label
        self.is_changed |= bool(self._names)
        self.companions = {".cpg": b"UTF-8"}

    def _read_header(self) -> None:
        version, self._count, size, self._size = _HEADER.unpack(self._file.read(_HEADER.size))
        self._header = header = b"".join(span(self._file, 0, size))
        self._is_foxpro = version in b"\x30\x31\x32"
        self._fields: list[_Field] = []
        start = 1  # after the mark of deletion
        for at in range(_BLOCK, len(header) - _BLOCK + 1, _BLOCK):
            if (each := header[at : at + _BLOCK]).startswith(b"\r"):
                break
            is_binary = self._is_foxpro and each[_FLAGS] & _IS_BINARY
            is_text = each[_TYPE] == ord("C") and not is_binary
            self._fields.append(_Field(each, start, each[_WIDTH], is_text))
            start += each[_WIDTH]
        self._end = size + self._count * self._size
        if start != self._size or self._file.seek(0, os.SEEK_END) < self._end:
            raise refusal("cannot read this DBF table (it is cut short, or its header is wrong)")

    def _declared(self) -> str | None:
        label = str(_DRIVERS.get(self._header[_LANGUAGE_DRIVER], ""))
        if self._path and os.path.isfile(cpg := beside(self._path, ".cpg")):
            with open(cpg, encoding="utf-8-sig", errors="replace") as file:
                label = file.read(_BLOCK).strip().upper().removeprefix("ANSI ") or label
        named = CODE_PAGES.read(label) or labels.exact(f"cp{label}") if label else None
        return named.name if named else None

    def _batches(self) -> Iterator[bytes]:
        step = CHUNK // self._size * self._size
        for at in range(len(self._header), self._end, step):
            yield b"".join(span(self._file, at, min(at + step, self._end)))

    def _cells(self, records: bytes, field: _Field) -> list[bytes]:
        return [
            records[at : at + field.width] for at in range(field.start, len(records), self._size)
        ]

    def rewritten(self) -> Iterator[bytes]:
        yield self._new_header()
        self._new.seek(0)
        read = self._new.read
        for records in self._batches():
            columns = [self._cells(records, _Field(b"", 0, 1, False))]
            for field, width in zip(self._fields, self._widths, strict=True):
                cells = self._cells(records, field)
                if field.is_text:
                    mended = (read(int.from_bytes(read(2), "little")) or cell for cell in cells)
                    cells = [cell.ljust(width) for cell in mended]
                columns.append(cells)
            yield b"".join(map(b"".join, zip(*columns, strict=True)))
        yield from span(self._file, self._end)

    def _new_header(self) -> bytes:
        header = bytearray(self._header)
        if any(field.description[_TYPE] in b"MVW" for field in self._fields):
            raise Unsafe(f"its memo fields are in another file, in the same encoding; {_EXPORT}")
        if header[_TABLE_FLAGS] & _HAS_INDEX:
            raise Unsafe(f"its index file holds the old bytes; {_EXPORT}")
        *starts, size = accumulate(self._widths, initial=1)
        for number, field in enumerate(self._fields):
            new, width = bytearray(field.description), self._widths[number]
            name = self._names.get(field.name, field.name)
            shown = name.decode(errors="replace")
            if width > max(_WIDEST, field.width) or size > _LONGEST_RECORD:
                raise Unsafe(f"in UTF-8, {shown} needs {width} bytes, of {_WIDEST}; {_EXPORT}")
            if name != field.name:
                if len(name) > _LONGEST_NAME:
                    raise Unsafe(f"in UTF-8, the name {shown} is over 10 bytes long; {_EXPORT}")
                new[_NAME] = name.ljust(_NAME.stop, b"\0")
            if self._is_foxpro:
                new[_OFFSET] = starts[number].to_bytes(4, "little")
            new[_WIDTH] = width
            header[_BLOCK * (number + 1) : _BLOCK * (number + 2)] = new
        header[_HEADER.size - 2 : _HEADER.size] = size.to_bytes(2, "little")
        header[_LANGUAGE_DRIVER] = 0  # there is none for UTF-8
        return bytes(header)
