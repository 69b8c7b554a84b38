"""`repair --names`, on folders and on zip archives."""

import json
import os
import random
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.command_line import run
from ungarble.convert import renaming, writing

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="elsewhere a name is always Unicode"
)

CHINESE = ["图片.jpg", "会议记录.txt", "工作计划.doc", "项目资料.zip"]
RUSSIAN = ["Документы.txt", "Отчёт за год.doc"]


def fill(folder, names, codec):
    for name in names:
        (folder / os.fsdecode(name.encode(codec))).write_text(name)


def rename(folder, *flags):
    status, _, err = run("repair", "--names", ".", "--apply", *flags, cwd=folder)
    return status, err, {path.name: path.read_text() for path in folder.iterdir()}


def make_zip(path, names, codec):
    class Legacy(zipfile.ZipInfo):
        def _encodeFilenameFlags(self):
            return self.filename.encode(codec), self.flag_bits

    with zipfile.ZipFile(path, "w") as archive:
        archive.comment = b"kept"
        for name in names:
            member = Legacy(name)
            member.create_system = 0
            archive.writestr(member, name * 50, zipfile.ZIP_DEFLATED)


def test_a_name_that_is_utf8_by_chance_goes_with_the_others(tmp_path):
    fill(tmp_path, CHINESE, "gbk")
    fill(tmp_path, ["Résumé.pdf", "报告.pdf"], "utf-8")
    status, _, found = rename(tmp_path)
    assert (status, found) == (0, {name: name for name in [*CHINESE, "Résumé.pdf", "报告.pdf"]})


def test_the_named_encoding_always_applies_but_only_once(tmp_path):
    names = ["图片.jpg", "学校", "李"]
    fill(tmp_path, names, "gbk")
    for _ in range(2):
        assert rename(tmp_path, "-f", "gbk")[::2] == (0, {name: name for name in names})


@pytest.mark.skipif(not shutil.which("unzip"), reason="needs unzip")
@pytest.mark.parametrize(
    ("names", "codec"), [(RUSSIAN[:1], "cp866"), (RUSSIAN, "cp866"), (CHINESE, "gbk")]
)
def test_names_that_unzip_recoded_are_restored_or_left(tmp_path, names, codec):
    make_zip(tmp_path / "a.zip", names, codec)
    subprocess.run(["unzip", "-q", "a.zip", "-d", "out"], cwd=tmp_path, check=True)
    before = set(os.listdir(tmp_path / "out"))
    found = set(rename(tmp_path / "out")[2])
    assert found == set(names) or (codec == "gbk" and found == before)


@pytest.mark.parametrize(
    ("names", "codec"), [(CHINESE, "gbk"), (RUSSIAN, "cp866"), (RUSSIAN, "utf-8")]
)
@pytest.mark.parametrize("stub", [b"", b"#!/bin/sh\nexit\n"])
def test_a_zip_archive_gets_utf8_names_and_keeps_its_data(tmp_path, state, names, codec, stub):
    names = ["readme.txt", *names, f"{names[0][:-4]}/{names[1]}"]
    make_zip(path := tmp_path / "a.zip", names, codec)
    path.write_bytes(before := stub + path.read_bytes())
    status, out, _ = run("repair", "--names", "a.zip", "--json", cwd=tmp_path)
    assert [json.loads(line)["output"] for line in out.splitlines()] == names[1:]
    assert (status, path.read_bytes()) == (0, before)
    assert run("repair", "--names", "a.zip", "--apply", cwd=tmp_path)[0] == 0
    with zipfile.ZipFile(path) as archive:
        assert (archive.namelist(), archive.comment) == (names, b"kept")
        assert all(archive.read(name).decode() == name * 50 for name in names)
    assert path.read_bytes().startswith(stub)
    assert "0 names to repair" in run("repair", "--names", "a.zip", cwd=tmp_path)[2]
    assert (run("undo", cwd=tmp_path)[0], path.read_bytes()) == (0, before)


def test_an_archive_in_which_two_names_would_meet_is_left(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        for name in ("café crème", "cafÃ© crÃ¨me", "trÃ¨s Ã©tÃ©"):
            archive.writestr(name, name)
    before = path.read_bytes()
    status, _, err = run("repair", "--names", "a.zip", "--apply", cwd=tmp_path)
    assert (status, path.read_bytes()) == (1, before)
    assert "café crème is taken" in err


def test_a_damaged_archive_is_rewritten_or_refused(tmp_path):
    make_zip(path := tmp_path / "a.zip", RUSSIAN, "cp866")
    rng, sound, outcomes = random.Random(0), path.read_bytes(), set()
    for _ in range(150):
        data = bytearray(sound)
        for _ in range(rng.randint(1, 4)):
            data[rng.randrange(len(data))] = rng.choice((0, 0xFF, rng.randrange(256)))
        path.write_bytes(data)
        try:
            renaming.rewrite_archive(
                str(path),
                [f"é{n}" for n, _ in enumerate(renaming.plan_archive(str(path), None, {}))],
                None,
            )
        except OSError:
            outcomes.add("refused")
            assert path.read_bytes() == data
        else:
            outcomes.add("rewritten")
    assert (outcomes, os.listdir(tmp_path)) == ({"refused", "rewritten"}, ["a.zip"])


@pytest.mark.parametrize("make", [os.mkdir, lambda path: open(path, "x").close()])
def test_an_interrupt_leaves_nothing_under_the_new_name(tmp_path, monkeypatch, make):
    def interrupt(*paths):
        raise KeyboardInterrupt

    make(tmp_path / "old")
    monkeypatch.setattr(os, "rename", interrupt)
    with pytest.raises(KeyboardInterrupt):
        writing.rename(str(tmp_path / "old"), str(tmp_path / "new"))
    assert os.listdir(tmp_path) == ["old"]


@pytest.mark.skipif(not shutil.which("unzip"), reason="needs unzip")
def test_a_repaired_zip_keeps_its_tail_and_unpacks_in_unzip(tmp_path):
    make_zip(path := tmp_path / "a.zip", RUSSIAN, "cp866")
    path.write_bytes(path.read_bytes() + (tail := b"\0a signature\0"))
    assert run("repair", "--names", "a.zip", "--apply", cwd=tmp_path)[0] == 0
    assert path.read_bytes().endswith(tail) and path.read_bytes().count(tail) == 1
    variables = os.environ | {"LC_ALL": "C.UTF-8"}
    subprocess.run(["unzip", "-q", "a.zip", "-d", "out"], cwd=tmp_path, check=True, env=variables)
    assert sorted(each.name for each in tmp_path.glob("out/**/*.*")) == sorted(RUSSIAN)
