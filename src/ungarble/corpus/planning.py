"""Sort the inputs into kinds and groups, and cut them into shards."""

import io
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import ungarble
from ungarble.convert.walking import walk
from ungarble.corpus import archives, layout, path_lists, records, storage
from ungarble.corpus.documents import Fault, file_fault
from ungarble.corpus.shards import Archive, Download, Item, Listed, Shard, Unreadable, size_of
from ungarble.corpus.storage import File
from ungarble.corpus.tally import LISTED_PER_SHARD
from ungarble.corpus.unpacking import unpacked
from ungarble.fetch import url_lists
from ungarble.fetch.options import FetchOptions
from ungarble.html.text import type_of_file

# No more documents than a tally lists, so that the report of a small corpus has every row.
SHARD_DOCUMENTS = LISTED_PER_SHARD
SHARD_BYTES = 32 * 1024 * 1024
# The key of the inputs that could not be opened. Each run replaces them, so a typo does not stay.
UNOPENED = "unopened"
# One whole block of zstd, before which nothing comes out.
_SNIFFED_BYTES = 160 * 1024
# Ten times Common Crawl's lists.
_LARGEST_PATH_LIST = 128 * 1024 * 1024
# Stands in for the size of a listed remote archive, which it would take a request to learn.
_TYPICAL_ARCHIVE_BYTES = 1_000_000_000


@dataclass
class Source:
    """One input. `key` names it in the manifest; a later run of the same key replaces it."""

    key: str
    group: str
    items: list[Item] = field(default_factory=list)
    urls: dict[str, int | None] = field(default_factory=dict)  # each with its line in a list
    is_own_group: bool = False

    def shards(self, downloads: Mapping[str, Download]) -> list[Shard]:
        stem = f"{layout.slug(os.path.basename(self.key))}-{layout.digest(self.key)}"
        loose = [item for item in self.items if not isinstance(item, Archive)]
        batches = _batches(
            [*loose, *(Listed(downloads[url], line) for url, line in self.urls.items())]
        )
        shards = [
            Shard(f"{stem}-{number:05}", self.group, self.key, batch, self.is_own_group)
            for number, batch in enumerate(batches)
        ]
        # An archive has the same shard whether it is named alone or found in a folder.
        for item in self.items:
            if isinstance(item, Archive):
                path = url_lists.without_credentials(item.file.path)
                name = f"{layout.slug(os.path.basename(path))}-{layout.digest(path)}"
                shards.append(Shard(name, self.group, path, (item,)))
        return shards


def _batches(items: Iterable[Item]) -> Iterator[tuple[Item, ...]]:
    batch: list[Item] = []
    size = 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if len(batch) == SHARD_DOCUMENTS or size >= SHARD_BYTES:
            yield tuple(batch)
            batch, size = [], 0
    if batch:
        yield tuple(batch)


class Context(NamedTuple):
    """What it takes to make sense of an input's name."""

    output: str
    fetching: FetchOptions
    archive_root: str | None  # what the paths in a list of archives start from


def plan(
    inputs: Iterable[str], lists: Iterable[str], context: Context, earlier: Iterable[str]
) -> list[Source]:
    """The sources in the order given, each once. The last holds what could not be opened."""
    sources: dict[str, Source] = {}
    unopened = Source(UNOPENED, "unopened inputs")
    named = [*((name, True) for name in lists), *((name, False) for name in inputs)]
    for name, is_list in named:
        try:
            source = _url_list(name) if is_list else _source(name, context)
            sources.setdefault(source.key, source)
        except ungarble.NotTextError:
            fault = Fault("file", "not a text file; save the list as plain text or CSV")
            unopened.items.append(Unreadable(name, fault))
        except OSError as error:
            unopened.items.append(
                Unreadable(url_lists.without_credentials(name), _why(name, error))
            )
    others = {os.path.basename(key) for key in earlier if key not in sources}
    _tell_groups_apart([source for source in sources.values() if source.is_own_group], others)
    return [*sources.values(), unopened]


def _why(name: str, error: OSError) -> Fault:
    if not isinstance(error, FileNotFoundError):
        return file_fault(error)
    advice = "" if storage.is_remote(name) else "; a web address must start with http(s)://"
    return Fault("file", f"no such file or folder{advice}")


def _source(name: str, context: Context) -> Source:
    is_path_list = path_lists.has_list_name(name)
    if storage.is_web(name) and not (is_path_list or archives.has_archive_name(name)):
        key = url_lists.without_credentials(url_lists.identity(name))
        return Source(key, "urls", urls={name: None})
    path = storage.absolute(name)
    if storage.is_remote(path):
        return _path_list(path, context) if is_path_list else _remote(path, context)
    return _folder(path, context.output) if os.path.isdir(path) else _file(path, context)


def _file(path: str, context: Context) -> Source:
    file = storage.describe(path)
    if not os.path.isfile(path):
        raise OSError("not a regular file; give a list that comes from a pipe with --urls")
    with open(path, "rb") as opened:
        head, _ = unpacked(io.BytesIO(opened.read(_SNIFFED_BYTES)), _SNIFFED_BYTES)
    is_wacz = head.startswith(b"PK") and archives.is_wacz(path)
    if archives.has_archive_name(path) or records.opens_archive(head) or is_wacz:
        return Source(path, "archives", [Archive(file)])
    if type_of_file(path) != "text/html":
        if path_lists.has_list_name(path) or path_lists.opens_list(head):
            return _path_list(path, context)
        if url_lists.looks_like_list(path):
            return _url_list(path)
    return Source(path, "files", [file])


def _url_list(path: str) -> Source:
    group = os.path.splitext(os.path.basename(path))[0]
    key, lines = os.path.abspath(path), url_lists.read_numbered(path)
    if not os.path.isfile(path):  # every pipe has the same name, and must not replace the last
        key = f"{key}-{layout.digest(*map(url_lists.without_credentials, lines))}"
    source = Source(key, group, is_own_group=True)
    for url, line in lines.items():
        if storage.is_web(url) and archives.has_archive_name(url):
            source.items.append(_listed_archive(url))
        else:
            source.urls[url] = line
    return source


def _path_list(path: str, context: Context) -> Source:
    with storage.open_input(path, context.fetching) as file:
        content, damage = unpacked(file, _LARGEST_PATH_LIST)
    if damage or len(content) > _LARGEST_PATH_LIST:
        raise OSError("the list is damaged, cut short or far too long; download it again")
    if not (entries := path_lists.entries_of(ungarble.decode(content))):
        raise OSError("not a list of archives: each line must name a WARC, WET, ARC or WACZ file")
    paths = (path_lists.locate(entry, path, context.archive_root) for entry in entries)
    return Source(url_lists.without_credentials(path), "archives", [*map(_listed_archive, paths)])


def _listed_archive(path: str) -> Item:
    if storage.is_remote(path):
        return Archive(File(path, _TYPICAL_ARCHIVE_BYTES, ""))
    try:
        return Archive(storage.describe(path))
    except OSError as error:
        cause = f"{file_fault(error).message}; say where the listed paths start with --archive-root"
        return Unreadable(path, Fault("file", cause))


def _folder(path: str, output: str) -> Source:
    own = os.path.join(os.path.realpath(output), "")
    if os.path.join(os.path.realpath(path), "") == own:
        raise OSError("this is the output folder; give -o another")
    items: list[Item] = []

    def unreadable(name: str, error: OSError) -> None:
        items.append(Unreadable(name, file_fault(error)))

    real = os.path.realpath(path)
    holds_output = own.startswith(os.path.join(real, ""))
    for name in walk(path, unreadable):
        if holds_output and os.path.join(real, os.path.relpath(name, path)).startswith(own):
            continue
        try:
            items.append(_as_item(storage.describe(name)))
        except OSError as error:
            unreadable(name, error)
    return Source(path, os.path.basename(path) or path, items, is_own_group=True)


def _remote(path: str, context: Context) -> Source:
    found = storage.remote_files(path, context.fetching)
    files = [file for file in found if not file.path.startswith(f"{context.output}/")]
    if not files:
        raise FileNotFoundError
    items, path = [_as_item(file) for file in files], url_lists.without_credentials(path)
    if archives.has_archive_name(path):
        return Source(path, "archives", items)
    return Source(path, os.path.basename(path), items, is_own_group=True)


def _as_item(file: File) -> Item:
    return Archive(file) if archives.has_archive_name(file.path) else file


def _tell_groups_apart(sources: list[Source], earlier_names: set[str]) -> None:
    """ru/urls.txt and el/urls.txt become the groups ru/urls and el/urls."""
    uses = Counter(source.group for source in sources)
    for source in sources:
        if uses[source.group] > 1 or os.path.basename(source.key) in earlier_names:
            source.group = f"{os.path.basename(os.path.dirname(source.key))}/{source.group}"
