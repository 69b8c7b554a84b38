"""`ungarble undo`: put back what a run of `convert` or `repair` replaced and renamed."""

from __future__ import annotations

import argparse
import json
import signal
import time
from typing import Any

from ungarble.cli import arguments, status
from ungarble.cli.progress import Progress
from ungarble.convert import backups
from ungarble.convert.backups import Run
from ungarble.display import count, escape

_DESCRIPTION = """
Restore the files that the last run of convert or repair replaced or renamed.
Run it again to go one run further back. Backups stay until you discard them.

A file that has changed since the run is left as it is, and the exit status is 1.
"""
_EXAMPLES = """
ungarble convert customers.csv --in-place && ungarble undo
ungarble undo --list
ungarble undo --discard --all
"""


def run(argv: list[str]) -> int:
    parser = _parser()
    flags = parser.parse_intermixed_args(argv)
    if flags.all and (flags.run or not flags.discard):
        parser.error("--all goes with --discard, in place of a run")
    signal.signal(signal.SIGTERM, status.stop_on_signal)
    with Progress() as console:
        folders = backups.run_folders(flags.backup_dir)
        if flags.run and flags.run not in folders:
            parser.error(f"no run named '{flags.run}'; see 'ungarble undo --list'")
        chosen = [folders[flags.run]] if flags.run else list(folders.values())
        if flags.discard:
            _discard(chosen if flags.all else chosen[-1:], flags, console)
        else:
            (_list if flags.list else _undo_last)(chosen, flags, console)
    return status.INCOMPLETE if console.failures else status.DONE


def _parser() -> arguments.Parser:
    parser = arguments.Parser("undo", _DESCRIPTION, _EXAMPLES)
    add = parser.add_argument
    add("run", nargs="?", metavar="RUN", help="a name that --list shows (default: the last run)")
    choose = parser.add_mutually_exclusive_group().add_argument
    choose("--list", action="store_true", help="list the runs that have backups")
    choose("--discard", action="store_true", help="delete the run's backups; restore nothing")
    add("--all", action="store_true", help="with --discard: those of every run")
    add("--backup-dir", metavar="DIR", help="take only the runs that are kept in this folder")
    add("--dry-run", action="store_true", help="say what would be done")
    add("--json", action="store_true", help="print a line of JSON for each file or run")
    return parser


def _say(fields: dict[str, Any], line: str, flags: argparse.Namespace, console: Progress) -> None:
    console.print(json.dumps(fields) if flags.json else escape(line))


def _opened(folder: str, console: Progress) -> Run | None:
    try:
        return Run(folder)
    except OSError as error:
        console.fail(folder, f"{error.strerror}. 'ungarble undo --discard' forgets a run")
        return None


def _list(folders: list[str], flags: argparse.Namespace, console: Progress) -> None:
    for each in filter(None, (_opened(folder, console) for folder in folders)):
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(each.time))
        files, left = (len({step.path for step in steps}) for steps in (each.steps, each.pending))
        state = "" if left == files else f", {left:,} not undone" if left else ", undone"
        fields = {"run": each.name, "time": each.time, "command": each.command, "files": files}
        line = f"{each.name}  {when}  {count(files, 'file')}{state}  {each.command}"
        _say(fields | {"not_undone": left, "folder": each.folder}, line, flags, console)
    if not folders:
        console.warn("No backups are kept.")


def _discard(folders: list[str], flags: argparse.Namespace, console: Progress) -> None:
    for folder in folders:
        if not flags.dry_run:
            backups.discard(folder)
        verb = "would discard" if flags.dry_run else "discarded"
        _say({"folder": folder, "status": "discarded"}, f"{verb} {folder}", flags, console)
    if not folders:
        console.warn("No backups are kept.")


def _undo_last(folders: list[str], flags: argparse.Namespace, console: Progress) -> None:
    for folder in reversed(folders):
        if (last := _opened(folder, console)) is None:
            return  # to pass over it would undo a run that was not meant
        if last.pending:
            _undo(last, flags, console)
            return
    console.fail("undo", "nothing to undo: no run has backups that are not restored yet")


def _undo(last: Run, flags: argparse.Namespace, console: Progress) -> None:
    console.total, refused = len(last.pending), set()
    for step in last.pending:
        fields = {"path": step.path, "renamed_from": step.renamed_to, "run": last.name}
        try:
            last.undo(step, flags.dry_run)
        except OSError as error:
            refused.add(step.path)
            console.fail(step.renamed_to or step.path, f"not restored: {error.strerror}")
            if flags.json:
                _say(fields | {"status": "refused", "reason": error.strerror}, "", flags, console)
        else:
            line = f"{step.renamed_to} -> {step.path}" if step.renamed_to else step.path
            _say(fields | {"status": "restored", "reason": None}, line, flags, console)
        console.advance()
    if not flags.json:
        done = count(len({step.path for step in last.pending} - refused), "file")
        verb = "would be restored" if flags.dry_run else "restored"
        rest = f", {len(refused):,} refused" if refused else ""
        console.warn(escape(f"{done} {verb}{rest}, from run {last.name} ({last.command})."))
        if refused:
            console.warn("To go further back even so, name a run from 'ungarble undo --list'.")
