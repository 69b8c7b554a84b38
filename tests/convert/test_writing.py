import os
import stat

import pytest

from ungarble.convert.writing import check_unchanged, is_own_file, write_file


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "a.txt"
    path.write_bytes(b"old")
    return path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_backups_are_never_overwritten(old):
    backups = [write_file(str(old), [content]) for content in (b"new", b"newer")]
    assert contents(old.parent) == {
        "a.txt": b"newer",
        "a.txt.ungarble.bak": b"old",
        "a.txt.ungarble-2.bak": b"new",
    }
    assert all(map(is_own_file, backups))
    assert not is_own_file("a.txt.bak")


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
    before = old.stat()

    def chunks():
        old.write_bytes(b"old, and more")
        yield b"new"

    with pytest.raises(OSError, match="changed during the run"):
        write_file(str(old), chunks(), last_check=lambda: check_unchanged(str(old), before))
    assert contents(old.parent) == {"a.txt": b"old, and more"}


def test_the_backup_of_a_hard_link_is_a_copy(old):
    twin = old.with_name("twin")
    os.link(old, twin)
    write_file(str(old), [b"new"])
    twin.write_bytes(b"other")
    assert contents(old.parent) == {"a.txt": b"new", "twin": b"other", "a.txt.ungarble.bak": b"old"}


def test_a_link_stays_a_link_and_is_not_followed_out(old):
    folder = old.parent / "a"
    folder.mkdir()
    link = folder / "link"
    link.symlink_to(old)
    with pytest.raises(OSError, match="leads out"):
        write_file(str(link), [b"new"], within=str(folder))
    assert old.read_bytes() == b"old"
    write_file(str(link), [b"new"], within=str(old.parent))
    assert link.is_symlink()
    assert old.read_bytes() == b"new"
