"""Code pages that differ in only a few of an input's letters.

The network pools all that it sees, so a few Ukrainian words in cp1125 are lost among Russian ones
that cp866 reads alike. Here the character model reads just the words with such a letter.
"""

from __future__ import annotations

from functools import cache
from itertools import islice
from math import exp

from ungarble.charsets.decoding import byte_table
from ungarble.charsets.registry import BY_NAME, Charset
from ungarble.detection.model import PLANS, SLOTS
from ungarble.detection.rare_encodings import RARE_ENCODINGS, TWINS
from ungarble.detection.suspects import cost_as_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from ungarble.kernel.ranking import Ranking

PRIOR_ODDS = 0.003  # of a rare twin of usual rarity, against its common code page
# In the character model. Between common code pages the network has seen the same words.
TRUST, TRUST_BESIDE_NETWORK = 0.6, 0.3
MOST_RIVALS, LEAST_PROBABILITY, SEVERAL_WORDS = 2, 0.02, 3
MOST_WORDS, TRIES, REACH = 6, 3, 6  # in all; for each byte; bytes on either side
MOST_GAIN, HOPELESS = 20.0, -8.0  # in nats: for one word, and for all so far


def twin_odds(data: bytes, charset: Charset, ranking: Ranking) -> float:
    """Of any rare twin against `charset`, which is the best of the ranking."""
    odds, present = 0.0, ranking.high_values()
    for twin, letters in _twins_of(charset):
        if letters & present:
            words = _words(data, letters & present, byte_table(charset))
            if (gain := _gain(words, charset, twin)) > 0:
                odds += PRIOR_ODDS * RARE_ENCODINGS[twin.name][0] * exp(TRUST * gain)
    return odds


def odds_by_words(data: bytes, ranking: Ranking, odds: bytes | None) -> bytes | None:
    """The log-odds of the classes, with what the words add in a close call; None if nothing.

    A word or two may only speak for a rival: the leader can beat those and still be wrong.
    """
    (index, _, _), *others = ranking.readings()
    best, added = PLANS[index].charset, None
    for index, members, probability in others[:MOST_RIVALS]:
        rival = PLANS[index].charset
        if probability >= LEAST_PROBABILITY and best and rival and _are_tables(best, rival):
            values = _differences(best, rival) & ranking.high_values()
            words = list(islice(_words(data, values, None), MOST_WORDS))
            gain = TRUST_BESIDE_NETWORK * _gain(words, best, rival)
            if gain > 0 or len(words) >= SEVERAL_WORDS:
                added = added or memoryview(bytearray(odds or 4 * SLOTS)).cast("f")
                for member in range(members.bit_length()):
                    added[member] += gain * (members >> member & 1)
    return added.tobytes() if added else None


def _are_tables(*charsets: Charset) -> bool:
    return all(each.is_single_byte and each.is_legacy for each in charsets)


@cache
def _differences(one: Charset, other: Charset) -> int:
    """A bit for every byte from 128 on that the two read differently."""
    pairs = zip(byte_table(one)[0x80:], byte_table(other)[0x80:], strict=True)
    return sum(1 << bit for bit, (ours, theirs) in enumerate(pairs) if ours != theirs)


@cache
def _twins_of(charset: Charset) -> list[tuple[Charset, int]]:
    """Each with the bits of the bytes where it has a letter or a quote of its own."""
    found = []
    for twin in map(BY_NAME.__getitem__, TWINS[charset.name].split()):
        upper = enumerate(byte_table(twin)[0x80:])
        letters = sum(1 << bit for bit, char in upper if char.isalpha() or char in "“”„‘’«»")
        found.append((twin, letters & _differences(charset, twin)))
    return found


def _gain(words: Iterable[str], usual: Charset, rival: Charset) -> float:
    """What the rival's reading saves. Either may be ornament, such as a list of letters."""
    gain = 0.0
    for word in islice(words, MOST_WORDS):
        saved = _cost(word, usual) - _cost(word, rival)
        gain += max(min(saved, MOST_GAIN), -MOST_GAIN)
        if gain < HOPELESS:
            break
    return gain


def _cost(word: str, charset: Charset) -> float:
    """Most of the model's text has a plain apostrophe."""
    return cost_as_text(word.translate(byte_table(charset)).replace("’", "'"), True)


def _words(data: bytes, values: int, table: str | None) -> Iterator[str]:
    """Distinct passages with these bytes, as Latin-1. With a table, only beside its letters."""
    seen = set()
    while values:
        byte, at = 0x7F + values.bit_length(), -1
        values ^= 1 << byte - 0x80
        for _ in range(TRIES):
            if (at := data.find(byte, at + 1)) < 0:
                break
            around = data[max(at - 1, 0) : at + 2]
            is_in_word = not table or any(table[each].isalpha() for each in around if each != byte)
            if is_in_word and around not in seen:
                seen.add(around)
                yield data[max(at - REACH, 0) : at + REACH].decode("latin-1")
