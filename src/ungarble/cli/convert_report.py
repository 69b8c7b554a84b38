"""What `convert` prints: a line for each file worth one, and a closing summary."""

from __future__ import annotations

import sys
from collections import Counter

from ungarble.cli import status, terminal
from ungarble.cli.progress import Progress
from ungarble.convert.outcome import NEEDS_ATTENTION, Candidate, Outcome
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


class Report:
    """Lines go to standard output unless the text does. Trouble goes to standard error."""

    def __init__(
        self,
        progress: Progress,
        settings: Settings,
        *,
        as_json: bool,
        quiet: bool,
        stdout_is_free: bool,
    ) -> None:
        self._progress = progress
        self._settings = settings
        self._as_json = as_json
        self._quiet = quiet
        self._stdout_is_free = stdout_is_free
        self._counts: Counter[str] = Counter()

    def add(self, outcome: Outcome) -> None:
        self._counts[outcome.status] += 1
        say = self._progress.print if self._stdout_is_free else self._progress.warn
        if self._as_json:
            import json

            say(json.dumps(outcome.as_dict()))
        elif not outcome.ok:
            self._complain(outcome)
        elif not self._quiet and self._is_worth_a_line(outcome):
            say(escape(f"{outcome.input}: {self._describe(outcome)}"))

    def finish(self, names: list[str]) -> int:
        """Print the summary, and return the exit status."""
        total = self._counts.total()
        if not total:
            self._progress.warn(terminal.complaint(", ".join(names), "no files to convert"))
        elif (total > 1 or self._stdout_is_free) and not (self._quiet or self._as_json):
            sys.stdout.flush()
            self._progress.warn(self._summary(total))
        return status.INCOMPLETE if any(map(self._counts.get, NEEDS_ATTENTION)) else status.DONE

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
        remarks = list(outcome.notes)
        if outcome.repaired:
            remarks.append("mojibake repaired")
        if outcome.relabelled:
            remarks.append(f"{count(outcome.relabelled, 'declaration')} rewritten")
        if outcome.substituted:
            remarks.append(f"{count(outcome.substituted, 'character')} replaced or dropped")
        if outcome.backup and outcome.output != outcome.input:
            remarks.append(f"the earlier output is kept as {outcome.backup}")
        return f"{what} ({'; '.join(remarks)})" if remarks else what

    def _complain(self, outcome: Outcome) -> None:
        self._progress.fail(outcome.input, f"not converted: {outcome.reason}")
        for reading in outcome.readings:
            self._progress.warn(f"  -f {reading_line(reading)}")
        if outcome.readings:
            self._progress.warn("  Settle it with one of these flags, or with --ask.")
        elif outcome.remedy:
            self._progress.warn(f"  Try {outcome.remedy}.")

    def _summary(self, total: int) -> str:
        counts = self._counts
        parts = [f"{counts[key]:,} {label}" for key, label in _LABELS.items() if counts[key]]
        summary = f"{count(total, 'file')}: {', '.join(parts)}."
        return f"{summary} Dry run: nothing was written." if self._settings.dry_run else summary


def reading_line(reading: Candidate) -> str:
    percent = whole_percent(reading.probability)
    return f"{pad(reading.encoding, 12)} {percent:>3}%  {escape(reading.excerpt)}"
