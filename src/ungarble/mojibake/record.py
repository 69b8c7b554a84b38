"""What the repair of one text did, as `diagnose` reports it."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ungarble.mojibake import pages
    from ungarble.mojibake.batch import RepairBatch

_LATIN1_ONLY = re.compile("[\x80\x82-\x8c\x8e\x91-\x9c\x9e\x9f]")  # windows-1252 has signs there


class Misreading(NamedTuple):
    """Bytes in the encoding `actual` were decoded as `read_as`."""

    actual: str
    read_as: str

    def __str__(self) -> str:
        return f"{self.actual} read as {self.read_as}"


Chain = tuple[Misreading, ...]


class Record:
    """What the repair of one text did, layer by layer."""

    def __init__(self) -> None:
        self.chains: Counter[Chain] = Counter()
        self.least_changed = 1.0
        self.start_again()

    def start_again(self) -> None:
        """For a second repair of the same text, which has losses and doubts of its own."""
        self.gaps = self.inferred = 0
        self.least_left = self.least_clean = 1.0
        self.is_unreadable = False
        self.may_escape_losses = False
        """Among escapes there is a U+FFFD, which may be one of them."""
        self.doubted: set[str] = set()
        """Pieces that were left among many garbled ones, and may be garbled too."""
        self._made: list[tuple[int, int, Chain, int]] = []  # by the last layer: where, how, gaps

    def add(self, batch: RepairBatch, layer: int, is_last: bool) -> None:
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
        self.doubted = (self.doubted and self.doubted - batch.texts(True)) | batch.texts(False)
        left, clean = batch.doubts()
        self.least_left = min(self.least_left, left)
        if is_last:
            self.least_clean = min(self.least_clean, clean)

    def add_known(self, batch: RepairBatch, steps: list[pages.Rereading]) -> None:
        """The batch has undone the first of the steps, in what the others had garbled further."""
        changes = batch.changes()
        chain = tuple(Misreading(step.right.name, step.wrong.name) for step in steps)
        self.chains[chain] += len(changes)
        self.chains[chain[1:]] -= len(changes)
        self.gaps += sum(change[6] for change in changes)
        self.inferred += sum(change[7] for change in changes)

    def note(self, actual: str, read_as: str, probability: float) -> None:
        self.chains[(Misreading(actual, read_as),)] += 1
        self.least_changed = min(self.least_changed, probability)


def _named(misreading: pages.Rereading, garbled: str) -> Misreading:
    is_latin1 = misreading.wrong.codec == "cp1252" and _LATIN1_ONLY.search(garbled)
    return Misreading(misreading.right.name, "ISO-8859-1" if is_latin1 else misreading.wrong.name)
