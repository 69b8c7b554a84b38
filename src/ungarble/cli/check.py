"""`ungarble check`: fail a build whose text is not clean UTF-8."""

from __future__ import annotations

import os
import sys

from ungarble.cli import arguments, status
from ungarble.cli.progress import Progress
from ungarble.convert import checking
from ungarble.convert.checking import Finding
from ungarble.convert.project import Project
from ungarble.convert.tasks import Selection
from ungarble.display import count, escape

_DESCRIPTION = """
Report text that is not UTF-8, mixes encodings, holds mojibake, or declares an
encoding that it is not in. Each line gives the place and the command that
mends it. Nothing is changed. Exits with 1 if anything is found.

It respects .gitignore, .gitattributes and .editorconfig, and passes over the
files that `convert` skips.
"""
_EXAMPLES = """
ungarble check public/
ungarble check exports/ --include '*.csv' --json  # exit status 1
"""


def run(argv: list[str]) -> int:
    flags = _parser().parse_intermixed_args(argv)
    names = flags.inputs or [os.curdir]
    project, selection = Project(names), Selection(flags.include, flags.exclude)
    suspected: list[Finding] = []
    with Progress() as progress:
        paths = list(dict.fromkeys(checking.files_of(names, selection, project, progress.fail)))
        progress.total = len(paths)
        for path in paths:
            try:
                suspected += checking.suspicions(path, project)
            except OSError as error:
                progress.fail(path, error)
            progress.advance()
        findings = checking.confirmed(suspected) if suspected else []
        for finding in findings:
            progress.print(_line(finding, flags.json))
        if not (flags.quiet or flags.json):
            sys.stdout.flush()
            found = count(len(findings), "problem") if findings else "no problems"
            progress.warn(f"{count(len(paths), 'file')} checked: {found}.")
    return status.INCOMPLETE if findings or progress.failures else status.DONE


def _parser() -> arguments.Parser:
    parser = arguments.Parser("check", _DESCRIPTION, _EXAMPLES)
    add = parser.add_argument
    add("inputs", nargs="*", metavar="PATH", help="a file, or a folder (default: the current one)")
    arguments.add_selection(parser)
    add("--json", action="store_true", help="print a line of JSON for each problem")
    add("-q", "--quiet", action="store_true", help="print no summary")
    return parser


def _line(finding: Finding, as_json: bool) -> str:
    import json

    path = finding.path.removeprefix(os.curdir + os.sep)
    argument = os.path.join(os.curdir, path) if path.startswith("-") else path
    fix = arguments.command_line([*finding.fix, "--in-place", argument])
    if as_json:
        fields = {"input": path, "line": finding.line, "code": finding.code}
        return json.dumps(fields | {"message": finding.message, "fix": fix})
    return escape(f"{path}:{finding.line}: {finding.message}. Run: {fix}")
