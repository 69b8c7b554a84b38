import json
import os
import random
import re
import sys

import pytest

from tests.command_line import run
from tests.mojibake.garbling import misread
from ungarble.convert import writing

TEXT = "id;note\r\n1;Вчера мы долго гуляли по городу\r\n2;ok\r\n"
GARBLED = misread(TEXT, "cp1251", "cp1252")
CHAIN = "windows-1251 read as windows-1252"
FOLDER, FILE = "项目资料", "会议记录和工作计划.txt"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "bad.csv").write_bytes(GARBLED.encode("utf-8-sig"))
    (tmp_path / "good.csv").write_bytes(TEXT.encode())
    (tmp_path / "legacy.csv").write_bytes(TEXT.encode("cp1251"))
    (tmp_path / "photo.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)))
    return tmp_path


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_a_string():
    status, out, err = run("repair", "--text", "cafÃ© crÃ¨me")
    assert (status, out.strip()) == (0, "café crème")
    assert "UTF-8 read as windows-1252" in err


def test_a_string_that_is_lost_as_json():
    status, out, _ = run("repair", "--json", "--text", "锟斤拷锟斤拷")
    assert (status, json.loads(out)["recoverable"]) == (1, False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_standard_input(encoding):
    status, out, err = run("repair", stdin=GARBLED.encode(encoding))
    assert (status, out) == (0, TEXT)
    assert CHAIN in err


def test_in_place_touches_only_what_is_garbled_and_keeps_it(folder):
    before = contents(folder)
    status, _, err = run("repair", ".", "--in-place", cwd=folder)
    assert status == 0
    changes = {"bad.csv": TEXT.encode("utf-8-sig")}
    assert contents(folder) == before | changes
    assert "4 files: 2 clean, 1 repaired, 1 skipped." in err


def test_output_to_a_file_and_a_missing_input(folder):
    status, _, err = run("repair", "gone.csv", "bad.csv", "-o", "out", cwd=folder)
    assert status == 1
    assert "gone.csv: not repaired: No such file" in err
    assert (folder / "out" / "bad.csv").read_bytes() == TEXT.encode("utf-8-sig")


def test_a_diff_writes_nothing(folder):
    before = contents(folder)
    status, out, _ = run("repair", ".", "--diff", cwd=folder)
    assert (status, contents(folder)) == (0, before)
    changed = ["@@ -2 +2 @@", f"-{GARBLED.splitlines()[1]}", f"+{TEXT.splitlines()[1]}"]
    assert [line for line in out.splitlines() if line][2:] == changed


def test_json_has_the_diagnosis_and_the_text(folder):
    _, out, _ = run("repair", "bad.csv", "good.csv", "--json", cwd=folder)
    rows = [(row["status"], row["chain"], row["text"]) for row in map(json.loads, out.splitlines())]
    assert rows == [("repaired", CHAIN, TEXT), ("clean", None, TEXT)]


@pytest.mark.parametrize(
    "flags", ["--text a file", "--apply file", "--names", "--names . --in-place", "--diff -o x f"]
)
def test_flags_that_do_not_go_together(flags):
    status, _, err = run("repair", *flags.split())
    assert status == 2
    assert "ungarble repair --help" in err


def test_names_are_planned_then_applied(tmp_path):
    inner = tmp_path / misread(FOLDER, "gbk", "cp437")
    inner.mkdir()
    (inner / misread(FILE, "gbk", "cp437")).write_bytes(b"1")
    (tmp_path / "Résumé.txt").write_bytes(b"2")
    before = contents(tmp_path)
    status, out, err = run("repair", "--names", ".", cwd=tmp_path)
    assert (status, contents(tmp_path)) == (0, before)
    assert FILE in out
    assert "add --apply" in err
    assert run("repair", "--names", ".", "--apply", cwd=tmp_path)[0] == 0
    assert contents(tmp_path) == {f"{FOLDER}/{FILE}": b"1", "Résumé.txt": b"2"}


def test_a_name_is_never_taken_from_another_file(tmp_path):
    for number, name in enumerate(["café crème", "cafÃ© crÃ¨me", "trÃ¨s Ã©tÃ©", "tr√®s √©t√©"]):
        (tmp_path / name).write_text(str(number))
    status, _, err = run("repair", "--names", ".", "--apply", cwd=tmp_path)
    assert (status, err.count("is taken")) == (1, 2)
    assert sorted(contents(tmp_path).values()) == [b"0", b"1", b"2", b"3"]
    assert (tmp_path / "café crème").read_text() == "0"


@pytest.mark.parametrize("make", [os.mkdir, lambda path: open(path, "x").close()])
def test_renaming_refuses_what_appeared_after_the_plan(tmp_path, make):
    make(tmp_path / "old")
    make(tmp_path / "new")
    with pytest.raises(FileExistsError):
        writing.rename(str(tmp_path / "old"), str(tmp_path / "new"))
    assert sorted(os.listdir(tmp_path)) == ["new", "old"]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a name is always Unicode")
def test_names_in_raw_legacy_bytes(tmp_path):
    (tmp_path / os.fsdecode(FILE.encode("gbk"))).write_bytes(b"1")
    assert run("repair", "--names", ".", "--apply", cwd=tmp_path)[0] == 0
    assert contents(tmp_path) == {FILE: b"1"}


def test_hints_describe_the_true_text(tmp_path):
    assert run("repair", "--text", "Rîga", "--language", "lv")[1].strip() == "Rīga"
    (tmp_path / "a.txt").write_text("Rîga", "utf-8")
    assert run("repair", "a.txt", "--language", "lv", cwd=tmp_path)[:2] == (0, "Rīga")
    (tmp_path / "a.txt").write_text("ÀîÄÈ", "utf-8")
    assert run("repair", "a.txt", "--encodings", "gbk", cwd=tmp_path)[:2] == (0, "李娜")


@pytest.mark.parametrize("table", ["", "CREATE TABLE `t` (`name` text, `id` binary(16));\n"])
def test_raw_bytes_in_a_sql_dump_are_never_recoded(tmp_path, table):
    rng = random.Random(0)
    rows = (
        "INSERT INTO `t` VALUES ('JosÃ© MÃ¼ller','".encode()
        + bytes(rng.choices(range(0x60, 0x100), k=16))
        + b"');\n"
        for _ in range(9)
    )
    (tmp_path / "dump.sql").write_bytes(dump := table.encode() + b"".join(rows))
    err = run("repair", "dump.sql", "--in-place", cwd=tmp_path)[2]
    if table:
        as_hex = re.sub(
            rb"'([`-\xff]{16})'", lambda raw: b"0x" + raw[1].hex().upper().encode(), dump
        )
        assert contents(tmp_path) == {
            "dump.sql": as_hex.replace("Ã©".encode(), "é".encode()).replace(
                "Ã¼".encode(), "ü".encode()
            )
        }
    else:
        assert contents(tmp_path) == {"dump.sql": dump} and "not repaired" in err


def test_a_dump_with_a_few_raw_bytes_is_refused(tmp_path):
    row = "INSERT INTO t VALUES ('Le cafÃ© est fermÃ© le lundi','".encode()
    (tmp_path / "dump.sql").write_bytes(dump := (row + b"');\n") * 50 + row + b"a\xe9b');\n")
    status, _, err = run("repair", "dump.sql", "--in-place", cwd=tmp_path)
    assert (status, contents(tmp_path)) == (1, {"dump.sql": dump})
    assert "may be binary data" in err


def test_a_known_chain_and_escapes(tmp_path):
    assert run("repair", "--text", "Îò", "--chain", "cp1251:latin1")[:2] == (0, "От\n")
    (path := tmp_path / "log.txt").write_text("GET /s?q=%BB%F0%B3%B5%C6%B1%B2%E9%D1%AF\n")
    assert run("repair", str(path), "--unescape", "--in-place", "--no-backup")[0] == 0
    assert path.read_text("utf-8") == "GET /s?q=火车票查询\n"


@pytest.mark.parametrize(
    ("chain", "message"), [("gbk", "ACTUAL:READ_AS"), ("gbk:elvish", "elvish")]
)
def test_a_bad_chain(chain, message):
    status, _, err = run("repair", "--text", "x", "--chain", chain)
    assert status == 2
    assert message in err
