import gzip
import io
import random
import re
import zipfile

import lz4.frame
import pytest
from hypothesis import given
from hypothesis import strategies as st
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from tests.corpus.samples import GREEK, PNG, RUSSIAN, html, record, rows_in
from ungarble.corpus import archives, build, storage
from ungarble.fetch.decompression import zstd

PAGE = html(RUSSIAN, "cp1251")
HTML = ("Content-Type", "text/html")


def read(data, max_bytes=1 << 20):
    return list(archives.documents(io.BytesIO(data), "a.warc", max_bytes))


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
        (gzip.compress(PAGE)[:-8] + bytes(8), ("Content-Encoding", "gzip"), "not valid gzip"),
        (b"1\r\nanot a size\r\nb", ("Transfer-Encoding", "chunked"), "chunks"),
        (PAGE, ("Cookie", "a" * 300_000), "not valid HTTP"),
    ],
    ids=["bomb", "large", "bad gzip", "bad chunk", "long header"],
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
        for each in rest:
            assert each.fault or each.body == PAGE or (each.truncated and each.body in PAGE), size


@pytest.mark.parametrize("compressed", [True, False])
def test_reading_goes_on_after_damage(compressed):
    first, second, third = three(compressed)
    found = read(first + bytes(40) + second[40:] + third)
    assert [each.url for each in found] == ["http://a.test/0", None, "http://a.test/2"]
    assert ("damaged" if compressed else "not valid WARC") in found[1].fault.message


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


OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
LONG = html(" ".join(f"{RUSSIAN} {number}" for number in range(300)), "cp1251")
COMPRESSIONS = pytest.mark.parametrize(
    "pack", [bytes, gzip.compress, zstd.compress, lz4.frame.compress], ids=["", "gz", "zst", "lz4"]
)


def raw(block=OK + b"\r\n" + PAGE, *fields, url="http://a.test/", excess=0):
    lines = [
        *("WARC/1.1", "WARC-Type: response", f"WARC-Target-URI: {url}", *fields),
        *("Content-Type: application/http", f"Content-Length: {len(block) + excess}", "", ""),
    ]
    return "\r\n".join(lines).encode() + block + b"\r\n\r\n"


def arc(version=1):
    def entry(url, block):
        more = " 200 - - 0 a.arc" * (version - 1)
        return (
            f"{url} 1.2.3.4 19990102030405 text/html{more} {len(block)}\n".encode() + block + b"\n"
        )

    pages = [entry(f"http://a.test/{name}", OK + b"\r\n" + PAGE) for name in ("a", "b c")]
    return [entry("filedesc://a.arc", b"1 0 Test\nURL\n"), entry("dns:a.test", b"x"), *pages]


def wacz(content, name="archive/data.warc.gz"):
    with zipfile.ZipFile(output := io.BytesIO(), "w") as zipped:
        zipped.writestr("datapackage.json", "{}")
        zipped.writestr(name, content)
    return output.getvalue()


def test_a_row_says_where_and_when(tmp_path, out):
    fields = "WARC-Date: 2020-01-02T03:04:05Z", "WARC-Record-ID: <urn:uuid:1>"
    (tmp_path / "a.warc").write_bytes(raw(OK + b"\r\n" + PAGE, *fields))
    build(tmp_path / "a.warc", out)
    found = [rows_in(out)[0][name] for name in ("date", "record_id", "media_type", "truncated")]
    assert found == ["2020-01-02T03:04:05Z", "<urn:uuid:1>", "text/html", False]


@pytest.mark.parametrize("fields", [(), ("WARC-Truncated: length",)])
@pytest.mark.parametrize(
    "rest",
    [
        b"Content-Length: %d\r\n\r\n%s" % (len(LONG), LONG[:5000]),
        b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(LONG)[:500],
        b"Transfer-Encoding: chunked\r\n\r\n10\r\n%s\r\nffff\r\n%s" % (LONG[:16], LONG[16:5000]),
    ],
    ids=["plain", "gzip", "chunked"],
)
def test_a_truncated_record_gives_the_text_so_far(rest, fields):
    [document] = read(raw(OK + rest, *fields))
    assert (document.truncated, document.fault) == (True, None)
    assert len(document.body) > 1000 and LONG.startswith(document.body)


def test_the_crawlers_word_marks_a_record_too():
    assert read(raw(OK + b"\r\n" + PAGE, "WARC-Truncated: time"))[0].truncated


@pytest.mark.parametrize("without", [b"", b"WARC-Block-Digest.*\n"])
def test_a_record_must_match_its_digest(without):
    good = re.sub(without, b"", three(False)[0])
    whole, changed = read(good + good.replace(b"var a", b"var b"))
    assert whole.fault is None and "digest" in changed.fault.message


@COMPRESSIONS
@pytest.mark.parametrize("excess", [-9, 30, 300, 10_000])
def test_a_false_length_costs_only_its_record(pack, excess):
    found = read(b"".join(map(pack, [raw(excess=excess), raw(), raw(), raw()])))
    assert "where its length says" in found[0].fault.message
    assert [(each.body, each.fault) for each in found[1:]] == [(PAGE, None)] * 3


def test_interim_responses_and_any_letter_case():
    interim = b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"
    content = raw(interim + b"HTTP/1.1 200 OK\ncontent-TYPE:\n text/html\n\n" + PAGE)
    for change in (bytes.lower, bytes.upper):
        spelled = re.sub(rb"(?m)^[\w-]+:", lambda name, to=change: to(name[0]), content)
        [each] = read(spelled)
        assert (each.status, each.content_type, each.body) == (200, "text/html", PAGE)


@COMPRESSIONS
@pytest.mark.parametrize("spoil", [lambda data: data[:40], lambda data: bytes(9) + data[9:]])
def test_a_damaged_member_costs_only_itself(pack, spoil):
    first, second, *rest = (pack(raw(url=f"http://a.test/{number}")) for number in range(9))
    found = read(first + spoil(second) + b"".join(rest))
    assert [each.url[-1] for each in found if not each.fault] == list("02345678")
    assert sum(each.fault is not None for each in found) == 1


def test_zstd_with_a_dictionary():
    shared = zstd.train_dict([raw(url=f"http://a.test/{n}") for n in range(200)], 1000)
    packed = zstd.compress(shared.dict_content)
    opening = b"\x5d\x2a\x4d\x18" + len(packed).to_bytes(4, "little") + packed
    found = read(opening + zstd.compress(raw(), zstd_dict=shared) * 2)
    assert [each.body for each in found] == [PAGE] * 2 and found[0].offset == len(opening)


def test_records_may_span_members():
    content = raw() * 3
    members = (gzip.compress(content[at : at + 50]) for at in range(0, len(content), 50))
    assert [(each.body, each.fault) for each in read(b"".join(members))] == [(PAGE, None)] * 3


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.arc", b"".join(arc())),
        ("a.arc.gz", b"".join(map(gzip.compress, arc(2)))),
        ("no-name.txt", b"".join(arc()[2:])),
        ("a.wacz", wacz(b"".join(three(True)[:2]))),
        ("nested.wacz", wacz(wacz(b"".join(three(True)[:2])), "inner.wacz")),
        ("a.zip", wacz(b"".join(three(True)[:2]))),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_other_kinds_of_archive(tmp_path, out, name, content):
    (tmp_path / name).write_bytes(content)
    build(tmp_path / name, out)
    assert [(row["group"], row["text"]) for row in rows_in(out)] == [("archives", RUSSIAN)] * 2


def test_a_member_with_a_broken_signature_is_never_passed_over_in_silence():
    first, second, third = three(True)
    found = read(first + b"\x1f\x8b\x07" + second[3:] + third + third)
    assert [bool(document.fault) for document in found] == [False, True, False, False]


def test_nesting_has_a_limit():
    content = wacz(three(True)[0])
    for _ in range(4):
        content = wacz(content, "inner.wacz")
    (document,) = read(content)
    assert "within one another" in document.fault.message


def test_each_revisit_is_a_skipped_row(tmp_path, out):
    with (tmp_path / "a.warc.gz").open("wb") as file:
        writer = WARCWriter(file)
        for head in (None, StatusAndHeaders("200 OK", [HTML], "HTTP/1.1")):
            earlier = "sha1:" + "A" * 32, "http://a.test/old", "2020-01-02T03:04:05Z"
            writer.write_record(writer.create_revisit_record("http://a.test/", *earlier, head))
    summary = build(tmp_path / "a.warc.gz", out)
    assert (summary.documents, summary.skipped, summary.failed) == (0, 2, 0)
    for row in rows_in(out):
        assert (row["url"], row["error_kind"]) == ("http://a.test/", "revisit")
        assert row["error"].endswith("of http://a.test/old from 2020-01-02T03:04:05Z")


def test_what_is_no_document_is_skipped_and_no_failure(tmp_path, out):
    wet = raw(b"text", url="http://a.test/wiki/Node.js")
    notice = b"<meta http-equiv=Refresh content='0; URL=/new'>Redirecting..."
    records = [
        record("http://a.test/a", b"p { top: 0 }", ("Content-Type", "text/css")),
        record("http://a.test/b", b"var a", ("Content-Type", "application/x-javascript")),
        record("http://a.test/c.js?v=1", b"var a", ("Content-Type", "text/plain")),
        record(
            "http://a.test/d", b"<?xml version='1.0'?>\n<svg></svg>", ("Content-Type", "text/xml")
        ),
        record("http://a.test/e", PNG, ("Content-Type", "image/png")),
        record("http://a.test/f", bytes(20_000), ("Content-Type", "video/mp4")),
        record("http://a.test/favicon.ico", b"", status="404 Not Found"),
        record("http://a.test/g", b"", ("Location", "/new"), status="301 Moved"),
        record("http://a.test/h", notice),
        record("http://a.test/node.js", PAGE),
        gzip.compress(
            wet.replace(b"response", b"conversion").replace(b"application/http", b"text/plain")
        ),
    ]
    (tmp_path / "a.warc.gz").write_bytes(b"".join(records))
    summary = build(tmp_path / "a.warc.gz", out, max_bytes=10_000)
    assert (summary.documents, summary.failed, summary.skipped) == (2, 0, 9)
    assert [row["text"] for row in rows_in(out)] == [None] * 9 + [RUSSIAN, "text"]
    assert [row["redirect"] for row in rows_in(out)[7:9]] == ["http://a.test/new"] * 2


@pytest.mark.parametrize("seed", range(4))
def test_mangled_archives_never_raise_or_pass_a_changed_page(seed):
    chance = random.Random(seed)
    packs = bytes, gzip.compress, zstd.compress, lz4.frame.compress
    checked = [b"".join(map(pack, three(False))) for pack in packs]
    for _ in range(400):
        original = chance.choice([*checked, b"".join(arc()), wacz(checked[1])])
        data = bytearray(original)
        for _ in range(chance.randint(1, 3)):
            at, size = chance.randrange(len(data)), chance.choice([0, 1, 1, 20])
            data[at : at + size] = chance.choice([chance.randbytes(1), b"", data[:30], b"9" * 9])
        found = read(bytes(data))
        assert 0 < len(found) < 12
        if original is checked[1]:
            assert all(each.fault or each.truncated or each.body == PAGE for each in found)


def test_a_length_of_gigabytes_costs_only_its_record():
    found = read(raw(excess=10**10) + raw() * 2000)
    assert [each.fault is None for each in found] == [False] + [True] * 2000


def test_a_file_of_false_starts_is_given_up():
    assert "the rest was not read" in read(b"\x1f\x8b\x08\xff" * 10_000)[-1].fault.message
