"""Convert what is inside a file: the members of a container, and the columns of a table.

Members go through the code for files, and columns through `cells`.
"""

from __future__ import annotations

import codecs
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import IO, TYPE_CHECKING, NamedTuple

from ungarble import containers, tables
from ungarble.charsets.registry import Charset
from ungarble.containers.compressed import plain_name
from ungarble.containers.container import (
    CHUNK,
    Budget,
    Container,
    Content,
    LimitError,
    Member,
    span,
)
from ungarble.convert.cells import EXAMPLES, Mender, example
from ungarble.convert.choosing import Siblings
from ungarble.convert.formats import VISUAL_STUDIO
from ungarble.convert.outcome import Outcome
from ungarble.convert.walking import VERSION_CONTROL
from ungarble.detection.api import detect
from ungarble.detection.result import Detection
from ungarble.kernel.scans import find_fault
from ungarble.tables.table import Column, Table, Unsafe
from ungarble.transcode.settings import Settings

if TYPE_CHECKING:
    from ungarble.convert.delivery import Output
    from ungarble.convert.source import Source
    from ungarble.tables.dialects import Dialect

# Given a member's name, its bytes, where its output goes, the settings and its siblings.
ConvertMember = Callable[
    [str, IO[bytes], IO[bytes], Settings, Sequence[Charset]], tuple[Outcome, Detection | None]
]
OpenTable = Callable[[], Table]

_WORST_FIRST = ("failed", "lossy", "doubtful", "converted")


class Result(NamedTuple):
    outcome: Outcome
    output: Output | None = None
    """None if the file stays as it is."""
    plain: Output | None = None
    """Of a compressed file: the new content."""
    companions: dict[str, bytes] | None = None


def of_table(
    name: str,
    open_table: OpenTable,
    settings: Settings,
    held: ExitStack,
    company: list[Charset] | None = None,
    on_texts: Callable[[Column, list[str]], object] | None = None,
) -> Result:
    """The output lasts as long as `held`."""
    try:
        mender = Mender(name, settings, company, on_texts)
        with ExitStack() as first:
            table = first.enter_context(open_table())
            if not settings.dry_run:
                table.check_idle()
            table.read(mender)
            if (company := mender.second_thoughts()) is None:
                held.enter_context(first.pop_all())
        if company is not None:
            return of_table(name, open_table, settings, held, company, on_texts)
        outcome = of_parts(name, list(mender.outcomes()))
        if not outcome.ok:
            return Result(outcome)
        if not table.is_changed or (settings.only_repairs and not outcome.repaired):
            return Result(Outcome(name, "unchanged", "utf-8"))
        next(iter(table.rewritten()), None)  # a format refuses before its first byte
    except Unsafe as error:
        return Result(Outcome(name, "failed", reason=str(error)))
    outcome = outcome._replace(
        status="converted",
        encoding=outcome.encoding or "utf-8",
        notes=tuple(table.notes),
        relabelled=table.relabelled,
    )
    return Result(outcome, table.rewritten, companions=table.companions)


def of_dump(
    name: str, source: Source, dialect: Dialect, settings: Settings, held: ExitStack, budget: Budget
) -> Result | None:
    """None if it is to be converted as text after all."""
    from ungarble.tables.dump import Dump

    file, dumps = source.file, list[Dump]()
    if is_wide := b"\0" in source.head[:4]:  # as PowerShell saves the output of a command
        if (wide := detect(source.head).encoding) is None:
            return None
        file = held.enter_context(SpooledTemporaryFile(CHUNK))  # noqa: SIM115
        try:
            file.writelines(map(str.encode, codecs.iterdecode(span(source.file), wide)))
        except UnicodeError:
            return None

    def opening() -> Table:
        dumps.append(Dump(file, None, budget, dialect))
        return dumps[-1]

    outcome, output, *_ = of_table(name, opening, settings, held)
    if outcome.status == "failed":
        return None if settings.force else Result(outcome._replace(remedy="--force"))
    if not settings.target.charset.is_utf8:
        reason = "it has binary data in strings; convert it to UTF-8 first"
        is_safe = settings.force or not dumps[-1].has_binary
        return (
            None if is_safe else Result(Outcome(name, "skipped", reason=reason, remedy="--force"))
        )
    if output is None:
        return None if outcome.ok and (is_wide or settings.bom is not None) else Result(outcome)

    def marked() -> Iterator[bytes]:
        chunks = iter(output())
        first = next(chunks, b"").removeprefix(codecs.BOM_UTF8)
        return chain([codecs.BOM_UTF8 * bool(settings.bom) + first], chunks)

    return Result(outcome, output if settings.bom is None else marked)


def _renamed(outcome: Outcome, old: str, new: str) -> Outcome:
    parts = tuple(_renamed(part, old, new) for part in outcome.parts)
    return outcome._replace(input=new + outcome.input.removeprefix(old), parts=parts)


def of_parts(name: str, parts: list[Outcome]) -> Outcome:
    """A whole is as its worst part."""
    worst = next((p for status in _WORST_FIRST for p in parts if p.status == status), None)
    if worst is None:
        return Outcome(name, "unchanged", parts=tuple(parts))
    done = [part for part in parts if part.status == "converted"]
    if worst.ok:
        worst = next((part for part in done if part.encoding != "utf-8"), worst)
    place = worst.input.removeprefix(f"{name}!")
    others = sum(not part.ok for part in parts) - 1
    return Outcome(
        name,
        worst.status,
        worst.encoding,
        worst.confidence,
        substituted=sum(part.substituted for part in done),
        repaired=any(part.repaired for part in parts),
        reason=None
        if worst.ok
        else f"{place}{f' (and {others:,} more)' * bool(others)}: {worst.reason}",
        remedy=worst.remedy,
        readings=worst.readings,
        sample=worst.sample,
        parts=tuple(parts),
    )


def of_container(
    name: str,
    container: Container,
    settings: Settings,
    held: ExitStack,
    convert: ConvertMember,
) -> Result:
    """Like a folder, it gets what could be converted. The output lasts as long as `held`."""
    if container.seal:
        return Result(Outcome(name, "skipped", reason=container.seal))
    spool = held.enter_context(SpooledTemporaryFile(CHUNK))  # noqa: SIM115
    replaced: dict[int, Content] = {}
    siblings = Siblings()

    def take(member: Member, settings: Settings, company: Sequence[Charset] = ()) -> Outcome:
        place = place_of(name, member)
        if member.obstacle:
            return Outcome(place, "skipped", reason=member.obstacle)
        if not VERSION_CONTROL.isdisjoint(member.name.split("/")):
            return Outcome(place, "skipped", reason="it belongs to version control")
        start, examples = spool.seek(0, os.SEEK_END), list[tuple[str, str]]()
        if settings.edit and settings.dry_run:
            settings = settings._replace(edit=_Watched(settings.edit, examples))
        with container.unpacked(member) as file:
            try:
                outcome, found = convert(place, file, spool, settings, company)
            except LimitError:
                raise
            except OSError as error:
                outcome, found = Outcome(place, "failed", reason=error.strerror), None
        if found:
            siblings.add(outcome, found)
        if outcome.status == "converted" or (not outcome.ok and outcome.output):
            replaced[member.number] = partial(span, spool, start, spool.tell())
        else:
            spool.truncate(start)
        return outcome._replace(output=None, examples=() if outcome.parts else tuple(examples))

    members = container.members
    if members and not members[0].name:
        outcome = _renamed(take(members[0], settings), plain_name(name), name)
    elif any(os.path.basename(member.name) == "toc.dat" for member in members):
        reason = "it holds a folder of pg_dump, whose files must change together; unpack it"
        return Result(Outcome(name, "failed", reason=reason))
    elif not settings.force and (rules := _rules_of_a_project(container)):
        reason = f"{rules} says how the files beside it are read; unpack it, and work on the folder"
        return Result(Outcome(name, "skipped", reason=reason, remedy="--force"))
    else:
        parts = [take(member, settings._replace(guess=False)) for member in members]
        for number, (member, part) in enumerate(zip(members, parts, strict=True)):
            if part.readings and ((company := siblings.of(part.input)) or settings.guess):
                parts[number] = take(member, settings, company)
        outcome = of_parts(name, parts)
    if not replaced:
        return Result(outcome)
    plain = None if members[0].name else replaced[0]
    # A dry run has made no content.
    return Result(
        outcome, list if settings.dry_run else partial(container.rewritten, replaced), plain
    )


def _rules_of_a_project(container: Container) -> str | None:
    """A member that a folder's conversion would obey. Such rules are read only from a disk."""
    for member in container.members:
        if member.name.lower().endswith(VISUAL_STUDIO):
            return member.name
        if os.path.basename(member.name) == ".gitattributes" and not member.obstacle:
            with container.unpacked(member) as file:
                if b"encoding=" in file.read(CHUNK):
                    return member.name
    return None


class _Watched:
    """An edit that notes the first lines that it changes."""

    def __init__(self, edit: Callable[[str], str], examples: list[tuple[str, str]]) -> None:
        self._edit, self._examples = edit, examples

    def __getattr__(self, name: str) -> object:
        return (
            getattr(self._edit, name, self._edit) if name == "func" else getattr(self._edit, name)
        )

    def __call__(self, text: str) -> str:
        if (new := self._edit(text)) != text and not self._examples:
            pairs = zip(text.splitlines(), new.splitlines(), strict=False)
            self._examples += [example(*p) for p in [p for p in pairs if p[0] != p[1]][:EXAMPLES]]
        return new


def place_of(name: str, member: Member) -> str:
    """The content of a compressed file goes by the name that it would have."""
    return f"{name}!{member.name}" if member.name else plain_name(name)


class _CellSample:
    """A `Mend` that changes nothing, and keeps some cells of each kind."""

    def __init__(self) -> None:
        self.valid, self.invalid, self.declared = bytearray(), bytearray(), set[str | None]()

    def __call__(self, column: Column, cells: list[bytes]) -> dict[bytes, bytes]:
        self.declared.add(column.declared)
        for cell in dict.fromkeys(cells if len(self.invalid) < CHUNK else ()):
            kept = self.valid if find_fault(cell) == len(cell) else self.invalid
            kept += cell + b"\n" if len(kept) < CHUNK else b""
        return {}

    def is_text(self, cells: list[bytes]) -> bool:
        return True


def text_of(open_table: OpenTable) -> tuple[bytes, str | None]:
    """Cells that show a table's encoding, a line each, and the codec that it names."""
    sampler = _CellSample()
    try:
        with open_table() as table:
            table.read(sampler)
    except Unsafe as error:
        raise OSError(str(error)) from None
    return bytes(sampler.invalid or sampler.valid), next(iter(sampler.declared), None)


class Leaf(NamedTuple):
    """A file that is no container, or is one that stays shut for the reason `obstacle`."""

    place: str
    name: str
    file: IO[bytes]
    table: OpenTable | None = None
    obstacle: str | None = None


def leaves(
    name: str, file: IO[bytes], budget: Budget | None = None, place: str | None = None
) -> Generator[Leaf]:
    """For commands that only read. Each leaf is open until the next. Raises OSError."""
    path = name if budget is None and os.path.isfile(name) else None
    budget, place = budget or Budget(file.seek(0, os.SEEK_END)), place or name
    file.seek(0)
    head = file.read(containers.HEAD)
    file.seek(0)
    table, kind = tables.identify(name, head), containers.identify(head)
    if table or not kind:
        yield Leaf(place, name, file, table and partial(table, file, path, budget))
        return
    with budget.deeper():
        container = kind(file, name, budget)
        if container.seal:
            yield Leaf(place, name, file, obstacle=container.seal)
            return
        for member in container.members:
            inner = f"{place}!{member.name}" if member.name else place
            if member.obstacle:
                yield Leaf(inner, name, file, obstacle=member.obstacle)
                continue
            with container.unpacked(member) as content:
                yield from leaves(place_of(name, member), content, budget, inner)
