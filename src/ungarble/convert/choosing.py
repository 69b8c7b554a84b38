"""The policy's verdict on a file, for `convert`: a plan, or an outcome with a remedy."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from ungarble.charsets.registry import BY_NAME, Charset
from ungarble.convert.outcome import Candidate, Outcome
from ungarble.detection.differences import telling_passage
from ungarble.detection.plans import Plan
from ungarble.detection.policy import is_doubtful, judge
from ungarble.detection.result import Detection
from ungarble.transcode.settings import Settings

LEAST_SHOWN = 0.005  # the probability of a rival worth listing


class Siblings:
    """The legacy encodings that the files of each folder were surely in.

    Only files that were converted count, so a second run has no evidence that the first lacked.
    """

    def __init__(self, outcomes: Iterable[Outcome]) -> None:
        self._counts: dict[str, Counter[Charset]] = defaultdict(Counter)
        for each in outcomes:
            charset = BY_NAME.get(each.encoding or "")
            is_sure = each.confidence is not None and not is_doubtful(each.confidence)
            if each.status == "converted" and is_sure and charset and charset.is_legacy:
                self._counts[os.path.dirname(each.input)][charset] += 1

    def of(self, path: str) -> list[Charset]:
        """Those of its own folder or else of the nearest above it, commonest first."""
        while path != (path := os.path.dirname(path)):
            if path in self._counts:
                return [charset for charset, _ in self._counts[path].most_common()]
        return []


def choose(
    name: str, found: Detection, settings: Settings, siblings: Sequence[Charset] = ()
) -> tuple[Plan | None, Outcome]:
    """The reading, or None if the file is not to be converted, and the outcome so far."""
    verdict = judge(
        found,
        named=settings.source,
        force=settings.force,
        target=settings.target,
        siblings=siblings,
        guess=settings.guess,
    )
    outcome = Outcome(name, "converted", found.encoding, found.confidence, reason=verdict.reason)
    if verdict.cause == "binary" or (settings.guess and verdict.cause == "unsure"):
        return None, outcome._replace(status="binary")
    if verdict.cause == "contradicted":
        return None, outcome._replace(status="doubtful", remedy="leave out -f, or add --force")
    if verdict.plan is None or verdict.plan.charset is None:
        readings = _readings(found)
        remedy = f"-f {readings[0].encoding if readings else 'ENCODING'}"
        return None, outcome._replace(status="doubtful", remedy=remedy, readings=readings)
    note = verdict.note
    if verdict.ground == "named":
        assert settings.source is not None
        outcome = outcome._replace(encoding=settings.source.name, confidence=None)
    elif verdict.ground == "neighbours":
        outcome = outcome._replace(encoding=verdict.plan.charset.name)
        note = "in doubt alone, but the files beside it are in that encoding"
    elif verdict.ground == "guessed":
        note = f"a guess: {note}"
    return verdict.plan, outcome._replace(notes=(note,) if note else ())


def _readings(found: Detection) -> tuple[Candidate, ...]:
    best = found.plan.legacy or found.charset
    rivals = [(BY_NAME[name], chance) for name, chance in found.alternatives]
    ranked = [(best, found.confidence)] if best else []
    ranked += [rival for rival in rivals if rival[1] >= LEAST_SHOWN or rival is rivals[0]]
    excerpts = telling_passage(found.sample, [charset for charset, _ in ranked])
    return tuple(
        Candidate(charset.name, chance, excerpt)
        for (charset, chance), excerpt in zip(ranked, excerpts, strict=True)
    )
