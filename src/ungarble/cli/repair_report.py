"""What `repair` prints about a text: its diagnosis as fields, and its changes as a diff."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from ungarble.display import escape

if TYPE_CHECKING:
    from ungarble.mojibake.diagnosis import Diagnosis


def as_fields(diagnosis: Diagnosis) -> dict[str, Any]:
    return {name: value for name, value in diagnosis.as_dict().items() if name != "text"}


def diff_lines(name: str, before: Iterable[str], after: Iterable[str]) -> Iterator[str]:
    """A unified diff without context. A repair never adds or removes a line."""
    heading = [f"--- {escape(name)}", f"+++ {escape(name)}"]
    for number, (old, new) in enumerate(zip(before, after, strict=True), 1):
        if old != new:
            yield from (*heading, f"@@ -{number} +{number} @@", f"-{old}", f"+{new}")
            heading = []
