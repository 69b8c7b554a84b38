"""Is a tree clean: all its text in UTF-8, free of mojibake, and truly declared?

Each file gets a quick look, which clears nearly all. A suspect then goes through a dry run of the
conversion that would mend it, so nothing is reported that `convert` would skip.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import filterfalse
from typing import TYPE_CHECKING, Literal, NamedTuple

import ungarble
from ungarble.charsets import labels
from ungarble.charsets.labels import Target
from ungarble.charsets.registry import BY_NAME, Charset
from ungarble.convert import formats, hazards, writing
from ungarble.convert.outcome import Outcome
from ungarble.convert.project import Project
from ungarble.convert.source import Source
from ungarble.convert.tasks import Selection
from ungarble.convert.walking import walk
from ungarble.declared.listing import declarations
from ungarble.declared.scanner import document_label
from ungarble.detection import policy
from ungarble.detection.api import detect, detect_file
from ungarble.detection.blocks import BLOCK
from ungarble.detection.differences import first_difference
from ungarble.detection.result import Detection
from ungarble.display import clip, whole_percent
from ungarble.kernel.scans import find_fault, find_shift

if TYPE_CHECKING:
    from ungarble.mojibake.diagnosis import Diagnosis

Code = Literal["encoding", "mixed", "mojibake", "declaration"]
OnError = Callable[[str, OSError], object]
Blocks = Callable[[], Iterable[bytes]]

_UTF8 = BY_NAME["utf-8"]
_FINE = ("utf-8", "ascii")
_BOM = b"\xef\xbb\xbf"
# A false alarm stops a build, and a tree has thousands of files to raise one on.
_SURE_OF_A_PATCH = 0.999
_MANY_LINES = 10  # that repair would change: no longer a patch
_SHOWN = 30  # characters of a garbled passage


class Finding(NamedTuple):
    path: str
    line: int
    code: Code
    message: str
    fix: tuple[str, ...]
    """The arguments of `ungarble` that mend the file, but for `--in-place` and its path."""
    to: str = "utf-8"


class _Wish(NamedTuple):
    """The encoding that a project asks of a file."""

    target: Target
    source: str


def files_of(
    names: Sequence[str], selection: Selection, project: Project, on_error: OnError
) -> Iterator[str]:
    """What the user names is taken even if git ignores it."""

    def failed(path: str, error: OSError) -> None:
        if not os.path.islink(path):  # a link passes, even to a file that a build has yet to make
            on_error(path, error)

    for name in names:
        if not os.path.isdir(name):
            is_special = os.path.exists(name) and not os.path.isfile(name)
            yield from [name] if selection.takes(os.path.normpath(name)) and not is_special else ()
            continue
        start = len(os.path.join(name, ""))
        heeds = not project.ignores(os.path.abspath(name), is_folder=True)

        def enters(path: str, start: int = start, heeds: bool = heeds) -> bool:
            return not (selection.excludes(path[start:]) or (heeds and project.ignores(path, True)))

        for path in walk(name, failed, enters):
            if selection.takes(path[start:]) and not (heeds and project.ignores(path)):
                yield path


def suspicions(path: str, project: Project) -> list[Finding]:
    """The quick look at one file. Raises OSError."""
    attributes = project.attributes(path)
    if attributes.get("binary") is not None:
        return []
    wish = _wish(attributes.get("working-tree-encoding"), project.charset(path))
    # This attribute tells viewers how to show a file. It allows that encoding, and asks for none.
    allowed = attributes.get("encoding") and labels.for_reading(str(attributes["encoding"]))
    blocks: Blocks
    with open(path, "rb", buffering=0) as file:
        head = file.read(BLOCK)
        if len(head) < BLOCK:
            found, blocks = detect(head), [head].copy
        else:
            file.seek(0)
            found = detect_file(file, reopen=lambda: file)
            blocks = Source(file, os.fstat(file.fileno()).st_size).blocks
        if not head or (
            found.charset and found.charset.is_legacy and allowed and allowed.is_legacy
        ):
            return []
        suspected = list(_in_text(path, found, blocks, wish))
    # A link's target is checked where it lies.
    return [] if suspected and (os.path.islink(path) or writing.is_own_file(path)) else suspected


@cache
def _wish(git: str | None, editorconfig: str | None) -> _Wish | None:
    for label, source in ((git, ".gitattributes"), (editorconfig, ".editorconfig")):
        if label and (target := labels.exact(label) or labels.exact(label[: -len("-BOM")])):
            return _Wish(target, source) if target.name != "utf-8" else None
    return None


def _in_text(path: str, found: Detection, blocks: Blocks, wish: _Wish | None) -> Iterator[Finding]:
    if (charset := found.charset) is None:
        return
    head = next(iter(blocks()))
    if charset.is_legacy and not policy.is_sure(found):
        # A few bytes of UTF-8 are valid in other encodings too.
        charset = charset if _line_of(blocks, find_fault) else _UTF8
    if wish and not wish.target.charset.is_utf8:
        if not _fulfils(found, charset, wish.target):
            yield _unwished(path, "ASCII" if charset.is_ascii else charset.label, wish)
        return
    if not (charset.is_ascii or charset.is_utf8):
        find = find_shift if charset.has_escapes else find_fault
        line = _line_of(blocks, find) if charset.keeps_ascii else 1
        yield Finding(path, line or 1, "encoding", "", ("convert",))
    elif charset.is_utf8 and (line := _line_of(blocks, find_fault)):
        yield Finding(path, line, "encoding", "", ("convert",))
    else:
        yield from _false_declaration(path, head, blocks, charset)
        if charset.is_utf8:
            yield from _mojibake(path, blocks)
            if wish and not head.startswith(_BOM) and not head.isascii():
                yield _unwished(path, "UTF-8 without a BOM", wish)


def _fulfils(found: Detection, charset: Charset, target: Target) -> bool:
    """EditorConfig has no name but latin1 for all the code pages."""
    if not (charset.is_legacy and target.charset.is_legacy):
        return found.agrees_with(target.charset)
    return target.name == "latin-1" or not policy.contradicts(found, target.charset)


def _unwished(path: str, what: str, wish: _Wish) -> Finding:
    target = wish.target
    has_bom = target.charset.is_utf8 or (target.charset.is_wide and wish.source == ".editorconfig")
    message = f"{what}, but {wish.source} asks for {target.label}{' with a BOM' * has_bom}"
    fix = ("convert", "-t", target.name, *["--bom"] * has_bom)
    return Finding(path, 1, "encoding", message, fix, target.name)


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
) -> Iterator[Finding]:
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
        stale = hazards.contradicted(hazards.Text(blocks, _UTF8, wanted))
        place = stale and (stale[1].label, stale[0], stale[1].start)
    if place:
        message = f"declares {place[0]}, but is {'UTF-8' if charset.is_utf8 else 'ASCII'}"
        yield Finding(path, _line_at(blocks, *place[1:]), "declaration", message, ("convert",))


def _mojibake(path: str, blocks: Blocks) -> Iterator[Finding]:
    for number, block in enumerate(blocks()):
        if block.isascii() or ungarble.repair(text := block.decode(errors="replace")) == text:
            continue
        diagnosis = ungarble.diagnose(text)
        pairs = enumerate(zip(text.split("\n"), diagnosis.text.split("\n"), strict=False))
        changed = [(index, old, new) for index, (old, new) in pairs if old != new]
        # The confidence is that of the weakest repair, so one doubt must not hide the rest.
        if len(changed) < _MANY_LINES and not _is_beyond_doubt(text, diagnosis):
            changed = [each for each in changed if _is_sure_alone(ungarble.diagnose(each[1]))]
        if changed and diagnosis.chain:
            index, old, new = changed[0]
            passage = clip(old[first_difference(old, new) :][: 2 * _SHOWN].rstrip(), _SHOWN)
            message = f"mojibake, {diagnosis.chain}: {passage}"
            yield Finding(
                path, _line_at(blocks, number, 0) + index, "mojibake", message, ("repair",)
            )
            return


def _is_beyond_doubt(text: str, diagnosis: Diagnosis) -> bool:
    """A few odd signs amid clean text, as in a table or a test, fit some code page by chance."""
    before, after = (Counter(filterfalse(str.isascii, each)) for each in (text, diagnosis.text))
    is_widespread = 2 * (before & after).total() < before.total()
    return (is_widespread and not policy.is_doubtful(diagnosis.confidence)) or _is_sure_alone(
        diagnosis
    )


def _is_sure_alone(diagnosis: Diagnosis) -> bool:
    if any(chain[0].actual == _UTF8.label for chain in diagnosis.chains):  # hardly ever by chance
        return not policy.is_doubtful(diagnosis.confidence)
    return bool(diagnosis.chains) and diagnosis.confidence >= _SURE_OF_A_PATCH


def confirmed(suspected: list[Finding]) -> list[Finding]:
    """Those that their command would mend, each with what that command needs."""
    from ungarble.convert.batch import Batch
    from ungarble.convert.delivery import Sink
    from ungarble.convert.tasks import Task
    from ungarble.transcode.settings import make_settings

    verdicts: dict[Finding, Finding | None] = {}
    with open(os.devnull, "wb") as nowhere:
        for fix, to in {(each.fix, each.to) for each in suspected}:
            group = [each for each in suspected if (each.fix, each.to) == (fix, to)]
            edit = ungarble.repair if fix[0] == "repair" else None
            settings = make_settings(to=to, bom="--bom" in fix or None, edit=edit, dry_run=True)
            outcomes = Batch(settings, Sink(nowhere)).run([Task(each.path, None) for each in group])
            verdicts |= zip(group, map(_after_trial, group, outcomes), strict=True)
    return list(filter(None, map(verdicts.get, suspected)))


def _after_trial(finding: Finding, outcome: Outcome) -> Finding | None:
    if outcome.status in ("unchanged", "binary", "skipped"):
        return None
    label = BY_NAME[outcome.encoding].label if outcome.encoding in BY_NAME else "binary"
    code, message = finding.code, f"not UTF-8, but {label}"
    flags: tuple[str, ...] = ()
    if outcome.lines and len(outcome.lines) > 1:
        code, message = "mixed", next(note for note in outcome.notes if note.startswith("mixes "))
        others = (runs[0][0] for name, runs in outcome.lines.items() if name not in _FINE)
        finding = finding._replace(line=min(others, default=finding.line))
    if outcome.status == "lossy" and finding.message:  # to lose characters would not mend it
        return finding._replace(message=f"{finding.message}; {outcome.reason}")
    if outcome.status == "lossy":
        message, flags = f"not valid text: {outcome.reason}", ("--replace",)
    elif outcome.readings:
        best = outcome.readings[0]
        message = f"not UTF-8; perhaps {best.encoding} ({whole_percent(best.probability)}%)"
        # People paste the command, so it must not name a reading that is likelier wrong than right.
        flags = ("-f", best.encoding) if best.probability > 0.5 else ("--ask",)
    elif outcome.confidence is not None and policy.is_doubtful(outcome.confidence):
        flags = ("-f", str(outcome.encoding))  # the files beside it settled that
    elif not outcome.ok:
        message = f"not UTF-8: {outcome.reason}"
    return finding._replace(code=code, message=finding.message or message, fix=finding.fix + flags)
