import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from warcio.warcwriter import WARCWriter

from tests.corpus.samples import GREEK, PNG, RUSSIAN, html, record, rows_in
from ungarble.corpus import build, storage, warc

PAGE = html(RUSSIAN, "cp1251")
HTML = ("Content-Type", "text/html")


def read(data, max_bytes=1 << 20):
    return list(warc.documents(io.BytesIO(data), "a.warc", max_bytes))


def three(compressed):
    return [record(f"http://a.test/{number}", PAGE, gzip=compressed) for number in range(3)]


@pytest.mark.parametrize("name", ["crawl.warc.gz", "CRAWL.WARC", "crawl.dat"])
def test_each_response_is_a_row(tmp_path, out, name):
    records = [
        record("http://a.test/ru", PAGE, ("Content-Type", "text/html; charset=utf-8")),
        record("http://a.test/el", html(GREEK, "cp1253", "windows-1253")),
        record("http://a.test/gone", b"", status="404 Not Found"),
        record("http://a.test/logo", PNG, ("Content-Type", "image/png")),
    ]
    (tmp_path / name).write_bytes(b"".join(records))
    build(tmp_path / name, out)
    assert [(row["status"], row["text"], row["labels"], row["error"]) for row in rows_in(out)] == [
        (200, RUSSIAN, "wrong", None),
        (200, GREEK, "right", None),
        (404, None, None, "HTTP 404 Not Found"),
        (200, None, None, "not text: PNG data"),
    ]
    assert rows_in(out)[1]["offset"] == len(records[0])


def test_a_crawlers_own_records_are_passed_over():
    output = io.BytesIO()
    writer = WARCWriter(output, gzip=True)
    writer.write_record(writer.create_warcinfo_record("a.warc", {"software": "test"}))
    for url, kind in [
        ("dns:a.test", "resource"),
        ("http://a.test/", "metadata"),
        ("http://a.test/file", "resource"),
    ]:
        writer.write_record(
            writer.create_warc_record(
                url, kind, io.BytesIO(b"ab"), 2, warc_content_type="text/plain"
            )
        )
    assert [(each.url, each.body) for each in read(output.getvalue())] == [
        ("http://a.test/file", b"ab")
    ]


@pytest.mark.parametrize("is_stored_decoded", [False, True])
def test_chunked_and_compressed_bodies(is_stored_decoded):
    packed = gzip.compress(PAGE)
    body = PAGE if is_stored_decoded else b"%x\r\n%s\r\n0\r\n\r\n" % (len(packed), packed)
    headers = HTML, ("Content-Encoding", "gzip"), ("Transfer-Encoding", "chunked")
    [document] = read(record("http://a.test/", body, *headers))
    assert (document.body, document.fault) == (PAGE, None)


@pytest.mark.parametrize(
    ("body", "header", "cause"),
    [
        (gzip.compress(bytes(50 << 20)), ("Content-Encoding", "gzip"), "larger than the limit"),
        (bytes(2 << 20), HTML, "larger than the limit"),
        (gzip.compress(PAGE)[:-20], ("Content-Encoding", "gzip"), "cut short"),
        (b"ff\r\nab", ("Transfer-Encoding", "chunked"), "chunks"),
        (PAGE, ("Cookie", "a" * 300_000), "not valid HTTP"),
    ],
    ids=["bomb", "large", "cut gzip", "cut chunk", "long header"],
)
def test_a_bad_record_costs_only_itself(body, header, cause):
    bad, good = read(record("http://a.test/bad", body, header) + record("http://a.test/", PAGE))
    assert cause in bad.fault.message
    assert (good.body, good.fault) == (PAGE, None)


@pytest.mark.parametrize("compressed", [True, False])
def test_a_cut_at_any_byte_is_reported_once(compressed):
    first, second, _ = three(compressed)
    for size in range(1, len(second)):
        whole, *rest = read(first + second[:size])
        assert (whole.body, whole.fault) == (PAGE, None)
        faults = [each for each in rest if each.fault]
        # Only the bytes that close a record are missing, if its body is whole.
        assert len(faults) == 1 or [each.body for each in rest] == [PAGE], size
        assert all(each.body == PAGE for each in rest if not each.fault), size


@pytest.mark.parametrize("compressed", [True, False])
def test_reading_goes_on_after_damage(compressed):
    first, second, third = three(compressed)
    found = read(first + bytes(40) + second[40:] + third)
    assert [each.url for each in found] == ["http://a.test/0", None, "http://a.test/2"]
    assert "not valid WARC" in found[1].fault.message


def test_an_archive_compressed_as_a_whole():
    assert [each.body for each in read(gzip.compress(b"".join(three(False))))] == [PAGE] * 3


def test_a_file_that_is_no_archive_is_one_row():
    [document] = read(b"<html>Access denied</html>")
    assert "not valid WARC at its start" in document.fault.message


@given(st.booleans(), st.integers(0, 3000), st.binary(min_size=1, max_size=20))
def test_any_damage_ends_and_repeats_nothing(compressed, place, junk):
    data = b"".join(three(compressed))
    place %= len(data)
    found = read(data[:place] + junk + data[place + len(junk) :])
    offsets = [each.offset for each in found if each.offset is not None]
    assert offsets == sorted(set(offsets))
    assert 1 <= len(found) <= 5


def test_an_archive_that_could_not_be_read_is_tried_again(tmp_path, out, monkeypatch):
    class Failing(io.BytesIO):
        def read(self, size=-1):
            if size > 3:
                raise TimeoutError
            return super().read(size)

    (archive := tmp_path / "a.warc.gz").write_bytes(b"".join(three(True)))
    with monkeypatch.context() as patch:
        real, broken = storage.open_file, {str(archive): Failing(archive.read_bytes())}
        patch.setattr(
            storage, "open_file", lambda path, *mode: broken.get(path) or real(path, *mode)
        )
        assert build(archive, out).errors == {str(archive): "TimeoutError"}
    assert (build(archive, out).documents, rows_in(out)[0]["text"]) == (3, RUSSIAN)
