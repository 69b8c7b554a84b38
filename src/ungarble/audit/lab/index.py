"""The lab's own pages."""

from importlib.resources import files

from ungarble.audit.lab.cases import CASES
from ungarble.audit.lab.pages import Case
from ungarble.audit.results import rank
from ungarble.audit.summary import STYLES
from ungarble.display import count
from ungarble.report import parts
from ungarble.report.markup import Html, join, page, tag
from ungarble.report.parts import Cell, Row, badge

_HEADINGS = ("Case", "Encoding", "Header", "Meta", "Offset", "BOM", "Chromium", "Findings")
_STYLE = """
th:first-child { width: 30%; } th:last-child { width: 22%; }
th:nth-child(5), th:nth-child(6) { width: 72px; }
nav { display: flex; flex-wrap: wrap; gap: 8px 24px; font-weight: 600; }
"""
_RUNNER_STYLE = """
body { max-width: 46em; margin: 2em auto; padding: 0 1em; font: 16px/1.5 system-ui; }
output { font-weight: 600; } li { overflow-wrap: anywhere; }
"""
_RUNNER_REMARK = (
    "Many of these pages carry a false label on purpose. A browser must obey it, so one that "
    "works as it should shows those pages garbled."
)
_LINKS = {
    "/run": "Test this browser",
    "/cases.json": "Expected results, as JSON",
    "/sitemap.xml": "Sitemap",
}


def index() -> str:
    remark = "Each shows a known text, and the encoding that your browser chose for it"
    table = parts.table("Cases", remark, _HEADINGS, map(_row, CASES.values()))
    links = tag(
        "nav", *(tag("a", text, href=path, rel="nofollow") for path, text in _LINKS.items())
    )
    return page("Encoding lab", count(len(CASES), "page"), links, table, style=_STYLE)


def _row(case: Case) -> Row:
    findings = sorted(case.findings.items(), key=lambda finding: rank(finding[1]))
    offset = case.meta_offset
    cells = (
        join(tag("a", case.name, href=case.path), parts.note(case.purpose)),
        case.sample.label,
        case.header,
        case.meta,
        Cell(None, -1) if offset is None else Cell(f"{offset:,}", offset),
        "yes" if case.has_bom else None,
        case.browser or parts.note("must guess"),
        join(*(badge(code, STYLES[severity]) for code, severity in findings)),
    )
    return Row(cells, STYLES[findings[0][1]] if findings else "plain")


def runner() -> str:
    """It loads the cases in frames, which the report frame's policy forbids."""
    script = files("ungarble.audit.lab").joinpath("run.js").read_text("utf-8")
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width"),
        tag("title", "Test this browser"),
        tag("style", Html(_RUNNER_STYLE)),
    )
    body = tag(
        "body",
        tag("h1", "Test this browser"),
        tag("p", tag("output", "Starting")),
        tag("p", _RUNNER_REMARK),
        _counted_list("other", "Read otherwise than by Chromium"),
        _counted_list("garbled", "Shown garbled"),
        tag("p", tag("a", "All cases", href="/")),
        tag("script", Html(script), type="module"),
    )
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _counted_list(name: str, title: str) -> Html:
    heading = tag("summary", f"{title}: ", tag("span", "0", id=f"{name}-count"))
    return tag("details", heading, tag("ul", id=name))


def sitemap(root: str) -> str:
    entries = "".join(f"<url><loc>{root}{case.path}</loc></url>\n" for case in CASES.values())
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n{entries}</urlset>\n'
    )
