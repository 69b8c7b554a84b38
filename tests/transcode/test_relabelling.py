import pytest

from ungarble.transcode.relabelling import Relabeller, relabel
from ungarble.transcode.targets import UTF8, find_target

DOCUMENTS = [
    ("<title>Ж</title><META CHARSET='{}'>\r\n<p>charset=koi8-r", "UTF-8"),
    ('<meta http-equiv=content-type content="text/html; charset={}">', "UTF-8"),
    ('<?xml version="1.0" encoding="{0}"?><html><head><meta charset="{0}"/>', "UTF-8"),
    ('@charset "{}";\na {{}}', "UTF-8"),
    ('msgid ""\nmsgstr ""\n"Content-Type: text/plain; charset={}\\n"\n', "UTF-8"),
    ("#!/usr/bin/python\n# -*- coding: {}-unix -*-\n", "utf-8"),
    ("text\n" * 30_000 + "# vim: set fenc={} :\n", "utf-8"),
    ("<html><script>" + "x" * 200_000 + "</script><meta charset={}>", "UTF-8"),
    ("# -*- coding: {0} -*-\n# vim: set fileencoding={0} :\n", "utf-8"),
]


@pytest.mark.parametrize("size", [7, 5000, 1 << 20])
@pytest.mark.parametrize(("template", "label"), DOCUMENTS, ids=range(len(DOCUMENTS)))
def test_only_the_label_changes(template, label, size):
    data = template.format("windows-1251").encode()
    relabeller = Relabeller(UTF8)
    output = [relabeller.feed(data[at : at + size]) for at in range(0, len(data), size)]
    assert b"".join([*output, relabeller.feed(b"", True)]) == template.format(label).encode()
    assert relabeller.changed == template.replace("{{}}", "").count("{")


@pytest.mark.parametrize(
    "document",
    [
        b"<meta charset=utf8>",
        b'<meta charset="{{ charset }}">',
        b"<!-- <meta charset=koi8-r> -->",
        b"Write <meta charset=koi8-r> in the head.",
        b'<?xml version="1.0"?><rss><item><meta charset="koi8-r"/></item></rss>',
        b'msgid ""\nmsgstr ""\n"Content-Type: text/plain; charset=CHARSET\\n"\n',
    ],
)
def test_what_is_right_or_no_declaration_stays(document):
    assert relabel(document, UTF8) == document


def test_xml_that_implied_utf8_gets_a_label():
    relabelled = relabel(b"<?xml version='1.0' standalone='yes'?><a/>", find_target("cp1251"))
    assert relabelled == b"<?xml version='1.0' encoding='windows-1251' standalone='yes'?><a/>"


@pytest.mark.parametrize(
    ("target", "text"), [("cp932", "①"), ("mac-cyrillic", "Ж"), ("cp874", "ก")]
)
def test_python_can_still_read_its_source(target, text):
    names = {}
    exec(relabel(f"# coding: utf-8\nx = '{text}'".encode(target), find_target(target)), names)
    assert names["x"] == text
