# cython: language_level=3, annotation_typing=False
"""The one place where evidence is weighed.

1. Structure settles what it can: a byte order mark, binary, wide units, shifts, ASCII, and
   UTF-8 with more than a few characters.
2. Otherwise each encoding scores the model's log-probability plus the log-odds of every label
   and hint, and encodings that give the same text pool their probability.
3. Where UTF-8 wins on bytes that are not all UTF-8, the rest is scored in the same way.
"""

from __future__ import annotations

import cython

from ungarble.charsets.registry import BY_NAME
from ungarble.detection import mixture, structure
from ungarble.detection.model import NOT_LEGACY, PLANS, RANKER, UTF8_CLASS, mask_of, pack_odds
from ungarble.detection.plans import PLAIN, Plan
from ungarble.detection.result import Detection
from ungarble.kernel import runs
from ungarble.kernel.scans import ASCII, NOT_UTF8, UNUSUAL, UTF8, survey
from ungarble.kernel.validity import EXTENDED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.charsets.registry import Charset
    from ungarble.detection.priors import Priors
    from ungarble.detection.result import Basis
    from ungarble.kernel.ranking import Ranking

_ASCII, _UTF8, _UTF8_SIG = (PLAIN[BY_NAME[name]] for name in ("ascii", "utf-8", "utf-8-sig"))
_BIG5, _HKSCS = BY_NAME["cp950"], BY_NAME["big5hkscs"]
_BOM_SIZE = 3
_LEGACY_ONLY = pack_odds(NOT_LEGACY)


def weigh(data: bytes, priors: Priors | None) -> Detection:
    """Decide on a whole input, or on the digest of one."""
    kind = survey(data)
    if kind < UNUSUAL:
        return _by_content(data, kind, None, priors)
    kind -= UNUSUAL
    settled = None
    if charset := structure.marked_charset(data):
        settled = _marked(data, charset, kind, priors)
    elif plan := structure.settle(data, priors.declared if priors else ()):
        settled = _settled(data, plan, priors)
    found = _by_content(data, kind, settled, priors)
    if found.charset and (place := structure.lines_of_another_width(data, found.charset)):
        from ungarble.detection.records import Damage

        plan = Plan(found.charset, two_widths=True)
        return found.replanned(plan, 0.0, data).knowing(damage=(Damage(*place),))
    return found


@cython.cfunc
def _by_content(
    data: bytes, kind: int, settled: Detection | None, priors: Priors | None
) -> Detection:
    if settled is None and kind <= UTF8:
        settled = _settled(data, _ASCII if kind == ASCII else _UTF8, priors)
    if priors is not None and priors.allowed is not None:
        return _among_allowed(data, kind, settled, priors, priors.allowed)
    return _scored(data, kind, priors) if settled is None else settled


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


def _marked(data: bytes, charset: Charset, kind: int, priors: Priors | None) -> Detection:
    if charset is not _UTF8_SIG.charset or kind != NOT_UTF8:
        return Detection(PLAIN[charset], 1.0, "bom", data, None)
    # A template's mark in front of legacy text is common, so the rest is still looked into.
    leads = runs.utf8_leads(data[_BOM_SIZE:])
    legacy = _legacy(mixture.legacy_part(data[_BOM_SIZE:], leads)[0], priors)
    if legacy is None:
        return Detection(_UTF8_SIG, 1.0, "bom", data, None)
    plan = Plan(charset, legacy=legacy.charset, leads=leads)
    return Detection(plan, legacy.confidence, "bom", data, None)


@cython.cfunc
def _scored(data: bytes, kind: int, priors: Priors | None) -> Detection:
    ranking = RANKER.rank(data, None if priors is None else priors.odds)
    if kind == NOT_UTF8 and ranking.best == UTF8_CLASS:
        return _mixed(data, ranking, priors)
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


def _mixed(data: bytes, ranking: Ranking, priors: Priors | None) -> Detection:
    """UTF-8 is there, but not alone. The encoding of most lines gives the name."""
    utf8 = _best_reading(data, ranking, priors)
    leads = runs.utf8_leads(data)
    rest, is_most = mixture.legacy_part(data, leads)
    legacy = _legacy(rest, priors)
    if legacy is None:
        return utf8
    main = legacy if is_most else utf8
    plan = Plan(main.charset, label=main.label, legacy=legacy.charset, leads=leads)
    return main.replanned(plan, utf8.confidence * legacy.confidence, data)


def _legacy(rest: bytes, priors: Priors | None) -> Detection | None:
    """The encoding of what is left when UTF-8 is taken out, if any reads it."""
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
    found = _scored(data, kind, priors)
    if not any(found.agrees_with(charset) for charset in allowed):
        if found.charset is None and survey(data) & UNUSUAL:
            return found
        return Detection(PLAIN[allowed[0]], 0.0, "content", data, None)
    lenient = RANKER.rank(data, priors.lenient_odds)
    own = mask_of(found.charset or allowed[0])
    share = sum(share for _, members, share in lenient.readings() if members & own)
    return found.replanned(found.plan, 0.0 if settled else min(share, found.confidence), data)
