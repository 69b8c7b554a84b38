"""What a run replaced and renamed, kept outside the tree so that it can be undone.

A run is a folder that only its user can read, with the old files and `journal.jsonl`. The journal
opens with the format number, then has a line for each step and for each step taken back. A step is
on the disk before it is carried out, so undoing must bear with one that never happened.
"""

from __future__ import annotations

import errno
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Lock
from typing import Any, NamedTuple

from ungarble.convert import writing
from ungarble.convert.walking import RUN_SUFFIX

FORMAT = 1
_JOURNAL = "journal.jsonl"
_POINTER = ".path"  # a file in the state directory that names a run kept elsewhere
_PRIVATE_FOLDER = 0o700
_NAME_KEPT = 50  # characters of a file's name in its backup's, which then fits in 255 bytes


def state_folder(name: str) -> str:
    from platformdirs import user_state_dir

    return os.path.join(user_state_dir("ungarble", appauthor=False), name)


def make_private_folder(path: str) -> None:
    os.makedirs(os.path.dirname(path), _PRIVATE_FOLDER, exist_ok=True)
    os.makedirs(path, _PRIVATE_FOLDER, exist_ok=True)


def digest_of(path: str) -> str:
    from hashlib import file_digest

    with open(path, "rb", buffering=0) as file:
        return file_digest(file, "sha256").hexdigest()


class Journal:
    """The run under way, which threads may share. It leaves no trace until its first step."""

    def __init__(self, backup_dir: str | None = None, command: str = "") -> None:
        self.folder: str | None = None
        self.steps = 0
        """How many files have been replaced or renamed."""
        self._backup_dir = backup_dir and os.path.abspath(backup_dir)
        self._command = command
        self._numbered = 0
        self._lock = Lock()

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

    def rename(self, path: str, new_path: str) -> None:
        """Rename a file or folder, never over another. Raises OSError."""
        with self._step(*self._next_step(), _absolute(path), {"renamed_to": _absolute(new_path)}):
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
            _append(folder, {"format": FORMAT, "time": seconds, "command": self._command})
        except OSError as error:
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


def _absolute(path: str) -> str:
    """A link is itself what is renamed, so only the folders above it are resolved."""
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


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


class Step(NamedTuple):
    """One file that a run replaced, or else renamed."""

    step: int
    path: str
    renamed_to: str | None = None
    backup: str = ""
    sha256: str = ""
    """Of what the run wrote."""
    mtime_ns: int = 0


class Run:
    """An earlier run. Raises OSError if its journal cannot be read."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.name = os.path.basename(folder).removesuffix(RUN_SUFFIX)
        head, *lines = _read_journal(folder)
        self.time: int = head["time"]
        self.command: str = head["command"]
        cancelled = {line["cancelled"] for line in lines if "cancelled" in line}
        undone = {line["undone"] for line in lines if "undone" in line}
        self.steps = [
            Step(**{key: line[key] for key in Step._fields if key in line})
            for line in lines
            if "step" in line and line["step"] not in cancelled
        ]
        self.pending = [step for step in reversed(self.steps) if step.step not in undone]
        """What is still to be undone, in the order in which it must be."""

    def undo(self, step: Step, dry_run: bool = False) -> None:
        """Raises OSError, and changes nothing, if that would lose later work."""
        if step.renamed_to is None:
            self._restore(step, dry_run)
        elif not dry_run and (os.path.lexists(step.renamed_to) or not os.path.lexists(step.path)):
            writing.rename(step.renamed_to, step.path)
        if not dry_run:
            _append(self.folder, {"undone": step.step})

    def _restore(self, step: Step, dry_run: bool) -> None:
        backup = os.path.join(self.folder, step.backup)
        is_there = os.path.isfile(step.path) and os.path.realpath(step.path) == step.path
        if dry_run and not is_there and any(s.path == step.path for s in self.steps if s != step):
            return  # it would have been renamed back first
        before = os.stat(step.path) if is_there else None
        if before is None or (now := digest_of(step.path)) != step.sha256:
            if before is not None and now == digest_of(backup):
                return
            what = "has changed" if is_there else "was moved or deleted"
            raise OSError(errno.EBUSY, f"it {what} since that run; the old file is {backup}")
        if not dry_run:
            with open(backup, "rb") as old, writing.Draft(step.path) as draft:
                draft.write(iter(old.read1, b""))
                draft.commit(
                    last_check=lambda: writing.check_unchanged(step.path, before),
                    mtime_ns=step.mtime_ns,
                )


def _read_journal(folder: str) -> list[dict[str, Any]]:
    import json

    lines = []
    with open(path := os.path.join(folder, _JOURNAL), "rb") as journal:
        for line in journal:
            with suppress(ValueError):  # cut short, so its step was never taken
                lines.append(json.loads(line))
    if not lines or not all(isinstance(line, dict) for line in lines) or "format" not in lines[0]:
        raise OSError(errno.EINVAL, "its journal is damaged; copy the old files by hand", path)
    if lines[0]["format"] != FORMAT:
        raise OSError(errno.EINVAL, "a newer ungarble made this run; upgrade to undo it", path)
    return lines


def run_folders(backup_dir: str | None = None) -> dict[str, str]:
    """The folder of each run by its name, oldest first: all, or those in `backup_dir`."""
    home = os.path.abspath(backup_dir) if backup_dir else state_folder("runs")
    folders = {}
    for entry in sorted(os.listdir(home)) if backup_dir or os.path.isdir(home) else ():
        name, suffix = os.path.splitext(entry)
        folder = os.path.join(home, entry)
        if suffix == _POINTER and not backup_dir:
            with open(folder, "rb") as pointer:
                folder = os.fsdecode(pointer.read())
        if folder.endswith(RUN_SUFFIX):
            folders[name] = folder
    return folders


def discard(folder: str) -> None:
    """Delete a run's backups for good."""
    from shutil import rmtree

    name = os.path.basename(folder).removesuffix(RUN_SUFFIX)
    with suppress(FileNotFoundError):
        rmtree(folder)
    with suppress(OSError):
        os.unlink(os.path.join(state_folder("runs"), name + _POINTER))
