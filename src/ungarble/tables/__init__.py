"""Files that hold columns of cells: SQL dumps, SQLite, DBF, spreadsheets and Parquet.

A table hands the cells of each column to a `mend`, and can be written again with what that gives
back. A format's module holds only its reading and writing, and loads only when one is met.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.tables.table import Table

PG_DUMP, CONTENTS = b"PGDMP\1", "toc.dat"  # how pg_dump's own formats begin, and their index
AS_PLAIN = "make a plain dump of it with `pg_restore -f dump.sql`, and mend that"
_SHEETS = (".xlsx", ".xlsm", ".xltx", ".xltm", ".ods", ".ots")


def is_in_dump_folder(path: str) -> bool:
    """Whether this is a file of `pg_dump -Fd`. Most names rule that out."""
    folder, name = os.path.split(path)
    if ".dat" not in name or not os.path.isfile(contents := os.path.join(folder, CONTENTS)):
        return False
    with open(contents, "rb") as file:
        return file.read(len(PG_DUMP)) == PG_DUMP


def beside(path: str, suffix: str) -> str:
    """The file of the same stem, in the letter case that it has or else in that of `path`."""
    stem, own = os.path.splitext(path)
    names = [stem + suffix, stem + suffix.upper()][:: -1 if own.isupper() else 1]
    return next(filter(os.path.exists, names), names[0])


def identify(name: str, head: bytes) -> type[Table] | None:
    """Any but a dump, which is text and is told by `dialects`."""
    if head.startswith(b"SQLite format 3\0"):
        from ungarble.tables.sqlite import Sqlite

        return Sqlite
    if head.startswith(b"PAR1\x15"):
        from ungarble.tables.parquet import Parquet

        return Parquet
    if head.startswith(b"PK\3\4") and name.lower().endswith(_SHEETS):
        from ungarble.tables.sheets import Workbook

        return Workbook
    if name[-4:].lower() == ".dbf":
        from ungarble.tables.dbf import Dbf, is_dbf

        return Dbf if is_dbf(head) else None
    return None
