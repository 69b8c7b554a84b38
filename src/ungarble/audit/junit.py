"""An audit as JUnit XML, which CI servers show: a suite for each site, a case for each page."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ungarble.audit.results import PageAudit, Severity, rank
from ungarble.audit.summary import Totals
from ungarble.display import escape

NAME = "ungarble audit"
_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def render(totals: Totals, fail_on: Severity) -> str:
    """Findings from `fail_on` up fail their page. Lesser ones are its output."""
    root = Element("testsuites", name=NAME)
    sites = {site: each.pages for site, each in totals.by_site().items()}
    if not totals.audited and not totals.failed:
        sites[NAME] = [PageAudit("pages", error="there was no page to audit")]
    for site, pages in sites.items():
        suite = SubElement(root, "testsuite", name=escape(site))
        for page in pages:
            case = SubElement(
                suite, "testcase", classname=escape(site), name=escape(page.url or "")
            )
            _fill(case, page, fail_on)
    for element in (root, *root):
        for attribute, tag in _COUNTED.items():
            element.set(attribute, str(sum(1 for _ in element.iter(tag))))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


def _fill(case: Element, page: PageAudit, fail_on: Severity) -> None:
    if page.url and page.is_audited and page.status is None:
        case.set("file", escape(page.url))
    failing = [each for each in page.findings if rank(each.severity) <= rank(fail_on)]
    lines = "\n".join(escape(f"{f.severity} {f.code}: {f.message}") for f in page.findings)
    if failing:
        codes = escape(", ".join(finding.code for finding in failing))
        SubElement(case, "failure", message=codes, type=escape(failing[0].code)).text = lines
    elif page.has_failed:
        cause = page.error or f"at the origin: {page.origin and page.origin.error}"
        SubElement(case, "error", message=escape(cause), type="not-checked")
    elif page.skipped:
        SubElement(case, "skipped", message=escape(page.skipped))
    if lines and not failing:
        SubElement(case, "system-out").text = lines
