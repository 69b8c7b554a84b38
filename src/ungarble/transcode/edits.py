"""Changes to a text besides its encoding: splices of its bytes, and edits such as a repair.

An edit may name in `func` the function that it stands for and in `keywords` its options, as
`functools.partial` does, and offer in `many` a form of itself for a column. No edit touches a line
with the words `ungarble: ignore`.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from operator import itemgetter

import ungarble

Edit = Callable[[str], str]
Splice = tuple[int, int, bytes]  # a range of bytes, and what takes its place

EXEMPTION = "ungarble: ignore"
EXEMPTION_BYTES = EXEMPTION.encode()
_LINE = rf"(?<![^\r\n])([^\r\n]*?{EXEMPTION}[^\r\n]*)"


def spliced(data: bytes, splices: list[Splice], at: int = 0, end: int | None = None) -> bytes:
    """`data[at:end]` with these, which do not overlap."""
    if not splices:
        return data[at:end]
    view, pieces = memoryview(data), list[bytes | memoryview]()
    for start, stop, new in sorted(splices, key=itemgetter(0, 1)):
        pieces += view[at:start], new
        at = stop
    return b"".join([*pieces, view[at:end]])


def without_exempt_lines(block: bytes) -> bytes:
    """Their line ends stay, and so do the numbers of the other lines."""
    return re.sub(_LINE.encode(), b"", block) if EXEMPTION_BYTES in block else block


def edit_other_lines(edit: Edit, text: str) -> str:
    """The others are edited together, since each is evidence for the rest."""
    if EXEMPTION not in text:
        return edit(text)
    pieces = re.split(_LINE, text)
    edited = edit(EXEMPTION.join(pieces[::2])).split(EXEMPTION)
    pieces[::2] = edited if len(edited) == len(pieces[::2]) else map(edit, pieces[::2])
    return "".join(pieces)


def is_repair(edit: Edit) -> bool:
    return getattr(edit, "func", edit) is ungarble.repair


def for_columns(edit: Edit) -> Callable[[list[str]], list[str]]:
    """A repair can weigh a column's cells together."""
    if is_repair(edit):
        return partial(ungarble.repair_many, **getattr(edit, "keywords", {}))
    return getattr(edit, "many", lambda texts: list(map(edit, texts)))
