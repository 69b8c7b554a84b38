import os
import stat
import struct
import sys
from pathlib import Path

import pytest

from ungarble.convert.backups import Journal, Run
from ungarble.convert.writing import Draft, write_file

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs modes or symbolic links")


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "a.txt"
    path.write_bytes(b"old")
    return path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@posix_only
def test_the_mode_is_kept(old):
    old.chmod(0o751)
    write_file(str(old), [b"new"], backup=False)
    assert stat.S_IMODE(old.stat().st_mode) == 0o751
    assert contents(old.parent) == {"a.txt": b"new"}


def test_a_failure_midway_leaves_no_trace(old):
    def chunks():
        yield b"new"
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_file(str(old), chunks())
    assert contents(old.parent) == {"a.txt": b"old"}


def test_a_change_by_another_program_is_not_lost(old):
    def chunks():
        old.write_bytes(b"old, and more")
        yield b"new"

    with pytest.raises(OSError, match="changed during the run"):
        write_file(str(old), chunks())
    assert contents(old.parent) == {"a.txt": b"old, and more"}


def test_a_save_during_the_backup_is_not_lost(old, state, monkeypatch):
    link = os.link

    def link_and_save(path, backup):
        link(path, backup)
        old.with_name("saved").write_bytes(b"my edits")
        old.with_name("saved").replace(old)

    monkeypatch.setattr(os, "link", link_and_save)
    with pytest.raises(OSError, match="changed during the run"):
        write_file(str(old), [b"new"], backup=(journal := Journal()))
    assert contents(old.parent) == {"a.txt": b"my edits"}
    assert (Run(journal.folder).steps, os.listdir(journal.folder)) == ([], ["journal.jsonl"])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells")
def test_a_file_that_is_open_for_writing_is_not_replaced(old):
    with old.open("ab") as log:
        with pytest.raises(OSError, match="open for writing"):
            write_file(str(old), [b"new"], backup=Journal())
        log.write(b", and more")
    assert contents(old.parent) == {"a.txt": b"old, and more"}
    with old.open("rb"):
        write_file(str(old), [b"new"])


@pytest.mark.skipif(sys.platform != "linux", reason="needs POSIX ACLs")
@pytest.mark.parametrize("has_its_own", [False, True])
def test_a_folders_default_acl_is_not_inherited(old, has_its_own):
    def readable_by(user):
        entries = (1, 6, -1), (2, 4, user), (4, 4, -1), (16, 4, -1), (32, 0, -1)
        return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *each) for each in entries)

    def access():
        return old.stat().st_mode, {name: os.getxattr(old, name) for name in os.listxattr(old)}

    old.chmod(0o640)
    try:
        os.setxattr(old.parent, "system.posix_acl_default", readable_by(65534))
    except OSError:
        pytest.skip("this disk has no ACLs")
    if has_its_own:
        os.setxattr(old, "system.posix_acl_access", readable_by(1))
    before = access()
    write_file(str(old), [b"new"], backup=(journal := Journal()))
    assert access() == before
    (run := Run(journal.folder)).undo(run.pending[0])
    assert (access(), old.read_bytes()) == (before, b"old")


def test_the_backup_of_a_hard_link_is_a_copy(old):
    twin = old.with_name("twin")
    os.link(old, twin)
    backup = write_file(str(old), [b"new"], backup=Journal())
    twin.write_bytes(b"other")
    assert contents(old.parent) == {"a.txt": b"new", "twin": b"other"}
    assert Path(backup).read_bytes() == b"old"


@posix_only
def test_a_link_stays_a_link_and_is_not_followed_out(old):
    folder = old.parent / "a"
    folder.mkdir()
    link = folder / "link"
    link.symlink_to(old)
    with pytest.raises(OSError, match="leads out"):
        Draft(str(link), within=str(folder))
    assert old.read_bytes() == b"old"
    write_file(str(link), [b"new"])
    assert link.is_symlink()
    assert old.read_bytes() == b"new"
