import os

import pytest

from ungarble.convert.walking import walk

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links and named pipes")


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def walked(root):
    """The files found and the paths reported, relative to `root`."""
    reported = []
    found = list(walk(str(root), lambda path, error: reported.append(path)))
    return [
        [os.path.relpath(path, root).replace(os.sep, "/") for path in paths]
        for paths in (found, reported)
    ]


def test_files_come_depth_first_and_sorted(tmp_path):
    make(tmp_path, "c", "b/z", "b/a/x", "a", ".hidden")
    assert walked(tmp_path) == [[".hidden", "a", "b/a/x", "b/z", "c"], []]


def test_version_control_is_left_out(tmp_path):
    make(tmp_path, ".git/config", "sub/.svn/entries", "sub/.git", ".gitignore")
    assert walked(tmp_path) == [[".gitignore"], []]


@posix_only
def test_links_and_pipes(tmp_path):
    make(tmp_path, "file")
    os.mkfifo(tmp_path / "pipe")
    links = {"to-file": "file", "to-folder": ".", "to-pipe": "pipe", "broken": "x", "own": "own"}
    for name, target in links.items():
        (tmp_path / name).symlink_to(target)
    assert walked(tmp_path) == [["file", "to-file"], ["broken", "own"]]


def test_an_unreadable_folder_is_reported_and_the_rest_go_on(tmp_path, monkeypatch):
    make(tmp_path, "a/x", "closed/x", "z")
    scandir = os.scandir

    def refusing(path):  # permissions would not stop a test run as root
        if path.endswith("closed"):
            raise PermissionError
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    assert walked(tmp_path) == [["a/x", "z"], ["closed"]]
