# cython: language_level=3
"""Score every encoding on the bytes, and pool those that give the same text into readings.

    score = the model's log-probability - the cost of damage + the caller's log-odds

The model sees a bounded sample. Where encodings still in the running differ on bytes that the
sample missed, it takes a second look at just those bytes.

The last classes stand for "some other encoding". They name no reading: their odds against all
the known ones are reported apart, as `other`.
"""

from __future__ import annotations

import cython
from cython.cimports.libc.math import expf, logf
from cython.cimports.libc.string import memset
from cython.cimports.ungarble.kernel.features import sample_evenly, sample_values
from cython.cimports.ungarble.kernel.network import address_of, attach, evaluate
from cython.cimports.ungarble.kernel.scans import add_high_bytes
from cython.cimports.ungarble.kernel.structs import (
    MAX_CLASSES,
    MULTI_BYTE_CUT,
    NEIGHBOURHOODS,
    SINGLE_BYTE,
    ByteSet,
    Network,
    Rules,
    Sample,
)
from cython.cimports.ungarble.kernel.validity import (
    damage_cost,
    load_rules,
    marks_in,
    reading_alike,
)

# Distances below the best score, in units of log-probability.
NEGLIGIBLE = cython.declare(cython.float, 10)
RIVAL = cython.declare(cython.float, 9)
# Bytes that two encodings read alike tell only how common each is in that language, which the
# second look knows too. So a lead that rests on them is capped, and counts by half.
UNDECIDED = cython.declare(cython.float, 12)
# Whether the first character is cut shows in the first few; the rest only drowns it.
START = cython.declare(cython.Py_ssize_t, 32)
# Garbling the start of sound text is worse than garbling that of cut text.
DOUBT_OF_CUT = cython.declare(cython.float, 3)
NEIGHBOURHOOD_STEP = 0.125  # of the eight-bit weights
STEP = cython.declare(cython.float, NEIGHBOURHOOD_STEP)
# Real files vary more than those that the network learns from. So its scores for more than a
# paragraph are softened, by about as much as fits the development files best.
PARAGRAPH = cython.declare(cython.Py_ssize_t, 512)
TRUST_IN_FILES = cython.declare(cython.float, 0.85)
MOST_LOOKS = cython.declare(cython.int, 4)
LONG = cython.declare(cython.Py_ssize_t, 16384)  # worth handing over the GIL


@cython.final
@cython.cclass
class Ranker:
    """The model, ready to score. Holds no state between calls."""

    sections: dict[str, memoryview]
    network: Network
    rules: Rules
    neighbourhoods: cython.p_const_schar
    visual: cython.int

    def __init__(self, sections: dict[str, memoryview], visual: int) -> None:
        """`visual` is the class that keeps its own name beside others that read alike."""
        self.sections, self.visual = sections, visual
        network: cython.pointer[Network] = cython.address(self.network)
        attach(network, sections["table"], sections["hidden"], sections["output"])
        load_rules(cython.address(self.rules), sections)
        self.neighbourhoods = cython.cast(
            cython.p_const_schar, address_of(sections["neighbourhoods"])
        )

    def rank(self, data: bytes, log_odds: bytes | None) -> Ranking:
        """`log_odds` holds a float for each class: what labels and hints add to its score."""
        odds: cython.p_const_float = cython.NULL
        if log_odds is not None:
            if len(log_odds) != 4 * MAX_CLASSES:
                raise ValueError("log_odds needs a float for each of 64 classes")
            odds = cython.cast(cython.p_const_float, cython.cast(cython.p_const_uchar, log_odds))
        ranking: Ranking = Ranking.__new__(Ranking)
        ranking.ranker = self
        start: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
        size: cython.Py_ssize_t = len(data)
        other: cython.float
        if size < LONG:
            other = self.score(start, size, odds, ranking.scores, cython.address(ranking.present))
        else:
            with cython.nogil:
                other = self.score(
                    start, size, odds, ranking.scores, cython.address(ranking.present)
                )
        ranking.settle(other, TRUST_IN_FILES if size > PARAGRAPH else 1)
        return ranking

    def marks_in(self, data: bytes, index: cython.uint) -> int:
        """`validity.EXTENDED` and `DOUBTFUL`, for all of `data` read in one class."""
        start: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
        return marks_in(cython.address(self.rules), index % self.rules.classes, start, len(data))

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def score(
        self,
        data: cython.p_const_uchar,
        size: cython.Py_ssize_t,
        odds: cython.p_const_float,
        scores: cython.p_float,
        present: cython.pointer[ByteSet],
    ) -> cython.float:
        """Fill `scores`, and give the log-odds of another encoding against the leader."""
        sample = cython.declare(Sample)
        sample.inputs.table, sample.inputs.rows = self.network.table, self.network.rows
        sample_evenly(cython.address(sample), data, size)
        self.ask_model(cython.address(sample), scores)
        i: cython.Py_ssize_t
        if odds:
            for i in range(MAX_CLASSES):
                scores[i] += odds[i]
        best: cython.float = self.charge_damage(cython.address(sample), scores)
        other: cython.float = pooled_score(scores, self.rules.classes, best) - best
        present[0] = seen = sample.seen
        complete: cython.bint = sample.complete
        if size > START and data[0] >= 0x80:
            self.look_at_start(cython.address(sample), scores)
        if complete or not self.may_be_single_byte(scores):
            return other
        add_high_bytes(data, size, present)
        _look: cython.int
        for _look in range(1, MOST_LOOKS):
            if not self.look_again(cython.address(sample), scores, present, cython.address(seen)):
                break
        return other

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def ask_model(self, sample: cython.pointer[Sample], scores: cython.p_float) -> cython.void:
        evaluate(cython.address(self.network), cython.address(sample.inputs), scores)
        sums = cython.declare("short[MAX_CLASSES]")
        memset(sums, 0, cython.sizeof(sums))
        sample.neighbourhoods[sample.neighbourhood_count] = NEIGHBOURHOODS
        i: cython.Py_ssize_t = 0
        k: cython.Py_ssize_t
        while (
            sample.neighbourhoods[i] < NEIGHBOURHOODS
        ):  # not a counted loop: see `network.multiply`
            row: cython.p_const_schar = self.neighbourhoods + sample.neighbourhoods[i] * MAX_CLASSES
            for k in range(MAX_CLASSES):
                sums[k] += row[k]
            i += 1
        for k in range(MAX_CLASSES):
            scores[k] += sums[k] * STEP

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def charge_damage(self, sample: cython.pointer[Sample], scores: cython.p_float) -> cython.float:
        """Check only the classes whose score is high enough to matter. Gives the best score."""
        rules: cython.pointer[Rules] = cython.address(self.rules)
        first: cython.int = highest(scores, rules.classes, 0)
        scores[first] -= damage_cost(rules, first, sample)
        best: cython.float = scores[first]
        i: cython.Py_ssize_t
        for i in range(rules.classes):
            if scores[i] > best - NEGLIGIBLE and i != first:
                scores[i] -= damage_cost(rules, i, sample)
                best = max(best, scores[i])
        return best

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def may_be_single_byte(self, scores: cython.p_float) -> cython.bint:
        best: cython.float = scores[highest(scores, self.rules.classes, 0)]
        i: cython.Py_ssize_t
        for i in range(self.rules.classes):
            if self.rules.kinds[i] == SINGLE_BYTE and scores[i] > best - RIVAL:
                return True
        return False

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def look_at_start(self, sample: cython.pointer[Sample], scores: cython.p_float) -> cython.void:
        """Share the leader's score anew with its twin, which reads from the second byte on."""
        rules: cython.pointer[Rules] = cython.address(self.rules)
        leader: cython.int = highest(scores, rules.classes, 0)
        twin: cython.int = rules.twins[leader]
        if twin == leader or scores[twin] < scores[leader] - RIVAL:
            return
        more = cython.declare("float[MAX_CLASSES]")
        size: cython.Py_ssize_t = sample.size
        sample_evenly(sample, sample.data, START)
        self.ask_model(sample, more)
        sample.size = size  # the end of this sample is no cut
        is_cut: cython.bint = rules.kinds[leader] == MULTI_BYTE_CUT
        own_cost: cython.float = damage_cost(rules, leader, sample)
        twin_cost: cython.float = damage_cost(rules, twin, sample)
        lead: cython.float = (more[leader] - own_cost) - (more[twin] - twin_cost)
        if (twin_cost if is_cut else own_cost) == 0:
            lead += -DOUBT_OF_CUT if is_cut else DOUBT_OF_CUT
        scores[twin] = scores[leader] - max(lead, 0)
        scores[leader] += min(lead, 0)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def look_again(
        self,
        sample: cython.pointer[Sample],
        scores: cython.p_float,
        present: cython.pointer[ByteSet],
        seen: cython.pointer[ByteSet],
    ) -> cython.bint:
        """Add the evidence of unseen bytes that tell rivals apart. False if there are none."""
        rules: cython.pointer[Rules] = cython.address(self.rules)
        leader: cython.int = highest(scores, rules.classes, 0)
        best: cython.float = scores[leader]
        alike: cython.ulonglong = reading_alike(rules, leader, seen)
        rivals: cython.ulonglong = alike
        telling = cython.declare(ByteSet)
        memset(cython.address(telling), 0, cython.sizeof(ByteSet))
        i: cython.Py_ssize_t
        k: cython.int
        for i in range(rules.classes):
            rivals |= cython.cast(cython.ulonglong, scores[i] > best - RIVAL) << i
            if rivals >> i & 1 and i != leader:
                # Among one-byte encodings only EBCDIC differs below 128.
                both_single: cython.bint = rules.kinds[i] == rules.kinds[leader] == SINGLE_BYTE
                for k in range(1 if both_single else 2, 4):
                    differ: cython.ulonglong = rules.differences[leader * MAX_CLASSES + i].words[k]
                    telling.words[k] |= differ & present.words[k] & ~seen.words[k]
        if not telling.words[1] | telling.words[2] | telling.words[3]:
            return False

        more = cython.declare("float[MAX_CLASSES]")
        sample_values(sample, sample.data, sample.size, cython.address(telling))
        if sample.windows == 0:
            return False
        self.ask_model(sample, more)
        for i in range(rules.classes):
            if rivals >> i & 1:
                scores[i] -= best
                if alike >> i & 1:
                    scores[i] = max(scores[i], -UNDECIDED) / 2
                scores[i] += more[i] - damage_cost(rules, i, sample)
            else:
                scores[i] -= best + 1000  # out of the running, but still in order
        for k in range(4):
            seen.words[k] |= sample.seen.words[k]
        return True


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def highest(scores: cython.p_float, count: cython.int, taken: cython.ulonglong) -> cython.int:
    """The class with the best score among those not `taken`, or -1."""
    leader: cython.int = -1
    best: cython.float = -1e30
    i: cython.Py_ssize_t
    for i in range(count):
        if scores[i] > best and not taken >> i & 1:
            leader, best = i, scores[i]
    return leader


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def pooled_score(scores: cython.p_float, first: cython.int, rival: cython.float) -> cython.float:
    """Of the classes from `first` on, together; only roughly where they are far behind `rival`."""
    best: cython.float = scores[first + highest(scores + first, MAX_CLASSES - first, 0)]
    if best < rival - NEGLIGIBLE:
        return best
    total: cython.float = 0
    i: cython.Py_ssize_t
    for i in range(first, MAX_CLASSES):
        total += expf(scores[i] - best)
    return best + logf(total)


@cython.final
@cython.no_gc
@cython.freelist(8)
@cython.cclass
class Ranking:
    """The readings of one input. The best is worked out at once, the others on request."""

    ranker: Ranker
    scores = cython.declare("float[MAX_CLASSES]")
    shares = cython.declare("float[MAX_CLASSES]")
    present: ByteSet
    # The best reading: the class that names it, a bit for each that gives it, its probability.
    best = cython.declare(cython.int, visibility="readonly")
    members = cython.declare(cython.ulonglong, visibility="readonly")
    probability = cython.declare(cython.double, visibility="readonly")
    # The odds that the encoding has no class. Every probability here takes it that it has one.
    other = cython.declare(cython.double, visibility="readonly")

    @cython.cfunc
    @cython.exceptval(check=False)
    def settle(self, other: cython.float, trust: cython.float) -> cython.void:
        count: cython.int = self.ranker.rules.classes
        leader: cython.int = highest(self.scores, count, 0)
        best: cython.float = self.scores[leader]
        total: cython.float = 0
        i: cython.Py_ssize_t
        for i in range(count):
            if self.scores[i] > best - NEGLIGIBLE:
                self.shares[i] = expf((self.scores[i] - best) * trust)
                total += self.shares[i]
        total = 1 / total
        self.other = expf(min(other, 30)) * total if other > -NEGLIGIBLE else 0
        for i in range(MAX_CLASSES):
            self.shares[i] *= total
        taken: cython.ulonglong = 0
        left: cython.float = 1
        while leader >= 0:
            members: cython.ulonglong = self.reading_of(leader)
            share: cython.float = self.share_of(members)
            if share > self.probability:
                self.members, self.probability = members, min(share, 1)
            taken |= members
            left -= share
            leader = highest(self.scores, count, taken) if left > self.probability else -1
        self.best = self.name_of(self.members, self.probability)

    @cython.ccall
    def reading_of(self, index: cython.uint) -> cython.ulonglong:
        """A bit for each class that gives the same text as this one."""
        rules: cython.pointer[Rules] = cython.address(self.ranker.rules)
        return reading_alike(rules, index % rules.classes, cython.address(self.present))

    @cython.cfunc
    @cython.exceptval(check=False)
    def share_of(self, members: cython.ulonglong) -> cython.float:
        share: cython.float = 0
        i: cython.int = 0
        while members:
            if members & 1:
                share += self.shares[i]
            members >>= 1
            i += 1
        return share

    @cython.cfunc
    @cython.exceptval(check=False)
    def name_of(self, members: cython.ulonglong, share: cython.float) -> cython.int:
        """Classes are ordered most common first."""
        visual: cython.int = self.ranker.visual
        if members >> visual & 1 and self.shares[visual] > share / 2:
            return visual
        index: cython.int = 0
        while index < MAX_CLASSES - 1 and not members >> index & 1:
            index += 1
        return index

    def readings(self) -> list[tuple[int, int, float]]:
        """(class, members, probability) of each reading that has any, best first."""
        found = []
        taken: cython.ulonglong = 0
        while (leader := highest(self.scores, self.ranker.rules.classes, taken)) >= 0:
            if self.shares[leader] == 0:
                break
            members: cython.ulonglong = self.reading_of(leader)
            share: cython.float = min(self.share_of(members), 1)
            found.append((self.name_of(members, share), members, share))
            taken |= members
        return sorted(found, key=_probability, reverse=True)

    def score_of(self, index: cython.uint) -> float:
        """The log-probability of a class, but for a constant. Unlike a share, it has no floor."""
        score: float = self.scores[index % MAX_CLASSES]
        return score

    def high_values(self) -> int:
        """A bit for each byte from 128 on that it has seen in the input."""
        upper: int = self.present.words[3]
        lower: int = self.present.words[2]
        return upper << 64 | lower

    def class_shares(self) -> list[float]:
        return [self.shares[index] for index in range(self.ranker.rules.classes)]


def _probability(reading: tuple[int, int, float]) -> float:
    return reading[2]
