"""What only Windows does to a conversion in place."""

import ctypes
import os
import stat
import sys

import pytest

from ungarble.convert import convert_file
from ungarble.convert.backups import Journal, Run
from ungarble.convert.writing import write_file

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="it is about Windows")

TEXT = "Вчера вечером мы долго гуляли по городу\r\n"
DACL = 4


@pytest.fixture
def path(tmp_path):
    (folder := tmp_path / "work").mkdir()
    (path := folder / "a.txt").write_bytes(TEXT.encode("cp1251"))
    return path


def acl_of(path):
    acl, size = ctypes.create_string_buffer(4096), ctypes.c_ulong()
    assert ctypes.windll.advapi32.GetFileSecurityW(str(path), DACL, acl, 4096, ctypes.byref(size))
    return acl.raw


def test_a_private_file_stays_private_and_hidden(path):
    api, private, inherited = ctypes.windll.advapi32, ctypes.c_void_p(), acl_of(path)
    parse = api.ConvertStringSecurityDescriptorToSecurityDescriptorW
    assert parse("D:P(A;;FA;;;SY)(A;;FA;;;BA)(A;;FA;;;OW)", 1, ctypes.byref(private), None)
    assert api.SetFileSecurityW(str(path), DACL, private)
    assert ctypes.windll.kernel32.SetFileAttributesW(str(path), stat.FILE_ATTRIBUTE_HIDDEN)
    before, marks = acl_of(path), path.stat().st_file_attributes & stat.FILE_ATTRIBUTE_HIDDEN
    assert before != inherited
    convert_file(path)
    assert (path.read_bytes(), acl_of(path)) == (TEXT.encode(), before)
    assert path.stat().st_file_attributes & stat.FILE_ATTRIBUTE_HIDDEN == marks


def test_a_file_that_is_open_is_left_with_the_cause(path):
    with open(path, "rb"), pytest.raises(OSError, match="has it open"):
        convert_file(path)
    assert (os.listdir(path.parent), path.read_bytes()) == (["a.txt"], TEXT.encode("cp1251"))


def test_a_read_only_file_leaves_no_draft(path):
    path.chmod(stat.S_IREAD)
    with pytest.raises(OSError, match="read-only"):
        write_file(str(path), [b"new"])
    assert os.listdir(path.parent) == ["a.txt"]


def test_undo_keeps_away_from_a_run_at_work(path, tmp_path):
    with Journal(str(tmp_path / "backups")) as journal:
        write_file(str(path), [b"new"], backup=journal)
        with pytest.raises(OSError, match="still at work"), Run(journal.folder).locked():
            pass
    with Run(journal.folder).locked():
        pass
    assert os.listdir(tmp_path / "backups") == [os.path.basename(journal.folder)]
