"""Files by path: on this machine, on the web through our own client, or else through fsspec."""

import io
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib import import_module
from types import ModuleType
from typing import Any, BinaryIO, NamedTuple, cast

from ungarble.fetch.options import FetchOptions
from ungarble.fetch.url_lists import without_credentials

# With Python's own 8 KB, every row would be a system call.
_BUFFER = 120 * 1024
# With no wait, two runs that start together would both be refused.
_LOCK_SECONDS = 0.5
# Other file systems have no real folders, and asking them for one would create a bucket.
_WITH_FOLDERS = ("file", "local", "memory", "sftp", "ssh", "ftp", "smb", "hdfs", "webhdfs")


class CorpusError(Exception):
    """A run cannot start or go on. What is already in its folder is kept."""


class File(NamedTuple):
    path: str
    size: int
    version: str  # changes when the content does


def extra(module: str, name: str, purpose: str) -> ModuleType:
    """Import a module that only the extra `name` installs."""
    try:
        return import_module(module)
    except ImportError as error:
        advice = f'in the ungarble checkout, run: pip install ".[{name}]"'
        raise CorpusError(f"{purpose} needs {module}, which is missing; {advice}") from error


def is_remote(path: str) -> bool:
    return "://" in path


def is_web(path: str) -> bool:
    return path[:8].lower().startswith(("http://", "https://"))


def absolute(path: str) -> str:
    return path.rstrip("/") if is_remote(path) else os.path.abspath(path)


@contextmanager
def _system(path: str) -> Iterator[Any]:
    """Each remote file system has exceptions of its own. Here they become OSError."""
    name = without_credentials(path)
    fsspec = extra("fsspec", "dask", f"the path {name}")
    try:
        system = fsspec.core.url_to_fs(path)[0]
        yield system
    except ImportError as error:  # fsspec names the package that it lacks
        raise CorpusError(f"cannot open {name}: {error}") from error
    except (OSError, CorpusError):
        raise
    except Exception as error:
        raise OSError(str(error) or type(error).__name__) from error


def open_file(path: str, mode: str = "rb") -> BinaryIO:
    if not is_remote(path):
        return cast(BinaryIO, open(path, mode, _BUFFER))
    with _system(path) as system:
        return cast(BinaryIO, system.open(path, mode))


def open_input(path: str, options: FetchOptions) -> BinaryIO:
    if not is_web(path):
        return open_file(path)
    from ungarble.fetch.remote_file import RemoteFile  # aiohttp is slow to import

    return io.BufferedReader(RemoteFile(path, options))


def exists(path: str) -> bool:
    if not is_remote(path):
        return os.path.exists(path)
    with _system(path) as system:  # whose own `exists` hides a refusal
        try:
            system.info(path)
        except FileNotFoundError:
            return False
    return True


def describe(path: str) -> File:
    if is_remote(path):
        with _system(path) as system:
            return _described(path, system.info(path))
    found = os.stat(path)
    return File(path, found.st_size, str(found.st_mtime_ns))


def _described(path: str, info: dict[str, Any]) -> File:
    stamps = (info.get(key) for key in ("ETag", "etag", "mtime", "LastModified", "created"))
    return File(path, info["size"] or 0, str(next(filter(None, stamps), "")))


def remote_files(path: str, options: FetchOptions) -> list[File]:
    """The files that a remote path names: itself, those below it, or those that match its `*`."""
    if is_web(path):  # which cannot be listed
        from ungarble.fetch.remote_file import RemoteFile

        with RemoteFile(path, options) as file:
            file.read(1)
            return [File(path, file.size or 0, file.version)]
    with _system(path) as system:
        found = system.glob(path, detail=True) if "*" in path else system.find(path, detail=True)
        if not found and "*" not in path:  # a listing hides a refusal, which this raises
            found = {(info := system.info(path))["name"]: info}
        return [
            _described(system.unstrip_protocol(name), info)
            for name, info in sorted(found.items())
            if info["type"] == "file"
        ]


def remove(path: str) -> None:
    """Remove a file or a whole folder, if it is there."""
    with suppress(FileNotFoundError):
        if is_remote(path):
            with _system(path) as system:
                system.rm(path, recursive=True)
        elif os.path.isdir(path):
            shutil.rmtree(path)
        else:
            os.remove(path)


def make_parent(path: str) -> None:
    folder = path.rpartition("/")[0]
    if not is_remote(path):
        os.makedirs(folder, exist_ok=True)
    elif path.partition("://")[0] in _WITH_FOLDERS:
        with _system(path) as system:
            system.makedirs(folder, exist_ok=True)


@contextmanager
def locked(path: str) -> Iterator[None]:
    """Hold a local file against other runs. SQLite's lock is portable, and dies with a kill."""
    if is_remote(path):
        yield
        return
    make_parent(path)
    open(path, "ab").close()  # for an error that names its cause
    with closing(sqlite3.connect(path, timeout=_LOCK_SECONDS)) as lock:
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:  # some shared disks have no locks at all
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                folder = os.path.dirname(path)
                raise CorpusError(f"another run is using {folder}; wait for it to end") from error
        yield


def write(path: str, content: bytes) -> None:
    make_parent(path)
    with open_file(path, "wb") as file:
        file.write(content)


@contextmanager
def replacing(path: str, scratch: str) -> Iterator[BinaryIO]:
    """A file that is written in the folder `scratch`, and becomes `path` only when it is whole."""
    draft = f"{scratch}/{os.urandom(8).hex()}"
    make_parent(draft)
    with open_file(draft, "wb") as file:
        yield file
    make_parent(path)
    if is_remote(path):
        with _system(path) as system:
            system.mv(draft, path)
    else:
        os.replace(draft, path)
