"""`repair`: a text of any length, block by block and layer by layer."""

from __future__ import annotations

from ungarble.mojibake.model import MODEL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ungarble.mojibake.search import Finding

# Evidence is pooled within a block: some lines of a page, and a bound on the cost of a step.
BLOCK = 2048
MOST_STEPS = 64  # in one block


class Record:
    """What a repair did and weighed."""

    def __init__(self) -> None:
        self.blocks: list[list[Finding]] = []  # the steps in each, outermost layer first
        self.doubt = float("-inf")  # the evidence for the best repair that was not made


def repair(text: str) -> str:
    """The text with its mojibake undone. Clean text comes back as it is.

    Characters whose bytes were lost become U+FFFD; `diagnose` tells what was done.
    """
    return undo(text, None)


def undo(text: str, record: Record | None) -> str:
    """As `repair`, keeping a record if one is given."""
    if not isinstance(text, str):
        raise _not_text(text)
    if text.isascii():
        return text
    text = str.__str__(text)
    if len(text) <= BLOCK:
        return _undo_block(text, record)
    repaired = "".join([_undo_block(block, record) for block in blocks(text)])
    return repaired if repaired == text else undo(repaired, record)


def blocks(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > BLOCK:
        low, high = start + BLOCK // 4, min(start + BLOCK, len(text) - BLOCK // 4)
        end = text.rfind("\n", low, high) + 1 or text.rfind(" ", low, high) + 1 or high
        yield text[start:end]
        start = end
    yield text[start:]


def _undo_block(text: str, record: Record | None) -> str:
    steps: list[Finding] = []
    while len(steps) < MOST_STEPS and (suspects := MODEL.suspects(text)):
        from ungarble.mojibake.search import best_finding

        found = best_finding(text, suspects)
        if found is None or not found.is_enough:
            if found and record:
                record.doubt = max(record.doubt, found.evidence)
            break
        steps.append(found)
        text = found.splice.text
    if steps and record:
        record.blocks.append(steps)
    return text


def _not_text(value: object) -> TypeError:
    if isinstance(value, bytes | bytearray | memoryview):
        return TypeError(
            f"expected str, not {type(value).__name__}: bytes hold no mojibake yet. "
            "Use ungarble.decode(data), and repair its result if need be"
        )
    return TypeError(f"expected str, not {type(value).__name__}")
