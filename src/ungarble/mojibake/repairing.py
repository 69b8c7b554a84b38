# cython: language_level=3, annotation_typing=False, wraparound=True
"""`repair`: a text of any length, block by block and layer by layer."""

from __future__ import annotations

from bisect import bisect
from functools import lru_cache, partial
from itertools import accumulate

from ungarble.mojibake import model
from ungarble.mojibake.batch import RepairBatch
from ungarble.mojibake.hints import RepairHints
from ungarble.mojibake.search import explore
from ungarble.mojibake.signs import (
    HAS_ACCENTS,
    HAS_BROKEN_LINES,
    HAS_CONTROLS,
    HAS_DISGUISES,
    HAS_ESCAPES,
    HAS_TRAIL_SLASH,
    SEPARATOR,
    Block,
    adds_structure,
    parted,
    signs_in,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    from ungarble.mojibake.notations import Mend
    from ungarble.mojibake.record import Record

MODEL = model.load()
# The pieces of one block are each other's neighbours. It also bounds the memory in use.
BLOCK = 1 << 17
MOST_LAYERS = 8
FEW = 64  # pieces; another pass over so few is cheap, and leaves a second run nothing to do
# A piece that was left with less chance of being clean gets another look: once its neighbours are
# repaired, it may pass the bar. Among so many pieces, there is always one.
UNDECIDED, MANY = 0.07, 1000


def repair(
    text: str,
    *,
    language: str | None = None,
    encodings: Iterable[str] | None = None,
    unescape: bool = False,
    chain: Iterable[tuple[str, str]] | None = None,
) -> str:
    """The text with its mojibake undone. Clean text comes back as it is.

    language: a BCP 47 tag for the language of the true text.
    encodings: the true encodings to consider.
    unescape: also turn escaped bytes, such as `%C3%A9` or `=E9`, into text.
    chain: what is known to have happened, as in `Diagnosis.chains`. It is undone wherever it
    fits, and nothing else is looked for.

    A character whose bytes were lost is inferred, or becomes U+FFFD; `diagnose` tells which.
    """
    if language is None and encodings is None and not unescape and chain is None:
        return undo(text, NO_HINTS, None)
    return undo(text, hints_for(language, encodings, unescape, chain), None)


def hints_for(
    language: str | None = None,
    encodings: Iterable[str] | None = None,
    unescape: bool = False,
    chain: Iterable[tuple[str, str]] | None = None,
) -> RepairHints:
    if encodings is not None:
        encodings = (encodings,) if isinstance(encodings, str) else tuple(encodings)
    if chain is not None:
        chain = tuple(map(_step, chain))
    return _hints(language, encodings, bool(unescape), chain or None)


def _step(step: Any) -> tuple[str, str]:
    names = (step.get("actual"), step.get("read_as")) if isinstance(step, dict) else step
    if not (isinstance(names, tuple | list) and [*map(type, names)] == [str, str]):
        raise TypeError(
            f"a chain is made of pairs such as ('windows-1251', 'latin-1'), not of {step!r}: "
            "give a list of them, even if there is only one"
        )
    return names[0], names[1]


@lru_cache(64)
def _hints(
    language: str | None,
    encodings: tuple[str, ...] | None,
    unescape: bool,
    chain: tuple[tuple[str, str], ...] | None,
) -> RepairHints:
    if chain:  # a disguise is told by its form, and undone before any code page is
        from ungarble.mojibake import disguises

        unescape |= not disguises.REQUESTED.isdisjoint([step[1] for step in chain])
        chain = tuple([step for step in chain if step[1] not in disguises.NAMES])
    return RepairHints(MODEL, language, encodings, False, unescape, chain)


NO_HINTS = RepairHints(MODEL)


def undo(text: str, hints: RepairHints, record: Record | None) -> str:
    """As `repair`, keeping a record if one is given."""
    if type(text) is not str:
        if not isinstance(text, str):
            raise not_text(text)
        text = str.__str__(text)
    screen = hints.screen
    if (settled := screen.settle(text, record is None)) is not None:
        return _kept_valid(text, settled)
    blocks = _blocks(text)
    if _has_controls(blocks):
        from ungarble.mojibake import losses, notations

        if (narrow := notations.from_utf16(text, hints, record)) is not None:
            text, blocks = narrow, _blocks(narrow)
        elif losses.is_binary(text):
            return text
    return _kept_valid(text, _undo_blocks(text, blocks, hints, record))


def repairs_of(texts: list[str], hints: RepairHints) -> dict[str, str]:
    """The repair of each text that has one, with the others as its neighbours."""
    blocks = _blocks(joined := SEPARATOR.join(texts))
    # What may be UTF-16 or binary data is no neighbour of text.
    odd = [text for text in texts if signs_in(text) & HAS_CONTROLS] if _has_controls(blocks) else []
    if odd:
        alone = {text: undo(text, hints, None) for text in odd}
        return repairs_of([text for text in texts if text not in alone], hints) | alone
    repaired = _undo_blocks(joined, blocks, hints, None)
    return {} if repaired is joined else _changed(texts, repaired)


def _has_controls(blocks: list[Block]) -> bool:
    return any(block.signs & HAS_CONTROLS for block in blocks)


def _changed(texts: list[str], repaired: str) -> dict[str, str]:
    found, parts = {}, parted(repaired, texts)
    for at in range(len(texts)):
        if parts[at] is not texts[at]:
            found[texts[at]] = _kept_valid(texts[at], parts[at])
    return found


def add_distinct(
    cells: list[Any], distinct: dict[str, None], is_missing: Callable[[Any], bool]
) -> None:
    """The texts among the cells of a column, which may also have missing values."""
    for cell in cells:
        if isinstance(cell, str):
            distinct[cell if type(cell) is str else str.__str__(cell)] = None
        elif not is_missing(cell):
            raise not_text(cell)


def put_repairs(cells: list[Any], start: int, count: int, repairs: dict[str, str]) -> None:
    for at in range(start, start + count if repairs else start):
        if (repaired := repairs.get(cells[at])) is not None:
            cells[at] = repaired


def _may_be_structured(text: str) -> bool:
    return ('"' in text or "&" in text) and ("s:" in text or "\\" in text or '":' in text)


def _kept_valid(before: str, after: str) -> str:
    """A repair changes lengths, may bring backslashes to light, and may make two keys one."""
    if after is before or not _may_be_structured(after) or after == before:
        return after
    from ungarble.mojibake import notations, serialized

    if after.count("\\") > before.count("\\"):
        after = notations.with_valid_json(before, after)
    return serialized.recount(before, notations.with_distinct_keys(before, after))


class _Seen:
    hidden_ascii = False  # as escapes, a tokenizer and UTF-16 have it


def _undo_blocks(text: str, blocks: list[Block], hints: RepairHints, record: Record | None) -> str:
    """A repair seldom adds a quote or a delimiter. If it does, it is made again, value by value."""
    seen = _Seen()
    repaired = _undo_each(text, blocks, hints, record, seen)
    if repaired is text or not (seen.hidden_ascii and adds_structure(text, repaired)):
        return repaired
    from ungarble.mojibake.quoting import through_values

    def together(texts: list[str]) -> list[str]:
        if record is not None:
            record.start_again()
        joined = SEPARATOR.join(texts)
        return parted(_undo_each(joined, _blocks(joined), hints, record, seen), texts)

    return through_values(text, repaired, together)


def _undo_each(
    text: str, blocks: list[Block], hints: RepairHints, record: Record | None, seen: _Seen
) -> str:
    if len(blocks) == 1:
        return _undo_block(blocks[0], hints, record, seen)
    repaired = [_undo_block(block, hints, record, seen) for block in blocks]
    return text if repaired == [block.text for block in blocks] else "".join(repaired)


def _blocks(text: str) -> list[Block]:
    """Each ends after a line if it can, and never inside the bytes of what was one character."""
    blocks, start = [], 0
    while len(text) - start > 2 * BLOCK:
        end = start + 2 * BLOCK
        for mark in "\n\x1e>,. ":
            if (found := text.find(mark, start + BLOCK, end)) >= 0:
                end = found + 1
                break
        blocks.append(Block(text[start:end]))
        start = end
    blocks.append(Block(text[start:]))
    return blocks


def _undo_block(block: Block, hints: RepairHints, record: Record | None, seen: _Seen) -> str:
    if hints.unescapes or block.signs & (HAS_DISGUISES | HAS_BROKEN_LINES):
        masked, block = block, _unmasked(block, hints, record)
        seen.hidden_ascii |= block is not masked
    if not block.signs & (HAS_ESCAPES | HAS_ACCENTS | HAS_TRAIL_SLASH):
        return _undo_layers(block.text, hints, record, seen)
    from ungarble.mojibake import notations

    # Closures that called each other would keep the block alive until a garbage collection.
    together = partial(_undo_together, hints, record, seen)
    escaped = partial(_undo_escaped, hints, record, seen)
    mend = partial(_composed, block, together) if block.signs & HAS_ACCENTS else together
    text = block.changed_near(HAS_ESCAPES, lambda lines: notations.through_escapes(lines, escaped))
    if block.signs & HAS_TRAIL_SLASH:
        return notations.through_strings(text, mend)
    return mend([text])[0]


def _undo_together(
    hints: RepairHints, record: Record | None, seen: _Seen, texts: list[str]
) -> list[str]:
    return parted(_undo_layers(SEPARATOR.join(texts), hints, record, seen), texts)


def _undo_escaped(
    hints: RepairHints, record: Record | None, seen: _Seen, texts: list[str]
) -> list[str]:
    """Damage is unlikely in escapes, unless U+FFFD or a straightened quote shows it."""
    from ungarble.mojibake.notations import SHOWS_DAMAGE

    marked, sound = list[str](), list[str]()
    for text in texts:
        if not text.replace("\ufffd", "").isascii():  # alone, it shows no misreading
            (marked if SHOWS_DAMAGE.search(text) else sound).append(text)
    repaired = _composed(None, partial(_undo_together, hints.escaped(), record, seen), sound)
    repaired += _composed(None, partial(_undo_together, hints, record, seen), marked)
    repairs = dict(zip(sound + marked, repaired, strict=True))
    repaired = [repairs.get(text, text) for text in texts]
    if record is not None:
        record.may_escape_losses |= any("\ufffd" in text for text in repaired)
    return repaired


def _composed(block: Block | None, mend: Mend, texts: list[str]) -> list[str]:
    from ungarble.mojibake.notations import through_accents

    joined = SEPARATOR.join(texts)
    near = (block if block and joined is block.text else Block(joined)).bounds_near(HAS_ACCENTS)
    if not near:
        return mend(texts)
    return parted(through_accents(joined, near, mend), texts)


def _unmasked(block: Block, hints: RepairHints, record: Record | None) -> Block:
    from ungarble.mojibake import disguises

    if hints.unescapes:
        block = Block(disguises.unescape(block.text, hints, record))
    text = block.changed_near(
        HAS_DISGUISES, lambda lines: disguises.unmask(lines, block.signs, hints, record)
    )
    if block.signs & HAS_BROKEN_LINES and hints.may_have_byte_85:
        text = disguises.with_byte_85(text, record)
    return block if text == block.text else Block(text)


def _undo_layers(text: str, hints: RepairHints, record: Record | None, seen: _Seen) -> str:
    if text.isascii():
        return text
    if hints.chain is not None:
        seen.hidden_ascii |= any(step.wrong.is_wide for step in hints.chain)
        return _undo_chain(text, hints, record)
    given, unsure = text, []
    for layer in range(MOST_LAYERS):
        batch = RepairBatch(text, hints)
        if not explore(batch, hints, layer):
            break
        text = batch.decide()
        seen.hidden_ascii |= any(each.wrong.is_wide for each in batch.chosen_misreadings())
        if not layer and text is not given:
            unsure = batch.unsure_starts(hints.commonest)
        is_last = text is batch.text or not _may_go_on(batch, hints)
        if record is not None:
            record.add(batch, layer, is_last)
        if is_last:
            break
    return _unless_unreadable(given, text, unsure, record) if unsure else text


def _unless_unreadable(given: str, repaired: str, unsure: list[int], record: Record | None) -> str:
    """Text from a broken font map can be made likelier, but not likely. Each cell is asked."""
    from ungarble.mojibake.unreadable import SHORTEST, is_unreadable, reads_well

    old = given.split(SEPARATOR)
    new, ends = parted(repaired, old), list(accumulate([len(text) + 1 for text in old]))
    for at in {bisect(ends, start) for start in unsure}:
        if len(old[at]) >= SHORTEST and not reads_well(new[at]) and is_unreadable(old[at]):
            new[at] = old[at]
    if record is not None:
        record.is_unreadable |= new == old
    return given if new == old else SEPARATOR.join(new)


def _undo_chain(text: str, hints: RepairHints, record: Record | None, layer: int = 0) -> str:
    """An earlier misreading is only looked for in what a later one had garbled."""
    assert hints.chain is not None
    if layer == len(hints.chain):
        return text
    batch = RepairBatch(text, hints)
    text = batch.impose(hints.chain[layer])
    spans = [change[2:4] for change in batch.changes()]
    if record is not None:
        record.add_known(batch, hints.chain[layer::-1])
    if layer + 1 == len(hints.chain) or not spans:
        return text
    old = [text[start:end] for start, end in spans]
    new = parted(_undo_chain(SEPARATOR.join(old), hints, record, layer + 1), old)
    starts = [0, *[end for _, end in spans]]
    parts = [text[starts[at] : spans[at][0]] + new[at] for at in range(len(spans))]
    return "".join(parts) + text[starts[-1] :]


def _may_go_on(batch: RepairBatch, hints: RepairHints) -> bool:
    """Could another pass over a text that has changed find more?"""
    if 1 < batch.count <= FEW or (batch.count < MANY and batch.doubts()[1] < UNDECIDED):
        return True
    leftovers = [text for text in batch.leftovers() if hints.screen.settle(text, False) is None]
    if not leftovers or batch.count == 1:
        return bool(leftovers)
    # Among many repaired pieces the gate has false alarms, which need no second pass over all.
    again = RepairBatch(SEPARATOR.join(leftovers), hints)
    return explore(again, hints, 1) and again.decide() is not again.text


def not_text(value: object) -> TypeError:
    if isinstance(value, bytes | bytearray | memoryview):
        return TypeError(
            f"expected str, not {type(value).__name__}: bytes hold no mojibake yet. "
            "Use ungarble.decode(data), and repair its result if need be"
        )
    return TypeError(f"expected str, not {type(value).__name__}")
