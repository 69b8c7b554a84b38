"""`diagnose`: what happened to a text, in words and in fields."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

from ungarble.mojibake.losses import Loss, find_loss
from ungarble.mojibake.repairing import hints_for, undo

if TYPE_CHECKING:
    from collections.abc import Iterable

    from ungarble.mojibake import pages
    from ungarble.mojibake.batch import Batch

_TIMES = {1: "", 2: " twice"}
_LATIN1_ONLY = re.compile("[\x80\x82-\x8c\x8e\x91-\x9c\x9e\x9f]")  # windows-1252 has signs there


class Misreading(NamedTuple):
    """Bytes in the encoding `actual` were decoded as `read_as`."""

    actual: str
    read_as: str

    def __str__(self) -> str:
        return f"{self.actual} read as {self.read_as}"


Chain = tuple[Misreading, ...]


class Diagnosis(NamedTuple):
    """What happened to a text. `str()` of it is for people."""

    text: str
    """The text as `repair` gives it."""
    chains: tuple[Chain, ...]
    """Each way in which a part was garbled, commonest first; a chain is in order of events."""
    confidence: float
    """The probability that the repair, or leaving the text alone, is right."""
    loss: Loss | None
    """What cannot be restored for certain without the original bytes."""

    @property
    def garbled(self) -> bool:
        """Is anything wrong with the text, whether or not it can be undone?"""
        return bool(self.chains or self.loss)

    @property
    def recoverable(self) -> bool:
        """Is `text` complete, with nothing lost for good or inferred?"""
        return self.loss is None

    @property
    def chain(self) -> str | None:
        """The misreadings in words, such as "UTF-8 read as GBK"; None if there are none."""
        return "; elsewhere ".join(map(_in_words, self.chains)) or None

    def as_dict(self) -> dict[str, Any]:
        """Every field, in types that JSON has."""
        return {
            "garbled": self.garbled,
            "chain": self.chain,
            "chains": [[step._asdict() for step in chain] for chain in self.chains],
            "confidence": self.confidence,
            "recoverable": self.recoverable,
            "loss": self.loss and self.loss._asdict(),
            "text": self.text,
        }

    def __str__(self) -> str:
        sentences = [f"{self.chain} (confidence {self.confidence:.0%})"] if self.chains else []
        sentences += [self.loss.message] if self.loss else []
        return ". ".join(sentences or ["No mojibake found"]) + "."


class Record:
    """What the repair of one text did, layer by layer."""

    def __init__(self) -> None:
        self.chains: Counter[Chain] = Counter()
        self.gaps = self.inferred = 0
        self.least_changed = self.least_left = self.least_clean = 1.0
        self._made: list[tuple[int, int, Chain, int]] = []  # by the last layer: where, how, gaps

    def add(self, batch: Batch, layer: int, is_last: bool) -> None:
        """A change to what the layer before made is a deeper layer of the same chain."""
        before, self._made = self._made if layer else [], []
        for (
            start,
            end,
            new_start,
            new_end,
            misreading,
            probability,
            gaps,
            inferred,
        ) in batch.changes():
            chain: Chain = (_named(misreading, batch.text[start:end]),)
            at = bisect_left(before, (end,)) - 1
            outer_gaps = 0
            if at >= 0 and before[at][1] > start:
                _, _, outer, outer_gaps = before[at]
                self.chains[outer] -= 1
                chain += outer
            self.chains[chain] += 1
            self._made.append((new_start, new_end, chain, max(gaps, outer_gaps)))
            # An outer layer's gap is an unreadable byte to the next, so they do not add up.
            self.gaps += max(gaps - outer_gaps, 0)
            self.inferred += inferred
            self.least_changed = min(self.least_changed, probability)
        left, clean = batch.doubts()
        self.least_left = min(self.least_left, left)
        if is_last:
            self.least_clean = min(self.least_clean, clean)

    def note(self, actual: str, read_as: str, probability: float) -> None:
        self.chains[(Misreading(actual, read_as),)] += 1
        self.least_changed = min(self.least_changed, probability)


def diagnose(
    text: str, *, language: str | None = None, encodings: Iterable[str] | None = None
) -> Diagnosis:
    """Tell how `text` was garbled, if it was, and whether that can be undone.

    Takes the hints of `repair`.
    """
    record = Record()
    repaired = undo(text, hints_for(language, encodings), record)
    chains = tuple(chain for chain, count in record.chains.most_common() if count > 0)
    loss = find_loss(repaired, record.gaps, record.inferred, record.least_clean)
    return Diagnosis(repaired, chains, record.least_changed if chains else record.least_left, loss)


def _named(misreading: pages.Misreading, garbled: str) -> Misreading:
    is_latin1 = misreading.wrong.codec == "cp1252" and _LATIN1_ONLY.search(garbled)
    return Misreading(misreading.right.name, "ISO-8859-1" if is_latin1 else misreading.wrong.name)


def _in_words(chain: Chain) -> str:
    runs = ((step, len(list(run))) for step, run in groupby(chain))
    return ", then ".join(f"{step}{_TIMES.get(count, f' {count} times')}" for step, count in runs)
