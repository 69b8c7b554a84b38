"""`ungarble text`: HTML in any encoding to plain UTF-8 text."""

import sys
from argparse import Namespace
from contextlib import suppress
from functools import partial
from typing import Any

import ungarble
from ungarble.cli import arguments, inputs, status, terminal
from ungarble.cli.terminal import Progress
from ungarble.corpus.extraction import Extract, extract, leads_of
from ungarble.corpus.records import opens_archive
from ungarble.corpus.unpacking import unpacked
from ungarble.detection.policy import is_doubtful
from ungarble.display import whole_percent
from ungarble.fetch.options import FetchOptions
from ungarble.html.parsing import TooManyTagsError
from ungarble.html.text import type_of_file

_DESCRIPTION = """
Print the text of web pages and feeds as UTF-8, whatever their encoding: no tags,
scripts or styles, and an empty line between paragraphs. Other text passes through.

The exit status is 1 if an input is unreadable or doubtful (confidence under 0.9).
"""
_EXAMPLES = """
ungarble text page.html > page.txt
ungarble text --main https://example.org/news/1
curl -s https://example.org/ | ungarble text
"""
_OPENING_BYTES = 4096
# A page may spell out the escape codes that steer a terminal.
_CONTROLS = dict.fromkeys(
    {*range(0x20), *range(0x7F, 0xA0)} - {*b"\t\n\r"}, "\N{REPLACEMENT CHARACTER}"
)


def run(argv: list[str]) -> int:
    parser = _parser()
    flags = parser.parse_intermixed_args(argv)
    given = arguments.hints_of(parser, flags)
    separator = b""
    with Progress() as progress:
        names = list(inputs.expand(inputs.or_stdin(parser, flags.inputs), progress.fail))
        progress.total = len(names)
        for name in names:
            try:
                parts = _read(name, given, flags, progress)
            except (OSError, ungarble.NotTextError, TooManyTagsError) as error:
                progress.fail(terminal.shown(name), error)
                parts = []
            for part in parts:
                if part.text:
                    _write(separator, part.text)
                    separator = b"\n"
                if is_doubtful(found := part.detection):
                    sure = f"only {whole_percent(found.confidence)}% sure of {found.encoding}"
                    advice = "see 'ungarble explain', or give --language"
                    progress.fail(terminal.shown(name), f"{sure}; {advice}")
            progress.advance()
    return status.INCOMPLETE if progress.failures else status.DONE


def _parser() -> arguments.CommandParser:
    parser = arguments.CommandParser("text", _DESCRIPTION, _EXAMPLES)
    arguments.add_inputs(parser)
    add_text_flags(parser)
    arguments.add_fetching(parser)
    arguments.add_hints(parser)
    return parser


def add_text_flags(parser: arguments.CommandParser) -> None:
    parser.add_argument(
        "--main", action="store_true", help="keep only the main content, without menus and footers"
    )
    parser.add_argument(
        "--markdown", action="store_true", help="keep headings, lists, links and tables as Markdown"
    )
    parser.add_argument("--repair", action="store_true", help="undo mojibake in the text")


def _read(name: str, given: Any, flags: Namespace, progress: Progress) -> list[Extract]:
    """One part, or one for each frame. A part that is missing is reported."""
    read = partial(extract, main=flags.main, markdown=flags.markdown, repair=flags.repair)
    if not inputs.is_url(name):
        data = _content(name, flags, progress)
        return [read(data, **{"content_type": type_of_file(name)} | given)]
    page, parts = inputs.fetch(name, flags, leads_of), []
    for frame in page.frames:
        if isinstance(frame, OSError) or not frame.succeeded:
            cause = frame if isinstance(frame, OSError) else f"HTTP {frame.status} {frame.reason}"
            progress.fail(terminal.shown(name), f"a frame is missing: {cause}")
        else:
            with suppress(ungarble.NotTextError):
                parts.append(read(frame.body, **frame.hints | given))
    return parts or [read(page.body, **page.hints | given)]


def _content(name: str, flags: Namespace, progress: Progress) -> bytes:
    with inputs.open_input(name, {}, flags)[0] as file:
        data, end = unpacked(file, FetchOptions.max_bytes)
    if len(data) > FetchOptions.max_bytes:
        limit = f"{FetchOptions.max_bytes:,} bytes"
        raise OSError(f"larger than the limit of {limit}; for plain text use 'ungarble convert'")
    if opens_archive(data[:_OPENING_BYTES]):
        raise OSError("this is a web archive; read it with 'ungarble corpus'")
    if end is not None and not end.is_cut:
        raise OSError(f"the compressed data is damaged ({end.damage})")
    if end is not None:
        progress.fail(name, "the compressed data is cut short, and so is its text")
    return data


def _write(separator: bytes, text: str) -> None:
    if sys.stdout.isatty():
        text = text.replace("\r\n", "\n").replace("\r", "\n").translate(_CONTROLS)
    ending = b"" if text.endswith("\n") else b"\n"
    sys.stdout.buffer.write(separator + text.encode("utf-8", "replace") + ending)
