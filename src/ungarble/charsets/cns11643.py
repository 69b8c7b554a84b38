"""CNS 11643, Taiwan's character set, which EUC-TW and ISO-2022-CN both carry.

It has numbered planes of 94 rows by 94 cells. A character's code within its plane is two bytes
from 21 to 7E. cns11643.bin is the planes in order, as zlib-compressed UTF-16LE.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

PLANES = range(1, 17)
CODE_BYTES = range(0x21, 0x7F)
UNASSIGNED = "\ufffe"
TABLE_FILE = Path(__file__).with_name("cns11643.bin")

_SIDE = len(CODE_BYTES)


@cache
def _cells() -> str:
    return zlib.decompress(TABLE_FILE.read_bytes()).decode("utf-16-le")


@cache
def _by_code(plane: int) -> str:
    """The plane laid out so that a code, taken as one number, is the index of its character."""
    first = (plane - 1) * _SIDE * _SIDE
    rows = (_cells()[start : start + _SIDE] for start in range(first, first + _SIDE**2, _SIDE))
    margin = UNASSIGNED * (CODE_BYTES.start * 0x101)
    return margin + "".join(row.ljust(0x100, UNASSIGNED) for row in rows)


def read(plane: int, codes: bytes) -> str:
    """The characters for a run of two-byte codes, up to the first that is unassigned."""
    return codes.decode("utf-16-be").translate(_by_code(plane)).partition(UNASSIGNED)[0]


def characters(plane: int) -> Iterator[tuple[str, int]]:
    """Each character of a plane, with its code as one number."""
    return ((found, code) for code, found in enumerate(_by_code(plane)) if found != UNASSIGNED)
