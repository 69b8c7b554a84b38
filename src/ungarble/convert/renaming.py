"""New names for the files, folders and members of zip archives whose names are garbled."""

from __future__ import annotations

import errno
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ungarble.charsets.registry import Charset
from ungarble.convert import archives, names
from ungarble.convert.tasks import Selection
from ungarble.convert.walking import RUN_SUFFIX, VERSION_CONTROL

if TYPE_CHECKING:
    from ungarble.detection.hints import Hints

OnError = Callable[[str, OSError], object]

IN_DOUBT = "its encoding is in doubt; give -f or --language"
ENOUGH_NAMES = 3  # for a folder to speak for itself, against the rest of the tree


class Renaming(NamedTuple):
    path: str
    new_path: str
    obstacle: str | None
    """Why it cannot be done."""


def plan(
    roots: Sequence[str],
    selection: Selection,
    on_error: OnError,
    named: Charset | None,
    hints: Hints,
) -> Iterator[Renaming]:
    """Deepest first, so that each path is still right when its turn comes."""
    listed = (path for root in roots for path in _paths(root, selection, on_error))
    found = {_identity(path): path for path in listed if not os.path.basename(path).isascii()}
    paths = [found[key] for key in sorted(found, key=lambda key: (-key.count(os.sep), key))]
    texts = _texts(paths, named, hints)
    new_names = names.repaired(filter(None, texts.values()), named, hints)
    claimed: set[str] = set()
    for path, text in texts.items():
        folder, name = os.path.split(path)
        if text is None:
            yield Renaming(path, path, IN_DOUBT)
        elif new_names[text] != name:
            new_path = os.path.join(folder, new_names[text])
            yield Renaming(path, new_path, _flaw(new_names[text]) or _obstacle(new_path, claimed))


def plan_archive(path: str, named: Charset | None, hints: Hints) -> list[Renaming]:
    """Every member, in order, under the name that the zip format gives it. Raises OSError."""
    stored = archives.stored_names(path)
    unmarked = (part for name, is_utf8 in stored if not is_utf8 for part in name.split(b"/"))
    texts = names.decoded(
        [*dict.fromkeys(part for part in unmarked if not part.isascii())], named, hints
    )
    members = [
        name.decode().split("/")
        if is_utf8
        else [texts.get(part, part.decode("latin-1")) for part in name.split(b"/")]
        for name, is_utf8 in stored
    ]
    new = names.repaired(
        (part for parts in members for part in parts if part is not None), named, hints
    )
    steps = []
    for (name, is_utf8), parts in zip(stored, members, strict=True):
        shown = name.decode("utf-8" if is_utf8 else "cp437")
        if None in parts:
            steps.append(Renaming(shown, shown, IN_DOUBT))
            continue
        new_parts = [new[part] for part in parts if part is not None]
        flaws = (_flaw(new[part]) for part in parts if part and not part.isascii())
        is_same = "/".join(new_parts) == shown
        steps.append(
            Renaming(
                shown, "/".join(new_parts), None if is_same else next(filter(None, flaws), None)
            )
        )
    owners = Counter(new_path for _, new_path, _ in set(steps))
    return [
        step._replace(obstacle=f"{step.new_path} is taken")
        if step.path != step.new_path and owners[step.new_path] > 1
        else step
        for step in steps
    ]


def _paths(root: str, selection: Selection, on_error: OnError) -> Iterator[str]:
    """Every name, of links and special files too."""
    if not os.path.lexists(root):
        on_error(root, OSError(errno.ENOENT, os.strerror(errno.ENOENT)))
        return
    root = root.rstrip(os.sep + (os.altsep or "")) or root
    if selection.takes(os.path.basename(root)):
        yield root
    pending = [root] if os.path.isdir(root) else []
    while pending:
        try:
            entries = list(os.scandir(folder := pending.pop()))
        except OSError as error:
            on_error(folder, error)
            continue
        for entry in entries:
            if entry.name not in VERSION_CONTROL and not entry.name.endswith(RUN_SUFFIX):
                pending += [entry.path] * entry.is_dir(follow_symlinks=False)
                if selection.takes(os.path.relpath(entry.path, root)):
                    yield entry.path


def _identity(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


def _texts(paths: list[str], named: Charset | None, hints: Hints) -> dict[str, str | None]:
    """Each name as text. Here a name is bytes, in whatever encoding it was given."""
    if os.name == "nt" or sys.getfilesystemencoding() != "utf-8":
        return {path: os.path.basename(path) for path in paths}
    stored = {path: os.fsencode(os.path.basename(path)) for path in paths}
    overall = names.decoded([*dict.fromkeys(stored.values())], named, hints)
    texts = {path: overall[name] for path, name in stored.items()}
    folders = defaultdict(list)
    for path in paths:
        folders[os.path.dirname(path)].append(path)
    for inside in folders.values():
        if ENOUGH_NAMES <= len(inside) < len(paths):
            own = names.decoded([stored[path] for path in inside], named, hints)
            texts |= {
                path: own[stored[path]]
                for path in inside
                if own[stored[path]] not in (None, os.path.basename(path))
            }
    return texts


def _flaw(new_name: str) -> str | None:
    if "\ufffd" in new_name:
        return "some of its characters are lost; unpack or copy it again"
    if (
        new_name in ("", os.curdir, os.pardir)
        or os.path.basename(new_name) != new_name
        or "\0" in new_name
    ):
        return "the repaired name is not a valid one"
    return None


def _obstacle(new_path: str, claimed: set[str]) -> str | None:
    try:
        os.fsencode(new_path)
    except UnicodeEncodeError:
        return "this locale cannot write the repaired name; use a UTF-8 one"
    if os.path.lexists(new_path) or _identity(new_path) in claimed:
        return f"{os.path.basename(new_path)} is taken"
    claimed.add(_identity(new_path))
    return None
