"""`ungarble declare`: give pages a true <meta charset>, and leave their text as it is."""

import os
from argparse import Namespace

from ungarble.audit import declaring
from ungarble.audit.files import read_bytes
from ungarble.audit.formats import kind_of_name
from ungarble.audit.scope import AuditOptions
from ungarble.cli import arguments, status
from ungarble.cli.arguments import checked
from ungarble.cli.terminal import Progress
from ungarble.cli.writing import journal_of
from ungarble.convert.backups import Journal
from ungarble.convert.walking import walk
from ungarble.convert.writing import check_unchanged, write_file
from ungarble.display import escape
from ungarble.transcode.targets import find_target

_DESCRIPTION = """
Make one true <meta charset> tag the first thing in each page's <head>. Other
charset tags and a false BOM (byte order mark) are removed. The text is not
converted. Without --in-place nothing is written; `ungarble undo` restores.

A page whose encoding is in doubt is left alone, and the exit status is 1.
"""
_EXAMPLES = """
ungarble declare site/
ungarble declare --in-place -f windows-1251 page.html
"""


def run(argv: list[str]) -> int:
    flags = _parser().parse_intermixed_args(argv)
    with journal_of(flags) as journal, Progress() as progress:
        for name in flags.inputs:
            paths = [name]
            if os.path.isdir(name):
                paths = [path for path in walk(name, progress.fail) if kind_of_name(path) == "page"]
                if not paths:
                    progress.fail(name, "it holds no .html file")
            for path in paths:
                try:
                    done = _declare(path, flags, journal)
                except (OSError, ValueError) as error:
                    progress.fail(path, error)
                else:
                    progress.print(escape(f"{path}: {done}"))
                progress.advance()
    return status.INCOMPLETE if progress.failures else status.DONE


def _declare(path: str, flags: Namespace, journal: Journal) -> str:
    """What has been done."""
    if kind_of_name(path) not in (None, "page", "template"):
        raise ValueError("not a page; 'ungarble convert' mends other files")
    before, old = os.stat(path), read_bytes(path, AuditOptions())
    if b"<" not in old and kind_of_name(path) != "page":
        raise ValueError("not a page: it has no tag")
    if b"<" not in old and old.isascii():
        return "nothing to change in plain ASCII with no tag"
    edit = declaring.with_forms_pinned if flags.forms else declaring.with_meta
    new, label = edit(old, flags.from_code)
    if new == old:
        return f"nothing to change for {label}"
    if not flags.in_place:
        return (
            f"--in-place would {'pin its forms and links to' if flags.forms else 'declare'} {label}"
        )
    check_unchanged(path, before)
    write_file(path, [new], backup=False if flags.no_backup else journal)
    return f"pinned its forms and links to {label}" if flags.forms else f"declares {label}"


def _parser() -> arguments.CommandParser:
    parser = arguments.CommandParser("declare", _DESCRIPTION, _EXAMPLES)
    parser.set_defaults(quiet=False, json=False)
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="a page, or a folder of pages")
    add(
        "-f",
        "--from-code",
        metavar="ENC",
        type=checked(find_target),
        help="the pages' encoding (default: detect it)",
    )
    add(
        "--forms",
        action="store_true",
        help="in place of the tag, add accept-charset to forms and percent-encode the queries of "
        "links, so that they send the same after a conversion",
    )
    add(
        "--in-place", action="store_true", help="rewrite the files (default: say what would change)"
    )
    add("--backup-dir", metavar="DIR", help="keep what is replaced here, not in your state folder")
    add("--no-backup", action="store_true", help="keep no copy of what is replaced")
    return parser
