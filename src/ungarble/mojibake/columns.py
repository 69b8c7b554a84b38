"""`repair_many`: many short strings from one source, weighed together and changed one by one."""

from __future__ import annotations

import sys
from collections import Counter
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypedDict, overload

from ungarble.detection.columns import in_kind, is_missing, listed
from ungarble.mojibake.arrow import SAMPLE, Strings
from ungarble.mojibake.repairing import add_distinct, hints_for, put_repairs, repairs_of

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Unpack

    from ungarble.detection.columns import LibraryColumn
    from ungarble.mojibake.hints import RepairHints

    class RepairOptions(TypedDict, total=False):
        language: str | None
        encodings: Iterable[str] | None
        unescape: bool
        chain: Iterable[tuple[str, str]] | None


# A column is taken in slices of so many cells, until there are so many distinct values to weigh.
SLICE, BATCH, MOST_SLICES = 1 << 14, 1 << 15, 64
# A column of so few values has little evidence but their copies, of which so many are weighed.
FEW_VALUES, MOST_COUNTED, MOST_COPIES = 8, 500, 16


@overload
def repair_many(values: LibraryColumn, **options: Unpack[RepairOptions]) -> LibraryColumn: ...
@overload
def repair_many(values: Iterable[str], **options: Unpack[RepairOptions]) -> list[str]: ...
@overload
def repair_many(
    values: Iterable[str | None], **options: Unpack[RepairOptions]
) -> list[str | None]: ...
@overload
def repair_many(
    values: Iterable[str | float | None], **options: Unpack[RepairOptions]
) -> list[str | float | None]: ...
def repair_many(
    values: object,
    *,
    language: str | None = None,
    encodings: Iterable[str] | None = None,
    unescape: bool = False,
    chain: Iterable[tuple[str, str]] | None = None,
) -> object:
    """As `repair` for each value of a column, with the evidence of the others.

    None and NaN pass through. A pandas or polars Series or an Arrow array comes back as its own
    kind; any other iterable gives a list.
    """
    hints = hints_for(language, encodings, unescape, chain)
    if (repaired := _in_own_buffers(values, hints)) is not None:
        return repaired
    cells = listed(values, "repair")
    starts = range(0, len(cells), SLICE)
    slices = ((start, cells[start : start + SLICE]) for start in starts)
    for start, old, repairs in _weighed(slices, hints):
        put_repairs(cells, start, len(old), repairs)
    return in_kind(cells, values, keeps_type=True)


def _weighed(
    slices: Iterable[tuple[Any, list[Any]]], hints: RepairHints
) -> Iterator[tuple[Any, list[Any], dict[str, str]]]:
    """Each slice, with the repairs of its values. The last is never weighed alone."""
    held: list[tuple[Any, list[Any]]] = []
    distinct: dict[Any, None] = {}
    for place, cells in slices:
        is_full = len(distinct) >= BATCH or len(held) >= MOST_SLICES
        if is_full and len(cells) > SAMPLE:
            changed = repairs_of(_to_weigh(distinct, held), hints)
            yield from ((*each, changed) for each in held)
            held, distinct = [], {}
        held.append((place, cells))
        add_distinct(cells, distinct, is_missing)
    changed = repairs_of(_to_weigh(distinct, held), hints)
    yield from ((*each, changed) for each in held)


def _to_weigh(distinct: dict[Any, None], held: list[tuple[Any, list[Any]]]) -> list[str]:
    if len(distinct) > FEW_VALUES:
        return list(distinct)
    counts = Counter(cell for _, cells in held for cell in cells[:MOST_COUNTED])
    return [text for text in distinct for _ in range(min(counts[text] or 1, MOST_COPIES))]


def _in_own_buffers(values: Any, hints: RepairHints) -> Any:
    """None unless the column holds its strings as Arrow does."""
    pandas, polars, arrow = map(sys.modules.get, ("pandas", "polars", "pyarrow"))
    if polars and isinstance(values, polars.Series):
        if values.dtype != polars.String or not len(values) or not find_spec("pyarrow"):
            return None
        slices = (values.slice(at, BATCH).to_arrow() for at in range(0, len(values), BATCH))
        return polars.concat([polars.Series(values.name, each) for each in _mended(slices, hints)])
    if arrow and pandas and isinstance(values, pandas.Series):
        if not isinstance(values.array, pandas.arrays.ArrowExtensionArray):
            return None
        if (made := _in_own_buffers(arrow.array(values.array), hints)) is None:
            return None
        return pandas.Series(made, index=values.index, dtype=values.dtype, name=values.name)
    if not (arrow and isinstance(values, arrow.Array | arrow.ChunkedArray) and len(values)):
        return None
    if values.type == arrow.string_view():
        return _in_own_buffers(values.cast(arrow.large_string()), hints).cast(values.type)
    if values.type not in (arrow.string(), arrow.large_string()):
        return None
    mended = list(_mended(filter(len, getattr(values, "chunks", [values])), hints))
    return arrow.chunked_array(mended) if hasattr(values, "chunks") else mended[0]


def _mended(arrays: Iterable[Any], hints: RepairHints) -> Iterator[Any]:
    """Arrow arrays of strings, with their repairs."""
    pyarrow = import_module("pyarrow")

    def slices(array: Any) -> Iterator[tuple[Any, list[Any]]]:
        offsets, data = (memoryview(each or b"").cast("B") for each in array.buffers()[1:])
        width = 8 if array.type == pyarrow.large_string() else 4
        offsets = offsets[width * array.offset : width * (array.offset + len(array) + 1)]
        strings = Strings(offsets, data, width == 8)
        for first in range(0, len(array), SLICE):
            numbers, texts = strings.pick(hints.screen, first, SLICE)
            yield (array, strings, numbers, first + SLICE >= len(array)), texts

    for place, texts, repairs in _weighed(
        (each for array in arrays for each in slices(array)), hints
    ):
        array, strings, numbers, is_last = place
        strings.replace(numbers, texts, repairs)
        if is_last and strings.changes:
            nulls = array.buffers()[0] and array.buffers()[0][array.offset // 8 :]
            buffers = [nulls, *map(pyarrow.py_buffer, strings.copy(array.offset % 8))]
            yield pyarrow.Array.from_buffers(array.type, len(array), buffers, -1, array.offset % 8)
        elif is_last:
            yield array
