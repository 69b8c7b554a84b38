"""New names for files and folders whose names are garbled, and renaming that never overwrites."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Unpack

from ungarble.convert.tasks import Selection
from ungarble.convert.walking import VERSION_CONTROL
from ungarble.detection.api import decode, detect
from ungarble.detection.policy import is_doubtful
from ungarble.mojibake.repairing import repair

if TYPE_CHECKING:
    from ungarble.detection.api import Hints

OnError = Callable[[str, OSError], object]


class Renaming(NamedTuple):
    path: str
    new_path: str
    obstacle: str | None
    """Why it cannot be done."""


def plan(
    roots: Sequence[str], selection: Selection, on_error: OnError, **hints: Unpack[Hints]
) -> Iterator[Renaming]:
    """Deepest first, so that each path is still right when its turn comes."""
    found = {_identity(path): path for root in roots for path in _paths(root, selection, on_error)}
    paths = [found[key] for key in sorted(found, key=lambda key: (-key.count(os.sep), key))]
    names = [name for name in map(os.path.basename, paths) if not name.isascii()]
    new_names = _new_names(list(dict.fromkeys(names)), hints)
    claimed: set[str] = set()
    for path in paths:
        folder, name = os.path.split(path)
        if (new_name := new_names.get(name, name)) is None:
            yield Renaming(path, path, "its encoding is in doubt; give --encodings or --language")
        elif new_name != name:
            new_path = os.path.join(folder, new_name)
            yield Renaming(path, new_path, _obstacle(new_name, new_path, claimed))


def rename(path: str, new_path: str) -> None:
    """Raises FileExistsError rather than replace anything, even if it has only just appeared."""
    if os.name == "nt":
        os.rename(path, new_path)
        return
    # POSIX renames over what is there, so the name is first taken by something empty.
    is_folder = os.path.isdir(path) and not os.path.islink(path)
    if is_folder:
        os.mkdir(new_path)
    else:
        os.close(os.open(new_path, os.O_CREAT | os.O_EXCL, 0o600))
    try:
        os.rename(path, new_path)
    except OSError:
        (os.rmdir if is_folder else os.unlink)(new_path)
        raise


def _paths(root: str, selection: Selection, on_error: OnError) -> Iterator[str]:
    if not os.path.lexists(root):
        on_error(root, OSError(errno.ENOENT, os.strerror(errno.ENOENT)))
        return
    root = root.rstrip(os.sep + (os.altsep or "")) or root
    if selection.takes(os.path.basename(root)):
        yield root
    if not os.path.isdir(root):
        return
    for folder, folders, files in os.walk(
        root, onerror=lambda error: on_error(error.filename, error)
    ):
        folders[:] = [name for name in folders if name not in VERSION_CONTROL]
        paths = (os.path.join(folder, name) for name in (*folders, *files))
        yield from (path for path in paths if selection.takes(os.path.relpath(path, root)))


def _identity(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


def _new_names(names: list[str], hints: Hints) -> dict[str, str | None]:
    """A name that is too short to tell much alone is read along with the others, as lines."""
    names = [name for name in names if "\n" not in name]
    raw = [name for name in names if any("\udc80" <= each <= "\udcff" for each in name)]
    texts = dict(zip(names, names, strict=True))
    doubtful: dict[str, str | None] = {}
    if raw:  # bytes that are not in the file system's encoding, as unzip leaves them
        data = b"\n".join(map(os.fsencode, raw))
        detection = detect(data, **hints)
        if is_doubtful(detection) or not detection.charset or detection.charset.is_wide:
            doubtful = dict.fromkeys(raw)
        else:
            texts |= zip(raw, decode(data, **hints).split("\n"), strict=False)
    together = repair("\n".join(texts.values())).split("\n")
    repaired = {
        name: pooled if (alone := repair(text)) == text else alone
        for (name, text), pooled in zip(texts.items(), together, strict=False)
    }
    return repaired | doubtful


def _obstacle(new_name: str, new_path: str, claimed: set[str]) -> str | None:
    if "\ufffd" in new_name:
        return "some of its characters are lost; unpack or copy it again"
    if new_name in ("", os.curdir, os.pardir) or os.path.basename(new_name) != new_name:
        return "the repaired name is not a valid one"
    try:
        os.fsencode(new_name)
    except UnicodeEncodeError:
        return "this locale cannot write the repaired name; use a UTF-8 one"
    if os.path.lexists(new_path) or _identity(new_path) in claimed:
        return f"{new_name} is taken"
    claimed.add(_identity(new_path))
    return None
