"""Write a file so that a kill, a crash or a full disk loses nothing.

The new content goes to a temporary file beside the old, reaches the disk, and takes the old one's
name in one step. Until then the old file is not touched.
"""

from __future__ import annotations

import errno
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count

_OWN_FILE = re.compile(r"\.ungarble(?:(?:-\d+)?\.bak|-[0-9a-f]+\.tmp)\Z")
_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
_LONGEST_STEM = 255 - len(".ungarble-9999.bak")  # most file systems allow names of 255 bytes
_PRIVATE = 0o600
_PERMISSIONS = 0o777


def is_own_file(path: str) -> bool:
    """Whether this is a backup, or a temporary file left by a kill."""
    return _OWN_FILE.search(path) is not None


def is_inside(path: str, folder: str) -> bool:
    """Whether `path` is still in `folder` when all links have been followed."""
    root = os.path.join(os.path.normcase(os.path.realpath(folder)), "")
    return os.path.join(os.path.normcase(os.path.realpath(path)), "").startswith(root)


def check_unchanged(path: str, before: os.stat_result) -> None:
    now = os.stat(path)
    if any(
        getattr(now, key) != getattr(before, key) for key in ("st_ino", "st_size", "st_mtime_ns")
    ):
        raise OSError(errno.EBUSY, "it changed during the run; try again when nothing writes to it")


def write_file(
    path: str,
    chunks: Iterable[bytes],
    *,
    backup: bool = True,
    mode: int = 0o666,
    within: str | None = None,
    last_check: Callable[[], object] | None = None,
) -> str | None:
    """Make `chunks` the content of `path`, and return the path of the backup if one was made.

    A file that is replaced keeps its mode, owner and extended attributes; a new one gets `mode`,
    less the umask. A link is followed and stays a link, but never out of the folder `within`.
    `last_check` runs when the content is on the disk. If it or `chunks` raises, nothing changes.
    """
    if within is not None and not is_inside(path, within):
        raise OSError(errno.EPERM, f"a link leads out of {within}, and is not followed", path)
    path = os.path.realpath(path)
    old = os.stat(path) if os.path.exists(path) else None
    if old is not None and not stat.S_ISREG(old.st_mode):
        raise OSError(errno.EEXIST, f"{path} is in the way, and is not a regular file", path)
    with _temporary(path, chunks, _PRIVATE if old else mode & _PERMISSIONS) as temporary:
        if old is not None:
            _copy_attributes(path, old, temporary)
            os.utime(temporary)
        if last_check is not None:
            last_check()
        kept = _back_up(path, old) if backup and old is not None and old.st_size else None
        try:
            os.replace(temporary, path)
        except OSError:
            if kept:
                os.unlink(kept)
            raise
    _sync_folder(path)
    return kept


@contextmanager
def _temporary(beside: str, chunks: Iterable[bytes], mode: int) -> Iterator[str]:
    """A file with this content on the disk, removed at the end unless it has been renamed."""
    path = os.path.join(os.path.dirname(beside), f".ungarble-{os.urandom(8).hex()}.tmp")
    try:
        with open(os.open(path, _CREATE, mode), "wb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        yield path
    finally:
        with suppress(OSError):
            os.unlink(path)


def _copy_attributes(source: str, status: os.stat_result, copy: str) -> None:
    from shutil import copystat

    if hasattr(os, "chown"):
        # Anyone may choose among their own groups; only root may give a file away.
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(copy, owner, group)
    with suppress(PermissionError):  # FAT and some network disks have no modes
        copystat(source, copy)


def _back_up(path: str, status: os.stat_result) -> str:
    """Keep the old file under the first free name. A second link to it takes no time or space."""
    stem = _with_room_for_a_suffix(path)
    names = (f"{stem}.ungarble{f'-{number}' if number > 1 else ''}.bak" for number in count(1))
    name = next(name for name in names if not os.path.lexists(name))
    # A file with other names could be changed through them, and the backup with it.
    if status.st_nlink > 1 or not _link(path, name):
        with open(path, "rb") as old, _temporary(path, iter(old.read1, b""), _PRIVATE) as copy:
            _copy_attributes(path, status, copy)
            os.close(os.open(name, _CREATE, _PRIVATE))  # fails rather than overwrite
            os.replace(copy, name)
    _sync_folder(path)
    return name


def _with_room_for_a_suffix(path: str) -> str:
    folder, name = os.path.split(path)
    while len(os.fsencode(name)) > _LONGEST_STEM:
        name = name[:-1]
    return os.path.join(folder, name)


def _link(path: str, name: str) -> bool:
    try:
        os.link(path, name)
    except OSError:  # not every file system has hard links
        return False
    return True


def _sync_folder(path: str) -> None:
    """Make a new name last through a power cut, on the systems that can."""
    with suppress(OSError):
        folder = os.open(os.path.dirname(path), os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
