"""Write or rename a file so that a kill, a crash or a full disk loses nothing.

The new content goes to a temporary file beside the old, reaches the disk, and takes the old one's
name in one step. Until then the old file is not touched.
"""

from __future__ import annotations

import errno
import os
import re
import stat
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from operator import attrgetter
from typing import Literal, Protocol, Self

# Release 0.1.0 left its backups in the tree. They stay as they are.
_OWN_FILE = re.compile(r"\.ungarble(?:(?:-\d+)?\.bak|-[0-9a-f]+\.tmp)\Z")
CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
PRIVATE = 0o600
READ_ONLY = "read-only; make it writable, or write elsewhere"
_PERMISSIONS = 0o777
_PAUSES = (0.01, 0.05, 0.2, 0.7)  # seconds
_DACL_INFORMATION = 4  # of a security descriptor on Windows: who may do what
_OTHER_ACCESS = (
    "a new file could not have the same access; "
    "run this as its owner, in its group, or write elsewhere"
)
_ACL = "system.posix_acl_access"


class Backups(Protocol):
    def replacing(self, path: str, status: os.stat_result, new: str) -> AbstractContextManager[str]:
        """Keep the file at `path` while `new` takes its place. Gives the backup's path."""


def is_own_file(path: str) -> bool:
    """Whether this is a backup, or a temporary file left by a kill."""
    return _OWN_FILE.search(path) is not None


def is_inside(path: str, folder: str) -> bool:
    """Whether `path` is still in `folder` when all links have been followed."""
    root = os.path.join(os.path.normcase(os.path.realpath(folder)), "")
    return os.path.join(os.path.normcase(os.path.realpath(path)), "").startswith(root)


def real_name(path: str) -> str:
    """With the links among the folders above it followed. It may be a link itself."""
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


def check_unchanged(path: str, before: os.stat_result) -> None:
    version = attrgetter("st_ino", "st_size", "st_mtime_ns")
    if version(os.stat(path)) != version(before):
        raise OSError(errno.EBUSY, "it changed during the run; try again when nothing writes to it")


def check_no_writer(path: str) -> None:
    """What another program writes after the file is replaced would be lost.

    Only Linux tells, to a file's owner and to root. Windows refuses to replace an open file.
    """
    if _is_lease_refused(path) and _has_leases(os.path.dirname(path)):
        raise OSError(errno.EBUSY, "another program has it open for writing; stop that first")


def _is_lease_refused(path: str) -> bool:
    if sys.platform != "linux":
        return False
    import fcntl
    import signal

    try:
        with open(path, "rb", buffering=0) as file:
            # A writer that comes just now is announced by a signal, and SIGIO would end us.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return error.errno == errno.EAGAIN
    return False


def _has_leases(folder: str) -> bool:
    """NFS and SMB may refuse every lease, so one is asked for a file that surely has no writer."""
    with suppress(OSError), Draft(os.path.join(folder, os.urandom(8).hex())) as probe:
        probe.write(())
        return not _is_lease_refused(probe.temporary)
    return True


def make_folders(path: str) -> None:
    """As `os.makedirs`, which recurses and so fails at a depth of 1,000."""
    missing = []
    while not os.path.isdir(path) and path != (parent := os.path.dirname(path)):
        missing.append(path)
        path = parent
    for folder in reversed(missing):
        with suppress(FileExistsError):  # made by another thread
            os.mkdir(folder)


class Draft:
    """The next content of `path`. Nothing changes before `commit`, and leaving discards the rest.

    A file that is replaced keeps its access and extended attributes; a new one gets `mode`,
    less the umask. A link is followed and stays a link, but never out of the folder `within`.
    """

    def __init__(self, path: str, *, mode: int = 0o666, within: str | None = None) -> None:
        if within is not None and not is_inside(path, within):
            raise OSError(errno.EPERM, f"a link leads out of {within}, and is not followed", path)
        self.path = path = os.path.realpath(path)
        self._old = old = os.stat(path) if os.path.exists(path) else None
        if old is not None and not stat.S_ISREG(old.st_mode):
            raise OSError(errno.EEXIST, f"{path} is in the way, and is not a regular file", path)
        if sys.platform == "win32" and old and not old.st_mode & stat.S_IWRITE:
            raise OSError(errno.EACCES, READ_ONLY, path)  # which cannot be replaced there
        self._mode = PRIVATE if old else mode & _PERMISSIONS
        self.temporary = os.path.join(os.path.dirname(path), f".ungarble-{os.urandom(8).hex()}.tmp")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.discard()

    def discard(self) -> None:
        with suppress(OSError):
            os.unlink(self.temporary)

    def write(self, chunks: Iterable[bytes]) -> None:
        with open(os.open(self.temporary, CREATE, self._mode), "wb") as file:
            if sys.platform == "win32" and self._old:  # where a mode keeps nobody out
                _copy_windows_access(self.path, self._old, self.temporary)
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())

    def commit(
        self,
        journal: Backups | None = None,
        *,
        last_check: Callable[[], object] | None = None,
        mtime_ns: int | None = None,
    ) -> str | None:
        """Put the content in place, and return the path of the backup if one was made.

        If `last_check` raises, or another program has written to the file, nothing changes.
        """
        old = self._old
        if old is not None and sys.platform != "win32":
            _copy_attributes(self.path, old, self.temporary)
            os.utime(self.temporary)
        if mtime_ns is not None:
            os.utime(self.temporary, ns=(mtime_ns, mtime_ns))
        keeping = None
        if journal and old and old.st_size:
            keeping = journal.replacing(self.path, old, self.temporary)
        with keeping or nullcontext() as backup:
            # Last of all: a backup can take long enough for an editor to save.
            if last_check is not None:
                last_check()
            if old is not None:
                check_no_writer(self.path)
                check_unchanged(self.path, old)
            _replace(self.temporary, self.path)
        sync_folder(os.path.dirname(self.path))
        return backup


def _replace(new: str, path: str) -> None:
    """Windows refuses while either is open, and virus scanners open every new file for a moment."""
    for pause in _PAUSES if sys.platform == "win32" else ():
        with suppress(PermissionError):
            return os.replace(new, path)
        time.sleep(pause)
    try:
        return os.replace(new, path)
    except PermissionError as error:
        advice = "; if another program has it open, close that" * (sys.platform == "win32")
        raise PermissionError(error.errno, f"{error.strerror}{advice}") from None


def write_file(
    path: str, chunks: Iterable[bytes], *, backup: Backups | Literal[False] = False
) -> str | None:
    """A `Draft`, written and committed."""
    with Draft(path) as draft:
        draft.write(chunks)
        return draft.commit(backup or None)


def rename(path: str, new_path: str) -> None:
    """Raises FileExistsError rather than replace anything, even if it has only just appeared."""
    if os.name == "nt":
        os.rename(path, new_path)
        return
    # POSIX renames over what is there, so the name is first taken by something empty.
    is_folder = os.path.isdir(path) and not os.path.islink(path)
    try:
        if is_folder:
            os.mkdir(new_path)
        else:
            os.close(os.open(new_path, CREATE, PRIVATE))
        os.rename(path, new_path)
    except FileExistsError:
        raise
    except BaseException:  # an interrupt too, which may come just after the rename
        with suppress(OSError):
            if os.path.lexists(path) and is_placeholder(new_path):
                remove_placeholder(new_path)
        raise


def is_placeholder(path: str) -> bool:
    """Whether this could be what a `rename` that was killed left under the new name."""
    status = os.lstat(path)
    if stat.S_ISDIR(status.st_mode):
        return not os.listdir(path)
    return status.st_mode | PRIVATE == stat.S_IFREG | PRIVATE and not status.st_size


def remove_placeholder(path: str) -> None:
    (os.rmdir if os.path.isdir(path) else os.unlink)(path)


def _copy_attributes(source: str, status: os.stat_result, copy: str) -> None:
    from shutil import copystat

    if hasattr(os, "chown"):
        # Anyone may choose among their own groups; only root may give a file away.
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(copy, owner, group)
    acl, given = _acl(source), os.stat(copy)
    if acl is None and _acl(copy) is not None:  # inherited from the folder
        os.removexattr(copy, _ACL)
    owners, groups, others = (status.st_mode >> shift & 0o7 for shift in (6, 3, 0))
    if (given.st_gid != status.st_gid and (acl or groups != others)) or (
        given.st_uid != status.st_uid and (owners != groups or status.st_mode & stat.S_ISUID)
    ):
        raise OSError(errno.EPERM, _OTHER_ACCESS)
    with suppress(PermissionError):  # FAT and some network disks have no modes
        copystat(source, copy)
    if acl is not None:  # copystat passes over a failure
        os.setxattr(copy, _ACL, acl)


def _copy_windows_access(source: str, status: os.stat_result, copy: str) -> None:
    """Its ACL, where the disk has such, and whether it is hidden."""
    if sys.platform == "win32":
        from ctypes import WinDLL, byref, c_ulong, create_string_buffer

        api, size = WinDLL("advapi32"), c_ulong()

        def acl_of(path: str) -> bytes:
            api.GetFileSecurityW(path, _DACL_INFORMATION, None, 0, byref(size))
            acl = create_string_buffer(size.value)
            is_read = api.GetFileSecurityW(path, _DACL_INFORMATION, acl, size, byref(size))
            return acl.raw if is_read else b""

        # Most files have only what they inherit. To set an ACL takes a right that shares withhold.
        is_same = (acl := acl_of(source)) in (b"", acl_of(copy))
        if not (is_same or api.SetFileSecurityW(copy, _DACL_INFORMATION, acl)):
            raise PermissionError(errno.EPERM, _OTHER_ACCESS)
        if marks := status.st_file_attributes & (
            stat.FILE_ATTRIBUTE_HIDDEN | stat.FILE_ATTRIBUTE_SYSTEM
        ):
            WinDLL("kernel32").SetFileAttributesW(copy, marks)


def _acl(path: str) -> bytes | None:
    with suppress(OSError):
        return os.getxattr(path, _ACL) if hasattr(os, "getxattr") else None
    return None


def sync_folder(path: str) -> None:
    """Make a new name last through a power cut, on the systems that can."""
    with suppress(OSError):
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
