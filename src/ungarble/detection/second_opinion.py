"""The character model's opinion, where the network suspects an encoding without a class.

A few words are read in each of the network's best encodings and in each rare one, and every
reading is charged for how unlikely it is as text. They compete with "none of these": the best
reading again, but with each character that keeps turning up out of place taken for a letter of a
table that we lack, and charged only by how often it occurs.

Each hypothesis scores a weighted sum of its `evidence`, with weights that are fitted in
training/opinion_weights.py. Differences in cost are damped, since on text unlike its own the
character model errs by the whole passage.
"""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from functools import cache
from math import exp, log, log1p
from typing import TYPE_CHECKING, NamedTuple

from ungarble.charsets import decoding
from ungarble.charsets.registry import BY_NAME, CHARSETS, Charset
from ungarble.detection.plans import PLAIN, Plan
from ungarble.detection.rare_encodings import EXTENSIONS, RARE_ENCODINGS
from ungarble.kernel import model_file
from ungarble.kernel.scans import find_boundary, find_high, high_bytes
from ungarble.language.plausibility import CHARACTER_MODEL

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from ungarble.detection.priors import Priors

    Readings = list[tuple[Plan, float]]

# In bytes. More words add time and no accuracy.
USUAL, TELLING, GLANCE, LONGEST_WORD = 360, 200, 40, 32
WHOLE, WINDOW, WINDOWS = 1024, 32, 16  # longer input is searched for words in windows only
MOST_CHALLENGERS = 3  # readings that are costed on the whole sample
# In nats.
HOPELESS = 30.0  # behind the best reading of the first words
FAULT = 24.0  # on top of what the character model charges for U+FFFD
BINARY_BYTE = log(256)
NEW_LETTER = 7.5  # to say that a letter of an unknown table comes for the first time, and which
USUAL_PAIR = 4.5  # what a character and the next may cost beyond their frequency, in sound text
BY_CHANCE = 0.8  # what sound text gains for each of its letters
IDEOGRAPHS = 7.0  # what two of them may cost on top of that
MOST_FOR_PAIR = 19.5  # a single odd character is no sign of another table
SOUND = 4.0  # a reading that an unknown table improves by less needs no challenger
SENSELESS = 3.0  # a gain of so much a letter
REVERSED = 3.0  # Hebrew and Arabic were also stored in the order in which they are shown
DAMPING = 15.0  # a difference in cost counts in full up to about here
# The network learnt "other" from made-up tables, so it is not believed without limit.
OTHER_RANGE = (-8.0, 5.0)
OPEN = 0.15  # from these odds of another encoding on, the rare ones are always tried
LOST = 4.0  # at these odds of another encoding, its order among the common ones means little
UNRANKED = log(1e-3)
# Nobody names a rare encoding by default, so its label outweighs how rare it is.
LABELLED, LABEL_SLOPE = 6.0, 0.5  # a few words can be cheaper in another reading by chance
# Where nothing fits, it may yet be the labelled or the network's reading, of a kind of text that no
# model has seen, unless another reading is many nats cheaper.
ODD_TEXT, ODD_TEXT_REACH = 0.3, 40.0
EXTENDED = 4.0  # damage seldom leaves a whole input valid in an extension of its encoding
IN_ITS_LANGUAGE = 2.0

_ASCII = bytes(range(0x80))
_AROUND_WORDS = bytes(range(0x40))  # digits and punctuation
# Editors put any of these for an apostrophe or an abbreviation's mark, also inside a word.
_PLAIN_QUOTES = str.maketrans("‘’´“”„", "'''\"\"\"")
_EBCDIC_SPACE = b"@"
_REPEATS = re.compile(rb"(..)\1\1+", re.DOTALL)
_JOINED_WORD = re.compile("[\ufb50-\ufefc]+")
_RIGHT_TO_LEFT = re.compile("[\u05d0-\u05ea\ufb50-\ufefc]{2}")


class Candidate(NamedTuple):
    """One reading of the sample."""

    plan: Plan
    log_prior: float
    has_class: bool
    is_labelled: bool
    text: str = ""
    cost: float = 0


class Opinion(NamedTuple):
    readings: tuple[tuple[Plan, float], ...]
    """With their probabilities, best first."""
    unknown: float
    """The probability that none of them is right."""


def opinion_on(
    data: bytes, common: Readings, other: float, gap: int | None, priors: Priors | None
) -> Opinion:
    """`other` is the odds against the network's `common` readings; `gap`, where they fail."""
    found = candidates(data, common, other, gap, priors)
    if not found:
        return Opinion((), 1.0)
    weights = _fitted_weights()
    scores = [
        sum(weights[name] * value for name, value in terms.items())
        for terms in evidence(found, other)
    ]
    best = max(scores)
    shares = [exp(score - best) for score in scores]
    total = sum(shares)
    *shares, unknown = (share / total for share in shares)
    expected = next((at for at, each in enumerate(found) if each.is_labelled), 0)
    if found[expected].has_class or found[expected].is_labelled:
        behind = found[expected].cost - min(each.cost for each in found)
        odd = unknown * ODD_TEXT * exp(-behind / ODD_TEXT_REACH)
        shares[expected], unknown = shares[expected] + odd, unknown - odd
    readings = zip((each.plan for each in found), shares, strict=True)
    return Opinion(tuple(sorted(readings, key=lambda reading: -reading[1])), unknown)


def evidence(found: list[Candidate], other: float) -> list[dict[str, float]]:
    """The terms of each reading's score, and last those of "none of these"."""
    suspicion = min(max(log(other or 1e-9), OTHER_RANGE[0]), OTHER_RANGE[1])
    cheapest = min(found, key=lambda each: each.cost)
    gain, letters = _gain_if_unknown(cheapest)
    misfit = {"gain": log1p(gain), "letters": log1p(letters)}
    sense = exp(-gain / (SENSELESS * (letters + 1)))  # to trail nonsense means nothing
    # In EBCDIC there are no pictures to mislead the character model, and the network knows less.
    family = "ebcdic-" if cheapest.plan.charset and cheapest.plan.charset.is_ebcdic else ""
    listed = []
    for each in found:
        behind = _damped(each.cost - cheapest.cost)
        if each.is_labelled:  # which outweighs how rare it is, and the network's doubt
            terms = {"log-odds": LABELLED + max(suspicion, 0) - LABEL_SLOPE * behind}
        elif each.has_class:
            terms = _prefixed(f"{family}common", {"probability": each.log_prior, "behind": behind})
            terms["common/behind-sense"] = behind * sense
        elif each.plan.charset and each.plan.charset.name in EXTENSIONS:
            terms = {"log-odds": EXTENDED - LABEL_SLOPE * behind}
        else:
            terms = {"bias": 1, "suspicion": suspicion, "behind": behind} | misfit
            terms = _prefixed(f"{family}rare", terms) | {"log-odds": each.log_prior}
        listed.append(terms)
    side = "unknown-beside-common" if cheapest.has_class else "unknown-beside-rare"
    unknown = _prefixed(side, {"bias": 1, "suspicion": suspicion} | misfit)
    return [*listed, unknown | {f"{family}unknown/bias": 1}]


def _prefixed(prefix: str, terms: dict[str, float]) -> dict[str, float]:
    return {f"{prefix}/{name}": value for name, value in terms.items()}


def _damped(cost: float) -> float:
    return DAMPING * log1p(cost / DAMPING)


def candidates(
    data: bytes, common: Readings, other: float, gap: int | None, priors: Priors | None
) -> list[Candidate]:
    """Each distinct reading that has a chance."""
    # The network has weighed these labels already, but not against that of a rare encoding.
    labelled = priors.named if priors and priors.rare else ()
    known = [Candidate(plan, log(share), True, plan.charset in labelled) for plan, share in common]
    leader = common[0][0].charset if common else None
    is_ebcdic = bool(leader and leader.is_ebcdic) or _looks_like_ebcdic(data)
    # Units of UTF-16 cannot be cut at spaces.
    sample = data[:USUAL] if leader and leader.is_wide else _sample(data, is_ebcdic, gap)
    readings = _costed(sample, known, {})
    is_open = other > OPEN or is_ebcdic or gap is not None or not common or bool(labelled)
    leading = next(iter(readings.values()), None)
    if is_open or (leading and _gain_if_unknown(leading)[0] > SOUND):
        _costed(sample, _challengers(sample, is_ebcdic, known, other > LOST, gap, priors), readings)
    return list(readings.values())


def _costed(
    sample: bytes, more: list[Candidate], readings: dict[str, Candidate]
) -> dict[str, Candidate]:
    """Add to `readings`, which has one candidate for each text."""
    for each in more:
        charset = each.plan.charset
        text = _text(sample, charset) if charset else ""
        if text in readings:
            readings[text] = _pooled(readings[text], each)
        else:
            cost = _cost(text) if charset else BINARY_BYTE * len(sample)
            readings[text] = each._replace(text=text, cost=cost)
    return readings


def _looks_like_ebcdic(data: bytes) -> bool:
    head = data[:WHOLE]
    return head.count(_EBCDIC_SPACE) > max(2 * head.count(b" "), len(head) // 32)


def _challengers(
    sample: bytes,
    is_ebcdic: bool,
    known: list[Candidate],
    is_lost: bool,
    gap: int | None,
    priors: Priors | None,
) -> list[Candidate]:
    """The rare encodings that were named, and the encodings that read the first words best."""
    named = priors.rare if priors else ()
    ranked = {each.plan.charset.name for each in known if each.plan.charset}
    extended = ("", *ranked) if gap is not None else ("",)
    allowed = priors.allowed if priors else None
    glance = sample[: find_boundary(sample, GLANCE)]
    texts = {
        charset: _text(glance, charset)
        for charset in _unranked(is_ebcdic, is_lost)
        if charset not in named and charset.name not in ranked
        if EXTENSIONS.get(charset.name, "") in extended and (allowed is None or charset in allowed)
    }
    # Encodings that read these words alike may differ further on, so they stay together.
    costs = {text: _cost(text) for text in set(texts.values())}
    ordered = sorted(costs, key=lambda text: (costs[text], text))
    best = [text for text in ordered if costs[text] < costs[ordered[0]] + HOPELESS]
    chosen = [
        each for each, text in texts.items() if text in best[: MOST_CHALLENGERS * (1 + is_ebcdic)]
    ]
    return [
        Candidate(PLAIN[each], _log_prior(each, priors), not each.is_rare, each in named)
        for each in (*named, *chosen)
    ]


@cache
def _unranked(is_ebcdic: bool, with_common: bool) -> list[Charset]:
    common = [each for each in CHARSETS if with_common and (each.is_legacy or each.is_ebcdic)]
    charsets = (*common, *map(BY_NAME.__getitem__, RARE_ENCODINGS))
    return [charset for charset in charsets if charset.is_ebcdic == is_ebcdic]


def _log_prior(charset: Charset, priors: Priors | None) -> float:
    if not charset.is_rare:
        return UNRANKED
    prior, languages = RARE_ENCODINGS.get(charset.name, (1, ""))
    is_hinted = priors is not None and not priors.languages.isdisjoint(languages.split())
    return log(prior) + IN_ITS_LANGUAGE * is_hinted


def _pooled(first: Candidate, second: Candidate) -> Candidate:
    """Of two encodings that give the same text, the labelled one names it, else the first."""
    if second.is_labelled and not first.is_labelled:
        return first._replace(plan=second.plan, is_labelled=True)
    if first.has_class != second.has_class:
        return first
    return first._replace(log_prior=log(exp(first.log_prior) + exp(second.log_prior)))


def _sample(data: bytes, is_ebcdic: bool, gap: int | None) -> bytes:
    """Distinct words from all through the input; then a line of those with other byte values.

    The rarest bytes tell near twins apart, but say nothing of whether the text as a whole is sound.
    """
    space = _EBCDIC_SPACE if is_ebcdic else b" "
    spread = (
        [find_high(data, len(data) * part // WINDOWS) for part in range(WINDOWS)]
        if len(data) > WHOLE
        else []
    )
    words = _words(_windows(data, spread, space) if spread else data, is_ebcdic)
    usual = _at_most(
        USUAL, space.join({word.strip(_AROUND_WORDS): word for word in words}.values()), space
    )
    unseen = (
        set(data if len(data) <= WHOLE else _values_in(data, is_ebcdic))
        - set(usual)
        - set(b"" if is_ebcdic else _ASCII)
    )
    telling = []
    for place in [*([] if gap is None else [gap]), *sorted(map(data.find, unseen), reverse=True)]:
        if data[place] in unseen or place == gap:
            telling.append(_word_at(data, place, space))
            unseen.difference_update(telling[-1])
    if not telling:
        return usual
    return usual + (b"\x25" if is_ebcdic else b"\n") + _at_most(TELLING, space.join(telling), space)


def _at_most(size: int, words: bytes, space: bytes) -> bytes:
    return words if len(words) <= size else words[: max(words.rfind(space, 0, size), 0)]


def _values_in(data: bytes, is_ebcdic: bool) -> list[int]:
    high = high_bytes(data)
    low = [byte for byte in range(0x41, 0x80) if is_ebcdic and byte in data]
    return low + [0x80 + bit for bit in range(0x80) if high >> bit & 1]


def _windows(data: bytes, places: list[int], space: bytes) -> bytes:
    """A few whole words at each place."""
    windows = []
    for place in dict.fromkeys(places):
        window = data[_word_start(data, place, space) : find_boundary(data, place + WINDOW)]
        windows.append(window[: window.rfind(space, WINDOW // 2) + 1 or None])
    return space.join(windows)


def _word_start(data: bytes, place: int, space: bytes) -> int:
    earliest = max(place - LONGEST_WORD // 2, 0)
    after_space = max(data.rfind(space, earliest, place), data.rfind(b"\n", earliest, place)) + 1
    return after_space or find_boundary(data, earliest)


def _word_at(data: bytes, place: int, space: bytes) -> bytes:
    end = max(find_boundary(data, place + LONGEST_WORD // 3), place + 1)
    rest = data[place:end].partition(space)[0].partition(b"\n")[0]
    return data[_word_start(data, place, space) : place] + rest


def _words(data: bytes, is_ebcdic: bool) -> Iterator[bytes]:
    data = _REPEATS.sub(rb"\1\1", data)
    for word in data.split(_EBCDIC_SPACE if is_ebcdic else None):
        end = 0
        while (first := find_high(word, end) if end or not is_ebcdic else 0) < len(word):
            start = max(find_boundary(word, first - LONGEST_WORD // 3), end)
            end = max(find_boundary(word, start + LONGEST_WORD), first + 2)
            yield word[start:end]


def _text(sample: bytes, charset: Charset) -> str:
    text = decoding.decode(sample, charset)
    return _JOINED_WORD.sub(_in_plain_letters, text) if charset.is_rare else text


def _in_plain_letters(word: re.Match[str]) -> str:
    """An Arabic word in joined forms, as the character model knows it, if it is shaped as one."""
    is_open = unicodedata.decomposition(word[0][-1]).startswith(("<initial>", "<medial>"))
    return word[0] if is_open else unicodedata.normalize("NFKC", word[0])


def _costs(text: str, is_strict: bool = False) -> Sequence[float]:
    """For each character, and for the end."""
    costs = _costs_as_written(text, is_strict)
    if _RIGHT_TO_LEFT.search(text):
        backwards = _costs_as_written(text[::-1], is_strict)
        if sum(backwards) + REVERSED < sum(costs):
            return [*backwards[-2::-1], backwards[-1] + REVERSED]
    return costs


def _costs_as_written(text: str, is_strict: bool) -> Sequence[float]:
    pairs = memoryview(CHARACTER_MODEL.costs(text.encode("utf-32-le", "replace"), True)).cast("f")
    return pairs[not is_strict :: 2]


def _cost(text: str) -> float:
    return sum(_costs(text)) + FAULT * text.count("\ufffd")


def _gain_if_unknown(reading: Candidate) -> tuple[float, int]:
    """What it saves to take characters for letters of an unknown table, and how many there are.

    A wrong letter also spoils the one after it. Only a common encoding is excused for ornament.
    """
    text, charset = reading.text.rpartition("\n")[0] or reading.text, reading.plan.charset
    text = text.translate(_PLAIN_QUOTES)
    is_ebcdic = charset is not None and charset.is_ebcdic
    costs = _costs(text, is_strict=not reading.has_class)
    # A character counts once between the same two: a name is no odder for being in every row.
    padded = f" {text}"
    pairs = {
        padded[at : at + 3]: costs[at] + costs[at + 1]
        for at, char in enumerate(text)
        if char > "\x7f" or (is_ebcdic and not char.isalnum())
    }
    counts = Counter(text)
    excess: dict[str, float] = {}
    for context, cost in pairs.items():
        char = context[1]
        cost = MOST_FOR_PAIR if char == "\ufffd" else cost - IDEOGRAPHS * _is_ideographic(char)
        if_unknown = log(len(text) / counts[char]) if char in excess else NEW_LETTER
        excess[char] = excess.get(char, 0) + min(cost, MOST_FOR_PAIR) - USUAL_PAIR - if_unknown
    gain = sum(gain for gain in excess.values() if gain > 0)
    return max(gain - BY_CHANCE * len(excess), 0), len(excess)


def _is_ideographic(char: str) -> bool:
    return "\u3400" <= char < "\ud800"


@cache
def _fitted_weights() -> dict[str, float]:
    return model_file.weights(model_file.read("detection/opinion.bin")["weights"]) | {"log-odds": 1}
