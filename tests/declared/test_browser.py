import array

import pytest

from ungarble.charsets.labels import whatwg_name
from ungarble.declared.browser import browser_choice, browser_encoding
from ungarble.declared.listing import declarations

# What Chromium picks where html5lib's suite expects something else; see docs/declarations.md.
CHROMIUM_DEPARTS = {"tests1 55": None, "tests1 56": None, "tests1 57": None}
META = b"<meta charset=koi8-r>"
XML = b'<?xml version="1.0" encoding="iso-8859-5"?>'


def html5lib_cases(shared_data):
    """Each case of the suite by name, as its bytes and the expected encoding."""
    cases = {}
    for path in sorted((shared_data / "html5lib").glob("*.dat")):
        for number, case in enumerate(path.read_bytes().split(b"#data\n")[1:], 1):
            body, _, label = case.rpartition(b"\n#encoding\n")
            cases[f"{path.stem} {number}"] = (body, whatwg_name(label.decode()))
    return cases


def test_html5lib_suite(shared_data):
    cases = html5lib_cases(shared_data)
    assert len(cases) > 80
    for name, (body, expected) in cases.items():
        expected = CHROMIUM_DEPARTS.get(name, expected)
        assert (browser_encoding(body) or "windows-1252") == (expected or "windows-1252"), name


@pytest.mark.parametrize(
    ("data", "content_type", "encoding", "kind"),
    [
        (b"\xef\xbb\xbf" + META, "text/html; charset=gbk", "UTF-8", "bom"),
        (b"\xff\xfe\0\0", None, "UTF-16LE", "bom"),
        (META, "text/html; charset=latin1", "windows-1252", "header"),
        (META, "text/html; charset=gbk, text/html; charset=big5", "Big5", "header"),
        (META, "text/html; charset=None", "KOI8-R", "meta"),
        (XML + META, None, "KOI8-R", "meta"),
        (XML + b"<body>".ljust(2000) + META, None, "ISO-8859-5", "xml"),
        (XML + META, "application/xhtml+xml", "ISO-8859-5", "xml"),
        (b"<meta charset=cp437>" + META, None, "KOI8-R", "meta"),
        (b"<meta charset=utf-16>", None, "UTF-8", "meta"),
        (b"<meta charset=hz-gb-2312>", None, "replacement", "meta"),
        (b'@charset "gb2312";', "text/css", "GBK", "css"),
    ],
)
def test_choice_names_the_declaration_that_decided(data, content_type, encoding, kind):
    choice = browser_choice(data, content_type=content_type)
    assert (choice.encoding, choice.declaration.kind) == (encoding, kind)
    assert choice.declaration in declarations(data, content_type)


@pytest.mark.parametrize(
    ("data", "content_type", "default"),
    [
        (b"", None, None),
        (META, "text/plain", None),
        (b"# coding: koi8-r", None, None),
        (b'@charset "gbk";', "text/html", None),
        (META, "image/svg+xml", "UTF-8"),
        (XML, "application/ld+json", "UTF-8"),
    ],
)
def test_undeclared(data, content_type, default):
    assert browser_encoding(data, content_type=content_type) is None
    assert browser_choice(data, content_type=content_type).default == default


def test_takes_any_bytes_like_object_but_not_text():
    spaced = memoryview(META.decode().encode("utf-16-le"))[::2]
    for data in (bytearray(META), memoryview(META), array.array("B", META), spaced):
        assert browser_encoding(data) == "KOI8-R"
    with pytest.raises(TypeError, match="already decoded"):
        browser_encoding(META.decode())
    with pytest.raises(TypeError, match="bytes-like"):
        browser_encoding(5)


def test_a_header_may_be_bytes():
    assert browser_encoding(b"<p>", content_type=b"text/html; charset=gb2312") == "GBK"
