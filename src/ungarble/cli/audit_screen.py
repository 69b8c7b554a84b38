"""An audit on the terminal: a few pages in full, or the figures across many."""

from collections.abc import Iterable, Iterator
from typing import TextIO

from ungarble.audit import summary
from ungarble.audit.results import Fix, PageAudit
from ungarble.audit.summary import STYLES, Totals, reader_title
from ungarble.cli import terminal
from ungarble.display import clip, count, pad, width, wrap
from ungarble.report.parts import share

# More pages than this are summed up instead of shown in full.
_PAGES_IN_FULL = 3
_MOST_LISTED = 10
_MOST_ALIKE = 3
_COLUMNS = range(50, 101)
_BAR = 24
_MARGIN = " " * 11  # past "  warning  "


class Screen:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._paint = terminal.painter(stream)
        self._columns = max(_COLUMNS[0], min(terminal.columns(stream), _COLUMNS[-1]))

    def render(self, totals: Totals, is_verbose: bool, saved: list[str]) -> str:
        is_few = len(totals.pages) <= _PAGES_IN_FULL
        sections = [self._page(page) for page in totals.pages if is_few or is_verbose]
        if not is_few:
            sections += [self._declarations(totals), self._readers(totals), self._sites(totals)]
            sections += [self._tasks(totals), *([] if is_verbose else [self._failures(totals)])]
        sections.append(self._verdict(totals, saved))
        return "\n\n".join(filter(None, map("\n".join, sections)))

    def _page(self, page: PageAudit) -> Iterator[str]:
        yield self._paint(self._safe(page.url or ""), "strong")
        if not page.is_audited:
            word, style = ("failed", "bad") if page.error else ("skipped", "faint")
            yield from self._entry(word, style, page.error or page.skipped or "")
            return
        facts = [f"is {page.label}"] if page.label else []
        yield from self._wrap("; ".join([*facts, *summary.declared(page)]), "  ")
        if page.origin and page.origin.error:
            yield from self._entry("failed", "bad", f"{page.origin.url}: {page.origin.error}")
        fixes = set()
        for finding in page.findings:
            yield self._heading(finding.severity, finding.code)
            yield from self._wrap(finding.message, _MARGIN)
            if finding.fix not in fixes:
                fixes.add(finding.fix)
                yield from self._fix(finding.fix)
        views = summary.views(page)
        if len(views) > 1:
            yield f"  {self._paint('Who sees what', 'strong')}"
        for sight, names in views:
            who = names if len(views) > 1 else "every reader"
            how = f" (as {sight.encoding})" if sight.encoding else ""
            yield from self._entry(sight.outcome, STYLES[sight.outcome], who + how)
            if text := summary.shown(page, sight):
                yield f"{_MARGIN}  {clip(self._safe(text), self._columns - len(_MARGIN) - 2)}"

    def _heading(self, severity: str, code: str) -> str:
        word = self._paint(severity.ljust(len(_MARGIN) - 2), STYLES[severity])
        return f"  {word}{self._paint(self._safe(code), 'strong')}"

    def _fix(self, fix: Fix) -> Iterator[str]:
        yield from self._wrap(f"Fix: {fix.advice}", _MARGIN)
        for place, text in fix.snippets:
            yield f"{_MARGIN}  {self._paint(place.ljust(7), 'faint')} {self._safe(text)}"

    def _declarations(self, totals: Totals) -> Iterator[str]:
        whole = len(totals.audited)
        if not whole:
            return
        yield self._paint("Declarations", "strong")
        rows = [("header charset", totals.with_header, totals.served)] if totals.served else []
        rows += [("byte order mark", totals.with_bom, whole)]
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
        if not any(n["garbled"] or n["guesses"] for n in totals.readers.values()):
            return
        outcomes = ("right", "garbled", "guesses")
        yield (
            self._paint("Who sees what".ljust(20), "strong")
            + "".join(f"{o:>8} " for o in outcomes)[:-1]
        )
        for name, numbers in totals.readers.items():
            cells = (
                self._paint(f"{numbers[o]:>8,}", STYLES[o] if numbers[o] else "faint")
                for o in outcomes
            )
            yield f"  {pad(self._safe(reader_title(name)), 18)}{' '.join(cells)}"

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
                (site.with_bom, whole),
            )
            shares = "".join(f"{share(part, of) if of else '-':>9}" for part, of in parts)
            yield f"  {pad(name, room)}{whole:>8,}{shares}"
        if len(sites) > _MOST_LISTED:
            yield f"  and {len(sites) - _MOST_LISTED:,} more"

    def _tasks(self, totals: Totals) -> Iterator[str]:
        if tasks := totals.tasks():
            yield self._paint("What to fix", "strong")
        for task in tasks:
            pages = len(task.cases)
            extent = f"{count(pages, 'page')} ({share(pages, len(totals.audited))})"
            yield f"{self._heading(task.severity, task.code)}: {extent}"
            page, finding = task.example
            yield _MARGIN + self._paint(self._safe(page.url or ""), "faint")
            yield from self._wrap(finding.message, _MARGIN)
            yield from self._fix(finding.fix)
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
        line = f"{count(len(totals.audited), 'page')}: {', '.join(parts)}"
        if totals.failed:
            line += "; " + self._paint(f"{totals.failed:,} not checked", "bad")
        yield line + (f"; {totals.skipped:,} skipped" if totals.skipped else "")
        if saved:
            yield self._safe(f"Wrote {' and '.join(saved)}")
        elif len(totals.pages) > _PAGES_IN_FULL and totals.findings:
            yield "For each page, add --verbose, --html FILE or --json."

    def _entry(self, word: str, style: str, text: str) -> Iterator[str]:
        first, *rest = self._wrap(text, _MARGIN) or [""]
        yield f"  {self._paint(word.ljust(len(_MARGIN) - 2), style)}{first.lstrip()}"
        yield from rest

    def _wrap(self, text: str, indent: str) -> list[str]:
        return wrap(self._safe(text), self._columns, indent, indent)

    def _safe(self, text: str) -> str:
        return terminal.printable(text, self._stream)
