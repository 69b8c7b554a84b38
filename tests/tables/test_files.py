"""Tables in files, read back by the programs that they are for."""

import json
import random
import re
import sqlite3
import struct
import sys
import zipfile
from contextlib import closing

import openpyxl
import pytest

import ungarble
from tests.command_line import run
from tests.programs import output
from ungarble.convert import convert_file

RUSSIAN = ["Вчера вечером мы долго гуляли по городу", "Привет, мир", "Иван Петров", "Москва"]
TRUE = ["José Müller", "Le café est fermé <le lundi> & après", "Malmö", "São Paulo"]
GARBLED = [text.encode().decode("cp1252") if text != "Malmö" else text for text in TRUE]


def database(path, script, *rows):
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(script)
        for row in rows:
            db.execute(f"INSERT INTO t VALUES ({', '.join(['CAST(? AS TEXT)'] * len(row))})", row)
    return path


def query(path, sql):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(sql).fetchall()


def test_sqlite(tmp_path):
    script = """PRAGMA journal_mode = WAL; PRAGMA user_version = 7;
    CREATE TABLE t (a PRIMARY KEY, "c") WITHOUT ROWID; CREATE TABLE log (b);
    INSERT INTO log VALUES (x'c383c2a9ff'); CREATE VIRTUAL TABLE f USING fts5(a);
    CREATE TRIGGER i AFTER INSERT ON t BEGIN INSERT INTO f VALUES (new.c); END;
    CREATE TRIGGER u AFTER UPDATE ON t BEGIN INSERT INTO log VALUES ('updated'); END;"""
    rows = zip((text.encode("cp1251") for text in RUSSIAN), GARBLED, strict=True)
    before = (path := database(tmp_path / "a.db", script, *rows)).read_bytes()
    status, out, _ = run("check", "a.db", "--json", cwd=tmp_path)
    found = {each["input"]: each["code"] for each in map(json.loads, out.splitlines())}
    assert (status, found["a.db!t.a"], found["a.db!t.c"]) == (1, "encoding", "mojibake")
    shown = run("repair", "a.db", "--diff", cwd=tmp_path)[1]
    assert "a.db!t.c: UTF-8 read as windows-1252: 3 cells\n" in shown and "+São Paulo\n" in shown
    assert run("repair", "a.db", "--in-place", cwd=tmp_path)[0] == 0
    assert [each.name for each in tmp_path.iterdir()] == ["a.db"]
    assert set(query(path, "SELECT * FROM t")) == set(zip(RUSSIAN, TRUE, strict=True))
    assert query(path, "SELECT a FROM f WHERE f MATCH 'Müller'") == [(TRUE[0],)]
    assert query(path, "SELECT * FROM log") == [(b"\xc3\x83\xc2\xa9\xff",)]
    assert query(path, "SELECT count(*) FROM sqlite_master WHERE type = 'trigger'") == [(2,)]
    assert query(path, "SELECT * FROM pragma_journal_mode, pragma_user_version") == [("wal", 7)]
    assert run("check", "a.db", cwd=tmp_path)[0] == 0
    assert run("undo", cwd=tmp_path)[0] == 0 and path.read_bytes() == before


def test_sqlite_in_utf16(tmp_path):
    script = "PRAGMA encoding = 'UTF-16'; CREATE TABLE t (a)"
    path = database(tmp_path / "a.db", script, *zip(GARBLED))
    assert convert_file(path, edit=ungarble.repair).repaired
    assert query(path, "SELECT a FROM t") == list(zip(TRUE))


def test_a_collision_loses_no_row(tmp_path):
    script = "CREATE TABLE t (a UNIQUE ON CONFLICT REPLACE)"
    before = (path := database(tmp_path / "a.db", script, GARBLED[:1], TRUE[:1])).read_bytes()
    status, _, err = run("repair", str(path), "--in-place")
    assert (status, path.read_bytes()) == (1, before) and "UNIQUE" in err


@pytest.mark.parametrize("mode", ["WAL", "DELETE"])
def test_a_database_in_use_is_refused(tmp_path, mode):
    script = f"PRAGMA journal_mode = {mode}; CREATE TABLE t (a)"
    path = database(tmp_path / "a.db", script, *zip(GARBLED))
    with closing(sqlite3.connect(path)) as db:
        db.execute("INSERT INTO t VALUES ('new')")
        assert run("repair", str(path), "--in-place")[0] == 1
        db.commit()
    assert query(path, "SELECT a FROM t") == list(zip([*GARBLED, "new"]))


def test_the_dump_of_sqlite(tmp_path):
    old, new = (f's:{len(t.encode()) + 3}:"{t}\r\n\'";' for t in (GARBLED[0], TRUE[0]))
    path = database(tmp_path / "a.db", "CREATE TABLE t (a, b)", (old, RUSSIAN[0].encode("cp1251")))
    (dump := tmp_path / "dump").write_bytes(output("sqlite3", path, ".dump"))
    assert run("repair", str(dump), "--in-place")[0] == 0
    output("sqlite3", "-bail", tmp_path / "b.db", input=dump.read_bytes())
    assert query(tmp_path / "b.db", "SELECT * FROM t") == [(new, RUSSIAN[0])]


def shapefile(folder, encoding="CP1251", name="Имя"):
    point = {"type": "Point", "coordinates": [1.5, 2]}
    features = [
        {"type": "Feature", "geometry": point, "properties": {name: text, "n": number}}
        for number, text in enumerate([*RUSSIAN, "я" * 80])
    ]
    source = json.dumps({"type": "FeatureCollection", "features": features}).encode()
    output("ogr2ogr", folder / "a.shp", "/vsistdin/", "-lco", f"ENCODING={encoding}", input=source)
    return features


@pytest.mark.parametrize("has_label", [True, False])
def test_a_shapefile(tmp_path, has_label):
    features = shapefile(tmp_path)
    if not has_label:
        (tmp_path / "a.cpg").unlink()
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert run("detect", "a.dbf", cwd=tmp_path)[1].split("\t")[1] == "cp1251"
    assert "--inside" in run("convert", ".", "--in-place", cwd=tmp_path)[2]
    assert run("convert", ".", "--in-place", "--inside", cwd=tmp_path)[0] == 0
    assert (tmp_path / "a.cpg").read_text() == "UTF-8"
    read = json.loads(output("ogr2ogr", "-f", "GeoJSON", "/vsistdout/", tmp_path / "a.shp"))
    assert read["features"] == features
    assert run("undo", cwd=tmp_path)[0] == 0
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def dbf(cells, width):
    head = struct.pack("<B3xIHH20x", 3, len(cells), 65, width + 1)
    field = b"NAME".ljust(11, b"\0") + struct.pack("<c4xB15x", b"C", width)
    return head + field + b"\r" + b"".join(b" " + cell.ljust(width) for cell in cells) + b"\x1a"


def test_a_cell_that_outgrows_dbf_is_not_cut(tmp_path):
    (path := tmp_path / "a.dbf").write_bytes(data := dbf([RUSSIAN[0].encode("cp866") * 6], 254))
    assert "needs 432 bytes" in convert_file(path).reason
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [data]


def workbook(path):
    book = openpyxl.Workbook()
    book.active.title = "People"
    for number, text in enumerate(GARBLED):
        book.active.append([number + 0.5, None, text, f"=A{number + 1}*2"])
    book.save(path)


def office(folder, kind, *paths):
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    output("soffice", profile, "--headless", "--convert-to", kind, "--outdir", folder, *paths)


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_spreadsheets(tmp_path):
    workbook(xlsx := tmp_path / "a.xlsx")
    office(tmp_path, "ods", xlsx)
    ods = (tmp_path / "a.ods").rename(tmp_path / "b.ods")
    for path in (xlsx, ods):
        before = members(path)
        assert f"{path}!People.C: UTF-8 read as" in run("repair", str(path), "--dry-run")[1]
        assert run("repair", str(path), "--in-place")[0] == 0
        after = members(path)
        assert list(after) == list(before) and sum(after[n] != before[n] for n in before) == 1
    rows = list(openpyxl.load_workbook(xlsx).active.values)
    assert rows == [(n + 0.5, None, text, f"=A{n + 1}*2") for n, text in enumerate(TRUE)]
    office(tmp_path, "csv:Text - txt - csv (StarCalc):9,,76", xlsx, ods)
    for name in ("a.csv", "b.csv"):
        lines = (tmp_path / name).read_text().splitlines()
        assert [line.split("\t")[2] for line in lines] == TRUE


def arrow():
    pytest.importorskip("pyarrow.parquet")
    return sys.modules["pyarrow"]


def parquet_table(texts, legacy):
    pyarrow = arrow()
    columns = {
        "text": [*texts, None],
        "legacy": pyarrow.array([*legacy, None]).view("string"),
        "kind": pyarrow.array([*texts, TRUE[0]]).dictionary_encode(),
        "nested": [[{"a": text, "n": 1}, None] for text in texts] + [None],
        "pairs": pyarrow.array([[("k", t)] for t in texts] + [None], pyarrow.map_("str", "str")),
        "bytes": [b"\xff\xc3\x83\xc2\xa9"] * 5,
        "time": pyarrow.array(range(5), "timestamp[ns]"),
    }
    return pyarrow.table(columns, metadata={"by": "a test"})


def test_parquet(tmp_path):
    pyarrow = arrow()
    table = parquet_table(GARBLED, [text.encode("cp1251") for text in RUSSIAN])
    pyarrow.parquet.write_table(table, path := tmp_path / "a.parquet", 3, compression="zstd")
    schema = pyarrow.parquet.read_schema(path)
    assert run("repair", str(path), "--in-place")[0] == 0
    after = pyarrow.parquet.ParquetFile(path)
    true = parquet_table(TRUE, [text.encode() for text in RUSSIAN])
    assert after.read().drop("time").to_pydict() == true.drop("time").to_pydict()
    assert after.read()["time"] == true["time"]
    assert after.schema_arrow.equals(schema, check_metadata=True)
    assert (after.num_row_groups, after.metadata.row_group(0).column(0).compression) == (2, "ZSTD")


def test_a_short_column_follows_the_others(tmp_path):
    rows = [("ж".encode("cp1251"), text.encode("cp1251")) for text in RUSSIAN]
    assert convert_file(path := database(tmp_path / "a.db", "CREATE TABLE t (a, b)", *rows)).ok
    assert query(path, "SELECT * FROM t") == [("ж", text) for text in RUSSIAN]


def test_a_doubtful_column_leaves_the_file(tmp_path):
    before = (path := database(tmp_path / "a.db", "CREATE TABLE t (a)", [b"\xe6"])).read_bytes()
    status, _, err = run("convert", str(path), "--in-place")
    assert (status, path.read_bytes()) == (1, before) and "a.db!t.a" in err
    assert run("convert", str(path), "--in-place", "-f", "cp1251")[0] == 0
    assert query(path, "SELECT a FROM t") == [("ж",)]


@pytest.mark.parametrize("name", ["a.db", "a.dbf", "a.xlsx", "a.parquet"])
def test_damage_ends_in_an_outcome_or_an_error(tmp_path, name):
    rng, path = random.Random(0), tmp_path / name
    if name == "a.db":
        database(path, "PRAGMA page_size = 512; CREATE TABLE t (a UNIQUE)", *zip(GARBLED))
    elif name == "a.dbf":
        path.write_bytes(dbf([text.encode("cp1251") for text in RUSSIAN], 40))
    elif name == "a.xlsx":
        workbook(path)
    else:
        arrow().parquet.write_table(arrow().table({"a": GARBLED}), path)
    whole, refused = path.read_bytes(), 0
    for _ in range(60):
        data = bytearray(whole[: rng.choice([len(whole), rng.randrange(len(whole))])])
        for _ in range(3 if data else 0):
            data[rng.randrange(len(data))] = rng.randrange(256)
        path.write_bytes(data)
        try:
            convert_file(path, edit=ungarble.repair, backup=False)
        except OSError:
            refused += 1
            assert path.read_bytes() == data
    assert refused


def test_formulas_follow_the_cells_that_they_name(tmp_path):
    def rows(heading, name):
        return [(heading, "n"), (name, f'=COUNTIF(T[{heading}],"{name}")')]

    book = openpyxl.Workbook()
    for row in rows(GARBLED[3], GARBLED[0]):
        book.active.append(row)
    book.active.add_table(openpyxl.worksheet.table.Table(displayName="T", ref="A1:B2"))
    book.save(path := tmp_path / "a.xlsx")
    assert convert_file(path, edit=ungarble.repair).status == "converted"
    assert list(openpyxl.load_workbook(path).active.values) == rows(TRUE[3], TRUE[0])


ESCAPED = {
    "Le caf&Atilde;&copy; est ferm&Atilde;&copy;": "Le caf&eacute; est ferm&eacute;",
    "Jos&#195;&#169; M&#195;&#188;ller": "Jos&#233; M&#252;ller",
    "/caf%C3%83%C2%A9": "/caf%C3%A9",
    "caf&eacute; & <b>100%</b>": "caf&eacute; & <b>100%</b>",
}
ON_REQUEST = ["Gr%C3%BC%C3%9Fe", "Gr=C3=BC=C3=9Fe", "Gr<c3><bc><c3><9f>e", r"Gr\303\274\303\237e"]
ON_REQUEST += [r"Gr\xc3\xbc\xc3\x9fe", "=?utf-8?B?R3LDvMOfZQ==?="]


def in_sqlite(folder, cells):
    path = database(folder / "a.db", "CREATE TABLE t (a)", *zip(cells))
    return path, lambda: [cell for (cell,) in query(path, "SELECT a FROM t")]


def in_workbook(folder, cells):
    book, path = openpyxl.Workbook(), folder / "a.xlsx"
    for row, cell in enumerate(cells, 1):
        book.active.cell(row, 1, cell).data_type = "s"
    book.save(path)
    return path, lambda: [cell for (cell,) in openpyxl.load_workbook(path).active.values]


def in_dump(head, row, end=""):
    def make(folder, cells):
        rows = (row.format(cell.replace("\\", "\\\\")) for cell in cells)
        (path := folder / "a.sql").write_bytes((head + "".join(rows) + end).encode())
        pattern = "(?m)^" + re.escape(row).replace(r"\{\}", "(.*)")
        return path, lambda: [
            cell.replace("\\\\", "\\") for cell in re.findall(pattern, path.read_text("utf-8"))
        ]

    return make


NUKE = "# phpMyAdmin MySQL-Dump\nCREATE TABLE t (id int(11), a text) TYPE=MyISAM;\n"
COPY = "--\n-- PostgreSQL database dump\n--\nCOPY t (id, a) FROM stdin;\n"
HOLDERS = [
    in_sqlite,
    in_workbook,
    in_dump(NUKE, "INSERT INTO t VALUES (1, '{}');\n"),
    in_dump(NUKE, "UPDATE t SET a = '{}';\n"),
    in_dump(COPY, "1\t{}\n", "\\.\n"),
]


@pytest.mark.parametrize("holder", HOLDERS)
def test_cells_in_ascii_are_repaired_as_a_column_is(tmp_path, holder):
    path, read = holder(tmp_path, [*ESCAPED, *ON_REQUEST])
    _, out, err = run("repair", str(path), "--diff")
    assert "+Le caf&eacute; est" in out and "UTF-8 read as windows-1252" in err
    assert run("repair", str(path), "--in-place")[0] == 0
    assert read() == [*ESCAPED.values(), *ON_REQUEST]
    assert run("repair", str(path), "--in-place", "--unescape")[0] == 0
    assert read()[len(ESCAPED) :] == ["Grüße"] * len(ON_REQUEST)


def test_a_diff_shows_only_what_would_be_done_in_place(tmp_path):
    row = "INSERT INTO t VALUES (1, '{}');\n"
    legacy = NUKE + row.format("Le café de la gare est fermé, même en été")
    (path := tmp_path / "a.sql").write_bytes(legacy.encode("cp1252"))
    _, out, err = run("repair", str(path), "--diff")
    assert not out and "No mojibake found" in err
    path.write_bytes((legacy + "".join(map(row.format, ESCAPED))).encode("cp1252"))
    assert run("repair", str(path), "--in-place")[0] == 0
    rows = path.read_text("utf-8").splitlines(keepends=True)[-len(ESCAPED) - 1 :]
    assert rows == [legacy.removeprefix(NUKE), *map(row.format, ESCAPED.values())]
