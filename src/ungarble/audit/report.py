"""The HTML report: totals, what to fix, and for each page who sees what."""

from collections.abc import Iterator

from ungarble.audit import summary
from ungarble.audit.evidence import PRESCAN_BYTES
from ungarble.audit.results import Fix, PageAudit, rank
from ungarble.audit.summary import STYLES, Task, Totals, reader_title
from ungarble.display import count
from ungarble.report import parts
from ungarble.report.markup import Html, join, tag
from ungarble.report.page import page as frame
from ungarble.report.parts import Bar, Cell, Row, badge, note, share

# With their findings and readers, this many rows make a file of a few megabytes.
MOST_ROWS = 2000
_MOST_DECLARATIONS = 5
_STYLE = """
code { font: 12px/1.5 ui-monospace, Menlo, Consolas, monospace; user-select: all; }
.snippets { display: grid; grid-template-columns: 56px 1fr; align-items: baseline; }
.fix + .fix, .view + .view { margin-top: 8px; }
.charts { grid-template-columns: repeat(auto-fit, minmax(300px, 1fr)); }
.tasks th:nth-child(1) { width: 210px; }
.tasks th:nth-child(2) { width: 80px; }
.pages th:nth-child(1) { width: 21%; }
.pages th:nth-child(2) { width: 104px; }
.pages th:nth-child(3) { width: 200px; }
.pages .cause { color: var(--bad); }
figure ol { grid-template-columns: fit-content(58%) 1fr auto auto; }
figure ol + .note { margin-top: 10px; }
summary { cursor: pointer; }
summary::marker { color: var(--faint); }
details > div { margin: 2px 0 8px 14px; }
details .fix { color: var(--soft); }
details code { color: var(--ink); }
"""


def render(totals: Totals, notes: list[str]) -> str:
    sites = totals.by_site()
    subject = next(iter(sites)) if len(sites) == 1 else count(len(sites), "site")
    sections = [_tiles(totals), *(note(f"Note: {text}.") for text in notes), _charts(totals)]
    if tasks := totals.tasks():
        headings = ("Finding", "Pages", "Example", "Fix")
        rows = (_task(task, len(totals.audited)) for task in tasks)
        sections.append(parts.table("What to fix", "The worst first", headings, rows, "tasks"))
    if len(sites) > 1:
        sections.append(_sites(sites))
    subtitle = f"{subject} · {count(len(totals.audited), 'page')}"
    return frame("Encoding audit", subtitle, *sections, _pages(totals), style=_STYLE)


def _tiles(totals: Totals) -> Html:
    whole, worst = len(totals.audited), totals.worst
    fine = worst[None] + worst["info"]
    header = (
        f"{share(totals.with_header, totals.served)} of pages" if totals.served else "no server"
    )
    return parts.tiles(
        parts.tile(
            worst["error"], "With errors", f"{share(worst['error'], whole)} of pages", "bad"
        ),
        parts.tile(worst["warning"], "With warnings", "and no error", "doubtful"),
        parts.tile(fine, "In order", f"{share(fine, whole)} of pages", "good"),
        parts.tile(totals.failed, "Not checked", "could not be read", "bad"),
        parts.tile(totals.with_header, "Header charset", header),
        parts.tile(totals.with_bom, "Byte order mark", f"{share(totals.with_bom, whole)} of pages"),
    )


def _charts(totals: Totals) -> Html:
    whole = len(totals.audited)
    tones = {task.code: STYLES[task.severity] for task in reversed(totals.tasks())}
    findings = [Bar(code, pages, tones[code]) for code, pages in totals.findings.most_common()]
    readers = [
        Bar(reader_title(name), n.total() - n["right"], "bad") for name, n in totals.readers.items()
    ]
    offsets = [
        Bar(str(bucket), bucket.pages, "plain" if bucket.start < PRESCAN_BYTES else "doubtful")
        for bucket in totals.histogram()
    ]
    figures = summary.percentiles(totals).replace(" ", "\xa0").replace(",\xa0", ", ")
    encodings = [Bar(*each) for each in totals.encodings.most_common()]
    return parts.charts(
        parts.chart("Findings", findings, whole, most=len(findings)),
        parts.chart("Garbled or guessed, by reader", readers, whole, most=len(readers)),
        parts.chart("Byte offset of the <meta> tag", offsets, len(totals.offsets), remark=figures),
        parts.chart("True encodings", encodings, whole),
    )


def _task(task: Task, whole: int) -> Row:
    (page, finding), pages = task.example, len(task.cases)
    others = sum(other.fix != finding.fix for _, other in task.cases)
    cells = (
        Cell(
            join(badge(task.code, STYLES[task.severity]), note(task.severity)), rank(task.severity)
        ),
        Cell(join(f"{pages:,}", note(share(pages, whole))), pages),
        join(finding.message, note(_link(page))),
        join(
            _fix(finding.fix),
            note(f"The fix differs for {others:,} of them: see below") if others else None,
        ),
    )
    return Row(cells, STYLES[task.severity])


def _fix(fix: Fix) -> Html:
    lines = (join(tag("small", place), tag("code", text)) for place, text in fix.snippets)
    return tag("div", fix.advice, tag("div", *lines, class_="snippets"), class_="fix")


def _sites(sites: dict[str, Totals]) -> Html:
    headings = ("Site", "Pages", "With errors", "Header charset", "BOM", "Median meta offset")
    rows = [_site(name, totals) for name, totals in list(sites.items())[:MOST_ROWS]]
    return parts.table("Sites", _listed(len(sites), "site", "largest"), headings, rows)


def _site(name: str, totals: Totals) -> Row:
    whole, median = len(totals.audited), totals.percentiles().get(50)
    shares = (
        Cell(share(part, of), part / of) if of else Cell(None, -1)
        for part, of in (
            (totals.worst["error"], whole),
            (totals.with_header, totals.served),
            (totals.with_bom, whole),
        )
    )
    offset = Cell(None, -1) if median is None else Cell(f"{median:,}", median)
    cells: list[str | Cell] = [name, Cell(f"{whole:,}", whole), *shares, offset]
    return Row(cells, "bad" if totals.worst["error"] or totals.failed else "plain")


def _listed(number: int, noun: str, first: str) -> str:
    rest = f", of which {MOST_ROWS:,} are listed" if number > MOST_ROWS else ""
    return f"{count(number, noun)}{rest}; the {first} first"


def _pages(totals: Totals) -> Html:
    worst = sorted(totals.pages, key=lambda page: rank(page.severity))[:MOST_ROWS]
    headings = ("Page", "Encoding", "Declared", "Findings", "Who sees what")
    rows = (Row(_cells(page), STYLES.get(page.severity or "", "plain")) for page in worst)
    remark = _listed(len(totals.pages), "page", "worst") + ". Open a finding for its fix."
    return parts.table("Pages", remark, headings, rows, "pages")


def _cells(page: PageAudit) -> list[str | Cell | None]:
    name = join(_link(page), note(page.title) if page.title else None)
    if not page.is_audited:
        cause = tag("span", page.error, class_="cause") if page.error else note(page.skipped)
        return [name, None, None, Cell(cause, rank(page.severity)), None]
    declared = summary.declared(page)
    if len(declared) > _MOST_DECLARATIONS:
        declared[_MOST_DECLARATIONS:] = [f"and {len(declared) - _MOST_DECLARATIONS} more"]
    return [
        name,
        page.label,
        join(*map(note, declared)),
        Cell(join(*_findings(page)) or badge("none", "good"), rank(page.severity)),
        join(*_views(page)),
    ]


def _findings(page: PageAudit) -> Iterator[Html]:
    if page.origin and page.origin.error:
        yield tag("div", f"At the origin: {page.origin.error}", class_="cause")
    for finding in page.findings:
        heading = tag("summary", badge(finding.code, STYLES[finding.severity]))
        yield tag("details", heading, tag("div", finding.message, _fix(finding.fix)))


def _views(page: PageAudit) -> Iterator[Html]:
    views = summary.views(page)
    for sight, names in views:
        text = summary.shown(page, sight)
        verdict = badge(sight.outcome, STYLES[sight.outcome])
        who = tag("small", names if len(views) > 1 else "every reader")
        yield tag("div", verdict, who, text and parts.sample(text), class_="view")


def _link(page: PageAudit) -> Html:
    url = page.url or ""
    return parts.web_link(parts.address(url) if "://" in url else url, url)
