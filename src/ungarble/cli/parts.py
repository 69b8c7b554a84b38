"""What the commands say of the members of a container and the columns of a table."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress

from ungarble import containers, tables
from ungarble.convert import formats
from ungarble.convert.outcome import INSIDE, Outcome
from ungarble.detection.blocks import BLOCK
from ungarble.display import count, escape


def has_parts(path: str) -> bool:
    """Whether this is a container, a table or a dump. The job reports what cannot be read."""
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                head = file.read(BLOCK)
            is_dump = formats.dialect_of(formats.identify(path, head), head)
            is_table = tables.identify(path, head) or tables.is_in_dump_folder(path)
            return bool(is_dump or is_table or containers.identify(head))
    return False


def all_parts(outcome: Outcome) -> Iterator[Outcome]:
    """At any depth."""
    for part in outcome.parts:
        yield part
        yield from all_parts(part)


def troubles(outcome: Outcome) -> list[Outcome]:
    """The parts that need attention, or else the whole."""
    return [part for part in all_parts(outcome) if not (part.ok or part.parts)] or [outcome]


def part_lines(outcome: Outcome, with_examples: bool) -> Iterator[str]:
    """A line for each part that changes or is skipped, and for each note on a table."""
    for part in (outcome, *all_parts(outcome)):
        is_own = part is not outcome and not part.parts
        if is_own and part.status == "skipped":
            yield escape(f"{part.input}: skipped: {part.reason}")
        elif is_own and part.chain:
            cells = count(part.cells, "cell") if part.cells else "only its label changes"
            yield escape(f"{part.input}: {part.chain}: {cells}")
        elif (is_own or part.examples) and part.status == "converted":
            yield escape(f"{part.input}: {'mojibake' if part.repaired else part.encoding}")
        for before, after in part.examples if with_examples else ():
            yield from (escape(f"-{before}"), escape(f"+{after}"))
        if part.parts:
            yield from (escape(f"{part.input}: {n.removeprefix('also ')}") for n in part.notes)


def not_opened(files: int) -> str:
    """A sentence for the end of a summary, if there are any."""
    what = "archive or table was" if files == 1 else "archives or tables were"
    return f" {files:,} {what} not opened: add {INSIDE}." if files else ""
