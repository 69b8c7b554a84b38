# cython: language_level=3, annotation_typing=False, wraparound=True
"""`repair`: a text of any length, block by block and layer by layer."""

from __future__ import annotations

import re
import unicodedata

from ungarble.mojibake.model import GATE
from ungarble.mojibake.search import is_patchwork, unravel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ungarble.mojibake.finding import Run

# Evidence is pooled within a block: some lines of a page, and a bound on the cost of a step.
BLOCK = 2048
LONGEST_BLOCK = 1 << 18  # where there is no space or punctuation to end one at
MOST_PASSES = 4
_COMBINING = re.compile("[\u0300-\u0328\u3099\u309a]")
# ASCII below "?", which may stand for a lost byte, as a space may for a no-break space.
_BREAK = re.compile(r"[\0-\x1f!->]| (?=[\0-\x7f])")


def repair(text: str) -> str:
    """The text with its mojibake undone. Clean text comes back as it is.

    Characters whose bytes were lost become U+FFFD; `diagnose` tells what was done.
    """
    return undo(text, None)


def undo(text: str, record: list[Run] | None) -> str:
    """As `repair`, keeping a record if one is given."""
    if not isinstance(text, str):
        raise _not_text(text)
    if text.isascii():
        return text
    text = str.__str__(text)
    if len(text) <= BLOCK and "\n" not in text:
        return _undo_block(text, record)
    # A repair moves the edges of the blocks, so only a pass that changes nothing is the last.
    for _ in range(MOST_PASSES):
        before, text = text, "".join([_undo_block(block, record) for block in _blocks(text)])
        if text == before:
            break
    return text


def _blocks(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > BLOCK:
        end = _block_end(text, start)
        yield text[start:end]
        start = end
    yield text[start:]


def _block_end(text: str, start: int) -> int:
    """After a line if possible, and never inside the bytes of what was one character."""
    low, high = start + BLOCK // 4, min(start + BLOCK, len(text) - BLOCK // 4)
    if end := text.rfind("\n", low, high) + 1:
        return end
    limit = start + LONGEST_BLOCK
    found = _BREAK.search(text, high, limit)
    return found.end() if found else text.rfind(" ", low, limit) + 1 or limit


def _undo_block(block: str, record: list[Run] | None) -> str:
    if _COMBINING.search(block) and (repaired := _undo_decomposed(block, record)) is not None:
        return repaired
    return _undo_composed(block, record)


def _undo_decomposed(block: str, record: list[Run] | None) -> str | None:
    """macOS splits the accents off in file names, those of mojibake too.

    None unless such a line is repaired. Clean lines keep their form.
    """
    lines = block.split("\n")
    composed = [
        unicodedata.normalize("NFC", line) if unicodedata.is_normalized("NFD", line) else line
        for line in lines
    ]
    if composed == lines:
        return None
    runs: list[Run] = []
    repaired = _undo_composed("\n".join(composed), runs).split("\n")
    stages = list(zip(lines, composed, repaired, strict=True))
    if not any(old != joined != new for old, joined, new in stages):
        return None
    if record is not None:
        record += runs
    return "\n".join([old if new == joined else new for old, joined, new in stages])


def _undo_composed(block: str, record: list[Run] | None) -> str:
    if not (suspects := GATE.suspects(block)):
        return block
    runs = [unravel(block, suspects)]
    if "\n" in block.strip() and is_patchwork(runs[0]):
        # A misreading that suits some lines would spoil those that were garbled otherwise.
        runs = [unravel(line, GATE.suspects(line)) for line in block.split("\n")]
        joined = "\n".join([run.text for run in runs])
        runs.append(unravel(joined, GATE.suspects(joined)))
    if record is not None:
        record += runs
    return runs[-1].text


def _not_text(value: object) -> TypeError:
    if isinstance(value, bytes | bytearray | memoryview):
        return TypeError(
            f"expected str, not {type(value).__name__}: bytes hold no mojibake yet. "
            "Use ungarble.decode(data), and repair its result if need be"
        )
    return TypeError(f"expected str, not {type(value).__name__}")
