"""A repair that brings a quote or a delimiter to light leaves its document valid."""

import base64
import csv
import html
import io
import json
import sqlite3
from contextlib import closing

import pytest

from ungarble import diagnose, repair, repair_many


def swapped(text):
    return text.encode("utf-16-le").decode("utf-16-be")


def encoded_word(text):
    return f"=?utf-8?B?{base64.b64encode(text.encode()).decode()}?="


def as_json(value, **options):
    document = {"id": 'a "b"\n', "said": value, "more": [value, "/"]}
    return json.dumps(document, ensure_ascii=False, **options)


def as_csv(value, **options):
    rows = [["id", "said", "more"], [1, value, 'a "b"'], [2, "plain", "c\nd"]]
    csv.writer(out := io.StringIO(), **options).writerows(rows)
    return out.getvalue()


def as_sql(value):
    with closing(sqlite3.connect(":memory:")) as db:
        [literal] = db.execute("SELECT quote(?)", [value]).fetchone()
    return f"INSERT INTO t VALUES (1,{literal},'it''s');\nUPDATE t SET a = {literal} WHERE id = 1;"


def as_mysql(value):
    literal = json.dumps(value, ensure_ascii=False)[1:-1].replace("'", "\\'")
    return f"INSERT INTO `t` VALUES (1,'{literal}','a \"b\"\n');"


DOCUMENTS = [
    as_json,
    lambda value: as_json(value, indent=2),
    lambda value: as_json(value, separators=(",", ":")),
    lambda value: json.dumps(value, ensure_ascii=False),
    as_csv,
    lambda value: as_csv(value, quoting=csv.QUOTE_ALL),
    lambda value: as_csv(value, delimiter=";"),
    lambda value: as_csv(value, delimiter="\t"),
    as_sql,
    as_mysql,
    lambda value: as_json(as_json(value)),
    lambda value: as_csv(as_json(value)),
    lambda value: as_sql(as_json(value)),
    lambda value: as_mysql(as_json(value)),
]
TEXTS = ['say "hi"\n', "it's late, isn't it; yes", "open C:\\new folder\\the table\\", 'one","two']


@pytest.mark.parametrize("document", DOCUMENTS)
@pytest.mark.parametrize("text", TEXTS)
def test_a_value_is_written_as_its_document_needs(document, text):
    garbled, wanted = document(swapped(text)), document(text)
    diagnosis = diagnose(garbled)
    assert (diagnosis.text, diagnosis.recoverable) == (wanted, True)
    assert repair(garbled, chain=diagnosis.chains[0]) == wanted
    assert repair_many([garbled, swapped(text), "x"]) == [wanted, text, "x"]
    text = text.replace("\n", "é")
    assert repair(document(encoded_word(text)), unescape=True) == document(text)


@pytest.mark.parametrize(
    ("garbled", "text"),
    [
        ('{"a": "=?utf-8?Q?=22caf=C3=A9=22?="}', r'{"a": "\"café\""}'),
        (r'{"a": "\/ \u00e9 \" =?utf-8?Q?=22caf=C3=A9=22?="}', r'{"a": "\/ \u00e9 \" \"café\""}'),
        (r'["=?utf-8?Q?a=5Cb?=", "caf\u00c3\u00a9"]', r'["a\\b", "caf\u00e9"]'),
        ('[1,"=?utf-8?Q?=22caf=C3=A9=22?=",2]', r'[1,"\"café\"",2]'),
        ("a,b\nx|'',=?utf-8?Q?caf=C3=A9=2C?=", "a,b\nx|'',\"café,\""),
        ("1,=?utf-8?Q?M=C3=BCller=2C_Hans?=,2", '1,"Müller, Hans",2'),
        (r'1,"a \"b\"","=?utf-8?Q?caf=C3=A9=2C?="', r'1,"a \"b\"","café,"'),
        ("To: =?utf-8?Q?M=C3=BCller=2C_Hans?= <a@b.de>,c@d.de", "To: Müller, Hans <a@b.de>,c@d.de"),
        ('He said "=?utf-8?Q?=22caf=C3=A9=22?=", twice', 'He said ""café"", twice'),
        ('s:27:"=?utf-8?Q?=22caf=C3=A9=22?=";', 's:7:""café"";'),
        ("Hello,ĠworldĊAndĠanotherĠline", "Hello, world\nAnd another line"),
    ],
)
def test_only_values_are_quoted(garbled, text):
    assert repair(garbled, unescape=True) == text


@pytest.mark.parametrize("text", TEXTS)
def test_json_in_ascii_stays_valid(text):
    chain = [("utf-16-le", "utf-16-be")]
    [found] = json.loads(repair(json.dumps([swapped(text)]), chain=chain))
    assert found == (text if "C:" in text else swapped(text))
    nested = json.dumps([as_json(encoded_word(f"é{text.strip()}")), "é"])
    assert json.loads(json.loads(repair(nested, unescape=True))[0])["said"] == f"é{text.strip()}"


def test_json_within_a_string_that_cannot_be_read_is_left():
    document = json.dumps([json.dumps(["é", encoded_word('"café"')], ensure_ascii=False)])
    assert repair(document, unescape=True) == document


@pytest.mark.parametrize("document", [*DOCUMENTS, lambda value: json.dumps({"said": value})])
@pytest.mark.parametrize(
    ("garbled", "text"),
    [
        ('open 9â€"5 "daily"', 'open 9–5 "daily"'),
        ("MUÃ'OZ y PEÃ'A en MÃ¡laga", "MUÑOZ y PEÑA en Málaga"),
        ('the "cafÃ©" is open 9â€"5, it\'s "new"', 'the "café" is open 9–5, it\'s "new"'),
        ('"cafÃ©" and \'thÃ©\' or "café"s', '"café" and \'thé\' or "café"s'),
    ],
)
def test_a_straightened_quote_may_be_escaped(document, garbled, text):
    assert repair(document(garbled)) == document(text)


@pytest.mark.parametrize(
    "entities",
    [("&quot;", "&#39;"), ("&#34;", "&apos;"), ("&#x22;", "&#x27;"), ("&QUOT;", "&#039;")],
)
@pytest.mark.parametrize("encoding", ["utf-8", "ascii"])
@pytest.mark.parametrize(
    ("garbled", "text"),
    [
        ('open 9â€"5 "daily"', 'open 9–5 "daily"'),
        ("MUÃ'OZ y PEÃ'A en MÃ¡laga", "MUÑOZ y PEÑA en Málaga"),
        ('Ð"Ð¾Ð¼ Ð½Ð° Ð³Ð¾Ñ€Ðµ', "Дом на горе"),
        ('{"said":"â€œvery goodâ€","by":"JosÃ©"}', '{"said":"“very good”","by":"José"}'),
        ('"CAFÉ" and \'thé\' or "CAFÉ"s, пам\'ять', '"CAFÉ" and \'thé\' or "CAFÉ"s, пам\'ять'),
    ],
)
def test_a_straightened_quote_may_be_an_entity(entities, encoding, garbled, text):
    spelt = garbled.translate(dict(zip(b"\"'", entities, strict=True)))
    repaired = repair(f'<p id="a">{spelt.encode(encoding, "xmlcharrefreplace").decode()}</p>')
    assert html.unescape(repaired) == f'<p id="a">{text}</p>'
    assert [repaired.count(each) for each in entities] == [text.count(each) for each in "\"'"]


def as_xml(value):
    text = html.escape(value, quote=False)
    double, single = text.replace('"', "&quot;"), text.replace("'", "&#39;")
    return f"""<?xml version="1.0"?>
<r a="{double}" b='{single}'><s>{text}</s><t>&#233; &amp; {text}</t><![CDATA[{value}]]></r>
"""


@pytest.mark.parametrize("text", ["Müller & Söhne", 'say "café" <b>', "it's late, isn't it; yes"])
def test_a_value_is_written_as_markup_needs(text):
    assert repair(as_xml(encoded_word(text)), unescape=True) == as_xml(text)
    assert repair(as_xml(swapped(text)), chain=[("utf-16-le", "utf-16-be")]) == as_xml(text)
    for document in (as_json, as_csv):
        garbled, wanted = (document(as_xml(each)) for each in (encoded_word(text), text))
        assert repair(garbled, unescape=True) == wanted


@pytest.mark.parametrize(
    ("garbled", "text"),
    [
        ("From: =?utf-8?Q?M=C3=BCller_=26_Co?= <a@b.c>", "From: Müller & Co <a@b.c>"),
        ("<a@b.c> =?utf-8?Q?M=C3=BCller_=26_Co?= <d@e.f>", "<a@b.c> Müller & Co <d@e.f>"),
        ("<p>OneĠmoreĠline.</p>Ċ<p>AĠ&amp;ĠB</p>", "<p>One more line.</p>\n<p>A &amp; B</p>"),
        (f"<p>{swapped('salt & pepper to taste')}</p>", "<p>salt &amp; pepper to taste</p>"),
        ('id, n\n1, "=?utf-8?Q?=22M=C3=BCller=22?="\n', 'id, n\n1, """Müller"""\n'),
        ('f(1, "=?utf-8?Q?=22M=C3=BCller=22?=", 2)', r'f(1, "\"Müller\"", 2)'),
    ],
)
def test_the_format_is_told_from_the_text(garbled, text):
    assert repair(garbled, unescape=True) == text
