"""SQLite. A copy is made by the backup call, changed in one transaction, and checked."""

from __future__ import annotations

import errno
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from ungarble.containers.container import refusal, span
from ungarble.tables.table import BATCH, Column, Escapes, Mend, Table, Unsafe, may_be_garbled

_FULL_TEXT = r"(?is)\busing\s+[\"'`]?fts[345]\b"
_CONTENTLESS = r"(?i)\bcontent\s*=\s*(?:''|\"\")"
_BATCH_BYTES = 4 << 20


class Sqlite(Table):
    def check_idle(self) -> None:
        if self._has_log():
            advice = "stop what uses it, or open and close it once with sqlite3"
            raise OSError(errno.EBUSY, f"the database is in use, or was not closed; {advice}")

    def _has_log(self) -> bool:
        """Every open connection keeps the write-ahead log, and a transaction its journal."""
        if self._path is None:
            return False
        path = os.path.realpath(self._path)
        if os.path.isfile(journal := f"{path}-journal"):
            with open(journal, "rb") as file:
                if any(file.read(8)):  # one that is kept for reuse is empty, or zeroed
                    return True
        return os.path.exists(f"{path}-wal")

    def read(self, mend: Mend) -> None:
        folder = self._held.enter_context(TemporaryDirectory())
        self._copy = os.path.join(folder, "copy")
        if (path := self._path) is None:
            with open(path := os.path.join(folder, "original"), "wb") as file:
                file.writelines(span(self._file))
        # Even a reader would leave a log beside a database that has none.
        options = "?mode=ro" + "&immutable=1" * (not self._has_log())
        # SQLite takes a Windows share only as a part of the path, and not as the host.
        address = re.sub("^file://(?!/)", "file:////", Path(path).absolute().as_uri()) + options
        try:
            with closing(sqlite3.connect(self._copy, isolation_level=None)) as self._db:
                with closing(sqlite3.connect(address, uri=True, timeout=1)) as original:
                    original.execute("BEGIN")  # the backup alone would wait for a lock for ever
                    original.execute("SELECT count(*) FROM sqlite_master").fetchall()
                    original.backup(self._db)
                self._mend_all(mend)
        except (sqlite3.Error, UnicodeDecodeError) as error:
            advice = "try `sqlite3 FILE .dump`, and mend that"
            raise refusal(f"cannot work on this database ({error}); {advice}") from None

    def rewritten(self) -> Iterator[bytes]:
        # It is closed before its folder goes, which Windows would refuse.
        return span(self._held.enter_context(open(self._copy, "rb")))

    def _mend_all(self, mend: Mend) -> None:
        run = self._db.execute
        for setting in ("trusted_schema", "foreign_keys", "synchronous"):
            run(f"PRAGMA {setting} = OFF")
        schema = run("SELECT type, name, sql FROM sqlite_master ORDER BY rowid").fetchall()
        tables = {name: sql for kind, name, sql in schema if kind == "table"}
        triggers = {name: sql for kind, name, sql in schema if kind == "trigger"}
        virtual = [name for name, sql in tables.items() if re.match(r"(?i)create\s+virtual", sql)]
        indexes = [name for name in virtual if re.search(_FULL_TEXT, tables[name])]
        orphans = self._orphans()
        run("BEGIN")
        run("CREATE TEMP TABLE ungarble_changes (old BLOB PRIMARY KEY, new TEXT)")
        # Mending is no event of the application's: it must set no time, and log nothing.
        for name in triggers:
            run(f"DROP TRIGGER {_quoted(name)}")
        for name in tables:
            owner = next((each for each in virtual if _is_shadow(name, each)), None)
            is_content = owner in indexes and name == f"{owner}_content"
            if is_content or not (owner or name in virtual or name.startswith("sqlite_")):
                for _, column, *_ in run(f"PRAGMA table_info({_quoted(name)})").fetchall():
                    self._mend_column(Column(name, column), mend)
        if not self.is_changed:
            return
        for name in indexes:
            if re.search(_CONTENTLESS, tables[name]):
                self.notes.append(f"the full-text index {name} keeps no text: fill it again")
            else:
                run(f"INSERT INTO {_quoted(name)} ({_quoted(name)}) VALUES ('rebuild')")
        for sql in triggers.values():
            run(sql)
        run("COMMIT")
        if self._orphans() > orphans:
            raise Unsafe("mended keys would no longer match their foreign keys; give -f")
        if (verdict := run("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(verdict)

    def _orphans(self) -> int:
        try:
            return sum(1 for _ in self._db.execute("PRAGMA foreign_key_check"))
        except sqlite3.OperationalError:  # a key that names no index was never enforced
            return 0

    def _mend_column(self, column: Column, mend: Mend) -> None:
        db, table, name = self._db, f"main.{_quoted(column.table)}", _quoted(column.name)
        stored, is_text = f"CAST({name} AS BLOB)", f"typeof({name}) = 'text'"
        has_changes = False
        query = f"SELECT {name}, {stored} FROM {table} WHERE {is_text}"
        for batch in self._batches(query, mend.escapes):
            changes = [(batch[old], new.decode()) for old, new in mend(column, [*batch]).items()]
            db.executemany("INSERT OR IGNORE INTO ungarble_changes VALUES (?, ?)", changes)
            has_changes |= bool(changes)
        if not has_changes:
            return
        try:
            # Without OR ABORT, a key's own ON CONFLICT REPLACE would delete a row.
            db.execute(
                f"UPDATE OR ABORT {table} AS t SET {name} = (SELECT c.new FROM ungarble_changes c"
                f" WHERE c.old = CAST(t.{name} AS BLOB))"
                f" WHERE {is_text} AND {stored} IN (SELECT old FROM ungarble_changes)"
            )
        except sqlite3.IntegrityError as error:
            raise Unsafe(
                f"mended, {column} would break a rule ({error}); settle those rows"
            ) from None
        db.execute("DELETE FROM ungarble_changes")
        self.is_changed = True

    def _batches(self, query: str, escapes: Escapes | None) -> Iterator[dict[bytes, bytes]]:
        """Cells with their stored bytes, which differ in a database of UTF-16."""
        self._db.text_factory = bytes
        batch, size = {}, 0
        for cell, stored in self._db.execute(query):
            if may_be_garbled(cell, escapes):
                batch[cell], size = stored, size + len(cell)
                if len(batch) == BATCH or size > _BATCH_BYTES:
                    yield batch
                    batch, size = {}, 0
        self._db.text_factory = str
        if batch:
            yield batch


def _is_shadow(name: str, owner: str) -> bool:
    """The tables in which the full-text and R-tree modules keep their data."""
    parts = "content|data|idx|docsize|config|segments|segdir|stat|node|rowid|parent"
    return re.fullmatch(f"{re.escape(owner)}_(?:{parts})", name) is not None


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
