"""`repair_many`: many short strings from one source, weighed together and changed one by one."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.util import find_spec
from itertools import compress
from typing import TYPE_CHECKING, Any

from ungarble.detection.columns import in_kind, is_missing, listed
from ungarble.mojibake.repairing import hints_for, not_text, undo_all
from ungarble.mojibake.screening import FAINT, PLAIN, SUSPECT, grade_cells

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from ungarble.mojibake.hints import Hints

# A column is taken in slices of so many cells, until there are as many distinct values to weigh.
SLICE = 1 << 15
MOST_SLICES = 32
# With a smaller share of suspects among the cells outside ASCII, and of faint ones, a sample of
# the others stands for them all: so many, and some for each suspect.
FEW_SUSPECTS, FEW_FAINT = 0.05, 0.2
SAMPLE, FOR_A_SUSPECT = 200, 2


def repair_many(
    values: Iterable[Any],
    *,
    language: str | None = None,
    encodings: Iterable[str] | None = None,
    unescape: bool = False,
    chain: Iterable[tuple[str, str]] | None = None,
) -> Any:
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
    for start, old, changed in _weighed(slices, hints):
        if changed:
            cells[start : start + SLICE] = map(changed.get, old, old)
    return in_kind(cells, values, keeps_type=True)


def _weighed(
    slices: Iterable[tuple[Any, list[Any]]], hints: Hints
) -> Iterator[tuple[Any, list[Any], dict[str, str]]]:
    """Each slice, with the repairs of its values. The last is never weighed alone."""
    held: list[tuple[Any, list[Any]]] = []
    distinct: dict[Any, None] = {}
    for place, cells in slices:
        is_full = len(distinct) >= SLICE or len(held) >= MOST_SLICES
        if is_full and len(cells) > SAMPLE:
            changed = _repairs(distinct, hints)
            yield from ((*each, changed) for each in held)
            held, distinct = [], {}
        held.append((place, cells))
        if set(map(type, cells)) != {str}:
            for cell in cells:
                if not (isinstance(cell, str) or is_missing(cell)):
                    raise not_text(cell)
            cells = [cell for cell in cells if isinstance(cell, str)]
        distinct |= dict.fromkeys(cells)
    changed = _repairs(distinct, hints)
    yield from ((*each, changed) for each in held)


def _repairs(distinct: Iterable[str], hints: Hints) -> dict[str, str]:
    old = list(distinct)
    new = undo_all(old, hints, None)
    return (
        {} if new is old else dict(compress(zip(old, new, strict=True), map(str.__ne__, old, new)))
    )


def _in_own_buffers(values: Any, hints: Hints) -> Any:
    """None unless the column holds its strings as Arrow does."""
    pandas, polars, arrow = map(sys.modules.get, ("pandas", "polars", "pyarrow"))
    if polars and isinstance(values, polars.Series):
        if values.dtype != polars.String or not len(values) or not find_spec("pyarrow"):
            return None
        slices = (values.slice(at, SLICE).to_arrow() for at in range(0, len(values), SLICE))
        return polars.concat([polars.Series(values.name, each) for each in _mended(slices, hints)])
    if arrow and pandas and isinstance(values, pandas.Series):
        if not isinstance(values.array, pandas.arrays.ArrowExtensionArray):
            return None
        if (made := _in_own_buffers(arrow.array(values.array), hints)) is None:
            return None
        return pandas.Series(made, index=values.index, dtype=values.dtype, name=values.name)
    if not (arrow and isinstance(values, arrow.Array | arrow.ChunkedArray) and len(values)):
        return None
    if values.type not in (arrow.string(), arrow.large_string(), arrow.string_view()):
        return None
    chunks = getattr(values, "chunks", [values])
    slices = (each.slice(at, SLICE) for each in chunks for at in range(0, len(each), SLICE))
    mended = list(_mended(slices, hints))
    return arrow.chunked_array(mended) if hasattr(values, "chunks") else arrow.concat_arrays(mended)


def _mended(slices: Iterable[Any], hints: Hints) -> Iterator[Any]:
    """Arrow arrays of strings. Only the cells that call for it become Python's strings."""
    pyarrow, compute = import_module("pyarrow"), import_module("pyarrow.compute")

    def picked(given: Any) -> tuple[Any, list[Any]]:
        array = given.cast(pyarrow.large_string())
        _, offsets, data = array.buffers()
        ends = memoryview(offsets).cast("B")[8 * array.offset : 8 * (array.offset + len(array) + 1)]
        picks = _picks(grade_cells(ends, memoryview(data or b"").cast("B"), hints), hints)
        mask = pyarrow.Array.from_buffers(
            pyarrow.uint8(), len(array), [None, pyarrow.py_buffer(picks)]
        )
        mask = mask.cast(pyarrow.bool_())
        return (given, mask), array.filter(mask).to_pylist()

    for (given, mask), old, changed in _weighed(map(picked, slices), hints):
        if changed.keys().isdisjoint(old):
            yield given
        else:
            kind = pyarrow.large_string()
            new = pyarrow.array(map(changed.get, old, old), kind, size=len(old))
            yield compute.replace_with_mask(given.cast(kind), mask, new).cast(given.type)


def _picks(grades: bytearray, hints: Hints) -> bytearray:
    """1 for each cell to weigh, else 0."""
    if hints.unescapes:
        return bytearray(b"\1" * len(grades))
    plain, faint, suspects = map(grades.count, (PLAIN, FAINT, SUSPECT))
    marked = plain + faint + suspects
    step = marked // (SAMPLE + FOR_A_SUSPECT * suspects)
    is_rife = suspects > FEW_SUSPECTS * marked or faint + suspects > FEW_FAINT * marked
    every = grades.translate(bytes([0, 1, 1, 1]).ljust(256))
    if is_rife or step < 2 or hints.is_given or hints.chain is not None:
        return every
    picks = grades.translate(bytes([0, 0, 0, 1]).ljust(256))
    picks[::step] = every[::step]
    return picks
