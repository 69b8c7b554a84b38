"""Is a tree clean: all its text in UTF-8, free of mojibake, and truly declared?

Each file gets a quick look, which clears nearly all. A suspect then goes through a dry run of the
conversion that would mend it, so no command is advised that would leave it as it is.
"""

from __future__ import annotations

import io
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cache, partial
from itertools import chain, filterfalse
from typing import IO, TYPE_CHECKING, Literal, NamedTuple

import ungarble
from ungarble import containers, tables
from ungarble.charsets import labels
from ungarble.charsets.labels import Target
from ungarble.charsets.registry import BY_NAME, Charset
from ungarble.convert import fixups, formats, hazards, writing
from ungarble.convert.outcome import INSIDE, Outcome
from ungarble.convert.project import Project
from ungarble.convert.source import Source
from ungarble.convert.tasks import Selection, Task
from ungarble.convert.walking import walk
from ungarble.declared.listing import declarations
from ungarble.declared.scanner import document_label
from ungarble.detection import policy
from ungarble.detection.api import detect, detect_file
from ungarble.detection.blocks import BLOCK
from ungarble.detection.differences import first_difference
from ungarble.detection.plans import Plan
from ungarble.detection.result import Detection
from ungarble.display import clip, whole_percent
from ungarble.kernel.scans import find_fault, find_shift
from ungarble.mail import files
from ungarble.mojibake.signs import has_escapes
from ungarble.transcode.edits import without_exempt_lines

if TYPE_CHECKING:
    from ungarble.convert.batch import Batch
    from ungarble.convert.inside import Leaf
    from ungarble.convert.walking import OnError
    from ungarble.mojibake.diagnosis import Diagnosis
    from ungarble.tables.table import Column, Table

Code = Literal["encoding", "mixed", "mojibake", "lost", "declaration"]
Blocks = Callable[[], Iterable[bytes]]

_UTF8 = BY_NAME["utf-8"]
_FINE = ("utf-8", "ascii")
_BOM = b"\xef\xbb\xbf"
# A false alarm stops a build, and a tree has thousands of files to raise one on.
_SURE_OF_A_PATCH = 0.999
_MANY_LINES = 10  # that repair would change: no longer a patch
_REPLACEMENT = "\ufffd".encode()
# Beside a letter, or in place of a whole word. Alone, the sign is being talked about.
_LOST = r"(?<!\\)[^\W\d_]\ufffd|\ufffd[^\W\d_]|\ufffd{3}"
_OPEN_ESCAPE = r"(?:\\u\w{0,3}|&#?\w*|(?:%\w\w)*%\w?)\Z"  # is shown whole
_CONVERT, _REPAIR = ("convert", "--in-place"), ("repair", "--in-place")
_SHOW_REPAIR = ("repair", "--force", "--diff")
_SHOWN = 30  # characters of a garbled passage


class Problem(NamedTuple):
    path: str
    line: int
    code: Code
    message: str
    fix: tuple[str, ...]
    """The arguments of `ungarble` that mend the file, but for its path. Empty if none can."""
    to: str = "utf-8"
    within: str = ""
    """Such as `!MEMBER` or `!TABLE.COLUMN`. A column has the line 0."""
    is_confirmed: bool = False


class Checker:
    """One run. `passed_over` counts the files that it did not judge, by the reason."""

    def __init__(self, project: Project, inside: bool = False) -> None:
        self._inside = inside
        self._named: set[str] = set()
        self.passed_over: Counter[str] = Counter()
        self._project = project

    def files_of(self, names: Sequence[str], selection: Selection, on_error: OnError) -> list[str]:
        """What the user names is taken even if git ignores it."""
        paths: dict[str, None] = {}
        for name in names:
            if os.path.isdir(name):
                paths |= dict.fromkeys(self._in_folder(name, selection, on_error))
            elif not selection.takes(os.path.normpath(name)):
                self.passed_over["excluded"] += 1
            elif os.path.exists(name) and not os.path.isfile(name):
                self.passed_over["not a regular file"] += 1
            else:
                paths[name] = None
                self._named.add(name)
        self._project.expect(paths)
        return list(paths)

    def _in_folder(self, folder: str, selection: Selection, on_error: OnError) -> Iterator[str]:
        start = len(os.path.join(folder, ""))
        heeds = not self._project.ignores(os.path.abspath(folder), is_folder=True)

        def failed(path: str, error: OSError) -> None:
            if not os.path.islink(path):  # which may lead to a file that a build has yet to make
                on_error(path, error)

        def is_taken(path: str, is_folder: bool = False) -> bool:
            if selection.excludes(path[start:]) or not (is_folder or selection.takes(path[start:])):
                reason = "excluded"
            elif heeds and self._project.ignores(path, is_folder):
                reason = "ignored by git"
            else:
                return True
            self.passed_over[f"{reason} (folders)" if is_folder else reason] += 1
            return False

        return filter(is_taken, walk(folder, failed, partial(is_taken, is_folder=True)))

    def suspicions(self, path: str) -> list[Problem] | None:
        """The quick look at one file, or None if it is passed over. Raises OSError."""
        if (rules := self._rules(path, self._project)) is None:
            return None
        with open(path, "rb", buffering=0) as file:
            head = file.read(BLOCK)
            if not (containers.identify(head) or tables.identify(path, head)):
                suspected = self._in_file(path, file, head, *rules)
            elif self._inside or path in self._named:
                suspected = list(self._within(path, file))
            else:
                self.passed_over[f"archives or tables (add {INSIDE})"] += 1
                return None
        # A link's target is checked where it lies.
        if suspected and (os.path.islink(path) or writing.is_own_file(path)):
            self.passed_over["links or backups"] += 1
            return None
        return suspected

    def _rules(self, path: str, project: Project) -> tuple[_Wish | None, Charset | None] | None:
        """The encoding that a file must have, and one that it may. None if it is passed over."""
        attributes = project.attributes(path)
        if attributes.get("binary") is not None:
            self.passed_over["marked binary"] += 1
            return None
        wish = _wish(attributes.get("working-tree-encoding"), project.charset(path))
        shown_in = attributes.get("encoding")  # tells viewers how to show it
        return wish, labels.for_reading(shown_in) if shown_in else None

    def _in_file(
        self, path: str, file: IO[bytes], head: bytes, wish: _Wish | None, allowed: Charset | None
    ) -> list[Problem] | None:
        head, found, blocks = _look_at(file, head)
        if not head:
            return []
        is_binary = found.charset is None and not policy.is_doubtful(found)
        if is_binary and not formats.dialect_of(formats.identify(path, head), head):
            self.passed_over["binary"] += 1
            return None
        if found.charset and found.charset.is_legacy and allowed and allowed.is_legacy:
            return list(_garbled(path, _texts(blocks, found.plan), _SHOW_REPAIR))
        if not wish and files.holds_mail(path, head):
            return list(_in_mail(path, blocks))
        return list(_in_text(path, found, blocks, wish))

    def _within(self, path: str, file: IO[bytes]) -> Iterator[Problem]:
        from ungarble.convert.inside import leaves

        for leaf in leaves(path, file):
            if leaf.obstacle:
                self.passed_over["signed or encrypted"] += 1
                continue
            for each in _in_table(leaf.table) if leaf.table else self._in_member(leaf):
                within = leaf.place.removeprefix(path) + each.within
                yield each._replace(path=path, within=within, is_confirmed=True)

    def _in_member(self, leaf: Leaf) -> Iterator[Problem]:
        """It can be read only now, so what is suspected is tried at once."""
        name, file, project = leaf.name, leaf.file, leaf.project
        rules = self._rules(name, project) if project else (None, None)
        for each in (rules and self._in_file(name, file, file.read(BLOCK), *rules)) or ():
            each = each._replace(is_confirmed=True)
            if "-t" in each.fix:  # the command would do that to every member
                yield each._replace(fix=())
            elif "--in-place" in each.fix:
                batch = _trial(each.fix, each.to, project)
                yield from self._verdicts(each, batch.convert(Task(name, None), Source(file)))
            else:
                yield each

    def confirmed(self, suspected: list[Problem]) -> list[Problem]:
        """Those that hold, each with what its command needs."""
        outcomes: dict[Problem, Outcome] = {}
        untried = [each for each in suspected if "--in-place" in each.fix and not each.is_confirmed]
        for fix, to in {(each.fix, each.to) for each in untried}:
            group = [each for each in untried if (each.fix, each.to) == (fix, to)]
            run = _trial(fix, to, self._project).run([Task(each.path, None) for each in group])
            outcomes |= zip(group, run, strict=True)
        return [found for each in suspected for found in self._verdicts(each, outcomes.get(each))]

    def _verdicts(self, problem: Problem, outcome: Outcome | None) -> Iterator[Problem]:
        if outcome is None:
            yield problem
        elif outcome.status == "skipped" and problem.code == "mojibake":
            message = f"{problem.message}; repair skips this file, since {outcome.reason}"
            yield problem._replace(message=message, fix=_SHOW_REPAIR)
        elif outcome.status == "skipped":
            self.passed_over["skipped by convert (but searched for garbled text)"] += 1
            if problem.code == "encoding" and not (problem.message or problem.is_confirmed):
                # Any other was read already, or is a member.
                with suppress(OSError), open(problem.path, "rb", buffering=0) as file:
                    _, found, blocks = _look_at(file, file.read(BLOCK))
                    is_known = found.charset and not policy.is_doubtful(found)
                    texts = _texts(blocks, found.plan if is_known else Plan(_UTF8))
                    yield from _garbled(problem.path, texts, _SHOW_REPAIR)
        elif outcome.status == "binary":
            self.passed_over["binary"] += 1
        elif outcome.status != "unchanged":
            yield _after_trial(problem, outcome)


def _trial(fix: tuple[str, ...], to: str, project: Project | None) -> Batch:
    """A dry run of the command that is to be advised. A clean tree never loads its code."""
    from ungarble.convert.batch import Batch
    from ungarble.convert.delivery import Sink
    from ungarble.transcode.settings import make_settings

    edit = ungarble.repair if fix[0] == "repair" else None
    settings = make_settings(to=to, bom="--bom" in fix or None, edit=edit, dry_run=True)
    return Batch(settings, Sink(io.BytesIO()), project=project)


def _in_table(open_table: Callable[[], Table]) -> Iterator[Problem]:
    from ungarble.convert import inside
    from ungarble.transcode.settings import make_settings

    garbled: dict[tuple[str, Code], Problem] = {}

    def look_at(column: Column, texts: list[str]) -> None:
        block = without_exempt_lines("\n".join(texts).encode())
        for each in _garbled("", [block].copy, _REPAIR):
            garbled.setdefault((str(column), each.code), each._replace(line=0, within=f"!{column}"))

    with ExitStack() as held:
        settings = make_settings(dry_run=True)
        outcome = inside.of_table("", open_table, settings, held, on_texts=look_at).outcome
    if not (outcome.ok or outcome.parts):
        yield Problem("", 0, "encoding", f"not UTF-8: {outcome.reason}", _CONVERT)
    for part in outcome.parts:
        problem = Problem("", 0, "encoding", "", _CONVERT, within=part.input)
        if part.encoding == "utf-8" and part.ok:
            problem = problem._replace(code="declaration", message=str(part.chain))
        yield _after_trial(problem, part)
    yield from garbled.values()


def _look_at(file: IO[bytes], head: bytes) -> tuple[bytes, Detection, Blocks]:
    """Its head, its encoding, and its blocks without the lines that are exempt."""
    if len(head) < BLOCK:
        if head.startswith(fixups.SAUCE_MARK, -fixups.SAUCE_SIZE):
            head = head.removesuffix(fixups.sauce_of(lambda at, most: head[at:][:most], len(head)))
        return head, detect(head), [without_exempt_lines(head)].copy
    file.seek(0)
    found = detect_file(file, reopen=lambda: file)
    source = Source(file)
    return head, found, lambda: map(without_exempt_lines, source.blocks())


class _Wish(NamedTuple):
    """The encoding that a project asks of a file."""

    target: Target
    source: str


@cache
def _wish(git: str | None, editorconfig: str | None) -> _Wish | None:
    for label, source in ((git, ".gitattributes"), (editorconfig, ".editorconfig")):
        if label and (target := labels.exact(label) or labels.exact(label[: -len("-BOM")])):
            return _Wish(target, source) if target.name != "utf-8" else None
    return None


def _in_text(path: str, found: Detection, blocks: Blocks, wish: _Wish | None) -> Iterator[Problem]:
    head = next(iter(blocks()))
    if (charset := found.charset) is None:  # but it may be text
        yield Problem(path, _line_of(blocks, find_fault) or 1, "encoding", "", _CONVERT)
        return
    if charset.is_legacy and not (wish and policy.is_sure(found)):
        # A few bytes of UTF-8 are valid in other encodings too, and the others may be exempt.
        charset = charset if _line_of(blocks, find_fault) else _UTF8
    if wish and not wish.target.charset.is_utf8:
        if not _fulfils(found, charset, wish.target):
            yield _unwished(path, "ASCII" if charset.is_ascii else charset.label, wish)
        elif charset.is_ascii:
            yield from _mojibake(path, blocks, _SHOW_REPAIR)
        else:  # `repair` would write it as UTF-8
            yield from _garbled(path, _texts(blocks, found.plan), _SHOW_REPAIR)
        return
    if not (charset.is_ascii or charset.is_utf8):
        find = find_shift if charset.has_escapes else find_fault
        line = _line_of(blocks, find) if charset.keeps_ascii else 1
        yield Problem(path, line or 1, "encoding", "", _CONVERT)
    elif charset.is_utf8 and (line := _line_of(blocks, find_fault)):
        yield Problem(path, line, "encoding", "", _CONVERT)
    else:
        yield from _false_declaration(path, head, blocks, charset)
        yield from (_garbled if charset.is_utf8 else _mojibake)(path, blocks, _REPAIR)
        if wish and charset.is_utf8 and not head.startswith(_BOM) and not head.isascii():
            yield _unwished(path, "UTF-8 without a BOM", wish)


def _fulfils(found: Detection, charset: Charset, target: Target) -> bool:
    """EditorConfig has no name but latin1 for all the code pages."""
    if not (charset.is_legacy and target.charset.is_legacy):
        return found.agrees_with(target.charset)
    return target.name == "latin-1" or not policy.contradicts(found, target.charset)


def _unwished(path: str, what: str, wish: _Wish) -> Problem:
    target = wish.target
    has_bom = target.charset.is_utf8 or (target.charset.is_wide and wish.source == ".editorconfig")
    message = f"{what}, but {wish.source} asks for {target.label}{' with a BOM' * has_bom}"
    fix = ("convert", "-t", target.name, *["--bom"] * has_bom, "--in-place")
    return Problem(path, 1, "encoding", message, fix, target.name)


def _line_of(blocks: Blocks, find: Callable[[bytes], int]) -> int | None:
    """The first line in which `find` stops before the end."""
    for number, block in enumerate(blocks()):
        if (at := find(block)) < len(block):
            return _line_at(blocks, number, at)
    return None


def _line_at(blocks: Blocks, number: int, at: int) -> int:
    line = 1
    for index, block in zip(range(number + 1), blocks(), strict=False):
        line += block.count(b"\n" if b"\n" in block else b"\r", 0, at if index == number else None)
    return line


def _false_declaration(
    path: str, head: bytes, blocks: Blocks, charset: Charset
) -> Iterator[Problem]:
    """In a file of UTF-8, or of ASCII, which bears any label but that of a wide encoding."""
    place = None
    for each in declarations(head) if document_label(head) else ():
        # The head of a mail speaks of its body after the transfer encoding is undone.
        if each.charset and each.kind not in ("bom", "mail", "directive"):
            is_ascii = each.charset.keeps_ascii and all(block.isascii() for block in blocks())
            if not (each.charset.is_utf8 or is_ascii):
                place = each.label, 0, each.label_start
                break
    if not place and charset.is_utf8 and (wanted := formats.identify(path, head).directives):
        stale = hazards.contradicted(hazards.FileText(blocks, _UTF8, wanted))
        place = stale and (stale[1].label, stale[0], stale[1].start)
    if place:
        message = f"declares {place[0]}, but is {'UTF-8' if charset.is_utf8 else 'ASCII'}"
        yield Problem(path, _line_at(blocks, *place[1:]), "declaration", message, _CONVERT)


def _in_mail(path: str, blocks: Blocks) -> Iterator[Problem]:
    """Its text is seen only once the transfer encoding of each part is undone."""
    from ungarble.mail.mailbox import MailFile
    from ungarble.transcode.settings import make_settings

    texts: list[bytes] = []

    def keep(text: str) -> str:
        if _may_be_garbled(data := text.encode(errors="replace")):
            texts.append(without_exempt_lines(data) + b"\n")
        return text

    first: dict[Code, Problem] = {}
    line = 1
    mail_file = MailFile(make_settings(edit=keep))
    for message in mail_file.run(blocks()):
        for parts, fix in ((texts, _REPAIR), (_sealed_texts(message), ())):
            for each in _garbled(path, [b"".join(parts)].copy, fix):
                first.setdefault(each.code, each._replace(line=line))
        line += message.count(b"\n")
        texts.clear()
    if not mail_file.is_utf8:
        yield Problem(path, _line_of(blocks, find_fault) or 1, "encoding", "", _CONVERT)
    elif mail_file.is_mislabelled:
        yield Problem(path, 1, "declaration", "a part is UTF-8, but not labelled so", _CONVERT)
    yield from first.values()


def _sealed_texts(message: bytes) -> Iterator[bytes]:
    """Attached and signed text, which no command rewrites."""
    from email import message_from_bytes

    if not re.search(rb"(?i)name\*?\d?\*?=|attachment|multipart/signed", message):
        return
    with suppress(RecursionError):
        whole = message_from_bytes(message)
        is_signed = whole.get_content_type() == "multipart/signed"
        for part in whole.walk():
            is_sealed = (
                is_signed or part.get_filename() or part.get_content_disposition() == "attachment"
            )
            data = part.get_payload(decode=True)
            if is_sealed and part.get_content_maintype() == "text" and isinstance(data, bytes):
                found = detect(data, content_type=str(part.get("content-type", "")))
                if found.charset and not policy.is_doubtful(found):
                    yield from _texts([data].copy, found.plan)()
                    yield b"\n"


def _texts(blocks: Blocks, plan: Plan) -> Blocks:
    """The blocks of a file that is to stay in another encoding, as UTF-8."""
    from ungarble.transcode.targets import UTF8
    from ungarble.transcode.transcoder import Transcoder, WholeLines

    def as_utf8() -> Iterator[bytes]:
        transcoder, lines = Transcoder(plan, UTF8, errors="ignore"), WholeLines()
        for block in chain(blocks(), [b""]):
            text = lines.feed(transcoder.feed(block, not block), not block)
            yield without_exempt_lines(text)

    return as_utf8


def _garbled(path: str, blocks: Blocks, fix: tuple[str, ...]) -> Iterator[Problem]:
    yield from _mojibake(path, blocks, fix)
    for number, block in enumerate(blocks()):
        text = block.decode(errors="ignore") if _REPLACEMENT in block else ""
        if text and (lost := re.search(_LOST, text)):
            before = text[: lost.start()]
            start = len(before) - len(re.split(r"\s", before[-_SHOWN // 2 :])[-1])
            passage = clip(text[start : start + 2 * _SHOWN].splitlines()[0], _SHOWN)
            line = _line_at(blocks, number, len(before.encode()))
            yield Problem(path, line, "lost", f"characters are lost: {passage}", ())
            return


def _mojibake(path: str, blocks: Blocks, fix: tuple[str, ...]) -> Iterator[Problem]:
    for number, block in enumerate(blocks()):
        if not _may_be_garbled(block):
            continue
        if ungarble.repair(text := block.decode(errors="replace")) == text:
            continue
        diagnosis = ungarble.diagnose(text)
        pairs = enumerate(zip(text.split("\n"), diagnosis.text.split("\n"), strict=False))
        changed = [(index, old, new) for index, (old, new) in pairs if old != new]
        # The confidence is that of the weakest repair, so one doubt must not hide the rest.
        if len(changed) < _MANY_LINES and not _is_beyond_doubt(text, diagnosis):
            changed = [each for each in changed if _is_sure_alone(ungarble.diagnose(each[1]))]
        if changed and diagnosis.chain:
            index, old, new = changed[0]
            at = first_difference(old, new)
            if begun := re.search(_OPEN_ESCAPE, old[max(at - _SHOWN, 0) : at]):
                at -= len(begun[0])
            passage = clip(old[at : at + 2 * _SHOWN].rstrip(), _SHOWN)
            message = f"mojibake, {diagnosis.chain}: {passage}"
            yield Problem(path, _line_at(blocks, number, 0) + index, "mojibake", message, fix)
            return


def _may_be_garbled(block: bytes) -> bool:
    return not block.isascii() or has_escapes(block)


def _is_beyond_doubt(text: str, diagnosis: Diagnosis) -> bool:
    """A few odd signs amid clean text, as in a table or a test, fit some code page by chance."""
    before, after = (Counter(filterfalse(str.isascii, each)) for each in (text, diagnosis.text))
    is_widespread = 2 * (before & after).total() < before.total()
    is_sure = not policy.is_doubtful(diagnosis.confidence)
    return (is_widespread and is_sure) or _is_sure_alone(diagnosis)


def _is_sure_alone(diagnosis: Diagnosis) -> bool:
    if any(chain[0].actual == _UTF8.label for chain in diagnosis.chains):  # hardly ever by chance
        return not policy.is_doubtful(diagnosis.confidence)
    return bool(diagnosis.chains) and diagnosis.confidence >= _SURE_OF_A_PATCH


def _after_trial(problem: Problem, outcome: Outcome) -> Problem:
    label = BY_NAME[outcome.encoding].label if outcome.encoding in BY_NAME else "binary"
    code, message = problem.code, f"not UTF-8, but {label}"
    flags: tuple[str, ...] = ()
    if label == "UTF-8" and outcome.status == "converted":
        message = "not all valid UTF-8"
    if outcome.lines and len(outcome.lines) > 1:
        code, message = "mixed", next(note for note in outcome.notes if note.startswith("mixes "))
        others = (runs[0][0] for name, runs in outcome.lines.items() if name not in _FINE)
        problem = problem._replace(line=min(others, default=problem.line))
    if outcome.status == "lossy" and problem.message:  # to lose characters would not mend it
        return problem._replace(message=f"{problem.message}; {outcome.reason}")
    if outcome.status == "lossy":
        message, flags = f"not valid text: {outcome.reason}", ("--replace",)
    elif outcome.readings:
        best = outcome.readings[0]
        message = f"not UTF-8; perhaps {best.encoding} ({whole_percent(best.probability)}%)"
        # People paste the command, so it must not name a guess. `repair` cannot ask.
        flags = ("--ask",) if problem.fix[0] == "convert" else ()
    elif outcome.confidence is not None and policy.is_doubtful(outcome.confidence):
        flags = ("-f", str(outcome.encoding))  # the files beside it settled that
    elif not outcome.ok:
        message = f"not UTF-8: {outcome.reason}"
    fix = (*problem.fix[:-1], *flags, problem.fix[-1])
    return problem._replace(code=code, message=problem.message or message, fix=fix)
