# cython: language_level=3
# mypy: disable-error-code="attr-defined, no-any-return"
"""Score every common encoding on a sample, and pool those that give the same text into readings.

    score = the network's log-probability - the cost of damage + the caller's log-odds

The last classes stand for "some other encoding". They name no reading: their odds against all
the known ones are reported apart, as `other`.
"""

from __future__ import annotations

import cython
from cython.cimports.libc.math import expf, logf
from cython.cimports.libc.string import memset
from cython.cimports.ungarble.kernel.features import sample_evenly
from cython.cimports.ungarble.kernel.network import address_of, attach, evaluate
from cython.cimports.ungarble.kernel.scans import add_high_bytes
from cython.cimports.ungarble.kernel.structs import (
    LARGE_SAMPLE,
    MAX_CLASSES,
    MULTI_BYTE_CUT,
    NEIGHBOURHOODS,
    ByteSet,
    Network,
    Rules,
    Sample,
)
from cython.cimports.ungarble.kernel.validity import damage_cost, load_rules, reading_alike

# So far below the best score, in nats, a class has no share worth adding up.
NEGLIGIBLE = cython.declare(cython.float, 10)
# Whether the first character is cut shows in the first few; the rest only drowns it.
START = cython.declare(cython.Py_ssize_t, 32)
# Garbling the start of sound text is worse than garbling that of cut text.
DOUBT_OF_CUT = cython.declare(cython.float, 3)
NEIGHBOURHOOD_STEP = 0.125  # of the eight-bit weights
STEP = cython.declare(cython.float, NEIGHBOURHOOD_STEP)


class Ranker:
    """The network, ready to score. Holds no state between calls."""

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
        """For a passage. `log_odds` holds a float for each class: what labels and hints add."""
        sample = cython.declare(Sample)
        start: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
        ranking: Ranking = self.rank_sample(
            cython.address(sample), start, len(data), LARGE_SAMPLE, odds_in(log_odds)
        )
        if not sample.complete:
            add_high_bytes(start, len(data), cython.address(ranking.present))
            ranking.settle()
        return ranking

    def rank_sample(
        self,
        sample: cython.pointer[Sample],
        data: cython.p_const_uchar,
        size: cython.Py_ssize_t,
        budget: cython.int,
        odds: cython.p_const_float,
    ) -> Ranking:
        """Take a new `sample`, and rank as if the input had no other bytes."""
        sample.inputs.table, sample.inputs.rows = self.network.table, self.network.rows
        sample_evenly(sample, data, size, budget)
        ranking: Ranking = Ranking.__new__(Ranking)
        ranking.ranker, ranking.present = self, sample.seen
        self.score(sample, odds, ranking)
        return ranking

    def score(
        self, sample: cython.pointer[Sample], odds: cython.p_const_float, ranking: Ranking
    ) -> cython.void:
        scores: cython.p_float = ranking.scores
        self.ask_model(sample, scores)
        i: cython.Py_ssize_t
        if odds:
            for i in range(MAX_CLASSES):
                scores[i] += odds[i]
        self.charge_damage(sample, scores)
        if sample.size > START and sample.data[0] >= 0x80:
            self.look_at_start(sample.data, sample.size, scores)
        ranking.settle()

    def ask_model(self, sample: cython.pointer[Sample], scores: cython.p_float) -> cython.void:
        evaluate(cython.address(self.network), cython.address(sample.inputs), scores)
        sums = cython.declare("short[MAX_CLASSES]")
        memset(sums, 0, cython.sizeof(sums))
        sample.neighbourhoods[sample.neighbourhood_count] = NEIGHBOURHOODS
        i: cython.Py_ssize_t = 0
        k: cython.Py_ssize_t
        while sample.neighbourhoods[i] < NEIGHBOURHOODS:  # not counted: see `network.multiply`
            row: cython.p_const_schar = self.neighbourhoods + sample.neighbourhoods[i] * MAX_CLASSES
            for k in range(MAX_CLASSES):
                sums[k] += row[k]
            i += 1
        for k in range(MAX_CLASSES):
            scores[k] += sums[k] * STEP

    def charge_damage(self, sample: cython.pointer[Sample], scores: cython.p_float) -> cython.void:
        """Check only the classes whose score is high enough to matter."""
        rules: cython.pointer[Rules] = cython.address(self.rules)
        first: cython.int = highest(scores, rules.classes, 0)
        scores[first] -= damage_cost(rules, first, sample)
        best: cython.float = scores[first]
        i: cython.Py_ssize_t
        for i in range(rules.classes):
            if scores[i] > best - NEGLIGIBLE and i != first:
                scores[i] -= damage_cost(rules, i, sample)
                best = max(best, scores[i])

    def look_at_start(
        self, data: cython.p_const_uchar, size: cython.Py_ssize_t, scores: cython.p_float
    ) -> cython.void:
        """Share the leader's score anew with its twin, which reads from the second byte on."""
        rules: cython.pointer[Rules] = cython.address(self.rules)
        leader: cython.int = highest(scores, rules.classes, 0)
        twin: cython.int = rules.twins[leader]
        if twin == leader or scores[twin] < scores[leader] - NEGLIGIBLE:
            return
        more = cython.declare("float[MAX_CLASSES]")
        start = cython.declare(Sample)
        sample: cython.pointer[Sample] = cython.address(start)
        sample.inputs.table, sample.inputs.rows = self.network.table, self.network.rows
        sample_evenly(sample, data, START, LARGE_SAMPLE)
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


def odds_in(log_odds: bytes | None) -> cython.p_const_float:
    odds: cython.p_const_float = cython.NULL
    if log_odds is not None:
        if len(log_odds) != 4 * MAX_CLASSES:
            raise ValueError("log_odds needs a float for each of 64 classes")
        odds = cython.cast(cython.p_const_float, cython.cast(cython.p_const_uchar, log_odds))
    return odds


def highest(scores: cython.p_float, count: cython.int, taken: cython.ulonglong) -> cython.int:
    """The class with the best score among those not `taken`, or -1."""
    leader: cython.int = -1
    best: cython.float = -1e30
    i: cython.Py_ssize_t
    for i in range(count):
        if scores[i] > best and not taken >> i & 1:
            leader, best = i, scores[i]
    return leader


@cython.freelist(8)  # which a .pxd cannot say
@cython.cclass
class Ranking:
    """The readings of one input. The best is worked out at once, the others on request.

    Of the best: `leader` is its likeliest class, `best` the class that names it, and `members` has
    a bit for each that gives it. Its `probability` takes it that the encoding has a class; `other`
    is the odds that it has none.
    """

    def settle(self) -> cython.void:
        count: cython.int = self.ranker.rules.classes
        leader: cython.int = highest(self.scores, count, 0)
        best: cython.float = self.scores[leader]
        total: cython.float = 0
        other: cython.float = 0
        i: cython.Py_ssize_t
        memset(self.shares, 0, cython.sizeof(self.shares))
        for i in range(MAX_CLASSES):
            if self.scores[i] > best - NEGLIGIBLE:
                if i < count:
                    self.shares[i] = expf(self.scores[i] - best)
                    total += self.shares[i]
                else:
                    other += expf(min(self.scores[i] - best, 3 * NEGLIGIBLE))
        total = 1 / total
        self.other, self.probability = other * total, 0.0
        for i in range(MAX_CLASSES):
            self.shares[i] *= total
        taken: cython.ulonglong = 0
        left: cython.float = 1
        while leader >= 0:
            members: cython.ulonglong = self.reading_of(leader)
            share: cython.float = self.share_of(members)
            if share > self.probability:
                self.leader, self.members, self.probability = leader, members, min(share, 1)
            taken |= members
            left -= share
            leader = highest(self.scores, count, taken) if left > self.probability else -1
        self.best = self.name_of(self.members, self.probability)

    def deciding_values(
        self, present: cython.pointer[cython.const[ByteSet]], wanted: cython.pointer[ByteSet]
    ) -> cython.void:
        """The `present` bytes that the leader cannot read, or that a rival reads otherwise."""
        rules: cython.pointer[Rules] = cython.address(self.ranker.rules)
        wanted[0] = rules.invalid[self.leader]
        i: cython.Py_ssize_t
        k: cython.Py_ssize_t
        for i in range(rules.classes):
            if self.shares[i] > 0 or self.members >> i & 1:
                for k in range(2, 4):
                    wanted.words[k] |= rules.differences[self.leader * MAX_CLASSES + i].words[k]
        for k in range(4):
            wanted.words[k] &= present.words[k]

    def reading_of(self, index: cython.uint) -> cython.ulonglong:
        """A bit for each class that gives the same text as this one."""
        rules: cython.pointer[Rules] = cython.address(self.ranker.rules)
        return reading_alike(rules, index % rules.classes, cython.address(self.present))

    def score_of(self, members: cython.ulonglong) -> cython.float:
        """The log-probability of some classes, but for a constant. It has no floor."""
        leader: cython.int = highest(self.scores, MAX_CLASSES, ~members)
        if leader < 0:
            return -1e30
        total: cython.float = 0
        i: cython.Py_ssize_t
        for i in range(MAX_CLASSES):
            if members >> i & 1:
                total += expf(max(self.scores[i] - self.scores[leader], -3 * NEGLIGIBLE))
        return self.scores[leader] + logf(total)

    def share_of(self, members: cython.ulonglong) -> cython.float:
        share: cython.float = 0
        i: cython.int = 0
        while members:
            if members & 1:
                share += self.shares[i]
            members >>= 1
            i += 1
        return share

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

    def class_shares(self) -> list[float]:
        return [self.shares[index] for index in range(self.ranker.rules.classes)]


def _probability(reading: tuple[int, int, float]) -> float:
    return reading[2]
