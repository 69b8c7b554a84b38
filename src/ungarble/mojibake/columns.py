"""`repair_many`: many short strings from one source, weighed together and changed one by one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ungarble.detection.columns import in_kind, is_missing, listed
from ungarble.mojibake.repairing import hints_for, not_text, undo_all

if TYPE_CHECKING:
    from collections.abc import Iterable


def repair_many(
    values: Iterable[Any], *, language: str | None = None, encodings: Iterable[str] | None = None
) -> Any:
    """As `repair` for each value of a column, with the evidence of the others.

    None and NaN pass through. A pandas or polars Series or an Arrow array comes back as its own
    kind; any other iterable gives a list.
    """
    hints, cells = hints_for(language, encodings), listed(values, "repair")
    texts = [cell for cell in cells if isinstance(cell, str)]
    if len(texts) < len(cells):
        for cell in cells:
            if not (isinstance(cell, str) or is_missing(cell)):
                raise not_text(cell)
    distinct = list(dict.fromkeys(texts))
    repaired = undo_all(distinct, hints, None)
    if len(distinct) < len(cells):
        new = dict(zip(distinct, repaired, strict=True))
        repaired = [new[cell] if isinstance(cell, str) else cell for cell in cells]
    return in_kind(repaired, values, keeps_type=True)
