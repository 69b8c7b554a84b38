"""What the HTTP proxies make of each kind of response."""

import gzip
import http.client
import json
import random
import socket
import threading
import zlib

import brotli
import pytest

import ungarble
from tests.proxy.http.origin import BROWSER, RUSSIAN, ask, connect, read_until
from tests.proxy.http.programs import proxy
from ungarble.proxy.http.rewriting import Rewriter
from ungarble.transcode.targets import UTF8

PORTS = {
    "UTF-8": "utf-8",
    "KOI8-R": "koi8-r",
    "windows-1251": "cp1251",
    "ISO-8859-5": "iso8859-5",
    "IBM866": "cp866",
    "x-mac-cyrillic": "mac-cyrillic",
    "UTF-16": "utf-16",
    "ISO-2022-JP": "iso2022_jp",
}
KOI8 = RUSSIAN.encode("koi8-r")
CHUNKED = b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nTransfer-Encoding: chunked\r\n\r\n"


@pytest.fixture(scope="module")
def ports(origin):
    listen = [f"--listen=0={name}" for name in (*PORTS.values(), "auto")]
    with proxy("reverse", origin.url, *listen) as process:
        yield process.ports


def chunk(data):
    return b"%x\r\n%b\r\n" % (len(data), data)


@pytest.mark.parametrize("label", PORTS)
@pytest.mark.parametrize("claim", ["", "; charset=koi8-r", '; charset="windows-1251"'])
def test_every_label_names_the_encoding_of_the_port(origin, ports, label, claim):
    page = '<meta charset="{0}"><meta http-equiv=content-type content="text/html; charset={0}">'
    path = origin.add(page.format("iso-8859-1").encode() + KOI8, "text/html" + claim)
    response = ask(ports[label], path)
    assert response.body.decode(PORTS[label]) == page.format(label) + RUSSIAN
    assert response.headers["Content-Type"] == f"text/html; charset={label}"
    assert int(response.headers["Content-Length"]) == len(response.body)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp866", "gb18030", "iso2022_jp"])
def test_any_source_is_read(origin, ports, encoding):
    text = {
        "gb18030": "今天天气很好，我们在河边散步了很长时间。",
        "iso2022_jp": "今日は天気が良いので、川の近くを散歩しました。",
    }.get(encoding, RUSSIAN)
    assert (
        ask(ports["UTF-8"], origin.add(text.encode(encoding), "text/plain")).body == text.encode()
    )


@pytest.mark.parametrize(
    ("content_type", "text", "expected"),
    [
        ("text/html", '<p title="€">€', '<p title="&#8364;">&#8364;'),
        ("text/html", "<SCRIPT>'€😀'</script>€", r"<SCRIPT>'\u20ac\ud83d\ude00'</script>&#8364;"),
        ("text/html", "<style>p{content:'€'}</style>", r"<style>p{content:'\20ac '}</style>"),
        ("text/html", "<!--<script>-->€", "<!--<script>-->&#8364;"),
        (
            "text/html",
            "<script type=text/html>€</script>",
            "<script type=text/html>&#8364;</script>",
        ),
        ("text/xml", "<a><![CDATA[€]]></a>", "<a><![CDATA[]]>&#8364;<![CDATA[]]></a>"),
        (
            "text/xml",
            '<?xml version="1.0"?><a>€',
            '<?xml version="1.0" encoding="KOI8-R"?><a>&#8364;',
        ),
        ("text/plain", "€ €", "? ?"),
    ],
)
def test_a_missing_character_is_escaped_as_its_place_needs(
    origin, ports, content_type, text, expected
):
    response = ask(ports["KOI8-R"], origin.add((text + RUSSIAN).encode(), content_type))
    assert response.body.decode("koi8-r") == expected + RUSSIAN
    assert response.headers["Ungarble-Replaced"] == ("2" if "?" in expected[:1] else None)


def doubtful_bytes():
    pairs = (bytes([first, second]) for first in range(0xC0, 0x100) for second in (0xE0, 0xF1))
    return next(data for data in pairs if ungarble.detect(data).confidence < 0.5)


@pytest.mark.parametrize(
    ("body", "content_type", "fields"),
    [
        (KOI8, "image/png", {}),
        (KOI8, None, {}),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "text/html; charset=koi8-r", {}),
        (doubtful_bytes(), "text/plain", {}),
        (KOI8, "text/plain", {"Cache_Control": "public, No-Transform"}),
        (KOI8, "text/plain", {"Signature": "a=:b:"}),
        (KOI8, "text/plain", {"Content_Encoding": "compress"}),
        (KOI8, "text/plain", {"Content_Encoding": "gzip"}),
        (gzip.compress(doubtful_bytes(), mtime=0), "text/plain", {"Content_Encoding": "gzip"}),
        (b"", "text/plain", {}),
    ],
    ids=range(10),
)
def test_what_cannot_be_converted_passes_with_its_labels(origin, ports, body, content_type, fields):
    response = ask(ports["UTF-8"], origin.add(body, content_type, ETag='"a"', **fields))
    assert response.body == body
    assert (response.headers["Content-Type"], response.headers["ETag"]) == (content_type, '"a"')
    assert response.headers["Content-Encoding"] == fields.get("Content_Encoding")


def test_a_request_may_forbid_conversion(origin, ports):
    response = ask(ports["UTF-8"], origin.add(KOI8), Cache_Control="no-transform")
    assert (response.body, response.headers["Vary"]) == (KOI8, "Cache-Control")


@pytest.mark.parametrize("repeats", [1, 9000])
@pytest.mark.parametrize(
    ("coding", "compress"),
    [("gzip", gzip.compress), ("deflate", zlib.compress), ("br", brotli.compress)],
)
def test_compressed_text_is_converted(origin, ports, coding, compress, repeats):
    path = origin.add(compress(KOI8 * repeats), Content_Encoding=coding, Content_MD5="x")
    response = ask(ports["UTF-8"], path, Accept_Encoding=f"sdch, {coding};q=0.5, *")
    assert origin.seen[-1].headers["Accept-Encoding"] == f"{coding};q=0.5"
    assert response.body == RUSSIAN.encode() * repeats
    assert not {"Content-Encoding", "Content-MD5"} & set(response.headers)


def test_countless_empty_gzip_members_pass_as_they_came(origin, ports):
    body = gzip.compress(gzip.compress(b"") * 300_000)
    response = ask(ports["UTF-8"], origin.add(body, Content_Encoding="gzip, gzip"))
    assert (response.body, response.headers["Content-Encoding"]) == (body, "gzip, gzip")


def test_a_compression_bomb_is_cut_off(origin, ports):
    bomb = brotli.compress((KOI8 + b"\n") * 200_000, quality=4)
    with pytest.raises((ConnectionError, http.client.IncompleteRead)):
        ask(ports["UTF-8"], origin.add(bomb, "text/plain", Content_Encoding="br"))


@pytest.mark.parametrize("repeats", [1, 3000])
def test_text_that_is_right_already_keeps_its_tag_and_compression(origin, ports, repeats):
    body = gzip.compress(RUSSIAN.encode() * repeats)
    response = ask(
        ports["UTF-8"], origin.add(body, "text/plain", Content_Encoding="gzip", ETag='"a"')
    )
    assert (response.body, response.headers["ETag"]) == (body, '"a"')
    assert response.headers["Content-Type"] == "text/plain; charset=UTF-8"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1251"])
def test_json_is_always_utf8(origin, ports, encoding):
    body = json.dumps([RUSSIAN], ensure_ascii=False)
    path = origin.add(body.encode(encoding), "application/json")
    assert ask(ports["KOI8-R"], path).body == body.encode()


@pytest.mark.parametrize("content_type", ["text/css", "application/javascript"])
def test_scripts_are_only_labelled(origin, ports, content_type):
    response = ask(ports["UTF-8"], origin.add(KOI8, content_type))
    assert response.body == KOI8
    assert response.headers["Content-Type"] == f"{content_type}; charset=KOI8-R"


def test_scripts_are_converted_on_request(origin):
    path = origin.add(f'@charset "koi8-r";/*{RUSSIAN}*/'.encode("koi8-r"), "text/css")
    with proxy("reverse", origin.url, "--listen=0", "--convert-scripts") as process:
        assert ask(process.port, path).body.decode() == f'@charset "UTF-8";/*{RUSSIAN}*/'


@pytest.mark.parametrize("label", ["UTF-8", "windows-1251", "UTF-16"])
def test_a_long_ascii_start_defers_the_decision(origin, ports, label):
    start = "<p>plain words</p>\n" * 40_000
    response = ask(ports[label], origin.add(start.encode() + KOI8))
    assert response.headers["Content-Type"] == f"text/html; charset={label}"
    assert response.body.decode(PORTS[label]) == start + RUSSIAN


@pytest.mark.parametrize("size", [900, 900_000])
def test_binary_data_after_a_long_ascii_start_is_kept(origin, ports, size):
    body = b"echo unpacking\n" * 60_000 + b"\x1f\x8b\x08\0" + random.Random(1).randbytes(size)
    assert ask(ports["UTF-8"], origin.add(body, "text/x-sh")).body == body


def test_chunks_may_cut_anything(origin, ports):
    unit = f"<p>{RUSSIAN} €</p><script>'€'</script>\n"
    data, chance, pieces = unit.encode() * 2000, random.Random(1), []
    while data:
        size = chance.choice([1, 7, 300, 9000])
        pieces.append(chunk(data[:size]))
        data = data[size:]
    path = origin.script(CHUNKED.replace(b"plain", b"html") + b"".join(pieces) + chunk(b""))
    expected = unit.replace("'€", r"'\u20ac").replace("€", "&#8364;") * 2000
    assert ask(ports["KOI8-R"], path).body == expected.encode("koi8-r")


def test_a_live_feed_is_not_held_back(origin, ports):
    heard = threading.Semaphore(0)

    def feed(handler):
        handler.wfile.write(CHUNKED)
        for number in b"12":
            handler.wfile.write(chunk(KOI8 + bytes([number])))
            heard.acquire(timeout=30)
        handler.wfile.write(chunk(b""))

    with connect(ports["UTF-8"]) as client:
        client.sendall(f"GET {origin.script(feed)} HTTP/1.1\r\nHost: a\r\n\r\n".encode())
        for number in "12":
            assert RUSSIAN.encode() in read_until(client, f"море.{number}".encode())
            heard.release()


def test_validators_tell_the_encodings_apart(origin, ports):
    tag = ask(ports["UTF-8"], origin.add(KOI8, ETag='"v1"')).headers["ETag"]
    assert tag == 'W/"v1-utf-8"'
    path = origin.add(b"", "text/html; charset=koi8-r", 304, ETag='"v1"')
    response = ask(ports["UTF-8"], path, If_None_Match=tag)
    assert origin.seen[-1].headers["If-None-Match"] == '"v1"'
    assert (response.status, response.headers["ETag"]) == (304, tag)
    assert not {"Content-Type", "Content-Length"} & set(response.headers)
    ask(ports["IBM866"], path, If_None_Match=tag)
    assert origin.seen[-1].headers["If-None-Match"] == tag


def test_head_claims_nothing_that_needs_the_body(origin, ports):
    text = ask(ports["UTF-8"], origin.add(KOI8, "text/html; charset=koi8-r"), method="HEAD")
    assert (text.headers["Content-Type"], text.headers["Content-Length"]) == ("text/html", None)
    image = ask(ports["UTF-8"], origin.add(b"abc", "image/png"), method="HEAD")
    assert image.headers["Content-Length"] == "3"


@pytest.mark.parametrize(
    ("accepted", "label"),
    [
        (None, "UTF-8"),
        ("*", "UTF-8"),
        ("KOI8-R", "KOI8-R"),
        ("utf-8;q=0.5, cp1251 ; Q=0.9, nonsense", "windows-1251"),
        ("iso-8859-1, ibm866;q=0.1", "IBM866"),
        ("*, utf-8;q=0", "gb18030"),
        ("iso-8859-1", None),
        ("zlib, unicode_escape, utf-8;q=0", None),
    ],
)
def test_auto_follows_accept_charset(origin, ports, accepted, label):
    fields = {"Accept_Charset": accepted} if accepted else {}
    response = ask(ports["auto"], origin.add(KOI8, "text/plain", Vary="Cookie"), **fields)
    assert response.status == (200 if label else 406)
    if label:
        assert response.headers["Content-Type"] == f"text/plain; charset={label}"
        assert response.body.decode(label) == RUSSIAN
        assert response.headers["Vary"] == "Cookie, Accept-Charset"


def test_406_spares_images_and_precedes_side_effects(origin, ports):
    assert ask(ports["auto"], origin.add(b"a", "image/png"), Accept_Charset="none").status == 200
    count = len(origin.seen)
    assert ask(ports["auto"], "/", b"a=b", Accept_Charset="none").status == 406
    assert len(origin.seen) == count


def test_a_fixed_port_ignores_accept_charset(origin, ports):
    assert ask(ports["UTF-8"], origin.add(KOI8), Accept_Charset="koi8-r").body == RUSSIAN.encode()


def test_the_origin_encoding_settles_short_text_but_not_against_the_bytes(origin):
    with proxy("reverse", origin.url, "--listen=0", "--origin-encoding=koi8-r") as process:
        for text, encoding in [("яд", "koi8-r"), (RUSSIAN, "cp1251"), (RUSSIAN, "utf-8")]:
            path = origin.add(text.encode(encoding), "text/plain; charset=iso-8859-1")
            assert ask(process.port, path).body.decode() == text
        for text in ("Ошибка", "Нет доступа"):
            path = origin.add(text.encode("cp1251"), "text/plain; charset=windows-1251")
            assert ask(process.port, path).body.decode() == text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("repeats", [1, 3000])
def test_a_file_for_saving_keeps_its_byte_order_mark(origin, ports, encoding, repeats):
    text = RUSSIAN * repeats
    table = origin.add(text.encode(encoding), "text/csv")
    assert ask(ports["UTF-8"], table).body == text.encode("utf-8-sig")
    assert ask(ports["KOI8-R"], table).body == text.encode("koi8-r")


@pytest.mark.parametrize("label", ["UTF-8", "KOI8-R", "auto"])
def test_a_download_keeps_its_bytes(origin, ports, label):
    export, typed = f"Кодировка=Windows\r\n{RUSSIAN}".encode("cp1251"), "text/plain; charset=cp1251"
    for value in ("attachment", 'ATTACHMENT ; filename="a.txt"', "attachement;filename=a"):
        response = ask(ports[label], origin.add(export, typed, Content_Disposition=value))
        assert (response.body, response.headers["Content-Type"]) == (export, typed)
    assert ask(ports[label], origin.add(export, "text/csv"), **BROWSER).body == export
    for value in ("inline", "inline; filename=a", "filename=a"):
        assert (
            ask(ports[label], origin.add(export, typed, Content_Disposition=value)).body != export
        )


SCRIPTED = f"<meta charset=iso-8859-1><script>a()</script><p>{RUSSIAN}".encode("koi8-r")


@pytest.mark.parametrize(
    ("label", "fields", "sent"),
    [
        ("UTF-8", BROWSER, "KOI8-R"),
        ("auto", BROWSER, "KOI8-R"),
        ("auto", BROWSER | {"Accept_Charset": "utf-8, *;q=0.5"}, "KOI8-R"),
        ("auto", BROWSER | {"Accept_Charset": "utf-8"}, "UTF-8"),
        ("windows-1251", BROWSER, "windows-1251"),
        ("UTF-8", {}, "UTF-8"),
    ],
)
def test_a_browser_gets_a_page_with_scripts_in_its_own_encoding(origin, ports, label, fields, sent):
    response = ask(ports[label], origin.add(SCRIPTED), **fields)
    assert response.headers["Content-Type"] == f"text/html; charset={sent}"
    assert response.body.decode(sent) == SCRIPTED.decode("koi8-r").replace("iso-8859-1", sent)
    assert "Accept" in response.headers["Vary"].split(", ")


def test_other_pages_are_converted_for_a_browser_too(origin, ports):
    czech = "<script></script>Příliš žluťoučký kůň úpěl ďábelské ódy, až se třásly větve stromů."
    for text, codec in ((RUSSIAN, "koi8-r"), (czech, "cp852"), (czech, "utf-16")):
        path = origin.add(text.encode(codec), f"text/html; charset={codec}")
        assert ask(ports["UTF-8"], path, **BROWSER).body == text.encode()
    with proxy("reverse", origin.url, "--listen=0", "--always-convert") as it:
        assert RUSSIAN.encode() in ask(it.port, origin.add(SCRIPTED), **BROWSER).body


def test_a_page_that_keeps_its_encoding_keeps_every_byte_and_its_compression(origin, ports):
    page = "<meta charset=sjis><script></script><form><a href=?q=表>今日は天気がいいです".encode(
        "cp932"
    )
    body = gzip.compress(page + b"\xed\x40\x87\x90\x81")
    path = origin.add(body, Content_Encoding="gzip", ETag='"a"')
    response = ask(ports["UTF-8"], path, **BROWSER)
    assert (response.body, response.headers["ETag"]) == (body, '"a"')
    assert response.headers["Content-Type"] == "text/html; charset=Shift_JIS"


def test_a_relabelled_page_can_be_revalidated(origin, ports):
    tag = ask(ports["UTF-8"], origin.add(SCRIPTED, ETag='"v1"'), **BROWSER).headers["ETag"]
    path = origin.add(b"", status=304, ETag='"v1"')
    assert ask(ports["UTF-8"], path, If_None_Match=tag, **BROWSER).headers["ETag"] == tag
    assert origin.seen[-1].headers["If-None-Match"] == '"v1"'


@pytest.mark.parametrize("repeats", [3, 3000])
def test_parts_in_another_encoding_are_brought_into_the_pages_own(origin, ports, repeats):
    own, comment = f"<script></script>\n{f'<p>{RUSSIAN}' * repeats}\n", f"<p>{RUSSIAN} ☃\n"
    path = origin.add(own.encode("cp1251") + comment.encode(), "text/html; charset=windows-1251")
    expected = (own + comment).encode("cp1251", "xmlcharrefreplace")
    assert ask(ports["UTF-8"], path, **BROWSER).body == expected


def test_a_page_too_long_to_look_through_keeps_its_encoding(origin, ports):
    response = ask(ports["UTF-8"], origin.add(KOI8 * 3000), **BROWSER)
    assert response.body == KOI8 * 3000
    assert response.headers["Content-Type"] == "text/html; charset=KOI8-R"
    with proxy("forward", "--listen=0") as it:  # nothing tells the encoding in time
        body = b"<p>plain words" * 50_000 + KOI8
        response = ask(it.port, origin.url + origin.add(body), **BROWSER)
    assert (response.body, response.headers["Content-Type"]) == (body, "text/html")


def test_skipped_paths_pass_unchanged_both_ways(origin):
    for path in ("/api/a", "/api", "/old/a.CGI", "/my%20files/a", "/apiary", "/a/api/b"):
        origin.answers[path] = origin.answers[origin.add(KOI8, ETag='"a"')]
    flags = "--skip=/api", "--skip=*.CGI", "--skip=/my files/", "--origin-encoding=koi8-r"
    with proxy("reverse", origin.url, "--listen=0", *flags) as it:
        for path in ("/api/a", "/api", "/old/a.CGI", "/my%20files/a"):
            form = {"Content_Type": "application/x-www-form-urlencoded", "Accept_Charset": "a"}
            response = ask(it.port, f"{path}?q=%D0%B4%D0%B0", b"q=%D0%B4%D0%B0", **form)
            assert (response.body, response.headers["ETag"]) == (KOI8, '"a"')
            seen = origin.seen[-1]
            assert (seen.path, seen.body) == (f"{path}?q=%D0%B4%D0%B0", b"q=%D0%B4%D0%B0")
            assert seen.headers["Accept-Charset"] == "a"
        for path in ("/apiary", "/a/api/b?/api/"):
            assert ask(it.port, path).body == RUSSIAN.encode()
    with proxy("forward", "--listen=0", "--skip=/api/") as it:
        assert ask(it.port, f"{origin.url}/api/a").body == KOI8


@pytest.mark.parametrize("markup", ["<größe>{}</größe>", "<a größe='1'>{}</a>"])
def test_xml_whose_names_the_port_lacks_is_sent_in_utf8(origin, ports, markup):
    path = origin.add(body := markup.format(RUSSIAN).encode(), "text/xml")
    response = ask(ports["KOI8-R"], path)
    assert (response.body, response.headers["Content-Type"]) == (body, "text/xml; charset=UTF-8")
    assert ask(ports["auto"], path, Accept_Charset="koi8-r").status == 406


def test_a_meta_is_corrected_wherever_the_head_is_cut():
    page = b'<html><head><title>a</title><META charset="koi8-r"></head><body>a < b'
    for cut in range(len(page)):
        rewriter = Rewriter("html", UTF8)
        output = b"".join([*rewriter.feed(page[:cut]), *rewriter.feed(page[cut:])])
        assert output == page.replace(b"koi8-r", b"UTF-8")


@pytest.mark.parametrize(("content_type", "status"), [("text/plain", 200), ("image/png", 416)])
def test_resuming_past_the_origins_length_still_gets_the_text(origin, ports, content_type, status):
    whole, beyond = origin.add(KOI8, content_type), origin.add(b"Too far", status=416)
    path = origin.script(lambda it: origin.answers[beyond if it.headers["Range"] else whole](it))
    response = ask(ports["UTF-8"], path, Range=f"bytes={len(KOI8) + 1}-")
    assert response.status == status
    assert response.body == (RUSSIAN.encode() if status == 200 else b"Too far")


@pytest.mark.parametrize(
    ("path", "content_type"),
    [
        ("/card", "text/vcard"),
        ("/days", "text/calendar; charset=utf-8"),
        ("/robots.txt", "text/plain"),
        ("/.well-known/security.txt", "text/plain"),
        ("/sitemap.xml", "text/xml"),
    ],
)
def test_formats_that_are_utf8_by_definition_stay_so(origin, ports, path, content_type):
    origin.answers[path] = origin.answers[origin.add(RUSSIAN.encode(), content_type)]
    for label in ("KOI8-R", "auto"):
        response = ask(ports[label], path, Accept_Charset="koi8-r")
        assert response.body == RUSSIAN.encode()
        assert response.headers["Content-Type"].upper().endswith("CHARSET=UTF-8")


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        (b"BEGIN:VCARD\r\nVERSION:2.1\r\nNOTE;CHARSET=KOI8-R:" + KOI8, "text/x-vcard"),
        (b"SUMMARY:" + RUSSIAN.encode()[:67] + b"\r\n " + RUSSIAN.encode()[67:], "text/calendar"),
    ],
    ids=["own charsets", "folded in a character"],
)
def test_cards_and_calendars_that_conversion_would_spoil_pass(origin, ports, body, content_type):
    assert ask(ports["UTF-8"], origin.add(body, content_type)).body == body


@pytest.mark.parametrize("size", [200_000, 310_000, 900_000])
def test_a_long_body_is_read_as_its_prefix_was_judged(origin, ports, size):
    polish = "Zażółć gęślą jaźń, a później pójdź nad rzekę, gdzie łódź już czeka.\n"
    text = "id;ł\n" + "1;plain\n" * 11_000
    text += polish * ((size - len(text)) // len(polish))
    assert ask(ports["UTF-8"], origin.add(text.encode("cp1250"), "text/csv")).body == text.encode()


def test_doubt_in_the_middle_of_a_long_body_leaves_the_bytes_alone(origin, ports):
    filling = b"plain words\n" * 40_000
    body = filling + "ы\n".encode("koi8-r") + filling
    assert ask(ports["UTF-8"], origin.add(body, "text/plain")).body == body
    later = ask(ports["UTF-8"], origin.add(body + KOI8 * 9, "text/plain")).body
    assert later == body + RUSSIAN.encode() * 9


def test_a_script_gets_the_label_that_it_would_get_directly(origin, ports):
    path = origin.add(RUSSIAN.encode(), "text/plain; charset=iso-8859-1")
    response = ask(ports["KOI8-R"], path, User_Agent="Mozilla/5.0", Accept_Language="ru")
    assert response.body == RUSSIAN.encode()
    assert response.headers["Content-Type"] == "text/plain; charset=iso-8859-1"


@pytest.mark.parametrize(
    "fields",
    [
        {"User_Agent": "node", "Accept_Language": "*", "Sec_Fetch_Mode": "cors"},
        {"User_Agent": "Mozilla/5.0 (compatible; robot)"},
        {"User_Agent": "curl/8", "Origin": "http://site.test"},
        {"User_Agent": "Mozilla/4.0 (compatible; MSIE 6.0)", "Accept_Language": "ru"},
    ],
)
def test_programs_and_old_browsers_are_not_taken_for_scripts(origin, ports, fields):
    assert ask(ports["UTF-8"], origin.add(KOI8), Accept="*/*", **fields).body == RUSSIAN.encode()


def test_a_true_label_of_a_rare_encoding_is_followed(origin, ports):
    text = "Қазақстанның астанасы өте әдемі қала, онда үлкен ғимараттар көп."
    path = origin.add(text.encode("kz1048"), "text/plain; charset=kz-1048")
    assert ask(ports["UTF-8"], path).body.decode() == text


def test_a_slow_client_gets_all_of_a_page_that_has_grown(origin, ports):
    with socket.socket() as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)
        client.connect(("127.0.0.1", ports["UTF-8"]))
        client.sendall(f"GET {origin.add(KOI8 * 1600)} HTTP/1.0\r\n\r\n".encode())
        assert client.makefile("rb").read().endswith(b"\r\n\r\n" + RUSSIAN.encode() * 1600)


@pytest.mark.parametrize("content_type", ["text/html", "text/plain"])
def test_visual_hebrew_keeps_the_label_under_which_it_shows_right(origin, ports, content_type):
    logical = "הבוקר עמד ערפל כבד מעל הנהר והדייגים לא יצאו לדרך"
    labelled = f"{content_type}; charset=iso-8859-8"
    visual = logical[::-1].encode("iso8859-8")
    response = ask(ports["UTF-8"], origin.add(visual, labelled))
    assert (response.body, response.headers["Content-Type"]) == (visual, labelled)
    response = ask(ports["UTF-8"], origin.add(logical.encode("iso8859-8"), labelled))
    assert response.body == logical.encode()
