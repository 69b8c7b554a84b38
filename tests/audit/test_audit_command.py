# ruff: noqa: F811
import json
from pathlib import Path

import pytest

from tests.canned_server import response
from tests.chromium import chromium, page  # noqa: F401
from tests.command_line import run, run_on_terminal
from ungarble.audit import PageAudit, read_results
from ungarble.audit.lab import CASES
from ungarble.audit.lab.pages import UTF8, document, meta_tag
from ungarble.audit.summary import Totals

FORMAT_1 = Path(__file__).with_name("format-1.jsonl")
WRONG = "utf-8/header-iso-8859-1/meta-utf-8-at-0"


def audit(*arguments, **options):
    return run("audit", *map(str, arguments), "--delay", "0", **options)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "site" / "blog").mkdir(parents=True)
    (tmp_path / "site" / "index.html").write_bytes(CASES["clean"].body)
    (tmp_path / "site" / "blog" / "OLD.HTM").write_bytes(CASES["title-first"].body)
    (tmp_path / "site" / "style.css").write_text("p {}")
    return tmp_path / "site"


def test_one_page_in_full(lab):
    status, out, err = audit(lab.url + CASES[WRONG].path)
    assert (status, err) == (1, "")
    assert "is UTF-8; header iso-8859-1; meta utf-8 at byte 0" in out
    assert "nginx   charset utf-8;" in out and "CafÃ© de la Gare â€“ menÃ¼" in out
    assert out.endswith("1 page: 1 with errors, 0 with warnings, 0 in order\n")


def test_many_pages_are_summed_up_within_the_terminal(lab):
    status, out = run_on_terminal("audit", lab.url, "--crawl", "12", "--delay", "0", NO_COLOR="1")
    assert status == 1 and "12 pages: " in out and "more links than --crawl 12" in out
    assert all(heading in out for heading in ("Declarations", "Who sees what", "What to fix"))
    assert max(len(line) for line in out.splitlines() if "http://" not in line) <= 80


def test_a_terminal_that_has_only_ascii(lab):
    status, out, err = audit(lab.url + CASES[WRONG].path, PYTHONIOENCODING="ascii")
    assert (status, err) == (1, "") and "Caf\\xc3\\xa9" in out


def test_an_empty_export_does_not_pass(tmp_path):
    (tmp_path / "sitemap.xml").touch()
    status, out, _ = audit(tmp_path / "sitemap.xml")
    assert status == 1 and "the file is empty" in out


def test_a_folder_and_fail_on(folder):
    status, out, _ = audit(folder, "--json")
    rows = [json.loads(line) for line in out.splitlines()]
    assert status == 0 and [Path(row["url"]).name for row in rows] == ["OLD.HTM", "index.html"]
    assert audit(folder, "--fail-on", "warning")[0] == 1
    stale = ("--content-type", "text/html; charset=iso-8859-1")
    assert (audit(folder, *stale)[0], audit(folder, *stale, "--fail-on", "never")[0]) == (1, 0)


def test_bad_inputs_are_rows(lab, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "urls.txt").write_text(f"# ours\r\n{lab.url}/case/clean\r\nsee below\r\n", "utf-16")
    status, out, err = audit("missing", "empty", "--urls", "urls.txt", "--json", cwd=tmp_path)
    errors = [json.loads(line)["error"] for line in out.splitlines()]
    assert (status, err, errors[2]) == (1, "", None)
    assert "no such file" in errors[0] and "no .html" in errors[1] and "not a web" in errors[3]


@pytest.mark.parametrize(
    "flags",
    [
        ("--html", "index.html"),
        ("--totals", "style.css"),
        ("--html", "no/such/report.html"),
        ("--compare", "origin.test"),
        ("--crawl", "5"),
        ("--fail-on", "fatal"),
    ],
)
def test_wrong_usage_changes_nothing(folder, flags):
    status, out, err = audit(".", *flags, cwd=folder)
    assert (status, out) == (2, "") and flags[0] in err
    assert (folder / "index.html").read_bytes() == CASES["clean"].body


def test_its_own_files_are_replaced(folder):
    for _ in range(2):
        assert audit(folder, "--html", "a.html", "--totals", "t.json", cwd=folder.parent)[0] == 0
    totals = json.loads((folder.parent / "t.json").read_text())
    assert totals["findings"] == {"text-before-meta": {"pages": 1, "share": 0.5}}


def test_figures_across_pages():
    pages = [
        PageAudit(f"http://{'ab'[n % 2]}.test/{n}", content_type="", meta_offset=offset)
        for n, offset in enumerate([*range(97), 1023, 1024, 200_000])
    ]
    totals = Totals([*pages, PageAudit("http://a.test/x", error="gone")])
    assert totals.percentiles() == {50: 49, 90: 89, 99: 1024, 100: 200_000}
    assert [bucket.pages for bucket in totals.histogram()] == [64, 33, 1, 1, 0, 0, 1]
    sites = totals.as_dict()["sites"]
    assert {name: (s["pages"], s["failed"]) for name, s in sites.items()} == {
        "a.test": (50, 1),
        "b.test": (50, 0),
    }


def test_format_1_stays_readable():
    """The file is frozen: it stands for what users have stored."""
    rows = [json.loads(line) for line in FORMAT_1.read_text().splitlines()]
    for row, stored in zip(rows, read_results(FORMAT_1), strict=True):
        assert {name: stored.as_dict()[name] for name in row} == row
    assert len(rows) == 23
    status, out, _ = audit(FORMAT_1)
    assert status == 1 and "wrong-label" in out


def test_stored_lines_that_are_newer_or_damaged(tmp_path):
    row = json.loads(FORMAT_1.read_text().splitlines()[0])
    rows = [row | {"added": 1}, row | {"format": 99}, row | {"meta_offset": "x"}, {"format": 1}, []]
    text = "\r\n".join([*map(json.dumps, rows), "", json.dumps(row)[:50]])
    (tmp_path / "a.jsonl").write_text(text, "utf-16")
    added, newer, *damaged = read_results(tmp_path / "a.jsonl")
    assert added.is_audited and "upgrade ungarble" in newer.error
    assert [page.error for page in damaged] == ["not a whole line of 'ungarble audit --json'"] * 4


def test_the_report_in_a_browser(page, lab, server, tmp_path):
    script = "<script>document.title='ran'</script><img src=x>\x1b[2J"
    sample = UTF8._replace(title=script.replace("<", "&lt;") + " é")
    body = document(sample, head=meta_tag("<img src=x>\x1b[2J")).encode()
    odd = server.serve("/odd", response(body, "Content-Type: text/html"))
    urls = [lab.url + CASES[name].path for name in ("clean", WRONG)] + [odd, f"{lab.url}/gone"]
    out = audit(*urls, "--verbose", "--html", tmp_path / "report.html")[1]
    assert "\x1b" not in out and "\\x1b[2J" in out
    events = []
    for name in ("request", "console", "pageerror"):
        page.on(name, lambda event: events.append(event))
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator(".tile b").all_text_contents() == ["2", "0", "1", "1", "2", "0"]
    assert page.locator("h2").all_text_contents() == ["What to fix", "Sites", "Pages"]
    assert page.locator("img").count() == 0 and "<script>document" in page.text_content(".pages")
    page.fill(".pages input[type=search]", "wrong-label")
    row = page.locator(".pages tbody tr:not([hidden])")
    assert row.locator(".sample").first.text_content() == "CafÃ© de la Gare â€“ menÃ¼"
    directive = row.get_by_text("charset utf-8;").first
    assert not directive.is_visible()
    row.locator("summary").first.click()
    assert directive.is_visible() and len(events) == 1
