"""Convert one file, or leave it exactly as it is and say why.

A byte near the end can change the answer, so all of the input is seen before any output counts.
A large file that goes to a file is written during that first pass, by the reading of its head, and
the draft is thrown away if the whole reads otherwise.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from io import BytesIO
from itertools import chain
from typing import IO, TYPE_CHECKING, Unpack

from ungarble import containers, tables
from ungarble.charsets import labels
from ungarble.charsets.registry import BY_NAME, VISUAL_HEBREW_LABEL, Charset
from ungarble.convert import fixups, formats, hazards, layout, mentions
from ungarble.convert.backups import Journal
from ungarble.convert.choosing import choose, hints_of
from ungarble.convert.delivery import Delivery, Output, Sink, Spool, are_same, is_stamped, stamp
from ungarble.convert.outcome import INSIDE, Outcome
from ungarble.convert.project import Project
from ungarble.convert.source import Source, opened
from ungarble.declared.scanner import document_label, find_serialized
from ungarble.detection.api import detect
from ungarble.detection.detector import Detector
from ungarble.detection.hints import check_keywords
from ungarble.detection.plans import Plan
from ungarble.detection.result import Detection
from ungarble.kernel.scans import find_fault, find_high
from ungarble.mail.files import holds_mail
from ungarble.transcode import edits, substitutes, targets
from ungarble.transcode.pipeline import OutputForm, Pipeline
from ungarble.transcode.settings import OPTIONS, Settings, make_settings
from ungarble.transcode.transcoder import Transcoder, UndecodableError

if TYPE_CHECKING:
    from _typeshed import StrPath

    from ungarble.convert.inside import Opening, Rewrite
    from ungarble.mail.mailbox import MailFile
    from ungarble.transcode.settings import ConversionOptions

# Up to this size the output is made once and kept, so a stream gets all of it or none.
HELD_WHOLE = 1 << 20
MOST_RUNS_SHOWN = 4  # of lines, for each encoding of a mixed file
SAMPLE_SHOWN = 72  # characters of a converted line
_MAIL_REMEDIES = {
    "doubtful": "-f with the encoding of those places",
    "lossy": "-t utf-8, or --replace",
}
_UTF8 = BY_NAME["utf-8"]


def convert_file(
    source: StrPath,
    destination: StrPath | IO[bytes] | None = None,
    *,
    backup_dir: StrPath | None = None,
    **options: Unpack[ConversionOptions],
) -> Outcome:
    """Convert `source` to UTF-8: into a file or a binary stream, or without one in place.

    to: the target encoding, with iconv's //TRANSLIT or //IGNORE if wanted.
    encoding: the source's, if known; with `force`, even if the file plainly is in another.
    force: also convert a file that its format would leave alone, such as a patch.
    guess: take the best reading of a doubtful file.
    errors: "replace" or "ignore" to go on past bad bytes and characters that the target lacks.
    bom: whether to write a BOM. By default a file that had one keeps it; a stream, if it fits.
    edit: a function applied to the text, whole lines at a time, such as `ungarble.repair`.
    backup: keep a file that is replaced (the default), in `backup_dir` or the user's state
    directory, where `ungarble undo` finds it.  dry_run: write nothing.
    The hints of `detect` are taken too.

    A doubtful or lossy file is not written: look at the outcome's `ok`. Mail is written even so,
    with such parts left as they were. Raises OSError.
    """
    check_keywords("convert_file", options, OPTIONS)
    name, settings = os.fsdecode(source), make_settings(**options)
    journal = Journal(os.fsdecode(backup_dir) if backup_dir else None, f"convert_file({name!r})")
    if destination is None:
        destination = name
    if not isinstance(destination, str | bytes | os.PathLike):
        return Job(name, Sink(destination), settings).run()
    if not (path := os.fsdecode(destination)) and name:
        raise ValueError("the destination is empty; leave it out to convert in place")
    with journal:
        return Job(name, path, settings, journal).run()


class Job:
    """One input on its way to a path, which may be its own, or to a sink.

    No link is followed out of the folder `within`. `on_progress` is told how many bytes are done.
    `siblings` are the encodings that the files beside it are surely in. A container or a table
    stays shut unless it `opens`. The job for a member shares the `opening` of its container.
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
        opens: bool = True,
        opening: Opening | None = None,
    ) -> None:
        self.found: Detection | None = None
        self._opens = opens
        self._opening = opening
        self._is_member = opening is not None
        self._needs_stamp = True
        self._held = ExitStack()
        self._name = name
        self._delivery = Delivery(name, destination, within, settings.dry_run)
        # A guess that goes to a stream is for a person or a search, which wants all that there is.
        self._is_for_reading = settings.guess and self._delivery.is_stream
        self._asked = self._settings = settings
        if self._is_for_reading and settings.errors == "strict":
            self._settings = settings._replace(errors="replace")
        if settings.edit:
            edit = partial(edits.edit_other_lines, settings.edit)
            self._settings = self._settings._replace(edit=edit)
        self._project = project or Project()
        self._siblings = siblings
        self._journal = (journal or Journal()) if settings.backup else None
        self._on_progress = on_progress
        self._pipeline: Pipeline | None = None  # of the latest pass
        self._drafted: tuple[Plan, str] | None = None  # how and where the first pass wrote
        self._may_be_serialized = True
        self._trailer = b""
        self._is_dump = False  # whose values may hold anything, and which has been read as one
        self._first_change = 0  # the offset of the first byte beyond ASCII
        self._remarks: tuple[str, ...] = ()  # on what changes besides the encoding

    def run(self, stream: IO[bytes] | Source | None = None) -> Outcome:
        """Read `stream` if given, else the file of the job's name."""
        delivery = self._delivery
        try:
            with opened(self._name, stream) as source:
                delivery.begin(source, self._is_for_reading)
                outcome = self._read(source)
            # Only now that the input is closed: Windows does not replace an open file.
            if delivery.draft and outcome.output:
                outcome = delivery.commit(outcome, self._journal)
                if delivery.is_in_place and self._needs_stamp:
                    stamp(str(outcome.output), self._asked)
            return outcome
        finally:
            delivery.discard()
            self._held.close()

    def _read(self, source: Source) -> Outcome:
        self._source = self._text = source
        self._is_in_project = bool(source.status) or self._project.is_packed
        self._format = kind = formats.identify(self._name, source.head)
        if outcome := self._read_inside(source):
            return outcome
        if self._asked.only_repairs and (trial := self._trial(source)):
            return trial
        if kind.fixed and not self._settings.force:
            return self._skip(kind.fixed)
        if holds_mail(self._name, source.head) and not kind.exact:
            return self._convert_mail()
        self._trailer = fixups.sauce_of(source.read, source.size)
        self._text = self._text_of(source)
        hints = hints_of(self._name, kind.usual_label) | self._settings.hints
        self._settings = self._settings._replace(hints=hints)
        if self._text.is_small:
            found, self._first_change = detect(self._text.head, **hints), _first_high(source.head)
            self._may_be_serialized = find_serialized(source.head, 0) >= 0
        elif self._settings.source and self._settings.force and not source.head.isascii():
            found = detect(source.head, **hints)  # only a binary format could overrule that
        else:
            found = self._first_pass()
        self.found = found
        plan, outcome = choose(self._name, found, self._settings, self._siblings)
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
        if self._delivery.is_stream and source.size > HELD_WHOLE and not self._settings.dry_run:
            reason += "; its output stops before that"
        lossy = outcome._replace(status="lossy", reason=reason, remedy=remedy)
        return self._left_alone(plan.charset) or lossy

    def _trial(self, source: Source) -> Outcome | None:
        """The outcome, if a dry run shows that the edit changes nothing."""
        settings = self._asked._replace(dry_run=True, only_repairs=False)
        trial, _ = self._convert_member(self._name, source, BytesIO(), settings, self._project, ())
        trial = trial._replace(output=None)
        if trial.repaired:
            return None
        if trial.status == "converted":
            trial = trial._replace(status="unchanged", relabelled=0)
        return self._copy(trial) if trial.ok else trial

    def _read_inside(self, source: Source) -> Outcome | None:
        """The outcome of a container or a table. None for a file that is to be read as text."""
        name, head, settings = self._name, source.head, self._asked
        is_closed = containers.identify(head) or tables.identify(name, head)
        dialect = None if is_closed else formats.dialect_of(self._format, head)
        in_folder = self._opening and self._opening.is_of_a_dump_folder
        in_folder = in_folder or bool(source.status and tables.is_in_dump_folder(name))
        if not (is_closed or in_folder or dialect):
            return self._beside_a_table(head) if self._opens else None
        if not (self._opens or in_folder or dialect):
            return self._copy(Outcome(name, "binary", reason="it was not opened", remedy=INSIDE))
        # A second run leaves UTF-8 alone of its own accord.
        self._needs_stamp = settings.force or not settings.target.charset.is_utf8
        if self._needs_stamp and self._delivery.is_in_place and is_stamped(name, settings):
            return Outcome(name, "unchanged", settings.target.name)
        from ungarble.convert.inside import Opening

        opening = self._opening = self._opening or Opening(name, source, settings, self._project)
        held, project = self._held, self._project
        new = opening.read(name, source, dialect, settings, held, project, self._convert_member)
        if new is None:
            self._is_dump = self._needs_stamp = True
            return None
        return self._deliver_rewrite(new)

    def _beside_a_table(self, head: bytes) -> Outcome | None:
        name = self._name
        if head.startswith(tables.PG_DUMP):
            reason = f"it is in pg_dump's own format; {tables.AS_PLAIN}"
            return Outcome(name, "failed", reason=reason)
        is_label = name[-4:].lower() == ".cpg" and not self._delivery.is_stream
        if is_label and any(name[:-3] + each in self._project.paths for each in ("dbf", "DBF")):
            return Outcome(name, "unchanged")  # the table's job writes this too
        return None

    def _convert_member(
        self,
        name: str,
        source: Source,
        output: IO[bytes],
        settings: Settings,
        project: Project,
        siblings: Sequence[Charset],
    ) -> tuple[Outcome, Detection | None]:
        report = self._on_progress
        job = Job(
            name,
            Spool(output),
            settings,
            project=project,
            siblings=siblings or self._siblings,
            on_progress=(lambda done: report(0)) if report else None,  # so it can be cancelled
            opening=self._opening,
        )
        return job.run(source), job.found

    def _deliver_rewrite(self, new: Rewrite) -> Outcome:
        outcome, companions, delivery = new.outcome, new.companions or {}, self._delivery
        if companions and (self._is_member or delivery.is_repacked):
            reason = "it needs a new .cpg beside it; unpack it, and write it unpacked"
            return Outcome(self._name, "failed", reason=reason)
        unpacked = new.plain if delivery.is_repacked else None
        if new.output:
            written = outcome._replace(status="converted")
            delivered = delivery.deliver(unpacked or new.output, written, plain=new.plain)
            outcome = delivered._replace(status=outcome.status)
        elif outcome.ok:
            outcome = self._deliver(unpacked or self._blocks, outcome)
            if self._name[-4:].lower() == ".dbf" and self._source.status:
                label = tables.beside(self._name, ".cpg")
                with suppress(FileNotFoundError), open(label, "rb") as file:
                    companions = {".cpg": file.read()}
        for suffix, content in companions.items():
            delivery.accompany(suffix, content)
        return outcome

    def _text_of(self, source: Source) -> Source:
        """What is detected and converted: without a SAUCE record, and with whole characters."""
        if self._trailer:
            return Source(source.file, source.size - len(self._trailer))
        folding = self._format.folding
        if folding and any(map(folding.splits, source.blocks())):
            from tempfile import TemporaryFile

            file = self._held.enter_context(TemporaryFile())  # noqa: SIM115
            file.writelines(folding.joined(source.blocks()))
            text = Source(file)
            is_mended = all(find_fault(block) == len(block) for block in text.blocks())
            if is_mended and not are_same(text.blocks(), source.blocks()):
                self._remarks += ("characters that were split between folded lines are joined",)
                return text
        return source

    def _first_pass(self) -> Detection:
        detector, path = Detector(**self._settings.hints), self._delivery.free_path()
        plan = self._likely_plan() if path else None
        # This spares a pass. In UTF-16, which is never searched, it would only cost time.
        self._may_be_serialized = b"\0" in self._source.head
        ascii_seen: int | None = 0

        def watched(block: bytes) -> bytes:
            nonlocal ascii_seen
            detector.feed(block)
            if ascii_seen is not None and (at := find_high(block, 0)) < len(block):
                self._first_change, ascii_seen = ascii_seen + at, None
            elif ascii_seen is not None:
                ascii_seen += len(block)
            self._may_be_serialized = self._may_be_serialized or find_serialized(block, 0) >= 0
            return block

        blocks = map(watched, self._text.blocks(self._on_progress if plan else None))
        if plan and path:
            settings = self._settings._replace(bom=self._bom())
            self._pipeline = Pipeline(plan, settings, self._source.head, OutputForm())
            with suppress(UndecodableError, targets.UnmappableError):
                self._delivery.write(path, self._pipeline.run(blocks))
                self._drafted = plan, path
        for _ in blocks:
            pass
        return detector.result()

    def _likely_plan(self) -> Plan | None:
        """That of the head, if the output by it is sure to be new and needs no more than that."""
        settings, head = self._settings, next(self._source.blocks(), b"")
        if self._format is not formats.TEXT or settings.edit or not settings.target.charset.is_utf8:
            return None
        if self._trailer or formats.HAS_ESCAPES.fits(self._name, head):
            return None
        plan, _ = choose(self._name, detect(head, **settings.hints), settings, self._siblings)
        if plan is None or plan.charset is None or plan.is_mixed or plan.charset.is_utf8:
            return None
        return plan if plan.charset.is_wide or not head.isascii() else None

    def _left_alone(self, charset: Charset | None) -> Outcome | None:
        """The outcome, if a file must not be changed. `charset` is None if its text would stay."""
        target = self._settings.target
        if self._delivery.is_in_place and is_stamped(self._name, self._asked):
            return self._copy(Outcome(self._name, "unchanged", target.name))
        if self._settings.force:
            return None
        kind, blocks = self._format, self._source.blocks
        if self._may_be_serialized:
            kind = kind._replace(hazards=(hazards.php_serialized, *kind.hazards))
        reason = formats.reason_to_leave(kind, blocks, charset, target) or self._layout(charset)
        if not reason and charset and self._is_shown_in_visual_order():
            reason = "its Hebrew is in visual order, and shows backwards under any other label"
        if not reason and charset and self._is_in_project:
            label = self._project.attributes(self._name).get("working-tree-encoding")
            if label and labels.for_reading(label) is not target.charset:
                reason = f"git's working-tree-encoding says that it is {label}"
        return self._skip(reason) if reason else None

    def _layout(self, charset: Charset | None) -> str | None:
        text, settings = self._text, self._settings
        # Mail that is told by its content has its counts put right.
        if self._is_dump or (not self.found and holds_mail("", text.head)):
            return None
        if self.found and any(part.is_wide for part in self.found.plan.parts):
            return None
        keeps_places = (
            charset is not None
            and charset.is_code_page
            and settings.target.charset.is_code_page
            and settings.substitute is substitutes.refuse
            and not settings.edit
        )
        return layout.dependence(text, charset, self._first_change, keeps_places)

    def _is_shown_in_visual_order(self) -> bool:
        if self.found is None or self.found.label != VISUAL_HEBREW_LABEL:
            return False
        from ungarble.declared.browser import browser_encoding

        return browser_encoding(self._source.head) == VISUAL_HEBREW_LABEL

    def _skip(self, reason: str) -> Outcome:
        return self._copy(Outcome(self._name, "skipped", reason=reason, remedy="--force"))

    def _copy(self, outcome: Outcome) -> Outcome:
        """What needs no conversion still belongs in the output."""
        return self._deliver(self._blocks, outcome)

    def _convert_mail(self) -> Outcome:
        from ungarble.mail.mailbox import MailFile  # most runs meet no mail

        try:
            mail_file = MailFile(self._settings)
        except ValueError as error:
            return Outcome(self._name, "failed", reason=str(error))
        outcome = self._deliver_pass(
            lambda: mail_file.run(self._blocks()), Outcome(self._name, "converted"), None
        )
        return outcome if outcome.status == "skipped" else _with_mail(outcome, mail_file)

    def _transcode(self, plan: Plan, found: Detection, outcome: Outcome) -> Outcome:
        charset, head, target = plan.charset, self._text.head, self._settings.target.charset
        assert charset is not None
        is_ascii = found.encoding == "ascii" or (self._text.is_small and head.isascii())
        is_ascii &= charset.extends_ascii
        is_same = charset is target or (charset.is_utf8 and target.is_utf8)
        recodes = plan.is_mixed or not (is_same or (is_ascii and target.keeps_ascii))
        form, settings = self._form(charset, recodes and not is_ascii)
        undouble = None
        if (
            recodes
            and fixups.may_need_undoubling(charset)
            and formats.HAS_ESCAPES.fits(self._name, head)
        ):
            backslashes = fixups.Backslashes(charset)
            habit, line = backslashes.habit(self._text.blocks)
            if habit == "doubled" and not plan.is_mixed:
                undouble = backslashes.undoubled
                self._remarks += ("backslashes that only doubled a byte 5C are taken out",)
            elif habit != "single" and not settings.force:
                cause = "its backslashes may or may not double a character's byte 5C"
                return self._skip(f"{cause}: see line {line:,}")

        def one_pass() -> Iterable[bytes]:
            self._pipeline = Pipeline(plan, settings, head, form)
            blocks = self._text.blocks(self._on_progress)
            output = self._pipeline.run(map(undouble, blocks) if undouble else blocks)
            trailer = self._trailer
            return fixups.with_sauce(output, trailer, self._text.size) if trailer else output

        if self._drafted and _read_alike(self._drafted[0], plan):
            outcome = self._left_alone(charset) or outcome._replace(output=self._drafted[1])
        else:
            changing = charset if recodes or settings.edit else None
            outcome = self._deliver_pass(one_pass, outcome, changing)
        if outcome.status != "converted":
            return outcome
        assert self._pipeline is not None
        return _with_findings(outcome, self._remarks, self._pipeline, plan, target)

    def _form(self, charset: Charset, recodes: bool) -> tuple[OutputForm, Settings]:
        """A file that is in the target encoding already has the form that its owner wants."""
        kind, settings = self._format, self._settings
        wanted, target = kind.directives, settings.target.charset
        if kind.stays_if_true and not recodes and target.keeps_ascii:
            text = hazards.FileText(self._source.blocks, charset, wanted)
            wanted = wanted if hazards.contradicted(text) else ()
        if not recodes or self._is_for_reading:
            return OutputForm(wanted), settings
        if (bom := self._bom()) is not settings.bom:
            settings = settings._replace(bom=bom)
        return OutputForm(wanted, kind.prologue, kind.needs_escapes), settings

    def _bom(self) -> bool | None:
        """Whether a file that gets another encoding is written with one. None leaves it open."""
        kind, settings, head = self._format, self._settings, self._source.head
        is_utf8 = settings.target.charset.is_utf8
        if kind.needs_escapes and is_utf8:
            return False
        if settings.bom is not None:
            return settings.bom
        is_wanted = formats.has_bom(head) and not self._delivery.is_stream
        if not is_utf8:
            return is_wanted or None
        is_wanted = is_wanted or kind.needs_bom
        if kind.needs_bom_near and not is_wanted and self._is_in_project:
            is_wanted = self._project.has_near(self._name, kind.needs_bom_near)
        if not is_wanted or kind.forbids_bom or formats.REFUSES_BOM.fits(self._name, head):
            return None
        return True

    def _deliver_pass(self, one_pass: Output, outcome: Outcome, charset: Charset | None) -> Outcome:
        output = list(one_pass()).copy if self._source.size <= HELD_WHOLE else one_pass
        if are_same(output(), self._source.blocks()):
            return self._copy(outcome._replace(status="unchanged"))
        return self._left_alone(charset) or self._deliver(output, outcome)

    def _deliver(self, output: Output, outcome: Outcome) -> Outcome:
        bom = self._pipeline.bom if self._pipeline else b""
        return self._delivery.deliver(output, outcome, bom)

    def _blocks(self) -> Iterator[bytes]:
        return self._source.blocks(self._on_progress)

    def _place_of(self, character: str, plan: Plan) -> str:
        transcoder, line = Transcoder(plan, targets.UTF8, errors="replace"), 1
        for block in chain(self._source.blocks(), [b""]):
            before, found, _ = transcoder.feed(block, not block).partition(character.encode())
            line += before.count(b"\n")
            if found:
                return f", on line {line:,}"
        return ""


def _with_mail(outcome: Outcome, mail: MailFile) -> Outcome:
    """With what the latest pass found. If a place was left alone, it needs attention."""
    first, *others = [name for name, _ in mail.encodings.most_common()] or ["ascii"]
    notes = outcome.notes + (f"also {', '.join(others)}",) * bool(others)
    outcome = outcome._replace(
        encoding=first, substituted=mail.substituted, repaired=mail.is_edited, notes=notes
    )
    if not mail.causes:
        return outcome
    cause = mail.causes.most_common(1)[0][0]
    return outcome._replace(
        status="lossy" if cause == "lossy" else "doubtful",
        reason=f"{mail.left_alone}. That stays as it was, and all else is done",
        remedy=_MAIL_REMEDIES.get(cause),
    )


def _first_high(text: bytes) -> int:
    return find_high(text, 0) % max(len(text), 1)


def _read_alike(early: Plan, final: Plan) -> bool:
    is_whole = not final.is_mixed and early.starts_cut == final.starts_cut
    return is_whole and early.charset is final.charset


def _with_findings(
    outcome: Outcome, remarks: tuple[str, ...], finished: Pipeline, plan: Plan, target: Charset
) -> Outcome:
    notes = outcome.notes + remarks
    if len(finished.lines) > 1:
        parts = (f"{each.label} ({_in_words(runs)})" for each, runs in finished.lines.items())
        notes += (f"mixes {' and '.join(parts)}",)
    is_unlabelled = not (finished.relabelled or finished.bom)
    if target.is_utf8 and is_unlabelled and _is_bare_page(finished.start):
        notes += ('it declares no encoding: add <meta charset="utf-8">, or a header that says so',)
    if plan.label == VISUAL_HEBREW_LABEL:
        notes += ("the Hebrew is stored in visual order, and stays so",)
    gone = {labels.for_reading(each.name) for each in finished.sources} - {target}
    if gone or finished.relabelled:
        notes += tuple(mentions.stale_mentions(finished.start, target, gone))
    return outcome._replace(
        relabelled=finished.relabelled,
        substituted=finished.substituted,
        repaired=finished.edited,
        notes=notes,
        lines={each.name: runs for each, runs in finished.lines.items()} or None,
        sample=_sample(finished.start, target),
    )


def _sample(start: bytes, target: Charset) -> str | None:
    """The first line with a character beyond ASCII, from a little before that."""
    if (at := find_high(start, 0)) == len(start):
        return None
    before = start[max(at - SAMPLE_SHOWN // 3, 0) : at].replace(b"\r", b"\n").rpartition(b"\n")[2]
    line = before + start[at : at + 3 * SAMPLE_SHOWN].splitlines()[0]
    text = line.decode(target.name if target.is_legacy else "utf-8", "ignore")
    return " ".join(text.split())[:SAMPLE_SHOWN]


def _is_bare_page(start: bytes) -> bool:
    """Browsers guess the legacy encoding of such a page, but never UTF-8."""
    is_page = start[:1024].lstrip()[:14].lower().startswith((b"<html", b"<!doctype html"))
    return is_page and not start.isascii() and document_label(start) is None


def _in_words(runs: list[tuple[int, int]]) -> str:
    shown = [str(first) if first == last else f"{first}-{last}" for first, last in runs]
    shown[MOST_RUNS_SHOWN:] = ["..."] * (len(shown) > MOST_RUNS_SHOWN)
    return f"line{'' if shown == [str(runs[0][0])] else 's'} {', '.join(shown)}"
