"""What `convert` prints: a line for each file worth one, and a closing summary."""

from __future__ import annotations

import sys
from collections import Counter

from ungarble.cli import status, terminal
from ungarble.cli.progress import Progress
from ungarble.convert.mentions import Bystanders, is_mention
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
        in_place: bool,
        stdout_is_free: bool,
    ) -> None:
        self._progress = progress
        self._settings = settings
        self._as_json = as_json
        self._quiet = quiet
        self._in_place = in_place
        self._has_skipped = False
        self._stdout_is_free = stdout_is_free
        self._counts: Counter[str] = Counter()
        self._bystanders = Bystanders(settings.target.charset)

    def add(self, outcome: Outcome) -> None:
        self._counts[outcome.status] += 1
        self._bystanders.add(outcome)
        self._has_skipped |= outcome.remedy == "--force"
        say = self._progress.print if self._stdout_is_free else self._progress.warn
        if self._as_json:
            import json

            say(json.dumps(outcome.as_dict()))
        elif not outcome.ok:
            self._complain(outcome)
        elif not self._quiet and self._is_worth_a_line(outcome):
            mentions = [note for note in outcome.notes if is_mention(note)]
            say(_with_mentions(f"{outcome.input}: {self._describe(outcome)}", mentions))

    def add_stale_mentions(self) -> None:
        """A file that needed no change may still tell a program how the others were encoded."""
        if self._stdout_is_free and not self._quiet:
            sys.stdout.flush()
            say = self._progress.warn if self._as_json else self._progress.print
            for path, notes in self._bystanders.stale_mentions():
                say(_with_mentions(f"{path}: needs no change", notes))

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
        remarks = [note for note in outcome.notes if not is_mention(note)]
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

    def _complain(self, outcome: Outcome) -> None:
        self._progress.fail(outcome.input, f"not converted: {outcome.reason}")
        for reading in outcome.readings:
            self._progress.warn(f"  -f {reading_line(reading)}")
        if outcome.readings:
            self._progress.warn("  Settle it with one of these flags, or with --ask or --guess.")
        elif outcome.remedy:
            self._progress.warn(f"  Try {outcome.remedy}.")

    def _summary(self, total: int) -> str:
        counts = self._counts
        parts = [f"{counts[key]:,} {label}" for key, label in _LABELS.items() if counts[key]]
        summary = f"{count(total, 'file')}: {', '.join(parts)}."
        if self._has_skipped:
            summary += " --force converts what was skipped."
        return f"{summary} Dry run: nothing was written." if self._settings.dry_run else summary


def _with_mentions(line: str, mentions: list[str]) -> str:
    return "\n  ".join(map(escape, [line, *mentions]))


def reading_line(reading: Candidate) -> str:
    percent = whole_percent(reading.probability)
    return f"{pad(reading.encoding, 12)} {percent:>3}%  {escape(reading.excerpt)}"
