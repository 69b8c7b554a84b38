"""The unit of work: one input shard to one output shard, whole or not at all."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import astuple, dataclass
from typing import Any, NamedTuple

from ungarble.corpus import archives, layout, storage
from ungarble.corpus.documents import Document, Fault, RowOptions, file_fault, size_fault
from ungarble.corpus.layout import Folder
from ungarble.corpus.rows import as_line, make_row
from ungarble.corpus.storage import File
from ungarble.corpus.tally import Tally
from ungarble.corpus.unpacking import unpacked
from ungarble.fetch.options import FetchOptions
from ungarble.html.text import type_of_file

# Told how many more bytes of input have been dealt with.
OnBytes = Callable[[int], object]

# Stands in for the size of a fetched page, for progress and for choosing a number of processes.
_TYPICAL_PAGE_BYTES = 50_000
_HEAP_SLACK = 4 << 20


class Download(NamedTuple):
    """What became of a URL, as the journal keeps it."""

    url: str
    final_url: str | None = None
    status: int | None = None
    content_type: str | None = None
    content_language: str | None = None
    raw_file: str | None = None
    fault: Fault | None = None
    time: str | None = None
    frames: tuple["Download", ...] = ()


class Listed(NamedTuple):
    download: Download
    line: int | None


class Archive(NamedTuple):
    file: File


class Unreadable(NamedTuple):
    path: str
    fault: Fault


Item = Listed | File | Archive | Unreadable


@dataclass(frozen=True)
class Shard:
    name: str
    group: str
    source: str
    items: tuple[Item, ...]
    is_found: bool = False  # its files were in a folder, and not named one by one

    @property
    def size(self) -> int:
        return sum(map(size_of, self.items))

    def fingerprint(self, options: RowOptions) -> str:
        return layout.digest(layout.FORMAT, self.group, self.source, self.items, astuple(options))


def size_of(item: Item) -> int:
    if isinstance(item, Archive):
        return item.file.size
    return item.size if isinstance(item, File) else _TYPICAL_PAGE_BYTES


def process(
    shard: Shard, options: RowOptions, fetching: FetchOptions, folder: Folder, on_bytes: OnBytes
) -> None:
    """Write a shard's rows, and then its tally. Running it again gives the same files."""
    folder.remove(layout.tally_of(shard.name), layout.parquet_of(shard.name))
    tally, is_whole = Tally(), True
    bytes(_HEAP_SLACK)  # once glibc has freed this, it stops shrinking the heap after each page
    with folder.replacing(layout.rows_of(shard.name)) as file:
        for document in _documents(shard, options.max_bytes, fetching, folder, on_bytes):
            row, rival = make_row(document, shard.group, options)
            if options.txt and row["text"] is not None:
                row["text_file"] = _write_text(row["text"], document, shard.group, folder)
            file.write(as_line(row))
            tally.add(row, rival)
            is_whole &= row["error_kind"] != "file"
        size = file.tell()
    # A file that could not be read is tried again by the next run.
    fingerprint = shard.fingerprint(options) if is_whole else None
    head = {
        "fingerprint": fingerprint,
        "group": shard.group,
        "size": size,
        "fields": len(layout.FIELDS),
    }
    with folder.replacing(layout.tally_of(shard.name)) as file:
        file.write(f"{json.dumps(head)}\n{json.dumps(vars(tally))}\n".encode())


def discard(name: str, folder: Folder) -> None:
    """Remove a shard and its text files, which would else pass for part of the corpus."""
    folder.remove(layout.tally_of(name))
    if folder.has(layout.TEXTS):
        with suppress(FileNotFoundError, ValueError), folder.open(layout.rows_of(name)) as file:
            for row in map(layout.parse_row, file):
                if layout.is_text_file(row["text_file"] or ""):
                    folder.remove(row["text_file"])
    folder.remove(layout.rows_of(name), layout.parquet_of(name))


def is_done(shard: Shard, options: RowOptions, folder: Folder) -> bool:
    return head_of(shard.name, folder).get("fingerprint") == shard.fingerprint(options)


def head_of(name: str, folder: Folder) -> dict[str, Any]:
    """Empty unless both files of the shard are whole, which a power cut may undo."""
    try:
        with folder.open(layout.tally_of(name)) as file:
            first, second = file
        head: dict[str, Any] = json.loads(first)
        size = storage.describe(folder.path(layout.rows_of(name))).size
    except (FileNotFoundError, ValueError):
        return {}
    return head if second.endswith(b"\n") and head.get("size", size) == size else {}


def read_tally(name: str, folder: Folder) -> tuple[str, Tally]:
    """A finished shard's group and tally."""
    with folder.open(layout.tally_of(name)) as file:
        head, tally = map(json.loads, file)
    return head["group"], Tally.from_json(tally)


def _documents(
    shard: Shard, max_bytes: int, fetching: FetchOptions, folder: Folder, on_bytes: OnBytes
) -> Iterator[Document]:
    for item in shard.items:
        reached, size = 0, size_of(item)
        match item:
            case Archive(file):
                for document, place in _archived(file.path, shard.source, max_bytes, fetching):
                    yield document
                    if reached < place < size:
                        on_bytes(place - reached)
                        reached = place
            case Unreadable(path, fault):
                yield Document(path, fault=fault)
            case File(path):
                document = Document(path, content_type=type_of_file(path), is_found=shard.is_found)
                yield _with_body(document, path, max_bytes)
            case Listed(download, line):
                yield _downloaded(download, shard.source, line, max_bytes, folder)
        on_bytes(size - reached)


def _archived(
    path: str, source: str, max_bytes: int, fetching: FetchOptions
) -> Iterator[tuple[Document, int]]:
    """Each document, and how far the file has been read."""
    try:
        with storage.open_input(path, fetching) as file:
            for document in archives.documents(file, source, max_bytes):
                yield document, file.tell()
    except Exception as error:  # each remote file system has exceptions of its own
        yield Document(source, fault=file_fault(error)), 0


def _downloaded(
    download: Download, source: str, line: int | None, max_bytes: int, folder: Folder
) -> Document:
    fields = download._asdict()
    time = fields.pop("time")
    fields["frames"] = [_downloaded(f, source, line, max_bytes, folder) for f in download.frames]
    document = Document(source, line=line, date=time and time.replace("+00:00", "Z"), **fields)
    if download.fault or download.raw_file is None:
        return document
    return _with_body(document, folder.path(download.raw_file), max_bytes)


def _with_body(document: Document, path: str, max_bytes: int) -> Document:
    try:
        if storage.describe(path).size > max_bytes:
            document.fault = size_fault(max_bytes)
            return document
        with storage.open_file(path) as file:
            is_packed = path.lower().endswith(".gz")
            document.body, end = unpacked(file, max_bytes) if is_packed else (file.read(), None)
    except Exception as error:  # each remote file system has exceptions of its own
        document.fault = file_fault(error)
        return document
    if len(document.body) > max_bytes:
        document.fault = size_fault(max_bytes)
    elif end is not None and end.is_cut:
        document.truncated = True
    elif end is not None:
        document.fault = Fault("archive", f"the compressed data is damaged ({end.damage})")
    return document


def _write_text(text: str, document: Document, group: str, folder: Folder) -> str:
    key = layout.digest(document.source, document.url, document.offset)
    name = layout.text_file(group, document.url or os.path.basename(document.source), key)
    ending = "\n" if text and not text.endswith("\n") else ""
    storage.write(folder.path(name), (text + ending).encode("utf-8", "replace"))
    return name
