"""Dump, mend, restore: the text is right afterwards, and every other value is as it was."""

import json
import random

import pytest

import ungarble
from tests.command_line import run
from tests.programs import output
from ungarble.convert import convert_file
from ungarble.tables import schema

RUSSIAN = ["Вчера вечером мы долго гуляли по городу", "Привет, мир", "Иван Петров", "Москва"]
WESTERN = ["José Müller", "Le café est fermé le lundi", 'L\'été à "Zürich" \\ déjà', "São Paulo"]
WIDE = [*WESTERN, "Łukasz Żółć", "Привет, мир", "今日はとても天気が良い", "Merci 😀"]
JAPANESE = ["表示できません。ソフトを確認してください", "予定表", "機能の一覧を表示する"]


def twice(text):
    """As MySQL's latin1 reads its UTF-8."""
    return "".join(bytes([b]).decode("cp1252", "ignore") or chr(b) for b in text.encode())


def serialized(*texts, codec="utf-8"):
    items = (f'i:{n};s:{len(text.encode(codec))}:"{text}";' for n, text in enumerate(texts))
    return f"a:{len(texts)}:{{{''.join(items)}}}"


def stored(data, charset="latin1"):
    return f"_{charset} X'{data.hex()}'"


def mended(tmp_path, dump, command="repair", *flags):
    (path := tmp_path / "dump.sql").write_bytes(dump)
    status, out, err = run(command, str(path), "--in-place", *flags)
    assert status == 0, err
    path.read_bytes().decode()
    mended.said = out + err
    return path.read_bytes()


def texts(server, column, table="t"):
    rows = server.run(f"SELECT hex(CONVERT({column} USING utf8mb4)) FROM {table} ORDER BY id")
    return [bytes.fromhex(row).decode() for row in rows.splitlines()]


def restore(server, dump):
    server.reset()
    said = server.run(dump, charset="latin1")
    assert "Warning" not in said, said


@pytest.mark.parametrize(
    ("true", "codec", "client", "command"),
    [
        (RUSSIAN, "cp1251", "latin1", "convert"),
        (RUSSIAN, "cp1251", "utf8mb4", "repair"),
        (RUSSIAN, "cp1251", "binary", "convert"),
        (JAPANESE, "cp932", "latin1", "convert"),
        (WIDE, "utf-8", "latin1", "convert"),
        (WIDE, "utf-8", "latin1", "repair"),
        (WIDE, "utf-8", "utf8", "repair"),
    ],
)
def test_any_bytes_in_latin1_columns(mariadb, tmp_path, true, codec, client, command):
    mariadb.reset()
    others = "200, POINT(1.5, -2.7), 0xFFE800275C0A, 0xC3A9, '(0x80070005)'"
    rows = ",".join(f"({n}, {stored(t.encode(codec))}, {others})" for n, t in enumerate(true))
    mariadb.run(
        "CREATE TABLE t (id int, a varchar(200) COLLATE latin1_bin UNIQUE, b bit(32), p point,"
        f" c blob, d varbinary(4), e text); INSERT INTO t VALUES {rows};"
        "CREATE TABLE fits (a text); INSERT INTO fits VALUES ('plain')"
    )
    rest = "SELECT b + 0, ST_AsText(p), hex(c), hex(d), e FROM t ORDER BY id"
    before = mariadb.run(rest)
    restore(mariadb, dump := mended(tmp_path, mariadb.dump(client, "--databases"), command))
    assert (texts(mariadb, "a"), mariadb.run(rest)) == (true, before)
    assert "utf8mb4_bin" in mariadb.run("SHOW CREATE TABLE t")
    assert "CHARSET=latin1" in mariadb.run("SHOW CREATE TABLE fits")
    assert b"`d` /*!40100 DEFAULT CHARACTER SET utf8mb4" in dump
    assert "t (a) may get too long" in mended.said and "may collide" in mended.said
    assert mended(tmp_path, dump, command) == dump


@pytest.mark.parametrize("client", ["latin1", "utf8mb4"])
def test_wordpress(mariadb, tmp_path, client):
    mariadb.reset()
    options = [serialized(text, serialized(text, "a\nb")) for text in WIDE]
    options += [json.dumps({"k": text}, ensure_ascii=False) for text in WIDE]
    rows = ",".join(f"({n}, {stored(each.encode())})" for n, each in enumerate(options))
    mariadb.run(
        f"CREATE TABLE wp_options (id int, v longtext); INSERT INTO wp_options VALUES {rows}"
    )
    restore(mariadb, mended(tmp_path, mariadb.dump(client)))
    after = texts(mariadb, "v", "wp_options")
    assert after == options
    code = "foreach (json_decode(fgets(STDIN)) as $v) echo unserialize(unserialize($v)[1])[0], '|';"
    read = output("php", "-r", code, input=json.dumps(after[: len(WIDE)]).encode())
    assert read.decode().split("|")[:-1] == WIDE


@pytest.mark.parametrize(
    ("charset", "codec", "true"),
    [("cp1251", "cp1251", RUSSIAN), ("cp932", "cp932", JAPANESE), ("latin1", "cp1252", WESTERN)],
)
@pytest.mark.parametrize("flags", [(), ("--skip-extended-insert", "--complete-insert")])
def test_a_true_legacy_dump(mariadb, tmp_path, charset, codec, true, flags):
    mariadb.reset(charset)
    values = [(t.encode(codec), serialized(t, codec=codec).encode(codec)) for t in true]
    rows = ",".join(
        f"({n}, {stored(a, charset)}, {stored(b, charset)}, 0x{a.hex()}955C27)"
        for n, (a, b) in enumerate(values)
    )
    mariadb.run(
        f"CREATE TABLE t (id int, a text COMMENT '{true[1]}', b text, c blob);"
        f"INSERT INTO t VALUES {rows}"
    )
    trigger = f"CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW.a = '{true[0]}'"
    mariadb.run(trigger.encode(codec), charset=charset)
    blobs = mariadb.run("SELECT hex(c) FROM t")
    restore(mariadb, mended(tmp_path, mariadb.dump(charset, *flags), "convert"))
    assert (texts(mariadb, "a"), texts(mariadb, "b")) == (true, list(map(serialized, true)))
    assert mariadb.run("SELECT hex(c) FROM t") == blobs
    assert true[1] in mariadb.run("SHOW CREATE TABLE t")
    mariadb.run("INSERT INTO t (id) VALUES (99)")
    assert texts(mariadb, "a")[-1] == true[0]


@pytest.mark.parametrize("client", ["cp1251", "utf8mb4"])
def test_rows_without_their_table(mariadb, tmp_path, client):
    mariadb.reset("cp1251")
    rows = ",".join(f"({n}, '{t}', 'ж', 0xFFE8, 200, POINT(1.7, 2))" for n, t in enumerate(RUSSIAN))
    mariadb.run("CREATE TABLE t (id int, a text, s text, b blob, c bit(32), p point)")
    mariadb.run(f"INSERT INTO t VALUES {rows}")
    before = mariadb.run(query := "SELECT a, s, hex(b), c + 0, ST_AsText(p) FROM t")
    dump = mended(tmp_path, mariadb.dump(client, "--no-create-info"), "convert")
    mariadb.run(b"TRUNCATE t;\n" + dump)
    assert mariadb.run(query) == before and RUSSIAN[0].encode() in dump


@pytest.mark.parametrize(
    ("charset", "codec", "text"),
    [("cp1251", "cp1251", RUSSIAN[0]), ("gbk", "gbk", "昨天晚上我们在城里散步了很久")],
    ids=["readable", "hex"],
)
def test_a_blob_of_plain_text_without_its_table(mariadb, tmp_path, charset, codec, text):
    mariadb.reset(charset)
    mariadb.run("CREATE TABLE t (a text, b blob)")
    mariadb.run(f"INSERT INTO t VALUES ('{text}', 0x{text.encode(codec).hex()})")
    dump = mended(tmp_path, mariadb.dump(charset, "--no-create-info"), "convert")
    mariadb.run(b"TRUNCATE t;\n" + dump)
    assert mariadb.run("SELECT a, hex(b) FROM t").split("\t") == [
        text,
        text.encode(codec).hex().upper() + "\n",
    ]


def test_the_server_writes_these_charsets_as_python_does(mariadb):
    for label in schema.WRITTEN_ALIKE:
        codec = schema.LEGACY_CHARSETS[label]
        text = bytes(range(128, 256)).decode(codec, "ignore")
        written = mariadb.run(
            f"SELECT hex(CONVERT(_utf8mb4 0x{text.encode().hex()} USING {label}))"
        )
        assert bytes.fromhex(written) == text.encode(codec), label


TOO_SHORT = pytest.mark.xfail(reason="repair does not see mojibake in words of one or two letters")


@pytest.mark.parametrize(
    ("client", "long"),
    [
        ("latin1", "я и ты " * 30),
        pytest.param("utf8mb4", "я и ты " * 30, marks=TOO_SHORT),
        ("utf8mb4", f"{RUSSIAN[0]}. " * 5),
    ],
    ids=["bytes", "short words", "mojibake"],
)
def test_keys_labels_and_long_values(mariadb, tmp_path, client, long):
    mariadb.reset()
    city = twice("Łódź Główna")
    mariadb.run(
        f"CREATE TABLE p (id varchar(40) PRIMARY KEY, n text, e enum('a', '{city}'), s tinytext);"
        "CREATE TABLE c (id varchar(40), FOREIGN KEY (id) REFERENCES p (id));"
        f"INSERT INTO p VALUES ('k', '{city}', '{city}', {stored(long.encode('cp1251'))});"
        "INSERT INTO c VALUES ('k')"
    )
    restore(mariadb, mended(tmp_path, mariadb.dump(client)))
    assert (
        mariadb.run("SELECT n, e, s FROM p JOIN c USING (id)") == "Łódź Główna\t" * 2 + f"{long}\n"
    )


def test_introducers_and_a_script_as_phpmyadmin_writes_it(mariadb, tmp_path):
    dump = (
        "-- phpMyAdmin SQL Dump\r\n\r\n/*!40101 SET NAMES utf8 */;\r\n"
        "CREATE TABLE `t` (\r\n  `id` int(11) NOT NULL,\r\n  `a` varchar(255) DEFAULT NULL\r\n)"
        " ENGINE=MyISAM DEFAULT CHARSET=utf8;\r\n-- it's the rows\r\n"
        f"INSERT INTO `t` (`a`, `id`) VALUES\r\n('{twice('Merci 😀')}', 1), -- it's one\r\n"
        f'("{twice("Łukasz")} d\'Arc", 2);\r\n'
    ).encode() + f"INSERT INTO t VALUES (3, _cp1251'{RUSSIAN[0]}');\r\n".encode("cp1251")
    restore(mariadb, mended(tmp_path, dump))
    assert texts(mariadb, "a") == ["Merci 😀", "Łukasz d'Arc", RUSSIAN[0]]


def test_random_schemas_and_values(mariadb, tmp_path):
    rng, expected = random.Random(25), {}
    noise = [
        "",
        "'",
        "\\",
        '"',
        "\n",
        "),(",
        ";\n",
        "\0",
        "/*",
        "-- ",
        "\\'",
        "`",
        "SET NAMES koi8r;",
    ]
    mariadb.reset()
    script = []
    for table in range(20):
        kinds = rng.choices(["text", "varchar(200)", "blob", "bit(24)", "int"], k=rng.randint(1, 6))
        names = [
            f"`{rng.choice(['key', 'a, b', 'x(', 'charset latin1', 'c'])}{n}`" for n in range(6)
        ]
        columns = ", ".join(f"{name} {kind}" for name, kind in zip(names, kinds, strict=False))
        script.append(f"CREATE TABLE t{table} (id int, {columns});")
        true, codec = rng.choice([(RUSSIAN, "cp1251"), (WIDE, "utf-8"), (JAPANESE, "cp932")])
        rows = expected[table] = []
        for number in range(rng.randint(4, 12)):
            given, wanted = [], []
            for kind in kinds:
                if kind in ("int", "bit(24)"):
                    value = rng.randrange(1 << 24)
                    given.append(str(value)), wanted.append(f"{value:X}")
                elif number > 2 and rng.random() < 0.2:
                    given.append("NULL"), wanted.append("NULL")
                elif kind == "blob":
                    data = rng.randbytes(rng.randint(0, 30))
                    given.append(f"X'{data.hex()}'"), wanted.append(data.hex().upper())
                else:
                    text = " ".join(
                        [true[number % len(true)], *rng.choices(noise[:7] + noise[8:], k=2)]
                    )
                    given.append(stored(text.encode(codec)))
                    wanted.append(text.encode().hex().upper())
            script.append(f"INSERT INTO t{table} VALUES ({number}, {', '.join(given)});")
            rows.append("\t".join(wanted))
        shown = (
            f"hex(CONVERT({n} USING utf8mb4))" if kind[0] in "tv" else f"hex({n})"
            for n, kind in zip(names, kinds, strict=False)
        )
        rows.append(f"SELECT {', '.join(shown)} FROM t{table} ORDER BY id;")
    mariadb.run("\n".join(script))
    queries = "\n".join(rows.pop() for rows in expected.values())
    for dump in [mariadb.dump("latin1"), mariadb.dump("latin1", "--skip-opt", "-c", "--hex-blob")]:
        restore(mariadb, mended(tmp_path, dump, "convert"))
        assert mariadb.run(queries).splitlines() == [r for rows in expected.values() for r in rows]


def fill_sql_ascii(postgresql):
    postgresql.reset("SQL_ASCII")
    values = [text.encode("cp1251") for text in RUSSIAN] + [text.encode() for text in WIDE]
    values += [twice("Le café est fermé").encode(), b"SET NAMES cp1251;\t\\.\n" + values[0]]
    rows = b",".join(
        b"('%s', %d, '\\xffe8')" % (value.replace(b"'", b"''"), n) for n, value in enumerate(values)
    )
    function = f"CREATE FUNCTION f() RETURNS text LANGUAGE sql AS $x$ SELECT '{RUSSIAN[0]};' $x$;"
    postgresql.run(
        b"SET client_encoding = SQL_ASCII; CREATE TABLE t (a text, id int, b bytea);"
        b"CREATE TABLE empty (a text); INSERT INTO t VALUES %s;%s"
        % (rows, function.encode("cp1251"))
    )
    return [*RUSSIAN, *WIDE, "Le café est fermé", "SET NAMES cp1251;\t\\.\n" + RUSSIAN[0]]


def check_restored(postgresql, true):
    assert json.loads(postgresql.run("SELECT json_agg(a ORDER BY id) FROM t")) == true
    said = postgresql.run("SELECT DISTINCT b, f() FROM t; SHOW server_encoding")
    assert said == f"\\xffe8|{RUSSIAN[0]};\nUTF8\n"


@pytest.mark.parametrize("flags", [(), ("--column-inserts",)])
def test_a_mixed_sql_ascii_database(postgresql, tmp_path, flags):
    true = fill_sql_ascii(postgresql)
    dump = mended(tmp_path, postgresql.dump("--create", "--clean", "-E", "SQL_ASCII", *flags))
    postgresql.run(dump, "postgres")
    check_restored(postgresql, true)


@pytest.mark.parametrize("flags", [(), ("-Z0", "--inserts")])
def test_a_folder_of_pg_dump(postgresql, tmp_path, flags):
    true, folder = fill_sql_ascii(postgresql), tmp_path / "folder"
    postgresql.run("SELECT lo_from_bytea(77, '\\xcff0e8e2e5f22c20ece8f020e820e2f1e5')")
    postgresql.dump("-Fd", "--no-sync", "-f", folder, "-E", "SQL_ASCII", *flags)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    status, _, err = run("repair", str(folder / "toc.dat"), "--in-place")
    assert status == 1 and "whole folder" in err
    assert run("repair", str(folder), "--in-place", "--inside")[0] == 0
    postgresql.reset()
    output("pg_restore", *postgresql.client, "-e", "-d", "d", folder)
    check_restored(postgresql, true)
    assert postgresql.run("SELECT lo_get(77)").startswith("\\xcff0e8e2e5f2")
    assert run("undo", cwd=tmp_path)[0] == 0
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize(("client", "true"), [("WIN1251", RUSSIAN), ("SJIS", JAPANESE)])
def test_a_true_legacy_dump_of_postgresql(postgresql, tmp_path, client, true):
    postgresql.reset()
    rows = ",".join(f"('{text}\\')" for text in true)
    table = f'"{true[1]}"'
    postgresql.run(f"CREATE TABLE {table} (a text); INSERT INTO {table} VALUES {rows}")
    (path := tmp_path / "dump").write_bytes(postgresql.dump("--clean", "-E", client))
    assert convert_file(path).status == "converted"
    postgresql.run(path.read_bytes())
    assert postgresql.run(f"TABLE {table}").splitlines() == [f"{text}\\" for text in true]
    path.write_bytes(postgresql.dump("-Fc"))
    assert "pg_restore -f" in convert_file(path, edit=ungarble.repair).reason
