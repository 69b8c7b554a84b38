# cython: language_level=3, annotation_typing=False
"""The whole formula for one encoding, taking the input to be in just one.

1. Structure settles what it can: a BOM, binary data, UTF-16 and UTF-32, escape sequences, ASCII,
   and UTF-8 with more than a few characters.
2. Otherwise each common encoding scores the network's log-probability, less the cost of invalid
   bytes, plus the log-odds of every label and hint. Encodings that give the same text pool their
   probability, and so does "some other encoding". In a close call, and beside a rare twin, the
   character model adds what it makes of the words that differ: see `twins`.
3. Where that one has a real chance, or a rare encoding is named, the character model weighs the
   best readings against the rare encodings and against "none of these": see `second_opinion`.
"""

from __future__ import annotations

from itertools import islice

import cython
from cython.cimports.ungarble.kernel.scans import next_fault

from ungarble.charsets import decoding
from ungarble.charsets.registry import BY_NAME, CHARSETS
from ungarble.detection import structure
from ungarble.detection.model import NOT_LEGACY, PLANS, RANKER, mask_of, pack_odds
from ungarble.detection.plans import PLAIN, Plan
from ungarble.detection.rare_encodings import EXTENSIONS, TWINS
from ungarble.detection.result import Detection
from ungarble.detection.twins import odds_by_words, twin_odds
from ungarble.kernel import scans
from ungarble.kernel.validity import DOUBTFUL, EXTENDED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ungarble.charsets.registry import Charset
    from ungarble.detection.priors import Priors
    from ungarble.detection.result import Basis
    from ungarble.kernel.ranking import Ranking

_ASCII, _UTF8 = PLAIN[BY_NAME["ascii"]], PLAIN[BY_NAME["utf-8"]]
_BIG5, _HKSCS = BY_NAME["cp950"], BY_NAME["big5hkscs"]
_CESU8, _UTF7 = BY_NAME["cesu_8"], BY_NAME["utf-7"]
# A bit for each class that an extension may be mistaken for, and for each form of EBCDIC.
EXTENSIBLE = cython.declare(
    cython.ulonglong, sum(mask_of(BY_NAME[name]) for name in EXTENSIONS.values())
)
EBCDIC = cython.declare(cython.ulonglong, sum(mask_of(each) for each in CHARSETS if each.is_ebcdic))
TWINNED = cython.declare(cython.ulonglong, sum(mask_of(BY_NAME[name]) for name in TWINS))
BIG5 = cython.declare(cython.ulonglong, mask_of(_BIG5))
# Odds of "some other encoding" that are worth a second opinion, which takes as long as a hundred
# sentences do. Below them they only lower the confidence.
SUSPECT = cython.declare(cython.double, 0.04)
SUSPECT_IN_SHORT = cython.declare(cython.double, 0.4)
SHORT = cython.declare(cython.Py_ssize_t, 256)
# In a few words, the network overlooks nothing that the character model would see.
FEW_WORDS = cython.declare(cython.Py_ssize_t, 64)
CLOSE_CALL = cython.declare(cython.double, 0.9)
FIRST_WORDS = cython.declare(cython.Py_ssize_t, 48)
MOST_READINGS, LEAST_PROBABILITY = 3, 1e-3  # of the network's, for a second opinion
EVEN_ODDS = 1.0  # where the network, which reads only bytes above 127, has nothing to go by
MOST_GAPS = 64  # characters that only browsers know, to pass in search of an invalid one

_UTF16_BOMS = {"utf-16-le": b"\xff\xfe", "utf-16-be": b"\xfe\xff"}
_LEGACY_ONLY = pack_odds(NOT_LEGACY)
ASCII = cython.declare(cython.int, scans.ASCII)
UTF8 = cython.declare(cython.int, scans.UTF8)
NOT_UTF8 = cython.declare(cython.int, scans.NOT_UTF8)
UNUSUAL = cython.declare(cython.int, scans.UNUSUAL)
# These are held in C, since a short text takes little longer to score than a few names to look up.
rank: Callable[[bytes, bytes | None], Ranking] = cython.declare(object)
rank = RANKER.rank
plans = cython.declare(list, PLANS)


def score(data: bytes, kind: int, priors: Priors | None) -> Detection:
    """The best single encoding for an input, or a sample of one. `kind` is its `survey`."""
    if kind == NOT_UTF8 and priors is None and not _is_cesu8(data):
        return _scored(data, None, None)
    if kind < UNUSUAL:
        return _by_content(data, kind, None, priors)
    plan, confidence, has_bom = structure.examine(data, priors.declared if priors else ())
    settled = None
    if plan is not None:
        settled = (
            Detection(plan, 1.0, "bom", data, None) if has_bom else _settled(data, plan, priors)
        )
    found = _by_content(data, kind - UNUSUAL, settled, priors)
    if found.encoding is not None and data[:2] == _UTF16_BOMS.get(found.encoding):
        # Structure doubted the BOM, but the text bears it out.
        found = found.replanned(PLAIN[BY_NAME["utf-16"]], found.confidence, data, "bom")
    return found.replanned(found.plan, confidence, data) if confidence < found.confidence else found


@cython.cfunc
def _by_content(
    data: bytes, kind: int, settled: Detection | None, priors: Priors | None
) -> Detection:
    if settled is None:
        if kind == ASCII:
            settled = _seven_bit(data, priors)
        elif kind == UTF8:
            settled = _settled(data, _UTF8, priors)
        elif _is_cesu8(data):
            settled = _settled(data, PLAIN[_CESU8], priors)
    if priors is not None and priors.allowed is not None:
        return _among_allowed(data, kind, settled, priors, priors.allowed)
    if settled is not None:
        return settled
    return _scored(data, None if priors is None else priors.odds, priors)


@cython.cfunc
def _seven_bit(data: bytes, priors: Priors | None) -> Detection:
    """ASCII; or UTF-7 under its header; or Hebrew in EBCDIC, whose letters are all below 128."""
    if (
        priors is not None
        and priors.header is _UTF7
        and "\ufffd" not in decoding.decode(data, _UTF7)
    ):
        return _settled(data, PLAIN[_UTF7], priors)
    if _is_spaced_as_ebcdic(data):
        found = _reconsidered(data, [(_ASCII, 1.0)], EVEN_ODDS, None, priors)
        if found.plan is not _ASCII and found.confidence > 0.5:
            return found
    return _settled(data, _ASCII, priors)


@cython.cfunc
def _is_spaced_as_ebcdic(data: bytes) -> bool:
    """With `@` for every space, and no byte that Hebrew in EBCDIC does without."""
    start = cython.cast(cython.p_const_uchar, data)
    at = cython.declare(cython.Py_ssize_t)
    spaces = cython.declare(cython.int, 0)
    for at in range(min(len(data), FIRST_WORDS)):
        if (start[at] < 0x40 and start[at] not in (0x05, 0x0D, 0x15, 0x25)) or 0x72 <= start[
            at
        ] < 0x7A:
            return False
        spaces += start[at] == 0x40
    return 3 <= spaces < min(len(data), FIRST_WORDS) // 2


@cython.cfunc
def _is_cesu8(data: bytes) -> bool:
    """UTF-8 but for its surrogate pairs, which no other text starts its first fault with."""
    start = cython.cast(cython.p_const_uchar, data)
    at = cython.declare(cython.Py_ssize_t, next_fault(start, 0, len(data)))
    if at + 6 > len(data) or start[at] != 0xED or start[at + 3] != 0xED:
        return False
    return next(decoding.gaps(data, _CESU8), None) is None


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
def _basis(believed: Charset | None, priors: Priors) -> Basis:
    """Which declaration names `believed`, or else another form of the same encoding."""
    if believed is not None:
        for charset in priors.declared:
            if charset is believed or mask_of(charset) & mask_of(believed):
                return "header" if charset is priors.header else "document"
    return "content"


@cython.cfunc
def _scored(data: bytes, odds: bytes | None, priors: Priors | None) -> Detection:
    ranking = rank(data, odds)
    is_close_call = len(data) > FEW_WORDS and ranking.probability < CLOSE_CALL
    if is_close_call and (odds := odds_by_words(data, ranking, odds)):
        ranking = rank(data, odds)
    best = cython.declare(cython.int, ranking.best)
    other = cython.declare(cython.double, odds_of_other(data, ranking))
    gap = _first_gap(data, best) if EXTENSIBLE >> best & 1 else None
    if (
        other > (SUSPECT if len(data) > SHORT else SUSPECT_IN_SHORT)
        or gap is not None
        or EBCDIC >> best & 1  # its national forms differ in a few bytes, which a sample may miss
        or (priors is not None and priors.rare)
    ):
        return _reconsidered(data, common_readings(data, ranking, priors), other, gap, priors)
    is_named = priors is None and not BIG5 >> best & 1
    plan = plans[best] if is_named else _plan_of(data, best, ranking.members, priors)
    confidence = cython.declare(cython.double, ranking.probability)
    basis = "content" if priors is None else _basis(plan.charset, priors)
    return Detection(plan, confidence / (1 + other), basis, data, ranking)


@cython.ccall
def odds_of_other(data: bytes, ranking: Ranking) -> float:
    """That the encoding has no class: by the network, or by the words that tell a rare twin."""
    other: float = ranking.other
    if len(data) <= SHORT or not TWINNED >> cython.cast(cython.int, ranking.best) & 1:
        return other
    charset = plans[ranking.best].charset
    return max(other, twin_odds(data, charset, ranking))


@cython.cfunc
def _plan_of(data: bytes, index: int, members: int, priors: Priors | None) -> Plan:
    """Among encodings that give one text, the declared one, else the most common."""
    plan = PLANS[index]
    if priors is not None:
        for charset in priors.preferred:
            if members & mask_of(charset):
                if (charset.is_legacy or charset.is_ebcdic) and charset is not plan.charset:
                    plan = Plan(charset, starts_cut=plan.starts_cut)
                break
    if plan.charset is _BIG5 and RANKER.marks_in(data, index) & EXTENDED:
        return Plan(_HKSCS, starts_cut=plan.starts_cut)
    return plan


@cython.cfunc
def _first_gap(data: bytes, index: int) -> int | None:
    """The offset of a sequence that a class cannot read, if its extension reads the whole input."""
    charset = PLANS[index].charset
    if PLANS[index].starts_cut or not RANKER.marks_in(data, index) & DOUBTFUL:
        return None
    assert charset is not None
    extension = next(BY_NAME[name] for name, base in EXTENSIONS.items() if base == charset.name)
    for start, _, is_supplied in islice(decoding.gaps(data, charset), MOST_GAPS):
        if not is_supplied:
            return None if any(decoding.gaps(data, extension)) else start
    return None


def common_readings(
    data: bytes, ranking: Ranking, priors: Priors | None
) -> list[tuple[Plan, float]]:
    """The network's best readings, with their probabilities if the encoding has a class."""
    allowed = None if priors is None else priors.allowed
    return [
        (_plan_of(data, index, members, priors), probability)
        for index, members, probability in ranking.readings()[:MOST_READINGS]
        if probability >= LEAST_PROBABILITY
        and (allowed is None or any(members & mask_of(charset) for charset in allowed))
    ]


def _reconsidered(
    data: bytes,
    common: list[tuple[Plan, float]],
    other: float,
    gap: int | None,
    priors: Priors | None,
) -> Detection:
    from ungarble.detection.second_opinion import opinion_on

    opinion = opinion_on(data, common, other, gap, priors)
    if not opinion.readings:  # the caller allows only encodings that the network rules out
        return Detection(_ASCII, 0.0, "content", data, None)
    plan, confidence = opinion.readings[0]
    basis = "content" if priors is None else _basis(plan.charset, priors)
    return Detection(plan, confidence, basis, data, None, opinion)


def score_legacy(rest: bytes, priors: Priors | None) -> Detection | None:
    """The best legacy encoding for a part of mixed input, if any reads it."""
    if not rest:
        return None
    found = _scored(rest, _LEGACY_ONLY if priors is None else priors.legacy_odds, priors)
    if found.charset is None or not found.charset.is_legacy:
        return None
    allowed = None if priors is None else priors.allowed
    return found if allowed is None or any(map(found.agrees_with, allowed)) else None


def score_common(rest: bytes, priors: Priors | None) -> Detection | None:
    """As `score_legacy`, by the network alone: bytes that are still mixed fit no encoding."""
    ranking = RANKER.rank(rest, _LEGACY_ONLY if priors is None else priors.legacy_odds)
    readings = common_readings(rest, ranking, priors) if rest else []
    for plan, probability in readings[:1]:
        if plan.charset is not None and plan.charset.is_legacy:
            return Detection(plan, probability, "content", rest, ranking)
    return score_legacy(rest, priors)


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
    found = _scored(data, priors.odds, priors)
    if not any(found.agrees_with(charset) for charset in allowed):
        if found.charset is None and scans.survey(data) & UNUSUAL:
            return found
        return Detection(PLAIN[allowed[0]], 0.0, "content", data, None)
    if found.charset and found.charset.is_rare:
        return found
    lenient = RANKER.rank(data, priors.lenient_odds)
    own = mask_of(found.charset or allowed[0])
    share = sum(share for _, members, share in lenient.readings() if members & own)
    return found.replanned(found.plan, 0.0 if settled else min(share, found.confidence), data)
