"""What a project says of its files in .gitattributes, .gitignore and .editorconfig.

Each file's rules hold for its folder and all below, and later and deeper rules win. Git's rules
start at the repository's root or, outside a repository, at the folders that the user works in.
In a repository, attributes are asked of git itself, which alone knows its settings and patterns.
"""

from __future__ import annotations

import os
import re
import sys
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cache, lru_cache
from itertools import chain
from threading import Lock
from typing import TYPE_CHECKING, Generic, TypeVar, cast

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

    from ungarble.containers.container import Container

_LARGEST_FILE = 1 << 20  # of rules; what follows is not read
_GLOB_TOKEN = re.compile(r"\\.|(?<![^/])\*\*/|\*+|\[[!^]?\]?[^]/]*\]|\{-?\d{1,4}\.\.-?\d{1,4}\}|.")
_ATTRIBUTES = ("working-tree-encoding", "encoding", "binary", "text")
_ANY_NAME = "\x01"  # that only a pattern for all files matches
# Folders that hold the project files of the sources beside them.
_BUILD_FOLDER = re.compile(r"(?i)msvc|vs|vc|visual|win|build|proj")

Attributes = dict[str, str | None]
Rules = TypeVar("Rules")
_Made = TypeVar("_Made")
_Patterns = list[tuple[re.Pattern[str], Attributes]]


class _Inherited(Generic[Rules]):
    """For any folder: its own rules and those above it, each with where its paths begin."""

    def __init__(self, load: Callable[[str], tuple[Rules | None, bool]]) -> None:
        self._load = load  # gives a folder's rules, and whether it inherits none
        self._known: dict[str, list[tuple[int, Rules]]] = {}
        self._as_named: dict[str, list[tuple[str, Rules]]] = {}

    def of(self, path: str) -> list[tuple[str, Rules]]:
        """With `path` as each set of rules sees it."""
        folder, name = _split(path)
        if (found := self._as_named.get(folder)) is None:
            inside = os.path.join(absolute := os.path.abspath(folder), "").replace(os.sep, "/")
            found = [(inside[start:], rules) for start, rules in self._chain(absolute)]
            self._as_named[folder] = found
        return [(prefix + name, rules) for prefix, rules in found] if found else []

    def _chain(self, folder: str) -> list[tuple[int, Rules]]:
        missing = []
        while folder not in self._known:
            rules, is_root = self._load(folder)
            missing.append((folder, rules))
            if is_root or folder == (folder := os.path.dirname(folder)):
                found = []
                break
        else:
            found = self._known[folder]
        for each, rules in reversed(missing):
            found = [*found, (len(os.path.join(each, "")), rules)] if rules else found
            self._known[each] = found
        return found


_split = lru_cache(1)(os.path.split)  # each path is asked about several times in a row


class Project:
    """Reads each file of rules once. `tops` are the folders that the user named."""

    is_packed = False

    def __init__(self, tops: Iterable[str] = ()) -> None:
        self._tops = tuple(os.path.join(os.path.abspath(top), "") for top in (os.curdir, *tops))
        self._attributes = _Inherited(self._load_attributes)
        self._ignores = _Inherited(self._load_ignores)
        self._editorconfig = _Inherited(self._load_editorconfig)
        self._repository = _Inherited(lambda folder: ((root := _is_root(folder)) and folder, root))
        self._suffixes = _Inherited(self._load_suffixes)
        self._real_folder: Callable[[str], str] = cache(os.path.realpath)
        self._is_in_repository = cache(
            lambda folder: bool(self._repository.of(self._real(os.path.join(folder, _ANY_NAME))))
        )
        self._expected: Iterable[str] = ()
        self.paths: Collection[str] = ()
        """The files of the run."""
        self._made: dict[object, object] = {}
        self._making = Lock()
        self._told: dict[str, Attributes | None] = {}
        self._lock = Lock()

    def expect(self, paths: Iterable[str]) -> None:
        """Git is asked about all of these at once, when the first is needed."""
        self._expected = self.paths = dict.fromkeys(paths)

    def once(self, key: object, make: Callable[[], _Made]) -> _Made:
        """What several files of the run depend on. Threads wait for the first to make it."""
        with self._making:
            if key not in self._made:
                self._made[key] = make()
            return cast("_Made", self._made[key])

    def attributes(self, path: str) -> Attributes:
        """Git's. One that is set has the value "", and one that is unset None."""
        if not self._is_in_repository(_split(path)[0]):
            return _settings(self._attributes.of(path))
        with self._lock:
            if path not in self._told:
                self._ask_git([path, *self._expected])
                self._expected = ()
        told = self._told[path]
        if told is None:
            return _settings(self._attributes.of(path))
        if told.get("text", "") is None and "binary" not in told:
            # Git does not say whether a narrower pattern repeats the `-text` of all files.
            return told | {"binary": _settings(self._attributes.of(path)).get("binary")}
        return told

    def has_near(self, path: str, suffixes: Iterable[str]) -> bool:
        """Whether such a file is in its folder or one above, as far as the repository's root."""
        return any(not seen.isdisjoint(suffixes) for _, seen in self._suffixes.of(path))

    def _real(self, path: str) -> str:
        folder, name = _split(path)
        return os.path.join(self._real_folder(folder), name)

    def _ask_git(self, paths: list[str]) -> None:
        by_root: dict[str, dict[str, str]] = {}
        for path in paths:
            for relative, root in self._repository.of(self._real(path)):
                by_root.setdefault(str(root), {})[path] = relative
        for root, relatives in by_root.items():
            told = _check_attr(root, relatives.values())
            if told is not None:
                _mark_binary(root, told)
            for path, relative in relatives.items():
                self._told[path] = None if told is None else told.get(relative, {})

    def charset(self, path: str) -> str | None:
        """EditorConfig's."""
        return _settings(self._editorconfig.of(path)).get("charset")

    def ignores(self, path: str, is_folder: bool = False) -> bool:
        for relative, spec in reversed(self._ignores.of(path)):
            if (ignored := spec.check_file(relative + "/" * is_folder).include) is not None:
                return ignored
        return False

    def _git_lines(self, folder: str, name: str) -> list[str]:
        path = os.path.join(folder, name)
        return self._lines(path) if path.startswith(self._tops) or self._repository.of(path) else []

    def _load_attributes(self, folder: str) -> tuple[_Patterns, bool]:
        lines = self._git_lines(folder, ".gitattributes")
        lines += self._lines(os.path.join(folder, ".git", "info", "attributes"))
        return _attribute_rules(lines), self._is_root(folder)

    def _load_ignores(self, folder: str) -> tuple[GitIgnoreSpec | None, bool]:
        lines = self._lines(os.path.join(folder, ".git", "info", "exclude"))
        lines += self._git_lines(folder, ".gitignore")
        if not (lines := [line for line in lines if line.strip() and line[0] != "#"]):
            return None, _is_root(folder)
        from pathspec import GitIgnoreSpec

        spec = GitIgnoreSpec([])
        for line in lines:
            try:
                spec += GitIgnoreSpec.from_lines([line])
            except (ValueError, re.error):  # to git, such a pattern matches nothing
                continue
        return spec, _is_root(folder)

    def _load_editorconfig(self, folder: str) -> tuple[_Patterns, bool]:
        return _editorconfig_rules(self._lines(os.path.join(folder, ".editorconfig")))

    def _load_suffixes(self, folder: str) -> tuple[set[str], bool]:
        own = self._names(folder)
        below = (os.path.join(folder, name) for name in own if _BUILD_FOLDER.match(name))
        names = chain(own, *map(self._names, below))
        return {os.path.splitext(name)[1].lower() for name in names}, self._is_root(folder)

    def _lines(self, path: str) -> list[str]:
        """Decoded as file names are, which they are to match."""
        lines = self._content(path).removeprefix(BOM_UTF8).splitlines()
        return [line.decode(sys.getfilesystemencoding(), "surrogateescape") for line in lines]

    def _content(self, path: str) -> bytes:
        if os.path.isfile(path):
            with suppress(OSError), open(path, "rb") as file:
                return file.read(_LARGEST_FILE)
        return b""

    def _names(self, folder: str) -> Collection[str]:
        with suppress(OSError):
            return os.listdir(folder)
        return ()

    def _is_root(self, folder: str) -> bool:
        return _is_root(folder)


class PackedProject(Project):
    """The rules that an archive holds, for its members. Their paths are `ARCHIVE!MEMBER`."""

    is_packed = True

    def __init__(self, name: str, archive: Container) -> None:
        super().__init__([os.sep])
        self._prefix, self._archive = f"{name}!", archive
        self._members = {self._located(member.name): member for member in archive.members}
        self._folders: dict[str, set[str]] = {}
        for path in self._members:
            while (parts := os.path.split(path))[1]:
                self._folders.setdefault(path := parts[0], set()).add(parts[1])

    def attributes(self, path: str) -> Attributes:
        return _settings(self._attributes.of(self._located(path)))

    def charset(self, path: str) -> str | None:
        return super().charset(self._located(path))

    def has_near(self, path: str, suffixes: Iterable[str]) -> bool:
        return super().has_near(self._located(path), suffixes)

    def _located(self, place: str) -> str:
        """As if the archive were the whole disk. Nothing is ever opened by such a path."""
        return os.path.abspath(os.sep + place.removeprefix(self._prefix).lstrip("/"))

    def _content(self, path: str) -> bytes:
        member = self._members.get(path)
        return next(self._archive.content(member), b"") if member and not member.obstacle else b""

    def _names(self, folder: str) -> Collection[str]:
        return self._folders.get(folder, ())

    def _is_root(self, folder: str) -> bool:
        return ".git" in self._names(folder)


def _check_attr(root: str, paths: Iterable[str]) -> dict[str, Attributes] | None:
    """For the paths that have any. None if there is no git, or it will not read the repository."""
    import subprocess

    # A file system monitor is a program that the repository names. A hook's variables may name
    # another repository.
    command = [_git(), "-c", "core.fsmonitor=", "check-attr", "-z", "--stdin", "--all"]
    elsewhere = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    variables = {name: value for name, value in os.environ.items() if name not in elsewhere}
    asked = b"".join(os.fsencode(path) + b"\0" for path in paths)
    try:
        done = subprocess.run(
            command,
            input=asked,
            cwd=root,
            env=variables | {"GIT_FLUSH": "0"},
            capture_output=True,
            check=True,
        )
    except (OSError, subprocess.CalledProcessError):
        return None
    told: dict[str, Attributes] = {}
    words = os.fsdecode(done.stdout).split("\0")
    for path, name, value in zip(words[::3], words[1::3], words[2::3], strict=False):
        if name in _ATTRIBUTES:
            told.setdefault(path, {})[name] = {"set": "", "unset": None}.get(value, value)
    return told


def _git() -> str:
    """Windows would look for a bare name in the current folder first, which may be anyone's."""
    name = "git.exe" if sys.platform == "win32" else "git"
    paths = (os.path.join(folder, name) for folder in os.get_exec_path() if os.path.isabs(folder))
    return next(filter(os.path.isfile, paths), os.devnull)


def _mark_binary(root: str, told: dict[str, Attributes]) -> None:
    """`-text` says so too, unless it is for all files: then it is about line ends."""

    @cache
    def any_file(folder: str) -> str:
        while folder and not os.path.exists(os.path.join(root, folder, ".gitattributes")):
            folder = os.path.dirname(folder)
        return f"{folder}/{_ANY_NAME}".lstrip("/")

    unset = (path for path, values in told.items() if values.get("text", "") is None)
    probes = {path: any_file(os.path.dirname(path)) for path in unset}
    for_all = (probes and _check_attr(root, set(probes.values()))) or {}
    for path, probe in probes.items():
        if for_all.get(probe, {}).get("text", "") is not None:
            told[path].setdefault("binary", "")


def _is_root(folder: str) -> bool:
    return os.path.lexists(os.path.join(folder, ".git"))


def _attribute_rules(lines: list[str]) -> _Patterns:
    """Those that bear on encodings."""
    settings: _Patterns = []
    macros: dict[str, Attributes] = {}
    for line in lines:
        if words := re.match(r'\s*(?:"([^"]+)"|([^#\s]\S*))(.*)', line):
            pattern = words[1] or words[2]
            values: Attributes = {}
            for word in words[3].split():
                name, _, value = word.lstrip("-!").partition("=")
                values |= {name: None if word[0] in "-!" else value} | macros.get(word, {})
            # For all files at once, `-text` only keeps git from changing line ends.
            if "text" in values and "binary" not in values and pattern.strip("*/."):
                values["binary"] = "" if "-text" in words[3].split() else None
            if pattern.startswith("[attr]"):
                macros[pattern.removeprefix("[attr]")] = values
            elif not {"working-tree-encoding", "encoding", "binary"}.isdisjoint(values):
                settings.append((_glob(pattern, has_braces=False), values))
    return settings


def _editorconfig_rules(lines: list[str]) -> tuple[_Patterns, bool]:
    settings: _Patterns = []
    section, is_root = None, False
    for line in map(str.strip, lines):
        key, _, value = (part.strip().lower() for part in line.partition("="))
        if line.startswith("[") and line.endswith("]"):
            section = line[1:-1]
        elif section is None:
            is_root |= (key, value) == ("root", "true")
        elif key == "charset":
            values = {key: None if value == "unset" else value}
            settings.append((_glob(section, has_braces=True), values))
    return settings, is_root


def _settings(inherited: list[tuple[str, _Patterns]]) -> Attributes:
    merged: Attributes = {}
    for relative, settings in inherited:
        for pattern, values in settings:
            if pattern.fullmatch(relative):
                merged |= values
    return merged


@cache
def _glob(pattern: str, has_braces: bool) -> re.Pattern[str]:
    """Without a slash it is for a name at any depth. A malformed one matches nothing."""
    parts = [] if "/" in pattern else ["(?:.*/)?"]
    has_braces &= pattern.count("{") == pattern.count("}")
    depth = 0
    for token in _GLOB_TOKEN.findall(pattern.removeprefix("/")):
        if token[0] == "*":
            parts.append({"*": "[^/]*", "**/": "(?:.*/)?"}.get(token, ".*"))
        elif token[0] == "[" and len(token) > 2:
            parts.append("[^" + token[2:] if token[1] == "!" else token)
        elif has_braces and token[0] == "{" and len(token) > 1:
            first, last = map(int, token[1:-1].split(".."))
            parts.append(f"(?:{'|'.join(map(str, range(first, last + 1)))})")
        elif has_braces and (token in "{}" or (token == "," and depth)):
            depth += (token == "{") - (token == "}")
            parts.append({"{": "(?:", ",": "|", "}": ")"}[token])
        else:
            parts.append("[^/]" if token == "?" else re.escape(token.removeprefix("\\") or token))
    try:
        return re.compile("".join(parts), re.DOTALL)
    except (re.error, RecursionError):
        return re.compile("(?!)")
