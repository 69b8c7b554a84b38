"""`ungarble repair`: undo mojibake in a string, in files, or in the names of files."""

from __future__ import annotations

import argparse
import io
import json
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import zip_longest
from typing import IO, Any

import ungarble
from ungarble import containers, tables
from ungarble.cli import arguments, inputs, status, terminal, writing
from ungarble.cli.arguments import checked
from ungarble.cli.summary import Review, complain, part_lines, troubles
from ungarble.cli.terminal import Progress
from ungarble.cli.writing import convert_stream, is_one_file, journal_of, output_of, plan_tasks
from ungarble.convert import formats
from ungarble.convert.backups import Journal
from ungarble.convert.batch import Batch
from ungarble.convert.delivery import Sink
from ungarble.convert.outcome import INSIDE, Outcome
from ungarble.convert.project import Project
from ungarble.convert.tasks import Task, failure
from ungarble.detection.blocks import BLOCK
from ungarble.detection.differences import first_difference
from ungarble.display import clip, count, escape
from ungarble.mojibake.columns import repair_many
from ungarble.mojibake.diagnosis import Diagnosis, diagnose
from ungarble.transcode.edits import edit_other_lines
from ungarble.transcode.settings import Settings, make_settings

_DESCRIPTION = """
Undo mojibake: text that was once decoded with the wrong encoding, and saved so.
The repaired text goes as UTF-8 to standard output, -o or --in-place, and what
had happened to it goes to standard error. Clean text stays as it is, and so
does a line with the words "ungarble: ignore".

Where characters are lost or had to be inferred, that is said and the exit
status is 1. --language and --encodings describe the true text.
"""
_EXAMPLES = """
ungarble repair --text "cafÃ© crÃ¨me"
ungarble repair --text "Îò" --chain cp1251:latin1
ungarble repair subtitles/ --diff
ungarble repair customers.csv --in-place
ungarble repair --names unzipped/ --apply
"""
_FORCE = "To repair it all the same: --force"
_SHOWN = 72  # columns of a repaired line


def run(argv: list[str]) -> int:
    parser = _parser()
    flags = parser.parse_intermixed_args(argv)
    _check(parser, flags)
    if flags.text is not None:
        return _repair_string(flags, arguments.hints_of(parser, flags))
    if flags.names:
        from ungarble.cli import repair_names

        return repair_names.run(parser, flags)
    return _repair_files(parser, flags)


def _parser() -> arguments.CommandParser:
    parser = arguments.CommandParser("repair", _DESCRIPTION, _EXAMPLES)
    parser.usage = "ungarble repair [INPUT ... | --text STRING | --names PATH ...] [options]"
    add = parser.add_argument
    add("--text", metavar="STRING", help="repair this string")
    add("--unescape", action="store_true", help="also turn escaped bytes, such as %%E9, into text")
    add(
        "--chain",
        action="append",
        type=checked(_step),
        metavar="ACTUAL:READ_AS",
        help="undo just this, wherever it fits; repeat for layers, in order of events",
    )
    add("--diff", action="store_true", help="show the lines that would change; write nothing")
    add("--names", action="store_true", help="plan new names for files, folders, zip and tar")
    add("--apply", action="store_true", help="with --names: rename them, never over another")
    add("-f", "--from-code", dest="encoding", metavar="ENC", help="the files' (default: detect it)")
    add("--force", action="store_true", help="also repair what convert would skip")
    writing.add_flags(parser)
    arguments.add_hints(parser)
    return parser


def _step(word: str) -> tuple[str, str]:
    actual, colon, read_as = word.partition(":")
    if not colon:
        raise ValueError(f"{word!r} is not ACTUAL:READ_AS, such as cp1251:latin1")
    ungarble.repair("", chain=[(actual, read_as)])
    return actual, read_as


def _check(parser: argparse.ArgumentParser, flags: argparse.Namespace) -> None:
    writes = flags.in_place or flags.output is not None
    if flags.text is not None and (flags.inputs or flags.names or writes):
        parser.error("--text takes no other input, and prints its result")
    if flags.apply and (flags.dry_run or not flags.names):
        parser.error(
            "--apply goes with --names, and not with --dry-run; for contents, use --in-place"
        )
    if flags.names and (writes or flags.diff or not flags.inputs):
        parser.error("--names takes files or folders, and renames them with --apply")
    if flags.names and (flags.chain or flags.unescape):
        parser.error("--chain and --unescape are for contents; give the encoding of names with -f")
    if flags.diff and (writes or flags.json):
        parser.error("--diff only shows the changes; leave out -o, --in-place and --json")


def _decoded(data: bytes) -> str | None:
    return ungarble.decode(data) if ungarble.detect(data).encoding else None


def _repair_string(flags: argparse.Namespace, given: dict[str, Any]) -> int:
    text: str = flags.text
    if any("\udc80" <= character <= "\udcff" for character in text):  # not the locale's encoding
        text = _decoded(os.fsencode(text)) or text
    examination = _Examination(_repair_hints(given, flags))
    repaired = edit_other_lines(examination, text)
    diagnosis = examination.diagnosis._replace(text=repaired)
    if flags.json:
        print(json.dumps({"input": text, **_as_fields(diagnosis), "text": diagnosis.text}))
    else:
        if flags.diff:
            lines = list(_diff_lines("text", text.split("\n"), diagnosis.text.split("\n")))
        else:
            lines = diagnosis.text.split("\n")
        for line in lines:
            print(escape(line) if sys.stdout.isatty() else line)
        if not (flags.quiet and diagnosis.recoverable):
            sys.stdout.flush()
            print(diagnosis, file=sys.stderr)
    return status.DONE if diagnosis.recoverable else status.INCOMPLETE


def _repair_files(parser: argparse.ArgumentParser, flags: argparse.Namespace) -> int:
    given = arguments.hints_of(parser, flags)
    wanted = _repair_hints(given, flags)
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
    if not planned and inputs.is_stream(names[0]):
        planned = [Task(names[0], output)]
    with journal_of(flags) as journal, ExitStack() as stack:
        sink = Sink(stack.enter_context(open(device, "wb")) if device else sys.stdout.buffer)
        repairs = _Repairs(
            flags, settings, sink, stack.enter_context(Progress(len(planned))), journal
        )
        repairs.project.expect(task.name for task in planned if isinstance(task, Task))
        for task in planned:
            repairs.take(task)
        return repairs.finish(names)


class _Repairs:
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
        self._summary = Review("Repaired", "The least sure")
        self._trouble: list[Outcome] = []
        self._unopened = 0

    def take(self, task: Task | Outcome) -> None:
        examination, fields = (
            _Examination(_repair_hints(dict(self._settings.hints), self._flags)),
            {},
        )
        settings = self._settings._replace(edit=examination)
        if isinstance(task, Outcome):
            outcome = task
        elif self._flags.diff and _has_parts(task.name):
            outcome = self._convert(
                task, settings._replace(dry_run=True, only_repairs=True), self._sink
            )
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
            remark = (
                inputs.not_opened(self._unopened) + " Nothing was written." * self._flags.dry_run
            )
            self._console.warn(f"{count(total, 'file')}: {parts}.{remark}")
        for line in self._summary.lines():
            self._console.warn(line)
        complain(self._console, self._trouble, "not repaired")
        return status.INCOMPLETE if counts["failed"] or counts["with losses"] else status.DONE

    def _convert(self, task: Task, settings: Settings, sink: Sink) -> Outcome:
        batch = Batch(settings, sink, journal=self._journal, project=self.project)
        if inputs.is_stream(task.name):
            return convert_stream(batch, task, self._flags)
        return batch.convert(task)

    def _show_diff(self, task: Task, settings: Settings) -> Outcome:
        from shutil import copyfileobj  # these are slow to import
        from tempfile import TemporaryFile

        with TemporaryFile() as copy, TemporaryFile() as before, TemporaryFile() as after:
            try:
                stream, known = inputs.open_input(task.name, dict(settings.hints), self._flags)
                with stream:
                    copyfileobj(stream, copy)
            except OSError as error:
                return failure(terminal.shown(task.name), error)
            settings = settings._replace(hints=known)  # type: ignore[arg-type]
            for edit, result in ((str, before), (settings.edit, after)):
                copy.seek(0)
                outcome = Batch(settings._replace(edit=edit), Sink(result)).convert(
                    task._replace(name=terminal.shown(task.name)), copy
                )
            if outcome.repaired and outcome.ok:
                for line in _diff_lines(terminal.shown(task.name), _lines(before), _lines(after)):
                    self._console.print(escape(line) if sys.stdout.isatty() else line)
        return outcome

    def _report(
        self, outcome: Outcome, examination: _Examination, fields: dict[str, str | None]
    ) -> None:
        diagnosis = examination.diagnosis
        verdict = _verdict(outcome, diagnosis)
        self._counts[verdict] += 1
        self._unopened += outcome.remedy == INSIDE
        if self._flags.json:
            about = {"input": outcome.input, "status": verdict, **_as_fields(diagnosis)}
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
            remedy = f". {_FORCE}" if outcome.status == "skipped" else ""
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


def _has_parts(path: str) -> bool:
    """Whether this is a container, a table or a dump. The job reports what cannot be read."""
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                head = file.read(BLOCK)
            is_dump = formats.dialect_of(formats.identify(path, head), head)
            is_table = tables.identify(path, head) or tables.is_in_dump_folder(path)
            return bool(is_dump or is_table or containers.identify(head))
    return False


class _Examination:
    """An edit that repairs each part of a file, and gathers their diagnoses into one."""

    def __init__(self, hints: dict[str, Any]) -> None:
        self.keywords = hints
        self.diagnosis = Diagnosis("", (), 1.0, None)
        self.sample: str | None = None
        """The first repaired passage."""

    def __call__(self, text: str) -> str:
        known, new = self.diagnosis, diagnose(text, **self.keywords)
        chains = tuple(dict.fromkeys(known.chains + new.chains))
        # Doubt about a clean part says nothing of the repair of another.
        confidences = [each.confidence for each in (known, new) if each.chains or not chains]
        self.diagnosis = Diagnosis("", chains, min(confidences), known.loss or new.loss)
        if self.sample is None and new.text != text:
            at = first_difference(text, new.text)
            start = max(new.text.rfind("\n", 0, at) + 1, at - _SHOWN // 3)
            self.sample = clip(
                new.text[start : start + 2 * _SHOWN].partition("\n")[0].strip(), _SHOWN
            )
        return new.text

    def many(self, cells: list[str]) -> list[str]:
        """For the column of a table, which then shows it a sample of what changed."""
        return list(repair_many(cells, **self.keywords))


def _repair_hints(given: dict[str, Any], flags: argparse.Namespace) -> dict[str, Any]:
    """From those of detection. Mojibake of UTF-8 is always looked for."""
    encodings = given.get("encodings")
    return {
        "language": given.get("language"),
        "encodings": encodings and [*encodings, "utf-8"],
        "unescape": flags.unescape,
        "chain": flags.chain,
    }


def _as_fields(diagnosis: Diagnosis) -> dict[str, Any]:
    return {name: value for name, value in diagnosis.as_dict().items() if name != "text"}


def _diff_lines(name: str, before: Iterable[str], after: Iterable[str]) -> Iterator[str]:
    """A unified diff without context. Only a repair of line ends can add or remove lines."""
    heading = [f"--- {escape(name)}", f"+++ {escape(name)}"]
    for number, (old, new) in enumerate(zip_longest(before, after, fillvalue=""), 1):
        if old != new:
            yield from (*heading, f"@@ -{number} +{number} @@", f"-{old}", f"+{new}")
            heading = []
