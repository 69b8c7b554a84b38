"""Lists of archives, such as Common Crawl's `warc.paths.gz`."""

import os
import re

from ungarble.corpus import storage
from ungarble.corpus.archives import has_archive_name

COMMON_CRAWL = "https://data.commoncrawl.org/"
_COMMON_CRAWL_FOLDER = "crawl-data/"
_NAME = re.compile(r"\.paths(?:\.gz)?$", re.IGNORECASE)


def has_list_name(path: str) -> bool:
    return _NAME.search(path.partition("?")[0]) is not None


def opens_list(head: bytes) -> bool:
    """Whether the whole lines at the start of a file all name archives."""
    text = head.decode("utf-8-sig", "replace")
    return bool(entries_of(text.rpartition("\n")[0] or text))


def entries_of(text: str) -> list[str]:
    """The paths in `text`; none unless it lists archives and nothing else."""
    lines = (line.strip() for line in text.splitlines())
    entries = [line for line in lines if line and not line.startswith("#")]
    return list(dict.fromkeys(entries)) if all(map(_is_path, entries)) else []


def _is_path(entry: str) -> bool:
    """As against a line of a log or an index that ends with an archive's name."""
    return has_archive_name(entry) and entry.count(" ") < 3 and "\t" not in entry


def locate(entry: str, list_path: str, root: str | None) -> str:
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
