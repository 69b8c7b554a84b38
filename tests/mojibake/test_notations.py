import html
import json
import random
import re
from unicodedata import normalize
from urllib.parse import quote, unquote

import pytest

from tests.mojibake.garbling import misread
from ungarble import diagnose, repair, repair_many
from ungarble.mojibake.serialized import recount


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
        (r'"\\u00c3\\u00a9 is an escape"', r'"\\u00e9 is an escape"'),
        (r"""('{\"n\":\"Jos\\u00c3\\u00a9\"}')""", r"""('{\"n\":\"Jos\\u00e9\"}')"""),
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


@pytest.mark.parametrize("is_ascii", [True, False])
@pytest.mark.parametrize("depth", [1, 2])
@pytest.mark.parametrize(
    ("text", "actual", "read_as"),
    [
        ('ソフトの表示を確認する予定です。\n"機能"の一覧表', "cp932", "cp1252"),
        ("C:\\資料\\予定表\\ソフトの表示を確認する", "cp932", "latin-1"),
        ("許功蓋先生今天成功完成了這個功能", "cp950", "latin-1"),
        ("9–5 “très” café\\", "utf-8", "cp1252"),
    ],
)
def test_a_trail_byte_may_be_an_escaped_backslash(text, actual, read_as, depth, is_ascii):
    document = misread(text, actual, read_as)
    for _ in range(depth):
        document = json.dumps({"value": document}, ensure_ascii=is_ascii)
    document = repair(document)
    for _ in range(depth):
        document = json.loads(document)["value"]
    assert document == text


def test_a_trail_byte_in_json_within_another_document():
    text = "ソフトの表示を確認する予定です"
    garbled, wanted = (
        json.dumps({"value": each}, ensure_ascii=False)
        for each in (misread(text, "cp932", "cp1252"), text)
    )
    for quoted in (html.escape, json.dumps, lambda text: '1,"' + text.replace('"', '""') + '"'):
        assert repair(quoted(garbled)) == quoted(wanted)


def test_a_serialised_string_has_no_escapes():
    text = "ガイガーカウンターで測る放射能\\"
    assert repair(serialize([misread(text, "cp932", "cp1252")])) == serialize([text])


def test_json_that_was_misread_as_a_whole_keeps_its_escapes():
    document = json.dumps({"say": '我们的工作安排表中", ok'}, ensure_ascii=False)
    assert repair(misread(document, "utf-8", "gbk")) == document


def test_a_backslash_that_comes_to_light_is_escaped():
    text = "我们的工作安排表中\\data"
    document = json.dumps({"path": misread(text, "utf-8", "gbk")}, ensure_ascii=False)
    assert "\\" not in document
    assert json.loads(repair(document)) == {"path": text}


def serialize(value, encoding="utf-8"):
    """As PHP does. A tuple stands for a value that was serialised before."""
    if isinstance(value, list):
        items = "".join(f"i:{at};{serialize(each, encoding)}" for at, each in enumerate(value))
        return f"a:{len(value)}:{{{items}}}"
    text = serialize(list(value), encoding) if isinstance(value, tuple) else value
    return f's:{len(text.encode(encoding))}:"{text}";'


QUOTINGS = [
    str,
    json.dumps,
    lambda text: json.dumps(text, ensure_ascii=False),
    lambda text: "('" + re.sub(r"""["'\\]""", r"\\\g<0>", text) + "')",
    lambda text: "('" + text.replace("'", "''") + "')",
    lambda text: '1,"' + text.replace('"', '""') + '"',
    lambda text: html.escape(text),
    lambda text: '1,"' + json.dumps([text]).replace('"', '""') + '"',
    lambda text: json.dumps(['1,"' + text.replace('"', '""') + '"']),
    lambda text: json.dumps(text).replace('\\"', "\\u0022"),
    lambda text: html.escape(html.escape(text)),
]


@pytest.mark.parametrize("quoted", QUOTINGS)
def test_serialised_strings_are_recounted(quoted):
    def value(name):
        odd = [f'"{name}" said', f'"{name}"', f";{name}"]
        return [*odd, name, "", f'it\'s "{name}"; ok', (name, "thé", (f"{name}\\",)), 's:2:"x']

    garbled, wanted = (quoted(serialize(value(each))) for each in ("JosÃ© MÃ¼ller", "José Müller"))
    diagnosis = diagnose(garbled)
    assert (diagnosis.text, diagnosis.recoverable) == (wanted, True)
    assert repair_many([garbled, "x"]) == [wanted, "x"]


def test_counts_that_were_made_before_the_garbling_stay():
    text = serialize(["José Müller", ("déjà fermé", 'a";b')])
    assert repair(misread(text, "utf-8", "cp1252")) == text


def test_stale_counts_and_objects_are_recounted():
    assert repair('a:1:{i:0;s:3:"JosÃ© MÃ¼ller";}') == serialize(["José Müller"])
    frame = 'C:11:"ArrayObject":{}:{{x:i:0;{};m:a:0:{{}}}}'
    old, new = serialize(["JosÃ© MÃ¼ller"]), serialize(["José Müller"])
    assert repair(frame.format(len(old.encode()) + 15, old)) == frame.format(
        len(new.encode()) + 15, new
    )


@pytest.mark.parametrize("was", ["cp1251", "gbk"])
def test_converted_values_are_recounted(was):
    value = ["Привет", ("мир", 'да";нет'), "plain"]
    text = serialize(value, was)
    assert recount(text, text, was=was) == serialize(value)
    assert recount(text, text) == text


def test_two_keys_of_one_object_do_not_become_one():
    text = '[{"JosÃ© MÃ¼ller": 1, "José Müller": "crÃ¨me brÃ»lÃ©e"}, {"JosÃ© MÃ¼ller": 3}]'
    expected = '[{"JosÃ© MÃ¼ller": 1, "José Müller": "crème brûlée"}, {"José Müller": 3}]'
    assert repair(text) == expected
    spaced = '{"JosÃ© MÃ¼ller" : 1, "Jos\\u00e9 M\\u00fcller" : 2}'
    assert repair(spaced) == spaced


def as_references(text):
    return text.encode("ascii", "xmlcharrefreplace").decode()


@pytest.mark.parametrize("spell", [json.dumps, as_references, quote])
@pytest.mark.parametrize("text", ["Zoë au café.jpg", "Größe der Übung.txt", "Привет, мир"])
def test_decomposed_accents_may_be_escaped(spell, text):
    assert repair(spell(normalize("NFD", text.encode().decode("cp1252")))) == spell(text)
    assert repair(clean := spell(normalize("NFD", text))) == clean


@pytest.mark.parametrize("escaped", [json.dumps, as_references, quote])
@pytest.mark.parametrize(
    ("garbled", "text", "loss"),
    [
        ("机器人".encode().decode("gbk", "replace"), "机器人", "inferred"),
        ("cafÃ© \ufffd", "café \ufffd", "replaced"),
        ("Ã\ufffdlvaro", "Álvaro", "inferred"),
        ("M\ufffdller", "M\ufffdller", "replaced"),
        ("cafÃ© crï¿½me", "café cr\ufffdme", "replaced"),
    ],
)
def test_an_escaped_replacement_is_as_a_plain_one(escaped, garbled, text, loss):
    plain, found = diagnose(garbled), diagnose(escaped(garbled))
    assert (plain.text, plain.loss.kind) == (text, loss)
    assert (found.text, found.loss) == (escaped(text), plain.loss)


@pytest.mark.parametrize(
    "text",
    [
        r'text = text.replace("\ufffd", "")',
        r'assert decode(data) == "caf\ufffd"',
        r"[\u00a0-\ud7ff\uf900-\ufffc\ufffd]",
        r'(b"abc\x80\x80\xc1\xc4", "replace", "abc\ufffd\ufffd\u804a"),',
        r'{"replacement": "\uFFFD"}',
        "<p>Browsers show &#65533; there.</p>",
    ],
)
def test_a_mention_of_the_replacement_character_is_clean(text):
    assert not diagnose(text).garbled


@pytest.mark.parametrize("name", ["iso-2022-jp", "utf-32", "cp037"])
def test_a_chain_says_why_it_refuses_a_known_encoding(name):
    with pytest.raises(ValueError, match=f"'{name}' cannot be in a chain"):
        repair("x", chain=[(name, "latin1")])
