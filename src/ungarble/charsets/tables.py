"""The tables in `data/`, each read on first use. All but the spellings are made by `tools/`.

A line of a .tsv file is a name, a tab, and items with spaces between. Codes and code points are
hexadecimal. NOTICE credits the sources.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

FOLDER = os.path.join(os.path.dirname(__file__), "data")
UNDEFINED = "\ufffe"

# CNS 11643, Taiwan's character set, has planes of 94 rows by 94 cells. Its file holds them in
# order, as compressed UTF-16LE.
CNS_FILE = os.path.join(FOLDER, "cns11643.bin")
CNS_PLANES = range(1, 17)
CNS_CODE_BYTES = range(0x21, 0x7F)

_files: dict[str, dict[str, str]] = {}  # `functools.cache` would slow the start
_mappings: dict[tuple[str, str], dict[bytes, str]] = {}
_cns_cells = ""


def rows(file: str) -> dict[str, str]:
    if file not in _files:
        with open(os.path.join(FOLDER, f"{file}.tsv"), encoding="utf-8") as lines:
            _files[file] = dict(line.strip().split("\t") for line in lines if line[0] != "#")
    return _files[file]


def mapping(file: str, name: str) -> dict[bytes, str]:
    """Each code's character, from a row of `CODE:POINT`; empty if there is no such row."""
    if (file, name) not in _mappings:
        items = (item.split(":") for item in rows(file).get(name, "").split())
        _mappings[file, name] = {bytes.fromhex(code): chr(int(point, 16)) for code, point in items}
    return _mappings[file, name]


def code_page(name: str) -> str:
    """The character of each byte, or UNDEFINED; empty for an encoding that CPython has."""
    return bytes.fromhex(rows("code_pages").get(name, "")).decode("utf-16-be")


def browser_labels() -> dict[str, list[str]]:
    """The encodings that browsers know, each with its labels."""
    return {name: labels.split() for name, labels in rows("browser_labels").items()}


def browser_codes(codec: str) -> dict[str, bytes]:
    """The characters that browsers write otherwise than CPython, each with its code."""
    return {character: code for code, character in mapping("browser_codes", codec).items()}


def cns_character(plane: int, code: bytes) -> str | None:
    """The top bit of each byte of `code` does not count."""
    row, cell = ((byte & 0x7F) - CNS_CODE_BYTES.start for byte in code)
    at = ((plane - 1) * len(CNS_CODE_BYTES) + row) * len(CNS_CODE_BYTES) + cell
    return _cns()[at : at + 1].strip(UNDEFINED) or None


def cns_characters(plane: int) -> Iterator[tuple[str, bytes]]:
    """Each character of a plane, with its code."""
    codes = [bytes((row, cell)) for row in CNS_CODE_BYTES for cell in CNS_CODE_BYTES]
    every = zip(_cns()[(plane - 1) * len(codes) :], codes, strict=False)
    return ((character, code) for character, code in every if character != UNDEFINED)


def _cns() -> str:
    global _cns_cells
    if not _cns_cells:
        from zlib import decompress

        with open(CNS_FILE, "rb") as file:
            _cns_cells = decompress(file.read()).decode("utf-16-le")
    return _cns_cells
