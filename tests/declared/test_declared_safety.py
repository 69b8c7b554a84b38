"""No bytes make the scanner fail, hang or read out of bounds. Run it under AddressSanitizer too."""

import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.declared.test_declared import DECLARED
from ungarble.charsets.labels import for_reading
from ungarble.declared.browser import browser_choice
from ungarble.declared.listing import declarations
from ungarble.declared.scanner import (
    document_claims,
    find_serialized,
    find_word,
    header_label,
    media_type,
)

PIECES = [
    *b"< </ <! <? > <!-- --> --!> - = ' \" / ; : , & &#45; \\ ` # @charset <?xml encoding".split(),
    *b"<meta <html <script </script <title </title <rss <p charset content lang gbk".split(),
    *b"http-equiv=content-type msgid msgstr Content-Type: From: coding fenc= vim: -*-".split(),
    *[b" ", b"\n", b"\r", b"\0", b"\xef\xbb\xbf", b"\xff\xfe", b"scriptencoding ", b"x" * 63],
    *b"-- |set names |cp1251|chcp 866|#pragma code_page(932|=encoding |<%@ |codepage=1250".split(
        b"|"
    ),
    *b"0 HEAD|1 CHAR ANSI|BEGIN:VCARD|N;CHARSET=|OFXHEADER:|CHARSET:1252|<xsl:output ".split(b"|"),
]
soup = st.lists(st.sampled_from(PIECES) | st.binary(max_size=3), max_size=30).map(b"".join)


def check(data, content_type):
    found = declarations(data, content_type)
    for each in found:
        size = len(content_type if each.kind == "header" else data)
        assert 0 <= each.start <= each.label_start <= each.label_end <= each.end <= size
    label, _ = document_claims(data, content_type == "text/html") or (None, None)
    if label is not None and b"\0" not in data[:4] and data[:1] < b"\xfe":
        assert label in [each.label for each in found if each.charset]
    choice = browser_choice(data, content_type=content_type)
    assert choice.declaration is None or choice.encoding is not None


@settings(max_examples=600)
@given(soup, st.sampled_from([None, "text/html", "text/css", "text/xml"]))
def test_any_bytes(data, content_type):
    check(data, content_type)


@settings(max_examples=300)
@given(soup.map(lambda data: "text/html;" + data.decode("latin-1")) | st.text())
def test_any_header(header):
    check(b"<p>", header)
    label = header_label(header)
    assert label is None or for_reading(label)
    assert "/" in (media_type(header) or "/")


def test_every_declaration_cut_at_either_end():
    for text, _, _ in DECLARED:
        text = text[-150:]
        for cut in range(len(text) + 1):
            for content_type in (None, "text/html"):
                check(text[:cut], content_type)
                check(text[cut:], content_type)


# At this size, anything but linear time would never finish.
@pytest.mark.parametrize(
    ("opening", "unit"),
    [
        (b"", b"<meta "),
        (b"", b"<meta>"),
        (b"<body>", b"<p><meta>"),
        (b"", b"<!--"),
        (b"<!--", b">"),
        (b"", b"<"),
        (b"<p>", b"a\n"),
        (b"<script>", b"<!--<script>"),
        (b"", b"<script><!--</script>"),
        (b"<title>", b"</titl"),
        (b"<meta http-equiv=content-type content='", b"charset "),
        (b"<?xml ", b"encoding "),
        (b"", b"#\r"),
        (b'msgid ""\n', b'"Content-Type: "\n'),
        (b"", b"From: a\n"),
        (b"", b"coding:"),
        (b" ", b"\xef\xbb\xbf"),
    ],
)
def test_megabytes_of_unfinished_constructs(opening, unit):
    data = opening + unit * (4_000_000 // len(unit))
    assert document_claims(data) is None
    assert declarations(data, "text/html") == []


def test_the_searches_of_whole_blocks_agree_with_pythons():
    generator = random.Random(19)
    for size in range(200):
        data = b"".join(generator.choices([b"s:", b"1", b":", b"CHcp", b"chc", b"\xe3"], k=size))
        data = data[:size]
        for start in (-5, 0, size // 2, size - 1, size, size + 70, 2**62):
            assert find_word(data, b"chcp", start) == data.lower().find(b"chcp", max(start, 0))
            for end in (0, size // 2, size + 70):
                wanted = data.lower().find(b"chcp", max(start, 0), end)
                assert find_word(data, b"chcp", start, end) == wanted
            found = re.compile(rb"s:\d").search(data, max(start, 0))
            assert find_serialized(data, start) == (found.start() if found else -1)
