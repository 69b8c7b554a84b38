"""`repair --names`: show the plan for garbled file names, or carry it out."""

from __future__ import annotations

import argparse
import json
from typing import Any

from ungarble.cli import status
from ungarble.cli.progress import Progress
from ungarble.convert import renaming
from ungarble.convert.tasks import Selection
from ungarble.display import count, escape


def run(flags: argparse.Namespace, hints: dict[str, Any]) -> int:
    done = 0
    with Progress() as console:
        selection = Selection(flags.include, flags.exclude)
        # Planned in full first, so that the plan shown without --apply is the one carried out.
        for step in list(renaming.plan(flags.inputs, selection, console.fail, **hints)):
            obstacle = step.obstacle or (_apply(step) if flags.apply else None)
            done += obstacle is None
            if flags.json:
                state = "failed" if obstacle else "renamed" if flags.apply else "planned"
                fields = {"input": step.path, "output": step.new_path, "status": state}
                console.print(json.dumps(fields | {"reason": obstacle}))
            elif obstacle is None and not flags.quiet:
                console.print(escape(f"{step.path} -> {step.new_path}"))
            if obstacle:
                console.fail(step.path, f"not renamed: {obstacle}")
        if not (flags.quiet or flags.json):
            console.warn(_summary(done, flags.apply))
    return status.INCOMPLETE if console.failures else status.DONE


def _apply(step: renaming.Renaming) -> str | None:
    try:
        renaming.rename(step.path, step.new_path)
    except OSError as error:
        return error.strerror or str(error)
    return None


def _summary(done: int, is_applied: bool) -> str:
    if is_applied or not done:
        return f"{count(done, 'name')} {'repaired' if is_applied else 'to repair'}."
    return f"{count(done, 'name')} to repair. Nothing was renamed: add --apply."
