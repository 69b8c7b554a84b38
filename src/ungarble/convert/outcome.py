"""What became of one input."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

Status = Literal["converted", "unchanged", "binary", "skipped", "doubtful", "lossy", "failed"]

INSIDE = "--inside"  # the remedy of a container or a table that stayed shut
NEEDS_ATTENTION = ("doubtful", "lossy", "failed")


class OfferedReading(NamedTuple):
    """One way to read a doubtful input, shown at a place where it differs from its rivals."""

    encoding: str
    probability: float
    excerpt: str


class Outcome(NamedTuple):
    """In a dry run, what would have happened."""

    input: str
    status: Status
    encoding: str | None = None
    """What the input was read as."""
    confidence: float | None = None
    """None if the encoding was given."""
    output: str | None = None
    """The file that holds the result, if there is one."""
    backup: str | None = None
    relabelled: int = 0
    """How many of the document's declarations were rewritten."""
    substituted: int = 0
    """How many characters were replaced or dropped, as asked."""
    repaired: bool = False
    """Whether `edit` changed the text."""
    reason: str | None = None
    """Why it was not converted."""
    remedy: str | None = None
    """The flag that would settle it."""
    readings: tuple[OfferedReading, ...] = ()
    notes: tuple[str, ...] = ()
    lines: dict[str, list[tuple[int, int]]] | None = None
    """Of a mixed file: for each encoding, the first and last line of its first 1,000 runs."""
    sample: str | None = None
    """Some of the converted text, from its first line that is not ASCII."""
    parts: tuple[Outcome, ...] = ()
    """Of a container, its members. Of a table, the columns that change or cannot."""
    chain: str | None = None
    """Of a column: what had happened to it."""
    cells: int = 0
    """Of a column: how many change."""
    examples: tuple[tuple[str, str], ...] = ()
    """Of a part: some text, before and after."""

    @property
    def ok(self) -> bool:
        """False if the input still needs converting: all of it, or some parts of mail."""
        return self.status not in NEEDS_ATTENTION

    def as_dict(self) -> dict[str, Any]:
        """Every field, in types that JSON has."""
        return self._asdict() | {
            "readings": [reading._asdict() for reading in self.readings],
            "parts": [part.as_dict() for part in self.parts],
        }
