"""`ungarble convert`: files, folders and standard input to UTF-8 or another encoding."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing, suppress
from functools import partial
from threading import Lock

import ungarble
from ungarble.charsets.registry import BY_NAME
from ungarble.cli import arguments, inputs, status, terminal, writing
from ungarble.cli.summary import (
    Review,
    all_parts,
    complain,
    part_lines,
    reading_line,
    troubles,
    worth_showing,
)
from ungarble.cli.terminal import Progress
from ungarble.cli.writing import convert_stream, is_one_file, journal_of, output_of, plan_tasks
from ungarble.convert.batch import Batch
from ungarble.convert.delivery import Sink
from ungarble.convert.mentions import Bystanders, is_mention
from ungarble.convert.outcome import INSIDE, NEEDS_ATTENTION, Outcome
from ungarble.convert.tasks import Task
from ungarble.display import count, escape
from ungarble.transcode.settings import Settings, make_settings, source_named
from ungarble.transcode.targets import find_target

_DESCRIPTION = """
Convert text to UTF-8, or to the encoding given with -t. The output goes to
standard output, -o or --in-place; `ungarble undo` restores what was replaced.

A file's own declaration (meta, SET NAMES, chcp and the like) is rewritten to
match. A file that depends on the number or place of its bytes is skipped.

A doubtful file, or one that would lose a character, is not converted. It is
listed with the flag that settles it, and the exit status is 1.
"""
_EXAMPLES = """
ungarble convert customers.csv --bom -o for-excel.csv
ungarble convert subtitles/ -o utf8/
ungarble convert site/ --in-place --include "*.html" --dry-run
ungarble convert -f koi8-r -t ascii//TRANSLIT < notes.txt
"""
_COMPARED_UP_TO = 16 << 20  # bytes
# Given a doubtful outcome, the settings to try again with, or None to leave the file.
Settle = Callable[[Outcome], Settings | None]
_MEGABYTE = 1 << 20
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


def run(argv: list[str]) -> int:
    parser = _parser()
    flags = parser.parse_intermixed_args(argv)
    if flags.list:
        return _list_encodings()
    try:
        settings = make_settings(
            to=flags.to,
            encoding=flags.encoding,
            force=flags.force,
            guess=flags.guess,
            errors=flags.errors,
            bom=flags.bom,
            edit=partial(ungarble.repair, language=flags.language) if flags.repair else None,
            backup=not flags.no_backup,
            dry_run=flags.dry_run,
            **arguments.hints_of(parser, flags),
        )
    except ValueError as error:
        parser.error(str(error))
    if flags.ask and (inputs.STDIN in flags.inputs or not (sys.stdin and sys.stdin.isatty())):
        parser.error("--ask needs a terminal on standard input")
    return _convert(
        parser, flags, settings, partial(_ask_once, settings, {}) if flags.ask else None
    )


def _parser() -> arguments.CommandParser:
    parser = arguments.CommandParser("convert", _DESCRIPTION, _EXAMPLES)
    parser.usage = "ungarble convert [INPUT ...] [-f ENC] [-t ENC] [-o FILE|DIR | --in-place] ..."
    add = parser.add_argument_group("encodings").add_argument
    add(
        "-f", "--from-code", dest="encoding", metavar="ENC", help="the input's (default: detect it)"
    )
    add(
        "-t",
        "--to-code",
        dest="to",
        metavar="ENC",
        default="utf-8",
        help="the output's (default: utf-8); may end in //TRANSLIT or //IGNORE",
    )
    add("-l", "--list", action="store_true", help="list the encodings")
    add("--guess", action="store_true", help="take the best reading of a doubtful file")
    add(
        "--force",
        action="store_true",
        help="convert what would be skipped, and obey -f even for a file that looks converted",
    )
    add("--repair", action="store_true", help="also undo mojibake in the text")
    add("--ask", action="store_true", help="pick the reading of each doubtful file")
    add(
        "--bom",
        action=argparse.BooleanOptionalAction,
        help="write a BOM (byte order mark), which Excel needs (default: a file keeps one)",
    )
    for flag, errors, text in (
        ("--replace", "replace", "write U+FFFD or ? for what cannot be converted"),
        ("-c", "ignore", "drop what cannot be converted"),
    ):
        add(flag, dest="errors", action="store_const", const=errors, default="strict", help=text)
    writing.add_flags(parser)
    arguments.add_hints(parser)
    return parser


def _list_encodings() -> int:
    for name, label, title in sorted(
        [(each.name, each.label, each.title) for each in BY_NAME.values()]
        + [(name, label, f"a subset of {of}") for name, label, of in _subsets()]
    ):
        print(f"{name:<18} {label:<24} {title}")
    return status.DONE


def _subsets() -> list[tuple[str, str, str]]:
    """Those that `-t` writes exactly, and `-f` reads as their superset."""
    names = "latin-1 iso8859_9 iso8859_11 tis_620 gb2312 gbk big5 shift_jis euc_kr iso2022_jp_1"
    targets = map(find_target, names.split())
    ucs = [("ucs-2", "UCS-2", "utf-16-le"), ("ucs-4", "UCS-4", "utf-32-be")]
    return [(each.name, each.label, each.charset.name) for each in targets] + ucs


def _ask_once(
    settings: Settings, answers: dict[object, Settings | None], outcome: Outcome
) -> Settings | None:
    """Files with the same words beyond ASCII pose the same question."""
    words: object = outcome.input
    if os.path.isfile(outcome.input) and os.path.getsize(outcome.input) <= _COMPARED_UP_TO:
        with suppress(OSError), open(outcome.input, "rb") as file:
            found = re.findall(rb"[A-Za-z\x80-\xff]+", file.read())
            words = frozenset(word for word in found if not word.isascii()) or words
    if words not in answers:
        answers[words] = _ask(settings, outcome)
    return answers[words]


def _ask(settings: Settings, outcome: Outcome) -> Settings | None:
    choices = {str(number): each for number, each in enumerate(worth_showing(outcome.readings), 1)}
    lines = [f"  {number}  {reading_line(reading)}" for number, reading in choices.items()]
    print(escape(f"{outcome.input}: {outcome.reason}"), *lines, sep="\n", file=sys.stderr)
    while True:
        print("A number, an encoding, or Enter to leave it: ", end="", file=sys.stderr, flush=True)
        if not (answer := sys.stdin.readline().strip()):
            return None
        try:
            name = choices[answer].encoding if answer in choices else answer
            return settings._replace(source=source_named(name))
        except ValueError as error:
            print(escape(str(error)), file=sys.stderr)


def _convert(
    parser: argparse.ArgumentParser,
    flags: argparse.Namespace,
    settings: Settings,
    settle: Settle | None = None,
) -> int:
    names = inputs.or_stdin(parser, flags.inputs)
    output, device = output_of(flags.output)
    planned = plan_tasks(parser, flags, names, output)
    with journal_of(flags) as journal, ExitStack() as stack:
        sink = Sink(stack.enter_context(open(device, "wb")) if device else sys.stdout.buffer)
        meter = _Meter(planned, is_shown=not (flags.quiet or settle))
        stdout_is_free = bool(flags.in_place or flags.dry_run or output or device)
        progress = stack.enter_context(meter.progress)
        report = _ConversionReport(progress, settings, flags, names, stdout_is_free)
        batch = Batch(settings, sink, meter.add_bytes, journal=journal)
        if inputs.is_stream(names[0]):
            report.add(convert_stream(batch, Task(names[0], output), flags))
            return report.finish()
        outcomes = stack.enter_context(closing(batch.run(planned, flags.jobs)))
        for task, outcome in zip(planned, outcomes, strict=True):
            if settle and isinstance(task, Task) and outcome.readings and (new := settle(outcome)):
                outcome = Batch(new, sink, journal=journal, project=batch.project).convert(task)
            report.add(outcome)
            meter.add_file()
        return report.finish()


class _Meter:
    """Moves the progress bar: by megabytes if the files are large, else by files."""

    def __init__(self, planned: list[Task | Outcome], is_shown: bool) -> None:
        megabytes = sum(task.size for task in planned if isinstance(task, Task)) // _MEGABYTE
        self._by_size = is_shown and megabytes > len(planned)
        self._by_files = is_shown and not self._by_size
        self.progress = Progress(megabytes, "MB") if self._by_size else Progress(len(planned))
        self._bytes = 0
        self._lock = Lock()

    def add_bytes(self, size: int) -> None:
        if self._by_size:
            with self._lock:
                whole, self._bytes = divmod(self._bytes + size, _MEGABYTE)
                self.progress.advance(whole)

    def add_file(self) -> None:
        if self._by_files:
            self.progress.advance()


class _ConversionReport:
    """Lines go to standard output unless the text does. Trouble goes to standard error."""

    def __init__(
        self,
        progress: Progress,
        settings: Settings,
        flags: argparse.Namespace,
        names: list[str],
        stdout_is_free: bool,
    ) -> None:
        self._progress, self._settings, self._flags, self._names = progress, settings, flags, names
        self._is_one_file = is_one_file(names)
        self._has_skipped = False
        self._unopened = 0
        self._stdout_is_free = stdout_is_free
        self._counts: Counter[str] = Counter()
        self._bystanders = Bystanders(settings.target.charset)
        self._say = progress.print if stdout_is_free else progress.warn
        self._summary = Review(f"Converted to {settings.target.name}, from", "The least sure")
        self._trouble: list[Outcome] = []

    def add(self, outcome: Outcome) -> None:
        self._counts[outcome.status] += 1
        self._bystanders.add(outcome)
        self._unopened += outcome.remedy == INSIDE
        self._has_skipped |= outcome.remedy == "--force"
        if self._flags.json:
            import json

            self._say(json.dumps(outcome.as_dict()))
        elif not outcome.ok:
            self._trouble += troubles(outcome)
        elif not self._flags.quiet:
            if self._flags.verbose or (self._is_one_file and self._is_worth_a_line(outcome)):
                mentions = filter(is_mention, outcome.notes if self._is_one_file else ())
                line = f"{outcome.input}: {self._describe(outcome)}"
                self._say("\n  ".join(map(escape, [line, *mentions])))
            if self._flags.verbose or self._settings.dry_run or self._is_one_file:
                for line in part_lines(outcome, self._settings.dry_run):
                    self._say(line)
            if not self._is_one_file:
                self._summarise(outcome)

    def finish(self) -> int:
        """Print the summary, and return the exit status."""
        total = self._counts.total()
        sys.stdout.flush()
        if not total:
            self._progress.warn(terminal.complaint(", ".join(self._names), "no files to convert"))
        elif (total > 1 or self._stdout_is_free) and not (self._flags.quiet or self._flags.json):
            self._progress.warn(self._totals(total))
        if self._stdout_is_free and not self._flags.quiet:
            # A file that needed no change may still tell a program how the others were encoded.
            for path, notes in self._bystanders.stale_mentions():
                self._add_mentions(path, notes)
        for line in self._summary.lines():
            (self._progress.warn if self._flags.json else self._say)(line)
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
        if outcome.backup and not self._flags.in_place:
            remarks.append(f"the earlier output is kept as {outcome.backup}")
        if self._flags.in_place and outcome.output not in (None, outcome.input):
            remarks.append(f"now named {outcome.output}")
        return f"{what} ({'; '.join(remarks)})" if remarks else what

    def _totals(self, total: int) -> str:
        counts = self._counts
        parts = [f"{counts[key]:,} {label}" for key, label in _LABELS.items() if counts[key]]
        summary = f"{count(total, 'file')}: {', '.join(parts)}."
        if self._has_skipped:
            summary += " --force converts what was skipped."
        summary += inputs.not_opened(self._unopened)
        return f"{summary} Dry run: nothing was written." if self._settings.dry_run else summary
