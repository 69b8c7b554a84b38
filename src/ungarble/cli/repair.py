"""`ungarble repair`: undo mojibake in a string, in files, or in the names of files."""

from __future__ import annotations

import argparse
import json
import os
import sys
from typing import Any

import ungarble
from ungarble.cli import arguments, convert_files, hints, status
from ungarble.cli.repair_report import Examination, as_fields, diff_lines, repair_hints
from ungarble.display import escape
from ungarble.transcode.edits import edit_other_lines

_DESCRIPTION = """
Undo mojibake: text that was once decoded with the wrong encoding, and saved so.
The repaired text goes as UTF-8 to standard output, -o or --in-place, and what
had happened to it goes to standard error. Clean text stays as it is, and so
does a line with the words "ungarble: ignore".

Where characters are lost or had to be inferred, that is said and the exit
status is 1. --language and --encodings describe the true text.
"""
_EXAMPLES = """
ungarble repair --text 'cafÃ© crÃ¨me'
ungarble repair --text 'Îò' --chain cp1251:latin1
ungarble repair subtitles/ --diff
ungarble repair customers.csv --in-place
ungarble repair --names unzipped/ --apply
"""


def run(argv: list[str]) -> int:
    parser = _parser()
    flags = parser.parse_intermixed_args(argv)
    _check(parser, flags)
    if flags.text is not None:
        return _repair_string(flags, hints.from_flags(parser, flags))
    if flags.names:
        from ungarble.cli import repair_names

        return repair_names.run(parser, flags)
    from ungarble.cli import repair_files

    return repair_files.run(parser, flags)


def _parser() -> arguments.Parser:
    parser = arguments.Parser("repair", _DESCRIPTION, _EXAMPLES)
    parser.usage = "ungarble repair [INPUT ... | --text STRING | --names PATH ...] [options]"
    add = parser.add_argument
    add("--text", metavar="STRING", help="repair this string")
    add("--unescape", action="store_true", help="also turn escaped bytes, such as %%E9, into text")
    add(
        "--chain",
        action="append",
        type=_step,
        metavar="ACTUAL:READ_AS",
        help="undo just this, wherever it fits; repeat for layers, in order of events",
    )
    add("--diff", action="store_true", help="show the lines that would change; write nothing")
    add("--names", action="store_true", help="plan new names for files, folders, zip and tar")
    add("--apply", action="store_true", help="with --names: rename them, never over another")
    add("-f", "--from-code", dest="encoding", metavar="ENC", help="the files' (default: detect it)")
    add("--force", action="store_true", help="also repair what convert would skip")
    convert_files.add_flags(parser)
    hints.add_flags(parser)
    return parser


def _step(word: str) -> tuple[str, str]:
    actual, colon, read_as = word.partition(":")
    if not colon:
        raise argparse.ArgumentTypeError(f"{word!r} is not ACTUAL:READ_AS, such as cp1251:latin1")
    try:
        ungarble.repair("", chain=[(actual, read_as)])
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return actual, read_as


def _check(parser: argparse.ArgumentParser, flags: argparse.Namespace) -> None:
    writes = flags.in_place or flags.output is not None
    if flags.text is not None and (flags.inputs or flags.names or writes):
        parser.error("--text takes no other input, and prints its result")
    if flags.apply and (flags.dry_run or not flags.names):
        parser.error(
            "--apply goes with --names, and not with --dry-run; for contents, use --in-place"
        )
    if flags.names and (writes or flags.diff or not flags.inputs):
        parser.error("--names takes files or folders, and renames them with --apply")
    if flags.names and (flags.chain or flags.unescape):
        parser.error("--chain and --unescape are for contents; give the encoding of names with -f")
    if flags.diff and (writes or flags.json):
        parser.error("--diff only shows the changes; leave out -o, --in-place and --json")


def _decoded(data: bytes) -> str | None:
    return ungarble.decode(data) if ungarble.detect(data).encoding else None


def _repair_string(flags: argparse.Namespace, given: dict[str, Any]) -> int:
    text: str = flags.text
    if any("\udc80" <= character <= "\udcff" for character in text):  # not the locale's encoding
        text = _decoded(os.fsencode(text)) or text
    examination = Examination(repair_hints(given, flags))
    repaired = edit_other_lines(examination, text)
    diagnosis = examination.diagnosis._replace(text=repaired)
    if flags.json:
        print(json.dumps({"input": text, **as_fields(diagnosis), "text": diagnosis.text}))
    else:
        if flags.diff:
            lines = list(diff_lines("text", text.split("\n"), diagnosis.text.split("\n")))
        else:
            lines = diagnosis.text.split("\n")
        for line in lines:
            print(escape(line) if sys.stdout.isatty() else line)
        if not (flags.quiet and diagnosis.recoverable):
            sys.stdout.flush()
            print(diagnosis, file=sys.stderr)
    return status.DONE if diagnosis.recoverable else status.INCOMPLETE
