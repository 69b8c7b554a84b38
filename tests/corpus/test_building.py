import asyncio
import gzip
import os
import re
import shutil
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.canned_server import redirect, response
from tests.corpus.samples import (
    DOUBTFUL,
    FRENCH,
    GREEK,
    JAPANESE,
    PNG,
    RUSSIAN,
    files_in,
    html,
    record,
    rows_in,
)
from ungarble.corpus import CorpusError, build, building, layout, read_rows

HTML = "Content-Type: text/html"


@pytest.fixture
def pages(tmp_path):
    folder = tmp_path / "pages"
    (folder / "deep").mkdir(parents=True)
    (folder / "a.html").write_bytes(html(RUSSIAN, "koi8-r"))
    (folder / "b.txt").write_bytes(f"{JAPANESE}\n\n  <b>\u2028".encode("utf-16"))
    (folder / "c.png").write_bytes(PNG)
    (folder / "deep" / "d.warc.gz").write_bytes(record("http://a.test/", html(GREEK, "cp1253")))
    return folder


def listing(path, *urls):
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(urls), "utf-8")
    return path


def asked(server):
    return sorted(head.split()[1] for head in server.requests if "/robots.txt" not in head)


def test_a_folder_of_pages_text_binaries_and_archives(pages, out):
    summary = build(pages, out, txt=True)
    found = rows_in(out)
    assert [(row["encoding"], row["language"], row["text"]) for row in found] == [
        ("koi8_r", "ru", RUSSIAN),
        ("utf-16", "ja", f"{JAPANESE}\n\n  <b>\u2028"),
        (None, None, None),
        ("cp1253", "el", GREEK),
    ]
    assert all(list(row) == list(layout.FIELDS) and row["group"] == "pages" for row in found)
    assert (out / found[0]["text_file"]).read_bytes() == f"{RUSSIAN}\n".encode()
    assert (summary.documents, summary.failed, summary.skipped) == (3, 0, 1)
    assert list(read_rows(out)) == found


def test_a_fetched_page_has_every_field(server, tmp_path, out):
    body = f"<meta charset=koi8-r><title>Туман</title><p>{RUSSIAN}".encode("koi8-r")
    final = server.serve("/b", response(body, f"{HTML}; charset=ISO-8859-1"))
    url = server.serve("/a", redirect("/b"))
    source = listing(tmp_path / "ru.txt", url)
    build(source, out, delay=0)
    [row] = rows_in(out)
    assert (out / row.pop("raw_file")).read_bytes() == body
    assert row.pop("confidence") > 0.99
    assert datetime.fromisoformat(row.pop("date")).tzinfo == UTC
    assert row == {
        "format": 1, "group": "ru", "source": str(source), "offset": None, "url": url,
        "final_url": final, "status": 200, "header_label": "ISO-8859-1",
        "document_label": "koi8-r", "encoding": "koi8_r", "language": "ru", "labels": "conflict",
        "overruled": True, "damage": [], "repaired": False, "error": None, "error_kind": None,
        "text_file": None, "title": "Туман", "text": RUSSIAN, "line": 1, "record_id": None,
        "redirect": None, "media_type": "text/html", "truncated": False, "skipped": False,
    }  # fmt: skip


def test_each_failure_is_a_row_with_its_cause(server, tmp_path, out):
    def drip():
        yield response(bytes(100))[:-100]
        for _ in range(100):
            time.sleep(0.05)
            yield b"a"

    server.serve("/robots.txt", response(b"User-agent: *\nDisallow: /private"))
    bomb = response(gzip.compress(bytes(2 << 20)), "Content-Encoding: gzip")
    expected = {
        server.url + "/missing": ("http", "HTTP 404"),
        server.url + "/private": ("robots", "robots.txt"),
        server.serve("/loop", redirect("/loop")): ("fetch", "loop"),
        server.serve("/drip", drip()): ("fetch", "within 0.5 seconds"),
        server.serve("/bomb", bomb): ("fetch", "larger than the limit"),
        server.serve("/logo", response(PNG)): ("binary", "PNG"),
        "see also": ("fetch", "not a web address"),
    }
    source = listing(tmp_path / "urls.txt", *expected, server.serve("/", response(html(FRENCH))))
    build([tmp_path / "typo"], out, urls=source, delay=0, timeout=0.5, max_bytes=1 << 20)
    *failed, good, typo = rows_in(out)
    for row, (url, (kind, cause)) in zip(failed, expected.items(), strict=True):
        assert (row["url"], row["error_kind"], row["text"]) == (url, kind, None)
        assert cause in row["error"]
    assert good["text"] == FRENCH
    assert typo["error"].startswith("no such file")


def test_lists_keep_their_names_and_share_their_fetches(server, tmp_path, out):
    url = server.serve("/", response(html(FRENCH)))
    names = "a/urls.txt", "b/urls.txt", "fr.csv"
    build([listing(tmp_path / name, url, url + "#top") for name in names], out, delay=0)
    assert [row["group"] for row in rows_in(out)] == ["a/urls", "b/urls", "fr"]
    assert asked(server) == ["/"]


def test_a_second_run_fetches_and_writes_nothing(server, pages, out):
    inputs = [pages, server.serve("/a", response(html(FRENCH))), server.url + "/b"]
    first = build(inputs, out, delay=0, txt=True)
    stamps = {name: (out / name).stat().st_mtime_ns for name in files_in(out)}
    assert build(inputs, out, delay=0, txt=True) == first
    assert {name: (out / name).stat().st_mtime_ns for name in files_in(out)} == stamps
    assert asked(server) == ["/a", "/b"]
    server.serve("/b", response(html(GREEK)))
    build(inputs, out, delay=0, retry_failed=True)
    assert rows_in(out)[-1]["text"] == GREEK
    assert asked(server) == ["/a", "/b", "/b"]


def test_an_interrupted_fetch_resumes(server, tmp_path, out):
    source = listing(tmp_path / "a.txt", *(server.serve(f"/{n}", response(b"a")) for n in range(6)))

    def stop(stage, done, total):
        if done == 3:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        build(source, out, delay=0, per_host=1, progress=stop)
    with (out / "fetched.jsonl").open("ab") as journal:
        journal.write(b'{"format": 1, "ke')
    assert build(source, out, delay=0).documents == build(source, out, delay=0).documents == 6
    assert asked(server) == [f"/{n}" for n in range(6)]


def test_new_inputs_are_added_and_changed_ones_replaced(pages, tmp_path, out):
    page = tmp_path / "page.html"
    page.write_bytes(html(FRENCH))
    build([pages, tmp_path / "typo"], out)
    build(page, out)
    page.write_bytes(html(GREEK))
    build([page, pages / "deep" / "d.warc.gz"], out)
    assert [row["language"] for row in rows_in(out)] == ["ru", "ja", None, "el", "el"]
    assert len(list(out.glob("shards/*.jsonl"))) == 3


def test_an_input_left_half_done_is_named(pages, tmp_path, out):
    def stop(stage, done, total):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        build(pages, out, progress=stop)
    with pytest.raises(CorpusError, match="no finished corpus"):
        next(read_rows(out))
    assert "did not finish" in build([], out).errors[str(pages)]
    assert build(pages, out).documents == 3


def test_an_index_whose_shards_were_deleted_is_not_overwritten(pages, tmp_path, out):
    (tmp_path / "new.html").write_bytes(html(GREEK))
    build(pages, out)
    shutil.rmtree(out / "shards")
    before = files_in(out)
    with pytest.raises(CorpusError, match="has lost the rows"):
        build(tmp_path / "new.html", out)
    assert files_in(out) == before
    assert build([pages, tmp_path / "new.html"], out).documents == 4


@pytest.mark.parametrize("pattern", ["*.tally", "*.jsonl"])
def test_a_shard_that_was_cut_short_is_made_again(pages, out, pattern):
    build(pages, out)
    before = files_in(out)
    for path in (out / "shards").glob(pattern):
        path.write_bytes(path.read_bytes()[:-9])
    build(pages, out)
    assert files_in(out) == before


def test_a_second_run_at_once_is_refused(pages, out):
    command = [sys.executable, "-m", "ungarble", "corpus", pages, "-o", out]
    others = []

    def start_another(stage, done, total):
        if not others:
            others.append(subprocess.run(command, capture_output=True, text=True, check=False))

    assert build(pages, out, progress=start_another).documents == 3
    assert "another run is using" in others[0].stderr


def test_lists_of_one_name_stay_apart_across_runs(server, tmp_path, out):
    for name in ("ru", "el"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "urls.txt").write_text(server.serve(f"/{name}", response(b"a")))
        build(tmp_path / name / "urls.txt", out, delay=0)
        with (out / "fetched.jsonl").open("a") as journal:
            journal.write("{}\n[]\n")
    assert [row["group"] for row in rows_in(out)] == ["urls", "el/urls"]


@pytest.mark.parametrize("length", [None, "\N{SUPERSCRIPT TWO}", "9" * 30])
def test_an_empty_archive_or_a_false_length_is_no_success(tmp_path, out, length):
    content = record("http://a.test/", html(GREEK), gzip=False)
    content = content.replace(b"Content-Length: ", f"Content-Length: {length}".encode(), 1)
    (tmp_path / "a.warc").write_bytes(content if length else b"")
    summary = build(tmp_path / "a.warc", out)
    assert summary.failed == summary.documents > 0


def test_text_files_go_with_their_rows(tmp_path, out):
    (folder := tmp_path / "in").mkdir()
    for name in "ab":
        (folder / f"{name}.html").write_bytes(html(GREEK))
    build(folder, out, txt=True)
    (folder / "a.html").unlink()
    build(folder, out, txt=True)
    assert [*out.glob("text/*/*")] == [out / row["text_file"] for row in rows_in(out)]


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="pipes have no names here")
def test_a_list_from_a_pipe_does_not_replace_the_last(server, out):
    urls = [server.serve(f"/{name}", response(html(GREEK), HTML)) for name in "ab"]
    for url in urls:
        command = [sys.executable, "-m", "ungarble", "corpus", "--urls", "/dev/stdin", "-o", out]
        subprocess.run([*command, "--delay", "0"], input=url.encode(), check=True)
    assert [row["url"] for row in rows_in(out)] == urls


def test_a_bomb_of_tags_costs_only_itself(tmp_path, out):
    headers = ("Content-Type", "text/html"), ("Content-Encoding", "gzip")
    bomb = record("http://a.test/1", gzip.compress(b"<p>x" * 3_000_000, 1), *headers)
    (tmp_path / "a.warc.gz").write_bytes(bomb + record("http://a.test/2", html(GREEK)))
    build(tmp_path / "a.warc.gz", out)
    outcomes = [(row["error_kind"], row["text"]) for row in rows_in(out)]
    assert outcomes == [("size", None), (None, GREEK)]


def test_a_failing_progress_callback_is_not_blamed_on_the_archive(tmp_path, out):
    (tmp_path / "a.warc.gz").write_bytes(record("http://a.test/", html(GREEK)) * 3)
    faults = [InterruptedError()]

    def fail_once(stage, done, total):
        if faults:
            raise faults.pop()

    with pytest.raises(InterruptedError):
        build(tmp_path / "a.warc.gz", out, progress=fail_once)


def test_the_output_may_lie_inside_an_input(pages):
    assert build(pages, pages / "out").documents == build(pages, pages / "out").documents == 3


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("report.html", "mine", "would be overwritten"),
        ("corpus.json", "[]", "not a corpus manifest"),
        ("corpus.json", '{"format": 2}', "upgrade ungarble"),
    ],
)
def test_a_folder_that_is_not_ours_is_left_alone(pages, out, name, content, message):
    out.mkdir()
    (out / name).write_text(content)
    with pytest.raises(CorpusError, match=message):
        build(pages, out)
    assert files_in(out) == {name: content.encode()}


def test_a_folder_of_the_first_release_is_read_and_added_to(tmp_path, out):
    shutil.copytree(Path(__file__).parent / "format-1", out)
    stored = rows_in(out)
    assert [row | each == row for row, each in zip(read_rows(out), stored, strict=True)] == [
        True
    ] * 7
    (tmp_path / "new.html").write_bytes(html(JAPANESE, "cp932"))
    # The saved page is used: with this timeout, no fetch could succeed.
    inputs = [tmp_path / "new.html", "http://a.test/fr"]
    summary = build(inputs, out, parquet=True, contexts="brume", timeout=1e-9)
    *old, new, again = rows_in(out)
    assert old == [dict.fromkeys(layout.FIELDS) | row for row in stored]
    assert (new["text"], again["text"]) == (JAPANESE, FRENCH)
    assert (summary.documents, summary.failed, summary.matches) == (9, 3, 2)
    assert RUSSIAN in re.sub("<.*?>", "", (out / "report.html").read_text("utf-8"))


def test_addresses_stay_inside_the_folder_and_passwords_out_of_it(server, tmp_path, out):
    urls = "http://a.test/../../../up", "/etc/passwd", "http://a.test/" + "é" * 999, "CON"
    (tmp_path / "a.warc.gz").write_bytes(b"".join(record(url, html(FRENCH)) for url in urls))
    secret = server.serve("/", response(b"a")).replace("//", "//me:hunter2@")
    build([tmp_path / "a.warc.gz", secret], out, txt=True, delay=0)
    assert all(
        (out / row["text_file"]).resolve().parent.parent == out / "text" for row in rows_in(out)
    )
    assert not any(b"hunter2" in name.encode() + data for name, data in files_in(out).items())
    assert "Authorization: Basic" in server.requests[-1]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_file_name_that_is_not_utf8(tmp_path, out):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / os.fsdecode(b"caf\xe9.html")).write_bytes(html(FRENCH))
    build(tmp_path / "in", out, txt=True, parquet=True)
    assert rows_in(out)[0]["source"].endswith("caf\\udce9.html")


def test_repair_damage_and_doubt(tmp_path, out):
    bodies = html(FRENCH.encode().decode("cp1252")), html(RUSSIAN)[:-6], DOUBTFUL
    (tmp_path / "a.warc.gz").write_bytes(
        b"".join(record("http://a.test/", each) for each in bodies)
    )
    assert build(tmp_path / "a.warc.gz", out, repair=True).doubtful == 1
    repaired, cut, _ = rows_in(out)
    assert (repaired["text"], repaired["repaired"], cut["repaired"]) == (FRENCH, True, False)
    assert cut["damage"] == [{"start": len(bodies[1]) - 1, "end": len(bodies[1]), "encoding": None}]


def test_large_runs_keep_only_shards_and_parquet_follows(pages, out, monkeypatch):
    from pyarrow.parquet import read_table

    build(pages, out, parquet=True)
    expected = rows_in(out)
    assert read_table(out / "index.parquet").to_pylist() == expected
    monkeypatch.setattr(building, "LARGEST_INDEX_BYTES", 100)
    assert build(pages, out, parquet=True).index is None
    assert not list(out.glob("index.*"))
    assert list(read_rows(out)) == expected
    assert sum(read_table(path).num_rows for path in out.glob("shards/*.parquet")) == 4


@pytest.mark.parametrize(
    ("module", "keywords", "extra"),
    [
        ("pyarrow.parquet", {"parquet": True}, "parquet"),
        ("distributed", {"scheduler": "tcp://127.0.0.1:1"}, "dask"),
        ("fsspec", {"inputs": "memory://a.warc"}, "dask"),
    ],
)
def test_a_missing_extra_is_named_before_any_work(pages, out, monkeypatch, module, keywords, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(CorpusError, match=rf'pip install "\.\[{extra}\]"'):
        build(**{"inputs": pages, "output": out} | keywords)
    assert not out.exists()


def test_paths_through_fsspec(pages):
    import fsspec

    fsspec.filesystem("memory").put(str(pages), "/in", recursive=True)
    assert build("memory://in/deep/*.warc.gz", "memory://out", txt=True).documents == 1
    build("memory://in", "memory://out", parquet=True)
    assert {row["text"] for row in read_rows("memory://out")} > {GREEK, RUSSIAN}


def test_inside_a_running_event_loop(server, out):
    async def notebook():
        return build(server.serve("/", response(html(FRENCH))), out, delay=0)

    assert asyncio.run(notebook()).languages == {"fr": 1}


@pytest.mark.parametrize("content", [b"", b"name,url\r\n"])
def test_a_list_without_addresses_is_a_failure(tmp_path, out, content):
    (tmp_path / "export.csv").write_bytes(content)
    assert build([], out, urls=tmp_path / "export.csv", jobs=1).failed == 1
    assert [row["error"] for row in read_rows(out)] == ["it lists no URL"]


def test_an_input_folder_is_not_written_into(tmp_path):
    (tmp_path / "a.html").write_text("<p>a")
    with pytest.raises(CorpusError, match="both an input and the output"):
        build(tmp_path, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["a.html"]
