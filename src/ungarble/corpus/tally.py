"""What the report needs of any number of rows: counts, and a bounded list of the worst."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from html import unescape
from typing import Any, Self

from ungarble.charsets.decoding import decode
from ungarble.charsets.registry import BY_NAME, Charset
from ungarble.corpus.layout import Row
from ungarble.corpus.rows import Rival
from ungarble.detection.differences import differing_passage, first_difference
from ungarble.detection.policy import is_doubtful
from ungarble.html import direction

# The gravest thing that can be said of a row, in the order in which the report lists them.
CONCERNS = ("doubtful", "failed", "damaged", "truncated", "overruled", "fine", "skipped")
# Rows kept for each concern, so that a flood of one kind cannot hide the others.
LISTED_PER_SHARD = 200
LISTED_PER_GROUP = 2000
# The longest address or message that a listed row keeps.
_MOST_CHARACTERS = 2000
_PREVIEW_CHARACTERS = 100
# A passage in dispute starts this close to its first difference, which a phone then shows too.
_LEAD_IN_CHARACTERS = 16
_DISPUTED_CHARACTERS = 80
_COMPARED_BYTES = 64 << 10
_BOUND = re.compile(r"</?[a-zA-Z]+[\s/>]|[\r\n]")


def concern_of(row: Row) -> str:
    if row["error"] is not None:
        return "skipped" if row["skipped"] else "failed"
    if is_doubtful(row["confidence"]):
        return "doubtful"
    if _lost_places(row):
        return "damaged"
    if row["truncated"]:
        return "truncated"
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
        return self.counts["concern"].total() - self.counts["concern"]["skipped"]

    def add(self, row: Row, rival: Rival | None) -> None:
        concern, counts = concern_of(row), self.counts
        counts["concern"][concern] += 1
        if not row["skipped"]:
            counts["status"][str(row["status"] or row["error_kind"] or "read")] += 1
        if row["error"] is None:
            counts["encoding"][row["encoding"]] += 1
            counts["language"][row["language"] or ""] += 1
            counts["labels"][row["labels"]] += 1
            counts["text"]["characters"] += len(row["text"])
            counts["text"]["damaged"] += _lost_places(row) > 0
            counts["text"]["truncated"] += row["truncated"]
        elif row["error_kind"] in ("http", "robots", "fetch") and row["offset"] is None:
            counts["urls"]["failed"] += 1
        listed = self.listed[concern]
        if len(listed) < LISTED_PER_SHARD or _doubt(row) < _doubt(listed[-1]):
            listed.append(_listing(row, rival))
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
        # Earlier releases kept binary files apart, and counted them as failures.
        tally.counts["concern"]["failed"] += tally.counts["concern"].pop("binary", 0)
        tally.listed["failed"] += tally.listed.pop("binary", [])
        return tally


def _doubt(row: Row) -> float:
    """Lower for a worse row. Only doubtful rows differ; the rest keep their order."""
    confidence: float | None = row["confidence"]
    return confidence if confidence is not None and is_doubtful(confidence) else 1


def _listing(row: Row, rival: Rival | None) -> Row:
    """The row without its bulk, and with a preview."""
    listing = {
        name: value[:_MOST_CHARACTERS] if isinstance(value, str) else value
        for name, value in row.items()
        if name not in ("text", "damage")
    }
    other, text = rival and rival.charset(), row["text"] or row["title"] or ""
    pair = rival and other and _in_dispute([BY_NAME[row["encoding"]], other], rival.body)
    return listing | {
        "lost": _lost_places(row),
        "is_visual": bool(pair) and row["language"] == "he" and _is_stored_backwards(row, rival),
        "preview": pair[0] if pair else _opening(text),
        "rival": other.name if other and pair else None,
        "rival_preview": pair[1] if pair else None,
    }


def _opening(text: str) -> str:
    """The start of the first long paragraph, since a page's first lines are mostly its menu."""
    lines = text[: 40 * _PREVIEW_CHARACTERS].split("\n")
    long_lines = (line for line in lines if 2 * len(line) > _PREVIEW_CHARACTERS)
    words = next(long_lines, text)[: 4 * _PREVIEW_CHARACTERS].split()
    return _excerpt(" ".join(words), 0, _PREVIEW_CHARACTERS)


def _in_dispute(charsets: list[Charset], body: bytes) -> list[str] | None:
    """One passage in both readings; None if none tells them apart."""
    if all(charset.extends_ascii for charset in charsets):
        passages = differing_passage(body, charsets, _PREVIEW_CHARACTERS)
    else:  # no passage of ISO-2022-JP or UTF-16 can be cut out and read by itself
        passages = _first_in_dispute(*(decode(body[:_COMPARED_BYTES], c) for c in charsets))
    own, other = (unescape(passage) for passage in passages)
    if own == other:
        return None
    start = max(first_difference(own, other) - _LEAD_IN_CHARACTERS, 0)
    return [_excerpt(text, start, _DISPUTED_CHARACTERS) for text in (own, other)]


def _first_in_dispute(own: str, other: str) -> list[str]:
    """Each from the end of the last tag or line that they share, and up to the next."""
    start = max(map(own[: first_difference(own, other)].rfind, ">\n")) + 1
    return [_BOUND.split(text[start : start + _MOST_CHARACTERS])[0] for text in (own, other)]


def _is_stored_backwards(row: Row, rival: Rival | None) -> bool:
    """The row's text is in reading order, but a passage in dispute is cut from the bytes."""
    return rival is not None and direction.leans_visual(
        decode(rival.body[:_COMPARED_BYTES], BY_NAME[row["encoding"]])
    )


def _excerpt(text: str, start: int, size: int) -> str:
    return f"{'…' * (start > 0)}{text[start : start + size]}{'…' * (len(text) > start + size)}"
