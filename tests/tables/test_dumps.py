"""How dumps are read, without a server."""

import io

import pytest

import ungarble
from ungarble.convert import cells, convert_file
from ungarble.tables import dump as dumps

RUSSIAN = "Вчера вечером мы долго гуляли по городу"
FRENCH = "Le café de la gare est fermé le lundi, même en été"
HEAD = "-- MySQL dump 10.13\n/*!40101 SET NAMES {} */;\n"
TABLE = "CREATE TABLE `t` (`a` text, `b` blob){};\n"
MOVED = " DEFAULT CHARSET=utf8mb4 COLLATE utf8mb4_general_ci"
POSTGRESQL = "--\n-- PostgreSQL database dump\n--\nSET client_encoding = '{}';\n"


@pytest.fixture
def mend(tmp_path):
    def write_and_mend(data, **options):
        (path := tmp_path / "dump").write_bytes(data)
        outcome = convert_file(path, out := io.BytesIO(), edit=ungarble.repair, **options)
        return outcome, out.getvalue()

    return write_and_mend


def garbled(text):
    return text.encode().decode("cp1252")


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_as_an_editor_or_a_shell_saves_it(mend, codec, line_end):
    def dump(options, text):
        rows = f"INSERT INTO `t` VALUES ('{text}','a');\n"
        return (HEAD.format("utf8") + TABLE.format(options) + rows).replace("\n", line_end)

    _, after = mend(dump(" DEFAULT CHARSET=latin1", garbled("Żółć café")).encode(codec))
    assert after.decode("utf-8-sig") == dump(MOVED, "Żółć café")


def test_an_old_dump_gains_the_labels_that_it_lacks(mend):
    head, rows = "# phpMyAdmin MySQL-Dump\n", f"INSERT INTO `t` VALUES ('{RUSSIAN}', '');\n"
    _, after = mend((head + TABLE.format("") + rows).encode("cp1251"))
    assert after.decode() == f"{head}/*!40101 SET NAMES utf8mb4 */;\n{TABLE.format(MOVED)}{rows}"


@pytest.mark.parametrize("size", [2, 14, 100])
def test_the_result_does_not_depend_on_where_it_is_cut(mend, monkeypatch, size):
    monkeypatch.setattr(dumps, "CHUNK", size)
    row = f"('{RUSSIAN}''; \\\\', {{}})"
    mysql = HEAD + TABLE.format(" CHARSET=cp1251") + f"INSERT INTO t VALUES {row},\n{row};\n" * 2
    _, after = mend(mysql.format("cp1251", *["'я'"] * 4).encode("cp1251"))
    assert after.decode() == mysql.format("utf8mb4", *["0xFF"] * 4).replace("''", "\\'")
    copy = POSTGRESQL + f"COPY t (a, b) FROM stdin;\n{RUSSIAN}\t\\N\n\\\\.\t{RUSSIAN}\n\\.\n" * 2
    assert mend(copy.format("WIN1251").encode("cp1251"))[1].decode() == copy.format("UTF8")


def test_a_column_may_mix_encodings(mend):
    rows = [(RUSSIAN, "cp1251"), (FRENCH, "cp1252"), ("Иван Петров", "cp1251"), ("Łódź", "utf-8")]
    start = POSTGRESQL + "CREATE TABLE t (a text);\nCOPY t (a) FROM stdin;\n"
    end = "\\.\nCREATE UNIQUE INDEX i ON public.t USING btree (a);\n"
    data = b"".join(text.encode(codec) + b"\n" for text, codec in rows)
    outcome, after = mend(start.format("SQL_ASCII").encode() + data + end.encode())
    assert after.decode() == start.format("UTF8") + "".join(f"{t}\n" for t, _ in rows) + end
    assert "t (a) may collide" in outcome.notes[0]


def test_escapes_in_json_are_repaired_and_those_in_bytes_are_not(mend):
    start = POSTGRESQL.format("UTF8") + "CREATE TABLE t (a json, b bytea);\nCOPY t FROM stdin;\n"
    old, new = r'"Le caf\\u00c3\\u00a9 noir"', r'"Le caf\\u00e9 noir"'
    assert mend(f"{start}{old}\t{old}\n\\.\n".encode())[1].decode() == f"{start}{new}\t{old}\n\\.\n"


@pytest.mark.parametrize("rest", ["('§", "('§',", "('§'); /* and", "('§'); SELECT 'a"])
def test_a_dump_that_is_cut_short_is_refused(mend, rest):
    text = HEAD.format("cp1251") + f"INSERT INTO `t` VALUES {rest}".replace("§", RUSSIAN)
    outcome, after = mend(text.encode("cp1251"))
    assert (outcome.status, after) == ("failed", b"") and "from line 3" in outcome.reason


def test_binary_values_keep_it_from_any_other_target(mend):
    text = HEAD.format("cp1251") + TABLE.format("") + f"INSERT INTO t VALUES ('{RUSSIAN}', 'я');"
    outcome, after = mend(data := text.encode("cp1251"), to="koi8-r")
    assert (outcome.status, after) == ("skipped", data)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE `t` SET `b`={}, a = '{}';",
        "INSERT INTO t SET b = {}, `a`='{}';",
        "INSERT INTO `t` VALUES ('','') ON DUPLICATE KEY UPDATE b={}, a='{}';",
    ],
)
def test_an_assigned_value_has_the_type_of_its_column(mend, statement):
    table = TABLE.format(" DEFAULT CHARSET=latin1")
    text = HEAD.format("latin1") + table + statement.format("'Привет'", RUSSIAN)
    assigned = statement.format("0x" + "Привет".encode("cp1251").hex().upper(), RUSSIAN)
    expected = HEAD.format("utf8mb4") + TABLE.format(MOVED) + assigned
    assert mend(text.encode("cp1251"))[1].decode() == expected


@pytest.mark.parametrize("table", ["t", "té"])
def test_a_settled_column_is_converted_in_bulk_with_its_exceptions(tmp_path, monkeypatch, table):
    monkeypatch.setattr(dumps, "CHUNK", 2000)
    monkeypatch.setattr(cells, "UNIFORM_AFTER", 20)
    recoded, to_utf8 = [], dumps.to_utf8
    monkeypatch.setattr(dumps, "to_utf8", lambda *given: recoded.append(1) or to_utf8(*given))

    def dump(label, first, options, codec, blob):
        text = RUSSIAN.encode(codec)
        rows = [(b"%s \\'%d\\'\\n" % (text, number), b"'a'") for number in range(400)]
        rows[100] = RUSSIAN.encode(), b"'a'"
        rows[180] = b's:%d:\\"%s\\";' % (len(text), text), b"'a'"
        rows[260] = text, blob
        rows[340] = b" ".join([text] * 5), b"'a'"
        opening = f"INSERT INTO `{table}` VALUES ".encode()
        head = HEAD.format(label) + f"CREATE TABLE `{table}` (`a` {first}, `b` blob){options};\n"
        return head.encode() + b"".join(opening + b"('%s',%s);\n" % row for row in rows)

    old = dump("latin1", "tinytext", " DEFAULT CHARSET=latin1", "cp1251", b"'\xe0\xe1'")
    (path := tmp_path / "dump").write_bytes(old)
    outcome = convert_file(path, out := io.BytesIO())
    assert out.getvalue() == dump("utf8mb4", "text", MOVED, "utf-8", b"0xE0E1")
    assert recoded and [part.cells for part in outcome.parts if part.cells] == [399]
