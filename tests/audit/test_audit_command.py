# ruff: noqa: F811
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.canned_server import response
from tests.chromium import chromium, page  # noqa: F401
from tests.command_line import run, run_on_terminal
from ungarble.audit import PageAudit, read_results
from ungarble.audit.lab import CASES
from ungarble.audit.lab.pages import UTF8, document, meta_tag
from ungarble.audit.summary import Totals
from ungarble.cli import audit as command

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
    url = lab.url + CASES[WRONG].path
    status, out = run_on_terminal("audit", url, "--delay", "0", PYTHONIOENCODING="ascii")
    assert status == 1 and "Caf\\xc3\\xa9" in out and "Traceback" not in out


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
        ("--junit", "index.html"),
        ("--ignore", "late-metas"),
        ("--ignore", "late-meta:"),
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
    urls = [lab.url + CASES[name].path for name in ("clean", WRONG, "mojibake")] + [
        odd,
        f"{lab.url}/gone",
    ]
    out = audit(*urls, "--verbose", "--html", tmp_path / "report.html")[1]
    assert "\x1b" not in out and "\\x1b[2J" in out
    events = []
    for name in ("request", "console", "pageerror"):
        page.on(name, lambda event: events.append(event))
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator(".tile b").all_text_contents() == ["3", "0", "1", "1"]
    assert page.locator("h2").first.text_content() == "What to fix"
    assert page.locator("img").count() == 0 and "<script>document" in page.text_content(".pages")
    assert "charset utf-8;" in page.locator(".plan code").all_text_contents()
    assert {"prescan", "guesses"} <= set(page.locator(".words dt").all_text_contents())
    for size in ({"width": 1280, "height": 720}, {"width": 390, "height": 720}):
        page.set_viewport_size(size)
        assert page.locator(".tasks li").first.bounding_box()["y"] < size["height"] / 2
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
    rows = page.locator(".pages tbody tr:not([hidden])")
    page.locator(".tasks a", has_text="wrong-label").click()
    assert rows.count() == 1
    assert rows.locator(".sample").first.text_content() == "CafÃ© de la Gare â€“ menÃ¼"
    page.locator(".tasks a", has_text="mojibake").click()
    assert rows.locator(".view").all_text_contents() == [
        "garbledevery reader (the stored text itself)"
    ]
    page.select_option("select[aria-label=Finding]", "")
    for severity, number in (("error", 3), ("warning", 1), ("not-checked", 1), ("no-finding", 1)):
        page.select_option("select[aria-label=Severity]", severity)
        assert rows.count() == number, severity
    assert len(events) == 1


def test_stored_mojibake_is_not_shown_as_right(lab):
    out = audit(lab.url + CASES["mojibake"].path)[1]
    assert "garbled  every reader (the stored text itself)" in out and "right" not in out


def test_the_terminal_explains_its_words(lab):
    out = audit(lab.url + CASES["meta-in-comment"].path)[1]
    assert "  guesses: finds no label" in out and "  prescan: a reader that" in out


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        ("text-before-meta", 0),
        ("mojibake, Text-Before-Meta", 0),
        ("text-before-meta:blog", 0),
        ("text-before-meta:/blog/", 0),
        ("text-before-meta:./site/blog/OLD.HTM", 0),
        ("text-before-meta:*.HTM", 0),
        ("text-before-meta:/blo", 1),
        ("text-before-meta:/", 1),
        ("late-meta", 1),
    ],
)
def test_ignore_in_a_folder(folder, rule, status, capsys, monkeypatch):
    monkeypatch.chdir(folder.parent)
    assert command.run(["site", "--fail-on", "warning", "--ignore", rule]) == status
    out, err = capsys.readouterr()
    assert ("1 finding ignored" in out) == (status == 0)
    assert ("matched no finding" in err) == (status == 1 or "," in rule)


def test_ignore_on_the_web(lab):
    urls = [f"{lab.url}/case/{name}?x=1" for name in ("mojibake", "mixed")]
    rules = ("--ignore", "mojibake:/case/mojibake", "--ignore", f"mixed-encodings:{lab.url}/case")
    status, out, err = audit(*urls, *rules, "--json")
    rows = [(row["findings"], row["ignored"]) for row in map(json.loads, out.splitlines())]
    assert (status, err, rows) == (0, "", [([], ["mojibake"]), ([], ["mixed-encodings"])])


def test_junit(lab, server, tmp_path):
    body = document(UTF8, head=meta_tag("]]>\x1b&\ufffe")).encode()
    odd = server.serve("/odd", response(body, "Content-Type: text/html"))
    urls = [lab.url + CASES[name].path for name in ("clean", "title-first", WRONG)]
    for fail_on, failures in (("error", 2), ("warning", 3)):
        audit(*urls, odd, f"{lab.url}/gone", "--junit", tmp_path / "j.xml", "--fail-on", fail_on)
        root = ElementTree.parse(tmp_path / "j.xml").getroot()
        assert [int(root.get(n)) for n in ("tests", "failures", "errors")] == [5, failures, 1]
    cases = {case.get("name"): case for case in root.iter("testcase")}
    assert len(cases[urls[0]]) == 0 and "404" in cases[f"{lab.url}/gone"][0].get("message")
    assert cases[urls[2]].find("failure").get("message") == "wrong-label, header-meta-conflict"
