"""Compressed pages, lists of archives, remote archives, and pages that lead elsewhere."""

import gzip
import itertools
import re

import pytest

from tests.canned_server import RESET, response
from tests.corpus.samples import FRENCH, GREEK, RUSSIAN, html, record, rows_in
from tests.corpus.test_archives import wacz
from ungarble.corpus import CorpusError, build, extract, planning
from ungarble.fetch import crawler

ARCHIVE = b"".join(record(f"http://a.test/{number}", html(GREEK)) for number in range(20))
HTML = "Content-Type: text/html"


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(crawler, "FIRST_BACK_OFF", 0.001)


def texts(out):
    return [row["text"] or row["error"] for row in rows_in(out)]


class Ranges:
    """A file that takes range requests, after the answers in `faults`."""

    def __init__(self, server, content, *faults):
        self.server, self.content, self.faults = server, content, iter(faults)

    def __iter__(self):
        if (fault := next(self.faults, None)) is not None:
            return iter(fault)
        asked = re.search(r"Range: bytes=(\d+)-", self.server.requests[-1])
        start, size = int(asked[1]) if asked else 0, len(self.content)
        span = f"Content-Range: bytes {start}-{size - 1}/{size}"
        return iter([response(self.content[start:], span, "Connection: close", status="206 Part")])


def test_extract():
    found = extract(f"<title>Туман</title><h1>{RUSSIAN}</h1>".encode("koi8-r"), markdown=True)
    assert (found.title, found.text) == ("Туман", f"# {RUSSIAN}")
    assert found.detection.encoding == "koi8_r"
    assert extract(memoryview(b"<b>a</b>"), content_type="text/plain").text == "<b>a</b>"


def test_compressed_pages(tmp_path, out):
    (folder := tmp_path / "in").mkdir()
    (folder / "a.html.gz").write_bytes(gzip.compress(html(RUSSIAN, "cp1251")))
    (folder / "b.html.gz").write_bytes(gzip.compress(html(FRENCH + " z" * 9), 0)[:-30])
    (folder / "c.html.gz").write_bytes(gzip.compress(bytes(2000)))
    build(folder, out, max_bytes=1000)
    whole, cut, bomb = rows_in(out)
    assert (whole["text"], whole["media_type"], whole["truncated"]) == (RUSSIAN, "text/html", False)
    assert cut["truncated"] and cut["text"].startswith(FRENCH[:60])
    assert bomb["error_kind"] == "size"


def test_a_list_of_archives(server, tmp_path, out):
    (tmp_path / "seg").mkdir()
    (tmp_path / "seg" / "a.warc.gz").write_bytes(ARCHIVE)
    (tmp_path / "files.txt").write_text("seg/a.warc.gz\r\n\r\nseg/b.warc.gz\r\n")
    assert build(tmp_path / "files.txt", out).documents == 21
    assert "--archive-root" in texts(out)[0]
    paths = gzip.compress(b"crawl-data/CC/a.warc.gz\n")
    (tmp_path / "warc.paths.gz").write_bytes(paths)
    server.serve("/crawl-data/CC/a.warc.gz", response(ARCHIVE))
    assert build(tmp_path / "warc.paths.gz", out / "a", archive_root=server.url).documents == 20
    remote = server.serve("/crawl-data/CC/warc.paths.gz", response(paths))
    assert build(remote, out / "b").documents == 20


def test_where_listed_paths_lead():
    path = "crawl-data/CC/a.warc.gz"
    assert planning._located(path, "/in/warc.paths", None) == planning.COMMON_CRAWL + path
    assert planning._located(path, "s3://b/crawl-data/CC/warc.paths", None) == f"s3://b/{path}"
    with pytest.raises(OSError, match="another server"):
        planning._located("file:///a.warc", "https://a.test/warc.paths", None)


@pytest.mark.parametrize("takes_ranges", [True, False])
def test_a_remote_archive_outlasts_refusals_and_breaks(server, out, takes_ranges):
    busy = [response(b"", "Connection: close", status="503 Slow Down")]
    faults = busy, [response(ARCHIVE)], busy, busy, [response(ARCHIVE)[:-3000], RESET], busy
    later = () if takes_ranges else itertools.repeat([response(ARCHIVE)], 9)
    url = server.serve("/a.warc.gz", Ranges(server, ARCHIVE, *faults, *later))
    build(url, out, headers={"X-Key": "k"})
    assert texts(out) == [GREEK] * 20
    assert all("X-Key: k" in head for head in server.requests)


def test_a_remote_wacz_through_a_proxy(server, out, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url)
    server.serve("http://127.0.0.1:1/a.wacz", Ranges(server, wacz(ARCHIVE)))
    build("http://127.0.0.1:1/a.wacz", out)
    assert texts(out) == [GREEK] * 20


@pytest.mark.parametrize(("status", "tries"), [("503 Busy", 5), ("403 Forbidden", 1)])
def test_a_remote_archive_names_its_cause(server, out, status, tries):
    build(server.serve("/a.warc.gz", response(status=status)), out)
    assert f"HTTP {status}" in texts(out)[0] and len(server.requests) == tries


def test_an_object_store_that_refuses_and_has_no_folders(tmp_path, out):
    import fsspec
    from fsspec.implementations.memory import MemoryFileSystem

    class Store(MemoryFileSystem):
        protocol = "store"

        @classmethod
        def _strip_protocol(cls, path):
            return super()._strip_protocol(path.replace("store://", "/store/"))

        def info(self, path, **keywords):
            if "locked" in path:
                raise RuntimeError("Unable to locate credentials")
            return super().info(path, **keywords)

        def makedirs(self, path, exist_ok=False):
            pytest.fail("this would create a bucket")

    fsspec.register_implementation("store", Store, clobber=True)
    (tmp_path / "a.warc.gz").write_bytes(ARCHIVE)
    assert build(tmp_path / "a.warc.gz", "store://open/run").documents == 20
    assert (
        "credentials" in build("store://locked/a.warc.gz", out).errors["store://locked/a.warc.gz"]
    )
    with pytest.raises(CorpusError, match="store://locked/run: Unable to locate credentials"):
        build(tmp_path / "a.warc.gz", "store://locked/run")


def refresh(content, text="Redirecting…"):
    return response(f'<meta http-equiv="refresh" content="{content}"><p>{text}'.encode(), HTML)


def test_refreshes_are_followed(server, tmp_path, out):
    final = server.serve("/new?a=%2F", response(html(FRENCH)))
    long = " ".join([GREEK] * 10)
    urls = [
        server.serve("/a", refresh("3; URL='new?a=%2F'")),
        server.serve("/b", response(b"", "Refresh: 0;url=/a", HTML)),
        server.serve("/article", refresh("20;url=/a", long)),
        server.serve("/itself", refresh("5;url=/itself", GREEK)),
        server.serve("/ping", refresh("0;url=/pong")),
        server.serve("/pong", refresh("0;url=/gone")),
    ]
    (tmp_path / "a.txt").write_text("# pages\n\n" + "\n".join(urls))
    build(tmp_path / "a.txt", out, delay=0)
    assert texts(out) == [FRENCH, FRENCH, long, GREEK, *["HTTP 404 Not Found"] * 2]
    assert [row["line"] for row in rows_in(out)] == [3, 4, 5, 6, 7, 8]
    assert rows_in(out)[0]["final_url"] == final


def test_frames_are_one_row_each_in_its_own_encoding(server, out):
    top = "<title>T</title><frameset><frame src=a><frame src=inner><noframes>No frames</noframes>"
    server.serve("/a", response(html(RUSSIAN, "koi8-r")))
    server.serve("/inner", response(b"<frameset><frame src=b><frame src=/><frame src=c>", HTML))
    server.serve("/b", response(html(GREEK, "cp1253")))
    url = server.serve("/", response(top.encode(), HTML))
    build(url, out, delay=0)
    [row] = rows_in(out)
    assert (row["title"], row["text"], row["truncated"]) == ("T", f"{RUSSIAN}\n\n{GREEK}", True)
    server.serve("/c", response(html(FRENCH)))
    build(url, out, delay=0, retry_failed=True)
    assert rows_in(out)[0]["text"].endswith(FRENCH) and not rows_in(out)[0]["truncated"]


def test_a_public_page_cannot_refresh_or_frame_a_private_one(server, out, intranet):
    frames = response(f"<frameset><frame src={intranet.url}/>".encode(), HTML)
    urls = server.serve("/a", refresh(f"0;{intranet.url}")), server.serve("/b", frames)
    build(urls, out, delay=0)
    assert intranet.requests == []
    assert ["private address" in text for text in texts(out)] == [True, True]
