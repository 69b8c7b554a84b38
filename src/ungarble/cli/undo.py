"""`ungarble undo`: put back what a run of `convert` or `repair` replaced and renamed."""

from __future__ import annotations

import argparse
import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ungarble.cli import arguments, status, terminal
from ungarble.cli.terminal import Progress
from ungarble.convert import backups
from ungarble.convert.backups import Run
from ungarble.convert.walking import RUN_SUFFIX
from ungarble.display import count, escape

_DESCRIPTION = """
Restore the files that a run of convert or repair replaced or renamed: the last
one that touched the current folder, or a folder below it. Run it again to go
one run further back. Backups stay until you restore or discard them.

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
    status.unwind_on_signals()
    with Progress() as console:
        folders = backups.run_folders(flags.backup_dir)
        if flags.run and flags.run not in folders:
            parser.error(f"no run named '{flags.run}'; see 'ungarble undo --list'")
        chosen = [folders[flags.run]] if flags.run else list(folders.values())
        if flags.list:
            _list(chosen, flags, console)
        elif not flags.discard:
            _undo_last(chosen, flags, console)
        elif flags.all or flags.run:
            _discard(chosen, flags, console)
        else:
            last = next((each for each in _meant(chosen, flags, console) if each.steps), None)
            _discard([last.folder] if last else [], flags, console)
    return status.INCOMPLETE if console.failures else status.DONE


def _parser() -> arguments.CommandParser:
    parser = arguments.CommandParser("undo", _DESCRIPTION, _EXAMPLES)
    add = parser.add_argument
    add("run", nargs="?", metavar="RUN", help="a name that --list shows (default: the last here)")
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


def _runs(folders: list[str], console: Progress, is_named: bool = False) -> Iterator[Run]:
    """One that cannot be read must not stand in the way of the others."""
    for folder in folders:
        try:
            yield Run(folder)
        except OSError as error:
            name = os.path.basename(folder).removesuffix(RUN_SUFFIX)
            cause = f"{error.strerror}. 'ungarble undo --discard {name}' forgets that run"
            if is_named or isinstance(error, backups.NewerFormatError):
                console.fail(folder, cause)
            else:
                console.warn(terminal.complaint(folder, f"passed over: {cause}"))


def _meant(folders: list[str], flags: argparse.Namespace, console: Progress) -> Iterator[Run]:
    """Last first: the runs that the user named, or else those that touched the current folder."""
    here = None if flags.run or flags.backup_dir else os.path.realpath(os.curdir)
    for each in _runs(folders[::-1], console, bool(flags.run)):
        if console.failures:  # to pass over a run of a newer release would undo one not meant
            return
        if here is None or each.touched(here) or not each.steps:
            yield each


def _list(folders: list[str], flags: argparse.Namespace, console: Progress) -> None:
    runs = [each for each in _runs(folders, console) if each.steps]
    for each in runs:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(each.time))
        files, left = (len({step.path for step in steps}) for steps in (each.steps, each.pending))
        state = "" if left == files else f", {left:,} not undone" if left else ", undone"
        fields = {"run": each.name, "time": each.time, "command": each.command, "files": files}
        line = f"{each.name}  {when}  {count(files, 'file')}{state}  {each.root}  {each.command}"
        fields |= {"not_undone": left, "folder": each.folder, "root": each.root}
        _say(fields, line, flags, console)
    if not runs:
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
    for each in _meant(folders, flags, console):
        if not each.has_begun:
            continue
        try:
            with each.locked():
                each = Run(each.folder)  # as it is now that nothing else writes to it
                if each.has_work() or (flags.run and each.pending):
                    _undo(each, flags, console)
                    return
                _pass_over(each, flags, console)
        except OSError as error:
            if each.steps:
                console.fail(each.name, error)
                return
    if not console.failures:
        where = "" if flags.run or flags.backup_dir else " for this folder"
        cause = f"nothing to undo{where}; 'ungarble undo --list' shows the runs that have backups"
        console.fail("undo", cause)


def _pass_over(run: Run, flags: argparse.Namespace, console: Progress) -> None:
    """Each of its files is as it was before, or was refused the last time and still would be."""
    refused = 0
    for step in run.pending:
        try:
            run.undo(step, dry_run=True)
        except OSError:
            refused += 1
    if refused:
        console.warn(f"Passing over run {run.name}: {count(refused, 'file')} cannot be restored.")
    elif not flags.dry_run:
        with suppress(OSError):
            backups.discard(run.folder)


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
    if not (refused or flags.dry_run):
        try:
            backups.discard(last.folder)
        except OSError as error:
            console.warn(escape(f"The backups stay in {last.folder}: {error.strerror}."))
    if not flags.json:
        done = count(len({step.path for step in last.pending} - refused), "file")
        verb = "would be restored" if flags.dry_run else "restored"
        rest = f", {len(refused):,} refused" if refused else ""
        console.warn(escape(f"{done} {verb}{rest}, from run {last.name} ({last.command})."))
        if refused:
            console.warn("To go further back even so, name a run from 'ungarble undo --list'.")
