"""`diagnose`: what happened to a text, in words and in fields."""

from __future__ import annotations

from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

from ungarble.mojibake.losses import Loss, find_loss
from ungarble.mojibake.record import Chain, Record
from ungarble.mojibake.repairing import hints_for, undo

if TYPE_CHECKING:
    from collections.abc import Iterable


_TIMES = {1: "", 2: " twice"}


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


def diagnose(
    text: str,
    *,
    language: str | None = None,
    encodings: Iterable[str] | None = None,
    unescape: bool = False,
    chain: Iterable[tuple[str, str]] | None = None,
) -> Diagnosis:
    """Tell how `text` was garbled, if it was, and whether that can be undone.

    Takes the hints of `repair`.
    """
    record = Record()
    repaired = undo(text, hints_for(language, encodings, unescape, chain), record)
    if record.is_unreadable:
        record.chains.clear()
    chains = tuple(each for each, count in record.chains.most_common() if count > 0)
    loss = find_loss(repaired, record)
    return Diagnosis(repaired, chains, record.least_changed if chains else record.least_left, loss)


def _in_words(chain: Chain) -> str:
    runs = ((step, len(list(run))) for step, run in groupby(chain))
    return ", then ".join(f"{step}{_TIMES.get(count, f' {count} times')}" for step, count in runs)
