# cython: language_level=3
# mypy: disable-error-code="attr-defined, no-any-return"
"""Passages that are in another encoding than the rest: quick to say that there are none.

The scan finds the outliers. The network reads the field at each, and names a rival. The
character model must agree that the rival's reading is language, since drawings are outliers too.
"""

from __future__ import annotations

import cython
from cython.cimports.libc.math import logf
from cython.cimports.libc.string import memcmp
from cython.cimports.ungarble.detection.foreign import Span
from cython.cimports.ungarble.kernel.pairs import (
    MOST_OUTLIERS,
    STEPS,
    Outlier,
    PairTable,
    ScanResult,
)
from cython.cimports.ungarble.kernel.pieces import SEPARATOR, HighRun, gap_kind, read_run
from cython.cimports.ungarble.kernel.ranking import Ranker, Ranking, odds_in
from cython.cimports.ungarble.kernel.scans import NOGIL_SIZE, character_start, next_high
from cython.cimports.ungarble.kernel.structs import DOUBTFUL, LARGE_SAMPLE, Sample
from cython.cimports.ungarble.kernel.validity import count_common
from cython.cimports.ungarble.kernel.widths import find

from ungarble.charsets.registry import BY_NAME
from ungarble.detection import model
from ungarble.detection.model import PLANS, WEIGHTS, mask_of, pairs_of
from ungarble.kernel.scans import count_byte, find_boundary, find_fault, find_high

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.charsets.registry import Charset
    from ungarble.detection.priors import Priors

# In bytes: a field on either side of its outlier, and the ASCII that tells its language.
REACH = cython.declare(cython.Py_ssize_t, 32)
CONTEXT = cython.declare(cython.Py_ssize_t, 12)
# Two legacy encodings are not looked for in fewer bytes, nor in what may be one sentence.
SHORTEST_MIXED = cython.declare(cython.Py_ssize_t, 32)
LONGEST_SENTENCE = cython.declare(cython.Py_ssize_t, 400)
MOST_LINES, LONGEST_LINE = 40, 90  # of a part, that the character model reads
AMPLE = 200  # nats, after which more lines need not be read
MOST_PASSAGES = 3  # of a block, for its digest
FIELD = 32  # bytes, on average
# In nats: the peak that is worth a look, and the log-odds of a rival that are worth a search.
LEAST_PEAK = cython.declare(cython.int, 4 * STEPS)
LONG_STRETCH = cython.declare(cython.int, 16 * STEPS)  # one field seldom peaks so high
WORTH_A_SEARCH = cython.declare(cython.double, -2.5)
LONE_LINE = cython.declare(cython.double, 1.5)  # those of a line, which is one of many
DISPUTED = cython.declare(cython.double, 8)  # a lead by the network that is worth more places
BY_NETWORK = cython.declare(cython.double, WEIGHTS["evidence/network"])
BY_CHARACTERS = cython.declare(cython.double, WEIGHTS["evidence/characters"])
BY_LESSER = cython.declare(cython.double, WEIGHTS["evidence/lesser"])

UTF8 = BY_NAME["utf-8"]
_ASCII_BYTES = bytes(range(0x80))
_BELOW_LONG_LEADS = bytes(range(0xE0))
_ranker = cython.declare(Ranker, model.RANKER)


def scan(
    table: PairTable, data: bytes, start: cython.Py_ssize_t, found: cython.pointer[ScanResult]
) -> cython.void:
    """The places that it finds count from `start`."""
    first: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data) + start
    size: cython.Py_ssize_t = len(data) - start
    found.least = LEAST_PEAK
    if size < NOGIL_SIZE:
        table.scan(first, size, found)
    else:
        with cython.nogil:
            table.scan(first, size, found)


def has_fields(data: cython.p_const_uchar, size: cython.Py_ssize_t) -> cython.bint:
    if size < SHORTEST_MIXED or size >= LONGEST_SENTENCE:
        return size >= LONGEST_SENTENCE
    found: cython.uchar = 0
    at: cython.Py_ssize_t
    for at in range(size - 2):  # line ends, tabs, ";", "<" and "|", but for a last line end
        found |= (data[at] < 0x0E) | (data[at] == 0x3B) | (data[at] == 0x3C) | (data[at] == 0x7C)
    return found != 0


def is_one_line(data: bytes) -> bool:
    return len(data) < LONGEST_SENTENCE and len(data.strip().splitlines()) == 1


def rivals(
    data: bytes, charset: Charset, priors: Priors | None, scanned_as: Charset | None = None
) -> list[Charset]:
    """The encodings that parts of `data` may well be in, the likeliest first.

    scanned_as: the encoding whose outliers are read, if it is not `charset`.
    """
    found = cython.declare(ScanResult)
    scan(pairs_of(scanned_as or charset), data, 0, cython.address(found))
    return likely(odds_of_rivals(data, cython.address(found), charset, priors, MOST_OUTLIERS // 2))


def likely(odds: dict[Charset, float]) -> list[Charset]:
    return sorted(
        [each for each in odds if odds[each] > WORTH_A_SEARCH], key=odds.__getitem__, reverse=True
    )


def odds_of_rivals(
    data: bytes,
    found: cython.pointer[ScanResult],
    charset: Charset,
    priors: Priors | None,
    most: cython.int,
) -> dict[Charset, float]:
    """The log-odds that each is there. It gives up after `most` places that have no rival.

    One passage among many fields needs much evidence; one of many that stand out alike, little.
    """
    passages: dict[Charset, list[float]] = {}
    entries: dict[Charset, float] = {}
    patience: cython.int = 3 * most
    i: cython.int
    for i in range(found.count):
        place: Outlier = found.outliers[i]
        is_cut_end: cython.bint = place.at + 1 == len(data) and charset.is_multi_byte
        if is_cut_end or (patience <= 0 and place.times):
            continue
        rival, by_network, by_characters = judge_outlier(data, place.at, charset, priors)
        if rival is None or (evidence := weighed(by_network, by_characters)) <= 0:
            patience -= 1 if by_network > DISPUTED else 3
            continue
        entry = entry_price(charset, rival, around(data, place.at))
        entries[rival] = min(entries.get(rival, entry), entry)
        times = place.times or min(count_byte(data, place.pair), MOST_LINES)
        passages.setdefault(rival, []).extend([evidence] * times)
        if place.peak > LONG_STRETCH:
            passages[rival] += _neighbours(data, place.at, charset, rival, priors)
    odds = {}
    for rival, each in passages.items():
        price: cython.double = log_fields(len(data) // len(each))
        first, *others = sorted(set(each), reverse=True)
        odds[rival] = first - price - entries[rival]
        odds[rival] += sum([max(evidence - price, 0) for evidence in others])
        odds[rival] += logf(len(each) / len(set(each)))  # repeats may be other words
    return odds


def _neighbours(
    data: bytes, at: int, charset: Charset, rival: Charset, priors: Priors | None
) -> list[float]:
    """The evidence of the fields on either side of a place, where they have the same rival."""
    found = []
    for place in dict.fromkeys(find_high(data, at + step * FIELD) for step in (-2, -1, 1, 2)):
        if place < len(data) and place != at:
            other, by_network, by_characters = judge_outlier(data, place, charset, priors)
            if other is rival and (evidence := weighed(by_network, by_characters)) > 0:
                found.append(evidence)
    return found


def log_fields(size: int) -> float:
    """Of how many places for a passage an input has."""
    return logf(1 + size / FIELD)


def entry_price(own: Charset, rival: Charset, passage: bytes) -> float:
    """The log-odds against an input having any such passage in the rival."""
    return WEIGHTS[entry_name(own, rival, passage)]


def entry_name(own: Charset, rival: Charset, passage: bytes) -> str:
    """One character in nine of a multi-byte encoding is also one of two bytes in UTF-8."""
    if rival is not UTF8:
        return "entry/legacy"
    is_in_pairs = own.is_multi_byte and not passage.translate(None, _BELOW_LONG_LEADS)
    return "entry/utf-8-by-chance" if is_in_pairs else "entry/utf-8"


def around(data: bytes, at: int) -> bytes:
    """Enough to hold the first byte of a UTF-8 character at a place."""
    return data[max(at - 2, 0) : at + 2]


def judged_outliers(
    data: bytes, charset: Charset
) -> list[tuple[int, Charset | None, float, float]]:
    """Each outlier's offset, and what `judge_outlier` says of it: for training."""
    found = cython.declare(ScanResult)
    scan(pairs_of(charset), data, 0, cython.address(found))
    places = [found.outliers[i].at for i in range(found.count)]
    return [(at, *judge_outlier(data, at, charset, None)) for at in places]


def legacy_odds(priors: Priors | None) -> bytes:
    """The log-odds of labels and hints, with all but the legacy encodings ruled out."""
    return model.LEGACY_ONLY if priors is None else priors.legacy_odds


def likeliest_legacy(data: bytes, priors: Priors | None) -> Charset | None:
    """Among the common encodings, by a sample alone."""
    sample = cython.declare(Sample)
    start: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
    odds: bytes = legacy_odds(priors)
    ranking: Ranking = _ranker.rank_sample(
        cython.address(sample), start, len(data), LARGE_SAMPLE, odds_in(odds)
    )
    charset = PLANS[ranking.leader].charset
    is_allowed = priors is None or priors.allowed is None or charset in priors.allowed
    return charset if charset and charset.is_legacy and is_allowed else None


def survey_block(
    block: bytes, charset: Charset, seen: frozenset[int]
) -> tuple[dict[int, int], list[tuple[float, int]], bool]:
    """An offset for each new byte value; each foreign passage's evidence and offset; any gaps."""
    found = cython.declare(ScanResult)
    scan(pairs_of(charset), block, 0, cython.address(found))
    values = {}
    passages: list[tuple[float, int]] = []
    i: cython.int
    for i in range(0x80, 0x100):
        if found.values.words[i >> 6] >> (i & 63) & 1 and i not in seen:
            values[i] = block.find(i, found.places[i] - 1)
    for i in range(found.count):
        if len(passages) < MOST_PASSAGES and (
            i < MOST_OUTLIERS // 2 or not found.outliers[i].times
        ):
            rival, by_network, by_characters = judge_outlier(
                block, found.outliers[i].at, charset, None
            )
            if rival is not None and (evidence := weighed(by_network, by_characters)) > 0:
                passages.append((evidence, found.outliers[i].at))
    return values, passages, has_gaps(cython.address(found), charset)


def may_have_gaps(data: bytes, charset: Charset) -> bool:
    """Could the codec reject some bytes? Several times quicker than asking it."""
    if not (charset.is_legacy and mask_of(charset)):
        return not charset.is_utf8 or find_fault(data) < len(data)
    found = cython.declare(ScanResult)
    scan(pairs_of(charset), data, 0, cython.address(found))
    return has_gaps(cython.address(found), charset)


def has_gaps(found: cython.pointer[ScanResult], charset: Charset) -> cython.bint:
    if not mask_of(charset):
        return True
    index: cython.int = model.classes_of(charset)[0]
    invalid: cython.int = count_common(_ranker.rules.invalid + index, cython.address(found.values))
    return bool(invalid or found.marks & DOUBTFUL)


def first_foreign_line(lines: bytes, charset: Charset, priors: Priors | None) -> int:
    """An offset in the first line that, judged alone, is in another encoding; or the length."""
    table: PairTable = pairs_of(charset)
    data: cython.p_const_uchar = cython.cast(cython.p_const_uchar, lines)
    size: cython.Py_ssize_t = len(lines)
    found = cython.declare(ScanResult)
    start: cython.Py_ssize_t = 0
    end: cython.Py_ssize_t = 0
    feed: cython.Py_ssize_t = -1
    while (start := next_high(data, end, size)) < size:
        if feed < start:
            feed = find(data, 0x0A, start, size)
        end = find(data, 0x0D, start, feed)
        first: cython.Py_ssize_t = start - (start > 0 and data[start - 1] not in (0x0A, 0x0D))
        if not table.has_outlier(data + first, end - first, LEAST_PEAK):
            continue
        while start and data[start - 1] not in (0x0A, 0x0D):
            start -= 1
        line: bytes = lines[start:end]
        scan(table, line, 0, cython.address(found))
        odds = odds_of_rivals(line, cython.address(found), charset, priors, 1)
        if odds and max(odds.values()) > LONE_LINE:
            return first
    return size


def judge_outlier(
    data: bytes, at: cython.Py_ssize_t, charset: Charset, priors: Priors | None
) -> tuple[Charset | None, float, float]:
    """A rival for the passage at an outlier, with its lead by the network and by characters."""
    start: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
    span: Span = utf8_around(start, len(data), at)
    if span.end:
        by_network, by_characters = leads(with_context(data, span), charset, UTF8, None)
        if min(by_network, by_characters) > 0:
            return UTF8, by_network, by_characters
    passage: bytes = with_context(data, field_around(start, len(data), at))
    ranking: Ranking = _ranker.rank(passage, legacy_odds(priors))
    rival = PLANS[ranking.best].charset
    if ranking.members & mask_of(charset) or rival is None or not rival.is_legacy:
        return None, 0.0, 0.0
    by_network, by_characters = leads(passage, charset, rival, ranking)
    return rival if by_characters > 0 else None, by_network, by_characters


def evidence(part: bytes, own: Charset, rival: Charset) -> float:
    """The log-likelihood ratio that a part of an input is in `rival`, and not in its `own`."""
    return weighed(*leads(part, own, rival, None))


def weighed(by_network: float, by_characters: float) -> float:
    """The less convinced judge counts most."""
    total = BY_NETWORK * by_network + BY_CHARACTERS * by_characters
    return total + BY_LESSER * min(by_network, by_characters)


def leads(
    part: bytes, own: Charset, rival: Charset, ranking: Ranking | None
) -> tuple[float, float]:
    """The network has no view on a rare encoding, and so seconds the character model."""
    if not (mask_of(own) and mask_of(rival)):
        by_characters = character_lead(part, own, rival)
        return by_characters, by_characters
    if ranking is None:
        ranking = _ranker.rank(part, None)
    by_network = ranking.score_of(ranking.reading_of(model.classes_of(rival)[0]))
    by_network -= ranking.score_of(ranking.reading_of(model.classes_of(own)[0]))
    return by_network, character_lead(part, own, rival) if by_network > 0 else 0.0


def character_lead(part: bytes, own: Charset, rival: Charset) -> float:
    """How much likelier the rival's reading is as language than one's own is, even as ornament.

    Line by line, or the price of beginning an ornament would be paid only once.
    """
    from ungarble.detection import costs  # late: it loads the character model

    lines = part[: MOST_LINES * LONGEST_LINE].splitlines()
    lead = 0.0
    for letters, line in {line.translate(None, _ASCII_BYTES): line for line in lines}.items():
        is_rule = len(letters) > 3 and not letters.strip(letters[:1])  # no text in any encoding
        if letters and lead < AMPLE and not is_rule:
            line = _without_rules(line)
            line = line[max(line.find(letters[0]) - CONTEXT, 0) :]
            line = line[: find_boundary(line, LONGEST_LINE)]
            ours, theirs = costs.cost_of(line, own), costs.cost_of(line, rival)
            if ours != theirs:
                lead += ours[1] - theirs[0] + costs.FAULT_COST * (ours[2] - theirs[2])
    return lead


def _without_rules(line: bytes) -> bytes:
    """A sign is no likelier for being repeated."""
    data: cython.p_const_uchar = cython.cast(cython.p_const_uchar, line)
    kept = bytearray(line[:4])
    at: cython.Py_ssize_t = 4
    while at < len(line):
        if at + 2 <= len(line) and not memcmp(data + at - 4, data + at - 2, 4):
            at += 2
        else:
            kept.append(data[at])
            at += 1
    return bytes(kept)


def utf8_around(data: cython.p_const_uchar, size: cython.Py_ssize_t, at: cython.Py_ssize_t) -> Span:
    """The runs of valid UTF-8 from the one at a place to the end of its field; or nothing."""
    span: Span = Span(at, 0)
    while span.start > max(at - 8 * REACH, 0) and data[span.start - 1] >= 0x80:
        span.start -= 1
    if span.start and data[span.start - 1] >= 0x80:  # in a long run
        span.start = character_start(data, span.start, size)
    run = cython.declare(HighRun)
    run.end = run.met = 0
    limit: cython.Py_ssize_t = min(span.start + 2 * REACH, size)
    while limit < size and data[limit] & 0xC0 == 0x80 and limit < span.start + 2 * REACH + 3:
        limit += 1
    at = next_high(data, span.start, limit)
    while at < limit and (not span.end or gap_kind(data, span.end, at) > SEPARATOR):
        read_run(cython.address(run), data, at, limit)
        if run.faults:
            break
        span.end = run.end
        at = next_high(data, run.end, limit)
    return span


def field_around(
    data: cython.p_const_uchar, size: cython.Py_ssize_t, at: cython.Py_ssize_t
) -> Span:
    span: Span = Span(at, min(at + 1, size))
    while (
        span.start > max(at - REACH, 0) and gap_kind(data, span.start - 1, span.start) > SEPARATOR
    ):
        span.start -= 1
    while span.end < min(at + REACH, size) and gap_kind(data, span.end, span.end + 1) > SEPARATOR:
        span.end += 1
    if span.start and data[span.start - 1] >= 0x80 and data[span.start] >= 0x80:
        span.start = character_start(data, span.start, size)
    if span.end < size and data[span.end - 1] >= 0x80 and data[span.end] >= 0x80:
        span.end += (span.end - character_start(data, span.end - 1, size)) & 1
    return span


def with_context(data: bytes, span: Span) -> bytes:
    """With the ASCII before and after it on its line."""
    start: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
    _step: cython.Py_ssize_t
    for _step in range(CONTEXT):
        span.start -= span.start > 0 and 0x20 <= start[span.start - 1] < 0x80
        span.end += span.end < len(data) and 0x20 <= start[span.end] < 0x80
    return start[span.start : span.end]
