"""The folder that a corpus is stored in. docs/corpus.md describes it for users."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from typing import Any, BinaryIO
from urllib.parse import unquote

import msgspec

from ungarble.corpus import storage
from ungarble.corpus.storage import CorpusError

# Raised only when a field or file changes its meaning or goes away; readers skip new ones.
FORMAT = 1

MANIFEST = "corpus.json"
INDEX = "index.jsonl"
PARQUET_INDEX = "index.parquet"
REPORT = "report.html"
CONTEXTS = "contexts.tsv"
CONTEXT_COUNTS = "context-counts.tsv"
JOURNAL = "fetched.jsonl"
SCRATCH = ".unfinished"
LOCK = ".ungarble-lock"
TEXTS = "text"
COPIES = "report-files"
_OWN_NAMES = (INDEX, PARQUET_INDEX, REPORT, JOURNAL, SCRATCH, "shards", "raw", TEXTS, COPIES)

# At four bytes a character, a name still fits every file system.
_SLUG_CHARACTERS = 48
_WORD = re.compile(r"[^\W_]+", re.UNICODE if sys.getfilesystemencoding() == "utf-8" else re.ASCII)
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(?:com|lpt)\d")

Row = dict[str, Any]

# Every row has every field, in this order. The types are Arrow's.
FIELDS = {
    "format": "int16",
    "group": "string",
    "source": "string",
    "offset": "int64",
    "line": "int64",
    "record_id": "string",
    "date": "string",
    "url": "string",
    "final_url": "string",
    "redirect": "string",
    "status": "int32",
    "media_type": "string",
    "header_label": "string",
    "document_label": "string",
    "encoding": "string",
    "confidence": "float64",
    "language": "string",
    "labels": "string",
    "overruled": "bool",
    "damage": "ranges",
    "repaired": "bool",
    "truncated": "bool",
    "skipped": "bool",
    "error": "string",
    "error_kind": "string",
    "raw_file": "string",
    "text_file": "string",
    "title": "string",
    "text": "large_string",
}
EMPTY_ROW: Row = dict.fromkeys(FIELDS) | {
    "format": FORMAT,
    "overruled": False,
    "damage": (),
    "truncated": False,
    "skipped": False,
    "repaired": False,
}


@dataclass
class Manifest:
    """What the folder holds."""

    sources: dict[str, list[str]] = field(default_factory=dict)  # each input's shards, in order
    index: str | None = None  # None where the rows are only in the shards
    finished: bool = False  # whether the last run came to its end
    contexts: str | None = None  # the pattern that CONTEXTS was made with

    @property
    def shards(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.sources.values() for name in names))


@dataclass(frozen=True)
class Folder:
    root: str

    def path(self, name: str) -> str:
        return f"{self.root}/{name}"

    def has(self, name: str) -> bool:
        return storage.exists(self.path(name))

    def open(self, name: str) -> BinaryIO:
        return storage.open_file(self.path(name))

    def remove(self, *names: str) -> None:
        for name in names:
            storage.remove(self.path(name))

    def replacing(self, name: str) -> AbstractContextManager[BinaryIO]:
        return storage.replacing(self.path(name), self.path(SCRATCH))

    def rows(self, names: Iterable[str]) -> Iterator[Row]:
        for name in names:
            with self.open(name) as file:
                yield from map(parse_row, file)

    def check_free(self, *names: str) -> None:
        if taken := next(filter(self.has, names), None):
            raise CorpusError(
                f"{self.path(taken)} is not part of a corpus, and would be overwritten; "
                "choose another folder"
            )

    def read_manifest(self) -> Manifest:
        """An empty manifest for a new corpus. Refuses a folder where a run would do harm."""
        if os.path.isfile(self.root):
            raise CorpusError(f"{self.root} is a file; name a folder for the output")
        if not self.has(MANIFEST):
            self.check_free(*_OWN_NAMES)
            return Manifest()
        try:
            with self.open(MANIFEST) as file:
                stored = json.load(file)
            if stored["format"] > FORMAT:
                raise CorpusError(
                    f"{self.root} is in corpus format {stored['format']}, and this release knows "
                    f"format {FORMAT}; upgrade ungarble, or choose another folder"
                )
            return Manifest(
                dict(stored["sources"]), stored["index"], stored["finished"], stored.get("contexts")
            )
        except (ValueError, LookupError, TypeError) as error:
            raise CorpusError(
                f"{self.path(MANIFEST)} is not a corpus manifest; choose another folder"
            ) from error

    def write_manifest(self, manifest: Manifest) -> None:
        content = json.dumps({"format": FORMAT} | asdict(manifest), indent=1).encode() + b"\n"
        # Drafted beside itself: a scratch folder without a manifest would look like a stranger's.
        with storage.replacing(self.path(MANIFEST), self.root) as file:
            file.write(content)


def read_rows(folder: str | os.PathLike[str]) -> Iterator[Row]:
    """Every row of a finished corpus, in order, whichever its layout."""
    corpus = Folder(storage.absolute(os.fspath(folder)))
    manifest = corpus.read_manifest() if corpus.has(MANIFEST) else Manifest()
    if not manifest.finished:
        raise CorpusError(f"{corpus.root} holds no finished corpus; run `ungarble corpus` for it")
    yield from corpus.rows([manifest.index] if manifest.index else map(rows_of, manifest.shards))


def parse_row(line: bytes) -> Row:
    """With null for the fields that an earlier release did not write."""
    row: Row = msgspec.json.decode(line)
    return row if row.keys() >= FIELDS.keys() else dict.fromkeys(FIELDS) | row


def rows_of(shard: str) -> str:
    return f"shards/{shard}.jsonl"


def parquet_of(shard: str) -> str:
    return f"shards/{shard}.parquet"


def tally_of(shard: str) -> str:
    """Written last, so it is also the sign that the shard is whole."""
    return f"shards/{shard}.tally"


def raw_file(url: str, key: str) -> str:
    """Named as plain text whatever it holds, so that a browser never runs a saved page."""
    return f"raw/{slug(url)}-{key}.txt"


def text_file(group: str, name: str, key: str) -> str:
    return f"{TEXTS}/{slug(group)}/{slug(name)}-{key}.txt"


def copy_file(name: str, key: str) -> str:
    return f"{COPIES}/{slug(name)}-{key}.txt"


def is_raw_file(name: str) -> bool:
    return re.fullmatch(r"raw/[\w-]+\.txt", name) is not None


def is_text_file(name: str) -> bool:
    """Whether a name read from a row is one that `text_file` gives, and so within the folder."""
    return re.fullmatch(rf"{TEXTS}/[\w-]+/[\w-]+\.txt", name) is not None


def slug(name: str) -> str:
    """A readable stand-in for `name` that is safe as one part of a path on any system."""
    words = _WORD.findall(unquote(name.split("://", 1)[-1][:1024]).lower())
    short = "-".join(words)[:_SLUG_CHARACTERS].rstrip("-")
    return f"{short}_" if not short or _WINDOWS_DEVICE.fullmatch(short) else short


def digest(*parts: object) -> str:
    """80 bits, so that no two of a billion names meet."""
    return sha256(json.dumps(parts).encode()).hexdigest()[:20]
