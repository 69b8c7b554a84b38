# ruff: noqa: F811
from copy import deepcopy

import pytest

from tests.canned_server import response
from tests.chromium import chromium, page  # noqa: F401
from tests.corpus.samples import DOUBTFUL, FRENCH, RUSSIAN, html, record
from ungarble.corpus import build, report, shards
from ungarble.corpus.layout import Folder

SCRIPT = "<script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">"


@pytest.fixture
def archive(tmp_path):
    records = [record(f"http://a.test/{number}", html(FRENCH)) for number in range(60)]
    records += [
        record("http://a.test/wrong", html(RUSSIAN, "koi8-r", "windows-1251")),
        record("http://a.test/gone", b"", status="404 Not Found"),
        record("http://a.test/doubtful", DOUBTFUL),
    ]
    (tmp_path / "a.warc.gz").write_bytes(b"".join(records))
    return tmp_path / "a.warc.gz"


def visit(page, out):
    """Open the report. The list that is returned collects what else it loads, and its errors."""
    page.goto((out / "report.html").as_uri())
    events = []
    for name in ("request", "console", "pageerror"):
        page.on(name, lambda event: events.append(event))
    page.reload()
    del events[0]
    return events


def sources(page):
    names = page.locator("tbody tr:not([hidden]) td:first-child").all_text_contents()
    return [name.removeprefix("a.test/") for name in names]


def test_totals_order_and_rival_reading(page, archive, out):
    build(archive, out)
    events = visit(page, out)
    assert page.locator(".tile b").all_text_contents() == ["63", "62", "1", "1", "0", "1"]
    assert page.locator("figure").last.locator("b").all_text_contents() == ["0", "61", "0", "1"]
    assert sources(page)[:4] == ["doubtful", "gone", "wrong", "0"]
    rival = RUSSIAN.encode("koi8-r").decode("cp1251")
    assert page.locator("tbody tr").nth(2).locator(".sample").all_text_contents() == [
        RUSSIAN,
        rival,
    ]
    assert events == []


def test_tables_sort_filter_and_grow(page, archive, out):
    build(archive, out)
    visit(page, out)
    assert len(sources(page)) == 50
    page.click("text=Show more")
    assert len(sources(page)) == 63
    page.click("th:has-text('Source')")
    assert sources(page)[:11] == [str(number) for number in range(11)]
    page.click("th:has-text('Confidence')")
    assert sources(page)[:2] == ["gone", "doubtful"]
    page.click("th:has-text('Confidence')")
    assert sources(page)[-1] == "gone"
    page.fill("input[type=search]", "ТУМАН koi8")
    assert sources(page) == ["wrong"]
    page.fill("input[type=search]", "")
    page.check("input[type=checkbox]")
    assert sources(page) == ["doubtful", "gone"]


def test_pages_and_names_stay_text(page, server, tmp_path, out):
    body = f"{SCRIPT}<p>{SCRIPT.replace('<', '&lt;')}".encode()
    listing = tmp_path / "&lt;b&gt;.txt"
    listing.write_text(server.serve("/a.html", response(body, "Content-Type: text/html")))
    (tmp_path / "a.warc").write_bytes(
        record('javascript:alert("1")', b"", status=f"500 {SCRIPT}", gzip=False)
    )
    build([listing, tmp_path / "a.warc"], out, delay=0, txt=True)
    assert visit(page, out) == []
    assert page.locator("h2").first.text_content() == "&lt;b&gt;"
    assert page.locator(".sample").text_content() == SCRIPT
    assert page.locator("img, a[href^=javascript]").count() == 0
    for link in ("saved page", "text"):
        page.get_by_role("link", name=link, exact=True).click()
        page.wait_for_url("**/*.txt")
        assert page.evaluate("document.contentType") == "text/plain"
        assert SCRIPT in page.inner_text("body") and page.title() != "ran"
        page.go_back()


def test_a_million_documents_give_a_small_page(archive, out):
    build(archive, out)
    folder = Folder(str(out))
    _, whole = shards.read_tally(folder.read_manifest().shards[0], folder)
    for _ in range(14):
        whole.merge(deepcopy(whole))
    markup = report.render("big", whole, {"archives": whole})
    assert "1,032,192 documents" in markup
    assert markup.count("<tr class=") == report.MOST_ROWS
