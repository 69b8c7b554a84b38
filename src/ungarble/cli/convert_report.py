"""What `convert` prints: a line for one file, and a summary for many."""

from __future__ import annotations

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable

from ungarble.cli import status, terminal
from ungarble.cli.parts import all_parts, not_opened, part_lines, troubles
from ungarble.cli.progress import Progress
from ungarble.cli.summary import Summary
from ungarble.convert.mentions import Bystanders, is_mention
from ungarble.convert.outcome import INSIDE, NEEDS_ATTENTION, Alternative, Outcome
from ungarble.display import count, escape, pad, whole_percent
from ungarble.transcode.settings import Settings

_LABELS = {
    "converted": "converted",
    "unchanged": "needed no change",
    "binary": "binary",
    "skipped": "skipped",
    "doubtful": "doubtful",
    "lossy": "would lose characters",
    "failed": "failed",
}
# How the notes begin that only say what was done.
_FOR_THE_RECORD = ("mixes ", "also ", "in doubt alone", "a guess", "backslashes ", "characters ")
_STILL_NAMED = "Lines that still name an old encoding"


class Report:
    """Lines go to standard output unless the text does. Trouble goes to standard error."""

    def __init__(
        self,
        progress: Progress,
        settings: Settings,
        *,
        as_json: bool,
        quiet: bool,
        verbose: bool,
        is_one_file: bool,
        in_place: bool,
        stdout_is_free: bool,
    ) -> None:
        self._progress = progress
        self._settings = settings
        self._as_json = as_json
        self._quiet = quiet
        self._verbose = verbose
        self._is_one_file = is_one_file
        self._in_place = in_place
        self._has_skipped = False
        self._shut = 0
        self._stdout_is_free = stdout_is_free
        self._counts: Counter[str] = Counter()
        self._bystanders = Bystanders(settings.target.charset)
        self._say = progress.print if stdout_is_free else progress.warn
        self._summary = Summary(f"Converted to {settings.target.name}, from", "The least sure")
        self._trouble: list[Outcome] = []

    def add(self, outcome: Outcome) -> None:
        self._counts[outcome.status] += 1
        self._bystanders.add(outcome)
        self._shut += outcome.remedy == INSIDE
        self._has_skipped |= outcome.remedy == "--force"
        if self._as_json:
            import json

            self._say(json.dumps(outcome.as_dict()))
        elif not outcome.ok:
            self._trouble += troubles(outcome)
        elif not self._quiet:
            if self._verbose or (self._is_one_file and self._is_worth_a_line(outcome)):
                mentions = filter(is_mention, outcome.notes if self._is_one_file else ())
                line = f"{outcome.input}: {self._describe(outcome)}"
                self._say("\n  ".join(map(escape, [line, *mentions])))
            if self._verbose or self._settings.dry_run or self._is_one_file:
                for line in part_lines(outcome, self._settings.dry_run):
                    self._say(line)
            if not self._is_one_file:
                self._summarise(outcome)

    def finish(self, names: list[str]) -> int:
        """Print the summary, and return the exit status."""
        total = self._counts.total()
        sys.stdout.flush()
        if not total:
            self._progress.warn(terminal.complaint(", ".join(names), "no files to convert"))
        elif (total > 1 or self._stdout_is_free) and not (self._quiet or self._as_json):
            self._progress.warn(self._totals(total))
        if self._stdout_is_free and not self._quiet:
            # A file that needed no change may still tell a program how the others were encoded.
            for path, notes in self._bystanders.stale_mentions():
                self._add_mentions(path, notes)
        for line in self._summary.lines():
            (self._progress.warn if self._as_json else self._say)(line)
        sys.stdout.flush()
        complain(self._progress, self._trouble, "not converted", "--ask or --guess")
        return status.INCOMPLETE if any(map(self._counts.get, NEEDS_ATTENTION)) else status.DONE

    def _summarise(self, outcome: Outcome) -> None:
        summary, path = self._summary, outcome.input
        if outcome.status == "converted":
            kind = " and ".join(sorted(outcome.lines or [str(outcome.encoding)]))
            summary.add_done(path, kind, outcome.confidence, outcome.sample)
        elif outcome.status == "skipped":
            cause, _, place = str(outcome.reason).partition(": ")
            summary.add_to_do(f"Skipped: {cause}", path, place)
        if outcome.substituted:
            lost = count(outcome.substituted, "character")
            summary.add_to_do("Characters were replaced or dropped", path, lost)
        for part in all_parts(outcome):
            if part.status == "skipped":
                summary.add_to_do(f"Skipped: {str(part.reason).partition(': ')[0]}", part.input)
        self._add_mentions(path, filter(is_mention, outcome.notes))
        for note in outcome.notes:
            if not (is_mention(note) or note.startswith(_FOR_THE_RECORD)):
                summary.add_to_do(f"To look at: {note}", path)

    def _add_mentions(self, path: str, notes: Iterable[str]) -> None:
        for note in notes:
            self._summary.add_to_do(_STILL_NAMED, path, note)

    def _is_worth_a_line(self, outcome: Outcome) -> bool:
        if outcome.notes or outcome.substituted or outcome.backup or outcome.status == "skipped":
            return True
        if self._stdout_is_free:
            return outcome.status == "converted"
        return outcome.status == "binary"

    def _describe(self, outcome: Outcome) -> str:
        if outcome.status == "converted":
            what = f"{outcome.encoding} -> {self._settings.target.name}"
        else:
            what = f"not converted: {outcome.reason}" if outcome.reason else "needs no change"
        remarks = [note for note in outcome.notes if not (is_mention(note) or outcome.parts)]
        if outcome.repaired:
            remarks.append("mojibake repaired")
        if outcome.relabelled:
            remarks.append(f"{count(outcome.relabelled, 'declaration')} rewritten")
        if outcome.substituted:
            remarks.append(f"{count(outcome.substituted, 'character')} replaced or dropped")
        if outcome.backup and not self._in_place:
            remarks.append(f"the earlier output is kept as {outcome.backup}")
        if self._in_place and outcome.output not in (None, outcome.input):
            remarks.append(f"now named {outcome.output}")
        return f"{what} ({'; '.join(remarks)})" if remarks else what

    def _totals(self, total: int) -> str:
        counts = self._counts
        parts = [f"{counts[key]:,} {label}" for key, label in _LABELS.items() if counts[key]]
        summary = f"{count(total, 'file')}: {', '.join(parts)}."
        if self._has_skipped:
            summary += " --force converts what was skipped."
        summary += not_opened(self._shut)
        return f"{summary} Dry run: nothing was written." if self._settings.dry_run else summary


def complain(progress: Progress, trouble: list[Outcome], what: str, other_flags: str = "") -> None:
    """Files of one cause stand together, and their readings or their remedy are said once."""
    by_remedy: dict[tuple[str, str], dict[object, list[Outcome]]] = defaultdict(dict)
    for outcome in trouble:
        advice = f"Try {outcome.remedy}." if outcome.remedy else ""
        if outcome.readings:
            advice = (
                f"Settle it with one of these flags{other_flags and ', or with '}{other_flags}."
            )
        alike = frozenset((each.encoding, each.excerpt) for each in outcome.readings)
        by_remedy[outcome.status, advice].setdefault(alike or outcome.reason, []).append(outcome)
    for (_, advice), groups in sorted(by_remedy.items()):
        for outcomes in groups.values():
            for outcome in outcomes:
                progress.fail(outcome.input, f"{what}: {outcome.reason}")
            for reading in worth_showing(outcomes[0].readings):
                progress.warn(f"  -f {reading_line(reading)}")
        if advice:
            progress.warn(f"  {advice}")


def worth_showing(readings: tuple[Alternative, ...]) -> list[Alternative]:
    """Those that would show as 0% are noise, unless there is no other."""
    return [each for each in readings if whole_percent(each.probability)] or list(readings[:1])


def reading_line(reading: Alternative) -> str:
    percent = whole_percent(reading.probability)
    return f"{pad(reading.encoding, 12)} {percent:>3}%  {escape(reading.excerpt)}"
