"""The folder of `pg_dump -Fd`: a table of contents, which names the encoding of every other file.

The layout is that of ReadHead and ReadToc in PostgreSQL's pg_backup_archiver.c.
"""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from typing import IO, NamedTuple

from ungarble.containers.container import Budget
from ungarble.declared import directives
from ungarble.tables import AS_PLAIN, CONTENTS, schema
from ungarble.tables.dialects import Statement
from ungarble.tables.dump import Dump
from ungarble.tables.table import Column, Mend, Table, Unsafe
from ungarble.transcode.edits import spliced

_VERSIONS = range(12, 17)  # PostgreSQL 9.0 to 18
_WITH_ACCESS_METHOD, _WITH_COMPRESSION_BYTE, _WITH_KIND = 14, 15, 16
_DATE_NUMBERS = 7


class _Text(NamedTuple):
    start: int
    end: int
    value: bytes


class _Entry(NamedTuple):
    kind: bytes
    statements: list[_Text]
    names: list[_Text]
    file: str


class Contents(Table):
    def __init__(self, file: IO[bytes], path: str | None, budget: Budget) -> None:
        super().__init__(file, path, budget)
        self._data = data = file.read()
        if len(data) < 12 or data[6] not in _VERSIONS:
            raise Unsafe(f"its version of the format is unknown; {AS_PLAIN}")
        self._version, self._size, self._at = data[6], data[8], 11
        if self._version >= _WITH_COMPRESSION_BYTE:
            self._at += 1
        for _ in range(_DATE_NUMBERS + (self._version < _WITH_COMPRESSION_BYTE)):
            self._number()
        self._database, _, _ = self._texts(3)
        self._entries = [self._entry() for _ in range(self._number())]
        settings = b"".join(e.statements[0].value for e in self._entries if e.kind == b"ENCODING")
        named = next((each.named for each in directives.find(settings, directives.SQL)), None)
        self.client = named.charset.name if named else None
        self.copies = {
            e.file: e.statements[2].value for e in self._entries if e.kind == b"TABLE DATA"
        }
        """The COPY statement for each file of rows, by its name when not compressed."""

    def _number(self) -> int:
        start, self._at = self._at, self._at + 1 + self._size
        if self._at > len(self._data):
            raise Unsafe(f"its {CONTENTS} is cut short; make the dump again")
        number = int.from_bytes(self._data[start + 1 : self._at], "little")
        return -number if self._data[start] else number

    def _texts(self, count: int) -> list[_Text]:
        texts = []
        for _ in range(count):
            start, size = self._at, max(self._number(), 0)
            self._at += size
            texts.append(_Text(start, self._at, self._data[self._at - size : self._at]))
        return texts

    def _entry(self) -> _Entry:
        self._number(), self._number()
        _, _, tag, kind = self._texts(4)
        self._number()
        statements = self._texts(3)
        names = [tag, *self._texts(2 + (self._version >= _WITH_ACCESS_METHOD))]
        if self._version >= _WITH_KIND:
            self._number()
        names.append(self._texts(2)[0])
        while self._texts(1)[0].value:  # what it depends on
            pass
        file = self._texts(1)[0].value.decode(errors="replace")
        return _Entry(kind.value, statements, names, file)

    def read(self, mend: Mend) -> None:
        names = [self._database, *(name for entry in self._entries for name in entry.names)]
        column = Column("", "(names)", self.client, is_name=True)
        known = mend(column, [name.value for name in names if not name.value.isascii()])
        new = [(name, known.get(name.value, name.value)) for name in names]
        for entry in self._entries:
            for text in entry.statements:
                sql = text.value
                if entry.kind == b"ENCODING" and sql:
                    sql = b"SET client_encoding = 'UTF8';\n"
                elif not sql.isascii():
                    with Dump(io.BytesIO(sql), None, self._budget, client=self.client) as dump:
                        dump.read(mend)
                        sql = b"".join(dump.rewritten())
                if entry.kind == b"DATABASE":
                    sql = schema.in_utf8(Statement(sql, b""))
                new.append((text, sql))
        self._changes = [
            (old.start, old.end, b"\0" + len(value).to_bytes(self._size, "little") + value)
            for old, value in new
            if value != old.value
        ]
        self.is_changed = bool(self._changes)

    def rewritten(self) -> Iterator[bytes]:
        yield spliced(self._data, self._changes)


class Rows(Dump):
    """One of the folder's files of rows."""

    def __init__(
        self, file: IO[bytes], path: str | None, budget: Budget, client: str | None, copy: bytes
    ) -> None:
        super().__init__(file, path, budget, "postgresql", client)
        self._statement_of_copy = copy

    def read(self, mend: Mend) -> None:
        found = re.match(rb"COPY (%s) ?(.*) FROM" % schema.QUALIFIED, self._statement_of_copy)
        if found is None:  # it was dumped with --inserts
            return super().read(mend)
        columns = [schema.unquoted(name) for name in re.findall(schema.NAME, found[2])]
        return self.read_copy(mend, schema.unquoted(found[1]), columns)
