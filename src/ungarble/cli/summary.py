"""The end of a run over many files, for a person to review: only what is least sure, or to do."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator

from ungarble.display import count, escape, pad, whole_percent, width

LEAST_SURE_SHOWN = 5
MOST_ALIKE_SHOWN = 20  # files of one cause with nothing more to say of them


class Summary:
    """`kinds` and `least_sure` are the headings of its first two parts."""

    def __init__(self, kinds: str, least_sure: str) -> None:
        self._headings = kinds, least_sure
        self._kinds: Counter[str] = Counter()
        self._least_sure: list[tuple[float, str, str, str]] = []
        self._to_do: dict[str, list[tuple[str, str]]] = defaultdict(list)

    def add_done(self, path: str, kind: str, confidence: float | None, sample: str | None) -> None:
        self._kinds[kind] += 1
        if confidence is not None and confidence < 1 and sample:
            is_full = len(self._least_sure) == LEAST_SURE_SHOWN
            push = heapq.heappushpop if is_full else heapq.heappush
            push(self._least_sure, (-confidence, path, kind, sample))

    def add_to_do(self, cause: str, place: str, detail: str = "") -> None:
        self._to_do[cause].append((place, detail))

    def lines(self) -> Iterator[str]:
        if self._kinds:
            yield f"{self._headings[0]}:"
            columns = max(map(width, self._kinds))
            for kind, files in self._kinds.most_common():
                yield f"  {pad(kind, columns)}  {count(files, 'file')}"
        if self._least_sure:
            yield f"{self._headings[1]}:"
            for confidence, path, kind, sample in sorted(self._least_sure, reverse=True):
                yield escape(f"  {whole_percent(-confidence):>3}% {kind}  {path}: {sample}")
        for cause, items in self._to_do.items():
            yield escape(f"{cause} ({len(items):,}):")
            bare = [place for place, detail in items if not detail]
            yield from (escape(f"  {place}: {detail}") for place, detail in items if detail)
            yield from (escape(f"  {place}") for place in bare[:MOST_ALIKE_SHOWN])
            if more := bare[MOST_ALIKE_SHOWN:]:
                yield f"  and {len(more):,} more, which --verbose lists"
