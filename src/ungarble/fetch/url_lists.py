"""Lists of URLs as people keep them: one a line, or a column of a spreadsheet."""

import csv
import os
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

import ungarble

_COMMENT = re.compile(r"^\s*(?:#|//\s|;\s|```).*|\s#.*")
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*://", re.IGNORECASE)
_BARE_HOST = re.compile(
    r"(?:(?!mailto:)[^\s/:@]+:[^\s/@]*@)?"  # a user and password, but no mail address
    r"(?:(?:[^\s./:@,;\"<>]+\.)+[^\W\d_][\w-]+\.?|[\d.]{7,15}|localhost|\[[\da-f:]+\])"
    r"(?::(\d+))?(?:[/?#]|$)",
    re.IGNORECASE,
)
# The second form is a password with a bare /, ? or # in it, where no port number can be meant.
_CREDENTIALS = re.compile(r"^([^/?#]*//)(?:[^/?#]*|[^/?#:\[]*:(?!\d*(?:[/?#]|$))[^@]*)@")
_HEADING = re.compile(r"(?:urls?|uris?|links?|address(?:es)?|sep=.)$", re.IGNORECASE)
_BULLET = re.compile(r"^(?:[-*•]|\d+[.)])\s+")
_PAGE_NAME = re.compile(r"\.(?:s?html?|php|aspx?|txt|xml)$", re.IGNORECASE)
_WRAPPING = " \t\"'<>\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"
_TABLE_SUFFIXES = (".csv", ".tsv")
# How much of a file tells a list from a document.
_SAMPLE_BYTES = 64 * 1024
_SAMPLE_LINES = 50
# A list may have a few typos and headings.
_STRAY_SHARE = 0.2
# An address and a note. More is a sentence.
_MOST_WORDS = 12
# After the address, the fields of an archive's index or of a log: an IP address, or a time stamp.
_RECORD = re.compile(r"\s(?:\d+\.\d+\.\d+\.\d+|\d{12,17})\s")
# Without a scheme, `setup.py`, `john.smith` and a bare IP address are not plainly web sites.
_PLAIN_HOST = re.compile(
    r"https?://(?:www\.|[^/:]+:\d|[^/]+\.(?:com|org|net|edu|gov|info|biz|test|xn--\w+|[^\0-\x7f]+"
    r"|(?!py|md|js|ts|sh|gz|db|rb|go|cs|hs)[a-z]{2})\.?(?:[/?#]|$)|[\d.]+/\D)",
    re.IGNORECASE,
)
_LINE_END = re.compile("\r\n|[\r\n\x85\u2028\u2029]")


def read_list(path: str) -> list[str]:
    return list(read_numbered(path))


def read_numbered(path: str) -> dict[str, int]:
    """The entries of a list in any encoding, in order, without repeats, each with its line number.

    A line that holds no address is kept, so that it fails where the user will see it.
    Raises OSError, also for an empty list, or NotTextError for a binary file.
    """
    firsts: dict[str, tuple[str, int]] = {}
    with open(path, "rb") as file:
        for number, entry, _ in _entries(ungarble.decode(file.read()), path):
            firsts.setdefault(identity(entry), (entry, number))
    if not firsts:
        raise OSError("it lists no URL")
    return dict(firsts.values())


def looks_like_list(path: str) -> bool:
    """Whether a file is plainly a list. To take a log or a letter for one would fetch from it."""
    with open(path, "rb") as file:
        head = file.read(_SAMPLE_BYTES)
    if head.startswith(b"#EXTM3U"):  # a playlist, whose addresses are of sound and video
        return False
    try:
        entries = list(_entries(ungarble.decode(head), path))
    except ungarble.NotTextError:
        return False
    others = sum(not _is_plain(entry, cells, _is_table(path)) for _, entry, cells in entries)
    return 2 * others < len(entries) and others <= max(1, _STRAY_SHARE * len(entries))


def _is_plain(entry: str, cells: list[str], is_table: bool) -> bool:
    """Whether a line is an address and at most a short note, or a table's row with an address."""
    words = "" if is_table else _BULLET.sub("", cells[0].strip())
    if not entry.lower().startswith(("http://", "https://")):
        return False
    if any(entry in cell for cell in cells):  # it was written with its scheme
        is_record = (words.count("://") > 1 and " " in words) or _RECORD.search(words)
        return not is_record and len(words.split()) <= _MOST_WORDS
    return len(words.split()) < 2 and _PLAIN_HOST.match(without_credentials(entry)) is not None


def has_scheme(text: str) -> bool:
    return _SCHEME.match(text) is not None


def identity(url: str) -> str:
    """Equal for two entries that ask for the same page."""
    from ungarble.fetch.urls import canonical  # a plain install has no yarl

    try:
        return canonical(url)
    except ValueError:
        return url


@lru_cache(256)
def without_credentials(url: str) -> str:
    """`url` as written, less the user name and password, which belong in no output."""
    return _CREDENTIALS.sub(r"\1", url)


def _is_table(path: str) -> bool:
    return os.path.splitext(path)[1].lower() in _TABLE_SUFFIXES


def _entries(text: str, path: str) -> Iterator[tuple[int, str, list[str]]]:
    """Each entry, between its line's number and its line's cells."""
    stripped = (_COMMENT.sub("", line).strip() for line in _LINE_END.split(text))
    lines = {n: line for n, line in enumerate(stripped, 1) if line.strip(_WRAPPING + ",;")}
    is_in_heading = True
    for number, cells in _table_rows(lines) if _is_table(path) else _split(lines, "\t"):
        if url := _address_among(cells):
            is_in_heading = False
            yield number, url, cells
        elif not (is_in_heading and (len(cells) > 1 or _HEADING.match(cells[0].strip(_WRAPPING)))):
            yield number, " ".join(cells), cells


def _split(lines: dict[int, str], delimiter: str) -> list[tuple[int, list[str]]]:
    return [(number, line.split(delimiter)) for number, line in lines.items()]


def _table_rows(lines: dict[int, str]) -> list[tuple[int, list[str]]]:
    """With one column, commas and semicolons are part of the addresses."""
    sample = list(islice(lines.values(), _SAMPLE_LINES))
    common = (mark for mark in "\t;,|" if 2 * sum(mark in line for line in sample) > len(sample))
    delimiter = next(common, "\t")
    reader = csv.reader(lines.values(), delimiter=delimiter, strict=True)
    numbers, rows, read = list(lines), [], 0
    try:
        for cells in reader:
            rows.append((numbers[read], cells))
            read = reader.line_num
    except csv.Error:  # a stray quote must not swallow the lines after it
        return _split(lines, delimiter)
    return rows


def _address_among(cells: list[str]) -> str | None:
    words = [_first_word(cell) for cell in cells]
    if full := next(filter(has_scheme, words), None):
        return full
    for word in words:
        if host := _BARE_HOST.match(word := word.removeprefix("//")):
            return f"{'https' if host[1] == '443' else 'http'}://{word}"
    return None


def _first_word(cell: str) -> str:
    """What follows a space is a note, unless it ends the name of a page."""
    cell = _BULLET.sub("", cell.strip()).strip(_WRAPPING)
    if not cell or _PAGE_NAME.search(cell):
        return cell
    return (cell.split() or [""])[0].strip(_WRAPPING)
