"""CNS 11643, Taiwan's character set, which EUC-TW and ISO-2022-CN both carry.

It has numbered planes of 94 rows by 94 cells. A character's code within its plane is two bytes
from 21 to 7E. cns11643.bin is the planes in order, as zlib-compressed UTF-16LE.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path

PLANES = range(1, 17)
CODE_BYTES = range(0x21, 0x7F)
UNASSIGNED = "\ufffe"
TABLE_FILE = Path(__file__).with_name("cns11643.bin")

_SIDE = len(CODE_BYTES)


@cache
def _cells() -> str:
    return zlib.decompress(TABLE_FILE.read_bytes()).decode("utf-16-le")


def character(plane: int, code: bytes) -> str | None:
    """The top bit of each byte of `code` does not count."""
    row, cell = (code[0] & 0x7F) - CODE_BYTES.start, (code[1] & 0x7F) - CODE_BYTES.start
    at = ((plane - 1) * _SIDE + row) * _SIDE + cell
    return _cells()[at : at + 1].strip(UNASSIGNED) or None


def characters(plane: int) -> Iterator[tuple[str, bytes]]:
    """Each character of a plane, with its code."""
    cells = _cells()[(plane - 1) * _SIDE**2 :]
    every = zip(cells, product(CODE_BYTES, repeat=2), strict=False)
    return ((found, bytes(code)) for found, code in every if found != UNASSIGNED)
