"""The files under a folder, in a stable order."""

from __future__ import annotations

import os
import stat
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

VERSION_CONTROL = frozenset({".git", ".hg", ".svn", ".bzr", ".jj", ".pijul", "_darcs", "CVS"})
RUN_SUFFIX = ".ungarble-run"  # of a folder of backups


def walk(
    folder: str,
    on_error: Callable[[str, OSError], object],
    enters: Callable[[str], bool] = lambda path: True,
) -> Iterator[str]:
    """The path of every regular file under `folder`, depth first, sorted by name.

    Links to files are listed. Links to folders are not entered, so there are no loops. Pipes,
    sockets and devices, which could block a reader for ever, version control's own files and our
    backups are left out, as is a folder that `enters` refuses. What cannot be read (a closed
    folder, a broken link) goes to `on_error` with its path, and the walk goes on.
    """
    pending = _entries(folder, on_error)  # a stack, since folders may nest deeper than calls
    while pending:
        entry = pending.pop()
        try:
            is_folder = is_real_folder(entry)
            # `is_file` alone would pass over a broken link in silence.
            is_file = stat.S_ISREG(entry.stat().st_mode) if entry.is_symlink() else entry.is_file()
        except OSError as error:
            on_error(entry.path, error)
            continue
        if is_folder and not entry.name.endswith(RUN_SUFFIX) and enters(entry.path):
            pending += _entries(entry.path, on_error)
        elif is_file:
            yield entry.path


def is_real_folder(entry: os.DirEntry[str]) -> bool:
    """Not a link to one, nor a junction of Windows, which Python does not count as a link."""
    is_folder = entry.is_dir(follow_symlinks=False)
    if sys.platform == "win32" and is_folder:
        return entry.stat(follow_symlinks=False).st_reparse_tag != stat.IO_REPARSE_TAG_MOUNT_POINT
    return is_folder


def _entries(folder: str, on_error: Callable[[str, OSError], object]) -> list[os.DirEntry[str]]:
    """What `folder` holds, last name first."""
    try:
        with os.scandir(folder) as entries:
            wanted = [entry for entry in entries if entry.name not in VERSION_CONTROL]
    except OSError as error:
        on_error(folder, error)
        return []
    return sorted(wanted, key=lambda entry: entry.name, reverse=True)
