"""`ungarble audit`: a site's encoding declarations, checked against its bytes."""

import gc
import json
import os
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import TextIO

from ungarble.audit import summary
from ungarble.audit.ignoring import Ignorer, parse_rules
from ungarble.audit.inputs import Auditor
from ungarble.audit.plan import Step, is_named_in
from ungarble.audit.results import SEVERITIES, PageAudit, rank
from ungarble.audit.scope import AuditOptions, site_of
from ungarble.audit.summary import STYLES, Totals
from ungarble.cli import arguments, status, terminal
from ungarble.cli.arguments import checked
from ungarble.cli.terminal import Progress
from ungarble.convert.writing import write_file
from ungarble.display import clip, count, pad, width, wrap
from ungarble.report.parts import share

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
# More pages than this are summed up instead of shown in full.
_PAGES_IN_FULL = 3
_MOST_LISTED = 10
_MOST_ALIKE = 3
_MOST_PLANS = 3
# A snippet longer than a screen is left out whole, since a part of it would not be safe.
_LONGEST_SNIPPET = 2000
_COLUMNS = range(50, 101)
_BAR = 24
_MARGIN = " " * 11  # past "  warning  "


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
        print(_AuditScreen(sys.stdout).render(totals, flags.verbose, saved), flush=True)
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


def _options(parser: arguments.CommandParser, flags: Namespace) -> AuditOptions:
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
        arguments.fetch_options(flags),
        flags.crawl,
        flags.max_pages,
        flags.compare,
        flags.content_type,
        flags.pages_only,
    )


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


def _parser() -> arguments.CommandParser:
    parser = arguments.CommandParser("audit", _DESCRIPTION, _EXAMPLES)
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
        type=checked(parse_rules),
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
    arguments.add_fetching(parser, crawls=True)
    return parser


def _is_few(totals: Totals) -> bool:
    pages = sum(page.kind == "page" for page in totals.pages)
    return pages <= _PAGES_IN_FULL and len(totals.pages) <= _MOST_LISTED


def _readers_differ(totals: Totals) -> bool:
    return any(n["garbled"] or n["guesses"] for n in summary.outcomes_shown(totals).values())


class _AuditScreen:
    """A few pages in full or the figures across many, then the plan."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._paint = terminal.painter(stream)
        self._columns = max(_COLUMNS[0], min(terminal.columns(stream), _COLUMNS[-1]))

    def render(self, totals: Totals, is_verbose: bool, saved: list[str]) -> str:
        is_few = _is_few(totals)
        shown = [page for page in totals.pages if is_few or is_verbose]
        sections = [self._page(page) for page in shown]
        if not is_few:
            sections += [self._declarations(totals), self._readers(totals), self._sites(totals)]
        sections.append(self._glossary(totals, is_few))
        if not is_few:
            sections += [self._tasks(totals), *([] if is_verbose else [self._failures(totals)])]
        plans = list(totals.titled_plans().items())
        for title, steps in plans if is_verbose else plans[:_MOST_PLANS]:
            sections.append(self._plan(title, steps, is_verbose))
        if len(plans) > _MOST_PLANS and not is_verbose:
            sections.append(
                iter([f"For the plans of {len(plans) - _MOST_PLANS:,} more, add --verbose."])
            )
        sections.append(self._verdict(totals, saved))
        return "\n\n".join(filter(None, map("\n".join, sections)))

    def _page(self, page: PageAudit) -> Iterator[str]:
        yield self._paint(self._safe(page.url or ""), "strong")
        if not page.is_audited:
            word, style = ("failed", "bad") if page.error else ("skipped", "faint")
            yield from self._entry(word, style, page.error or page.skipped or "")
            return
        facts: list[str] = [] if page.kind == "page" else [page.kind]
        facts += [f"is {page.label}"] if page.label else []
        yield from self._wrap("; ".join([*facts, *summary.declared(page)]), "  ")
        if page.origin and page.origin.error:
            yield from self._entry("failed", "bad", f"{page.origin.url}: {page.origin.error}")
        for finding in page.findings:
            yield self._heading(finding.severity, finding.code)
            yield from self._wrap(finding.message, _MARGIN)
        views = summary.views(page)
        if len(views) > 1:
            yield f"  {self._paint('Who sees what', 'strong')}"
        for outcome, who, text in views:
            yield from self._entry(outcome, STYLES[outcome], who)
            if text:
                yield f"{_MARGIN}  {clip(self._safe(text), self._columns - len(_MARGIN) - 2)}"

    def _glossary(self, totals: Totals, is_few: bool) -> Iterator[str]:
        """Only the words that stand above it."""
        if is_few:
            views = (view for page in totals.pages for view in summary.views(page))
            said = " ".join(f"{view.outcome} {view.who}" for view in views)
        else:
            said = " ".join(summary.GLOSSARY) if _readers_differ(totals) else ""
        for word, meaning in summary.GLOSSARY.items():
            if word in said:
                yield from (
                    self._paint(line, "faint") for line in self._wrap(f"{word}: {meaning}", "  ")
                )

    def _heading(self, severity: str, code: str) -> str:
        word = self._paint(severity.ljust(len(_MARGIN) - 2), STYLES[severity])
        return f"  {word}{self._paint(self._safe(code), 'strong')}"

    def _plan(self, title: str, steps: list[Step], is_verbose: bool) -> Iterator[str]:
        yield self._paint(self._safe(title), "strong")
        yield from self._wrap(summary.plan_remark(steps), "  ")
        for number, (fix, pages) in enumerate(steps, 1):
            yield from wrap(self._safe(fix.advice), self._columns, f"{number:>3}. ", " " * 5)
            for place, text in fix.snippets:
                if len(text) > _LONGEST_SNIPPET and not is_verbose:
                    text = f"(for {summary.extent(pages)}: see --verbose or --html)"
                yield from self._snippet(place, text.split("\n"))
            if not all(is_named_in(fix, page) for page in pages):
                urls = [page.url or "" for page in pages]
                if len(urls) > _MOST_LISTED and not is_verbose:
                    urls[_MOST_LISTED:] = [f"and {len(urls) - _MOST_LISTED:,} more"]
                yield from self._snippet("in", urls)

    def _snippet(self, place: str, lines: list[str]) -> Iterator[str]:
        for name, line in zip_longest([place], lines, fillvalue=""):
            yield f"     {self._paint(name.ljust(7), 'faint')} {self._safe(line)}"

    def _declarations(self, totals: Totals) -> Iterator[str]:
        whole = len(totals.html)
        if not whole:
            return
        yield self._paint("Declarations", "strong")
        rows = [("header charset", totals.with_header, totals.served)] if totals.served else []
        rows += [("BOM", totals.with_bom, whole)]
        yield from self._bars([*rows, ("<meta> tag", len(totals.offsets), whole)])
        if totals.offsets:
            yield ""
            yield self._paint("Offset of the <meta> tag: ", "strong") + summary.percentiles(totals)
            buckets = totals.histogram()
            while not buckets[-1].pages:
                buckets.pop()
            yield from self._bars((str(b), b.pages, len(totals.offsets)) for b in buckets)

    def _bars(self, rows: Iterable[tuple[str, int, int]]) -> Iterator[str]:
        for name, part, whole in rows:
            bar = self._paint("#" * -(-_BAR * part // whole), "faint")
            yield f"  {name:<18}{part:>8,} {share(part, whole):>5}  {bar}".rstrip()

    def _readers(self, totals: Totals) -> Iterator[str]:
        if not _readers_differ(totals):
            return
        outcomes = ("right", "garbled", "guesses")
        yield (
            self._paint("Who sees what".ljust(20), "strong")
            + "".join(f"{o:>8} " for o in outcomes)[:-1]
        )
        for name, numbers in summary.outcomes_shown(totals).items():
            cells = (
                self._paint(f"{numbers[o]:>8,}", STYLES[o] if numbers[o] else "faint")
                for o in outcomes
            )
            yield f"  {pad(self._safe(name), 18)}{' '.join(cells)}"

    def _sites(self, totals: Totals) -> Iterator[str]:
        sites = totals.by_site()
        if len(sites) < 2:
            return
        listed = {clip(self._safe(name), 36): sites[name] for name in list(sites)[:_MOST_LISTED]}
        room = max(18, *map(width, listed))
        yield self._paint(pad("Sites", room + 2), "strong") + "   pages   errors   header      BOM"
        for name, site in listed.items():
            whole = len(site.audited)
            parts = (
                (site.worst["error"], whole),
                (site.with_header, site.served),
                (site.with_bom, len(site.html)),
            )
            shares = "".join(f"{share(part, of) if of else '-':>9}" for part, of in parts)
            yield f"  {pad(name, room)}{whole:>8,}{shares}"
        if len(sites) > _MOST_LISTED:
            yield f"  and {len(sites) - _MOST_LISTED:,} more"

    def _tasks(self, totals: Totals) -> Iterator[str]:
        if tasks := totals.tasks():
            yield self._paint("What to fix", "strong")
        for task in tasks:
            extent = summary.extent([page for page, _ in task.cases])
            yield f"{self._heading(task.severity, task.code)}: {extent}"
            page, finding = task.cases[0]
            yield _MARGIN + self._paint(self._safe(page.url or ""), "faint")
            yield from self._wrap(finding.message, _MARGIN)
            if task.severity == "error":
                yield from self._also([other for other, _ in task.cases if other is not page])

    def _also(self, pages: list[PageAudit]) -> Iterator[str]:
        lines = [f"also {page.url}" for page in pages[:_MOST_ALIKE]]
        if len(pages) > _MOST_ALIKE:
            lines.append(f"and {len(pages) - _MOST_ALIKE:,} more")
        return (_MARGIN + self._paint(self._safe(line), "faint") for line in lines)

    def _failures(self, totals: Totals) -> Iterator[str]:
        failed = [page for page in totals.pages if page.has_failed]
        if failed:
            yield self._paint("Not checked", "strong")
        for page in failed[:_MOST_LISTED]:
            source = page.origin if page.origin and page.origin.error else page
            yield f"  {self._safe(source.url or '')}"
            yield from (self._paint(line, "bad") for line in self._wrap(source.error or "", "    "))
        if len(failed) > _MOST_LISTED:
            yield f"  and {len(failed) - _MOST_LISTED:,} more"

    def _verdict(self, totals: Totals, saved: list[str]) -> Iterator[str]:
        worst = totals.worst
        figures = (
            (worst["error"], "with errors", "bad"),
            (worst["warning"], "with warnings", "doubtful"),
            (worst["info"] + worst[None], "in order", "good"),
        )
        parts = [
            self._paint(f"{n:,} {what}", style if n else "faint") for n, what, style in figures
        ]
        line = f"{summary.extent(totals.audited)}: {', '.join(parts)}"
        if totals.failed:
            line += "; " + self._paint(f"{totals.failed:,} not checked", "bad")
        if ignored := sum(len(page.ignored) for page in totals.pages):
            line += f"; {count(ignored, 'finding')} ignored"
        yield line + (f"; {totals.skipped:,} skipped" if totals.skipped else "")
        if saved:
            yield self._safe(f"Wrote {', '.join(saved)}")
        elif not _is_few(totals) and totals.tasks():
            yield "For each page, add --verbose, --html FILE or --json."

    def _entry(self, word: str, style: str, text: str) -> Iterator[str]:
        first, *rest = self._wrap(text, _MARGIN) or [""]
        yield f"  {self._paint(word.ljust(len(_MARGIN) - 2), style)}{first.lstrip()}"
        yield from rest

    def _wrap(self, text: str, indent: str) -> list[str]:
        return wrap(self._safe(text), self._columns, indent, indent)

    def _safe(self, text: str) -> str:
        return terminal.printable(text, self._stream)
