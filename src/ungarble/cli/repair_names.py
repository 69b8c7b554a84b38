"""`repair --names`: show the plan for garbled names of files or in archives, or carry it out.

It is apart from `repair`, whose start the libraries for archives would slow.
"""

from __future__ import annotations

import argparse
import json
import os
from collections.abc import Callable
from functools import partial
from typing import Any

from ungarble.charsets.registry import Charset
from ungarble.cli import arguments, status
from ungarble.cli.terminal import Progress
from ungarble.cli.writing import journal_of
from ungarble.convert import renaming
from ungarble.convert.backups import Journal
from ungarble.convert.tasks import Selection
from ungarble.display import count, error_text, escape
from ungarble.transcode.settings import source_named


def run(parser: argparse.ArgumentParser, flags: argparse.Namespace) -> int:
    given: Any = arguments.hints_of(parser, flags)
    try:
        named = source_named(flags.encoding) if flags.encoding else None
    except ValueError as error:
        parser.error(str(error))
    with journal_of(flags) as journal, Progress() as console:
        report = _Renamings(flags, console)
        for path in flags.inputs:
            if os.path.isfile(path) and renaming.is_archive(path):
                _in_archive(path, named, given, None if flags.no_backup else journal, report)
        selection = Selection(flags.include, flags.exclude)
        # Planned in full first, so that the plan shown without --apply is the one carried out.
        for step in list(renaming.plan(flags.inputs, selection, console.fail, named, given)):
            action = partial(journal.rename, step.path, step.new_path)
            report.add(step, step.obstacle or report.attempt(action))
        report.finish()
    return status.INCOMPLETE if console.failures else status.DONE


class _Renamings:
    """One run over names: each renaming is shown, and with --apply carried out."""

    def __init__(self, flags: argparse.Namespace, console: Progress) -> None:
        self._flags, self.console, self._done = flags, console, 0

    def attempt(self, action: Callable[[], object]) -> str | None:
        """With --apply, do it. Returns what went wrong."""
        try:
            if self._flags.apply:
                action()
        except OSError as error:
            return error_text(error)
        return None

    def add(
        self, step: renaming.Renaming, obstacle: str | None, archive: str | None = None
    ) -> None:
        flags, where = self._flags, f"{archive}: " if archive else ""
        self._done += obstacle is None
        if flags.json:
            state = "failed" if obstacle else "renamed" if flags.apply else "planned"
            fields = {"input": step.path, "output": step.new_path, "status": state}
            self.console.print(json.dumps(fields | {"reason": obstacle, "archive": archive}))
        elif obstacle is None and not flags.quiet:
            self.console.print(escape(f"{where}{step.path} -> {step.new_path}"))
        if obstacle:
            self.console.fail(where + step.path, f"not renamed: {obstacle}")

    def finish(self) -> None:
        flags, names = self._flags, count(self._done, "name")
        advice = " Nothing was renamed: add --apply." if self._done else ""
        if not (flags.quiet or flags.json):
            self.console.warn(
                f"{names} repaired." if flags.apply else f"{names} to repair.{advice}"
            )


def _in_archive(
    path: str, named: Charset | None, given: Any, journal: Journal | None, report: _Renamings
) -> None:
    """An archive is rewritten whole or not at all."""
    try:
        members = renaming.plan_archive(path, named, given)
    except OSError as error:
        report.console.fail(path, error)
        return
    steps = [step for step in members if step.obstacle or step.path != step.new_path]

    def rewrite() -> None:
        if any(step.obstacle for step in steps):
            raise OSError("the archive is left as it is, because of another name")
        renaming.rewrite_archive(path, [step.new_path for step in members], journal)

    obstacle = report.attempt(rewrite) if steps else None
    for step in steps:
        report.add(step, step.obstacle or obstacle, path)
