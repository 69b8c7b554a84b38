# cython: language_level=3
# mypy: disable-error-code="attr-defined, no-any-return"
"""The likeliest single encoding by the models: the network, the scan, and in doubt the re-scorer.

The network ranks the common encodings on a sample, with the log-odds of every label and hint. One
scan under its leader finds the byte values and the outliers. If the sample missed a byte on which
rivals differ, that is added, and the network ranks again. Past a fitted gate, the re-scorer's
probabilities stand in for the network's. Nothing corrects either afterwards.
"""

from __future__ import annotations

from itertools import islice

import cython
from cython.cimports.ungarble.detection.foreign import has_fields, legacy_odds, scan
from cython.cimports.ungarble.detection.result import Detection, detection
from cython.cimports.ungarble.detection.scoring import ClassValues
from cython.cimports.ungarble.kernel.features import sample_values
from cython.cimports.ungarble.kernel.pairs import PairTable, ScanResult, find_values
from cython.cimports.ungarble.kernel.ranking import Ranker, Ranking, odds_in
from cython.cimports.ungarble.kernel.scans import add_high_bytes, next_fault
from cython.cimports.ungarble.kernel.structs import (
    DOUBTFUL,
    EXTENDED,
    LARGE_SAMPLE,
    MULTI_BYTE,
    MULTI_BYTE_CUT,
    SINGLE_BYTE,
    SMALL_SAMPLE,
    ByteSet,
    Sample,
)
from cython.cimports.ungarble.kernel.validity import count_common

from ungarble.charsets import decoding
from ungarble.charsets.registry import BY_NAME, CHARSETS
from ungarble.detection import model
from ungarble.detection.model import WEIGHTS, mask_of
from ungarble.detection.plans import PLAIN, Plan
from ungarble.detection.rare_encodings import EXTENSIONS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.charsets.registry import Charset
    from ungarble.detection.priors import Priors
    from ungarble.detection.rescorer import Rescorer
    from ungarble.detection.result import Basis

# The gates, for a phrase, a paragraph and a file: the network's doubt from which the re-scorer is
# asked, and the odds of "some other encoding" from which all tables and "none of these" compete.
PHRASE = cython.declare(cython.Py_ssize_t, model.PHRASE)
PARAGRAPH = cython.declare(cython.Py_ssize_t, model.PARAGRAPH)
DOUBT_GATES = cython.declare("double[3]", [WEIGHTS[f"doubt/{size}"] for size in range(3)])
OTHER_GATES = cython.declare("double[3]", [WEIGHTS[f"other/{size}"] for size in range(3)])
SETTLED = cython.declare(cython.double, 0.999)  # a small sample that is so sure will do
MOST_GAPS = 64  # characters that only browsers know, to pass in search of an invalid one

_ASCII = PLAIN[BY_NAME["ascii"]]
_BIG5, _HKSCS = BY_NAME["cp950"], BY_NAME["big5hkscs"]
# A bit for each class that an extension may be mistaken for, and for each form of EBCDIC.
EXTENSIBLE = cython.declare(
    cython.ulonglong, sum(mask_of(BY_NAME[name]) for name in EXTENSIONS.values())
)
BIG5 = cython.declare(cython.ulonglong, mask_of(_BIG5))
EBCDIC = cython.declare(cython.ulonglong, sum(mask_of(each) for each in CHARSETS if each.is_ebcdic))
# These are held in C, since a short text takes little longer to score than a few names to look up.
_ranker = cython.declare(Ranker, model.RANKER)
_UTF8 = cython.declare(object, PLAIN[BY_NAME["utf-8"]])
_plans = cython.declare(list, model.PLANS)
_tables = cython.declare(list, [None] * len(model.PLANS))
_rescorer: type[Rescorer] | None = None
_twin_values = cython.declare(ClassValues)
for _index in range(len(model.PLANS)):
    _twin_values[_index].words = [0, 0, *model.PAIRS["twin-values"].cast("Q")[2 * _index :][:2]]


def by_models(
    data: bytes, odds: bytes | None, priors: Priors | None, found: cython.pointer[ScanResult]
) -> Detection:
    """`found` is left with the outliers under the answer, if that is legacy."""
    ranking: Ranking = ask_network(data, odds, found)
    size: cython.int = (len(data) > PHRASE) + (len(data) > PARAGRAPH)
    is_open: cython.bint = ranking.other > OTHER_GATES[size]
    doubt: cython.double = 1 - ranking.probability / (1 + ranking.other)
    is_close: cython.bint = doubt > DOUBT_GATES[size] or (
        found.foreign_letters > 0 and doubt > 1 - SETTLED
    )
    one: Detection
    if (rescorer := rescorer_for(data, ranking, priors, is_open, is_close)) is not None:
        weighed = rescorer.odds()
        if not weighed.readings:  # the caller allows only encodings that the network rules out
            return detection(_ASCII, 0.0, "content", data)
        plan, confidence = weighed.readings[0]
        one = detection(plan, confidence, "content", data)
        one._odds = weighed
        charset = plan.charset
        if (
            charset is not None
            and charset.is_legacy
            and mask_of(charset)
            and not ranking.members & mask_of(charset)
        ):
            scan(model.pairs_of(charset), data, 0, found)
    else:
        best: cython.int = ranking.best
        plan = _plans[best]
        if priors is not None:
            plan = model.plan_for(best, ranking.members, priors.preferred)
        one = detection(plan, 1 - doubt, "content", data)
    one._ranking = ranking
    if ranking.marks & EXTENDED and one._plan.charset is _BIG5:
        one._plan = Plan(_HKSCS, starts_cut=one._plan.starts_cut)
    if priors is not None:
        one._basis = basis_of(one._plan.charset, priors)
    return one


def rescorer_for(
    data: bytes,
    ranking: Ranking,
    priors: Priors | None,
    is_open: cython.bint,
    is_close: cython.bint,
) -> Rescorer | None:
    """Whatever the gates say, the re-scorer is asked about what the network has no class for."""
    best: cython.int = ranking.best
    gap = _first_gap(data, best) if EXTENSIBLE >> best & 1 and ranking.marks & DOUBTFUL else None
    # The national forms of EBCDIC differ in a few bytes, which may lie below 128.
    is_open |= EBCDIC >> best & 1 == 1 or (priors is not None and bool(priors.rare))
    start: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
    if not is_open and _plans[best] is _UTF8 and next_fault(start, 0, len(data)) < len(data):
        return None  # its words are in several encodings, which `mixing` tells apart
    has_twin: cython.bint = (len(data) > PARAGRAPH and ranking.has_outlier) and (
        count_common(_twin_values + best, cython.address(ranking.present)) > 0
    )
    if not (is_open or is_close or has_twin or gap is not None):
        return None
    if not ranking.has_all_values:
        add_high_bytes(start, len(data), cython.address(ranking.present))
    global _rescorer  # loaded late, since most programs never need it
    if _rescorer is None:
        from ungarble.detection.rescorer import Rescorer

        _rescorer = Rescorer
    return _rescorer(data, ranking, priors, is_open, gap)


def ask_network(data: bytes, odds: bytes | None, found: cython.pointer[ScanResult]) -> Ranking:
    start: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
    size: cython.Py_ssize_t = len(data)
    log_odds: cython.p_const_float = odds_in(odds)
    sample = cython.declare(Sample)
    ranking: Ranking = _ranker.rank_sample(
        cython.address(sample), start, size, SMALL_SAMPLE, log_odds
    )
    if not sample.complete and ranking.probability < SETTLED * (1 + ranking.other):
        ranking = _ranker.rank_sample(cython.address(sample), start, size, LARGE_SAMPLE, log_odds)
    found.count = found.foreign_letters = 0
    ranking.has_all_values = sample.complete
    may_switch: cython.bint = sample.utf8_bytes or has_fields(start, size)
    first: cython.int = ranking.best
    if sample.complete and not may_switch and not (EXTENSIBLE | BIG5) >> first & 1:
        return ranking
    scan_as(first, data, found)
    if not sample.complete and _ranker.rules.kinds[first] == SINGLE_BYTE:
        wanted = cython.declare(ByteSet)
        ranking.deciding_values(cython.address(found.values), cython.address(wanted))
        i: cython.int
        for i in range(2, 4):
            wanted.words[i] |= _twin_values[first].words[i] & found.values.words[i]
            ranking.present.words[i] |= found.values.words[i]
        ranking.has_all_values = True
        if sample_values(cython.address(sample), cython.address(wanted), found.places):
            _ranker.score(cython.address(sample), log_odds, ranking)
        else:
            ranking.settle()
        if not ranking.members >> first & 1:
            scan_as(ranking.best, data, found)
    ranking.marks, ranking.has_outlier = found.marks, found.count > 0
    if sample.complete and not may_switch:
        found.count = 0
    return ranking


def scan_as(index: cython.int, data: bytes, found: cython.pointer[ScanResult]) -> cython.void:
    """Scan under a class. Those that cannot share an input with others have no outliers."""
    kind: cython.int = _ranker.rules.kinds[index]
    found.count = found.foreign_letters = found.marks = 0
    if EBCDIC >> index & 1:
        find_values(cython.cast(cython.p_const_uchar, data), len(data), found)
    elif kind in (SINGLE_BYTE, MULTI_BYTE, MULTI_BYTE_CUT):
        table: PairTable = _tables[index]
        if table is None:
            table = _tables[index] = model.pairs_of(_plans[index].charset)
        scan(table, data, kind == MULTI_BYTE_CUT, found)


def propose(data: bytes, odds: bytes | None) -> Ranking:
    """What the gate and the re-scorer are given, for training."""
    found = cython.declare(ScanResult)
    return ask_network(data, odds, cython.address(found))


def best_legacy(part: bytes, priors: Priors | None) -> Detection | None:
    """The best legacy encoding for a part of mixed input, if any reads it."""
    if not part:
        return None
    found = cython.declare(ScanResult)
    one = by_models(part, legacy_odds(priors), priors, cython.address(found))
    if one.charset is None or not one.charset.is_legacy:
        return None
    allowed = None if priors is None else priors.allowed
    return one if allowed is None or any(map(one.agrees_with, allowed)) else None


def basis_of(believed: Charset | None, priors: Priors) -> Basis:
    """Which declaration names `believed`, or else another form of the same encoding."""
    if believed is not None:
        for charset in priors.declared:
            if charset is believed or mask_of(charset) & mask_of(believed):
                return "header" if charset is priors.header else "document"
    return "content"


def _first_gap(data: bytes, index: int) -> int | None:
    """The offset of a sequence that a class cannot read, if its extension reads the whole input."""
    plan = _plans[index]
    if plan.starts_cut:
        return None
    extension = next(name for name, base in EXTENSIONS.items() if base == plan.charset.name)
    for start, _, is_supplied in islice(decoding.gaps(data, plan.charset), MOST_GAPS):
        if not is_supplied:
            return None if any(decoding.gaps(data, BY_NAME[extension])) else start
    return None
