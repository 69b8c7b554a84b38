"""Lists of URLs as people keep them: one a line, or a column of a spreadsheet."""

import csv
import os
import re
from collections.abc import Iterable, Iterator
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
_SAMPLE_ENTRIES = 50


def read_list(path: str) -> list[str]:
    """The entries of a list in any encoding, in order, without repeats.

    A line that holds no address is kept, so that it fails where the user will see it.
    Raises OSError, also for an empty list, or NotTextError for a binary file.
    """
    with open(path, "rb") as file:
        entries = without_repeats(_entries(ungarble.decode(file.read()), path))
    if not entries:
        raise OSError("it lists no URL")
    return entries


def looks_like_list(path: str) -> bool:
    """Whether most of the first entries of a file are web addresses."""
    with open(path, "rb") as file:
        head = file.read(_SAMPLE_BYTES)
    try:
        entries = list(islice(_entries(ungarble.decode(head), path), _SAMPLE_ENTRIES))
    except ungarble.NotTextError:
        return False
    return bool(entries) and 2 * sum(map(has_scheme, entries)) >= len(entries)


def has_scheme(text: str) -> bool:
    return _SCHEME.match(text) is not None


def without_repeats(urls: Iterable[str]) -> list[str]:
    """The first spelling of each page."""
    firsts: dict[str, str] = {}
    for url in urls:
        firsts.setdefault(identity(url), url)
    return list(firsts.values())


def identity(url: str) -> str:
    """Equal for two entries that ask for the same page."""
    from ungarble.fetch.urls import canonical  # a plain install has no yarl

    try:
        return canonical(url)
    except ValueError:
        return url


def without_credentials(url: str) -> str:
    """`url` as written, less the user name and password, which belong in no output."""
    return _CREDENTIALS.sub(r"\1", url)


def _entries(text: str, path: str) -> Iterator[str]:
    stripped = (_COMMENT.sub("", line).strip() for line in text.splitlines())
    lines = [line for line in stripped if line.strip(_WRAPPING + ",;")]
    is_table = os.path.splitext(path)[1].lower() in _TABLE_SUFFIXES
    is_in_heading = True
    for cells in _table_rows(lines) if is_table else (line.split("\t") for line in lines):
        if url := _address_among(cells):
            is_in_heading = False
            yield url
        elif not (is_in_heading and (len(cells) > 1 or _HEADING.match(cells[0].strip(_WRAPPING)))):
            yield " ".join(cells)


def _table_rows(lines: list[str]) -> list[list[str]]:
    """With one column, commas and semicolons are part of the addresses."""
    sample = lines[:_SAMPLE_ENTRIES]
    common = (mark for mark in "\t;,|" if 2 * sum(mark in line for line in sample) > len(sample))
    delimiter = next(common, "\t")
    try:
        return list(csv.reader(lines, delimiter=delimiter, strict=True))
    except csv.Error:  # a stray quote must not swallow the lines after it
        return [line.split(delimiter) for line in lines]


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
