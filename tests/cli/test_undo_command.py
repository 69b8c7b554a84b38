import json
import os
from pathlib import Path

import pytest

from tests.cli.test_convert_command import LEGACY, UTF8, make, posix, tree
from tests.command_line import run
from ungarble.convert import convert_file
from ungarble.convert.backups import Journal

pytestmark = pytest.mark.usefixtures("state")
FILES = {"login.php": LEGACY, "sub/b.txt": LEGACY * 2, "c.txt": UTF8}


def runs(*flags):
    return [json.loads(line) for line in run("undo", "--list", "--json", *flags)[1].splitlines()]


@posix
def test_backups_are_private_outside_the_tree_and_restore_it(tmp_path, state):
    make(tmp_path, FILES)
    page = tmp_path / "login.php"
    page.chmod(0o754)
    before = page.stat()
    status, _, errors = run("convert", ".", "--in-place", cwd=tmp_path)
    assert (status, tree(tmp_path).keys()) == (0, FILES.keys())
    assert f"Backups are in {state}" in errors
    assert {path.stat().st_mode & 0o077 for path in (state, *state.rglob("*"))} == {0}
    assert run("undo", "--dry-run")[0] == 0
    assert page.read_bytes() == UTF8
    assert (run("undo")[0], tree(tmp_path)) == (0, FILES)
    assert (page.stat().st_mode, page.stat().st_mtime_ns) == (before.st_mode, before.st_mtime_ns)
    assert LEGACY in tree(state).values()
    status, _, errors = run("undo")
    assert (status, "nothing to undo" in errors) == (1, True)


def test_a_file_that_changed_since_is_refused_and_the_rest_restored(tmp_path):
    make(tmp_path, FILES)
    run("convert", ".", "--in-place", cwd=tmp_path)
    page = tmp_path / "login.php"
    before = page.stat()
    page.write_bytes(UTF8.upper()[::-1])
    os.utime(page, ns=(before.st_atime_ns, before.st_mtime_ns))
    status, _, errors = run("undo")
    assert (status, tree(tmp_path)) == (1, FILES | {"login.php": UTF8.upper()[::-1]})
    assert Path(errors.splitlines()[0].partition("the old file is ")[2]).read_bytes() == LEGACY
    page.write_bytes(UTF8)
    assert (run("undo")[0], tree(tmp_path)) == (0, FILES)


def test_runs_are_undone_last_first_listed_and_discarded(tmp_path, state):
    make(tmp_path, FILES)
    convert_file(page := tmp_path / "login.php")
    convert_file(page, to="utf-16")
    assert (run("undo")[0], page.read_bytes()) == (0, UTF8)
    first, second = runs()
    assert (first["not_undone"], second["not_undone"], second["files"]) == (1, 0, 1)
    assert run("undo", "--discard")[0] == 0
    assert runs() == [first]
    assert (run("undo", first["run"])[0], page.read_bytes()) == (0, LEGACY)
    assert run("undo", "../runs", "--discard")[0] == 2
    assert (run("undo", "--discard", "--all")[0], tree(state / "runs")) == (0, {})


def test_a_backup_folder_inside_the_tree_is_found_and_never_converted(tmp_path):
    make(tmp_path, FILES)
    for _ in range(2):
        assert run("convert", ".", "--in-place", "--backup-dir", "old", cwd=tmp_path)[0] == 0
    assert LEGACY in tree(tmp_path / "old").values()
    assert len(runs()) == len(runs("--backup-dir", str(tmp_path / "old"))) == 1
    assert (run("undo")[0], (tmp_path / "login.php").read_bytes()) == (0, LEGACY)


def test_nothing_is_replaced_where_no_backup_can_be_kept(tmp_path):
    make(tmp_path, FILES)
    status, _, errors = run("convert", ".", "--in-place", "--backup-dir", "c.txt/x", cwd=tmp_path)
    assert (status, tree(tmp_path)) == (1, FILES)
    assert "--no-backup" in errors


def test_renamings_are_taken_back_but_never_over_a_new_file(tmp_path):
    make(tmp_path, {"a/b": b"1", "c": b"2"})
    journal = Journal()
    for old, new in (("a/b", "a/x"), ("a", "y"), ("c", "z")):
        journal.rename(str(tmp_path / old), str(tmp_path / new))
    with pytest.raises(FileExistsError):
        journal.rename(str(tmp_path / "z"), str(tmp_path / "y"))
    make(tmp_path, {"c": b"new"})
    assert (run("undo")[0], tree(tmp_path)) == (1, {"a/b": b"1", "c": b"new", "z": b"2"})


def test_the_journal_of_format_1_is_read_and_a_newer_one_refused(tmp_path, state):
    make(tmp_path, {"a.txt": b"new"})
    digest = "11507a0e2f5e69d5dfa40a62a1bd7b6ee57e6bcd85c67c9b8431b36fff21c437"
    step = {"step": 1, "path": os.path.realpath(tmp_path / "a.txt"), "backup": "1-a.txt"}
    step |= {"sha256": digest, "mtime_ns": 10**18}
    folder = state / "runs" / "20270101-000000-000000.ungarble-run"
    for number, status, content in ((2, 1, b"new"), (1, 0, b"old")):
        head = {"format": number, "time": 0, "command": "ungarble convert"}
        journal = f'{json.dumps(head)}\n{json.dumps(step)}\n{{"step": 2, "pa'
        make(folder, {"journal.jsonl": journal.encode(), "1-a.txt": b"old"})
        assert (run("undo")[0], tree(tmp_path)) == (status, {"a.txt": content})
    assert (folder / "1-a.txt").exists()
