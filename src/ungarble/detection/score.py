# cython: language_level=3, annotation_typing=False
"""The one place where evidence for an encoding is weighed, taking the input to be in just one.

1. Structure settles what it can: a byte order mark, binary, wide units, shifts, ASCII, and
   UTF-8 with more than a few characters.
2. Otherwise each encoding scores the model's log-probability plus the log-odds of every label
   and hint, and encodings that give the same text pool their probability.
"""

from __future__ import annotations

import cython

from ungarble.charsets.registry import BY_NAME
from ungarble.detection import structure
from ungarble.detection.model import NOT_LEGACY, PLANS, RANKER, mask_of, pack_odds
from ungarble.detection.plans import PLAIN, Plan
from ungarble.detection.result import Detection
from ungarble.kernel.scans import ASCII, UNUSUAL, UTF8, survey
from ungarble.kernel.validity import EXTENDED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.charsets.registry import Charset
    from ungarble.detection.priors import Priors
    from ungarble.detection.result import Basis
    from ungarble.kernel.ranking import Ranking

_ASCII, _UTF8 = PLAIN[BY_NAME["ascii"]], PLAIN[BY_NAME["utf-8"]]
_BIG5, _HKSCS = BY_NAME["cp950"], BY_NAME["big5hkscs"]
_LEGACY_ONLY = pack_odds(NOT_LEGACY)


def score(data: bytes, kind: int, priors: Priors | None) -> Detection:
    """The best single encoding for an input, or a sample of one. `kind` is its `survey`."""
    if kind < UNUSUAL:
        return _by_content(data, kind, None, priors)
    plan, confidence, has_bom = structure.examine(data, priors.declared if priors else ())
    settled = None
    if plan is not None:
        settled = (
            Detection(plan, 1.0, "bom", data, None) if has_bom else _settled(data, plan, priors)
        )
    found = _by_content(data, kind - UNUSUAL, settled, priors)
    return found.replanned(found.plan, confidence, data) if confidence < found.confidence else found


@cython.cfunc
def _by_content(
    data: bytes, kind: int, settled: Detection | None, priors: Priors | None
) -> Detection:
    if settled is None and kind <= UTF8:
        settled = _settled(data, _ASCII if kind == ASCII else _UTF8, priors)
    if priors is not None and priors.allowed is not None:
        return _among_allowed(data, kind, settled, priors, priors.allowed)
    return _scored(data, priors) if settled is None else settled


@cython.cfunc
def _settled(data: bytes, plan: Plan, priors: Priors | None) -> Detection:
    if priors is None or plan is _ASCII or not priors.declared:
        return Detection(plan, 1.0, "content", data, None)
    if plan.charset is priors.declared[0]:
        return Detection(plan, 1.0, _basis(plan.charset, priors), data, None)
    detection = Detection(plan, 1.0, "content", data, None)
    for charset in priors.declared:
        if detection.agrees_with(charset):
            return Detection(plan, 1.0, _basis(charset, priors), data, None)
    return detection


@cython.cfunc
def _basis(believed: Charset, priors: Priors) -> Basis:
    return "header" if believed is priors.header else "document"


@cython.cfunc
def _scored(data: bytes, priors: Priors | None) -> Detection:
    ranking = RANKER.rank(data, None if priors is None else priors.odds)
    return _best_reading(data, ranking, priors)


@cython.cfunc
def _best_reading(data: bytes, ranking: Ranking, priors: Priors | None) -> Detection:
    """Among encodings that give the winning text, the declared one, else the most common."""
    best = ranking.best
    plan = PLANS[best]
    basis: Basis = "content"
    if priors is not None:
        for charset in priors.preferred:
            if ranking.members & mask_of(charset):
                if (charset.is_legacy or charset.is_ebcdic) and charset is not plan.charset:
                    plan = Plan(charset, starts_cut=plan.starts_cut)
                basis = _basis(charset, priors) if charset in priors.declared else basis
                break
    if plan.charset is _BIG5 and RANKER.marks_in(data, best) & EXTENDED:
        plan = Plan(_HKSCS, starts_cut=plan.starts_cut)
    return Detection(plan, ranking.probability, basis, data, ranking)


def score_legacy(rest: bytes, priors: Priors | None) -> Detection | None:
    """The best legacy encoding for a part of mixed input, if any reads it."""
    if not rest:
        return None
    ranking = RANKER.rank(rest, _LEGACY_ONLY if priors is None else priors.legacy_odds)
    found = _best_reading(rest, ranking, priors)
    if found.charset is None or not found.charset.is_legacy:
        return None
    allowed = None if priors is None else priors.allowed
    return found if allowed is None or any(map(found.agrees_with, allowed)) else None


def _among_allowed(
    data: bytes, kind: int, settled: Detection | None, priors: Priors, allowed: tuple[Charset, ...]
) -> Detection:
    """Only the caller's encodings may be answered; if none fits, the confidence shows it."""
    if settled is not None:
        if settled.charset is None or settled.charset in allowed:
            return settled
        if agreeing := [charset for charset in allowed if settled.agrees_with(charset)]:
            if settled.plan is not _ASCII:  # it differs only by a mark or an extension
                return settled
            return Detection(PLAIN[agreeing[0]], 1.0, "content", data, None)
    found = _scored(data, priors)
    if not any(found.agrees_with(charset) for charset in allowed):
        if found.charset is None and survey(data) & UNUSUAL:
            return found
        return Detection(PLAIN[allowed[0]], 0.0, "content", data, None)
    lenient = RANKER.rank(data, priors.lenient_odds)
    own = mask_of(found.charset or allowed[0])
    share = sum(share for _, members, share in lenient.readings() if members & own)
    return found.replanned(found.plan, 0.0 if settled else min(share, found.confidence), data)
