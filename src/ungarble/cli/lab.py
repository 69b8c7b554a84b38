"""`ungarble lab`: a local server of pages, each labelled wrongly in its own way."""

import contextlib
import sys

from ungarble.audit.lab import CASES, Lab
from ungarble.cli import arguments, status, terminal
from ungarble.cli.arguments import checked
from ungarble.proxy.options import parse_port

_DESCRIPTION = """
Serve test pages for browsers and crawlers, on this machine only. They differ in true
encoding, header, <meta> tag, its offset and byte order mark. /cases.json lists each
with its text and what a browser and the audit should make of it.
"""
_EXAMPLES = """
ungarble lab
ungarble lab --port 0
ungarble audit http://127.0.0.1:8400/sitemap.xml --delay 0 --fail-on never
"""
_PORT = 8400


def run(argv: list[str]) -> int:
    parser = arguments.CommandParser("lab", _DESCRIPTION, _EXAMPLES)
    parser.add_argument(
        "--port",
        type=checked(parse_port),
        default=_PORT,
        help="0 takes any free one (default: %(default)s)",
    )
    flags = parser.parse_args(argv)
    try:
        lab = Lab(flags.port)
    except OSError as error:
        cause = f"{error.strerror}; choose another with --port, or 0 for any"
        print(terminal.complaint(f"port {flags.port}", cause), file=sys.stderr)
        return status.INCOMPLETE
    print(f"The lab is at {lab.url}/ with {len(CASES):,} pages. Ctrl-C stops it.")
    print(f"  expected results  {lab.url}/cases.json")
    print(f"  sitemap           {lab.url}/sitemap.xml", flush=True)
    with contextlib.closing(lab.socket):
        lab.serve_forever()
    return status.DONE
