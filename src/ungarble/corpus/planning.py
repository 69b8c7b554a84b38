"""Sort the inputs into kinds and groups, and cut them into shards."""

import io
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import ungarble
from ungarble.convert.walking import walk
from ungarble.corpus import archives, layout, records, storage
from ungarble.corpus.documents import Fault, file_fault
from ungarble.corpus.shards import Archive, Download, Item, Listed, Shard, Unreadable, size_of
from ungarble.corpus.storage import CorpusError, File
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

COMMON_CRAWL = "https://data.commoncrawl.org/"
_COMMON_CRAWL_FOLDER = "crawl-data/"
_PATH_LIST_NAME = re.compile(r"\.paths(?:\.gz)?$", re.IGNORECASE)


@dataclass
class Input:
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


class Locations(NamedTuple):
    """What it takes to make sense of an input's name."""

    output: str
    fetching: FetchOptions
    archive_root: str | None  # what the paths in a list of archives start from


def plan(
    inputs: Iterable[str], lists: Iterable[str], context: Locations, earlier: Iterable[str]
) -> list[Input]:
    """The sources in the order given, each once. The last holds what could not be opened."""
    sources: dict[str, Input] = {}
    unopened = Input(UNOPENED, "unopened inputs")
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


def _source(name: str, context: Locations) -> Input:
    is_path_list = _is_named_as_path_list(name)
    if storage.is_web(name) and not (is_path_list or archives.has_archive_name(name)):
        key = url_lists.without_credentials(url_lists.identity(name))
        return Input(key, "urls", urls={name: None})
    path = storage.absolute(name)
    if storage.is_remote(path):
        return _path_list(path, context) if is_path_list else _remote(path, context)
    return _folder(path, context.output) if os.path.isdir(path) else _file(path, context)


def _file(path: str, context: Locations) -> Input:
    file = storage.describe(path)
    if not os.path.isfile(path):
        raise OSError("not a regular file; give a list that comes from a pipe with --urls")
    with open(path, "rb") as opened:
        head, _ = unpacked(io.BytesIO(opened.read(_SNIFFED_BYTES)), _SNIFFED_BYTES)
    is_wacz = head.startswith(b"PK") and archives.is_wacz(path)
    if archives.has_archive_name(path) or records.opens_archive(head) or is_wacz:
        return Input(path, "archives", [Archive(file)])
    if type_of_file(path) != "text/html":
        if _is_named_as_path_list(path) or _opens_path_list(head):
            return _path_list(path, context)
        if url_lists.looks_like_list(path):
            return _url_list(path)
    return Input(path, "files", [file])


def _url_list(path: str) -> Input:
    group = os.path.splitext(os.path.basename(path))[0]
    key, lines = os.path.abspath(path), url_lists.read_numbered(path)
    if not os.path.isfile(path):  # every pipe has the same name, and must not replace the last
        key = f"{key}-{layout.digest(*map(url_lists.without_credentials, lines))}"
    source = Input(key, group, is_own_group=True)
    for url, line in lines.items():
        if storage.is_web(url) and archives.has_archive_name(url):
            source.items.append(_listed_archive(url))
        else:
            source.urls[url] = line
    return source


def _path_list(path: str, context: Locations) -> Input:
    with storage.open_input(path, context.fetching) as file:
        content, damage = unpacked(file, _LARGEST_PATH_LIST)
    if damage or len(content) > _LARGEST_PATH_LIST:
        raise OSError("the list is damaged, cut short or far too long; download it again")
    if not (entries := _paths_in(ungarble.decode(content))):
        raise OSError("not a list of archives: each line must name a WARC, WET, ARC or WACZ file")
    paths = (_located(entry, path, context.archive_root) for entry in entries)
    return Input(url_lists.without_credentials(path), "archives", [*map(_listed_archive, paths)])


def _listed_archive(path: str) -> Item:
    if storage.is_remote(path):
        return Archive(File(path, _TYPICAL_ARCHIVE_BYTES, ""))
    try:
        return Archive(storage.describe(path))
    except OSError as error:
        cause = f"{file_fault(error).message}; say where the listed paths start with --archive-root"
        return Unreadable(path, Fault("file", cause))


def _folder(path: str, output: str) -> Input:
    own = os.path.join(os.path.realpath(output), "")
    if os.path.join(os.path.realpath(path), "") == own:
        raise CorpusError(f"{path} is both an input and the output; give -o another folder")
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
    return Input(path, os.path.basename(path) or path, items, is_own_group=True)


def _remote(path: str, context: Locations) -> Input:
    found = storage.remote_files(path, context.fetching)
    files = [file for file in found if not file.path.startswith(f"{context.output}/")]
    if not files:
        raise FileNotFoundError
    items, path = [_as_item(file) for file in files], url_lists.without_credentials(path)
    if archives.has_archive_name(path):
        return Input(path, "archives", items)
    return Input(path, os.path.basename(path), items, is_own_group=True)


def _as_item(file: File) -> Item:
    return Archive(file) if archives.has_archive_name(file.path) else file


def _tell_groups_apart(sources: list[Input], earlier_names: set[str]) -> None:
    """ru/urls.txt and el/urls.txt become the groups ru/urls and el/urls."""
    uses = Counter(source.group for source in sources)
    for source in sources:
        if uses[source.group] > 1 or os.path.basename(source.key) in earlier_names:
            source.group = f"{os.path.basename(os.path.dirname(source.key))}/{source.group}"


def _is_named_as_path_list(path: str) -> bool:
    return _PATH_LIST_NAME.search(path.partition("?")[0]) is not None


def _opens_path_list(head: bytes) -> bool:
    """Whether the whole lines at the start of a file all name archives."""
    text = head.decode("utf-8-sig", "replace")
    return bool(_paths_in(text.rpartition("\n")[0] or text))


def _paths_in(text: str) -> list[str]:
    """The paths in `text`; none unless it lists archives and nothing else."""
    lines = (line.strip() for line in text.splitlines())
    entries = [line for line in lines if line and not line.startswith("#")]
    return list(dict.fromkeys(entries)) if all(map(_is_path, entries)) else []


def _is_path(entry: str) -> bool:
    """As against a line of a log or an index that ends with an archive's name."""
    return archives.has_archive_name(entry) and entry.count(" ") < 3 and "\t" not in entry


def _located(entry: str, list_path: str, root: str | None) -> str:
    """Where a listed archive is. A remote list can only name what is on its own server."""
    if storage.is_remote(list_path):
        own_root = "/".join(list_path.split("/")[:3])
        if entry.startswith(f"{own_root}/"):
            return entry
        if storage.is_remote(entry):
            raise OSError("it lists archives on another server; save the list, and name the file")
        before, mark, _ = list_path.partition(f"/{entry.partition('/')[0]}/")
        root = root or (before if mark and "/" in entry else list_path.rpartition("/")[0])
    elif storage.is_remote(entry) or os.path.isabs(entry):
        return entry
    if root is not None:
        return f"{storage.absolute(root)}/{entry.lstrip('/')}"
    beside = os.path.join(os.path.dirname(list_path), entry)
    if found := next(filter(os.path.exists, (beside, entry)), None):
        return os.path.abspath(found)
    return COMMON_CRAWL + entry if entry.startswith(_COMMON_CRAWL_FOLDER) else beside
