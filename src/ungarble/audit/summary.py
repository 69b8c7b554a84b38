"""Figures across pages and sites, and what the terminal and the report say alike."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from math import ceil
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ungarble.audit.plan import Step, plan
from ungarble.audit.readers import READERS
from ungarble.audit.results import FORMAT, Finding, Outcome, PageAudit, Severity, Sight, rank
from ungarble.display import count
from ungarble.report.parts import Tone

PERCENTILES = (50, 90, 99, 100)
# Where a bar of the histogram starts. The prescan ends at 1,024, and BeautifulSoup's at 2,048.
_EDGES = (0, 64, 256, 1024, 2048, 16_384, 131_072)


class Bucket(NamedTuple):
    start: int
    stop: int | None
    pages: int

    def __str__(self) -> str:
        return f"{self.start:,} to {self.stop - 1:,}" if self.stop else f"{self.start:,} or more"


class FindingGroup(NamedTuple):
    """The pages that share a finding's code and severity."""

    code: str
    severity: Severity
    cases: list[tuple[PageAudit, Finding]]


class Totals:
    """`pages` and `audited` hold every kind of file; figures on declarations are of `html`."""

    def __init__(self, pages: Sequence[PageAudit]) -> None:
        self.pages = pages
        self.audited = audited = [page for page in pages if page.is_audited]
        self.failed = sum(page.has_failed for page in pages)
        self.skipped = sum(page.skipped is not None for page in pages)
        self.worst = Counter(
            page.findings[0].severity if page.findings else None for page in audited
        )
        self.html = audited = [page for page in audited if page.kind == "page"]
        self.served = sum(page.content_type is not None for page in audited)
        self.with_header = sum(page.header_charset is not None for page in audited)
        self.with_bom = sum(page.bom is not None for page in audited)
        self.offsets = sorted(page.meta_offset for page in audited if page.meta_offset is not None)
        self.encodings = Counter(page.label for page in audited if page.label)
        self.findings = Counter(finding.code for page in audited for finding in page.findings)
        self.readers: dict[str, Counter[str]] = defaultdict(Counter)
        for page in audited:
            for name, sight in page.readers.items():
                self.readers[name][sight.outcome] += 1

    def percentiles(self) -> dict[int, int]:
        """Of the offset of the <meta> tag, by nearest rank, so that each is a real page's."""
        size = len(self.offsets)
        return {p: self.offsets[ceil(p * size / 100) - 1] for p in PERCENTILES if size}

    def histogram(self) -> list[Bucket]:
        counts = Counter(bisect_right(_EDGES, offset) - 1 for offset in self.offsets)
        spans = pairwise((*_EDGES, None))
        return [Bucket(start or 0, stop, counts[n]) for n, (start, stop) in enumerate(spans)]

    def tasks(self) -> list[FindingGroup]:
        """The worst first, and among those the commonest."""
        cases = defaultdict(list)
        for page in self.audited:
            for finding in page.findings:
                cases[finding.code, finding.severity].append((page, finding))
        tasks = (FindingGroup(code, severity, each) for (code, severity), each in cases.items())
        return sorted(tasks, key=lambda task: (rank(task.severity), -len(task.cases), task.code))

    def plans(self) -> dict[str, list[Step]]:
        """For each site that has something to mend."""
        rows = defaultdict(list)
        for page in self.pages:
            rows[_site(page).removeprefix("www.")].append(page)
        return {site: steps for site, each in rows.items() if (steps := plan(each))}

    def titled_plans(self) -> dict[str, list[Step]]:
        is_alone = len({site.removeprefix("www.") for site in map(_site, self.pages)}) == 1
        plans = self.plans().items()
        return {"The plan" if is_alone else f"The plan for {site}": steps for site, steps in plans}

    def by_site(self) -> dict[str, "Totals"]:
        """The sites with the most pages first."""
        pages = defaultdict(list)
        for page in self.pages:
            pages[_site(page)].append(page)
        return {site: Totals(pages[site]) for site in sorted(pages, key=lambda s: -len(pages[s]))}

    def as_dict(self) -> dict[str, Any]:
        sites = {site: totals._figures() for site, totals in self.by_site().items()}
        plans = {site: [each.as_dict() for each in steps] for site, steps in self.plans().items()}
        return {"format": FORMAT} | self._figures() | {"sites": sites, "plans": plans}

    def _figures(self) -> dict[str, Any]:
        files = [page for page in self.audited if page.kind != "page"]
        in_files = Counter(finding.code for page in files for finding in page.findings)
        return {
            "pages": len(self.html),
            "files": {"count": len(files), "findings": dict(in_files.most_common())},
            "failed": self.failed,
            "skipped": self.skipped,
            "header_charset": _part(self.with_header, self.served),
            "bom": _part(self.with_bom, len(self.html)),
            "meta": _part(len(self.offsets), len(self.html)),
            "findings": {c: _part(n, len(self.html)) for c, n in self.findings.most_common()},
            "encodings": dict(self.encodings.most_common()),
            "readers": {name: dict(outcomes) for name, outcomes in self.readers.items()},
            "meta_offset": {
                "percentiles": {str(p): offset for p, offset in self.percentiles().items()},
                "histogram": [bucket._asdict() for bucket in self.histogram()],
            },
        }


def reader_title(name: str) -> str:
    """A stored audit may name a reader that this release does not know."""
    return READERS[name].title if name in READERS else name


def _part(pages: int, whole: int) -> dict[str, float | None]:
    return {"pages": pages, "share": pages / whole if whole else None}


def _site(page: PageAudit) -> str:
    """A script counts with the site that loads it."""
    url = page.named_by or page.url or ""
    try:
        return (urlsplit(url).netloc.lower() if "://" in url else "") or "files"
    except ValueError:
        return "files"


STYLES: dict[str, Tone] = {
    "error": "bad",
    "warning": "doubtful",
    "info": "faint",
    "right": "good",
    "garbled": "bad",
    "guesses": "doubtful",
}
_ORDER = ("garbled", "guesses", "right")


# The words of the audit that are not in common use.
GLOSSARY = {
    "guesses": "finds no label that it can use, and runs a detector. The result may be wrong, and "
    "may change with its version.",
    "prescan": "a reader that looks for the <meta> tag in the first 1,024 bytes only, as the HTML "
    "Standard advises. Chromium looks further.",
}


def shown_outcome(page: PageAudit, sight: Sight) -> Outcome:
    """The JSON says "right" of the text that the bytes hold, but people see stored mojibake."""
    return "garbled" if sight.outcome == "right" and page.has("mojibake") else sight.outcome


def outcomes_shown(totals: Totals) -> dict[str, Counter[str]]:
    outcomes: dict[str, Counter[str]] = defaultdict(Counter)
    for page in totals.html:
        for name, sight in page.readers.items():
            outcomes[reader_title(name)][shown_outcome(page, sight)] += 1
    return outcomes


class View(NamedTuple):
    """One thing that some readers see."""

    outcome: Outcome
    who: str
    text: str | None  # the title as they show it, or other words if the title is unharmed


def views(page: PageAudit) -> list[View]:
    """The garbled first."""
    names = defaultdict(list)
    for name, sight in page.readers.items():
        seen = Sight("right") if sight.outcome == "right" else sight._replace(source=None)
        names[seen].append(reader_title(name))
    found = []
    for sight, titles in names.items():
        outcome = shown_outcome(page, sight)
        how = (
            "the stored text itself"
            if outcome != sight.outcome
            else sight.encoding and f"as {sight.encoding}"
        )
        who = ", ".join(titles) if len(names) > 1 else "every reader"
        text = sight.title if sight.title and sight.title != page.title else sight.sample
        found.append(View(outcome, f"{who} ({how})" if how else who, text))
    return sorted(found, key=lambda view: _ORDER.index(view.outcome))


def extent(pages: Sequence[PageAudit]) -> str:
    """As in "3 pages and 1 other file"."""
    html = sum(page.kind == "page" for page in pages)
    if html == len(pages):
        return count(html, "page")
    others = len(pages) - html
    return (
        f"{count(html, 'page')} and {count(others, 'other file')}"
        if html
        else count(others, "file")
    )


def plan_remark(steps: list[Step]) -> str:
    rows = [page for step in steps for page in step.pages]
    is_needed = any(page.severity in ("error", "warning") for page in rows)
    has_paths = any(page.status for step in steps if step.fix.command for page in step.pages)
    return (
        "Nothing is broken, so this is optional. " * (not is_needed)
        + "In this order, no step makes a page worse."
        + " Run the commands in the site's folder on the server." * has_paths
    )


def declared(page: PageAudit) -> list[str]:
    facts = [f"BOM {page.bom}"] if page.bom else []
    if page.content_type is not None:
        facts.append(
            f"header {page.header_charset}" if page.header_charset else "no header charset"
        )
    if page.kind != "page":
        return facts
    facts += [f"meta {meta.label} at byte {meta.offset:,}" for meta in page.metas]
    return facts if page.metas or not page.encoding else [*facts, "no meta"]


def percentiles(totals: Totals) -> str:
    names = {50: "median", 100: "max"}
    figures = totals.percentiles().items()
    return ", ".join(f"{names.get(p, f'p{p}')} {offset:,}" for p, offset in figures)
