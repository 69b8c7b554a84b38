"""`ungarble check`: fail a build whose text is not clean UTF-8."""

from __future__ import annotations

import os
import sys
from collections import Counter

from ungarble.cli import arguments, status
from ungarble.cli.terminal import Progress
from ungarble.convert.checking import Checker, Problem
from ungarble.convert.project import Project
from ungarble.convert.tasks import Selection
from ungarble.display import command_line, count, escape

_DESCRIPTION = """
Report text that is not UTF-8, mixes encodings, holds mojibake, has lost
characters, or declares an encoding that it is not in. Each line gives the place
and the command that mends it. Nothing is changed. Exits with 1 if anything is
found.

It respects .gitignore, .gitattributes, .editorconfig, and the words
"ungarble: ignore" in a line. Its last line counts what it did not look at.
"""
_EXAMPLES = """
ungarble check public/
ungarble check exports/ --include "*.csv" --json  # exit status 1
"""


def run(argv: list[str]) -> int:
    flags = _parser().parse_intermixed_args(argv)
    names = flags.inputs or [os.curdir]
    checker, selection = (
        Checker(Project(names), flags.inside),
        Selection(flags.include, flags.exclude),
    )
    suspected: list[Problem] = []
    checked = 0
    with Progress() as progress:
        paths = checker.files_of(names, selection, progress.fail)
        progress.total = len(paths)
        for path in paths:
            try:
                if (found := checker.suspicions(path)) is not None:
                    suspected += found
                    checked += 1
            except OSError as error:
                progress.fail(path, error)
            progress.advance()
        passed_over = checker.passed_over.total()
        findings = checker.confirmed(suspected) if suspected else []
        checked -= checker.passed_over.total() - passed_over
        for finding in findings:
            progress.print(_line(finding, flags.json))
        if not (flags.quiet or flags.json):
            sys.stdout.flush()
            progress.warn(
                _last_line(checked, len(findings), progress.failures, checker.passed_over)
            )
    return status.INCOMPLETE if findings or progress.failures else status.DONE


def _parser() -> arguments.CommandParser:
    parser = arguments.CommandParser("check", _DESCRIPTION, _EXAMPLES)
    add = parser.add_argument
    add("inputs", nargs="*", metavar="PATH", help="a file, or a folder (default: the current one)")
    arguments.add_selection(parser)
    arguments.add_inside(parser)
    add("--json", action="store_true", help="print a line of JSON for each problem")
    add("-q", "--quiet", action="store_true", help="print no summary")
    return parser


def _last_line(checked: int, problems: int, unread: int, passed_over: Counter[str]) -> str:
    found = [count(problems, "problem")] * bool(problems)
    found += [f"{unread:,} could not be read"] * bool(unread)
    line = f"{count(checked, 'file')} checked: {', '.join(found) or 'no problems'}."
    others = ", ".join(f"{files:,} {reason}" for reason, files in passed_over.most_common())
    return f"{line} Not looked at: {others}." if others else line


def _line(finding: Problem, as_json: bool) -> str:
    import json

    path = finding.path.removeprefix(os.curdir + os.sep)
    argument = os.path.join(os.curdir, path) if path.startswith("-") else path
    fix = command_line([*finding.fix, argument]) if finding.fix else None
    if as_json:
        fields = {
            "input": path + finding.within,
            "line": finding.line or None,
            "code": finding.code,
        }
        return json.dumps(fields | {"message": finding.message, "fix": fix})
    advice = f"Run: {fix}" if fix else "No command mends it here: take it from an earlier copy"
    line = f":{finding.line}" if finding.line else ""
    return escape(f"{path}{finding.within}{line}: {finding.message}. {advice}")
