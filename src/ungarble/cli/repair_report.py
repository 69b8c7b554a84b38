"""What the forms of `repair` share: its hints, a diagnosis as fields, and changes as a diff."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from ungarble.display import escape

if TYPE_CHECKING:
    from ungarble.mojibake.diagnosis import Diagnosis


def repair_hints(given: dict[str, Any]) -> dict[str, Any]:
    """From those of detection. Mojibake of UTF-8 is always looked for."""
    encodings = given.get("encodings")
    return {"language": given.get("language"), "encodings": encodings and [*encodings, "utf-8"]}


def as_fields(diagnosis: Diagnosis) -> dict[str, Any]:
    return {name: value for name, value in diagnosis.as_dict().items() if name != "text"}


def diff_lines(name: str, before: Iterable[str], after: Iterable[str]) -> Iterator[str]:
    """A unified diff without context. Only a repair of UTF-16 can add lines."""
    heading = [f"--- {escape(name)}", f"+++ {escape(name)}"]
    for number, (old, new) in enumerate(zip_longest(before, after, fillvalue=""), 1):
        if old != new:
            yield from (*heading, f"@@ -{number} +{number} @@", f"-{old}", f"+{new}")
            heading = []
