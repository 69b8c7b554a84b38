"""`ungarble text`: HTML in any encoding to plain UTF-8 text."""

import sys
from typing import Any, BinaryIO

import ungarble
from ungarble.cli import arguments, fetch_flags, hints, inputs, status
from ungarble.cli.progress import Progress
from ungarble.detection.policy import is_doubtful
from ungarble.display import whole_percent
from ungarble.fetch.options import FetchOptions
from ungarble.html.parsing import TooManyTagsError
from ungarble.html.text import read, type_of_file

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
_BLOCK = 256 * 1024
# A page may spell out the escape codes that steer a terminal.
_CONTROLS = dict.fromkeys(
    {*range(0x20), *range(0x7F, 0xA0)} - {*b"\t\n\r"}, "\N{REPLACEMENT CHARACTER}"
)


def run(argv: list[str]) -> int:
    parser = _parser()
    flags = parser.parse_intermixed_args(argv)
    given = hints.from_flags(parser, flags)
    separator = b""
    with Progress() as progress:
        names = list(inputs.expand(inputs.or_stdin(parser, flags.inputs), progress.fail))
        progress.total = len(names)
        for name in names:
            try:
                text, detection = _read(name, *inputs.open_input(name, given, flags), flags.main)
            except (OSError, ungarble.NotTextError, TooManyTagsError) as error:
                progress.fail(inputs.shown(name), error)
            else:
                if text:
                    _write(separator, ungarble.repair(text) if flags.repair else text)
                    separator = b"\n"
                if is_doubtful(detection):
                    sure = f"{whole_percent(detection.confidence)}% sure of {detection.encoding}"
                    progress.fail(
                        inputs.shown(name),
                        f"only {sure}; see 'ungarble explain', or give --language",
                    )
            progress.advance()
    return status.INCOMPLETE if progress.failures else status.DONE


def _parser() -> arguments.Parser:
    parser = arguments.Parser("text", _DESCRIPTION, _EXAMPLES)
    parser.add_argument(
        "inputs",
        nargs="*",
        metavar="INPUT",
        help="a file, a folder (with all below it), a URL, or - for standard input",
    )
    add_text_flags(parser)
    fetch_flags.add_flags(parser)
    hints.add_flags(parser)
    return parser


def add_text_flags(parser: arguments.Parser) -> None:
    parser.add_argument(
        "--main", action="store_true", help="keep only the main content, without menus and footers"
    )
    parser.add_argument("--repair", action="store_true", help="undo mojibake in the text")


def _read(
    name: str, file: BinaryIO, known: dict[str, Any], main: bool
) -> tuple[str, ungarble.Detection]:
    with file:
        data = bytearray()
        while len(data) <= FetchOptions.max_bytes and (block := file.read(_BLOCK)):
            data += block
    if len(data) > FetchOptions.max_bytes:
        limit = f"{FetchOptions.max_bytes:,} bytes"
        raise OSError(f"larger than the limit of {limit}; for plain text use 'ungarble convert'")
    all_hints = {"content_type": type_of_file(name)} | known
    body = bytes(data)
    detection = ungarble.detect(body, **all_hints)
    return read(body, detection, all_hints["content_type"], main=main).text, detection


def _write(separator: bytes, text: str) -> None:
    if sys.stdout.isatty():
        text = text.replace("\r\n", "\n").replace("\r", "\n").translate(_CONTROLS)
    ending = b"" if text.endswith("\n") else b"\n"
    sys.stdout.buffer.write(separator + text.encode("utf-8", "replace") + ending)
