"""What a run replaced and renamed, kept outside the tree so that it can be undone.

A run is a folder that only its user can read, with the old files and `journal.jsonl`. The journal
opens with the format number, then has a line for each step and for each step taken back. A step is
on the disk before it is carried out, so undoing must bear with one that never happened.
What is left to undo is therefore judged from the files themselves. The journal only spares work,
and remembers which refusals the user has been told of.
"""

from __future__ import annotations

import errno
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from threading import Lock
from typing import Any, NamedTuple, Self

from ungarble.convert import writing
from ungarble.convert.walking import RUN_SUFFIX

FORMAT = 1
_JOURNAL = "journal.jsonl"
_POINTER = ".path"  # a file in the state directory that names a run kept elsewhere
_PRIVATE_FOLDER = 0o700
_NAME_KEPT = 50  # characters of a file's name in its backup's, which then fits in 255 bytes


class NewerFormatError(OSError):
    pass


def state_folder(name: str = "") -> str:
    """Under sudo, root keeps to its own: what it left in a user's would lock that user out."""
    from platformdirs import user_state_dir

    folder = nearest = user_state_dir("ungarble", appauthor=False)
    if sys.platform != "win32" and os.geteuid() == 0:
        while not os.path.exists(nearest) and nearest != os.path.dirname(nearest):
            nearest = os.path.dirname(nearest)
        if os.path.exists(nearest) and os.stat(nearest).st_uid != 0:
            folder = os.path.expanduser("~root/.local/state/ungarble")
    return os.path.join(folder, name)


@contextmanager
def _locked(folder: str) -> Iterator[None]:
    """Raises OSError if a run, or an undo, is at work in it."""
    with ExitStack() as held:
        try:
            if sys.platform == "win32":
                import msvcrt

                # A folder cannot be locked. This file goes when it is closed, even by a kill.
                descriptor = os.open(f"{folder}.lock", os.O_RDWR | os.O_CREAT | os.O_TEMPORARY)
                held.callback(os.close, descriptor)
                try:
                    msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
                except OSError:  # Wine gives it no number
                    raise BlockingIOError from None
            else:
                import fcntl

                held.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise OSError(errno.EBUSY, "ungarble is still at work on it; try again") from None
        except OSError:  # a disk without locks
            pass
        yield


def make_private_folder(path: str) -> None:
    os.makedirs(os.path.dirname(path), _PRIVATE_FOLDER, exist_ok=True)
    os.makedirs(path, _PRIVATE_FOLDER, exist_ok=True)


def digest_of(path: str) -> str:
    from hashlib import file_digest

    with open(path, "rb", buffering=0) as file:
        return file_digest(file, "sha256").hexdigest()


class Journal:
    """The run under way, which threads may share. It leaves no trace until its first step.

    As a context, it keeps `undo` away until the run is over.
    """

    def __init__(self, backup_dir: str | None = None, command: str = "") -> None:
        self.folder: str | None = None
        self.steps = 0
        """How many files have been replaced or renamed."""
        self._backup_dir = backup_dir and os.path.abspath(backup_dir)
        self._command = command
        self._numbered = 0
        self._lock = Lock()
        self._held: ExitStack | None = None

    def __enter__(self) -> Self:
        self._held = ExitStack()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._held:
            self._held.close()

    @contextmanager
    def replacing(self, path: str, status: os.stat_result, new: str) -> Iterator[str]:
        """Keep the file at `path`, for the caller to put `new` in its place. Gives the backup."""
        folder, number = self._next_step()
        name = f"{number}-{os.path.basename(path)[-_NAME_KEPT:]}"
        backup = os.path.join(folder, name)
        fields = {"backup": name, "sha256": digest_of(new), "mtime_ns": status.st_mtime_ns}
        try:
            _keep(path, status, backup)
            with self._step(folder, number, path, fields):
                yield backup
        except OSError:  # the file itself is still there
            with suppress(OSError):
                os.unlink(backup)
            raise
        with suppress(OSError):  # not earlier: as a second link, it shared the file's mode
            os.chmod(backup, writing.PRIVATE)

    def creating(self, path: str, new: str) -> AbstractContextManager[None]:
        """For the caller to put `new` at `path`, where nothing is."""
        return self._step(*self._next_step(), path, {"sha256": digest_of(new), "is_new": True})

    def rename(self, path: str, new_path: str) -> None:
        """Rename a file or folder, never over another. Raises OSError."""
        for home in filter(None, (state_folder(), self._backup_dir)):
            if not os.path.islink(path) and writing.is_inside(home, path):
                raise OSError(errno.EBUSY, "it holds the backups; rename it by hand")
        fields = {"renamed_to": writing.real_name(new_path), "inode": os.lstat(path).st_ino}
        with self._step(*self._next_step(), writing.real_name(path), fields):
            writing.rename(path, new_path)

    @contextmanager
    def _step(self, folder: str, number: int, path: str, fields: dict[str, Any]) -> Iterator[None]:
        with self._lock:
            _append(folder, {"step": number, "path": path} | fields)
        try:
            yield
        except OSError:
            with self._lock, suppress(OSError):
                _append(folder, {"cancelled": number})
            raise
        with self._lock:
            self.steps += 1

    def _next_step(self) -> tuple[str, int]:
        with self._lock:
            self.folder = self.folder or self._begin()
            self._numbered += 1
            return self.folder, self._numbered

    def _begin(self) -> str:
        seconds, nanoseconds = divmod(time.time_ns(), 10**9)
        name = time.strftime("%Y%m%d-%H%M%S", time.gmtime(seconds)) + f"-{nanoseconds // 1000:06}"
        home = self._backup_dir or state_folder("runs")
        folder = os.path.join(home, name + RUN_SUFFIX)
        try:
            make_private_folder(home)
            os.mkdir(folder, _PRIVATE_FOLDER)
            if self._held:
                self._held.enter_context(_locked(folder))
            _append(folder, {"format": FORMAT, "time": seconds, "command": self._command})
        except OSError as error:
            if not isinstance(error, FileExistsError):
                with suppress(OSError):
                    discard(folder)
            advice = "give another --backup-dir, or --no-backup"
            reason = f"no backup can be kept in {home} ({error.strerror}); {advice}"
            raise OSError(error.errno, reason) from error
        writing.sync_folder(home)
        if self._backup_dir:
            with suppress(OSError):  # `undo --backup-dir` finds it even so
                make_private_folder(state_folder("runs"))
                pointer = os.path.join(state_folder("runs"), name + _POINTER)
                writing.write_file(pointer, [os.fsencode(folder)])
        return folder


def _append(folder: str, fields: dict[str, Any]) -> None:
    import json

    flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
    with open(os.open(os.path.join(folder, _JOURNAL), flags, writing.PRIVATE), "ab") as journal:
        # The line end comes first, so that a line cut short by a full disk spoils no other.
        journal.write(b"\n" * bool(journal.tell()) + json.dumps(fields).encode())
        journal.flush()
        os.fsync(journal.fileno())


def _keep(path: str, status: os.stat_result, backup: str) -> None:
    """A second link takes no time or space. Other links could change it, so then it is a copy."""
    if status.st_nlink == 1:
        with suppress(OSError):  # another disk, or one without hard links
            os.link(path, backup)
    if not os.path.exists(backup):
        with open(path, "rb") as old, writing.Draft(backup, mode=writing.PRIVATE) as copy:
            try:
                copy.write(iter(old.read1, b""))
            except OSError as error:
                raise OSError(error.errno, error.strerror, os.path.dirname(backup)) from error
            copy.commit()
    writing.sync_folder(os.path.dirname(backup))


class JournalStep(NamedTuple):
    """One file that a run replaced, or else renamed."""

    step: int
    path: str
    renamed_to: str | None = None
    backup: str = ""
    sha256: str = ""
    """Of what the run wrote."""
    mtime_ns: int = 0
    inode: int | None = None
    """Of what was renamed."""
    is_new: bool = False
    """The run made it, so undoing removes it."""


class Run:
    """An earlier run. Raises OSError if its journal cannot be read."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.name = os.path.basename(folder).removesuffix(RUN_SUFFIX)
        head, *lines = _read_journal(folder) or [{}]
        self.has_begun = bool(head)
        self.time: int = head.get("time", 0)
        self.command: str = head.get("command", "")
        cancelled, undone, self._refused = (
            {line[key] for line in lines if key in line}
            for key in ("cancelled", "undone", "refused")
        )
        self.steps = [
            JournalStep(**{key: line[key] for key in JournalStep._fields if key in line})
            for line in lines
            if "step" in line and "path" in line and line["step"] not in cancelled
        ]
        self.pending = [step for step in reversed(self.steps) if step.step not in undone]
        """What is still to be undone, in the order in which it must be."""
        self.locked = partial(_locked, folder)

    @property
    def root(self) -> str:
        """The deepest folder that holds all that the run touched."""
        try:
            return os.path.commonpath([os.path.dirname(step.path) for step in self.steps])
        except ValueError:  # nothing, or several drives
            return ""

    def touched(self, folder: str) -> bool:
        """Whether it changed anything in this folder, which is a real path, or renamed it."""
        inside = os.path.join(os.path.normcase(folder), "")
        return any(
            os.path.normcase(step.path).startswith(inside)
            or (
                step.renamed_to
                and inside.startswith(os.path.join(os.path.normcase(step.renamed_to), ""))
            )
            for step in self.steps
        )

    def has_work(self) -> bool:
        """Whether undoing it would restore a file, or refuse one that it has not refused before."""
        for step in self.pending:
            try:
                if self._way_back(step) and (step.step not in self._refused or _is_free(step.path)):
                    return True
            except OSError:
                if step.step not in self._refused:
                    return True
        return False

    def undo(self, step: JournalStep, dry_run: bool = False) -> None:
        """Raises OSError, and changes nothing, if that would lose later work."""
        if dry_run:
            is_moved = any(other.renamed_to for other in self.pending)
            if os.path.lexists(step.renamed_to or step.path) or not is_moved:
                self._way_back(step)  # else it would have been renamed back first
            return
        try:
            if go_back := self._way_back(step):
                go_back()
        except OSError:
            self._note({"refused": step.step})
            raise
        self._note({"undone": step.step})

    def _note(self, fields: dict[str, int]) -> None:
        with suppress(OSError):  # the state directory may be full, or read-only
            _append(self.folder, fields)

    def _way_back(self, step: JournalStep) -> Callable[[], object] | None:
        """What takes a step back, or None if all is as it was before. Raises OSError."""
        if step.renamed_to is not None:
            return _way_to_old_name(step.path, step.renamed_to, step.inode)
        if step.is_new:
            if not os.path.lexists(step.path):
                return None
            if digest_of(step.path) != step.sha256:
                raise OSError(errno.EBUSY, "it has changed since that run made it")
            return partial(os.unlink, step.path)
        backup = os.path.join(self.folder, step.backup)
        is_there = os.path.isfile(step.path) and os.path.realpath(step.path) == step.path
        before = os.stat(step.path) if is_there else None
        if before is None or (now := digest_of(step.path)) != step.sha256:
            if before is not None and now == digest_of(backup):
                return None
            what = "has changed" if is_there else "was moved or deleted"
            raise OSError(errno.EBUSY, f"it {what} since that run; the old file is {backup}")
        if not os.access(backup, os.R_OK):
            raise OSError(errno.ENOENT, f"its backup {backup} cannot be read")
        return partial(_restore, step, backup, before)


def _is_free(path: str) -> bool:
    """Whether what most often keeps a file from being put back is absent."""
    with suppress(OSError):
        writing.check_no_writer(path)
        return os.access(os.path.dirname(path), os.W_OK)
    return False


def _restore(step: JournalStep, backup: str, before: os.stat_result) -> None:
    with open(backup, "rb") as old, writing.Draft(step.path) as draft:
        draft.write(iter(old.read1, b""))
        draft.commit(
            last_check=lambda: writing.check_unchanged(step.path, before), mtime_ns=step.mtime_ns
        )


def _way_to_old_name(old: str, new: str, inode: int | None) -> Callable[[], object] | None:
    """A kill can leave a placeholder under either name: that of the run, or that of an undo."""
    if not os.path.lexists(new):
        os.lstat(old)
        return None
    if not os.path.lexists(old):
        return partial(writing.rename, new, old)
    if writing.is_placeholder(new) and os.lstat(new).st_ino != inode:
        return partial(writing.remove_placeholder, new)
    if writing.is_placeholder(old) and os.lstat(old).st_ino != inode:
        return partial(os.rename, new, old)
    raise OSError(errno.EEXIST, f"{old} exists again")


def _read_journal(folder: str) -> list[dict[str, Any]]:
    """Empty if a kill or a full disk ended the run before its first line."""
    import json

    lines, path = [], os.path.join(folder, _JOURNAL)
    if os.listdir(folder):
        with open(path, "rb") as journal:
            for line in journal:
                with suppress(ValueError):  # cut short, so its step was never taken
                    lines.append(json.loads(line))
    if not lines and len(os.listdir(folder)) <= 1:
        return []
    if not lines or not all(isinstance(line, dict) for line in lines) or "format" not in lines[0]:
        raise OSError(errno.EINVAL, "its journal is damaged; copy the old files by hand", path)
    if lines[0]["format"] != FORMAT:
        reason = "a newer ungarble made this run; upgrade to undo it"
        raise NewerFormatError(errno.EINVAL, reason, path)
    return lines


def run_folders(backup_dir: str | None = None) -> dict[str, str]:
    """The folder of each run by its name, oldest first: all, or those in `backup_dir`."""
    home = os.path.abspath(backup_dir) if backup_dir else state_folder("runs")
    folders = {}
    for entry in sorted(os.listdir(home)) if backup_dir or os.path.isdir(home) else ():
        name, suffix = os.path.splitext(entry)
        folder = os.path.join(home, entry)
        if suffix == _POINTER and not backup_dir:
            with suppress(OSError), open(folder, "rb") as pointer:
                folder = os.fsdecode(pointer.read())
        if folder.endswith(RUN_SUFFIX):
            folders[name] = folder
    return folders


def discard(folder: str) -> None:
    """Delete a run's backups for good. The journal goes last, in case of a kill."""
    from shutil import rmtree

    name = os.path.basename(folder).removesuffix(RUN_SUFFIX)
    with suppress(FileNotFoundError):
        for entry in set(os.listdir(folder)) - {_JOURNAL}:
            with suppress(OSError):
                os.unlink(os.path.join(folder, entry))
        rmtree(folder)
    with suppress(OSError):
        os.unlink(os.path.join(state_folder("runs"), name + _POINTER))
