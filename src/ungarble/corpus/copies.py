"""The copies of saved pages and texts that the report links to.

Neither a disk nor a simple web server names a file's charset, and browsers lack many encodings. So
a copy is UTF-8 with a BOM, which outranks every guess. As plain text, it never runs a script.
"""

from codecs import BOM_UTF8
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import ungarble
from ungarble.charsets.registry import BY_NAME
from ungarble.corpus import layout, storage
from ungarble.corpus.layout import Folder, Row
from ungarble.detection import reading
from ungarble.detection.plans import Plan

_AT_ONCE_IN_A_STORE = 16  # files, since an object store takes long over each


def of_text(row: Row, folder: Folder) -> str:
    """Write one for a whole row, and give its name."""
    key = layout.digest(row["source"], row["url"], row["offset"])
    return _write(layout.copy_file(row["url"] or row["source"], key), row["text"], folder)


def of_files(rows: Iterable[Row], folder: Folder) -> dict[str, str]:
    """Write one for each file of these rows that is text. Gives their names, by the file's."""

    def copy(name: str) -> str | None:
        try:
            with folder.open(name) as file:
                data = file.read()
            is_page = name == files[name]["raw_file"]
            text = _decoded(data, files[name]) if is_page else data.decode("utf-8", "replace")
        except (FileNotFoundError, ungarble.NotTextError):
            return None
        return _write(layout.copy_file(name.rpartition("/")[2], layout.digest(name)), text, folder)

    files = {
        name: row
        for row in rows
        for name in (row.get("raw_file"), row.get("text_file"))
        if name and (layout.is_raw_file(name) or layout.is_text_file(name))
    }
    with ThreadPoolExecutor(_AT_ONCE_IN_A_STORE if storage.is_remote(folder.root) else 1) as pool:
        return {name: copy for name, copy in zip(files, pool.map(copy, files), strict=True) if copy}


def _decoded(page: bytes, row: Row) -> str:
    """As the row was read. Only detection knows where a mixed page changes its encoding."""
    charset, label = BY_NAME.get(row["encoding"] or ""), row["header_label"]
    content_type = (row["media_type"] or "text/html") + (f"; charset={label}" if label else "")
    found = ungarble.detect(page, content_type=content_type, url=row["final_url"])
    return reading.read(page, found.plan if charset in (None, found.charset) else Plan(charset))


def _write(name: str, text: str, folder: Folder) -> str:
    storage.write(folder.path(name), BOM_UTF8 + text.encode("utf-8", "replace"))
    return name
