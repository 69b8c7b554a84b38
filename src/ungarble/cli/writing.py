"""What the commands that write files share: their flags, their tasks and their journal."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ungarble.cli import arguments, inputs, status, terminal
from ungarble.convert.backups import Journal
from ungarble.convert.batch import Batch
from ungarble.convert.outcome import Outcome
from ungarble.convert.tasks import Planner, Selection, Task, failure
from ungarble.display import command_line, escape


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
    arguments.add_fetching(parser)


def is_one_file(names: list[str]) -> bool:
    return len(names) == 1 and not os.path.isdir(names[0])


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
    if any(map(inputs.is_stream, names)):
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
        return failure(terminal.shown(task.name), error)
    batch.settings = batch.settings._replace(hints=hints)  # type: ignore[arg-type]
    with stream:
        return batch.convert(task._replace(name=terminal.shown(task.name)), stream)


@contextmanager
def journal_of(flags: argparse.Namespace) -> Iterator[Journal]:
    """The run's journal. However the run ends, the user is told where its backups are."""
    journal = Journal(flags.backup_dir, command_line(_without_secrets(sys.argv[1:])))
    status.unwind_on_signals()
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
    urls = [terminal.shown(word) for word in words if inputs.is_url(word)]
    return [*words[:1], *urls] if urls else words
