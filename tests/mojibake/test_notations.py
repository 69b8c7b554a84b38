import html
import json
import random
from urllib.parse import quote, unquote

import pytest

from tests.mojibake.garbling import misread
from ungarble import diagnose, repair, repair_many


@pytest.mark.parametrize(
    ("garbled", "text"),
    [
        (r'{"name": "Zo\u00c3\u00ab"}', r'{"name": "Zo\u00eb"}'),
        (r'"tr\u00C3\u00A8s\nbien \/ \"ok\""', r'"tr\u00E8s\nbien \/ \"ok\""'),
        (r'"so good \u00f0\u009f\u0098\u0080"', r'"so good \ud83d\ude00"'),
        (r'["caf\u00c3\u00a9", "caf\u00e9", "café"]', r'["caf\u00e9", "caf\u00e9", "café"]'),
        ("<p>caf&Atilde;&copy; &amp; th&#233;</p>", "<p>caf&eacute; &amp; th&#233;</p>"),
        ("<a>caf&#195;&#169; cr&#xC3;&#xA8;me</a>", "<a>caf&#233; cr&#xE8;me</a>"),
        ("it&acirc;&euro;&trade;s here&nbsp;now", "it&rsquo;s here&nbsp;now"),
        ("/caf%C3%83%C2%A9%20noir?q=%2F%E9", "/caf%C3%A9%20noir?q=%2F%E9"),
        ("/caf%c3%83%c2%a9", "/caf%c3%a9"),
        ("caf&Atilde;&copy;\ncrÃ¨me", "caf&eacute;\ncrème"),
    ],
)
def test_the_repair_is_written_in_the_same_notation(garbled, text):
    diagnosis = diagnose(garbled)
    assert (diagnosis.text, diagnosis.garbled, diagnosis.recoverable) == (text, True, True)
    assert repair_many([garbled, "x"]) == [text, "x"]


@pytest.mark.parametrize(
    "text",
    [
        r'"caf\u00e9 \ud83d\ude00 \ud83d \u0041"',
        r'"\\u00c3\\u00a9 is an escape"',
        r"/[\u0080-\u009f\u00c0-\u00d6\u00d8-\u00f6]/",
        "&eacute; &#146; &#x110000; &#55357; &bogus; &amp;Atilde;&amp;copy;",
        "100% of %C3 and %E9t%E9, /men%C3%BC",
        r'if (text.startsWith("\u00ef\u00bb\u00bf"))',
    ],
)
def test_clean_escapes_stay(text):
    assert repair(text) == text


def test_documents_stay_valid():
    rng = random.Random(0)
    words = [
        "café",
        "Müller",
        "привет",
        "日本語",
        "😀",
        "it’s",
        '"',
        "\\",
        "<",
        "&",
        "%",
        "\n",
        "a",
        ",",
    ]
    for _ in range(200):
        text = "déjà fermé " + " ".join(rng.choices(words, k=6))
        garbled = misread(text, "utf-8", "latin-1")
        assert json.loads(repair(json.dumps([garbled, text]))) == [text, text]
        assert unquote(repair(quote(garbled))) == text
        escaped = html.escape(misread(text, "utf-8", "cp1252")).encode("ascii", "xmlcharrefreplace")
        assert html.unescape(repair(escaped.decode())) == text
