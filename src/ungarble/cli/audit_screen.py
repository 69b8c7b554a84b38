"""An audit on the terminal: a few pages in full or the figures across many, then the plan."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import TextIO

from ungarble.audit import summary
from ungarble.audit.plan import Step, is_named_in
from ungarble.audit.results import PageAudit
from ungarble.audit.summary import STYLES, Totals
from ungarble.cli import terminal
from ungarble.display import clip, count, pad, width, wrap
from ungarble.report.parts import share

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


def _is_few(totals: Totals) -> bool:
    pages = sum(page.kind == "page" for page in totals.pages)
    return pages <= _PAGES_IN_FULL and len(totals.pages) <= _MOST_LISTED


def _readers_differ(totals: Totals) -> bool:
    return any(n["garbled"] or n["guesses"] for n in summary.outcomes_shown(totals).values())


class Screen:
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
