"""Parquet, one row group at a time. The schema, the groups and their compression stay."""

from __future__ import annotations

from collections.abc import Iterator
from importlib import import_module
from typing import Any

from ungarble.containers.container import refusal, span
from ungarble.tables.table import BATCH, Column, Mend, Table, Unsafe, may_be_garbled


class Parquet(Table):
    def read(self, mend: Mend) -> None:
        try:
            self._arrow, parquet = import_module("pyarrow"), import_module("pyarrow.parquet")
        except ImportError:
            advice = 'in the checkout of ungarble, run: pip install ".[parquet]"'
            raise refusal(f"Parquet needs an extra; {advice}") from None
        self._mend, self._new = mend, self._spool()
        try:
            source = parquet.ParquetFile(self._file)
            groups = list(map(source.metadata.row_group, range(source.num_row_groups)))
            self._budget.spend(sum(group.total_byte_size for group in groups))
            schema = source.schema_arrow
            with parquet.ParquetWriter(self._new, schema, **_form_of(source)) as writer:
                for number in range(len(groups)):
                    group = source.read_row_group(number)
                    columns = [
                        self._arrow.chunked_array(
                            [self._mended(chunk, field.name) for chunk in column.chunks], field.type
                        )
                        for field, column in zip(schema, group.columns, strict=True)
                    ]
                    mended = self._arrow.Table.from_arrays(columns, schema=schema)
                    writer.write_table(mended, max(len(group), 1))
            self._is_faithful = _types(parquet.ParquetFile(self._new)) == _types(source)
        except (self._arrow.ArrowException, OSError, UnicodeDecodeError) as error:
            if getattr(error, "errno", None):
                raise
            raise refusal(f"cannot read this Parquet file ({str(error).strip()})") from None

    def rewritten(self) -> Iterator[bytes]:
        if not self._is_faithful:
            raise Unsafe("pyarrow would write one of its types otherwise; use repair_many on it")
        return span(self._new)

    def _mended(self, array: Any, name: str) -> Any:
        arrow, kind = self._arrow, array.type
        types = arrow.types
        if types.is_string(kind) or types.is_large_string(kind) or str(kind) == "string_view":
            starts = range(0, len(array), BATCH)
            parts = [self._strings(array.slice(start, BATCH), name) for start in starts]
            return arrow.concat_arrays(parts) if parts else array
        if types.is_dictionary(kind):
            values = self._mended(array.dictionary, name)
            distinct = values.dictionary_encode()  # two values may have become one
            indices = distinct.indices.take(array.indices).cast(kind.index_type)
            return type(array).from_arrays(indices, distinct.dictionary, ordered=kind.ordered)
        if types.is_struct(kind):
            members = [self._mended(array.field(n), f"{name}.{f.name}") for n, f in enumerate(kind)]
            return type(array).from_arrays(members, fields=list(kind), mask=array.is_null())
        if types.is_list(kind) or types.is_large_list(kind) or types.is_map(kind):
            values, own = self._mended(array.values, name), array.buffers()[:2]
            return arrow.Array.from_buffers(kind, len(array), own, -1, array.offset, [values])
        return array

    def _strings(self, array: Any, name: str) -> Any:
        """They are read as bytes, since a writer may have put any there."""
        cells = array.cast(self._arrow.large_binary()).to_pylist()
        wanted = [cell for cell in cells if cell and may_be_garbled(cell, self._mend.escapes)]
        changes = self._mend(Column("", name), wanted)
        if not changes:
            return array
        self.is_changed = True
        mended = self._arrow.array([changes.get(cell, cell) for cell in cells], "large_binary")
        return mended.view("large_string").cast(array.type)


def _types(file: Any) -> list[tuple[str, int, int]]:
    return [
        (str(c.logical_type), c.max_definition_level, c.max_repetition_level) for c in file.schema
    ]


def _form_of(source: Any) -> dict[str, Any]:
    metadata, stored = source.metadata, [column.physical_type for column in source.schema]
    form = {
        "use_deprecated_int96_timestamps": "INT96" in stored,
        "use_compliant_nested_type": not any(".list.item" in c.path for c in source.schema),
    }
    if metadata.num_row_groups and stored:
        codec = metadata.row_group(0).column(0).compression
        return form | {"compression": {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}.get(codec, codec)}
    return form
