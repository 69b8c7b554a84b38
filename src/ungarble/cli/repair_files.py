"""`repair` on the contents of files: the jobs of `convert`, with the repair as their edit."""

from __future__ import annotations

import argparse
import io
import json
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO

from ungarble.cli import hints, inputs, status
from ungarble.cli.convert_files import (
    convert_stream,
    is_one_file,
    journal_of,
    output_of,
    plan_tasks,
)
from ungarble.cli.convert_report import complain
from ungarble.cli.parts import has_parts, not_opened, part_lines, troubles
from ungarble.cli.progress import Progress
from ungarble.cli.repair_report import Examination, as_fields, diff_lines, repair_hints
from ungarble.cli.summary import Summary
from ungarble.convert.backups import Journal
from ungarble.convert.batch import Batch
from ungarble.convert.delivery import Sink
from ungarble.convert.outcome import INSIDE, Outcome
from ungarble.convert.project import Project
from ungarble.convert.tasks import Task, failure
from ungarble.display import count, escape
from ungarble.mojibake.diagnosis import Diagnosis
from ungarble.transcode.settings import Settings, make_settings

FORCE = "To repair it all the same: --force"


def run(parser: argparse.ArgumentParser, flags: argparse.Namespace) -> int:
    given = hints.from_flags(parser, flags)
    wanted = repair_hints(given, flags)
    if wanted["encodings"]:  # a file that holds mojibake is most often UTF-8 itself
        given["encodings"] = wanted["encodings"]
    try:
        settings = make_settings(
            encoding=flags.encoding,
            backup=not flags.no_backup,
            dry_run=flags.dry_run and not flags.diff,
            force=flags.force,
            **given,
        )
    except ValueError as error:
        parser.error(str(error))
    names = inputs.or_stdin(parser, flags.inputs)
    output, device = output_of(flags.output)
    flags.dry_run |= flags.diff or (flags.json and not (flags.in_place or flags.output))
    planned = plan_tasks(parser, flags, names, output)
    if not planned and (names[0] == inputs.STDIN or inputs.is_url(names[0])):
        planned = [Task(names[0], output)]
    with journal_of(flags) as journal, ExitStack() as stack:
        sink = Sink(stack.enter_context(open(device, "wb")) if device else sys.stdout.buffer)
        repairs = Repairs(
            flags, settings, sink, stack.enter_context(Progress(len(planned))), journal
        )
        repairs.project.expect(task.name for task in planned if isinstance(task, Task))
        for task in planned:
            repairs.take(task)
        return repairs.finish(names)


class Repairs:
    """One run: each file is repaired, then reported."""

    def __init__(
        self,
        flags: argparse.Namespace,
        settings: Settings,
        sink: Sink,
        console: Progress,
        journal: Journal,
    ) -> None:
        self._flags, self._settings, self._sink, self._console = flags, settings, sink, console
        self._journal = journal
        self._counts: Counter[str] = Counter()
        self.project = Project()
        self._is_one_file = is_one_file(flags.inputs or [inputs.STDIN])
        self._summary = Summary("Repaired", "The least sure")
        self._trouble: list[Outcome] = []
        self._shut = 0

    def take(self, task: Task | Outcome) -> None:
        examination, fields = Examination(repair_hints(dict(self._settings.hints), self._flags)), {}
        settings = self._settings._replace(edit=examination)
        if isinstance(task, Outcome):
            outcome = task
        elif self._flags.diff and has_parts(task.name):
            outcome = self._convert(task, settings._replace(dry_run=True), self._sink)
        elif self._flags.diff:
            outcome = self._show_diff(task, settings)
        elif self._flags.in_place:
            outcome = self._convert(task, settings._replace(only_repairs=True), self._sink)
        elif self._flags.json and self._flags.output is None and not settings.dry_run:
            outcome = self._convert(task, settings, Sink(held := io.BytesIO()))
            is_text = outcome.status in ("converted", "unchanged")
            fields["text"] = held.getvalue().decode("utf-8-sig", "replace") if is_text else None
        else:
            outcome = self._convert(task, settings, self._sink)
        self._report(outcome, examination, fields)
        self._console.advance()

    def finish(self, names: list[str]) -> int:
        counts = self._counts
        total = counts.total()
        if not total:
            self._console.fail(", ".join(names), "no files to repair")
        elif total > 1 and not (self._flags.quiet or self._flags.json):
            parts = ", ".join(f"{number:,} {what}" for what, number in sorted(counts.items()))
            remark = not_opened(self._shut) + " Nothing was written." * self._flags.dry_run
            self._console.warn(f"{count(total, 'file')}: {parts}.{remark}")
        for line in self._summary.lines():
            self._console.warn(line)
        complain(self._console, self._trouble, "not repaired")
        return status.INCOMPLETE if counts["failed"] or counts["with losses"] else status.DONE

    def _convert(self, task: Task, settings: Settings, sink: Sink) -> Outcome:
        batch = Batch(settings, sink, journal=self._journal, project=self.project)
        if task.name == inputs.STDIN or inputs.is_url(task.name):
            return convert_stream(batch, task, self._flags)
        return batch.convert(task)

    def _show_diff(self, task: Task, settings: Settings) -> Outcome:
        with TemporaryFile() as copy, TemporaryFile() as before, TemporaryFile() as after:
            try:
                stream, known = inputs.open_input(task.name, dict(settings.hints), self._flags)
                with stream:
                    copyfileobj(stream, copy)
            except OSError as error:
                return failure(inputs.shown(task.name), error)
            settings = settings._replace(hints=known)  # type: ignore[arg-type]
            for edit, result in ((str, before), (settings.edit, after)):
                copy.seek(0)
                outcome = Batch(settings._replace(edit=edit), Sink(result)).convert(
                    task._replace(name=inputs.shown(task.name)), copy
                )
            if outcome.repaired and outcome.ok:
                for line in diff_lines(inputs.shown(task.name), _lines(before), _lines(after)):
                    self._console.print(escape(line) if sys.stdout.isatty() else line)
        return outcome

    def _report(
        self, outcome: Outcome, examination: Examination, fields: dict[str, str | None]
    ) -> None:
        diagnosis = examination.diagnosis
        verdict = _verdict(outcome, diagnosis)
        self._counts[verdict] += 1
        self._shut += outcome.remedy == INSIDE
        if self._flags.json:
            about = {"input": outcome.input, "status": verdict, **as_fields(diagnosis)}
            about["parts"] = [part.as_dict() for part in outcome.parts]
            kept = ("encoding", "output", "backup", "reason")
            self._console.print(
                json.dumps(about | {key: getattr(outcome, key) for key in kept} | fields)
            )
            return
        sys.stdout.flush()
        if (
            self._flags.dry_run
            or self._flags.verbose
            or (self._is_one_file and not self._flags.quiet)
        ):
            for line in part_lines(outcome, self._flags.dry_run):
                (self._console.print if self._flags.dry_run else self._console.warn)(line)
        if verdict == "failed" and outcome.parts:
            self._trouble += troubles(outcome)
            return
        if verdict == "failed":
            remedy = f". {FORCE}" if outcome.status == "skipped" else ""
            self._trouble.append(outcome._replace(reason=f"{outcome.reason}{remedy}", remedy=None))
            return
        path, is_listed = outcome.input, self._flags.verbose or self._is_one_file
        if diagnosis.loss and (is_listed or self._flags.quiet):
            self._console.fail(path, str(diagnosis))
        elif is_listed and not self._flags.quiet:
            what = f"skipped: {outcome.reason}" if verdict == "skipped" else str(diagnosis)
            what = "repaired" if verdict == "repaired" and not diagnosis.chains else what
            self._console.warn(escape(f"{path}: {what}"))
        if not (self._is_one_file or self._flags.quiet):
            if diagnosis.chain:
                self._summary.add_done(
                    path, diagnosis.chain, diagnosis.confidence, examination.sample
                )
            for note in outcome.notes if outcome.parts else ():
                self._summary.add_to_do("To look at", path, note.removeprefix("also "))
            if diagnosis.loss:
                self._summary.add_to_do("With losses", path, diagnosis.loss.message)


def _verdict(outcome: Outcome, diagnosis: Diagnosis) -> str:
    if not outcome.ok or (outcome.status == "skipped" and diagnosis.chains):
        return "failed"
    if outcome.status in ("binary", "skipped"):
        return "skipped"
    is_repaired = diagnosis.chains or (outcome.parts and outcome.repaired)
    return "with losses" if diagnosis.loss else "repaired" if is_repaired else "clean"


def _lines(file: IO[bytes]) -> Iterator[str]:
    file.seek(0)
    return (line.removesuffix(b"\n").decode(errors="replace") for line in file)
