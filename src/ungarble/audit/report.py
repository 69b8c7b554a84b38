"""The HTML report: what to fix, the plan, each page with who sees what, and the figures."""

from collections import defaultdict
from collections.abc import Iterator

from ungarble.audit import summary
from ungarble.audit.evidence import PRESCAN_BYTES
from ungarble.audit.plan import Step
from ungarble.audit.results import SEVERITIES, Fix, PageAudit, rank
from ungarble.audit.summary import STYLES, FindingGroup, Totals
from ungarble.charsets.registry import VISUAL_HEBREW_LABEL
from ungarble.display import count
from ungarble.html import direction
from ungarble.report import parts
from ungarble.report.markup import Html, join, tag
from ungarble.report.markup import page as frame
from ungarble.report.parts import Bar, Cell, Row, badge, note, share

# With their findings and readers, this many rows make a file of a few megabytes.
MOST_ROWS = 2000
# Listed for every finding even past that limit, so that no link leads to an empty table.
_LEAST_PER_TASK = 20
_MOST_PLANS = 20
_MOST_LINKS = 200
_LINKS_SHOWN = 3
_MOST_DECLARATIONS = 5
_STYLE = """
code { font: 12px/1.5 ui-monospace, Menlo, Consolas, monospace; user-select: all; }
.card { padding: 14px 18px; background: var(--card); border: 1px solid var(--line); }
.card { border-radius: 10px; overflow-wrap: anywhere; }
.card > ul { padding: 0; margin-top: 8px; list-style: none; }
.tasks li { display: grid; grid-template-columns: 230px 200px 1fr; gap: 0 12px; padding: 6px 0; }
.tasks li, .plan > ol > li { border-top: 1px solid var(--line); }
.plan > ol { margin-top: 8px; padding-left: 22px; }
.plan > ol > li { padding: 8px 0; }
.plan > ol > li::marker { font-weight: 700; }
.snippets { display: grid; grid-template-columns: 56px 1fr; gap: 4px 0; align-items: baseline; }
.snippets code { padding: 4px 8px; border-radius: 5px; background: var(--wash); }
.snippets code { max-height: 14em; overflow-y: auto; }
.snippets code span { display: block; padding-left: 2ch; text-indent: -2ch; }
.view + .view, .snippets:not(:empty) { margin-top: 6px; }
.pages th:nth-child(1) { width: 21%; }
.pages th:nth-child(2) { width: 104px; }
.pages th:nth-child(3) { width: 200px; }
.pages .cause { color: var(--bad); }
figure ol { grid-template-columns: fit-content(58%) 1fr auto auto; }
figure ol + .note { margin-top: 10px; }
summary { cursor: pointer; }
summary::marker { color: var(--faint); }
details > div { margin: 2px 0 8px 14px; }
.words dl { display: grid; grid-template-columns: auto 1fr; gap: 4px 16px; margin-top: 8px; }
.words dt { font-weight: 600; overflow-wrap: normal; }
.tiles { grid-template-columns: repeat(4, 1fr); }
@media screen and (max-width: 700px) {
  .tiles { gap: 6px; }
  .tile { padding: 8px; font-size: 12px; }
  .tile b { font-size: 22px; }
  .tile small { display: none; }
  .tasks li { grid-template-columns: auto 1fr; }
  .tasks li > :nth-child(2) { text-align: right; }
  .tasks li > :last-child { grid-column: 1 / -1; }
  .snippets { grid-template-columns: 1fr; }
}
"""
_WORDS = {
    "right": "shows the text as it was written.",
    "garbled": "shows other characters. The sample is what that reader gets.",
    **summary.GLOSSARY,
    "BOM": "byte order mark: a few bytes at the start of a file that name its encoding. For "
    "browsers it outranks the header, which outranks the <meta> tag.",
}


def render(totals: Totals, notes: list[str]) -> str:
    sites, tasks, plans = totals.by_site(), totals.tasks(), totals.titled_plans()
    subject = next(iter(sites)) if len(sites) == 1 else count(len(sites), "site")
    if len(plans) > _MOST_PLANS:
        notes = [*notes, f"only {_MOST_PLANS} sites have their plan here; --totals has all"]
    shown = dict(list(plans.items())[:_MOST_PLANS])
    sections = [
        _tiles(totals),
        *(note(f"Note: {text}.") for text in notes),
        _tasks(tasks),
        *(_plan(number, *each) for number, each in enumerate(shown.items())),
        *([_sites(sites)] if len(sites) > 1 else []),
        _pages(totals, tasks, list(shown.values())),
        _words(),
        _charts(totals),
    ]
    subtitle = f"{subject} · {summary.extent(totals.audited)}"
    return frame("Encoding audit", subtitle, *sections, style=_STYLE)


def _tiles(totals: Totals) -> Html:
    whole, worst = len(totals.audited), totals.worst
    fine = worst[None] + worst["info"]
    return parts.tiles(
        parts.tile(worst["error"], "With errors", f"{share(worst['error'], whole)} of all", "bad"),
        parts.tile(worst["warning"], "With warnings", "and no error", "doubtful"),
        parts.tile(fine, "In order", f"{share(fine, whole)} of all", "good"),
        parts.tile(totals.failed, "Not checked", "could not be read", "bad"),
    )


def _tasks(tasks: list[FindingGroup]) -> Html:
    remark = "The worst first. Each finding leads to its pages." if tasks else "Nothing was found."
    heading = join(tag("h2", "What to fix"), note(remark))
    return tag("section", heading, tag("ul", *map(_task, tasks)), class_="card tasks")


def _task(task: FindingGroup) -> Html:
    def link(content: str) -> Html:
        return tag("a", content, href="#pages", data_tags=_tag(task.code, task.severity))

    extent = summary.extent([page for page, _ in task.cases])
    example = "For example: " * (len(task.cases) > 1) + task.cases[0][1].message
    return tag(
        "li",
        tag("div", link(badge(task.code, STYLES[task.severity])), tag("small", task.severity)),
        tag("div", link(extent)),
        tag("div", example),
    )


def _plan(number: int, title: str, steps: list[Step]) -> Html:
    items = (
        tag("li", _fix(step.fix), _step_pages(step.pages), id=_step_id(number, place))
        for place, step in enumerate(steps, 1)
    )
    heading = join(tag("h2", title), note(summary.plan_remark(steps)))
    return tag("section", heading, tag("ol", *items), class_="card plan")


def _step_id(plan: int, step: int) -> str:
    return f"step-{plan}-{step}"


def _step_pages(pages: list[PageAudit]) -> Html:
    links = [note(_link(page)) for page in pages[:_MOST_LINKS]]
    if len(pages) > _MOST_LINKS:
        links.append(note(f"and {len(pages) - _MOST_LINKS:,} more; --totals has all"))
    heading = tag("summary", tag("small", summary.extent(pages)))
    is_open = len(pages) <= _LINKS_SHOWN
    return tag("details", heading, tag("div", *links), open="" if is_open else None)


def _fix(fix: Fix) -> Html:
    lines = (
        join(tag("small", place), tag("code", *(tag("span", line) for line in text.split("\n"))))
        for place, text in fix.snippets
    )
    return join(fix.advice, tag("div", *lines, class_="snippets"))


def _words() -> Html:
    entries = (join(tag("dt", word), tag("dd", meaning)) for word, meaning in _WORDS.items())
    heading = tag("h2", "What the words mean")
    return tag("section", heading, tag("dl", *entries), class_="card words", id="words")


def _charts(totals: Totals) -> Html:
    whole = len(totals.html)
    if not whole:
        return join()
    declared = [Bar("Header charset", totals.with_header)] if totals.served else []
    declared += [Bar("<meta> tag", len(totals.offsets)), Bar("BOM", totals.with_bom)]
    outcomes = summary.outcomes_shown(totals)
    readers = [Bar(name, n.total() - n["right"], "bad") for name, n in outcomes.items()]
    offsets = [
        Bar(str(bucket), bucket.pages, "plain" if bucket.start < PRESCAN_BYTES else "doubtful")
        for bucket in totals.histogram()
    ]
    figures = summary.percentiles(totals).replace(" ", "\xa0").replace(",\xa0", ", ")
    encodings = [Bar(*each) for each in totals.encodings.most_common()]
    return parts.charts(
        parts.chart("Pages garbled or guessed, by reader", readers, whole, most=len(readers)),
        parts.chart("True encodings", encodings, whole),
        parts.chart("Declarations", declared, whole),
        parts.chart("Byte offset of the <meta> tag", offsets, len(totals.offsets), remark=figures),
    )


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
            (totals.with_bom, len(totals.html)),
        )
    )
    offset = Cell(None, -1) if median is None else Cell(f"{median:,}", median)
    cells: list[str | Cell] = [name, Cell(f"{whole:,}", whole), *shares, offset]
    return Row(cells, "bad" if totals.worst["error"] or totals.failed else "plain")


def _listed(number: int, noun: str, first: str) -> str:
    rest = f", of which {MOST_ROWS:,} are listed" if number > MOST_ROWS else ""
    return f"{count(number, noun)}{rest}; the {first} first"


def _pages(totals: Totals, tasks: list[FindingGroup], plans: list[list[Step]]) -> Html:
    ordered = sorted(totals.pages, key=lambda page: rank(page.severity))
    listed = {id(page) for page in ordered[:MOST_ROWS]}
    listed |= {id(page) for task in tasks for page, _ in task.cases[:_LEAST_PER_TASK]}
    steps = defaultdict(list)
    for number, plan in enumerate(plans):
        for place, step in enumerate(plan, 1):
            for page in step.pages:
                steps[id(page)].append(tag("a", f"{place}", href=f"#{_step_id(number, place)}"))
    rows = (
        Row(_cells(page, steps[id(page)]), STYLES.get(page.severity or "", "plain"), _tags(page))
        for page in ordered
        if id(page) in listed
    )
    menus = (
        parts.menu("Severity", "Any severity", (*SEVERITIES, "not-checked", "no-finding")),
        parts.menu("Finding", "Any finding", (_tag(task.code, task.severity) for task in tasks)),
    )
    headings = ("Page", "Encoding", "Declared", "Findings", "Who sees what")
    remark = _listed(len(totals.pages), "row", "worst") + ". Open a finding for its cause."
    return parts.table("Pages and files", remark, headings, rows, "pages", menus)


def _tag(code: str, severity: str) -> str:
    """One word, and also the text of the menu."""
    return f"{code}\N{NO-BREAK SPACE}({severity})"


def _tags(page: PageAudit) -> str:
    tags = [word for f in page.findings for word in (f.severity, _tag(f.code, f.severity))]
    if page.has_failed or not page.is_audited:
        tags.append("not-checked")
    return " ".join(dict.fromkeys(tags)) or "no-finding"


def _cells(page: PageAudit, steps: list[Html]) -> list[str | Cell | None]:
    about = parts.title(_in_order(page)) if page.title else None
    name = join(_link(page), about if page.kind == "page" else note(page.kind))
    if not page.is_audited:
        cause = tag("span", page.error, class_="cause") if page.error else note(page.skipped)
        return [name, None, None, Cell(cause, rank(page.severity)), None]
    declared = summary.declared(page)
    if len(declared) > _MOST_DECLARATIONS:
        declared[_MOST_DECLARATIONS:] = [f"and {len(declared) - _MOST_DECLARATIONS} more"]
    links = note("In the plan: step ", Html(", ".join(steps))) if steps else None
    return [
        name,
        page.label,
        join(*map(note, declared)),
        Cell(join(join(*_findings(page)) or badge("none", "good"), links), rank(page.severity)),
        join(*_views(page)),
    ]


def _findings(page: PageAudit) -> Iterator[Html]:
    if page.origin and page.origin.error:
        yield tag("div", f"At the origin: {page.origin.error}", class_="cause")
    for finding in page.findings:
        heading = tag("summary", badge(finding.code, STYLES[finding.severity]))
        yield tag("details", heading, tag("div", finding.message, note(finding.fix.advice)))


def _views(page: PageAudit) -> Iterator[Html]:
    for outcome, who, text in summary.views(page):
        verdict = tag("a", badge(outcome, STYLES[outcome]), href="#words", title=_WORDS[outcome])
        yield tag("div", verdict, tag("small", who), text and parts.sample(text), class_="view")


def _link(page: PageAudit) -> Html:
    url = page.url or ""
    return parts.web_link(parts.address(url) if "://" in url else url, url)


def _in_order(page: PageAudit) -> str:
    title = page.title or ""
    return direction.logical_title(title, "") if page.label == VISUAL_HEBREW_LABEL else title
