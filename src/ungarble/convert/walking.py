"""The files under a folder, in a stable order."""

from __future__ import annotations

import os
import stat
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    OnError = Callable[[str, OSError], object]
    Enters = Callable[[str], bool]

VERSION_CONTROL = frozenset({".git", ".hg", ".svn", ".bzr", ".jj", ".pijul", "_darcs", "CVS"})
RUN_SUFFIX = ".ungarble-run"  # of a folder of backups


def walk(folder: str, on_error: OnError, enters: Enters = bool) -> Iterator[str]:
    """The path of every regular file among the `entries` of `folder`, and of every link to one.

    Pipes, sockets and devices could block a reader for ever, and are left out.
    """
    for entry in entries(folder, on_error, enters):
        try:
            # `is_file` alone would pass over a broken link in silence.
            is_file = stat.S_ISREG(entry.stat().st_mode) if entry.is_symlink() else entry.is_file()
        except OSError as error:
            on_error(entry.path, error)
            continue
        if is_file:
            yield entry.path


def entries(folder: str, on_error: OnError, enters: Enters = bool) -> Iterator[os.DirEntry[str]]:
    """All under `folder` but version control's files and our backups, depth first, sorted by name.

    Links to folders are not entered, so there are no loops, nor is a folder that `enters` refuses.
    What cannot be read goes to `on_error` with its path, and the walk goes on.
    """
    pending = _listed(folder, on_error)  # a stack, since folders may nest deeper than calls
    while pending:
        yield (entry := pending.pop())
        try:
            is_folder = _is_real_folder(entry)
        except OSError:  # it has just gone
            continue
        if is_folder and enters(entry.path):
            pending += _listed(entry.path, on_error)


def _is_real_folder(entry: os.DirEntry[str]) -> bool:
    """Not a link to one, nor a junction of Windows, which Python does not count as a link."""
    is_folder = entry.is_dir(follow_symlinks=False)
    if sys.platform == "win32" and is_folder:
        return entry.stat(follow_symlinks=False).st_reparse_tag != stat.IO_REPARSE_TAG_MOUNT_POINT
    return is_folder


def _listed(folder: str, on_error: OnError) -> list[os.DirEntry[str]]:
    """Last name first."""
    try:
        with os.scandir(folder) as found:
            wanted = [
                entry
                for entry in found
                if entry.name not in VERSION_CONTROL and not entry.name.endswith(RUN_SUFFIX)
            ]
    except OSError as error:
        on_error(folder, error)
        return []
    return sorted(wanted, key=lambda entry: entry.name, reverse=True)
