"""Getting one input's output to its place: a stream, another file, or the input's own name."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import IO

from ungarble import containers, tables
from ungarble.convert import writing
from ungarble.convert.backups import Journal, digest_of, make_private_folder, state_folder
from ungarble.convert.outcome import Outcome
from ungarble.convert.source import Source
from ungarble.detection.api import detect_file
from ungarble.detection.blocks import chunks_of
from ungarble.detection.policy import is_sure
from ungarble.mail.files import is_in_maildir, maildir_name
from ungarble.transcode.edits import is_repair
from ungarble.transcode.settings import Settings

# Makes the output anew each time, since that of a large file is not kept.
Output = Callable[[], Iterable[bytes]]

_TEXT_SUFFIXES = ("csv", "json", "sql", "tsv", "txt")
_ZIP_SUFFIXES = ("docx", "epub", "jar", "ods", "odt", "ots", "xlsm", "xlsx", "xltm", "xltx", "zip")
# Formats that conversion never makes, by their names in `format_of`.
_FORMATS = {
    **dict.fromkeys(_ZIP_SUFFIXES, "zip"),
    **dict.fromkeys(("tar", "tbz", "tbz2", "tgz", "txz", "tzst"), "tar"),
    "7z": "7z", "br": "Brotli", "cab": "cabinet", "lz": "lzip", "lz4": "LZ4", "lzma": "LZMA",
    "rar": "RAR", "dbf": "DBF", "parquet": "Parquet", "sqlite": "SQLite", "sqlite3": "SQLite",
}  # fmt: skip
_ANYONE_WRITES = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


class Sink:
    """A stream that takes one file after another, with a BOM at most at its start."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream = stream
        self.has_failed = False
        self._has_started = False

    def write(self, chunks: Iterable[bytes], bom: bytes) -> None:
        unwanted = bom if self._has_started else b""
        for chunk in chunks:
            self.has_failed = True  # unless the write returns
            self.stream.write(chunk.removeprefix(unwanted))
            self.stream.flush()
            self.has_failed, self._has_started, unwanted = False, True, b""


class Spool(Sink):
    """Takes the new content of a member, which is a file although it has no path."""


class Delivery:
    """A file's output waits as a draft until `commit`. No link is followed out of `within`."""

    def __init__(
        self, name: str, destination: str | Sink, within: str | None, is_dry_run: bool
    ) -> None:
        self.is_in_place = destination == name
        self.is_stream = isinstance(destination, Sink) and not isinstance(destination, Spool)
        self.status: os.stat_result | None = None
        """Of the input, if that is a regular file."""
        self.draft: writing.Draft | None = None
        self.is_repacked = False
        """Whether the output is to be compressed otherwise than the input."""
        self._compression: str | None = None
        self._companions: list[writing.Draft] = []
        self._name = name
        self._destination = destination
        self._within = within
        self._is_dry_run = is_dry_run

    def begin(self, source: Source, is_for_reading: bool) -> None:
        """A file under a new suffix is compressed as that says, and text for reading not at all.

        Raises OSError if the output's name would belie its content.
        """
        self.status, path = source.status, self._destination
        if isinstance(path, str):
            _check_suffix(self._name, path, source)
        if isinstance(path, str) and containers.suffix_of(path) != containers.suffix_of(self._name):
            wanted = containers.compression_named(path)
            self.is_repacked = wanted != containers.compression_of(source.head)
            self._compression = wanted if self.is_repacked else None
        elif is_for_reading:
            self.is_repacked = containers.is_compressed(source.head)

    def deliver(
        self, output: Output, outcome: Outcome, bom: bytes = b"", plain: Output | None = None
    ) -> Outcome:
        """`plain` is the output before it was compressed."""
        self.discard()
        if self._compression:
            output = partial(_compressed, self._compression, output)
        destination, is_new = self._destination, outcome.status == "converted"
        if isinstance(destination, Spool):
            if not is_new:
                return outcome
            outcome = outcome._replace(output=self._name)
        if isinstance(destination, str):
            is_message = is_new and is_in_maildir(self._name)
            named = destination
            if is_message:
                named = maildir_name(self._name, destination, (plain or output)())
            outcome = outcome._replace(output=named)
            destination = destination if self.is_in_place else named
            if not is_new if self.is_in_place else _holds(destination, output):
                return outcome
            if error := self._obstacle(destination):
                raise error
            if self._is_dry_run:  # a real run asks at the last moment
                writing.check_no_writer(destination)
        if self._is_dry_run:
            for _ in output() if is_new else ():  # a loss may lie anywhere
                pass
        elif isinstance(destination, Sink):
            destination.write(output(), bom)
        else:
            self.write(destination, output())
        return outcome

    def accompany(self, suffix: str, content: bytes) -> None:
        """A small file that is put beside the output when that is."""
        if self.draft:
            path = tables.beside(self.draft.path, suffix)
            if os.path.isfile(path) and (error := self._obstacle(path)):
                raise error
            self._companions.append(draft := writing.Draft(path, within=self._within))
            draft.write([content])

    def free_path(self) -> str | None:
        """Where output may be written before it is known to be wanted, if anywhere."""
        path = self._destination
        if self._is_dry_run or self.is_repacked or not isinstance(path, str):
            return None
        is_free = not self._obstacle(path) if self.is_in_place else not os.path.lexists(path)
        return path if is_free else None

    def write(self, path: str, chunks: Iterable[bytes]) -> None:
        mode = self.status.st_mode | stat.S_IWUSR if self.status else 0o666
        self.draft = writing.Draft(path, mode=mode, within=self._within)
        writing.make_folders(os.path.dirname(self.draft.path))
        self.draft.write(chunks)

    def discard(self) -> None:
        if self.draft:
            self.draft.discard()
        while self._companions:
            self._companions.pop().discard()
        self.draft = None

    def commit(self, outcome: Outcome, journal: Journal | None) -> Outcome:
        assert self.draft is not None
        name, status = self._name, self.status
        last_check = partial(writing.check_unchanged, name, status) if status else None
        # The time of a message's file is the date on which it was received.
        mtime_ns = status.st_mtime_ns if status and is_in_maildir(name) else None
        backup = self.draft.commit(journal, last_check=last_check, mtime_ns=mtime_ns)
        for draft in self._companions:
            # Undoing must take a new label away, or it would belie the old bytes.
            noting: AbstractContextManager[None] = nullcontext()
            if journal and backup and not os.path.exists(draft.path):
                noting = journal.creating(draft.path, draft.temporary)
            with noting:
                draft.commit(journal)
        if self.is_in_place and outcome.output and outcome.output != name:
            (journal.rename if journal else writing.rename)(name, outcome.output)
        if self.is_in_place and status and status.st_nlink > 1:
            notes = (*outcome.notes, "its other hard links keep the old bytes")
            outcome = outcome._replace(notes=notes)
        return outcome._replace(backup=backup)

    def _obstacle(self, path: str) -> OSError | None:
        if self.is_in_place and self.status is None:
            return OSError(errno.EINVAL, "not a regular file, so it cannot be converted in place")
        if os.path.isfile(path) and not (
            os.stat(path).st_mode & _ANYONE_WRITES and os.access(path, os.W_OK)
        ):
            return OSError(errno.EACCES, writing.READ_ONLY, path)
        return None


def _check_suffix(name: str, path: str, source: Source) -> None:
    """Only the compression of a file can change. Its content tells its format, as in a pipe."""
    name = containers.plain_name(name)
    old, new = containers.suffix_of(name), containers.suffix_of(containers.plain_name(path))
    if old == new or not (new in _FORMATS or new in _TEXT_SUFFIXES):
        return
    from ungarble.detection.binary import format_of

    head = _unpacked_head(source)
    is_closed = containers.identify(head) or tables.identify(name, head)
    if new in _TEXT_SUFFIXES:
        fits = not is_closed
    elif old in _ZIP_SUFFIXES and new in _ZIP_SUFFIXES:
        fits = False  # each kind of zip has its own members
    else:  # an old tar has no signature
        fits = _FORMATS[new] in (format_of(head), _FORMATS.get(old))
    if not fits:
        what = "an archive or a table" if is_closed else "a plain file"
        remedy = "" if is_closed else ", or add .gz, .bz2, .xz or .zst to compress it"
        raise OSError(errno.EINVAL, f"{what} does not become .{new}; keep its own suffix{remedy}")


def _unpacked_head(source: Source) -> bytes:
    if not containers.is_compressed(source.head):
        return source.head
    from ungarble.containers.compressed import decompressing, kind_of

    source.file.seek(0)
    with kind_of(source.head).reading(), decompressing(source.file, source.head) as content:
        return content.read(containers.HEAD)


def _compressed(command: str, output: Output) -> Iterator[bytes]:
    from ungarble.containers.compressed import compressed

    return compressed(command, output())


def _holds(path: str, output: Output) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return are_same(output(), chunks_of(file))


def are_same(chunks: Iterable[bytes], others: Iterator[bytes]) -> bool:
    """Whether two streams have the same bytes, however each is cut. `others` has no empty chunk."""
    other = b""
    for chunk in chunks:
        at = 0
        while at < len(chunk):
            other = other or next(others, b"")
            shared = other[: len(chunk) - at]
            if not shared or not chunk.startswith(shared, at):
                return False
            at, other = at + len(shared), other[len(shared) :]
    return not other and not next(others, b"")


def is_stamped(path: str, settings: Settings) -> bool:
    """Whether a run with these settings wrote the file as it now is.

    A few words in cp1251 are valid KOI8-R too, and `--force` converts anything. So where its bytes
    would not keep a second run off, a file gets a stamp in the state directory.
    """
    try:
        with open(_stamp_path(path), encoding="ascii", errors="replace") as file:
            return file.read() == _stamp(path, settings)
    except OSError:
        return False


def stamp(path: str, settings: Settings) -> None:
    with suppress(OSError):  # without a state directory, the bytes must speak for themselves
        if _is_ours(settings) and (settings.force or not _speaks_for_itself(path, settings)):
            make_private_folder(os.path.dirname(place := _stamp_path(path)))
            with open(place, "w", encoding="ascii") as file:
                file.write(_stamp(path, settings))


def _is_ours(settings: Settings) -> bool:
    """A caller's own edit may be another one next time."""
    return settings.edit is None or is_repair(settings.edit)


def _speaks_for_itself(path: str, settings: Settings) -> bool:
    target = settings.target.charset
    if not target.is_utf8 or settings.edit:
        return False
    with open(path, "rb") as file:
        found = detect_file(file, reopen=lambda: file, **settings.hints)
    return is_sure(found) and found.agrees_with(target)


def _stamp(path: str, settings: Settings) -> str:
    source = settings.source.name if settings.source else None
    edit = settings.edit and _is_ours(settings)
    options = settings.target.name, source, settings.force, settings.bom, edit, settings.hints
    return f"1 {digest_of(path)} {options!a}"  # 1 is the format: any other reads as no stamp


def _stamp_path(path: str) -> str:
    from hashlib import sha256

    name = sha256(os.fsencode(os.path.realpath(path))).hexdigest()
    return os.path.join(state_folder("stamps"), name)
