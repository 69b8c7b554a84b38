# cython: language_level=3, annotation_typing=False
# mypy: warn-return-any=False
"""Text from a PDF whose font map is broken: a language, with each letter as some other character.

It repeats itself as a language does, which hashes and tables do not, yet no language is spelt so.
What the character model finds likely is passed at once. A small network judges the rest, and
training/unreadable.py fits it.
"""

from __future__ import annotations

import re
import unicodedata
from array import array
from bisect import bisect
from collections import Counter
from functools import cache, lru_cache

import cython
from cython.cimports.libc.math import logf, sqrtf
from cython.cimports.libc.string import memset
from cython.cimports.ungarble.kernel.network import address_of

from ungarble.kernel import model_file
from ungarble.language.plausibility import CHARACTER_MODEL

WINDOW, MOST_WINDOWS = 400, 5  # characters that are judged together; a long text is sampled
PHRASE = 20  # characters; within a window, phrases that read well are set aside
SHORTEST, ALPHABET = 24, 10  # fewer characters, or fewer different ones, are no sentence
# Costs of a character, on average. Known languages have 2 to 3, and unknown ones up to 5.
FAMILIAR, READABLE = 3.2, 3.9
ORDERED = (
    1.22  # what costs so many times more backwards has the spelling of a language or a program
)
MIX = cython.declare(cython.ulonglong, 0x9E3779B97F4A7C15)

# The kinds of character. Only Latin, Greek and Cyrillic are told into vowels and consonants.
(
    VOWEL, CONSONANT, CAPITAL_VOWEL, CAPITAL_CONSONANT, LETTER, MARK, IDEOGRAPH, DIGIT,
    SPACE, BREAK, PUNCTUATION, BRACKET, OPERATOR, SYMBOL, CONTROL, PRIVATE,
) = KINDS = range(16)  # fmt: skip
PAIRS = len(KINDS) ** 2
_LISTED = {" ": SPACE, "\t\n\r": BREAK, ".,:;!?-'’‘“”„«»–—": PUNCTUATION, '"()[]{}<>': BRACKET}
_CATEGORIES = {"Nd": DIGIT, "Cc": CONTROL, "Co": PRIVATE, "Cn": PRIVATE, "Mn": MARK, "Mc": MARK}
_VOWELS = "aeiouyæøœıəǝɛɔɨʉɩɪʊαεηιουωаеиоуыэюяієәөүұӕ"
# Where ASCII, Latin-1, Latin, phonetic signs, Greek and Cyrillic, Arabic, and Lao end.
_BLOCKS = (0x80, 0x100, 0x250, 0x370, 0x530, 0x700, 0xF00)

# How pdfminer, docling and pypdf show a glyph that has no character.
_GLYPH_NAME = re.compile(r"\(cid:\d+\)|GLYPH<[^<>]{1,60}>|/(?:[gGaCi]|gid|glyph|uni)\d[\dA-F]*\b")
_FILLER = re.compile(r"(.)\1\1+")  # indents, rules and leaders
_QUOTING = re.compile(r' ?[\\"\x1f][\\"\x1f\[\]{},: ]*')  # U+001F is `notations.OPAQUE`


def cost(text: str) -> float:
    """Minus the log of its probability as language."""
    return _sum(_costs(text), 0, len(text) + 1)


def _costs(text: str) -> bytearray:
    return CHARACTER_MODEL.costs(text.encode("utf-32-le", "surrogatepass"), True)


def _sum(costs: bytearray, start: int, end: int) -> float:
    each = cython.cast("Cost *", cython.cast(cython.p_uchar, costs))
    total = 0.0
    for at in range(start, end):
        total += each[at].strict
    return total


def _size(text: str) -> int:
    """An ideograph, kana or Hangul syllable counts as the two letters that it is worth."""
    size = len(text)
    for each in text:
        size += "\u2e80" <= each < "\ud800"
    return size


def reads_well(text: str) -> bool:
    """Is it likely in itself? The quoting of a document says nothing of that."""
    sample = _QUOTING.sub(" ", text[:WINDOW])
    return cost(sample) < READABLE * (_size(sample) + 1)


def _unfamiliar(text: str) -> tuple[str, float, float]:
    """The phrases that read badly, if they are a quarter of it, and their cost both ways."""
    size, forwards = len(text), _costs(text)
    if _sum(forwards, 0, size) < FAMILIAR * _size(text):
        return "", 0.0, 0.0
    backwards, found, own, reverse = _costs(text[::-1]), "", 0.0, 0.0
    for start in range(0, size, PHRASE):
        end = min(start + PHRASE, size)
        ahead, back = _sum(forwards, start, end), _sum(backwards, size - end, size - start)
        if back < ORDERED * ahead and ahead > FAMILIAR * _size(text[start:end]):
            found, own, reverse = found + text[start:end], own + ahead, reverse + back
    return found * (len(found) >= max(SHORTEST, size // 4)), own, reverse


def is_unreadable(text: str) -> bool:
    """Is a third of it so, or more?"""
    count = min(max(round(len(text) / WINDOW), 1), MOST_WINDOWS)
    step = len(text) // count
    size = step if count < MOST_WINDOWS else min(step, WINDOW)
    flags = [_is_unreadable(text[at * step : at * step + size]) for at in range(count)]
    return 3 * sum(flags) >= count


def _is_unreadable(window: str) -> bool:
    if len(window) < SHORTEST:
        return False
    rest, names = _GLYPH_NAME.subn("", window)
    if 3 * names > names + len(rest):
        return True
    inputs = features(window)
    return inputs is not None and _log_odds(inputs) > 0


def _log_odds(inputs: bytes) -> float:
    sections = _sections()
    values = cython.cast(cython.p_const_float, cython.cast(cython.p_const_uchar, inputs))
    hidden = cython.cast(cython.p_const_float, address_of(sections["hidden"]))
    output = cython.cast(cython.p_const_float, address_of(sections["output"]))
    count, units = len(inputs) // 4, len(sections["output"]) // 4 - 1
    if len(sections["hidden"]) != 4 * units * (count + 1):
        raise ValueError("the model file does not fit this kernel; reinstall ungarble")
    odds = output[units]
    for unit in range(units):
        weights = hidden + unit * (count + 1)
        active = weights[count]
        for at in range(count):
            active += weights[at] * values[at]
        odds += max(active, 0) * output[unit]
    return odds


@cache
def _sections() -> dict[str, memoryview]:
    return model_file.read("mojibake/unreadable.bin")


def features(window: str) -> bytes | None:
    """The network's inputs as floats: pairs of kinds, then measures. None if it reads well."""
    whole = _FILLER.sub(r"\1", window)
    text, forwards, backwards = _unfamiliar(whole)
    if not text or len(counts := Counter(text)) < ALPHABET:
        return None
    size = float(len(text))
    commonest = sorted(counts, key=counts.__getitem__, reverse=True)
    # Any language reads better as it is than backwards, or with its letters exchanged.
    small, letters = text.lower(), "".join(filter(str.islower, commonest))
    exchanged = small.translate(str.maketrans(letters, letters[1:] + letters[:1]))
    measures = [logf(size), size / len(whole), float(len(whole)) / len(window)]
    measures += [each / size for each in (forwards, backwards, cost(small), cost(exchanged))]
    measures += _repetition(text, counts) + _words(text, commonest[0]) + _blocks(size, counts)
    return _pairs(text, counts) + array("f", measures).tobytes()


def _pairs(text: str, counts: Counter[str]) -> bytes:
    """How often each kind follows each: the turns of vowels and consonants, the shapes of words."""
    kinds = text.translate({ord(each): _kind(each) for each in counts}).encode()
    held, width = bytearray(4 * PAIRS), len(KINDS)
    shares = cython.cast(cython.p_float, cython.cast(cython.p_uchar, held))
    for at in range(1, len(kinds)):
        shares[width * kinds[at - 1] + kinds[at]] += 1
    for at in range(width * width):
        shares[at] = sqrtf(shares[at] / len(kinds))
    return bytes(held)


@lru_cache(4096)
def _kind(character: str) -> int:
    for listed, kind in _LISTED.items():
        if character in listed:
            return kind
    if not character.isalpha():
        other = OPERATOR if character.isascii() else SYMBOL
        return _CATEGORIES.get(unicodedata.category(character), other)
    base = unicodedata.normalize("NFD", character)[0]
    if base >= "\u0530":
        return IDEOGRAPH if _size(character) > 1 else LETTER
    if base.lower() in _VOWELS and character not in "йЙ":
        return CAPITAL_VOWEL if base.isupper() else VOWEL
    return CAPITAL_CONSONANT if base.isupper() else CONSONANT


def _repetition(text: str, counts: Counter[str]) -> list[float]:
    """What no exchange of characters alters: a hash repeats less than prose, and a table more."""
    size = float(len(text))
    coincidence = sum([count * (count - 1) for count in counts.values()]) / (size * (size - 1))
    doubles = echoes = rises = 0  # a chart of characters rises
    for at in range(2, len(text)):
        doubles += text[at] == text[at - 1]
        echoes += text[at] == text[at - 2]
        rises += ord(text[at]) == ord(text[at - 1]) + 1
    shares = [sqrtf(each / size) for each in (max(counts.values()), doubles, echoes, rises)]
    shares += [_distinct_grams(text, length) / size for length in (2, 3, 5)]
    return [logf(coincidence + 1 / size), logf(len(counts)), *shares]


def _distinct_grams(text: str, length: int) -> int:
    """Counted by their hashes, of which a few collide."""
    seen = cython.declare("unsigned char[4096]")
    memset(seen, 0, 4096)
    count = 0
    for start in range(len(text) - length + 1):
        key = 0
        for at in range(start, start + length):
            key = (key ^ key >> 32 ^ ord(text[at])) * MIX
        count += not seen[key >> 52]
        seen[key >> 52] = 1
    return count


def _words(text: str, space: str) -> list[float]:
    """The commonest character of prose is its space, which parts words of many lengths."""
    words = text.split(space)
    sizes = Counter(map(len, words))
    shares = (len(sizes), max(sizes.values()), len(set(words)), sizes[0], sizes[1])
    return [logf(max(sizes) + 1)] + [each / float(len(words)) for each in shares]


def _blocks(size: float, counts: Counter[str]) -> list[float]:
    """Where in Unicode its characters lie, and how widely they are strewn."""
    shares = [0.0] * (len(_BLOCKS) + 1)
    for each, count in counts.items():
        shares[bisect(_BLOCKS, ord(each))] += count / size
    return [sqrtf(each) for each in shares] + [logf(len({ord(each) >> 7 for each in counts}))]
