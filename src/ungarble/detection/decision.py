# cython: language_level=3
# mypy: disable-error-code="attr-defined, no-any-return"
"""The whole decision: from an input, or a digest of a large one, to its `Detection`.

1. Structure settles what it can: a BOM, binary data, UTF-16 and UTF-32, escape sequences, ASCII,
   and UTF-8 with more than a few characters.
2. The network ranks the common encodings on a sample, with the log-odds of every label and hint.
3. One scan under its leader finds the byte values and the odd places. If the sample missed a byte
   on which rivals differ, that is added, and the network ranks again.
4. Past a fitted gate, the re-scorer reads the words on which the candidates disagree. Its
   probabilities then stand in for the network's. Nothing corrects either afterwards.
5. If an odd place reads better in another encoding, the input is segmented, and each part is
   decided by steps 2 to 4.
"""

from __future__ import annotations

from itertools import islice

import cython
from cython.cimports.libc.math import expf
from cython.cimports.ungarble.detection.decision import ClassValues
from cython.cimports.ungarble.detection.foreign import has_fields, odds_of_rivals, scan
from cython.cimports.ungarble.detection.result import Detection, detection
from cython.cimports.ungarble.kernel.features import sample_values
from cython.cimports.ungarble.kernel.pairs import Findings, PairTable, find_values
from cython.cimports.ungarble.kernel.ranking import Ranker, Ranking, odds_in
from cython.cimports.ungarble.kernel.scans import (
    add_high_bytes,
    classify,
    is_natural_utf8,
    next_fault,
)
from cython.cimports.ungarble.kernel.structs import (
    CLOSE_LOOK,
    DOUBTFUL,
    EXTENDED,
    GLANCE,
    MULTI_BYTE,
    MULTI_BYTE_CUT,
    SINGLE_BYTE,
    ByteSet,
    Sample,
)
from cython.cimports.ungarble.kernel.validity import count_common

from ungarble.charsets import decoding
from ungarble.charsets.registry import BY_NAME, CHARSETS
from ungarble.detection import foreign, model, structure
from ungarble.detection.binary import without_noise
from ungarble.detection.model import WEIGHTS, mask_of
from ungarble.detection.plans import PLAIN, Plan
from ungarble.detection.rare_encodings import EXTENSIONS
from ungarble.kernel import scans

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.charsets.registry import Charset
    from ungarble.detection.priors import Priors
    from ungarble.detection.rescorer import Contest
    from ungarble.detection.result import Basis

ASCII = cython.declare(cython.int, scans.ASCII)
UTF8 = cython.declare(cython.int, scans.UTF8)
FEW_UTF8 = cython.declare(cython.int, scans.FEW_UTF8)
NOT_UTF8 = cython.declare(cython.int, scans.NOT_UTF8)
UNUSUAL = cython.declare(cython.int, scans.UNUSUAL)
LONG = cython.declare(cython.Py_ssize_t, 1 << 14)  # `survey` hands over the GIL

# The gates, for a phrase, a paragraph and a file: the network's doubt from which the re-scorer is
# asked, and the odds of "some other encoding" from which all tables and "none of these" compete.
PHRASE = cython.declare(cython.Py_ssize_t, model.PHRASE)
PARAGRAPH = cython.declare(cython.Py_ssize_t, model.PARAGRAPH)
DOUBT_GATES = cython.declare("double[3]", [WEIGHTS[f"doubt/{size}"] for size in range(3)])
OTHER_GATES = cython.declare("double[3]", [WEIGHTS[f"other/{size}"] for size in range(3)])
SETTLED = cython.declare(cython.double, 0.999)  # a glance that is so sure needs no closer look

BYTES_A_PLACE = cython.declare(cython.Py_ssize_t, 1 << 14)  # for each, one more odd place is read
FIRST_WORDS = cython.declare(cython.Py_ssize_t, 48)
MOST_GAPS = 64  # characters that only browsers know, to pass in search of an invalid one

_ASCII = PLAIN[BY_NAME["ascii"]]
_BIG5, _HKSCS = BY_NAME["cp950"], BY_NAME["big5hkscs"]
_CESU8, _UTF7, _HEBREW = BY_NAME["cesu_8"], BY_NAME["utf-7"], BY_NAME["cp424"]
_UTF16_BOMS = {"utf-16-le": b"\xff\xfe", "utf-16-be": b"\xfe\xff"}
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
_contest: type[Contest] | None = None
_twin_values = cython.declare(ClassValues)
for _index in range(len(model.PLANS)):
    _twin_values[_index].words = [0, 0, *model.PAIRS["twin-values"].cast("Q")[2 * _index :][:2]]


def decide(data: bytes, priors: Priors | None) -> Detection:
    return decide_as(data, kind_of(data), priors)


def kind_of(data: bytes) -> cython.int:
    """Its `survey`."""
    start: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
    return classify(start, len(data)) if len(data) < LONG else scans.survey(data)


def decide_as(data: bytes, kind: cython.int, priors: Priors | None) -> Detection:
    start: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
    size: cython.Py_ssize_t = len(data)
    is_expected: cython.bint = kind == FEW_UTF8 and (priors is None or priors.expects_utf8)
    if is_expected and is_natural_utf8(start, size):
        kind = UTF8
    found = cython.declare(Findings)
    found.count = 0
    one: Detection = in_one_encoding(data, kind, priors, cython.address(found))
    if kind < NOT_UTF8 or (
        kind == NOT_UTF8 and not found.count and one._odds is None and one._plan is not _UTF8
    ):
        return one
    charset = one._plan.charset
    if kind & UNUSUAL:
        from ungarble.detection.mixing import with_marked_parts

        if mixed := with_marked_parts(data, one, priors):
            return mixed
    if kind & ~UNUSUAL != NOT_UTF8 or charset is None:
        return one
    rivals = None
    if charset.is_legacy and not charset.is_rare:
        most: cython.int = 2 + size // BYTES_A_PLACE
        odds = odds_of_rivals(data, cython.address(found), charset, priors, most)
        if odds and one._basis != "content" and foreign.is_one_line(data):
            odds = {each: odds[each] for each in odds if each.is_utf8}  # its label covers it
        if not (odds and (rivals := foreign.likely(odds))):
            for each in odds.values():
                one._confidence /= 1 + expf(each)
            return one
    elif not (charset.is_utf8 or (charset.is_legacy and has_fields(start, size))):
        return one
    from ungarble.detection.mixing import with_legacy_parts

    return with_legacy_parts(data, one, rivals, priors)


def in_one_encoding(
    data: bytes, kind: cython.int, priors: Priors | None, found: cython.pointer[Findings]
) -> Detection:
    """Steps 1 to 4. `found` is left with the odd places under the answer, if that is legacy."""
    if kind < UNUSUAL:
        return by_content(data, kind, None, priors, found)
    plan, confidence, has_bom = structure.examine(data, priors.declared if priors else ())
    settled: Detection | None = None
    if plan is not None:
        settled = detection(plan, 1.0, "bom", data) if has_bom else certain(data, plan, priors)
    # Noise has every byte value, and the models would take those for telling ones.
    text: bytes = without_noise(data) if confidence < 1 and plan is None else data
    one: Detection = by_content(text, kind - UNUSUAL, settled, priors, found)
    if one.encoding is not None and data[:2] == _UTF16_BOMS.get(one.encoding):
        # Structure doubted the BOM, but the text bears it out.
        one = one.replanned(PLAIN[BY_NAME["utf-16"]], one.confidence, data, "bom")
    if confidence == 1:
        return one
    return one.replanned(one.plan, min(confidence, one.confidence), data)


def by_content(
    data: bytes,
    kind: cython.int,
    settled: Detection | None,
    priors: Priors | None,
    found: cython.pointer[Findings],
) -> Detection:
    if settled is None:
        if kind == ASCII:
            settled = seven_bit(data, priors)
        elif kind == UTF8:
            settled = certain(data, _UTF8, priors)  # type: ignore[arg-type]
        elif is_cesu8(data):
            settled = certain(data, PLAIN[_CESU8], priors)
    if priors is not None and priors.allowed is not None:
        return among_allowed(data, settled, priors, found)
    if settled is not None:
        return settled
    return by_models(data, None if priors is None else priors.odds, priors, found)


def by_models(
    data: bytes, odds: bytes | None, priors: Priors | None, found: cython.pointer[Findings]
) -> Detection:
    """Steps 2 to 4."""
    ranking: Ranking = ask_network(data, odds, found)
    size: cython.int = (len(data) > PHRASE) + (len(data) > PARAGRAPH)
    is_open: cython.bint = ranking.other > OTHER_GATES[size]
    doubt: cython.double = 1 - ranking.probability / (1 + ranking.other)
    is_close: cython.bint = doubt > DOUBT_GATES[size] or (
        found.strangers > 0 and doubt > 1 - SETTLED
    )
    one: Detection
    if (contest := contest_for(data, ranking, priors, is_open, is_close)) is not None:
        weighed = contest.odds()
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
        plan = _plans[best] if priors is None else model.plan_for(best, ranking.members, priors)
        one = detection(plan, 1 - doubt, "content", data)
    one._ranking = ranking
    if ranking.marks & EXTENDED and one._plan.charset is _BIG5:
        one._plan = Plan(_HKSCS, starts_cut=one._plan.starts_cut)
    if priors is not None:
        one._basis = basis_of(one._plan.charset, priors)
    return one


def contest_for(
    data: bytes,
    ranking: Ranking,
    priors: Priors | None,
    is_open: cython.bint,
    is_close: cython.bint,
) -> Contest | None:
    """Whatever the gates say, the re-scorer is asked about what the network has no class for."""
    best: cython.int = ranking.best
    gap = _first_gap(data, best) if EXTENSIBLE >> best & 1 and ranking.marks & DOUBTFUL else None
    # The national forms of EBCDIC differ in a few bytes, which may lie below 128.
    is_open |= EBCDIC >> best & 1 == 1 or (priors is not None and bool(priors.rare))
    if not is_open and _plans[best] is _UTF8 and scans.find_fault(data) < len(data):
        return None  # its words are in several encodings, which step 5 tells apart
    has_twin: cython.bint = (len(data) > PARAGRAPH and ranking.has_odd_place) and (
        count_common(_twin_values + best, cython.address(ranking.present)) > 0
    )
    if not (is_open or is_close or has_twin or gap is not None):
        return None
    if not ranking.has_all_values:
        start: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
        add_high_bytes(start, len(data), cython.address(ranking.present))
    global _contest  # loaded late, since most programs never need it
    if _contest is None:
        from ungarble.detection.rescorer import Contest

        _contest = Contest
    return _contest(data, ranking, priors, is_open, gap)


def ask_network(data: bytes, odds: bytes | None, found: cython.pointer[Findings]) -> Ranking:
    """Steps 2 and 3."""
    start: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
    size: cython.Py_ssize_t = len(data)
    log_odds: cython.p_const_float = odds_in(odds)
    sample = cython.declare(Sample)
    ranking: Ranking = _ranker.look(cython.address(sample), start, size, GLANCE, log_odds)
    if not sample.complete and ranking.probability < SETTLED * (1 + ranking.other):
        ranking = _ranker.look(cython.address(sample), start, size, CLOSE_LOOK, log_odds)
    found.count = found.strangers = 0
    ranking.has_all_values = sample.complete
    may_switch: cython.bint = sample.utf8_bytes or has_fields(start, size)
    first: cython.int = ranking.best
    if sample.complete and not may_switch and not (EXTENSIBLE | BIG5) >> first & 1:
        return ranking
    scan_as(first, data, found)
    if not sample.complete and _ranker.rules.kinds[first] == SINGLE_BYTE:
        wanted = cython.declare(ByteSet)
        ranking.telling(cython.address(found.values), cython.address(wanted))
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
    ranking.marks, ranking.has_odd_place = found.marks, found.count > 0
    if sample.complete and not may_switch:
        found.count = 0
    return ranking


def scan_as(index: cython.int, data: bytes, found: cython.pointer[Findings]) -> cython.void:
    """Scan under a class. Those that cannot share an input with others have no odd places."""
    kind: cython.int = _ranker.rules.kinds[index]
    found.count = found.strangers = found.marks = 0
    if EBCDIC >> index & 1:
        find_values(cython.cast(cython.p_const_uchar, data), len(data), found)
    elif kind in (SINGLE_BYTE, MULTI_BYTE, MULTI_BYTE_CUT):
        table: PairTable = _tables[index]
        if table is None:
            table = _tables[index] = model.pairs_of(_plans[index].charset)
        scan(table, data, kind == MULTI_BYTE_CUT, found)


def propose(data: bytes, odds: bytes | None) -> Ranking:
    """What the gate and the re-scorer are given, for training."""
    found = cython.declare(Findings)
    return ask_network(data, odds, cython.address(found))


def decide_part(part: bytes, priors: Priors | None) -> Detection | None:
    """The best legacy encoding for a part of mixed input, if any reads it."""
    if not part:
        return None
    found = cython.declare(Findings)
    one = by_models(part, model.legacy_odds(priors), priors, cython.address(found))
    if one.charset is None or not one.charset.is_legacy:
        return None
    allowed = None if priors is None else priors.allowed
    return one if allowed is None or any(map(one.agrees_with, allowed)) else None


def decide_whole(data: bytes, priors: Priors | None) -> Detection:
    """Taking the input to be in just one encoding."""
    found = cython.declare(Findings)
    return in_one_encoding(data, scans.survey(data), priors, cython.address(found))


def seven_bit(data: bytes, priors: Priors | None) -> Detection:
    """ASCII; or UTF-7 under its header; or Hebrew in EBCDIC, whose letters are all below 128."""
    is_utf7: cython.bint = priors is not None and priors.header is _UTF7
    if is_utf7 and "\ufffd" not in decoding.decode(data, _UTF7):
        return certain(data, PLAIN[_UTF7], priors)
    if is_spaced_as_ebcdic(data):
        from ungarble.detection.costs import cost_of

        is_allowed = priors is None or priors.allowed is None or _HEBREW in priors.allowed
        if is_allowed and cost_of(data, _HEBREW, True) < cost_of(data, BY_NAME["ascii"], True):
            return certain(data, PLAIN[_HEBREW], priors)
    return certain(data, _ASCII, priors)


def is_spaced_as_ebcdic(data: bytes) -> cython.bint:
    """With `@` for every space, and no byte that Hebrew in EBCDIC does without."""
    start: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
    at: cython.Py_ssize_t
    spaces: cython.int = 0
    for at in range(min(len(data), FIRST_WORDS)):
        byte: cython.uchar = start[at]
        if (byte < 0x40 and byte not in (0x05, 0x0D, 0x15, 0x25)) or 0x72 <= byte < 0x7A:
            return False
        spaces += byte == 0x40
    return 3 <= spaces < min(len(data), FIRST_WORDS) // 2


def is_cesu8(data: bytes) -> cython.bint:
    """UTF-8 but for its surrogate pairs, which no other text starts its first fault with."""
    start: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
    at: cython.Py_ssize_t = next_fault(start, 0, len(data))
    if at + 6 > len(data) or start[at] != 0xED or start[at + 3] != 0xED:
        return False
    return next(decoding.gaps(data, _CESU8), None) is None


def certain(data: bytes, plan: Plan, priors: Priors | None) -> Detection:
    one: Detection = detection(plan, 1.0, "content", data)
    if priors is not None and plan is not _ASCII:
        for charset in priors.declared:
            if charset is plan.charset or one.agrees_with(charset):
                one._basis = basis_of(charset, priors)
                break
    return one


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


def among_allowed(
    data: bytes, settled: Detection | None, priors: Priors, found: cython.pointer[Findings]
) -> Detection:
    """Only the caller's encodings may be answered; if none fits, the confidence shows it."""
    allowed: tuple[Charset, ...] = priors.allowed or ()
    if settled is not None:
        if settled.charset is None or settled.charset in allowed:
            return settled
        if agreeing := list(filter(settled.agrees_with, allowed)):
            if settled.plan is not _ASCII:  # it differs only by a mark or an extension
                return settled
            return detection(PLAIN[agreeing[0]], 1.0, "content", data)
    one: Detection = by_models(data, priors.odds, priors, found)
    if not any(map(one.agrees_with, allowed)):
        if one.charset is None and scans.survey(data) & UNUSUAL:
            return one
        found.count = 0
        return detection(PLAIN[allowed[0]], 0.0, "content", data)
    if one.charset and one.charset.is_rare:
        return one
    own = mask_of(one.charset or allowed[0])
    readings = _ranker.rank(data, priors.lenient_odds).readings()
    share = sum([share for _, members, share in readings if members & own])
    return one.replanned(one.plan, 0.0 if settled else min(share, one.confidence), data)
