"""Copy rows from JSON Lines to Parquet, in bounded memory."""

from collections.abc import Iterable, Iterator
from types import ModuleType
from typing import Any

from ungarble.corpus.layout import FIELDS, Folder, parse_row
from ungarble.corpus.shards import OnBytes
from ungarble.corpus.storage import extra

_ROW_GROUP_BYTES = 32 * 1024 * 1024


def library() -> ModuleType:
    extra("pyarrow.parquet", "parquet", "Parquet output")
    return extra("pyarrow", "parquet", "Parquet output")


def arrow_schema() -> Any:
    """The `pyarrow.Schema` of the rows, for readers that would guess it from the first few."""
    arrow = library()
    place = [("start", arrow.int64()), ("end", arrow.int64()), ("encoding", arrow.string())]
    return arrow.schema(
        (name, arrow.list_(arrow.struct(place)) if kind == "ranges" else arrow.type_for_alias(kind))
        for name, kind in FIELDS.items()
    )


def convert(rows: str, target: str, folder: Folder, on_bytes: OnBytes) -> None:
    arrow, schema = library(), arrow_schema()
    with (
        folder.open(rows) as source,
        folder.replacing(target) as file,
        arrow.parquet.ParquetWriter(file, schema, compression="zstd") as writer,
    ):
        while lines := list(_take(source)):
            writer.write_table(arrow.Table.from_pylist([*map(parse_row, lines)], schema))
            on_bytes(sum(map(len, lines)))


def _take(lines: Iterable[bytes]) -> Iterator[bytes]:
    size = 0
    for line in lines:
        yield line
        if (size := size + len(line)) >= _ROW_GROUP_BYTES:
            return
