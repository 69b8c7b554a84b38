"""Text from a PDF whose font map is broken: a language, with each letter as some other character.

It repeats its characters as a language does, which hashes and Base64 do not. Yet it is in no
language: it has no letters, or a shift of its codes makes it read, or no spelling is so unlikely.
"""

from __future__ import annotations

import re
from collections import Counter
from itertools import pairwise
from operator import eq
from string import ascii_lowercase, ascii_uppercase
from unicodedata import normalize

from ungarble.language.plausibility import CHARACTER_MODEL

WINDOW, MOST_WINDOWS = 240, 8  # characters that are judged together; a long text is sampled
SHORTEST, FEWEST_KINDS = 30, 11  # in a window: characters, and different ones
# Costs of a character, on average. Known languages have 2 to 3, and unknown ones up to 5.
READABLE, SHIFTED_BACK, UNSPELLABLE, HOPELESS = 3.9, 3.6, 4.6, 8.0
ALPHABET = 21  # different characters; a table of numbers has fewer
LEAST_FALL = 1.5
# The chance that two characters are the same: above that of Base64, and below that of a drawing.
LEAST_COINCIDENCE, MOST_COINCIDENCE = 0.035, 0.14
UNLETTERED = 0.25  # a share of controls and private characters
MOST_DOUBLES = 0.12
# Shares of the characters: in words that could be spoken; in words with the shape of one; and that
# begin four which the text has nowhere else.
SPELT_SHARE, SHAPED_SHARE, NOVEL_SHARE = 0.5, 0.5, 0.78
_WORD = re.compile(r"(?<!\w)[^\W\d_]++(?![^ .,:;?!'’)-])")
COMMON_LETTERS = " eaitnоеаαοاי"

_GLYPH_NAMES = re.compile(r"(?:(?:\(cid:\d+\)|/(?:[gG]|gid|glyph)\d+|GLYPH<[^<>]{1,60}>)\s?){3,}")
_NO_LETTER = re.compile("[\1-\x08\x0e-\x1a\x1c\x1d\x7f-\x9f\ue000-\uf8ff\U000f0000-\U0010ffff]")
_PRIVATE_WORD = re.compile("[\ue000-\uf8ff\U000f0000-\U0010ffff]{2,}")
_SPACES = re.compile("[ \t\r\n\xa0]+")
_VOWEL = "aeiouyæøœıəɛɔɨʉɩʊǝ"
_CONSONANTS = rf"[^\W\d_{_VOWEL}]{{0,3}}+"
_SYLLABLES = re.compile(rf"(?i)(?:{_CONSONANTS}[{_VOWEL}]{{1,3}}+)++{_CONSONANTS}")
_LETTERS = re.compile(r"[A-Z]?[^\W\d_A-Z]++|[A-Z]++(?![a-z])")
# Escapes, numbers, tags and formats.
_CODE = re.compile(
    r"\\[xu][\da-fA-F]{2}|%[\dA-F]{2}%|&(?:#\d+|[a-z]{2,});|[\da-fA-F]{12}|://|0x[\da-f]{2}|<U\w{4}>"
    r"|\b[\dA-F]{4}\W+[\dA-F]{4}\b|(?:\d[-., ]\d.{0,6}){5}|[a-zA-Z]{2}=\"|%[a-zA-Z]\W{1,2}%[a-zA-Z]"
    r"|[A-Za-z\d+/]{44}"
)


def cost(text: str) -> float:
    """Minus the log of its probability as language."""
    codes = text.encode("utf-32-le", "surrogatepass")
    return sum(memoryview(CHARACTER_MODEL.costs(codes, True)).cast("f")[::2])


def reads_well(text: str) -> bool:
    """Is it likely in itself? An ideograph counts as the two letters that it is worth."""
    sample = text[:WINDOW]
    size = len(sample) + sum("\u2e80" <= each < "\ud800" for each in sample)
    return cost(sample) < READABLE * (size + 1) and not _NO_LETTER.search(sample)


def is_unreadable(text: str) -> bool:
    """Is a third of it so, or more?"""
    count = min(max(round(len(text) / WINDOW), 1), MOST_WINDOWS)
    step = len(text) // count
    size = step if count < MOST_WINDOWS else min(step, WINDOW)
    windows = (text[at * step : at * step + size] for at in range(count))
    return 3 * sum(map(_is_unreadable, windows)) >= count


def _is_unreadable(window: str) -> bool:
    if len(window) < SHORTEST // 2:
        return False
    if 4 * sum(map(len, _GLYPH_NAMES.findall(window))) > len(window):
        return True
    text = _SPACES.sub(" ", window)
    usual, unlettered = cost(text) / (len(text) + 1), len(_NO_LETTER.findall(text)) / len(text)
    if (usual < READABLE and unlettered < UNLETTERED) or len(
        counts := Counter(text)
    ) < FEWEST_KINDS:
        return False
    if 2 * sum(map(len, _PRIVATE_WORD.findall(text))) > len(text):
        return not _is_chart(text)
    pairs = sum(count * (count - 1) for count in counts.values()) / (len(text) * (len(text) - 1))
    if len(text) < SHORTEST or not LEAST_COINCIDENCE < pairs < MOST_COINCIDENCE:
        return False
    if sum(map(eq, text, text[1:])) > MOST_DOUBLES * len(text) or _is_chart(text):
        return False
    if unlettered >= UNLETTERED and "\0\0" not in text:
        return True
    if _CODE.search(text) or window.count("\n") + window.count("\t") > len(text) / SHORTEST * 2:
        return False  # escapes, or a table
    small = cost(text.lower()) / (len(text) + 1)
    if _least_when_shifted(text, counts) < min(SHIFTED_BACK, small - LEAST_FALL):
        return True
    return usual > UNSPELLABLE and _is_scrambled(text, counts, usual)


def _is_chart(text: str) -> bool:
    codes = [ord(each) for each in text if each != " "]
    rises = sum(0 < after - before <= 2 for before, after in pairwise(codes))
    return 2 * rises > len(codes) and len(set(codes)) > 0.8 * len(codes)


def _least_when_shifted(text: str, counts: Counter[str]) -> float:
    """The cost of a character, under the best shift that makes a common one a common letter."""
    sample = text[: WINDOW // 3]
    commonest = [ord(each) for each, _ in counts.most_common(4) if each != " "]
    shifts = {ord(letter) - code for letter in COMMON_LETTERS for code in commonest} - {0}
    codes = [ord(each) for each in set(text) - {" "}]
    tables = [{code: code + by for code in codes if 0 < code + by < 0xD800} for by in shifts]
    most = 0.75 * (len(text) - counts[" "])
    tables = [table for table in tables if sum(counts[chr(code)] for code in table) > most]
    letters = ascii_lowercase + ascii_uppercase
    for by in {each % 26 for each in shifts if abs(each) < 26}:
        turned = "".join(each[by:] + each[:by] for each in (ascii_lowercase, ascii_uppercase))
        tables.append(str.maketrans(letters, turned))
    readings = ((sample.translate(table).lower(), table) for table in tables)
    wordy = [each for each in readings if sum(map(str.isalpha, each[0])) > 0.6 * len(sample)]
    _, best = min(wordy, key=lambda each: cost(each[0]), default=("", {}))
    return cost(text.translate(best).lower()) / (len(text) + 1)


def _is_scrambled(text: str, counts: Counter[str], usual: float) -> bool:
    """Does one character part it into words, which no script or program would spell so?"""
    if len(text) < 3 * SHORTEST or len(counts) < ALPHABET or max(counts) > "\u2122":
        return False
    if sum(count for each, count in counts.items() if each > "\u024f") > len(text) / 4:
        return False  # a script that the model does not know is as unlikely
    for space, count in counts.most_common(3):
        words = [word for word in text.split(space) if word]
        sizes = Counter(map(len, words))
        is_varied = len(sizes) > 4 and max(sizes.values()) < 0.45 * len(words) and max(sizes) < 32
        if is_varied and 0.07 < count / len(text) < 0.24 and len(set(words)) > 0.6 * len(words):
            return not _could_be_written(words, usual)
    return False


def _could_be_written(words: list[str], usual: float) -> bool:
    """Whatever its accents, a language has vowels, and capitals only at the start of words."""
    bare = re.sub("[\u0300-\u036f]", "", normalize("NFD", text := " ".join(words)))
    size = len(bare.replace(" ", ""))
    spelt = sum(len(each) for each in _LETTERS.findall(bare) if _SYLLABLES.fullmatch(each)) / size
    shaped = (each for each in _WORD.findall(bare) if each[1:].islower() or len(each) == 1)
    if sum(map(len, shaped)) < SHAPED_SHARE * size:
        stretches = {text[at : at + 4] for at in range(len(text))}
        is_repetitive = len(stretches) < NOVEL_SHARE * len(text)  # as a program is
        return is_repetitive or (usual < HOPELESS and spelt > SPELT_SHARE / 1.5)
    return spelt > SPELT_SHARE or len(text.encode("ascii", "ignore")) < 0.97 * len(text)
