"""`diagnose`: what happened to a text, in words and in fields."""

from __future__ import annotations

from collections import Counter
from itertools import groupby
from math import exp
from typing import TYPE_CHECKING, Any, NamedTuple

from ungarble.mojibake.losses import Loss, find_loss
from ungarble.mojibake.repairing import undo

if TYPE_CHECKING:
    from collections.abc import Iterator

    from ungarble.mojibake.finding import Finding, Run

_TIMES = {1: "", 2: " twice"}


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
    """What cannot be restored without the original bytes."""

    @property
    def garbled(self) -> bool:
        """Is anything wrong with the text, whether or not it can be undone?"""
        return bool(self.chains or self.loss)

    @property
    def recoverable(self) -> bool:
        """Is `text` complete, with nothing lost for good?"""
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


def diagnose(text: str) -> Diagnosis:
    """Tell how `text` was garbled, if it was, and whether that can be undone."""
    runs: list[Run] = []
    repaired = undo(text, runs)
    changed = [run.steps for run in runs if run.steps]
    chains = Counter(chain for steps in changed for chain in _chains(steps))
    # An outer layer's gap is an unreadable byte to the next, so they do not add up.
    gaps = sum(max(step.gaps for step in steps) for steps in changed)
    if changed:
        confidence = min(step.probability for steps in changed for step in steps)
    else:
        confidence = 1 / (1 + max((exp(run.doubt) for run in runs), default=0))
    ranked = tuple(chain for chain, _ in chains.most_common())
    return Diagnosis(repaired, ranked, confidence, find_loss(repaired, gaps))


def _chains(steps: list[Finding]) -> Iterator[Chain]:
    """A step that changes what the step before it made is a deeper layer of the same chain."""
    chain: Chain = ()
    for before, step in zip([None, *steps], steps, strict=False):
        place = _first_difference(step.original, step.text)
        if before and step.original[max(0, place - 1) : place + 3] in before.original:
            yield chain
            chain = ()
        chain = (Misreading(step.right.name, step.wrong.name), *chain)
    yield chain


def _first_difference(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), len(other))


def _in_words(chain: Chain) -> str:
    runs = ((step, len(list(run))) for step, run in groupby(chain))
    return ", then ".join(f"{step}{_TIMES.get(count, f' {count} times')}" for step, count in runs)
