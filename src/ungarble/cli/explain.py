"""`ungarble explain`: one screen of evidence for one input."""

import json
import os
import sys
from functools import partial

from ungarble.cli import arguments, inputs, status, terminal
from ungarble.detection.policy import is_doubtful
from ungarble.explanation import explain_file
from ungarble.explanation.screen import Screen

_DESCRIPTION = """
Show why an input is read as it is: its labels and which were believed, the rival
readings side by side, the deciding bytes, what a browser shows, and what to fix.

Exits with 1 if the input is unreadable or doubtful (confidence under 0.9).
"""
_EXAMPLES = """
ungarble explain customers.csv
ungarble explain https://example.org/
ungarble explain --content-type "text/html; charset=utf-8" saved.html
ungarble explain --json film.srt
"""
# Sentences are hard to read in longer lines, and the table needs some room even if lines wrap.
_MAX_COLUMNS = 110
_MIN_COLUMNS = 40


def run(argv: list[str]) -> int:
    parser = arguments.CommandParser("explain", _DESCRIPTION, _EXAMPLES)
    parser.add_argument(
        "input", nargs="?", metavar="INPUT", help="a file, a URL, or - for standard input"
    )
    parser.add_argument("--json", action="store_true", help="print the evidence as a line of JSON")
    arguments.add_fetching(parser)
    arguments.add_hints(parser)
    flags = parser.parse_args(argv)
    given = arguments.hints_of(parser, flags)
    [name] = inputs.or_stdin(parser, [] if flags.input is None else [flags.input])
    if name != inputs.STDIN and os.path.isdir(name):
        parser.error(f"{name} is a folder; name one file in it, or use 'ungarble detect'")
    try:
        file, all_hints = inputs.open_input(name, given, flags)
        with file:
            explanation = explain_file(file, **all_hints)
    except OSError as error:
        print(terminal.complaint(terminal.shown(name), error), file=sys.stderr)
        return status.INCOMPLETE
    if flags.json:
        print(json.dumps({"input": terminal.shown(name)} | explanation.as_dict()))
    else:
        screen = Screen(
            explanation,
            subject="The input" if name == inputs.STDIN else terminal.shown(name),
            columns=max(_MIN_COLUMNS, min(terminal.columns(sys.stdout), _MAX_COLUMNS)),
            printable=partial(terminal.printable, stream=sys.stdout),
            paint=terminal.painter(sys.stdout),
        )
        print(screen.render())
    return status.INCOMPLETE if is_doubtful(explanation.detection) else status.DONE
