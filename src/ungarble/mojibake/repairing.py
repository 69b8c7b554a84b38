# cython: language_level=3, annotation_typing=False, wraparound=True
"""`repair`: a text of any length, block by block and layer by layer."""

from __future__ import annotations

from functools import lru_cache
from itertools import islice

from ungarble.mojibake import model
from ungarble.mojibake.batch import Batch
from ungarble.mojibake.hints import Hints
from ungarble.mojibake.pieces import (
    HAS_ACCENTS,
    HAS_BROKEN_LINES,
    HAS_CONTROLS,
    HAS_DISGUISES,
    HAS_ESCAPES,
    HAS_TRAIL_SLASH,
    signs_in,
)
from ungarble.mojibake.search import explore

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    from ungarble.mojibake.record import Record

MODEL = model.load()
# The pieces of one block are each other's neighbours. It also bounds the memory in use.
BLOCK = 1 << 17
MOST_LAYERS = 8
FEW = 64  # pieces; another pass over so few is cheap, and leaves a second run nothing to do
# A piece that was left with less chance of being clean gets another look: once its neighbours are
# repaired, it may pass the bar.
UNDECIDED = 0.07
# Between texts that are repaired together. No repair makes or takes a control character.
SEPARATOR = "\x1e"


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
) -> Hints:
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
) -> Hints:
    return Hints(MODEL, language, encodings, False, unescape, chain)


NO_HINTS = Hints(MODEL)


def undo(text: str, hints: Hints, record: Record | None) -> str:
    """As `repair`, keeping a record if one is given."""
    if type(text) is not str:
        if not isinstance(text, str):
            raise not_text(text)
        text = str.__str__(text)
    signs = signs_in(text)
    if signs & HAS_CONTROLS:
        from ungarble.mojibake import losses, notations

        if (narrow := notations.from_utf16(text, hints, record)) is not None:
            text, signs = narrow, signs_in(narrow)
        elif losses.is_binary(text):
            return text
    return _kept_valid(text, _undo_text(text, signs, hints, record))


def undo_all(texts: list[str], hints: Hints, record: Record | None) -> list[str]:
    """As `undo` for each, but with the others as its neighbours."""
    joined = SEPARATOR.join(texts)
    signs = signs_in(joined)
    if signs & HAS_CONTROLS:
        # What may be UTF-16 or binary data is no neighbour of text.
        odd = {text for text in texts if signs_in(text) & HAS_CONTROLS}
        if odd:
            rest = iter(undo_all([text for text in texts if text not in odd], hints, record))
            return [undo(text, hints, record) if text in odd else next(rest) for text in texts]
    repaired = _undo_text(joined, signs, hints, record)
    if repaired is joined:
        return texts
    parts = _parted(repaired, texts)
    return list(map(_kept_valid, texts, parts)) if _may_be_structured(repaired) else parts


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


def _parted(joined: str, like: list[str]) -> list[str]:
    parts = joined.split(SEPARATOR) if len(like) > 1 else [joined]
    if len(parts) == len(like):
        return parts
    rest = iter(parts)
    return [SEPARATOR.join(islice(rest, text.count(SEPARATOR) + 1)) for text in like]


def _undo_text(text: str, signs: int, hints: Hints, record: Record | None) -> str:
    if not (signs or hints.unescapes) and len(text) <= BLOCK:
        return _undo_layers(text, hints, record)
    blocks = list(_blocks(text))
    repaired = [_undo_block(block, signs and signs_in(block), hints, record) for block in blocks]
    return text if repaired == blocks else "".join(repaired)


def _blocks(text: str) -> Iterator[str]:
    """Each ends after a line if it can, and never inside the bytes of what was one character."""
    start = 0
    while len(text) - start > 2 * BLOCK:
        end = start + 2 * BLOCK
        for mark in "\n\x1e>,. ":
            if (found := text.find(mark, start + BLOCK, end)) >= 0:
                end = found + 1
                break
        yield text[start:end]
        start = end
    yield text[start:]


def _undo_block(block: str, signs: int, hints: Hints, record: Record | None) -> str:
    if hints.unescapes or signs & (HAS_DISGUISES | HAS_BROKEN_LINES):
        from ungarble.mojibake import disguises

        given = block
        if hints.unescapes:
            block = disguises.unescape(block, hints, record)
        if signs & HAS_DISGUISES:
            block = disguises.unmask(block, signs, hints, record)
        if signs & HAS_BROKEN_LINES and hints.commonest and hints.chain is None:
            block = disguises.with_byte_85(block, record)
        signs = signs if block is given else signs_in(block)
    if signs & (HAS_ESCAPES | HAS_ACCENTS | HAS_TRAIL_SLASH):
        from ungarble.mojibake import notations

        def together(texts: list[str], hints: Hints) -> list[str]:
            return _parted(_undo_layers(SEPARATOR.join(texts), hints, record), texts)

        if signs & HAS_ESCAPES:
            block = notations.through_escapes(block, lambda texts: together(texts, hints.escaped()))

        def composed(texts: list[str]) -> list[str]:
            if not signs & HAS_ACCENTS:
                return together(texts, hints)
            joined = SEPARATOR.join(texts)
            return _parted(notations.through_accents(joined, lambda x: together(x, hints)), texts)

        return notations.through_strings(block, composed)
    return _undo_layers(block, hints, record)


def _undo_layers(text: str, hints: Hints, record: Record | None) -> str:
    if text.isascii():
        return text
    if hints.chain is not None:
        return _undo_chain(text, hints, record)
    given, is_sure = text, True
    for layer in range(MOST_LAYERS):
        batch = Batch(text, hints)
        if not explore(batch, hints, layer):
            break
        text = batch.decide()
        is_sure = is_sure and (text is batch.text or batch.is_plain())
        is_last = text is batch.text or not _may_go_on(batch, hints)
        if record is not None:
            record.add(batch, layer, is_last)
        if is_last:
            break
    return text if is_sure else _unless_unreadable(given, text, record)


def _unless_unreadable(given: str, repaired: str, record: Record | None) -> str:
    """Text from a broken font map can be made likelier, but not likely."""
    from ungarble.mojibake import unreadable

    if SEPARATOR in given or unreadable.reads_well(repaired) or not unreadable.is_unreadable(given):
        return repaired
    if record is not None:
        record.is_unreadable = True
    return given


def _undo_chain(text: str, hints: Hints, record: Record | None, layer: int = 0) -> str:
    """An earlier misreading is only looked for in what a later one had garbled."""
    assert hints.chain is not None
    if layer == len(hints.chain):
        return text
    batch = Batch(text, hints)
    text = batch.impose(hints.chain[layer])
    spans = [change[2:4] for change in batch.changes()]
    if record is not None:
        record.add_known(batch, hints.chain[layer::-1])
    if layer + 1 == len(hints.chain) or not spans:
        return text
    old = [text[start:end] for start, end in spans]
    new = _parted(_undo_chain(SEPARATOR.join(old), hints, record, layer + 1), old)
    starts = [0, *[end for _, end in spans]]
    parts = [text[starts[at] : spans[at][0]] + new[at] for at in range(len(spans))]
    return "".join(parts) + text[starts[-1] :]


def _may_go_on(batch: Batch, hints: Hints) -> bool:
    """Could another pass over a text that has changed find more?"""
    if 1 < batch.count <= FEW or batch.doubts()[1] < UNDECIDED:
        return True
    leftovers = batch.leftovers()
    if not leftovers or batch.count == 1:
        return bool(leftovers)
    # Among many repaired pieces the gate has false alarms, which need no second pass over all.
    again = Batch(SEPARATOR.join(leftovers), hints)
    return explore(again, hints, 1) and again.decide() is not again.text


def not_text(value: object) -> TypeError:
    if isinstance(value, bytes | bytearray | memoryview):
        return TypeError(
            f"expected str, not {type(value).__name__}: bytes hold no mojibake yet. "
            "Use ungarble.decode(data), and repair its result if need be"
        )
    return TypeError(f"expected str, not {type(value).__name__}")
