"""Fits how far the second opinion trusts the network, the character model and each hypothesis.

It runs the product's own code, so the other models must be in place when this process starts.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from training.chunks import chunks
from training.classes import CLASSES
from training.samples import OTHERS_IN_USE, Sample, make_samples
from ungarble.charsets.decoding import decode
from ungarble.charsets.registry import BY_NAME
from ungarble.detection.model import RANKER
from ungarble.detection.score import common_readings, odds_of_other
from ungarble.detection.second_opinion import Candidate, candidates, evidence

CHUNKS = 3
LEAST_ODDS = 0.02
MOST_OTHERS = 6000
GIVEN = "log-odds"  # the term that is on the right scale already
ASCII = BY_NAME["ascii"]
FLOOR = 1e-3
RIDGE = 0.5
STEPS = 25


class Case(NamedTuple):
    evidence: list[dict[str, float]]
    right: int
    weight: float


def train(folder: Path) -> dict[str, bytes]:
    return fit(each for chunk in chunks(make_samples, folder, "opinion", CHUNKS) for each in chunk)


def fit(samples: Iterable[Sample]) -> dict[str, bytes]:
    """Multinomial logistic regression, by Newton's method."""
    cases = _cases(samples)
    names = sorted({name for case in cases for terms in case.evidence for name in terms})
    fitted = [place for place, name in enumerate(names) if name != GIVEN]
    values = np.zeros((len(cases), max(len(case.evidence) for case in cases), len(names)))
    absent = np.full(values.shape[:2], -np.inf)
    for row, case in enumerate(cases):
        absent[row, : len(case.evidence)] = 0
        for column, terms in enumerate(case.evidence):
            values[row, column] = [terms.get(name, 0) for name in names]
    right = values[np.arange(len(cases)), [case.right for case in cases]]
    weights = np.array([float(name == GIVEN) for name in names])
    trust = np.array([case.weight for case in cases])
    for _ in range(STEPS):
        scores = values @ weights + absent
        shares = np.exp(scores - scores.max(1, keepdims=True))
        shares /= shares.sum(1, keepdims=True)
        # A sample whose truth cannot be told from its bytes must not decide.
        chance = shares[np.arange(len(cases)), [case.right for case in cases]]
        counted = trust * chance / (chance + FLOOR)
        means = np.einsum("cr,crn->cn", shares, values)
        spread = (values - means[:, None])[..., fitted]
        curvature = np.einsum("c,cr,crn,crm->nm", counted, shares, spread, spread, optimize=True)
        slope = counted @ (right - means)[:, fitted] - RIDGE * weights[fitted]
        weights[fitted] += 0.5 * np.linalg.solve(curvature + RIDGE * np.eye(len(fitted)), slope)
    lines = (f"{names[place]} {weights[place]:.3f}" for place in fitted)
    return {"weights": "\n".join(lines).encode()}


def _cases(samples: Iterable[Sample]) -> list[Case]:
    """Every sample in a common encoding that gets a second opinion, and some of the others."""
    common: list[Case] = []
    others: list[Case] = []
    count = 0
    for sample in samples:
        ranking = RANKER.rank(sample.data, None)
        other = odds_of_other(sample.data, ranking)
        is_other = sample.label >= len(CLASSES)
        if other < LEAST_ODDS and not BY_NAME.get(_codec(sample), ASCII).is_ebcdic:
            continue
        count += is_other
        if is_other and len(others) == MOST_OTHERS:
            continue
        found = candidates(
            sample.data, common_readings(sample.data, ranking, None), other, None, None
        )
        case = Case(evidence(found, other), _right(sample, found), _weight(sample))
        if case.right < len(found) or not _codec(sample):  # else it is merely cut, or mixed
            (others if is_other else common).append(case)
    return common + [case._replace(weight=case.weight * count / len(others)) for case in others]


def _weight(sample: Sample) -> float:
    """Mainframes are met seldom, but then their national code pages are not rare."""
    if sample.label < len(CLASSES):
        return 1
    return 0.6 if sample.rare and BY_NAME[sample.rare].is_ebcdic else OTHERS_IN_USE


def _codec(sample: Sample) -> str:
    return CLASSES[sample.label].codec if sample.label < len(CLASSES) else sample.rare or ""


def _right(sample: Sample, found: list[Candidate]) -> int:
    """The place of the candidate that gives the true text, else that of "none of these"."""
    if charset := BY_NAME.get(_codec(sample)):
        truth = decode(sample.data, charset)
        for place, each in enumerate(found):
            if each.plan.charset and decode(sample.data, each.plan.charset) == truth:
                return place
    return len(found)
