"""What is inside a file: the members of a container, and the columns of a table.

Members go through the code for files, and columns through `cells`.
"""

from __future__ import annotations

import codecs
import os
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import IO, TYPE_CHECKING, NamedTuple

from ungarble import containers, tables
from ungarble.charsets.registry import Charset
from ungarble.containers import plain_name
from ungarble.containers.compressed import Compressed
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
from ungarble.convert.delivery import Output
from ungarble.convert.outcome import Outcome
from ungarble.convert.project import PackedProject, Project
from ungarble.convert.source import Source
from ungarble.convert.walking import VERSION_CONTROL
from ungarble.detection.api import detect
from ungarble.detection.result import Detection
from ungarble.kernel.scans import find_fault
from ungarble.tables.table import Column, Escapes, Table, Unsafe
from ungarble.transcode.settings import Settings

if TYPE_CHECKING:
    from ungarble.tables.dialects import Dialect

# Given a member's name, its bytes, where its output goes, and what a job takes besides.
ConvertMember = Callable[
    [str, Source, IO[bytes], Settings, Project, Sequence[Charset]], tuple[Outcome, Detection | None]
]
OpenTable = Callable[[], Table]
_Opener = Callable[[IO[bytes], str | None, Budget], Table]

_WORST_FIRST = ("failed", "lossy", "doubtful", "converted")


class Rewrite(NamedTuple):
    outcome: Outcome
    output: Output | None = None
    """None if the file stays as it is."""
    plain: Output | None = None
    """Of a compressed file: its content, new or old."""
    companions: dict[str, bytes] | None = None


class Opening:
    """Of one file on disk, and shared by all that is nested in it."""

    def __init__(self, name: str, source: Source, settings: Settings, project: Project) -> None:
        self._budget = Budget(source.size)
        self._folder: _DumpFolder | None = None
        if source.status and tables.is_in_dump_folder(name):
            place = os.path.dirname(name)
            make = partial(_DumpFolder, place, settings, project.paths)
            key = place, settings.source, settings.dry_run, bool(settings.edit)
            self._folder = project.once(key, make)

    @property
    def is_of_a_dump_folder(self) -> bool:
        return self._folder is not None

    def read(
        self,
        name: str,
        source: Source,
        dialect: Dialect | None,
        settings: Settings,
        held: ExitStack,
        project: Project,
        convert: ConvertMember,
    ) -> Rewrite | None:
        """None if it is to be converted as text after all. The output lasts as long as `held`."""
        file, budget, folder = source.file, self._budget, self._folder
        kind, table = containers.identify(source.head), tables.identify(name, source.head)
        if (table or folder) and not settings.target.charset.is_utf8:
            return Rewrite(Outcome(name, "skipped", reason="a table is only converted to UTF-8"))
        if folder:
            settings = settings._replace(only_repairs=False)  # that was settled for all its files
            if folder.verdict:
                return Rewrite(folder.verdict._replace(input=name))
            if (opener := folder.opener(name)) is None:
                return Rewrite(Outcome(name, "binary", reason="a large object"))
            if not kind:
                rows = partial(opener, file, None, budget)
                return of_table(name, rows, settings, held, folder.company)
        elif dialect:
            return _of_dump(name, source, dialect, settings, held, budget)
        if table:
            path = name if source.status else None
            return of_table(name, partial(table, file, path, budget), settings, held)
        assert kind is not None
        with budget.deeper():
            return _of_container(name, kind(file, name, budget), settings, held, project, convert)


class _DumpFolder:
    """A folder of `pg_dump -Fd` has one label for all its files, so all change or none.

    It is tried as a whole before any of it is written. `taken` are the paths of the run.
    """

    def __init__(self, folder: str, settings: Settings, taken: Collection[str]) -> None:
        from ungarble.tables.pg_folder import Contents, Rows

        self.company: list[Charset] | None = None
        self.verdict: Outcome | None = None
        """What becomes of each of its files, if they are not to be converted."""
        self._folder = folder
        try:
            with open(os.path.join(folder, tables.CONTENTS), "rb") as file:
                contents = Contents(file, None, Budget(0))
            self._openers: dict[str, _Opener] = {
                name: partial(Rows, client=contents.client, copy=copy)
                for name, copy in contents.copies.items()
            }
            self._openers[tables.CONTENTS] = Contents
            self._try(settings, taken)
        except (Unsafe, OSError) as error:
            self.verdict = Outcome(folder, "failed", reason=getattr(error, "strerror", str(error)))

    def opener(self, name: str) -> _Opener | None:
        """None for a file that is no text, such as a large object."""
        return self._openers.get(os.path.basename(plain_name(name)))

    def _try(self, settings: Settings, taken: Collection[str]) -> None:
        names = [name for name in os.listdir(self._folder or os.curdir) if self.opener(name)]
        paths = [os.path.join(self._folder, name) for name in names]
        if len(names) != len(self._openers):
            raise Unsafe("files of this dump are missing, or packed by lz4; make it again with -Z0")
        if not (settings.dry_run or set(paths) <= set(taken)):
            raise Unsafe("the files of this dump must change together; name its whole folder")
        mender = self._pass(paths, settings)
        if (company := mender.second_thoughts()) is not None:
            self.company = company
            mender = self._pass(paths, settings)
        outcome = _of_parts(self._folder, list(mender.outcomes()))
        if not outcome.ok:
            self.verdict = outcome._replace(parts=(), readings=())
        elif settings.only_repairs and not outcome.repaired:
            self.verdict = Outcome(self._folder, "unchanged")

    def _pass(self, paths: list[str], settings: Settings) -> Mender:
        mender = Mender(self._folder, settings, self.company)
        for path in paths:
            opener = self.opener(path)
            with open(path, "rb") as file, closing(leaves(path, file)) as found:
                assert opener is not None
                with opener(next(found).file, None, Budget(0)) as table:
                    table.read(mender)
        return mender


def of_table(
    name: str,
    open_table: OpenTable,
    settings: Settings,
    held: ExitStack,
    company: list[Charset] | None = None,
    on_texts: Callable[[Column, list[str]], object] | None = None,
) -> Rewrite:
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
        outcome = _of_parts(name, list(mender.outcomes()))
        if not outcome.ok:
            return Rewrite(outcome)
        if not table.is_changed or (settings.only_repairs and not outcome.repaired):
            return Rewrite(Outcome(name, "unchanged", "utf-8"))
        next(iter(table.rewritten()), None)  # a format refuses before its first byte
    except Unsafe as error:
        return Rewrite(Outcome(name, "failed", reason=str(error)))
    outcome = outcome._replace(
        status="converted",
        encoding=outcome.encoding or "utf-8",
        notes=tuple(table.notes),
        relabelled=table.relabelled,
    )
    return Rewrite(outcome, table.rewritten, companions=table.companions)


def _of_dump(
    name: str, source: Source, dialect: Dialect, settings: Settings, held: ExitStack, budget: Budget
) -> Rewrite | None:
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
        dumps.append(Dump(file, None, budget, dialect, trusts_text=settings.force))
        return dumps[-1]

    outcome, output, *_ = of_table(name, opening, settings, held)
    if outcome.status == "failed":
        return None if settings.force else Rewrite(outcome._replace(remedy="--force"))
    if not settings.target.charset.is_utf8:
        reason = "it has binary data in strings; convert it to UTF-8 first"
        if settings.force or not dumps[-1].has_binary:
            return None
        return Rewrite(Outcome(name, "skipped", reason=reason, remedy="--force"))
    if output is None:
        return None if outcome.ok and (is_wide or settings.bom is not None) else Rewrite(outcome)

    def marked() -> Iterator[bytes]:
        chunks = iter(output())
        first = next(chunks, b"").removeprefix(codecs.BOM_UTF8)
        return chain([codecs.BOM_UTF8 * bool(settings.bom) + first], chunks)

    return Rewrite(outcome, output if settings.bom is None else marked)


def _renamed(outcome: Outcome, old: str, new: str) -> Outcome:
    parts = tuple(_renamed(part, old, new) for part in outcome.parts)
    return outcome._replace(input=new + outcome.input.removeprefix(old), parts=parts)


def _of_parts(name: str, parts: list[Outcome]) -> Outcome:
    """A whole is as its worst part."""
    worst = next((p for status in _WORST_FIRST for p in parts if p.status == status), None)
    if worst is None:
        return Outcome(name, "unchanged", parts=tuple(parts))
    done = [part for part in parts if part.status == "converted"]
    if worst.ok:
        worst = next((part for part in done if part.encoding != "utf-8"), worst)
    place = worst.input.removeprefix(f"{name}!")
    others = sum(not part.ok for part in parts) - 1
    place += f" (and {others:,} more)" if others > 0 else ""
    return Outcome(
        name,
        worst.status,
        worst.encoding,
        worst.confidence,
        substituted=sum(part.substituted for part in done),
        repaired=any(part.repaired for part in parts),
        reason=None if worst.ok else f"{place}: {worst.reason}",
        remedy=worst.remedy,
        readings=worst.readings,
        sample=worst.sample,
        parts=tuple(parts),
    )


def _of_container(
    name: str,
    container: Container,
    settings: Settings,
    held: ExitStack,
    project: Project,
    convert: ConvertMember,
) -> Rewrite:
    """Like a folder, it gets what could be converted. The output lasts as long as `held`."""
    if container.seal:
        return Rewrite(Outcome(name, "skipped", reason=container.seal))
    spool = held.enter_context(SpooledTemporaryFile(CHUNK))  # noqa: SIM115
    replaced: dict[int, Content] = {}
    members, siblings = container.members, Siblings()
    is_archive = not isinstance(container, Compressed)
    project = PackedProject(name, container) if is_archive else project

    def take(member: Member, settings: Settings, company: Sequence[Charset] = ()) -> Outcome:
        place = _place_of(name, member)
        if member.obstacle:
            return Outcome(place, "skipped", reason=member.obstacle)
        if not VERSION_CONTROL.isdisjoint(member.name.split("/")):
            return Outcome(place, "skipped", reason="it belongs to version control")
        start, examples = spool.seek(0, os.SEEK_END), list[tuple[str, str]]()
        if settings.edit and settings.dry_run:
            settings = settings._replace(edit=_Watched(settings.edit, examples))
        with container.unpacked(member) as file:
            try:
                outcome, found = convert(place, Source(file), spool, settings, project, company)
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

    plain = None
    if not is_archive:
        outcome = _renamed(take(members[0], settings), plain_name(name), name)
        plain = replaced.get(0, partial(container.content, members[0]))
    elif any(os.path.basename(member.name) == tables.CONTENTS for member in members):
        reason = "it holds a folder of pg_dump, whose files must change together; unpack it"
        return Rewrite(Outcome(name, "failed", reason=reason))
    else:
        parts = [take(member, settings._replace(guess=False)) for member in members]
        for number, (member, part) in enumerate(zip(members, parts, strict=True)):
            if part.readings and ((company := siblings.of(part.input)) or settings.guess):
                parts[number] = take(member, settings, company)
        outcome = _of_parts(name, parts)
    # A dry run has made no content.
    output = list if settings.dry_run else partial(container.rewritten, replaced)
    return Rewrite(outcome, output if replaced else None, plain)


class _Watched:
    """An edit that notes the first lines that it changes."""

    def __init__(self, edit: Callable[[str], str], examples: list[tuple[str, str]]) -> None:
        self._edit, self._examples, self.func = edit, examples, getattr(edit, "func", edit)

    def __getattr__(self, name: str) -> object:
        return getattr(self._edit, name)

    def __call__(self, text: str) -> str:
        if (new := self._edit(text)) != text and not self._examples:
            pairs = zip(text.splitlines(), new.splitlines(), strict=False)
            self._examples += [example(*p) for p in [p for p in pairs if p[0] != p[1]][:EXAMPLES]]
        return new


def _place_of(name: str, member: Member) -> str:
    """The content of a compressed file goes by the name that it would have."""
    return f"{name}!{member.name}" if member.name else plain_name(name)


class _CellSample:
    """A `Mend` that changes nothing, and keeps some cells of each kind."""

    escapes: Escapes | None = None

    def __init__(self) -> None:
        self.valid, self.invalid, self.declared = bytearray(), bytearray(), set[str | None]()

    def __call__(self, column: Column, cells: list[bytes]) -> dict[bytes, bytes]:
        self.declared.add(column.declared)
        for cell in dict.fromkeys(cells if len(self.invalid) < CHUNK else ()):
            kept = self.valid if find_fault(cell) == len(cell) else self.invalid
            kept += cell + b"\n" if len(kept) < CHUNK else b""
        return {}

    def recoding(self, column: Column, cells: list[bytes]) -> None:
        return None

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
    project: Project | None
    """The rules of the archive that it is in."""
    table: OpenTable | None = None
    obstacle: str | None = None


def leaves(
    name: str,
    file: IO[bytes],
    budget: Budget | None = None,
    place: str | None = None,
    project: Project | None = None,
) -> Generator[Leaf]:
    """For commands that only read. Each leaf is open until the next. Raises OSError."""
    path = name if budget is None and os.path.isfile(name) else None
    budget, place = budget or Budget(file.seek(0, os.SEEK_END)), place or name
    file.seek(0)
    head = file.read(containers.HEAD)
    file.seek(0)
    table, kind = tables.identify(name, head), containers.identify(head)
    if table or not kind:
        yield Leaf(place, name, file, project, table and partial(table, file, path, budget))
        return
    with budget.deeper():
        container = kind(file, name, budget)
        if container.seal:
            yield Leaf(place, name, file, project, obstacle=container.seal)
            return
        if kind is not Compressed:
            project = PackedProject(name, container)
        for member in container.members:
            inner = f"{place}!{member.name}" if member.name else place
            if member.obstacle:
                yield Leaf(inner, name, file, project, obstacle=member.obstacle)
                continue
            with container.unpacked(member) as content:
                yield from leaves(_place_of(name, member), content, budget, inner, project)
