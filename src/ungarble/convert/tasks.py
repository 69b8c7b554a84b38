"""Which files a run takes and where each goes, settled before anything is written."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from ungarble.convert import writing
from ungarble.convert.backups import state_folder
from ungarble.convert.outcome import Outcome
from ungarble.convert.walking import RUN_SUFFIX, VERSION_CONTROL, walk
from ungarble.display import error_text

if TYPE_CHECKING:
    from ungarble.convert.walking import OnError


class Task(NamedTuple):
    name: str
    destination: str | None
    """None for the run's stream."""
    within: str | None = None
    """The folder that writing may not leave."""
    size: int = 0
    opens: bool = True
    """Whether it is opened, if it is a container or a table."""


class Selection(NamedTuple):
    """Patterns for the name of a file or of a folder above it, or for a path within the input."""

    include: Sequence[str] = ()
    exclude: Sequence[str] = ()

    def takes(self, relative: str) -> bool:
        if self.include and not _matches(relative, self.include):
            return False
        return not self.excludes(relative)

    def excludes(self, relative: str) -> bool:
        return bool(self.exclude) and _matches(relative, self.exclude)

    def walk(self, folder: str, on_error: OnError) -> Iterator[str]:
        """The files under `folder` that are taken. What is not taken need not be readable."""
        start = len(os.path.join(folder, ""))

        def failed(path: str, error: OSError) -> None:
            if os.path.isdir(path) or self.takes(path[start:]):
                on_error(path, error)

        paths = walk(folder, failed, lambda path: not self.excludes(path[start:]))
        return (path for path in paths if self.takes(path[start:]))


def _matches(relative: str, patterns: Sequence[str]) -> bool:
    """Case is ignored: files from Windows are named .CSV as often as .csv."""
    parts = relative.lower().split(os.sep)
    paths = ["/".join(parts[:count]) for count in range(2, len(parts) + 1)]
    cleaned = (p.lower().replace(os.sep, "/").removeprefix("./").strip("/") for p in patterns)
    return any(fnmatchcase(name, pattern) for pattern in cleaned for name in (*parts, *paths))


class Planner:
    """Plans for files to be rewritten `in_place`, for an `output` file or folder, or for a stream.

    What it will not do is an Outcome in place of a Task.
    """

    def __init__(
        self,
        selection: Selection,
        *,
        in_place: bool,
        output: str | None,
        is_folder: bool,
        inside: bool = False,
    ) -> None:
        self._inside = inside
        self._selection = selection
        self._in_place = in_place
        self._output = output
        self._is_folder = is_folder
        self._state = state_folder() if in_place or output else None
        self._own_folders = [each for each in (output, self._state) if each]
        self._identities: dict[str, tuple[int, int]] = {}

    def plan(self, names: Sequence[str]) -> list[Task | Outcome]:
        planned: list[Task | Outcome] = []
        for name in names:
            if os.path.isdir(name):
                # Several folders keep their names under the output, as they do with `cp -r`.
                prefix = os.path.basename(os.path.abspath(name)) if len(names) > 1 else ""
                planned += self._in_folder(name, prefix)
            elif self._selection.takes(os.path.normpath(name)):
                planned.append(self._named(name))
        if self._in_place:
            return list(self._each_once(planned))
        return list(self._without_clashes(planned)) if self._output else planned

    def _named(self, name: str) -> Task | Outcome:
        folder = os.path.dirname(name) or os.curdir
        if self._in_place and writing.is_own_file(name):
            return Outcome(name, "skipped", reason="a backup or temporary file of an earlier run")
        if self._in_place and os.path.islink(name) and not writing.is_inside(name, folder):
            return _link_out(name)
        return self._task(name, os.path.basename(name), folder)

    def _in_folder(self, folder: str, prefix: str) -> list[Task | Outcome]:
        planned: list[Task | Outcome] = []
        start = len(os.path.join(folder, ""))
        left_out = tuple(filter(None, (_under(folder, each) for each in self._own_folders)))
        for name in self._selection.walk(folder, lambda *fault: planned.append(failure(*fault))):
            relative = name[start:]
            if writing.is_own_file(name) or relative.startswith(left_out):
                continue
            if os.path.islink(name) and not writing.is_inside(name, folder):
                planned.append(_link_out(name))
            else:
                path = os.path.join(prefix, relative)
                planned.append(self._task(name, path, folder, opens=self._inside))
        return planned

    def _task(self, name: str, relative: str, folder: str, opens: bool = True) -> Task | Outcome:
        try:
            status = os.stat(name)
        except OSError as error:
            return failure(name, error)
        self._identities[name] = status.st_dev, status.st_ino
        if self._in_place:
            return Task(name, name, folder, status.st_size, opens)
        if self._output is None or not self._is_folder:
            return Task(name, self._output, None, status.st_size, opens)
        return Task(name, os.path.join(self._output, relative), self._output, status.st_size, opens)

    def _each_once(self, planned: list[Task | Outcome]) -> Iterator[Task | Outcome]:
        """A file that is named twice, through a link or in another case, is rewritten once."""
        real_folder, seen = cache(os.path.realpath), set()
        state = os.path.join(real_folder(str(self._state)), "")
        for task in planned:
            if isinstance(task, Task):
                path = os.path.realpath(task.name) if os.path.islink(task.name) else task.name
                folder, name = os.path.split(path)
                folder = real_folder(folder)
                # Each hard link is a file of its own once it is replaced.
                if (key := (self._identities[task.name], folder.lower(), name.lower())) in seen:
                    continue
                seen.add(key)
                if not VERSION_CONTROL.isdisjoint(folder.split(os.sep)):
                    task = Outcome(task.name, "skipped", reason="it belongs to version control")
                elif folder.endswith(RUN_SUFFIX) or f"{folder}{os.sep}".startswith(state):
                    task = Outcome(task.name, "skipped", reason="a backup of an earlier run")
            yield task

    def _without_clashes(self, planned: list[Task | Outcome]) -> Iterator[Task | Outcome]:
        inputs = {identity: name for name, identity in self._identities.items()}
        claimed: dict[str, str] = {}
        for task in planned:
            if isinstance(task, Outcome) or task.destination is None:
                yield task
                continue
            first = claimed.setdefault(_as_on_disk(task.destination), task.name)
            there = _identity(task.destination)
            if first != task.name:
                reason = f"{task.destination} is the output of {first}; convert them apart"
                yield Outcome(task.name, "failed", reason=reason)
            elif there in inputs and there != self._identities[task.name]:
                reason = f"its output would replace the input {task.destination}"
                yield Outcome(task.name, "failed", reason=reason)
            else:
                yield task


def _as_on_disk(path: str) -> str:
    """The disks of Windows and macOS, as they come, do not tell upper case from lower."""
    return os.path.normcase(path).lower() if sys.platform in ("win32", "darwin") else path


def _under(folder: str, inner: str) -> str | None:
    """How the paths in `inner` begin, within `folder`, if that holds it."""
    if not writing.is_inside(inner, folder):
        return None
    return os.path.relpath(os.path.realpath(inner), os.path.realpath(folder)) + os.sep


def _identity(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _link_out(name: str) -> Outcome:
    return Outcome(name, "skipped", reason="a link that leads out of the folder")


def failure(name: str, error: OSError) -> Outcome:
    about = error.filename
    is_other = isinstance(about, str) and about != name and not writing.is_own_file(about)
    cause = error_text(error)
    return Outcome(name, "failed", reason=f"{about}: {cause}" if is_other else cause)
