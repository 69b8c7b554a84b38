"""`ungarble detect`: a line for each input."""

from __future__ import annotations

import os
import re
import sys
from io import BytesIO

import ungarble
from ungarble import containers, tables
from ungarble.cli import arguments, inputs, status, terminal
from ungarble.cli.terminal import Progress
from ungarble.detection.blocks import can_seek, spooled
from ungarble.detection.policy import is_doubtful, lost_places, mixed_in
from ungarble.display import count, escape, pad, whole_percent, width

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Callable, Iterable, Iterator
    from typing import IO, Any

    from ungarble.detection.result import Detection

    Part = tuple[str, IO[bytes], Any]  # a place, its bytes and its hints
    LineMaker = Callable[[str, Detection], str]


_DESCRIPTION = """
Print each input's name, encoding, confidence and language: in columns on a
terminal, separated by tabs in a pipe.

Exits with 1 if an input is unreadable or doubtful (confidence under 0.9).
"""
_EXAMPLES = """
ungarble detect notes.txt subtitles/ https://example.org/
ungarble detect --json exports/ > encodings.jsonl
ungarble detect --language tr film.srt
iconv -f "$(ungarble detect --brief notes.txt)" -t utf-8 notes.txt
ungarble detect old.log.gz
"""

# Characters that iconv reads only under another name, and a pattern for the first of them: NEC's
# row of signs such as ①, and the euro sign of Windows.
_VENDOR_FORMS = {
    "euc_jp": ("EUC-JP-MS", rb"(?s)(?:[\0-\x7f]|\x8f..|[^\xad].)*+\xad"),
    "gb18030": ("GBK", rb"(?s)(?:[\0-\x7f]|[\x81-\xff].)*+\x80"),
}
# Wide enough for all but the rarest encoding names and language tags.
_ENCODING_COLUMNS = 12
_LANGUAGE_COLUMNS = 7
_ANSWER_COLUMNS = len("  ") + _ENCODING_COLUMNS + len(" 100%  ") + _LANGUAGE_COLUMNS


def run(argv: list[str]) -> int:
    parser = _parser()
    flags = parser.parse_intermixed_args(argv)
    given = arguments.hints_of(parser, flags)
    doubtful, unopened, named = False, 0, set(flags.inputs)
    with Progress() as progress:
        names = _selected(inputs.or_stdin(parser, flags.inputs), flags, progress)
        if not names and not progress.failures:
            progress.warn(terminal.complaint(", ".join(flags.inputs), "holds no files"))
        progress.total = len(names)
        make_line: LineMaker = _json_line if flags.json else _tabs
        if make_line is _tabs and sys.stdout.isatty():
            make_line = _columns(list(map(terminal.shown, names)))

        def answers(name: str) -> Iterator[tuple[Detection, str]]:
            nonlocal unopened
            try:
                file, all_hints = inputs.open_input(name, given, flags)
                with file:
                    parts: Iterable[Part] = [(terminal.shown(name), file, all_hints)]
                    if _has_parts(name, file):
                        is_opened = flags.inside or name in named
                        parts = _parts(name, file, all_hints, progress) if is_opened else parts
                        unopened += not is_opened
                    for place, part, known in parts:
                        if flags.brief:
                            yield _brief(part, known)
                        else:
                            found = ungarble.detect_file(part, **known)
                            yield found, make_line(place, found)
            except OSError as error:
                progress.fail(name, error)

        for name in names:
            for detection, line in answers(name):
                doubtful |= is_doubtful(detection)
                progress.print(line)
            progress.advance()
        if unopened and not flags.json:
            progress.warn(inputs.not_opened(unopened).strip())
    return status.INCOMPLETE if doubtful or progress.failures else status.DONE


def _parser() -> arguments.CommandParser:
    parser = arguments.CommandParser("detect", _DESCRIPTION, _EXAMPLES)
    arguments.add_inputs(parser)
    form = parser.add_mutually_exclusive_group().add_argument
    form("--json", action="store_true", help="print JSON Lines with every field")
    form("-b", "--brief", action="store_true", help="print only the encoding, as iconv spells it")
    arguments.add_selection(parser)
    arguments.add_inside(parser)
    arguments.add_fetching(parser)
    arguments.add_hints(parser)
    return parser


def _selected(names: list[str], flags: Namespace, progress: Progress) -> list[str]:
    if not (flags.include or flags.exclude):
        return list(inputs.expand(names, progress.fail))
    from ungarble.convert.tasks import Selection

    selection, paths = Selection(flags.include, flags.exclude), list[str]()
    for name in names:
        if name != inputs.STDIN and os.path.isdir(name):
            paths += selection.walk(name, progress.fail)
        elif name == inputs.STDIN or selection.takes(os.path.normpath(name)):
            paths.append(name)
    return paths


def _has_parts(name: str, file: IO[bytes]) -> bool:
    if name == inputs.STDIN or not can_seek(file):
        return False
    head = file.read(containers.HEAD)
    file.seek(0)
    return bool(containers.identify(head) or tables.identify(name, head))


def _parts(name: str, file: IO[bytes], given: Any, progress: Progress) -> Iterator[Part]:
    """Each member. A table stands for the text of its cells."""
    from ungarble.convert import inside

    for leaf in inside.leaves(terminal.shown(name), file):
        if leaf.obstacle:
            progress.warn(escape(f"{leaf.place}: not opened: {leaf.obstacle}"))
        elif leaf.table:
            text, declared = inside.text_of(leaf.table)
            label = {"content_type": f"text/plain; charset={declared}"} if declared else {}
            yield leaf.place, BytesIO(text), label | given
        else:
            yield leaf.place, leaf.file, given


def _brief(file: IO[bytes], given: Any) -> tuple[Detection, str]:
    """With the name under which iconv reads this very file."""
    from contextlib import nullcontext

    from ungarble.charsets.labels import iconv_name
    from ungarble.convert.source import Source

    with nullcontext(file) if can_seek(file) else spooled(file) as whole:
        detection = ungarble.detect_file(whole, **given)
        if detection.charset is None:
            return detection, "binary"
        if vendor := _VENDOR_FORMS.get(detection.charset.name):
            blocks = Source(whole, whole.seek(0, os.SEEK_END)).blocks()
            if any(re.match(vendor[1], block) for block in blocks):
                return detection, vendor[0]
    return detection, iconv_name(detection.charset) or str(detection.label)


def _json_line(name: str, detection: Detection) -> str:
    import json

    return json.dumps({"input": name} | detection.as_dict())


def _tabs(name: str, detection: Detection) -> str:
    confidence = whole_percent(detection.confidence) / 100
    encoding = detection.encoding or "binary"
    return f"{escape(name)}\t{encoding}\t{confidence:.2f}\t{detection.language or '-'}"


def _columns(names: list[str]) -> LineMaker:
    """Lines for a terminal. A name too long for it pushes only its own line out of true."""
    paint = terminal.painter(sys.stdout)
    room = terminal.columns(sys.stdout) - _ANSWER_COLUMNS
    widths = (width(terminal.printable(name, sys.stdout)) for name in names)
    name_columns = max((columns for columns in widths if columns <= room), default=0)

    def make_line(name: str, detection: Detection) -> str:
        style = "doubtful" if is_doubtful(detection) else "good" if detection.encoding else "faint"
        answer = pad(detection.encoding or "binary", _ENCODING_COLUMNS)
        answer += f" {whole_percent(detection.confidence):>3}%"
        cells = (
            pad(terminal.printable(name, sys.stdout), name_columns),
            paint(answer, style),
            pad(detection.language or "", _LANGUAGE_COLUMNS),
            paint(_remarks(detection), "faint"),
        )
        return "  ".join(cells).rstrip()

    return make_line


def _remarks(detection: Detection) -> str:
    remarks = [detection.format] if detection.format else []
    if is_doubtful(detection) and detection.alternatives:
        rival = detection.alternatives[0]
        remarks.append(f"or {rival.encoding} ({whole_percent(rival.probability)}%)")
    if others := mixed_in(detection):
        remarks.append(f"mixed with {', '.join(charset.name for charset in others)}")
    if lost := lost_places(detection):
        remarks.append(f"damaged in {count(lost, 'place')}")
    return "; ".join(remarks)
