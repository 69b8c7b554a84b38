"""`audit_page` on what the lab does not hold."""

import gzip
import json
import zlib

import brotli
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from tests.command_line import run
from ungarble.audit import audit_page, read_results
from ungarble.audit.lab import CASES
from ungarble.audit.lab.pages import CYRILLIC, UTF8, document, meta_tag
from ungarble.audit.report import render
from ungarble.audit.summary import Totals

HEADER = "text/html; charset=utf-8"
META = meta_tag("utf-8")
CLEAN = CASES["clean"].body
GARBLED = "Le café est fermé à midi".encode().decode("cp1252")


def codes(body, content_type=HEADER):
    return {f.code: f.severity for f in audit_page(body, content_type=content_type).findings}


def fix(name, code):
    case = CASES[name]
    findings = audit_page(case.body, content_type=case.content_type).findings
    return next(finding.fix for finding in findings if finding.code == code)


@pytest.mark.parametrize(
    "meta",
    [
        "<META CHARSET=UTF-8>",
        "<meta charset='utf-8' />",
        '<meta http-equiv="Content-Type"\r\n content="text/html; charset=UTF-8">',
    ],
)
@pytest.mark.parametrize("header", [HEADER, 'TEXT/HTML;Charset="UTF-8"', f"{HEADER}, {HEADER}"])
@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig"])
def test_every_spelling_of_a_clean_page_is_clean(meta, header, codec):
    page = audit_page(document(UTF8, head=meta).encode(codec), content_type=header)
    assert page.findings == ()
    assert {sight.outcome for sight in page.readers.values()} == {"right"}


def test_a_file_is_not_blamed_for_its_server():
    page = audit_page(CLEAN)
    assert page.findings == () and "requests" not in page.readers
    assert codes(CLEAN, "") == {"no-header-charset": "warning"}


def test_a_header_that_browsers_pass_over():
    assert codes(CLEAN, "text/html; charset='utf-8'") == {"no-header-charset": "warning"}


def test_xhtml_is_utf8_whatever_its_meta_says():
    xhtml = "application/xhtml+xml"
    assert "undeclared" not in codes(document(UTF8).encode(), xhtml)
    legacy = document(CYRILLIC, head=meta_tag("windows-1251")).encode("cp1251")
    assert codes(legacy, xhtml)["wrong-label"] == "error"


def test_fixes_name_the_true_encoding_and_the_guilty_place():
    header = fix("windows-1251/header-koi8-r/meta-windows-1251-at-0", "wrong-label")
    assert header.snippets == [
        ("nginx", "charset windows-1251;"),
        ("Apache", "AddDefaultCharset windows-1251"),
    ]
    meta = fix("utf-8/header-utf-8/meta-iso-8859-1-at-0", "header-meta-conflict")
    assert meta.snippets == [("run", "ungarble declare --in-place -f utf-8 FILE"), ("HTML", META)]
    assert fix("gbk-under-gb2312", "narrow-label").html == meta_tag("gbk")
    assert fix("circled-under-shift_jis", "narrow-label").command.startswith("ungarble convert")
    assert "byte order mark" in fix("gbk/header-gbk/meta-none/bom", "wrong-label").advice


def test_following_the_fixes_leaves_no_error(audits):
    """On the grid, where a page can be built again with the labels that its fixes give."""
    for name, case in CASES.items():
        errors = [f.fix for f in audits[name].findings if f.severity == "error"]
        if "/" in name and errors:
            html = next(
                (f.html for f in errors if f.html), meta_tag(case.meta) if case.meta else ""
            )
            label = next((f.nginx[8:-1] for f in errors if f.nginx), case.header)
            keeps_bom = case.has_bom and not any("byte order mark" in f.advice for f in errors)
            body = b"\xef\xbb\xbf" * keeps_bom + document(case.sample, head=html).encode(
                case.sample.codec
            )
            after = codes(body, f"text/html; charset={label}" if label else "text/html")
            assert "error" not in after.values(), name


def test_the_commands_that_fixes_give_do_mend_the_page(tmp_path):
    for name, code in (
        ("mixed", "mixed-encodings"),
        ("mojibake", "mojibake"),
        ("x-sjis", "legacy-encoding"),
    ):
        path = tmp_path / f"{name}.html"
        path.write_bytes(CASES[name].body)
        run(*fix(name, code).command.split()[1:-1], path)
        assert codes(path.read_bytes()) == {}, name


@pytest.mark.parametrize("pack", [gzip.compress, zlib.compress, brotli.compress])
def test_compression_that_no_header_names(pack):
    assert codes(pack(CLEAN)) == {"undecoded-compression": "error"}


def test_what_is_not_a_page():
    png = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
    assert audit_page(png, content_type=HEADER).error == "not text, but PNG data"
    assert audit_page(png, content_type="image/png").skipped == "not HTML, but image/png"
    assert audit_page(b"").skipped == "empty"
    with pytest.raises(TypeError, match="expected bytes"):
        audit_page("<p>text")


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (f'<meta name="description" content="{GARBLED}">', {"mojibake": "error"}),
        (GARBLED.encode("ascii", "xmlcharrefreplace").decode(), {"mojibake": "error"}),
        *(
            (f'<input {name}="{GARBLED}">', {"mojibake": "error"})
            for name in ("title", "alt", "placeholder", "aria-label", "value")
        ),
        (f'<input type="hidden" value="{GARBLED}" data-old="{GARBLED}">', {}),
        *(
            (f'<script type="application/ld+json">{data}</script>', {"mojibake": "error"})
            for data in (json.dumps({"name": GARBLED}), f'{{"name": "{GARBLED}"}}')
        ),
        ("Le caf\ufffd est ouvert", {"mojibake": "warning"}),
        (f"<script>fix('{GARBLED}')</script><code>{GARBLED}</code>", {}),
        ('<p>You may see "Ã©" or “ï»¿” if the label is wrong.', {}),
    ],
)
def test_mojibake_counts_where_people_read_it(markup, expected):
    assert codes(document(UTF8, head=META, body=markup).encode()) == expected


def test_a_garbled_passage_stands_in_for_an_ascii_title():
    body = document(UTF8._replace(title="Menu"), head=META).encode()
    sight = audit_page(body, content_type="text/html").readers["requests"]
    assert sight.title == "Menu" and sight.sample.startswith("cafÃ© ouvre")


def test_no_error_on_real_utf8_pages(shared_data):
    rows = map(json.loads, (shared_data / "real.jsonl").read_text("utf-8").splitlines())
    pages = [row for row in rows if row["kind"] == "html" and row["encoding"].startswith("utf-8")]
    found = {row["file"]: codes((shared_data / "real" / row["file"]).read_bytes()) for row in pages}
    assert len(found) > 100
    assert {name: each for name, each in found.items() if "error" in each.values()} == {}


LABELS = [
    "utf-8",
    "utf-16",
    "utf-32",
    "utf-7",
    "gb2312",
    "big5",
    "iso-2022-jp",
    "iso-2022-kr",
    "hz",
]
LABELS += [
    "us-ascii",
    "x-user-defined",
    "cp037",
    "cp437",
    "euc-tw",
    "zlib",
    "tis-620",
    "\0",
    "utf-8-sig",
]
PIECES = [
    b"\xef\xbb\xbf",
    b"\xff\xfe",
    b"\xfe\xff",
    b"<title>",
    b"</title>",
    b"<body>",
    b"<!--",
    b"\0",
]
PIECES += [
    b'<?xml version="1.0" encoding="koi8-r"?>',
    b"\x1b$B",
    b" " * 1100,
    "é中".encode(),
    b"\x80",
]
PIECES += [CYRILLIC.text.encode(codec) for codec in ("utf-8", "cp1251", "utf-16-le", "iso2022_jp")]
PIECES += [meta_tag(label).encode() for label in LABELS]


@hypothesis_settings(max_examples=300)
@given(
    st.lists(st.sampled_from(PIECES) | st.binary(max_size=8), max_size=7).map(b"".join),
    st.sampled_from([None, "", "text/html", *(f"text/html; charset={each}" for each in LABELS)]),
)
def test_any_page_can_be_audited_stored_and_reported(tmp_path_factory, body, content_type):
    page = audit_page(body, content_type=content_type)
    path = tmp_path_factory.getbasetemp() / "any.jsonl"
    path.write_text(json.dumps(page.as_dict()))
    assert list(read_results(path)) == [page]
    assert render(Totals([page]), []).encode().count(b"<script") == 1
