"""Word frequencies: wordfreq's, with its normalisation undone, widened from other sources."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set
from functools import cache
from itertools import islice
from pathlib import Path

import opencc
import wordfreq

from training.sources.catalogue import CANTONESE_COUNTS, CANTONESE_PACKAGE, SOURCES
from training.sources.languages import Language
from training.sources.readers import read_lines
from training.sources.sentences import passages

_MOST_WORDS = 150_000
_LONGEST_WORD = 30
# Our text is mostly about software, so it only fills wordfreq's gaps.
_TEXT_WEIGHT = 0.1
# All of a spelling dictionary's stems together, against 1 for counted words.
_STEM_WEIGHT = 0.1
_COMMON_ENGLISH_WORDS = 30_000
# A word counts as English where English uses it this many times more often.
_ENGLISH_RATIO = 5

_WORDFREQ_CODES = {"hr": "sh", "sr": "sh", "sr-Latn": "sh", "tl": "fil", "zh-Hant": "zh"}
_SERBIAN_DIGRAPHS = {"lj": "љ", "nj": "њ", "dž": "џ"}
_SERBIAN_LETTERS = str.maketrans("abvgdđežzijklmnoprstćufhcčš", "абвгдђежзијклмнопрстћуфхцчш")


def serbian_cyrillic(word: str) -> str:
    for digraph, letter in _SERBIAN_DIGRAPHS.items():
        word = word.replace(digraph, letter)
    return word.translate(_SERBIAN_LETTERS)


def with_final_sigma(word: str) -> str:
    return re.sub(r"(?<=\w)σ$", "ς", word)


def sharp_s_spellings(counts: Mapping[str, float]) -> dict[str, str]:
    """Case-folded German words, and their spelling with ß where that is the usual one."""
    return {
        word.casefold(): word
        for word, count in counts.items()
        if "ß" in word and count > counts.get(word.casefold(), 0)
    }


def _wordfreq_list(tag: str) -> dict[str, float]:
    # Read by file name: asked by language, wordfreq answers with the nearest one it has.
    filename = wordfreq.available_languages("best").get(_WORDFREQ_CODES.get(tag, tag))
    if filename is None:
        return {}
    entries = (
        (word, wordfreq.cB_to_freq(-centibels))
        for centibels, bucket in enumerate(wordfreq.read_cBpack(filename))
        for word in bucket
    )
    return dict(islice(entries, _MOST_WORDS))


@cache
def _common_english() -> dict[str, float]:
    return dict(islice(_wordfreq_list("en").items(), _COMMON_ENGLISH_WORDS))


def english_words(tag: str) -> frozenset[str]:
    """Common English words that are not also this language's."""
    own = _wordfreq_list(tag)
    return frozenset(
        word
        for word, frequency in _common_english().items()
        if frequency > _ENGLISH_RATIO * own.get(word, 0)
    )


def _respell(tag: str, words: Iterable[str], text_counts: Mapping[str, float]) -> Iterable[str]:
    match tag:
        case "de":
            spellings = sharp_s_spellings(text_counts)
            return (spellings.get(word, word) for word in words)
        case "el":
            return map(with_final_sigma, words)
        case "sr":
            return map(serbian_cyrillic, words)
        case "zh-Hant":
            return map(opencc.OpenCC("s2tw").convert, words)
    return words


def _published_counts(
    packages: Path, tag: str, text_counts: Mapping[str, float]
) -> dict[str, float]:
    if tag == "yue":
        rows = map(str.split, read_lines(packages / CANTONESE_PACKAGE / CANTONESE_COUNTS))
        return {row[0]: float(row[1]) for row in rows if len(row) == 2}
    listed = _wordfreq_list(tag)
    counts: dict[str, float] = {}
    for word, frequency in zip(_respell(tag, listed, text_counts), listed.values(), strict=True):
        composed = unicodedata.normalize("NFC", word)
        counts[composed] = counts.get(composed, 0) + frequency
    return counts


def split_by_dictionary(run: str, dictionary: Set[str]) -> Iterator[str]:
    """Words in text without spaces, longest match first; what matches nothing is skipped."""
    start = 0
    while start < len(run):
        ends = range(min(len(run), start + _LONGEST_WORD), start + 1, -1)
        end = next((end for end in ends if run[start:end] in dictionary), start + 1)
        if end > start + 1:
            yield run[start:end]
        start = end


def _word_pattern(language: Language) -> re.Pattern[str]:
    letters = rf"(?:(?![\u0964\u0965\u06d4\u0589\u1362])[{language.letters}])+"
    return re.compile(rf"{letters}(?:['’·\u200c\u200d]{letters})*")


def _text_counts(language: Language, lines: list[str], stems: Set[str]) -> Counter[str]:
    if language.is_cjk and language.tag != "ko":
        return Counter()  # No spaces to split at, and the published lists are ample.
    text = "\n".join(lines)
    if language.tag in ("az", "tr"):
        text = text.replace("I", "ı").replace("İ", "i")
    runs = _word_pattern(language).findall(text.lower())
    if language.tag == "th":
        return Counter(word for run in runs for word in split_by_dictionary(run, stems))
    return Counter(runs)


def gather_words(packages: Path, language: Language, lines: list[str]) -> list[tuple[str, float]]:
    """Words with their frequencies, commonest first."""
    stems = {
        unicodedata.normalize("NFC", stem)
        for source in SOURCES
        for stem in passages(packages, source, source.stems, language.tag)
    }
    text_counts = _text_counts(language, lines, stems)
    published = _published_counts(packages, language.tag, text_counts)
    parts: list[tuple[Mapping[str, float], float]] = [
        (published, 1),
        (text_counts, _TEXT_WEIGHT if published else 1),
        (dict.fromkeys(stems, 1), _STEM_WEIGHT),
    ]
    is_word = _word_pattern(language).fullmatch
    blended: dict[str, float] = {}
    for counts, weight in parts:
        total = sum(counts.values())
        for word, count in counts.items():
            if count and len(word) <= _LONGEST_WORD and is_word(word):
                blended[word] = blended.get(word, 0) + weight * count / total
    # Ties go by reversed spelling, so that the cut does not fall on the end of the alphabet.
    ranked = sorted(blended.items(), key=lambda entry: (-entry[1], entry[0][::-1]))[:_MOST_WORDS]
    total = sum(frequency for _, frequency in ranked)
    return [(word, frequency / total) for word, frequency in ranked]
