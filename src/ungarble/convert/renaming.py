"""New names for files, folders and members of archives. Being short, they are weighed together."""

from __future__ import annotations

import errno
import os
import sys
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from ungarble import containers
from ungarble.charsets import decoding
from ungarble.charsets.registry import Charset
from ungarble.containers.compressed import Compressed, decompressing
from ungarble.containers.container import Budget
from ungarble.containers.tar import Tar
from ungarble.containers.zip import Zip
from ungarble.convert.backups import Journal
from ungarble.convert.tasks import Selection
from ungarble.convert.walking import entries
from ungarble.convert.writing import Draft, real_name
from ungarble.detection.api import decode, detect
from ungarble.detection.columns import UTF8, read_together
from ungarble.kernel.scans import find_fault
from ungarble.language.plausibility import CHARACTER_MODEL
from ungarble.mojibake.columns import repair_many

if TYPE_CHECKING:
    from ungarble.convert.walking import OnError
    from ungarble.detection.hints import Hints

Renamed = Callable[[Sequence[str]], Iterator[bytes]]

IN_DOUBT = "its encoding is in doubt; give -f or --language"
ENOUGH_NAMES = 3  # for a folder to speak for itself, against the rest of the tree

# Debian's unzip takes names from DOS and Windows for code page 850, and writes them as
# windows-1252. What that lacks, such as box drawing, becomes one of these for good.
UNZIP_READS, UNZIP_WRITES, UNZIP_SUBSTITUTES = "cp850", "cp1252", b"\xa6+"
# Costs are of the character model. By this much, a reading must be likelier to overrule the user,
# or the plain meaning of the bytes.
CLEAR_LEAD = 5.0
# Names cost less than this for each byte outside ASCII, once there are a few.
NONSENSE, FEW_BYTES = 7.0, 6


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
    found = {real_name(path): path for path in listed if not os.path.basename(path).isascii()}
    paths = [found[key] for key in sorted(found, key=lambda key: (-key.count(os.sep), key))]
    texts = _texts(paths, named, hints)
    new_names = _repaired(filter(None, texts.values()), named, hints)
    claimed: set[str] = set()
    for path, text in texts.items():
        folder, name = os.path.split(path)
        if text is None:
            yield Renaming(path, path, IN_DOUBT)
        elif new_names[text] != name:
            new_path = os.path.join(folder, new_names[text])
            yield Renaming(
                path, new_path, _flaw(name, new_names[text]) or _obstacle(new_path, claimed)
            )


def plan_archive(path: str, named: Charset | None, hints: Hints) -> list[Renaming]:
    """Every member, in order, under the name that the zip format gives it. Raises OSError."""
    with _opened(path) as (stored, _):
        unmarked = [part for name, is_utf8 in stored if not is_utf8 for part in name.split(b"/")]
    texts = _decoded(
        [*dict.fromkeys(part for part in unmarked if not part.isascii())], named, hints
    )
    members = [
        name.decode().split("/")
        if is_utf8
        else [texts.get(part, part.decode("latin-1")) for part in name.split(b"/")]
        for name, is_utf8 in stored
    ]
    new = _repaired((part for parts in members for part in parts if part is not None), named, hints)
    steps = []
    for (name, is_utf8), parts in zip(stored, members, strict=True):
        shown = name.decode("utf-8" if is_utf8 else "cp437")
        if None in parts:
            steps.append(Renaming(shown, shown, IN_DOUBT))
            continue
        new_name = "/".join(new[part] for part in parts if part is not None)
        flaws = (_flaw(part, new[part]) for part in parts if part and not part.isascii())
        flaw = next(filter(None, flaws), None) if new_name != shown else None
        steps.append(Renaming(shown, new_name, flaw))
    owners = Counter(new_path for _, new_path, _ in set(steps))
    return [
        step._replace(obstacle=f"{step.new_path} is taken")
        if step.path != step.new_path and owners[step.new_path] > 1
        else step
        for step in steps
    ]


def is_archive(path: str) -> bool:
    return _is_tar(path) or zipfile.is_zipfile(path)


def rewrite_archive(path: str, names: Sequence[str], journal: Journal | None) -> None:
    """Give the members new names, in the order of `plan_archive`. Raises OSError."""
    with Draft(path) as draft:
        with _opened(path) as (stored, renamed):
            if len(stored) != len(names):
                raise OSError(errno.EBUSY, "it changed during the run; try again")
            draft.write(renamed(names))
        draft.commit(journal)


def _is_tar(path: str) -> bool:
    """Compressed or not."""
    with suppress(Exception), open(path, "rb") as file:  # each library has its own errors
        if containers.is_compressed(head := file.read(containers.HEAD)):
            with decompressing(path, head) as stream:
                head = stream.read(containers.HEAD)
        return containers.identify(head) is Tar
    return path.lower().endswith(".tgz") or ".tar." in path[-9:].lower()  # then it is reported


@contextmanager
def _opened(path: str) -> Iterator[tuple[list[tuple[bytes, bool]], Renamed]]:
    """Each member's name with whether it is UTF-8, and what gives the file under new names."""
    with open(path, "rb") as file:
        head, budget = file.read(containers.HEAD), Budget(file.seek(0, os.SEEK_END))
        if not _is_tar(path):
            archive = Zip(file, path, Budget(sys.maxsize))  # nothing of it is unpacked
            yield archive.stored_names(), partial(archive.renamed, recode=_comment_in_utf8)
            return
        outer = Compressed(file, path, budget) if containers.is_compressed(head) else None
        with outer.unpacked(outer.members[0]) if outer else file as plain:
            tar = Tar(plain, path, budget)

            def renamed(names: Sequence[str]) -> Iterator[bytes]:
                content = partial(tar.renamed, names)
                return outer.rewritten({0: content}) if outer else content()

            yield [(name, find_fault(name) == len(name)) for name in tar.stored_names()], renamed


def _comment_in_utf8(comment: bytes) -> bytes:
    return decode(comment).encode() if comment and detect(comment).encoding else comment


def _paths(root: str, selection: Selection, on_error: OnError) -> Iterator[str]:
    """Every name, of links and special files too."""
    if not os.path.lexists(root):
        on_error(root, OSError(errno.ENOENT, os.strerror(errno.ENOENT)))
        return
    root = root.rstrip(os.sep + (os.altsep or "")) or root
    if selection.takes(os.path.basename(root)):
        yield root
    for entry in entries(root, on_error) if os.path.isdir(root) else ():
        if selection.takes(os.path.relpath(entry.path, root)):
            yield entry.path


def _texts(paths: list[str], named: Charset | None, hints: Hints) -> dict[str, str | None]:
    """Each name as text. Here a name is bytes, in whatever encoding it was given."""
    if os.name == "nt" or sys.getfilesystemencoding() != "utf-8":
        return {path: os.path.basename(path) for path in paths}
    stored = {path: os.fsencode(os.path.basename(path)) for path in paths}
    overall = _decoded([*dict.fromkeys(stored.values())], named, hints)
    texts = {path: overall[name] for path, name in stored.items()}
    folders = defaultdict(list)
    for path in paths:
        folders[os.path.dirname(path)].append(path)
    for inside in folders.values():
        if ENOUGH_NAMES <= len(inside) < len(paths):
            own = _decoded([stored[path] for path in inside], named, hints)
            texts |= {
                path: own[stored[path]]
                for path in inside
                if own[stored[path]] not in (None, os.path.basename(path))
            }
    return texts


def _flaw(old: str, new: str) -> str | None:
    if "\ufffd" in new:
        return "some of its characters are lost; unpack or copy it again"
    # An archive may be unpacked on Windows, where a backslash or a colon leads elsewhere too.
    leads_away = any(new.count(sign) > old.count(sign) for sign in "/\\:\0")
    is_valid = new not in ("", os.curdir, os.pardir) and not leads_away
    return None if is_valid else "the repaired name is not a valid one"


def _obstacle(new_path: str, claimed: set[str]) -> str | None:
    try:
        os.fsencode(new_path)
    except UnicodeEncodeError:
        return "this locale cannot write the repaired name; use a UTF-8 one"
    if os.path.lexists(new_path) or (name := os.path.normcase(real_name(new_path))) in claimed:
        return f"{os.path.basename(new_path)} is taken"
    claimed.add(name)
    return None


def _decoded(
    names: Sequence[bytes], named: Charset | None, hints: Hints
) -> dict[bytes, str | None]:
    """The text of each name, or None where that is in doubt. `named` is the user's encoding."""
    texts = {name: _as_named(name, named) for name in names} if named else _detected(names, hints)
    raw = [name for name in names if texts[name] != _as_utf8(name) or texts[name] is None]
    restored = {name: _before_unzip(name) for name in raw}
    if not raw or not all(restored.values()):
        return texts
    if named:
        rivals = {name: _strictly(restored[name], named) for name in raw}
    else:
        read = _detected([*restored.values()], hints)
        rivals = {name: read[restored[name]] for name in raw}
    size = sum(byte >= 0x80 for name in raw for byte in name)
    own, other = (
        sum(NONSENSE * len(name) if each[name] is None else _cost(each[name]) for name in raw)
        for each in (texts, rivals)
    )
    if other + CLEAR_LEAD < own and None not in rivals.values():
        # Only where a byte is a character can one see that none was lost.
        return texts | {
            name: text
            if len(text or "") == len(name) and name == name.translate(None, UNZIP_SUBSTITUTES)
            else None
            for name, text in rivals.items()
        }
    is_nonsense = (
        not named
        and size >= FEW_BYTES
        and _cost(*(texts[name] for name in raw), is_marked_only=True) > NONSENSE * size
    )
    return texts | dict.fromkeys(raw) if is_nonsense else texts


def _repaired(texts: Iterable[str], named: Charset | None, hints: Hints) -> dict[str, str]:
    """Each text without its mojibake."""
    distinct = list(dict.fromkeys(texts))
    encodings = [named.name] if named else hints.get("encodings")
    encodings = encodings and [*encodings, "utf-8"]
    new = repair_many(distinct, language=hints.get("language"), encodings=encodings)
    return dict(zip(distinct, new, strict=True))


def _detected(names: Sequence[bytes], hints: Hints) -> dict[bytes, str | None]:
    allowed = hints.get("encodings")
    hints = hints | {"encodings": [*allowed, "utf-8"]} if allowed else hints
    texts: dict[bytes, str | None] = {}
    for name, (charset, is_doubtful) in read_together(names, hints).items():
        if is_doubtful:
            texts[name] = _as_utf8(name)
        else:
            texts[name] = (
                decoding.decode(name, charset)
                if charset
                else _as_utf8(name) or decode(name, **hints)
            )
    return texts


def _as_named(name: bytes, named: Charset) -> str | None:
    """A name that plainly is UTF-8 already stays, so that a second run does no harm."""
    text, plain = _strictly(name, named), _as_utf8(name)
    if plain is not None and (text is None or _cost(plain) + CLEAR_LEAD < _cost(text)):
        return plain
    return text


def _as_utf8(name: bytes) -> str | None:
    return _strictly(name, UTF8)


def _strictly(name: bytes, charset: Charset) -> str | None:
    try:
        return decoding.decode(name, charset, "strict")
    except UnicodeDecodeError:
        return None


def _before_unzip(name: bytes) -> bytes:
    """The name as it was in the archive, if unzip can have made it."""
    try:
        return name.decode(UNZIP_WRITES).encode(UNZIP_READS)
    except UnicodeError:
        return b""


def _cost(*texts: str | None, is_marked_only: bool = False) -> float:
    text = "\n".join(filter(None, texts))
    costs = memoryview(CHARACTER_MODEL.costs(text.encode("utf-32-le"), True)).cast("f")[::2]
    pairs = zip(text + "\n", costs, strict=True)
    return sum(cost for each, cost in pairs if not (is_marked_only and each.isascii()))
