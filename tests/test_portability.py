"""What Windows does otherwise: open files, pipes, letter case, names and paths.

These need no other program, and start no process, which is slow under Wine.
"""

import gzip
import io
import os
import sqlite3
import tarfile
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

import ungarble
from tests.cli.test_convert_command import LEGACY, RUSSIAN, UTF8, make, tree
from tests.stream.test_files import piped
from tests.tables.test_files import dbf
from ungarble.cli.main import main

pytestmark = pytest.mark.usefixtures("state")
MOJIBAKE = "cafÃ© crÃ¨me"


@pytest.fixture(autouse=True)
def _in_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_zip(path, member="in/a.txt"):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(member, LEGACY)


def write_tar(path):
    with tarfile.open(path, "w:gz") as archive:
        (member := tarfile.TarInfo("in/a.txt")).size = len(LEGACY)
        archive.addfile(member, io.BytesIO(LEGACY))


def write_database(path):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE t AS SELECT CAST(? AS TEXT) AS a", [LEGACY])


def written(data):
    return lambda path: path.write_bytes(data)


WRITERS = {
    "a.txt": written(LEGACY),
    "large.txt": written(LEGACY * 40_000),
    "a.txt.gz": written(gzip.compress(LEGACY)),
    "a.zip": write_zip,
    "a.tar.gz": write_tar,
    "a #1 100%.db": write_database,
    "a.dbf": written(dbf([LEGACY.strip()] * 3, 200)),
    "a.mbox": written(b"From a@example.org Mon Jan  1 00:00:00 2001\nSubject: a\n\n" + LEGACY),
    "a.sql": written(b"-- MySQL dump\nSET NAMES cp1251;\nINSERT INTO t VALUES ('%b');\n" % LEGACY),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("where", ["--in-place", "-o"])
def test_each_kind_of_file_is_closed_in_time_to_be_replaced_and_restored(name, where, tmp_path):
    WRITERS[name](tmp_path / name)
    before = tree(tmp_path)
    assert main(["convert", name, where, *[name] * (where == "-o")]) == 0
    assert tree(tmp_path)[name] != before[name]
    assert (main(["undo"]), tree(tmp_path)) == (0, before)


def test_names_are_repaired_and_restored(tmp_path):
    make(tmp_path, {f"in/{MOJIBAKE}/{MOJIBAKE}.txt": UTF8})
    write_zip(tmp_path / "a.zip", f"{MOJIBAKE}/a.txt")
    before = tree(tmp_path)
    assert main(["repair", "--names", "in", "a.zip", "--apply"]) == 0
    assert sorted(tree(tmp_path)) == ["a.zip", "in/café crème/café crème.txt"]
    with zipfile.ZipFile("a.zip") as archive:
        assert archive.namelist() == ["café crème/a.txt"]
    assert (main(["undo"]), tree(tmp_path)) == (0, before)


@pytest.mark.parametrize("lines", [1, 40_000])
def test_a_pipe_is_not_taken_for_a_file(lines):
    """Windows lets a program seek in one, to no effect. Ctrl-Z and CRLF are only bytes."""
    text = RUSSIAN * lines + "\x1a" + RUSSIAN
    with ungarble.open(piped(text.encode("cp1251")), newline="") as file:
        assert file.read() == text


def test_inputs_whose_names_differ_in_case_lose_nothing_in_one_folder(tmp_path):
    make(tmp_path, {"one/a.txt": LEGACY, "two/A.TXT": LEGACY * 2})
    status = main(["convert", "one/a.txt", "two/A.TXT", "-o", "out"])
    assert (status, sorted(tree(tmp_path / "out").values())) in [(0, [UTF8, UTF8 * 2]), (1, [UTF8])]


def test_the_null_device_is_written_to_and_not_replaced(tmp_path):
    make(tmp_path, {"a.txt": LEGACY})
    assert main(["convert", "a.txt", "-o", os.devnull]) == 0
    assert os.listdir() == ["a.txt"]


@pytest.mark.parametrize("name", ["gone.txt", "gone/a.txt", "*.none"])
@pytest.mark.parametrize("command", ["detect", "convert", "repair", "check"])
def test_a_missing_file_is_reported_in_the_same_words(command, name, capsys):
    assert main([command, name]) != 0
    assert "No such file or directory" in "".join(capsys.readouterr())


def test_a_path_of_over_260_characters(tmp_path):
    deep = Path("\\\\?\\" * (os.name == "nt") + str(tmp_path), *["a long name for a folder"] * 12)
    make(deep, {"a.txt": LEGACY})
    try:
        deep.resolve()
    except OSError:
        pytest.skip("Wine cannot resolve so long a path")
    assert (main(["convert", str(deep), "--in-place"]), tree(deep)) == (0, {"a.txt": UTF8})
    assert (main(["undo"]), tree(deep)) == (0, {"a.txt": LEGACY})


@pytest.mark.skipif(os.name != "nt", reason="only Windows refuses")
def test_a_file_that_is_open_elsewhere_does_not_end_the_run(tmp_path, capsys):
    make(tmp_path, {"a.txt": LEGACY, "b.txt": LEGACY})
    with open("a.txt", "rb"):
        assert main(["convert", "*.txt", "--in-place"]) == 1
    assert "another program has it open" in capsys.readouterr().err
    assert tree(tmp_path) == {"a.txt": LEGACY, "b.txt": UTF8}
    assert (main(["undo"]), tree(tmp_path)) == (0, {"a.txt": LEGACY, "b.txt": LEGACY})
