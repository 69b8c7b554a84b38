"""Convert one file, or leave it exactly as it is and say why."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain
from typing import IO, TYPE_CHECKING, Any

from ungarble import mail
from ungarble.charsets import labels
from ungarble.charsets.registry import BY_NAME, VISUAL_HEBREW_LABEL, Charset
from ungarble.convert import filenames, formats, hazards, maildir, mentions, stamps, writing
from ungarble.convert.backups import Journal
from ungarble.convert.blocks import blocks_of
from ungarble.convert.choosing import choose
from ungarble.convert.outcome import Outcome
from ungarble.convert.project import Project
from ungarble.detection import blocks
from ungarble.detection.api import detect, detect_file
from ungarble.detection.blocks import BLOCK, spooled
from ungarble.detection.plans import Plan
from ungarble.detection.result import Detection
from ungarble.transcode import targets
from ungarble.transcode.pipeline import Form, Pipeline
from ungarble.transcode.settings import Settings, make_settings
from ungarble.transcode.transcoder import Transcoder, UndecodableError

if TYPE_CHECKING:
    from _typeshed import StrPath

# Up to this size the output is made once and kept, so a stream gets all of it or none.
HELD_WHOLE = 1 << 20
_UTF8 = BY_NAME["utf-8"]
_ANYONE_WRITES = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def convert_file(
    source: StrPath,
    destination: StrPath | IO[bytes] | None = None,
    *,
    backup_dir: StrPath | None = None,
    **options: Any,
) -> Outcome:
    """Convert `source` to UTF-8: into a file or a binary stream, or without one in place.

    to: the target encoding, with iconv's //TRANSLIT or //IGNORE if wanted.
    encoding: the source's, if known; with `force`, even if the file plainly is in another.
    force: also convert a file that its format would leave alone, such as a patch.
    guess: take the best reading of a doubtful file.
    errors: "replace" or "ignore" to go on past bad bytes and characters that the target lacks.
    bom: whether to write a BOM. By default a file keeps one that fits the target.
    edit: a function applied to the text, whole lines at a time, such as `ungarble.repair`.
    backup: keep a file that is replaced (the default), in `backup_dir` or the user's state
    directory, where `ungarble undo` finds it.  dry_run: write nothing.
    The hints of `detect` are taken too.

    A doubtful or lossy file is not written: look at the outcome's `ok`. Mail is written even so,
    with such parts left as they were. Raises OSError.
    """
    name, settings = os.fsdecode(source), make_settings(**options)
    journal = Journal(os.fsdecode(backup_dir) if backup_dir else None, f"convert_file({name!r})")
    if destination is None:
        return Job(name, name, settings, journal).run()
    if isinstance(destination, str | bytes | os.PathLike):
        if not (path := os.fsdecode(destination)):
            raise ValueError("the destination is empty; leave it out to convert in place")
        return Job(name, path, settings, journal).run()
    return Job(name, Sink(destination), settings).run()


class Sink:
    """A stream that takes one file after another, with a BOM at most at its start."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream = stream
        self.has_failed = False
        self._has_started = False

    def write(self, chunks: Iterable[bytes], bom: bytes) -> None:
        unwanted = bom if self._has_started else b""
        for chunk in chunks:
            self.has_failed = True  # unless the write returns
            self.stream.write(chunk.removeprefix(unwanted))
            self.stream.flush()
            self.has_failed, self._has_started, unwanted = False, True, b""


class Job:
    """One input on its way to a path, which may be its own, or to a sink.

    No link is followed out of the folder `within`. `on_progress` is told how many bytes are done.
    `siblings` are the encodings that the files beside it are surely in.
    """

    def __init__(
        self,
        name: str,
        destination: str | Sink,
        settings: Settings,
        journal: Journal | None = None,
        *,
        within: str | None = None,
        project: Project | None = None,
        siblings: Sequence[Charset] = (),
        on_progress: Callable[[int], object] | None = None,
    ) -> None:
        self._name = name
        self._destination = destination
        self._is_in_place = destination == name
        # A guess that goes to a stream is for a person or a search, which wants all that there is.
        self._is_for_reading = settings.guess and isinstance(destination, Sink)
        self._asked = self._settings = settings
        if self._is_for_reading and settings.errors == "strict":
            self._settings = settings._replace(errors="replace")
        self._project = project or Project()
        self._siblings = siblings
        self._journal = (journal or Journal()) if settings.backup else None
        self._within = within
        self._draft: writing.Draft | None = None
        self._drafts = ExitStack()
        self._on_progress = on_progress
        self._status: os.stat_result | None = None  # of a regular file, before it was read
        self._pipeline: Pipeline | None = None  # of the latest pass

    def run(self, stream: IO[bytes] | None = None) -> Outcome:
        """Read `stream` if given, else the file of the job's name."""
        with self._drafts:
            outcome = self._open(stream)
            # Only now that the input is closed: Windows does not replace an open file.
            return self._commit(self._draft, outcome) if self._draft else outcome

    def _open(self, stream: IO[bytes] | None) -> Outcome:
        if stream is not None:
            with spooled(stream) as spool:  # nothing is written before all has been seen
                return self._read(spool, spool.seek(0, os.SEEK_END))
        with open(self._name, "rb", buffering=0) as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                return self._open(file)
            self._status = status
            # Files that the system makes up as they are read claim to be empty.
            return self._read(file, status.st_size) if status.st_size else self._open(file)

    def _read(self, file: IO[bytes], size: int) -> Outcome:
        """What a log gains beyond `size` is not converted, so that the run ends."""
        file.seek(0)
        self._file, self._size, self._head = file, size, file.read(min(size, BLOCK))
        self._format = kind = formats.identify(self._name, self._head)
        if kind.fixed and not self._settings.force:
            return self._skip(kind.fixed)
        if not kind.exact and (maildir.holds(self._name) or mail.is_mail(self._name, self._head)):
            return self._convert_mail()
        hints = filenames.hints_of(self._name, kind.usual_label) | self._settings.hints
        self._settings = self._settings._replace(hints=hints)
        if size <= BLOCK:
            found = detect(self._head, **hints)
        else:
            file.seek(0)
            # This puts off the pass that lists damage for good: the transcoder meets it anyway.
            found = detect_file(file, reopen=lambda: file, **hints)
        plan, outcome = choose(self._name, found, self._sample, self._settings, self._siblings)
        if plan is None and outcome.ok:
            return self._copy(outcome)
        if plan is None:
            return self._left_alone(found.charset or _UTF8) or outcome
        try:
            return self._transcode(plan, found, outcome)
        except UndecodableError as error:
            reason, remedy = str(error), "-f with the right encoding, or --replace, or -c to drop"
        except targets.UnmappableError as error:
            reason = f"{error}{self._place_of(error.character, plan)}"
            remedy = f"-t {self._settings.target.name}//TRANSLIT, or --replace, or -c to drop"
        if isinstance(self._destination, Sink) and self._size > HELD_WHOLE:
            reason += "; its output stops before that"
        lossy = outcome._replace(status="lossy", reason=reason, remedy=remedy)
        return self._left_alone(plan.charset) or lossy

    def _left_alone(self, source: Charset | None) -> Outcome | None:
        """The outcome, if a file that would change must not. `source` is None if its text stays."""
        if self._is_in_place and stamps.is_stamped(self._name, self._asked):
            return Outcome(self._name, "unchanged", self._settings.target.name, output=self._name)
        if self._settings.force:
            return None
        read = partial(self._blocks, is_progress=False)
        reason = formats.reason_to_leave(self._format, read, source, self._settings.target)
        if not reason and source and self._status:
            label = self._project.attributes(self._name).get("working-tree-encoding")
            if label and labels.for_reading(label) is not self._settings.target.charset:
                reason = f"git's working-tree-encoding says that it is {label}"
        return self._skip(reason) if reason else None

    def _skip(self, reason: str) -> Outcome:
        return self._copy(Outcome(self._name, "skipped", reason=reason, remedy="--force"))

    def _sample(self) -> bytes:
        self._file.seek(0)
        return detect_file(self._file, reopen=lambda: self._file).sample

    def _read_at(self, offset: int, size: int) -> bytes:
        self._file.seek(offset)
        return blocks.read_fully(self._file, max(min(size, self._size - offset), 0))

    def _convert_mail(self) -> Outcome:
        from ungarble.convert.mailbox import MailFile  # most runs meet no mail

        try:
            mail_file = MailFile(self._settings)
        except ValueError as error:
            return Outcome(self._name, "failed", reason=str(error))
        outcome = self._deliver_pass(
            lambda: mail_file.run(self._blocks()), Outcome(self._name, "converted"), None
        )
        return outcome if outcome.status == "skipped" else mail_file.described(outcome)

    def _copy(self, outcome: Outcome) -> Outcome:
        """What needs no conversion still belongs in the output."""
        return self._deliver(self._blocks, outcome)

    def _transcode(self, plan: Plan, found: Detection, outcome: Outcome) -> Outcome:
        source, settings = plan.charset, self._settings
        assert source is not None
        target = settings.target.charset
        is_ascii = found.encoding == "ascii" or (self._size <= BLOCK and self._head.isascii())
        is_ascii &= source.extends_ascii
        is_same = source is target or (source.is_utf8 and target.is_utf8)
        recodes = plan.is_mixed or not (is_same or (is_ascii and target.keeps_ascii))
        form, settings = self._form(source, recodes and not is_ascii)

        def one_pass() -> Iterable[bytes]:
            self._pipeline = Pipeline(plan, settings, self._head, form)
            return self._pipeline.run(self._blocks())

        outcome = self._deliver_pass(
            one_pass, outcome, source if recodes or settings.edit else None
        )
        if outcome.status != "converted":
            return outcome
        assert self._pipeline is not None
        return _with_findings(outcome, self._pipeline, plan, target)

    def _form(self, source: Charset, recodes: bool) -> tuple[Form, Settings]:
        """A file that is in the target encoding already has the form that its owner wants."""
        kind, settings = self._format, self._settings
        wanted = kind.directives
        if kind.stays_if_true and not recodes and settings.target.charset.keeps_ascii:
            text = hazards.Text(partial(self._blocks, is_progress=False), source, wanted)
            wanted = wanted if hazards.contradicted(text) else ()
        if not recodes or self._is_for_reading:
            return Form(wanted), settings
        # A BOM would hide the `#!` line, and whatever that starts reads UTF-8.
        can_have_bom = settings.target.charset.is_utf8 and not self._head.startswith(b"#!")
        if kind.needs_bom and can_have_bom and settings.bom is None:
            settings = settings._replace(bom=True)
        return Form(wanted, kind.prologue, kind.needs_escapes), settings

    def _deliver_pass(
        self, one_pass: Callable[[], Iterable[bytes]], outcome: Outcome, source: Charset | None
    ) -> Outcome:
        output = list(one_pass()).copy if self._size <= HELD_WHOLE else one_pass
        if _are_same(output(), self._blocks(is_progress=False)):
            return self._copy(outcome._replace(status="unchanged"))
        return self._left_alone(source) or self._deliver(output, outcome)

    def _deliver(self, output: Callable[[], Iterable[bytes]], outcome: Outcome) -> Outcome:
        destination, is_new = self._destination, outcome.status == "converted"
        if isinstance(destination, str):
            is_message = is_new and maildir.holds(self._name)
            named = maildir.renamed(destination, output()) if is_message else destination
            outcome = outcome._replace(output=named)
            destination = destination if self._is_in_place else named
            if (self._is_in_place and not is_new) or self._is_there(destination, output):
                return outcome
        if self._settings.dry_run:
            for _ in output() if is_new else ():  # a loss may lie anywhere
                pass
        elif isinstance(destination, Sink):
            destination.write(output(), self._pipeline.bom if self._pipeline else b"")
        else:
            self._write(destination, output())
        return outcome

    def _is_there(self, path: str, output: Callable[[], Iterable[bytes]]) -> bool:
        """Whether `path` holds the output already. Raises OSError if it may not be replaced."""
        if path != self._name:
            if not os.path.isfile(path):
                return False
            with open(path, "rb") as file:
                if _are_same(output(), iter(lambda: file.read(BLOCK), b"")):
                    return True
        elif self._status is None:
            raise OSError(errno.EINVAL, "not a regular file, so it cannot be converted in place")
        if not os.stat(path).st_mode & _ANYONE_WRITES or not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, "read-only; make it writable, or write elsewhere", path)
        return False

    def _write(self, path: str, chunks: Iterable[bytes]) -> None:
        mode = self._status.st_mode | stat.S_IWUSR if self._status else 0o666
        draft = self._drafts.enter_context(writing.Draft(path, mode=mode, within=self._within))
        writing.make_folders(os.path.dirname(draft.path))
        draft.write(chunks)
        self._draft = draft

    def _commit(self, draft: writing.Draft, outcome: Outcome) -> Outcome:
        status = self._status
        last_check = partial(writing.check_unchanged, self._name, status) if status else None
        # The time of a message's file is the date on which it was received.
        mtime_ns = status.st_mtime_ns if status and maildir.holds(self._name) else None
        backup = draft.commit(self._journal, last_check=last_check, mtime_ns=mtime_ns)
        if self._is_in_place and outcome.output:
            if outcome.output != self._name:
                (self._journal.rename if self._journal else writing.rename)(
                    self._name, outcome.output
                )
            stamps.stamp(outcome.output, self._asked)
        if self._is_in_place and status and status.st_nlink > 1:
            notes = (*outcome.notes, "its other hard links keep the old bytes")
            outcome = outcome._replace(notes=notes)
        return outcome._replace(backup=backup)

    def _blocks(self, is_progress: bool = True) -> Iterator[bytes]:
        """The input from its start. Several of these may be under way at once."""
        done = 0
        is_small = self._size <= BLOCK
        for block in filter(None, [self._head]) if is_small else blocks_of(self._file, self._size):
            if is_progress and self._on_progress:
                self._on_progress(done)
            yield block
            done += len(block)

    def _place_of(self, character: str, plan: Plan) -> str:
        transcoder, line = Transcoder(plan, targets.UTF8, errors="replace"), 1
        for block in chain(self._blocks(is_progress=False), [b""]):
            before, found, _ = transcoder.feed(block, not block).partition(character.encode())
            line += before.count(b"\n")
            if found:
                return f", on line {line:,}"
        return ""


def _with_findings(outcome: Outcome, finished: Pipeline, plan: Plan, target: Charset) -> Outcome:
    notes = outcome.notes
    if len(mixed := sorted(charset.label for charset in finished.sources)) > 1:
        notes += (f"mixes {' and '.join(mixed)}",)
    if plan.label == VISUAL_HEBREW_LABEL:
        notes += ("the Hebrew is stored in visual order, and stays so",)
    if gone := {labels.for_reading(each.name) for each in finished.sources} - {target}:
        notes += tuple(mentions.stale_mentions(finished.start, gone))
    return outcome._replace(
        relabelled=finished.relabelled,
        substituted=finished.substituted,
        repaired=finished.edited,
        notes=notes,
    )


def _are_same(chunks: Iterable[bytes], others: Iterator[bytes]) -> bool:
    """Whether two streams have the same bytes, however each is cut. `others` has no empty chunk."""
    other = b""
    for chunk in chunks:
        at = 0
        while at < len(chunk):
            other = other or next(others, b"")
            shared = other[: len(chunk) - at]
            if not shared or not chunk.startswith(shared, at):
                return False
            at, other = at + len(shared), other[len(shared) :]
    return not other and not next(others, b"")
