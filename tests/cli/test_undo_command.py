import errno
import itertools
import json
import os
import sys
from pathlib import Path

import pytest

from tests.cli.test_convert_command import LEGACY, UTF8, make, posix, start, tree
from tests.command_line import run
from ungarble.cli.main import main
from ungarble.convert import backups, convert_file
from ungarble.convert.backups import Journal

pytestmark = pytest.mark.usefixtures("state")
FILES = {"login.php": LEGACY, "sub/b.txt": LEGACY * 2, "c.txt": UTF8}
CHANGING = {"open", "close", "write", "flush", "mkdir", "rmdir", "link", "unlink", "rename"}
CHANGING |= {"replace", "chmod", "chown", "utime"}


@pytest.fixture(autouse=True)
def _in_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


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
    assert tree(state) == {}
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
    convert_file(page, to="utf-32")
    assert (run("undo")[0], page.read_bytes()) == (0, UTF8.decode().encode("utf-16"))
    first, second = runs()
    assert (first["not_undone"], second["files"], second["root"]) == (1, 1, str(tmp_path))
    assert run("undo", "--discard")[0] == 0
    assert runs() == [first]
    page.write_bytes(UTF8)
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
        assert folder.exists() == bool(status)


def test_a_bare_undo_takes_the_last_run_of_the_current_folder(tmp_path):
    make(tmp_path, {"a/x/1.txt": LEGACY, "ab/1.txt": LEGACY})
    convert_file("a/x/1.txt")
    convert_file("ab/1.txt")
    assert str(tmp_path / "ab") in run("undo", "--list")[1]
    assert [run("undo", cwd=tmp_path / "a")[0] for _ in range(2)] == [0, 1]
    assert tree(tmp_path) == {"a/x/1.txt": LEGACY, "ab/1.txt": UTF8}


def test_a_refusal_is_made_once_and_then_passed_over(tmp_path):
    make(tmp_path, FILES)
    convert_file("login.php")
    convert_file("sub/b.txt")
    make(tmp_path, edited := {"sub/b.txt": b"edited"})
    assert [main(["undo"]) for _ in range(2)] == [1, 0]
    assert (tree(tmp_path), len(runs())) == (FILES | edited, 1)


@pytest.mark.parametrize("journal", [None, b"", b'{"format": 1, "ti', b"[1]"])
def test_a_run_that_never_began_is_not_in_the_way(tmp_path, state, journal):
    make(tmp_path, FILES)
    convert_file("login.php")
    (folder := state / "runs" / "29990101-000000-000000.ungarble-run").mkdir()
    make(folder, {} if journal is None else {"journal.jsonl": journal})
    assert (main(["undo"]), tree(tmp_path)) == (0, FILES)


@posix
def test_a_run_under_way_is_not_undone(tmp_path):
    make(tmp_path, FILES)
    with Journal() as journal:
        journal.rename("c.txt", "d.txt")
        assert "still at work" in run("undo")[2]
    assert (main(["undo"]), tree(tmp_path)) == (0, FILES)


def test_two_runs_at_once_are_both_undone(tmp_path):
    make(tmp_path, files := {f"{number}.txt": LEGACY for number in range(60)})
    for each in [start(".", "--in-place", "-t", to, cwd=tmp_path) for to in ("utf-8", "utf-16")]:
        each.communicate()
    for _ in range(5):
        main(["undo"])
    assert (tree(tmp_path), runs()) == (files, [])


def test_a_tree_that_holds_the_state_directory(tmp_path, monkeypatch):
    for variable in ("XDG_STATE_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(variable, str(tmp_path / "Ã©tat gÃ©nÃ©ral"))
    make(tmp_path, FILES)
    assert main(["convert", "sub", "--in-place", "--backup-dir", "old"]) == 0
    assert main(["convert", ".", "--in-place", "-t", "utf-16"]) == 0
    assert main(["repair", "--names", ".", "--apply"]) == 1
    assert [main(["undo"]) for _ in range(2)] == [0, 0]
    assert {name: data for name, data in tree(tmp_path).items() if "/stamps/" not in name} == FILES


def test_a_file_is_restored_though_that_cannot_be_noted(tmp_path, monkeypatch, capsys):
    def refuse(*arguments):
        raise OSError(errno.EROFS, "Read-only file system")

    make(tmp_path, FILES)
    convert_file("login.php")
    convert_file("sub/b.txt")
    for name in ("_append", "discard"):
        monkeypatch.setattr(backups, name, refuse)
    assert ([main(["undo"]) for _ in range(3)], tree(tmp_path)) == ([0, 0, 1], FILES)
    assert "not restored" not in capsys.readouterr().err


@pytest.mark.skipif(getattr(os, "geteuid", lambda: 1)() != 0, reason="needs root")
def test_root_keeps_out_of_a_users_state_directory(state):
    assert backups.state_folder().startswith(str(state))
    os.chown(state.parent, 65534, 65534)
    assert not backups.state_folder().startswith(str(state))


def is_killed(arguments, calls):
    """Run a command in a child that dies just before that many calls into the system are up."""

    def count(frame, event, function):
        nonlocal calls
        if event == "c_call" and function.__name__ in CHANGING and not (calls := calls - 1):
            os._exit(9)

    if not (child := os.fork()):
        sys.setprofile(count)
        try:
            main(arguments)
        finally:
            os._exit(0)
    return os.waitpid(child, 0)[1] != 0


@posix
@pytest.mark.parametrize("victim", ["run", "undo"])
@pytest.mark.parametrize("command", ["convert sub --in-place", "repair --names sub --apply"])
def test_undo_after_a_kill_at_any_point(tmp_path, monkeypatch, command, victim):
    files = {"a.txt": LEGACY, "sub/trÃ¨s Ã©tÃ©/cafÃ© crÃ¨me": LEGACY}
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)  # a kill is no power cut
    make(tmp_path, files)
    main(command.split())  # so that no child has anything to import
    main(["undo"])
    for calls in itertools.count(1):
        convert_file("a.txt")
        if victim == "undo":
            main(command.split())
        was_killed = is_killed(command.split() if victim == "run" else ["undo"], calls)
        statuses = [main(["undo"]) for _ in range(3)]
        for draft in tmp_path.rglob(".ungarble-*.tmp"):
            draft.unlink()
        assert (statuses[0], tree(tmp_path), len(os.listdir("sub"))) == (0, files, 1), calls
        if not was_killed:
            break
    assert calls > 10
