"""`ungarble audit`: a site's encoding declarations, checked against its bytes."""

import gc
import json
import os
import sys
from argparse import ArgumentTypeError, Namespace

from ungarble.audit.ignoring import Ignorer, Rule, parse_rules
from ungarble.audit.inputs import Auditor
from ungarble.audit.options import AuditOptions
from ungarble.audit.results import SEVERITIES, PageAudit, rank
from ungarble.audit.sites import site_of
from ungarble.audit.summary import Totals
from ungarble.cli import arguments, fetch_flags, status, terminal
from ungarble.cli.audit_screen import Screen
from ungarble.cli.progress import Progress
from ungarble.convert.writing import write_file

_DESCRIPTION = """
Find the pages, scripts, style sheets and feeds that browsers or crawlers will garble:
what each declares, what it truly is, and who sees what. Ends with one plan for the
site, in an order that is safe at each step.

The exit status is 1 if a page has an error or could not be checked; see --fail-on.
"""
_EXAMPLES = """
ungarble audit https://example.org/
ungarble audit https://example.org/ --crawl 200 --html audit.html
ungarble audit https://example.org/sitemap.xml --compare https://origin.example.org
ungarble audit public/ --fail-on warning --ignore late-meta:/old/ --junit audit.xml
ungarble audit --urls sites.txt --json > audit.jsonl
"""
_NEVER = "never"
_REPORT_SIGN = b"<title>Encoding audit: "
_JUNIT_SIGN = b'<testsuites name="ungarble audit"'
_REPORT_HEAD = 1024
_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # nearly all that an audit keeps is a row, and no garbage


def run(argv: list[str]) -> int:
    parser = _parser()
    flags = parser.parse_intermixed_args(argv)
    options = _options(parser, flags)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    pages: list[PageAudit] = []
    notes: list[str] = []
    ignorer = Ignorer(flags.ignore, list(filter(os.path.isdir, flags.inputs)))
    try:
        with Progress(unit="page") as progress:

            def record(page: PageAudit) -> None:
                pages.append(page := ignorer.apply(page))
                progress.advance()
                if flags.json:
                    progress.print(json.dumps(page.as_dict()))

            Auditor(options, record, notes.append).audit(flags.inputs, flags.urls, flags.sitemap)
    except KeyboardInterrupt:
        _report(Totals(pages), [*notes, "interrupted, so these are not all the pages"], flags)
        raise
    notes += [f"--ignore {rule} matched no finding" for rule in ignorer.unused]
    totals = Totals(pages)
    is_saved = _report(totals, notes, flags)
    is_failing = flags.fail_on != _NEVER and (
        not totals.audited or any(rank(page.severity) <= rank(flags.fail_on) for page in pages)
    )
    return status.INCOMPLETE if is_failing or not is_saved else status.DONE


def _report(totals: Totals, notes: list[str], flags: Namespace) -> bool:
    """Whether every file was written. They come first, since the reader of a pipe may leave."""
    outputs = {}
    if flags.html:
        from ungarble.audit.report import render

        outputs[flags.html] = render(totals, notes)
    if flags.totals:
        outputs[flags.totals] = json.dumps(totals.as_dict(), indent=2) + "\n"
    if flags.junit:
        from ungarble.audit import junit

        outputs[flags.junit] = junit.render(
            totals, "error" if flags.fail_on == _NEVER else flags.fail_on
        )
    saved = [path for path, text in outputs.items() if _save(path, text)]
    if not flags.json:
        print(Screen(sys.stdout).render(totals, flags.verbose, saved), flush=True)
    for note in notes:
        print(terminal.printable(f"Note: {note}.", sys.stderr), file=sys.stderr)
    return len(saved) == len(outputs)


def _save(path: str, text: str) -> bool:
    try:
        write_file(path, [text.encode()], backup=False)
    except OSError as error:
        print(terminal.complaint(path, error), file=sys.stderr)
        return False
    return True


def _options(parser: arguments.Parser, flags: Namespace) -> AuditOptions:
    if not (flags.inputs or flags.urls or flags.sitemap):
        parser.error("name a URL, a sitemap, a folder of HTML, or a list with --urls")
    if flags.compare is not None and site_of(flags.compare) is None:
        parser.error("--compare takes the origin's address, such as https://origin.example.org")
    names_web = flags.urls or flags.sitemap or not all(map(os.path.isdir, flags.inputs))
    if (flags.compare or flags.crawl) and not names_web:
        parser.error("--compare and --crawl need URLs; a folder is audited whole")
    for flag, path, sign in (
        ("--html", flags.html, _REPORT_SIGN),
        ("--junit", flags.junit, _JUNIT_SIGN),
        ("--totals", flags.totals, b'{\n  "format": '),
    ):
        if path is not None and (fault := _output_fault(path, sign)):
            parser.error(f"{flag} {path}: {fault}")
    written = [os.path.realpath(path) for path in (flags.html, flags.junit, flags.totals) if path]
    if len(set(written)) < len(written):
        parser.error("--html, --junit and --totals each need a file of their own")
    return AuditOptions(
        fetch_flags.options(flags),
        flags.crawl,
        flags.max_pages,
        flags.compare,
        flags.content_type,
        flags.pages_only,
    )


def _rules(text: str) -> list[Rule]:
    try:
        return parse_rules(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from error


def _output_fault(path: str, sign: bytes) -> str | None:
    """Known before a long run. `--html *.html` must not replace a page of the site."""
    if not os.path.isdir(os.path.dirname(path) or "."):
        return "its folder does not exist"
    if not os.path.exists(path):
        return None
    if not os.path.isfile(path):
        return "name a file to write"
    with open(path, "rb") as file:
        head = file.read(_REPORT_HEAD)
    return "this file is not from an audit; name another" if head and sign not in head else None


def _parser() -> arguments.Parser:
    parser = arguments.Parser("audit", _DESCRIPTION, _EXAMPLES)
    parser.usage = "ungarble audit INPUT... [options]"
    kinds = "a URL, sitemap, feed, folder, file, URL list, or the .jsonl of an earlier audit"
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help=kinds)
    add = parser.add_argument_group("pages").add_argument
    add("--urls", metavar="FILE", action="append", default=[], help="read FILE as a URL list")
    add(
        "--sitemap",
        metavar="URL",
        action="append",
        default=[],
        help="a sitemap or index; or a file",
    )
    add(
        "--crawl",
        metavar="N",
        type=arguments.positive,
        default=0,
        help="follow links within each site, up to N pages",
    )
    add(
        "--max-pages",
        metavar="N",
        type=arguments.positive,
        default=AuditOptions.max_pages,
        help="the most pages to take from sitemaps (default: %(default)s)",
    )
    add("--compare", metavar="ORIGIN", help="also fetch each path from ORIGIN, behind the CDN")
    add("--content-type", metavar="VALUE", help="the header that files will be served with")
    add("--pages-only", action="store_true", help="leave out scripts, feeds and other files")
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print a line of JSON for each page")
    add("--html", metavar="FILE", help="write a report")
    add("--totals", metavar="FILE", help="write the figures and the plan as JSON")
    add("--junit", metavar="FILE", help="write JUnit XML, for a CI server")
    add(
        "--ignore",
        metavar="CODE[:PATH]",
        type=_rules,
        action="extend",
        default=[],
        help="leave out this finding, everywhere or under PATH; may be repeated",
    )
    add("-v", "--verbose", action="store_true", help="show every page in full")
    add(
        "--fail-on",
        metavar="SEVERITY",
        type=str.lower,
        choices=(*SEVERITIES, _NEVER),
        default="error",
        help="exit with 1 from this severity up: error (the default), warning, info or never",
    )
    fetch_flags.add_flags(parser, crawls=True)
    return parser
