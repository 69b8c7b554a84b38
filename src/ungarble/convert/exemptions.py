"""Lines that hold garbled text on purpose, and say so with the words `ungarble: ignore`."""

from __future__ import annotations

import re
from collections.abc import Callable

WORDS = "ungarble: ignore"
_BYTES = WORDS.encode()
_LINE = rf"(?<![^\r\n])([^\r\n]*?{WORDS}[^\r\n]*)"


def without_exempt_lines(block: bytes) -> bytes:
    """Their line ends stay, and so do the numbers of the other lines."""
    return re.sub(_LINE.encode(), b"", block) if _BYTES in block else block


def edit_other_lines(edit: Callable[[str], str], text: str) -> str:
    """The others are edited together, since each is evidence for the rest."""
    if WORDS not in text:
        return edit(text)
    pieces = re.split(_LINE, text)
    edited = edit(WORDS.join(pieces[::2])).split(WORDS)
    pieces[::2] = edited if len(edited) == len(pieces[::2]) else map(edit, pieces[::2])
    return "".join(pieces)
