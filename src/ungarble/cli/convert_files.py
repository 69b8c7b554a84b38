"""From a command line to converted files: what `convert` shares with other commands that write."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from threading import Lock

from ungarble.cli import arguments, fetch_flags, inputs
from ungarble.cli.convert_report import Report
from ungarble.cli.progress import Progress
from ungarble.cli.status import stop_on_signal
from ungarble.convert.backups import Journal
from ungarble.convert.batch import Batch
from ungarble.convert.delivery import Sink
from ungarble.convert.outcome import Outcome
from ungarble.convert.tasks import Planner, Selection, Task, failure
from ungarble.display import command_line, escape
from ungarble.transcode.settings import Settings

# Given a doubtful outcome, the settings to try again with, or None to leave the file.
Settle = Callable[[Outcome], Settings | None]

_MEGABYTE = 1 << 20


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="*",
        metavar="INPUT",
        help="a file, a folder (with all below it), or alone a URL or - for standard input",
    )
    group = parser.add_argument_group("files")
    where = group.add_mutually_exclusive_group()
    where.add_argument(
        "-o", "--output", metavar="FILE|DIR", help="write here; folders are mirrored under DIR"
    )
    where.add_argument("--in-place", action="store_true", help="rewrite the files themselves")
    keep = group.add_mutually_exclusive_group().add_argument
    keep("--backup-dir", metavar="DIR", help="keep what is replaced here, not in your state folder")
    keep("--no-backup", action="store_true", help="keep no copy of what is replaced")
    group.add_argument("--dry-run", action="store_true", help="say what would be done")
    arguments.add_selection(group)
    arguments.add_inside(group)
    group.add_argument(
        "--jobs", metavar="N", type=arguments.positive, help="files to work on at once"
    )
    group.add_argument("--json", action="store_true", help="report each file as a line of JSON")
    group.add_argument("--verbose", action="store_true", help="a line for each file, not a summary")
    group.add_argument("-q", "--quiet", action="store_true", help="report only what went wrong")
    fetch_flags.add_flags(parser)


def run(
    parser: argparse.ArgumentParser,
    flags: argparse.Namespace,
    settings: Settings,
    settle: Settle | None = None,
) -> int:
    """Do what the flags of `add_flags` ask, and return the exit status."""
    names = inputs.or_stdin(parser, flags.inputs)
    output, device = output_of(flags.output)
    planned = plan_tasks(parser, flags, names, output)
    with journal_of(flags) as journal, ExitStack() as stack:
        sink = Sink(stack.enter_context(open(device, "wb")) if device else sys.stdout.buffer)
        meter = _Meter(planned, is_shown=not (flags.quiet or settle))
        report = Report(
            stack.enter_context(meter.progress),
            settings,
            as_json=flags.json,
            quiet=flags.quiet,
            verbose=flags.verbose,
            is_one_file=is_one_file(names),
            in_place=flags.in_place,
            stdout_is_free=bool(flags.in_place or flags.dry_run or output or device),
        )
        batch = Batch(settings, sink, meter.add_bytes, journal=journal)
        if _is_stream(names[0]):
            report.add(convert_stream(batch, Task(names[0], output), flags))
            return report.finish(names)
        outcomes = stack.enter_context(closing(batch.run(planned, flags.jobs)))
        for task, outcome in zip(planned, outcomes, strict=True):
            if settle and isinstance(task, Task) and outcome.readings and (new := settle(outcome)):
                outcome = Batch(new, sink, journal=journal, project=batch.project).convert(task)
            report.add(outcome)
            meter.add_file()
        return report.finish(names)


def is_one_file(names: list[str]) -> bool:
    return len(names) == 1 and not os.path.isdir(names[0])


def _is_stream(name: str) -> bool:
    return name == inputs.STDIN or inputs.is_url(name)


def output_of(path: str | None) -> tuple[str | None, str | None]:
    """The path as a file or folder, or else as a device or pipe, which cannot be replaced."""
    if path is None or path in ("-", "/dev/stdout"):
        return None, None
    is_device = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    return (None, path) if is_device else (path, None)


def plan_tasks(
    parser: argparse.ArgumentParser, flags: argparse.Namespace, names: list[str], output: str | None
) -> list[Task | Outcome]:
    if output == "":
        parser.error("-o needs the name of a file or folder")
    has_folder = any(map(os.path.isdir, names))
    is_folder = output is not None and (
        has_folder or len(names) > 1 or output.endswith(("/", os.sep)) or os.path.isdir(output)
    )
    if any(map(_is_stream, names)):
        if flags.in_place:
            parser.error("--in-place needs files or folders, not standard input or a URL")
        if len(names) > 1 or is_folder:
            parser.error("standard input or a URL must be the only input, and go to one file")
        return []
    if output and is_folder and os.path.isfile(output):
        parser.error(f"{output} is a file, and several inputs need a folder")
    if has_folder and sys.stdout.isatty() and not (flags.output or flags.in_place or flags.dry_run):
        parser.error("for a folder, give -o DIR, --in-place or --dry-run")
    selection = Selection(flags.include, flags.exclude)
    planner = Planner(
        selection, in_place=flags.in_place, output=output, is_folder=is_folder, inside=flags.inside
    )
    return planner.plan(names)


def convert_stream(batch: Batch, task: Task, flags: argparse.Namespace) -> Outcome:
    try:
        stream, hints = inputs.open_input(task.name, dict(batch.settings.hints), flags)
    except OSError as error:
        return failure(inputs.shown(task.name), error)
    batch.settings = batch.settings._replace(hints=hints)  # type: ignore[arg-type]
    with stream:
        return batch.convert(task._replace(name=inputs.shown(task.name)), stream)


@contextmanager
def journal_of(flags: argparse.Namespace) -> Iterator[Journal]:
    """The run's journal. However the run ends, the user is told where its backups are."""
    journal = Journal(flags.backup_dir, command_line(_without_secrets(sys.argv[1:])))
    signal.signal(signal.SIGTERM, stop_on_signal)
    try:
        with journal:
            yield journal
    finally:
        if journal.steps and not (flags.quiet or flags.json):
            sys.stdout.flush()
            line = f"Backups are in {journal.folder}. To restore them, run: ungarble undo"
            print(escape(line), file=sys.stderr)


def _without_secrets(words: list[str]) -> list[str]:
    """A command that fetches may hold a password or a header with a token."""
    urls = [inputs.shown(word) for word in words if inputs.is_url(word)]
    return [*words[:1], *urls] if urls else words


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
