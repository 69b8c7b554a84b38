"""What `convert` and `repair` say of their outcomes: the parts, the trouble and the review."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator

from ungarble.cli.terminal import Progress
from ungarble.convert.outcome import OfferedReading, Outcome
from ungarble.display import count, escape, pad, whole_percent, width

LEAST_SURE_SHOWN = 5
MOST_ALIKE_SHOWN = 20  # files of one cause with nothing more to say of them


class Review:
    """The end of a run over many files, for a person: only what is least sure, or left to do.

    `kinds` and `least_sure` are the headings of its first two parts.
    """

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


def all_parts(outcome: Outcome) -> Iterator[Outcome]:
    """At any depth."""
    for part in outcome.parts:
        yield part
        yield from all_parts(part)


def troubles(outcome: Outcome) -> list[Outcome]:
    """The parts that need attention, or else the whole."""
    return [part for part in all_parts(outcome) if not (part.ok or part.parts)] or [outcome]


def part_lines(outcome: Outcome, with_examples: bool) -> Iterator[str]:
    """A line for each part that changes or is skipped, and for each note on a table."""
    for part in (outcome, *all_parts(outcome)):
        is_own = part is not outcome and not part.parts
        if is_own and part.status == "skipped":
            yield escape(f"{part.input}: skipped: {part.reason}")
        elif is_own and part.chain:
            cells = count(part.cells, "cell") if part.cells else "only its label changes"
            yield escape(f"{part.input}: {part.chain}: {cells}")
        elif (is_own or part.examples) and part.status == "converted":
            yield escape(f"{part.input}: {'mojibake' if part.repaired else part.encoding}")
        for before, after in part.examples if with_examples else ():
            yield from (escape(f"-{before}"), escape(f"+{after}"))
        if part.parts:
            yield from (escape(f"{part.input}: {n.removeprefix('also ')}") for n in part.notes)


def complain(progress: Progress, trouble: list[Outcome], what: str, other_flags: str = "") -> None:
    """Files of one cause stand together, and their readings or their remedy are said once."""
    by_remedy: dict[tuple[str, bool, str], dict[object, list[Outcome]]] = defaultdict(dict)
    for outcome in trouble:
        # Readings are their own remedy.
        remedy = "" if outcome.readings else outcome.remedy or ""
        alike = frozenset((each.encoding, each.excerpt) for each in outcome.readings)
        cause = outcome.status, not alike, remedy
        by_remedy[cause].setdefault(alike or outcome.reason, []).append(outcome)
    for (*_, remedy), groups in sorted(by_remedy.items()):
        offered = 0
        for outcomes in groups.values():
            for outcome in outcomes:
                progress.fail(outcome.input, f"{what}: {outcome.reason}")
            for reading in worth_showing(outcomes[0].readings):
                progress.warn(f"  -f {reading_line(reading)}")
                offered += 1
        if offered:
            flags = "one of these flags" if offered > 1 else "this flag if it reads right"
            progress.warn(f"  Settle it with {flags}{other_flags and ', or with '}{other_flags}.")
        elif remedy:
            progress.warn(f"  Try {remedy}.")


def worth_showing(readings: tuple[OfferedReading, ...]) -> list[OfferedReading]:
    """Those that would show as 0% are noise, unless there is no other."""
    return [each for each in readings if whole_percent(each.probability)] or list(readings[:1])


def reading_line(reading: OfferedReading) -> str:
    percent = whole_percent(reading.probability)
    return f"{pad(reading.encoding, 12)} {percent:>3}%  {escape(reading.excerpt)}"
