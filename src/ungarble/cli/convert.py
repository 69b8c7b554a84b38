"""`ungarble convert`: files, folders and standard input to UTF-8 or another encoding."""

from __future__ import annotations

import argparse
import os
import re
import sys
from contextlib import suppress
from functools import partial

import ungarble
from ungarble.charsets.registry import BY_NAME
from ungarble.cli import arguments, convert_files, hints, inputs, status
from ungarble.cli.convert_report import reading_line, worth_showing
from ungarble.convert.outcome import Outcome
from ungarble.display import escape
from ungarble.transcode.settings import Settings, make_settings, source_named
from ungarble.transcode.targets import find_target

_DESCRIPTION = """
Convert text to UTF-8, or to the encoding given with -t. The output goes to
standard output, -o or --in-place; `ungarble undo` restores what was replaced.

A file's own declaration (meta, SET NAMES, chcp and the like) is rewritten to
match. A file that depends on the number or place of its bytes is skipped.

A doubtful file, or one that would lose a character, is not converted. It is
listed with the flag that settles it, and the exit status is 1.
"""
_EXAMPLES = """
ungarble convert customers.csv --bom -o for-excel.csv
ungarble convert subtitles/ -o utf8/
ungarble convert site/ --in-place --include '*.html' --dry-run
ungarble convert -f koi8-r -t ascii//TRANSLIT < notes.txt
"""
_COMPARED_UP_TO = 16 << 20  # bytes


def run(argv: list[str]) -> int:
    parser = _parser()
    flags = parser.parse_intermixed_args(argv)
    if flags.list:
        return _list_encodings()
    try:
        settings = make_settings(
            to=flags.to,
            encoding=flags.encoding,
            force=flags.force,
            guess=flags.guess,
            errors=flags.errors,
            bom=flags.bom,
            edit=partial(ungarble.repair, language=flags.language) if flags.repair else None,
            backup=not flags.no_backup,
            dry_run=flags.dry_run,
            **hints.from_flags(parser, flags),
        )
    except ValueError as error:
        parser.error(str(error))
    if flags.ask and (inputs.STDIN in flags.inputs or not (sys.stdin and sys.stdin.isatty())):
        parser.error("--ask needs a terminal on standard input")
    return convert_files.run(
        parser, flags, settings, partial(_ask_once, settings, {}) if flags.ask else None
    )


def _parser() -> arguments.Parser:
    parser = arguments.Parser("convert", _DESCRIPTION, _EXAMPLES)
    parser.usage = "ungarble convert [INPUT ...] [-f ENC] [-t ENC] [-o FILE|DIR | --in-place] ..."
    add = parser.add_argument_group("encodings").add_argument
    add(
        "-f", "--from-code", dest="encoding", metavar="ENC", help="the input's (default: detect it)"
    )
    add(
        "-t",
        "--to-code",
        dest="to",
        metavar="ENC",
        default="utf-8",
        help="the output's (default: utf-8); may end in //TRANSLIT or //IGNORE",
    )
    add("-l", "--list", action="store_true", help="list the encodings")
    add("--guess", action="store_true", help="take the best reading of a doubtful file")
    add(
        "--force",
        action="store_true",
        help="convert what would be skipped, and obey -f even for a file that looks converted",
    )
    add("--repair", action="store_true", help="also undo mojibake in the text")
    add("--ask", action="store_true", help="pick the reading of each doubtful file")
    add(
        "--bom",
        action=argparse.BooleanOptionalAction,
        help="write a BOM (byte order mark), which Excel needs (default: a file keeps one)",
    )
    for flag, errors, text in (
        ("--replace", "replace", "write U+FFFD or ? for what cannot be converted"),
        ("-c", "ignore", "drop what cannot be converted"),
    ):
        add(flag, dest="errors", action="store_const", const=errors, default="strict", help=text)
    convert_files.add_flags(parser)
    hints.add_flags(parser)
    return parser


def _list_encodings() -> int:
    for name, label, title in sorted(
        [(each.name, each.label, each.title) for each in BY_NAME.values()]
        + [(name, label, f"a subset of {of}") for name, label, of in _subsets()]
    ):
        print(f"{name:<18} {label:<24} {title}")
    return status.DONE


def _subsets() -> list[tuple[str, str, str]]:
    """Those that `-t` writes exactly, and `-f` reads as their superset."""
    names = "latin-1 iso8859_9 iso8859_11 tis_620 gb2312 gbk big5 shift_jis euc_kr iso2022_jp_1"
    targets = map(find_target, names.split())
    ucs = [("ucs-2", "UCS-2", "utf-16-le"), ("ucs-4", "UCS-4", "utf-32-be")]
    return [(each.name, each.label, each.charset.name) for each in targets] + ucs


def _ask_once(
    settings: Settings, answers: dict[object, Settings | None], outcome: Outcome
) -> Settings | None:
    """Files with the same words beyond ASCII pose the same question."""
    words: object = outcome.input
    if os.path.isfile(outcome.input) and os.path.getsize(outcome.input) <= _COMPARED_UP_TO:
        with suppress(OSError), open(outcome.input, "rb") as file:
            found = re.findall(rb"[A-Za-z\x80-\xff]+", file.read())
            words = frozenset(word for word in found if not word.isascii()) or words
    if words not in answers:
        answers[words] = _ask(settings, outcome)
    return answers[words]


def _ask(settings: Settings, outcome: Outcome) -> Settings | None:
    choices = {str(number): each for number, each in enumerate(worth_showing(outcome.readings), 1)}
    lines = [f"  {number}  {reading_line(reading)}" for number, reading in choices.items()]
    print(escape(f"{outcome.input}: {outcome.reason}"), *lines, sep="\n", file=sys.stderr)
    while True:
        print("A number, an encoding, or Enter to leave it: ", end="", file=sys.stderr, flush=True)
        if not (answer := sys.stdin.readline().strip()):
            return None
        try:
            name = choices[answer].encoding if answer in choices else answer
            return settings._replace(source=source_named(name))
        except ValueError as error:
            print(escape(str(error)), file=sys.stderr)
