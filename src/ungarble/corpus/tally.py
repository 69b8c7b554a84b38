"""What the report needs of any number of rows: counts, and a bounded list of the worst."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, Self

from ungarble.charsets.registry import BY_NAME, Charset
from ungarble.corpus import previews
from ungarble.corpus.layout import Row
from ungarble.detection.policy import DOUBTFUL_BELOW

# The gravest thing that can be said of a row, in the order in which the report lists them.
CONCERNS = ("doubtful", "failed", "damaged", "overruled", "binary", "fine")
# Rows kept for each concern, so that a flood of one kind cannot hide the others.
LISTED_PER_SHARD = 200
LISTED_PER_GROUP = 2000
# The longest address or message that a listed row keeps.
_MOST_CHARACTERS = 2000


def concern_of(row: Row) -> str:
    if row["error"] is not None:
        return "binary" if row["error_kind"] == "binary" else "failed"
    if row["confidence"] < DOUBTFUL_BELOW:
        return "doubtful"
    if _lost_places(row):
        return "damaged"
    return "overruled" if row["overruled"] else "fine"


def _lost_places(row: Row) -> int:
    return sum(place["encoding"] is None for place in row["damage"])


@dataclass
class Tally:
    """`counts` holds, for each topic, how many rows have each value."""

    counts: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    listed: dict[str, list[Row]] = field(default_factory=lambda: defaultdict(list))

    @property
    def documents(self) -> int:
        return self.counts["concern"].total()

    def add(self, row: Row, body: bytes, rival: Charset | None) -> None:
        concern, counts = concern_of(row), self.counts
        counts["concern"][concern] += 1
        counts["status"][str(row["status"] or row["error_kind"] or "read")] += 1
        if row["error"] is None:
            counts["encoding"][row["encoding"]] += 1
            counts["language"][row["language"] or ""] += 1
            counts["labels"][row["labels"]] += 1
            counts["text"]["characters"] += len(row["text"])
            counts["text"]["damaged"] += _lost_places(row) > 0
        elif row["error_kind"] in ("http", "robots", "fetch") and row["offset"] is None:
            counts["urls"]["failed"] += 1
        listed = self.listed[concern]
        if len(listed) < LISTED_PER_SHARD or _doubt(row) < _doubt(listed[-1]):
            listed.append(_listing(row, body, rival))
            if concern == "doubtful":
                self._keep_worst(concern, LISTED_PER_SHARD)

    def merge(self, other: Self) -> None:
        for topic, counter in other.counts.items():
            self.counts[topic].update(counter)
        for concern, rows in other.listed.items():
            self.listed[concern] += rows
            self._keep_worst(concern, LISTED_PER_GROUP)

    def _keep_worst(self, concern: str, most: int) -> None:
        if concern == "doubtful":
            self.listed[concern].sort(key=_doubt)
        del self.listed[concern][most:]

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        tally = cls()
        tally.counts.update({topic: Counter(each) for topic, each in stored["counts"].items()})
        tally.listed.update(stored["listed"])
        return tally


def _doubt(row: Row) -> float:
    """Lower for a worse row. Only doubtful rows differ; the rest keep their order."""
    confidence: float | None = row["confidence"]
    return DOUBTFUL_BELOW if confidence is None else min(confidence, DOUBTFUL_BELOW)


def _listing(row: Row, body: bytes, rival: Charset | None) -> Row:
    """The row without its bulk, and with a preview."""
    listing = {
        name: value[:_MOST_CHARACTERS] if isinstance(value, str) else value
        for name, value in row.items()
        if name not in ("text", "title", "damage")
    }
    pair = rival and previews.side_by_side(body, BY_NAME[row["encoding"]], rival)
    return listing | {
        "lost": _lost_places(row),
        "preview": pair[0] if pair else previews.opening(row["text"] or row["title"] or ""),
        "rival": rival.name if rival and pair else None,
        "rival_preview": pair[1] if pair else None,
    }
