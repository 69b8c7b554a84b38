"""Fits the weights of mixed input: what a field costs in an encoding, and when another is there."""

from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from training.classes import CLASSES, INDEX
from training.phrases import few_words, phrase
from training.samples import (
    ENCODINGS,
    FILE_LANGUAGES,
    LEGACY_CODECS,
    LEGACY_LANGUAGES,
    Sample,
    legacy_file,
    long_prose,
)
from training.texts import Library
from training.usage import LANGUAGE_INDEX, LANGUAGES
from training.writing import write
from ungarble.charsets.decoding import decode
from ungarble.charsets.registry import BY_NAME, Charset
from ungarble.detection import foreign
from ungarble.detection.costs import cost_of
from ungarble.detection.model import RANKER, pairs_of
from ungarble.detection.segments import network_cost

Array = NDArray[Any]

FIELDS, FILES = 30_000, 60_000
MISJUDGED = 0.0003  # the tables alone err by more than the margin of a close call so seldom
# Estimates of how many files have a stray line in another legacy encoding, and in UTF-8.
WITH_LEGACY, WITH_UTF8 = 0.02, 0.01
PLANTED, IN_UTF8 = 0.25, 0.2  # of the samples, and of those
ENTRIES = ("entry/legacy", "entry/utf-8", "entry/utf-8-by-chance")
RIDGE = 1.0


def fit(library: Library) -> dict[str, float]:
    rng = Random("mixtures")
    return _pieces(rng, library) | _entries(rng, library)


def _pieces(rng: Random, library: Library) -> dict[str, float]:
    leads = []
    while len(leads) < FIELDS:
        host = LEGACY_LANGUAGES.draw(rng)
        own = BY_NAME.get(ENCODINGS[host].draw(rng) if rng.random() < 0.85 else "utf-8")
        if own and own.extends_ascii and (field := _field(rng, library, host, own)):
            data, right = field
            leads.append(np.subtract(_costs(data, own), _costs(data, right)))
    values, ones = np.array(leads), np.ones(FIELDS)
    alone, together = _logistic(values[:, :1], ones, ones)[0], _logistic(values, ones, ones)
    weights = dict(zip(("pairs", "network", "strict", "lenient", "fault"), together, strict=True))
    weights |= {"pairs-alone": alone, "close": -np.quantile(alone * values[:, 0], MISJUDGED)}
    return {f"piece/{name}": weight for name, weight in weights.items()}


def _entries(rng: Random, library: Library) -> dict[str, float]:
    """From the outliers of files that are clean, and of files with one stray line."""
    rows = []
    for _ in range(FILES):
        sample = rng.choice((legacy_file, legacy_file, long_prose, _table, _word_list))(
            rng, library
        )
        own = sample and BY_NAME[CLASSES[sample.label].codec]
        if not (sample and own and own.is_legacy):
            continue
        data, start, stray, weight = sample.data, 0, b"", 1.0
        if rng.random() < PLANTED:
            if not (field := _field(rng, library, LANGUAGES[sample.language], own)):
                continue
            stray, right = field
            start = data.find(b"\n", rng.randrange(len(data) + 1)) + 1
            data = data[:start] + stray + b"\n" + data[start:]
            weight = (
                WITH_UTF8 / IN_UTF8 if right.is_utf8 else WITH_LEGACY / (1 - IN_UTF8)
            ) / PLANTED
        for at, rival, by_network, by_characters in foreign.judged_outliers(data, own):
            is_stray = start <= at < start + len(stray)
            if rival and (is_stray or not stray):
                leads = by_network, by_characters, min(by_network, by_characters)
                entries = (
                    -(name == foreign.entry_name(own, rival, foreign.around(data, at)))
                    for name in ENTRIES
                )
                rows.append((*leads, *entries, -foreign.log_fields(len(data)), is_stray, weight))
    table = np.array(rows)
    fitted = _logistic(table[:, :-3], table[:, -2], table[:, -1], table[:, -3])
    names = ("evidence/network", "evidence/characters", "evidence/lesser", *ENTRIES)
    weights = dict(zip(names, fitted, strict=True))
    # Hardly any stray passage is of this kind. The fit sees no such absence, so it is counted.
    strays = table[table[:, -2] == 1]
    rarity = np.log(-strays[:, 4].sum() / (1 - strays[:, 5].sum()))
    return weights | {ENTRIES[2]: max(weights[ENTRIES[2]], weights[ENTRIES[1]] + rarity)}


def _table(rng: Random, library: Library) -> Sample | None:
    language = LEGACY_LANGUAGES.draw(rng)
    name = ENCODINGS[language].draw(rng)
    rows = (
        _row(rng, library, language, name.partition("/")[0]) for _ in range(rng.choice((8, 40)))
    )
    return Sample(b"\n".join(rows), INDEX[name], LANGUAGE_INDEX[language])


def _word_list(rng: Random, library: Library) -> Sample | None:
    """Of these, one short word in nine can be valid UTF-8."""
    language = FILE_LANGUAGES.draw(rng)
    name, words = ENCODINGS[language].draw(rng), library.texts[language].non_ascii_words
    lines = (write(words.draw(rng), name.partition("/")[0]) for _ in range(rng.choice((8, 60))))
    return Sample(b"\n".join(lines), INDEX[name], LANGUAGE_INDEX[language])


def _row(rng: Random, library: Library, language: str, codec: str) -> bytes:
    text = library.texts[language]
    line = rng.choice((text.non_ascii_lines.draw(rng), phrase(rng, library, language)))
    words = few_words(rng, line.replace("\n", " "), language)
    if language in library.names and rng.random() < 0.2:
        words = rng.choice(library.names[language])
    case = rng.choice((str, str, str, str.title, str.title, str.upper))
    return write(f"7;{case(words)[:30]};1", codec)


def _field(rng: Random, library: Library, host: str, own: Charset) -> tuple[bytes, Charset] | None:
    """A row that may stray into a file, and its encoding, which the file's own reads otherwise."""
    is_utf8 = rng.random() < IN_UTF8  # from the same source, once that has moved to Unicode
    language = host if is_utf8 or rng.random() < 0.6 else LEGACY_LANGUAGES.draw(rng)
    name = "utf-8" if is_utf8 else ENCODINGS[language].draw(rng)
    if name not in (*LEGACY_CODECS, "utf-8"):
        return None
    data = _row(rng, library, language, name)
    misread = decode(data, own)
    if misread == decode(data, BY_NAME[name]) or (own.is_utf8 and "\ufffd" in misread):
        return None
    return data, BY_NAME[name]


def _costs(data: bytes, charset: Charset) -> tuple[float, ...]:
    by_network = network_cost(RANKER.rank(data, None), charset)
    return pairs_of(charset).cost_of(data), by_network, *cost_of(data, charset)


def _logistic(values: Array, right: Array, trust: Array, given: Array | int = 0) -> Array:
    """The weights that make `right` likeliest, by Newton's method."""
    weights = np.zeros(values.shape[1])
    for _ in range(200):
        chances = 1 / (1 + np.exp(-(values @ weights + given).clip(-30, 30)))
        # Far from the optimum the true curvature is too flat to step by.
        spread = trust * np.maximum(chances * (1 - chances), abs(right - chances) / 8)
        curvature = (values.T * spread) @ values + RIDGE * np.eye(len(weights))
        slope = values.T @ (trust * (right - chances)) - RIDGE * weights
        weights += 0.5 * np.linalg.solve(curvature, slope)
    return weights
