# cython: language_level=3
# mypy: disable-error-code="attr-defined, no-any-return"
"""The re-scorer: the character model reads the words on which some encodings disagree.

Any encoding with a table can be a candidate, whether the network has a class for it or not. So is
"none of these": the best reading again, but with each character that keeps turning up out of place
taken for a letter of a table that we lack. Candidates that fall far behind drop out, and reading
stops at a fixed budget. A small network, fitted in training/rescorer.py, then turns what is known
of each into its probability.
"""

from __future__ import annotations

import cython
from cython.cimports.libc.math import expf, log1pf, logf
from cython.cimports.libc.string import memchr, memset
from cython.cimports.ungarble.detection.costs import (
    ByteReader,
    CodePoints,
    Costs,
    TextCost,
    price_text,
    reader_of,
    same_text,
)
from cython.cimports.ungarble.detection.rescorer import FEATURES, MOST_WORDS, UNITS, WordSpan
from cython.cimports.ungarble.kernel.network import address_of, layer
from cython.cimports.ungarble.kernel.pairs import ScanResult, find_values
from cython.cimports.ungarble.kernel.ranking import Ranking, highest, odds_in
from cython.cimports.ungarble.kernel.scans import character_start, next_high
from cython.cimports.ungarble.kernel.structs import MAX_CLASSES

from ungarble.charsets.decoding import decode
from ungarble.charsets.registry import BY_NAME
from ungarble.detection import model
from ungarble.detection.costs import FAULT_COST
from ungarble.detection.plans import PLAIN
from ungarble.detection.rare_encodings import EXTENSIONS, RARE_ENCODINGS
from ungarble.detection.result import Odds
from ungarble.kernel.scans import find_fault

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.charsets.registry import Charset
    from ungarble.detection.plans import Plan
    from ungarble.detection.priors import Priors

SHAPE = {"features": FEATURES, "units": UNITS, "network": 15, "deficit": 23}

# The budget. More words add time and no accuracy.
BUDGET = cython.declare(cython.Py_ssize_t, 3000)  # characters, in all readings together
SPREAD_WORDS = cython.declare(cython.int, 28)
SPREAD_BYTES = cython.declare(cython.Py_ssize_t, 320)
STRETCHES = cython.declare(cython.int, 16)
WORDS_A_VALUE = cython.declare(cython.int, 3)
# Bytes of a word, around the one that it is read for.
BEFORE = cython.declare(cython.Py_ssize_t, 10)
AFTER = cython.declare(cython.Py_ssize_t, 14)
CONTEXT = cython.declare(cython.Py_ssize_t, 3)  # ASCII beyond it, which the model still sees

# The beam, in nats. One unlikely word cannot put a candidate out.
RIVAL = cython.declare(cython.float, 10)  # behind the network's best, to be let in
MOST_FOR_WORD = cython.declare(cython.float, 14)
BEAM = cython.declare(cython.float, 32)
FAULT = cython.declare(cython.float, FAULT_COST)
FLOOR = cython.declare(cython.float, -24)  # of a log-probability
WORTH_A_SPREAD = cython.declare(
    cython.double, 0.02
)  # odds of another encoding that call for a wide read
MOST_RIVALS = cython.declare(cython.int, 5)

# For "none of these", in nats.
NEW_LETTER = cython.declare(cython.float, 7.5)  # to say that a letter comes for the first time
USUAL_PAIR = cython.declare(cython.float, 4.5)  # a character and the next, beyond their frequency
IDEOGRAPHS = cython.declare(cython.float, 7)  # what two of them cost on top of that
MOST_FOR_PAIR = cython.declare(
    cython.float, 19.5
)  # one unlikely character is no sign of another table
IN_ITS_LANGUAGE = 2.0  # log-odds for a rare encoding that was made for the hinted language

MIX = cython.declare(cython.ulonglong, 0x100000001B3)
_hidden = cython.declare(
    cython.p_const_float, cython.cast(cython.p_const_float, address_of(model.FITTED["hidden"]))
)
_output = cython.declare(
    cython.p_const_float, cython.cast(cython.p_const_float, address_of(model.FITTED["output"]))
)
_TABLES = [BY_NAME[name] for name in RARE_ENCODINGS if name not in EXTENSIONS]
_EXTENSIONS = {base: BY_NAME[name] for name, base in EXTENSIONS.items()}


def _probability(reading: tuple[Plan, float]) -> float:
    return reading[1]


def score(features: cython.p_float) -> cython.float:
    """One hidden layer, and beside it a weight for each feature, which holds beyond the samples."""
    units = cython.declare("float[UNITS]")
    layer(_hidden, features, FEATURES, units, UNITS, False)
    total: cython.float = 0
    i: cython.Py_ssize_t
    for i in range(UNITS):
        total += max(units[i], 0) * _output[i]
    for i in range(FEATURES):
        total += features[i] * _output[UNITS + i]
    return total


def damped(cost: cython.float) -> cython.float:
    """On text unlike its own, the character model errs by the whole passage."""
    return log1pf(cost / 8)


class Hypothesis:
    """One reading. Without a `reader` it is not text in one encoding that can be cut in words."""

    def __init__(self, plan: Plan, reader: ByteReader | None) -> None:
        self.plan, self.reader = plan, reader


class Rescorer:
    """The candidates for one input, and what the words have shown of them."""

    def __init__(
        self, data: bytes, ranking: Ranking, priors: Priors | None, is_open: bool, gap: int | None
    ) -> None:
        """`is_open`: any encoding may be right, or none. `gap`: where the network's best fails."""
        self.source, self.size, self.ranking, self.priors = data, len(data), ranking, priors
        self.data = cython.cast(cython.p_const_uchar, data)
        self.is_open, self.budget = is_open, BUDGET
        self.candidates: list[Hypothesis] = []
        leader = model.PLANS[ranking.best].charset
        self.is_ebcdic = bool(leader and leader.is_ebcdic) or (is_open and _is_ebcdic(data))
        self.list_values()
        self.enter_common()
        for charset in priors.named if priors is not None and priors.rare else ():
            self.enter_rare(charset, True)
        if gap is not None and leader is not None:
            self.enter_rare(_EXTENSIONS[leader.name], False)
            self.read(gap)
        for charset in _TABLES if is_open else model.twins_of(ranking.best):
            if charset.is_ebcdic == self.is_ebcdic:
                self.enter_rare(charset, False)
        if is_open or ranking.other > WORTH_A_SPREAD:
            self.read_spread()
        self.read_disputed()

    def list_values(self) -> cython.int:
        """In EBCDIC those below 128 count too."""
        found = cython.declare(ScanResult)
        self.present = self.ranking.present
        if self.is_ebcdic:
            find_values(self.data, self.size, cython.address(found))
            self.present = found.values
        value: cython.int
        for value in range(0x41 if self.is_ebcdic else 0x80, 0x100):
            self.values[self.value_count] = value
            self.value_count += self.present.words[value >> 6] >> (value & 63) & 1
        return 0

    def enter_common(self) -> cython.int:
        """The network's best readings; if the choice is open, all that have a table."""
        ranking: Ranking = self.ranking
        bare: Ranking = Ranking.__new__(Ranking)  # without labels and hints
        odds: cython.p_const_float = cython.NULL
        if self.priors is not None:
            odds = odds_in(self.priors.odds)
        preferred = () if self.priors is None else self.priors.preferred
        classes: cython.int = ranking.ranker.rules.classes
        allowed: cython.ulonglong = 0
        i: cython.int
        for i in range(MAX_CLASSES):
            bare.scores[i] = ranking.scores[i] - (odds[i] if odds else 0)
            allowed |= cython.cast(cython.ulonglong, ranking.scores[i] > -1e5) << i
        self.total = bare.score_of(allowed)
        self.other = max(bare.score_of(allowed >> classes << classes) - self.total, FLOOR)
        best: cython.float = ranking.scores[ranking.leader]
        taken: cython.ulonglong = ~allowed
        i = ranking.leader if allowed >> ranking.leader & 1 else -1
        while i >= 0:
            is_near: cython.bint = (
                ranking.scores[i] > best - RIVAL and len(self.candidates) < MOST_RIVALS
            )
            if not (is_near or self.is_open):
                break
            members: cython.ulonglong = ranking.reading_of(i)
            taken |= members
            plan = model.plan_for(
                ranking.name_of(members, ranking.share_of(members)), members, preferred
            )
            charset = plan.charset
            if is_near or (charset and charset.is_code_page and self.can_read(charset)):
                reader = reader_of(charset) if charset and self.can_read(charset) else None
                new: Hypothesis = Hypothesis(plan, reader)
                new.members, new.is_kept = members, not self.candidates
                new.network = max(bare.score_of(members & allowed) - self.total, FLOOR)
                new.label = ranking.score_of(members) - bare.score_of(members & allowed)
                self.candidates.append(new)
            i = highest(ranking.scores, classes, taken)
        return 0

    def can_read(self, charset: Charset) -> bool:
        """Are the words of the input words in this encoding too?"""
        if self.is_ebcdic:
            return charset.is_ebcdic
        return charset.is_legacy or (charset.is_utf8 and find_fault(self.source) == self.size)

    def enter_rare(self, charset: Charset, is_named: cython.bint) -> cython.int:
        """Of encodings that give the same text, a named one gives the name, else the first."""
        priors = self.priors
        if priors is not None and priors.allowed is not None and charset not in priors.allowed:
            return 0
        reader: ByteReader = reader_of(charset)
        candidate: Hypothesis | None = self.alike(reader)
        if candidate is None and is_named and not reader.has_table:
            candidate = self.decoding_alike(charset)
        if candidate is None:
            candidate = Hypothesis(PLAIN[charset], reader)
            candidate.network = FLOOR
            candidate.handicap = 0 if self.is_open else BEAM / 3
            candidate.is_kept = charset.name in EXTENSIONS  # its characters are rare by nature
            self.candidates.append(candidate)
        if is_named and not candidate.is_named:
            candidate.plan, candidate.is_named, candidate.is_kept = PLAIN[charset], True, True
        if not candidate.members:
            prior, languages = RARE_ENCODINGS.get(charset.name, (1, ""))
            candidate.prior += prior
            if priors is not None and not priors.languages.isdisjoint(languages.split()):
                candidate.label = IN_ITS_LANGUAGE
        return 0

    def alike(self, reader: ByteReader) -> Hypothesis | None:
        each: Hypothesis
        for each in self.candidates:
            if each.reader is not None and not self.differences(each.reader, reader, 1):
                return each
        return None

    def decoding_alike(self, charset: Charset) -> Hypothesis | None:
        """As `alike`, for an encoding of several bytes: only decoding can tell."""
        text = decode(self.source, charset)
        for each in self.candidates[:MOST_RIVALS]:
            if each.plan.charset and decode(self.source, each.plan.charset) == text:
                return each
        return None

    def differences(self, one: ByteReader, other: ByteReader, most: cython.int) -> cython.int:
        """How many of the input's byte values two encodings read differently."""
        if one is other:
            return 0
        if not (one.has_table and other.has_table):
            return max(self.value_count, 1)
        count: cython.int = 0
        i: cython.Py_ssize_t
        for i in range(self.value_count):
            count += one.codes[self.values[i]] != other.codes[self.values[i]]
            if count == most:
                break
        return count

    def is_disputed(self, value: cython.int) -> cython.bint:
        first: ByteReader | None = None
        each: Hypothesis
        for each in self.candidates:
            if each.reader is None:
                continue
            if first is None:
                first = each.reader
            elif not first.has_table or first.codes[value] != each.reader.codes[value]:
                return True
        return False

    def is_over(self) -> cython.bint:
        return bool(self.budget <= 0 or self.word_count == MOST_WORDS)

    def read_spread(self) -> cython.int:
        """Words from all through the input, to tell whether the text as a whole is sound."""
        cursors = cython.declare("Py_ssize_t[16]")
        stretches: cython.int = STRETCHES if self.size > SPREAD_BYTES else 1
        i: cython.int
        for i in range(stretches):
            cursors[i] = self.size * i // stretches
        for i in range(3 * SPREAD_WORDS):
            if self.is_over() or self.word_count == SPREAD_WORDS or self.characters > SPREAD_BYTES:
                break
            stretch: cython.int = 7 * i % stretches
            end: cython.Py_ssize_t = self.size * (stretch + 1) // stretches
            at: cython.Py_ssize_t = cursors[stretch]
            while self.is_ebcdic and at < end and self.data[at] <= 0x40:
                at += 1
            at = at if self.is_ebcdic else next_high(self.data, at, end)
            cursors[stretch] = self.read(at) if at < end else end
        self.spread_count = self.word_count
        self.budget = max(self.budget, BUDGET // 4)
        return 0

    def read_disputed(self) -> cython.int:
        """A word for each byte value that the candidates read differently, then a second one…"""
        cursors = cython.declare("Py_ssize_t[256]")
        memset(cursors, 0, cython.sizeof(cursors))
        turn: cython.int
        i: cython.int
        for turn in range(2 * WORDS_A_VALUE):
            for i in range(self.value_count):
                value: cython.int = self.values[i]
                at: cython.Py_ssize_t = cursors[value]
                if self.is_over():
                    return 0
                if at >= self.size or self.readings[value] > min(turn, WORDS_A_VALUE - 1):
                    continue
                if self.is_disputed(value):
                    found = cython.cast(
                        cython.p_const_uchar, memchr(self.data + at, value, self.size - at)
                    )
                    cursors[value] = self.read(found - self.data) if found else self.size
        return 0

    def word_at(self, at: cython.Py_ssize_t) -> WordSpan:
        data: cython.p_const_uchar = self.data
        space: cython.uchar = 0x40 if self.is_ebcdic else 0x20
        word: WordSpan = WordSpan(at, at + 1, 0)
        while word.start > max(at - BEFORE, 0) and data[word.start - 1] > space:
            word.start -= 1
        while word.end < min(at + AFTER, self.size) and data[word.end] > space:
            word.end += 1
        if not self.is_ebcdic:  # no character is cut
            if word.start and data[word.start - 1] >= 0x80 and data[word.start] >= 0x80:
                word.start = max(
                    character_start(data, word.start, self.size), word.start - 2 * AFTER
                )
            if word.end < self.size and data[word.end - 1] >= 0x80 and data[word.end] > space:
                cut: cython.Py_ssize_t = character_start(data, word.end - 1, self.size)
                word.end += (word.end - cut) & 1
        i: cython.Py_ssize_t
        for i in range(word.start, word.end):
            if data[i] > 0x40:
                word.key = (word.key ^ data[i]) * MIX
        return word

    def read(self, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Charge each candidate for the word at a place, if that is new. Gives its end."""
        word: WordSpan = self.word_at(at)
        end: cython.Py_ssize_t = word.end
        i: cython.Py_ssize_t
        for i in range(self.word_count):
            if self.words[i].key == word.key:
                return end
        for i in range(word.start, word.end):
            self.readings[self.data[i]] = min(self.readings[self.data[i]] + 1, WORDS_A_VALUE)
        self.characters += word.end - word.start
        if word.end - word.start <= CONTEXT < word.start and not self.is_ebcdic:
            # Alone, a short word would have to pay for its script.
            before: cython.Py_ssize_t = word.start - 2
            if self.data[before + 1] == 0x20 and self.data[before] >= 0x80:
                word.start = self.word_at(before).start
        for _step in range(0 if self.is_ebcdic else CONTEXT):
            word.start -= word.start > 0 and 0x20 <= self.data[word.start - 1] < 0x80
            word.end += word.end < self.size and 0x20 <= self.data[word.end] < 0x80
        self.words[self.word_count] = word
        self.word_count += 1
        costs = cython.declare(Costs)
        text = cython.declare(CodePoints)
        least: cython.float = 1e30
        each: Hypothesis
        earlier: Hypothesis
        for each in self.candidates:
            if each.reader is None:
                continue
            skip: cython.int = word.start == 0 and each.plan.starts_cut
            each.reader.read(
                self.data + word.start + skip,
                word.end - word.start - skip,
                cython.address(each.text),
            )
            for earlier in self.candidates:
                if earlier is each:
                    text = each.text
                    each.price = price_text(cython.address(text), True, costs)
                    self.budget -= text.count
                    break
                if same_text(cython.address(earlier.text), cython.address(each.text)):
                    each.price = earlier.price
                    break
            least = min(least, _in_beam(each.price))
        for each in self.candidates:
            if each.reader is not None:
                each.total.strict += each.price.strict
                each.total.lenient += each.price.lenient
                each.total.faults += each.price.faults
                each.deficit += min(_in_beam(each.price) - least, MOST_FOR_WORD)
        self.prune()
        return end

    def prune(self) -> cython.int:
        least: cython.float = 1e30
        each: Hypothesis
        for each in self.candidates:
            if each.reader is not None:
                least = min(least, each.deficit)
        i: cython.Py_ssize_t
        for i in range(len(self.candidates) - 1, -1, -1):
            each = self.candidates[i]
            if not each.is_kept and each.deficit + each.handicap > least + BEAM:
                del self.candidates[i]
        return 0

    def misfit(
        self, reader: ByteReader, is_common: cython.bint, letters: cython.p_int
    ) -> cython.float:
        """What it saves to take a reading's characters for letters of an unknown table.

        A wrong letter also spoils the one after it. Only a common encoding is excused for ornament.
        """
        excess = cython.declare("float[256]")
        counts = cython.declare("int[256]")
        contexts = cython.declare("unsigned long long[64]")
        memset(excess, 0, cython.sizeof(excess))
        memset(counts, 0, cython.sizeof(counts))
        memset(contexts, 0, cython.sizeof(contexts))
        costs = cython.declare(Costs)
        text = cython.declare(CodePoints)
        word: cython.int
        i: cython.Py_ssize_t
        for word in range(self.spread_count):
            start: cython.Py_ssize_t = self.words[word].start
            reader.read(self.data + start, self.words[word].end - start, cython.address(text))
            for i in range(text.count):  # editors put any of these for an apostrophe
                if text.codes[i] in (0xB4, 0x2018, 0x2019, 0x201C, 0x201D, 0x201E):
                    text.codes[i] = 0x27
            price_text(cython.address(text), True, costs)
            for i in range(text.count):
                code: cython.uint = text.codes[i]
                if code < 0x80 and not (self.is_ebcdic and _is_sign(code)):
                    continue
                # A character counts once between the same two: a name may well recur.
                key: cython.ulonglong = (text.codes[i - 1] if i else 0) * MIX ^ code
                key = (
                    key * MIX ^ (text.codes[i + 1] if i + 1 < text.count else 0)
                ) * MIX * MIX >> 52
                if contexts[key >> 6] >> (key & 63) & 1:
                    continue
                contexts[key >> 6] |= cython.cast(cython.ulonglong, 1) << (key & 63)
                pair: cython.float = costs[i].strict + costs[i + 1].strict
                if is_common:
                    pair = costs[i].lenient + costs[i + 1].lenient
                pair = (
                    MOST_FOR_PAIR
                    if code == 0xFFFD
                    else pair - IDEOGRAPHS * (0x3400 <= code < 0xD800)
                )
                slot: cython.int = (code ^ code >> 8) * 167 & 0xFF
                excess[slot] += min(pair, MOST_FOR_PAIR) - USUAL_PAIR
                counts[slot] += 1
        gain: cython.float = 0
        for i in range(256):
            if counts[i]:
                again: cython.float = logf(
                    max(self.characters, 2 * counts[i]) / cython.cast(cython.float, counts[i])
                )
                gain += max(excess[i] - NEW_LETTER - (counts[i] - 1) * again, 0)
                letters[0] += 1
        return gain

    def describe(self, rows: cython.p_float) -> cython.void:
        """FEATURES numbers for each candidate, and then for "none of these"."""
        count: cython.Py_ssize_t = len(self.candidates)
        memset(rows, 0, 4 * FEATURES * (count + 1))
        if not count:
            return
        first: Hypothesis = self.candidates[0]
        cheapest: Hypothesis = first
        least: TextCost = TextCost(1e30, 1e30, 0)
        deficit: cython.float = 1e30
        each: Hypothesis
        for each in self.candidates:
            if each.reader is not None:
                if cheapest.reader is None or _in_beam(each.total) < _in_beam(cheapest.total):
                    cheapest = each
                least.strict = min(least.strict, each.total.strict)
                least.lenient = min(least.lenient, each.total.lenient)
                deficit = min(deficit, each.deficit)
        letters: cython.int = 0
        gain: cython.float = 0
        if cheapest.reader is not None:
            gain = self.misfit(cheapest.reader, cheapest.members != 0, cython.address(letters))
        i: cython.Py_ssize_t
        for i in range(count + 1):
            row: cython.p_float = rows + i * FEATURES
            each = self.candidates[i] if i < count else cheapest
            # Of the input.
            row[0] = logf(min(self.size + 1, 4096)) / 4
            row[1] = log1pf(self.word_count) / 2
            row[2] = log1pf(self.value_count) / 2
            row[3] = self.is_open
            row[4] = self.is_ebcdic
            row[5] = self.other / 8
            row[6] = log1pf(gain) / 2
            row[7] = log1pf(letters) / 2
            row[8] = log1pf(gain / (letters + 1))
            row[9] = cheapest.members != 0
            row[10] = cheapest.network / 8
            row[11] = self.priors is not None and bool(self.priors.rare)
            # Of the candidate; for "none of these", of the reading that it improves on.
            row[12] = i == count
            row[13] = i < count and each.members != 0
            row[14] = i < count and each.is_named
            row[15] = self.other / 8 if i == count or not each.members else each.network / 8
            row[16] = expf(8 * row[15])
            row[17] = logf(each.prior) if i < count and each.prior else 0
            row[18] = each.reader is None
            if each.reader is None:
                continue
            row[19] = not each.reader.has_table
            row[20] = not each.members and each.reader.charset.name in EXTENSIONS
            row[21] = damped(each.total.strict - least.strict)
            row[22] = damped(each.total.lenient - least.lenient)
            row[23] = damped(each.deficit - deficit)
            row[24] = log1pf(each.total.faults)
            row[25] = min(each.total.lenient / (self.characters + 2 * self.word_count + 1), 8) / 4
            if first.reader is not None:
                different: cython.int = self.differences(each.reader, first.reader, 256)
                row[26] = log1pf(different) / 2
                row[27] = different / (self.value_count + 0.5)

    def odds(self) -> Odds:
        count: cython.Py_ssize_t = len(self.candidates)
        rows = cython.declare("float[MOST_CANDIDATES * FEATURES]")
        scores = cython.declare("float[MOST_CANDIDATES]")
        self.describe(rows)
        best: cython.float = -1e30
        i: cython.Py_ssize_t
        for i in range(count + 1):
            scores[i] = score(rows + i * FEATURES)
            scores[i] += cython.cast(Hypothesis, self.candidates[i]).label if i < count else 0
            best = max(best, scores[i])
        total: cython.double = 0
        for i in range(count + 1):
            scores[i] = expf(scores[i] - best)
            total += scores[i]
        readings = [(self.candidates[i].plan, scores[i] / total) for i in range(count)]
        readings.sort(key=_probability, reverse=True)
        return Odds(tuple(readings), scores[count] / total)

    def features(self) -> bytes:
        """What `describe` gives, for training."""
        rows = cython.declare("float[MOST_CANDIDATES * FEATURES]")
        self.describe(rows)
        start = cython.cast(cython.p_const_uchar, rows)
        return start[: 4 * FEATURES * (len(self.candidates) + 1)]


def _in_beam(price: TextCost) -> cython.float:
    return (price.strict + price.lenient) / 2 + FAULT * price.faults


def _is_sign(code: cython.uint) -> cython.bint:
    return not (0x61 <= code | 0x20 <= 0x7A or 0x30 <= code <= 0x39)


def _is_ebcdic(data: bytes) -> bool:
    """By its spaces."""
    head = data[:1024]
    return head.count(b"@") > max(2 * head.count(b" "), len(head) // 32)
