"""The commands see through compression and into archives, and write the same kind again."""

import gzip
import io
import json
import lzma
import os
import random
import tarfile
import zipfile

import pytest

import ungarble
from tests.command_line import run
from tests.programs import output
from ungarble.containers import container
from ungarble.convert import convert_file

TEXT = "Вчера вечером мы долго гуляли по городу\n"
LEGACY, GARBLED = TEXT.encode("cp1251"), "Le cafÃ© est fermÃ© le lundi\n".encode()
MEMBERS = {"../a.txt": LEGACY, "d/b.bin": bytes(range(256)), "c.txt": GARBLED, "e.txt": b""}


def as_zip(members, **options):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = b"kept"
        for name, data in members.items():
            with archive.open(name, "w", **options) as member:
                member.write(data)
    return file.getvalue()


def as_tar(members, mode="w", **options):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode=mode, **options) as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode, entry.mtime = len(data), 0o640, 10**9
            archive.addfile(entry, io.BytesIO(data))
    return file.getvalue()


def unpacked(path):
    if zipfile.is_zipfile(path):
        output("unzip", "-t", path)
        with zipfile.ZipFile(path) as archive:
            assert archive.comment == b"kept"
            return {name: archive.read(name) for name in archive.namelist()}
    output("tar", "-tf", path)
    with tarfile.open(path) as archive:
        assert {(entry.mode, entry.mtime) for entry in archive} == {(0o640, 10**9)}
        return {entry.name: archive.extractfile(entry).read() for entry in archive}


@pytest.mark.parametrize("command", ["gzip", "bzip2", "xz", "zstd"])
def test_a_compressed_file(tmp_path, command):
    (path := tmp_path / "x.csv.z").write_bytes(before := output(command, "-c", input=LEGACY) * 2)
    with ungarble.open(path) as file:
        assert (file.read(), file.detection.encoding, file.name) == (TEXT * 2, "cp1251", str(path))
    assert run("detect", str(path))[1].startswith(f"{path}\tcp1251\t")
    assert run("convert", str(path), "--in-place")[0] == 0
    assert output(command, "-dc", input=path.read_bytes()).decode() == TEXT * 2
    assert run("undo", cwd=tmp_path)[0] == 0 and path.read_bytes() == before
    path.write_bytes(before[:-9])
    with pytest.raises(OSError, match=f"{command} -t"):
        ungarble.open(path)


ARCHIVES = {
    "zip": as_zip,
    "zip64": lambda members: as_zip(members, force_zip64=True),
    "tar": as_tar,
    "tar.xz": lambda members: as_tar(members, "w:xz", format=tarfile.GNU_FORMAT),
}


@pytest.mark.parametrize("kind", ARCHIVES)
def test_an_archive(tmp_path, kind):
    (path := tmp_path / "in" / "a").parent.mkdir()
    path.write_bytes(ARCHIVES[kind](MEMBERS))
    found = map(json.loads, run("check", "a", "--json", cwd=path.parent)[1].splitlines())
    assert [(each["input"], each["fix"]) for each in found] == [
        ("a!../a.txt", "ungarble convert --in-place a"),
        ("a!c.txt", "ungarble repair --in-place a"),
    ]
    assert "+Le café est fermé le lundi\n" in run("repair", str(path), "--diff")[1]
    assert run("repair", str(path), "--in-place")[0] == 0
    repaired = MEMBERS | {"c.txt": "Le café est fermé le lundi\n".encode()}
    assert unpacked(path) == repaired
    assert convert_file(path).status == "converted"
    assert unpacked(path) == repaired | {"../a.txt": TEXT.encode()}
    assert convert_file(path).status == "unchanged"
    assert sorted(tmp_path.rglob("*")) == [path.parent, path]


def test_a_zip_keeps_its_legacy_names_and_wide_records(tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    data = as_zip({"AAAA.txt": LEGACY, "b.txt": LEGACY}, force_zip64=True)
    data = data.replace(b"AAAA", b"\x8f\xe0\xa8\xa2")
    (path := tmp_path / "a.zip").write_bytes(data)
    convert_file(path)
    assert list(unpacked(path).values()) == [TEXT.encode()] * 2
    assert path.read_bytes().count(b"\x8f\xe0\xa8\xa2.txt") == 2


@pytest.mark.parametrize("command", ["convert", "repair", "check", "detect"])
def test_in_a_folder_it_needs_a_flag(tmp_path, command):
    (path := tmp_path / "a.gz").write_bytes(data := gzip.compress(GARBLED + LEGACY))
    (tmp_path / "b.txt").write_text("plain")
    flags = ["--in-place"] * (command in ("convert", "repair"))
    assert "--inside" in run(command, ".", *flags, cwd=tmp_path)[2]
    assert path.read_bytes() == data
    assert "--inside" not in run(command, ".", *flags, "--inside", cwd=tmp_path)[2]
    assert (path.read_bytes() != data) == bool(flags)


def test_a_compressed_maildir(tmp_path):
    message = b"Subject: a\nContent-Type: text/plain; charset=windows-1251\n\n" + LEGACY
    (box := tmp_path / "cur").mkdir()
    (box / f"1700000000.a,S={len(message)}:2,S").write_bytes(gzip.compress(message))
    assert run("convert", str(tmp_path), "--in-place", "--inside")[0] == 0
    (path,) = box.iterdir()
    after = gzip.decompress(path.read_bytes())
    assert TEXT.encode() in after and f",S={len(after)}:" in path.name


def test_a_doubtful_member_stays_beside_those_that_are_converted(tmp_path):
    members = {"a/a.txt": LEGACY, "a/b.txt": "Мир".encode("cp1251"), "c/c.txt": b"\xe6"}
    (path := tmp_path / "a.zip").write_bytes(as_zip(members))
    status, _, err = run("convert", str(path), "--in-place")
    assert status == 1 and "a.zip!c/c.txt" in err
    assert unpacked(path) == members | {"a/a.txt": TEXT.encode(), "a/b.txt": "Мир".encode()}


def test_a_second_run_converts_no_member_again(tmp_path):
    (path := tmp_path / "a.zip").write_bytes(as_zip({"a.txt": "Мир".encode("cp1251")}))
    statuses = [convert_file(path, encoding="cp1251", to="koi8-r").status for _ in range(2)]
    assert statuses == ["converted", "unchanged"]
    assert unpacked(path) == {"a.txt": "Мир".encode("koi8-r")}


def test_what_is_signed_or_encrypted_stays(tmp_path):
    locked = bytearray(as_zip({"a.txt": LEGACY}))
    locked[6] = locked[locked.index(b"PK\1\2") + 8] = 1
    signed = as_zip({"a.txt": LEGACY, "META-INF/A.SF": b""})
    for name, data in {"a.jar": as_zip(MEMBERS), "b.zip": signed, "c.zip": locked}.items():
        (path := tmp_path / name).write_bytes(data)
        assert convert_file(path, force=True).ok and path.read_bytes() == data


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_the_names_in_a_tar(tmp_path, mode):
    members = {"Документы/Годовой отчёт.txt": b"a", "Документы/Список сотрудников.txt": b"b"}
    data = as_tar(members, mode, format=tarfile.GNU_FORMAT, encoding="cp1251")
    (path := tmp_path / "a.tar").write_bytes(data)
    assert "2 names repaired" in run("repair", "--names", str(path), "--apply")[2]
    assert unpacked(path) == members
    assert run("undo", cwd=tmp_path)[0] == 0 and path.read_bytes() == data


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(container, "FREE_BYTES", 1 << 20)
    monkeypatch.setattr(container, "MOST_MEMBERS", 3)
    nested = LEGACY
    for _ in range(container.MOST_DEPTH + 1):
        nested = gzip.compress(nested)
    large = bytes(1 << 23)
    for data, cause in [
        (nested, "nested"),
        (gzip.compress(large), "unpacks"),
        (as_zip({"a.txt": LEGACY, "b.zip": as_zip({"a": large})}), "unpacks"),
        (as_tar(MEMBERS), "members"),
    ]:
        (path := tmp_path / "a").write_bytes(data)
        with pytest.raises(OSError, match=cause):
            convert_file(path)
        assert path.read_bytes() == data


@pytest.mark.parametrize("kind", ARCHIVES)
def test_damage_ends_in_an_outcome_or_an_error(tmp_path, kind):
    rng, whole, refused = random.Random(0), ARCHIVES[kind](MEMBERS)[:5000], 0
    for _ in range(100):
        data = bytearray(whole[: rng.choice([len(whole), rng.randrange(1, len(whole))])])
        data[rng.randrange(len(data))] = rng.randrange(256)
        (path := tmp_path / "a").write_bytes(data)
        try:
            convert_file(path, backup=False)
        except OSError as error:
            refused += 1
            assert path.read_bytes() == data and "Invalid argument" not in str(error)
    assert refused


RULES = {
    "r/.gitattributes": b"*.txt working-tree-encoding=cp1251\n*.bin binary\n",
    "r/msvc/a.vcxproj": b"",
}


@pytest.mark.parametrize("separator", ["/", "\\"])
def test_an_archive_is_as_safe_as_a_folder(tmp_path, separator):
    text = "Вчера вечером мы долго гуляли по городу.\n"
    old, new = text.encode("cp1251"), text.encode()
    expected = {
        "a.txt": new,
        "a.c": new,
        "r/a.md": new,
        "r/src/a.c": text.encode("utf-8-sig"),
        "r/doc/a.txt": old,
        ".git/description": old,
        "r/.svn/pristine/a.svn-base": old,
    }
    members = RULES | dict.fromkeys(expected, old)
    (path := tmp_path / "a.zip").write_bytes(
        as_zip({name.replace("/", separator): data for name, data in members.items()})
    )
    convert_file(path)
    found = {name.replace("\\", "/"): data for name, data in unpacked(path).items()}
    assert found == RULES | expected


def test_check_heeds_the_rules_in_an_archive(tmp_path):
    members = RULES | {"r/a.txt": LEGACY, "r/a.bin": LEGACY, "r/a.md": LEGACY, "a.txt": LEGACY}
    (tmp_path / "a.zip").write_bytes(as_zip(members))
    lines = run("check", "a.zip", cwd=tmp_path)[1].splitlines()
    assert [line.partition(":")[0] for line in lines] == ["a.zip!r/a.md", "a.zip!a.txt"]


PACKERS = {
    "": (bytes, bytes),
    ".gz": (gzip.compress, gzip.decompress),
    ".xz": (lzma.compress, lzma.decompress),
}


@pytest.mark.parametrize("content", [LEGACY, TEXT.encode()], ids=["legacy", "UTF-8"])
@pytest.mark.parametrize("new", PACKERS)
@pytest.mark.parametrize("old", PACKERS)
def test_the_name_of_the_output_tells_its_compression(tmp_path, old, new, content):
    (source := tmp_path / f"x.csv{old}").write_bytes(PACKERS[old][0](content))
    assert convert_file(source, output := tmp_path / f"y.csv{new}").ok
    assert PACKERS[new][1](output.read_bytes()) == TEXT.encode()


def test_text_for_reading_is_not_compressed(tmp_path):
    (source := tmp_path / "x.csv.gz").write_bytes(gzip.compress(LEGACY))
    convert_file(source, stream := io.BytesIO(), guess=True)
    assert stream.getvalue() == TEXT.encode()


@pytest.mark.parametrize("name", ["x.zip", "x.tar.gz", "x.tgz"])
def test_an_archive_is_not_written_under_the_name_of_a_text(tmp_path, name):
    members = {"x.csv": LEGACY}
    archive = as_zip(members) if name == "x.zip" else as_tar(members, "w:gz")
    (source := tmp_path / name).write_bytes(archive)
    with pytest.raises(OSError, match=r"does not become \.csv"):
        convert_file(source, tmp_path / "x.csv")
    assert not (tmp_path / "x.csv").exists()


@pytest.mark.parametrize(
    ("name", "other", "same"), [("x.zip", "y.tar.gz", "y.ZIP"), ("x.tgz", "y.zip", "y.tar.xz")]
)
def test_an_archive_is_not_written_under_the_name_of_another_kind(tmp_path, name, other, same):
    members = {"x.csv": LEGACY}
    archive = as_zip(members) if name == "x.zip" else as_tar(members, "w:gz")
    (source := tmp_path / name).write_bytes(archive)
    with pytest.raises(OSError, match="does not become"):
        convert_file(source, tmp_path / other)
    assert not (tmp_path / other).exists()
    assert convert_file(source, tmp_path / same).status == "converted"


@pytest.mark.parametrize("old", ["", ".gz"])
@pytest.mark.parametrize(
    "new", ["zip", "ZIP", "zip.gz", "tar", "tar.gz", "tgz", "7z", "txt.lz4", "xlsx", "sqlite"]
)
def test_a_text_is_not_written_under_the_name_of_an_archive_or_a_table(tmp_path, old, new):
    (source := tmp_path / f"x.txt{old}").write_bytes(PACKERS[old][0](LEGACY))
    with pytest.raises(OSError, match="a plain file does not become"):
        convert_file(source, tmp_path / f"y.{new}")
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize("command", ["convert", "repair"])
def test_the_refusal_of_a_suffix_names_input_cause_and_next_step(tmp_path, command):
    (tmp_path / "x.txt").write_bytes(GARBLED)
    status, _, errors = run(command, "x.txt", "-o", "r.zip", cwd=tmp_path)
    assert (status, os.listdir(tmp_path)) == (1, ["x.txt"])
    assert "x.txt: " in errors
    assert "does not become .zip; keep its own suffix, or add .gz, .bz2, .xz or .zst" in errors


@pytest.mark.parametrize(
    ("own", "other"), [("zip", "tar"), ("tgz", "csv"), ("tbz", "zip"), ("tar.xz", "xlsx")]
)
def test_the_content_of_a_pipe_tells_which_suffix_fits(tmp_path, own, other):
    members = {"x.csv": LEGACY}
    archive = as_zip(members) if own == "zip" else as_tar(members, "w:gz")
    assert run("convert", "-o", f"y.{other}", stdin=archive, cwd=tmp_path)[0] == 1
    assert run("convert", "-o", f"y.{own}", stdin=archive, cwd=tmp_path)[0] == 0
    assert os.listdir(tmp_path) == [f"y.{own}"]
    assert unpacked(tmp_path / f"y.{own}") == {"x.csv": TEXT.encode()}
