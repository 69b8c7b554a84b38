# ruff: noqa: F811
import pickle
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.canned_server import redirect, response
from tests.chromium import chromium, page  # noqa: F401
from tests.corpus.samples import DOUBTFUL, FRENCH, PNG, RUSSIAN, html, record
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


def test_each_tile_lists_the_rows_that_it_counts(page, archive, tmp_path, out):
    (tmp_path / "logo.png").write_bytes(PNG)
    with archive.open("ab") as file:
        file.write(record("http://a.test/logo", PNG))
        file.write(record("http://a.test/cut", html(FRENCH), ("Content-Length", "999")))
    build([archive, tmp_path / "logo.png"], out)
    visit(page, out)
    for tile, rows in {
        "Labels overruled": ["wrong"],
        "Failed": ["gone", "logo.png"],
        "Skipped": ["logo"],
        "Truncated": ["cut"],
    }.items():
        page.click(f".tile:has-text('{tile}')")
        assert (sources(page), page.inner_text("[aria-pressed=true] b")) == (rows, str(len(rows)))
    page.click(".tile:has-text('Documents')")
    page.click("text=Show more")
    assert str(len(sources(page))) == page.inner_text("[aria-pressed=true] b") == "65"
    page.locator("input[type=search]").first.fill("overruled")
    assert sources(page) == ["wrong", "logo.png"]  # the second is in a table of its own


@contextmanager
def reports_of(out):
    """The report on a server that sends no charset, and on the disk."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=out)) as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{site.server_port}/report.html", (out / "report.html").as_uri()
        site.shutdown()


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


def test_every_link_shows_the_right_text_and_runs_no_script(page, server, out):
    czech = "Příliš žluťoučký kůň úpěl ďábelské ódy, až se třásly větve."
    pages = {"iso-8859-2": czech, "cp852": czech, "cp855": RUSSIAN, "utf-16": RUSSIAN}
    markup = {name: f"{SCRIPT}<p>{'plain ' * 2000}{text}" for name, text in pages.items()}
    urls = [
        server.serve(f"/{n}", response(text.encode(n), f"Content-Type: text/html; charset={n}"))
        for n, text in markup.items()
    ]
    urls.append(server.serve("/logo", response(PNG, "Content-Type: image/png")))
    build(urls, out, delay=0, txt=True, contexts="kůň|туман")
    with reports_of(out) as reports:
        for url in reports:
            page.goto(url)
            assert page.locator("tr:has-text('/logo') a.file").count() == 0
            script = (
                "links => links.map(a => [a.href, a.text, a.closest('td').querySelector('a').text])"
            )
            links = page.locator("td a.file").evaluate_all(script)
            assert len(links) == 3 * len(pages)
            for address, kind, source in links:
                page.goto(address)
                name, shown = source.rpartition("/")[2], page.inner_text("body").strip()
                assert (
                    shown == markup[name] if kind == "saved page" else shown.endswith(pages[name])
                )
                assert page.title() != "ran"


@pytest.mark.parametrize("width", [1280, 390])
def test_contexts_keep_the_match_with_its_nearest_words(page, tmp_path, out, width):
    word, hebrew = "Donaudampfschifffahrt", "הדייגים"
    texts = {
        "german": f"{'Wörter kommen davor. ' * 9}zuvor {word} danach {'und es geht weiter. ' * 9}",
        "hebrew list": f"{'שלום עולם ' * 9}לפני {hebrew} אחרי {'שלום עולם ' * 9}<p>{hebrew}",
    }
    for name, text in texts.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.html").write_bytes(html(text))
    build([tmp_path / name for name in texts], out, contexts=f"{word}|{hebrew}")
    page.set_viewport_size({"width": width, "height": 800})
    visit(page, out)
    script = """(row, words) => words.map(word => {
        const node = [...row.querySelectorAll('bdi')].find(e => e.textContent.includes(word));
        const range = new Range(), at = node.textContent.indexOf(word);
        range.setStart(node.firstChild, at); range.setEnd(node.firstChild, at + word.length);
        const [box, cell] = [range, node.closest('td')].map(e => e.getBoundingClientRect());
        const isSeen = box.left >= cell.left - 1
            && box.right <= Math.min(cell.right + 1, innerWidth);
        const isWhole = isSeen && range.getClientRects().length == 1;
        return {x: box.left, y: Math.round(box.top / 8), isWhole}
    })"""
    rows = page.locator(".contexts tbody tr:not([hidden])")
    for row, words in ((0, ["zuvor", word, "danach"]), (1, ["אחרי", hebrew, "לפני"])):
        boxes = rows.nth(row).evaluate(script, words)
        assert all(box["isWhole"] for box in boxes) and len({box["y"] for box in boxes}) == 1
        assert boxes == sorted(boxes, key=lambda box: box["x"])
    page.select_option(".contexts select", label="hebrew list: 2 in 1 document")
    assert rows.count() == 2 and "hebrew list" in rows.first.inner_text()


def test_an_overruled_label_of_iso_2022_jp_has_its_rival_reading(page, tmp_path, out):
    text = "今日は天気が良いので、川の近くを散歩しました。"
    (tmp_path / "a.html").write_bytes(html(f"<!--{'.' * 500}-->{text}", "iso2022_jp", "shift_jis"))
    build(tmp_path / "a.html", out)
    visit(page, out)
    own, rival = page.locator(".sample").all_text_contents()
    assert own == text and "$B" in rival


def test_texts_open_from_a_plain_web_server_and_back_keeps_the_filter(page, archive, out):
    build(archive, out, txt=True)
    with reports_of(out) as reports:
        for url in reports:
            page.goto(url)
            page.fill("input[type=search]", "koi8")
            with page.expect_navigation():
                page.locator("tr:not([hidden]) a.file").click()
            assert page.inner_text("body").strip() == RUSSIAN
            page.go_back()
            assert page.input_value("input[type=search]") == "koi8" and len(sources(page)) == 1


def test_a_phone_shows_where_two_readings_differ(page, tmp_path, out):
    text = f"{'Some words in plain English come first. ' * 3}{FRENCH}"
    (tmp_path / "a.html").write_bytes(html(text, "cp1252", "koi8-r"))
    build(tmp_path / "a.html", out)
    page.set_viewport_size({"width": 390, "height": 800})
    visit(page, out)
    for sample, letter in zip(page.locator(".sample").all(), "èХ", strict=True):
        whole, mark = sample.bounding_box(), sample.locator("mark").first
        box = mark.bounding_box()
        assert mark.text_content() == letter
        assert box["x"] + box["width"] <= 390 and box["y"] < whole["y"] + whole["height"]


def test_titles_directions_targets_and_paths(page, server, tmp_path, out):
    hebrew, arabic = "בבוקר ירד גשם חזק על הים והדייגים חזרו לנמל", "BBC صباح الخير يا أصدقاء"
    for name, body in {
        "a": f"<title>{arabic}</title><p>{arabic}".encode(),
        "b": html(hebrew[::-1], "iso8859_8", "iso-8859-8"),
    }.items():
        (tmp_path / "in" / name).mkdir(parents=True)
        (tmp_path / "in" / name / "index.html").write_bytes(body)
    url = server.serve("/old", redirect(server.serve("/new", response(html(FRENCH)))))
    build([tmp_path / "in", url], out, delay=0, contexts="brume")
    visit(page, out)
    shown = page.locator(".documents [dir=rtl]").all_text_contents()
    assert shown == [arabic, arabic, hebrew]
    first, second, moved = sources(page)[1:]
    assert first.startswith("a/index.html") and second == "b/index.html" and "/new" in moved
    context = page.locator(".contexts td").all_text_contents()[1:4]
    assert context == ["1", "Ce matin, la ", "brume"]


def test_a_million_documents_give_a_small_page(archive, out):
    build(archive, out)
    folder = Folder(str(out))
    _, whole = shards.read_tally(folder.read_manifest().shards[0], folder)
    for _ in range(14):
        whole.merge(pickle.loads(pickle.dumps(whole)))  # a much quicker deep copy
    markup = report.render("big", whole, {"archives": whole})
    assert "1,032,192 documents" in markup
    assert markup.count("<tr class=") == report.MOST_ROWS
