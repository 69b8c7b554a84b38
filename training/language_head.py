"""Trains the head that names the language of a text."""

from itertools import repeat
from pathlib import Path
from random import Random

import numpy as np

from training.chunks import CHUNK, chunks
from training.network import BATCH, Network, schedule, softmax
from training.phrases import few_words, salad
from training.texts import Library, Urn
from training.usage import LANGUAGE_INDEX, LANGUAGES, NO_LANGUAGE, USAGE
from training.writing import SUBSTITUTES

CHUNKS = 40
ROWS = 140 << 10
DROPOUT = 0.2
DENSE_RATE, TABLE_RATE = 3e-3, 0.15
UNKNOWN_SHARE = 0.03
# Scripts of no language that the model knows, which must get no answer.
UNKNOWN_SCRIPTS = (
    (0x700, 0x74F), (0x780, 0x7B1), (0x7C0, 0x7F5), (0x800, 0x8AF), (0xB00, 0xB7F), (0xF00, 0xFDA),
    (0x13A0, 0x13F4), (0x1400, 0x167F), (0x1680, 0x177F), (0x1800, 0x18AF), (0x1900, 0x1C7F),
    (0x2D30, 0x2D67), (0xA000, 0xA48C), (0xA500, 0xABFF), (0x61, 0x7A),
)  # fmt: skip
SPOKEN = Urn((language, max(0.3, USAGE.get(language, (0, None))[0])) for language in LANGUAGES)
LEGACY_SPELLINGS = {"ro": "cp1250", "fa": "cp1256", "vi": "cp1258", "be": "cp866"}

Sample = tuple[str, int]


def make_samples(library: Library, seed: str, count: int) -> list[Sample]:
    rng = Random(seed)
    return [
        _unknown(rng, library) if rng.random() < UNKNOWN_SHARE else _known(rng, library)
        for _ in range(count)
    ]


def _known(rng: Random, library: Library) -> Sample:
    language = SPOKEN.draw(rng)
    text, choice = library.texts[language], rng.random()
    if choice < 0.2:
        line = few_words(rng, text.lines.draw(rng), language)
    elif choice < 0.3:
        line = salad(rng, library, text) if language != "en" else text.words.draw(rng)
    elif choice < 0.55:
        line = " ".join(text.words.draw(rng) for _ in range(rng.randint(3, 16)))
    else:
        line = text.lines.draw(rng)
    if len(line) > 40 and rng.random() < 0.25:  # names and terms from elsewhere
        line += " " + " ".join(library.english.words.draw(rng) for _ in range(rng.randint(1, 3)))
    if language in LEGACY_SPELLINGS and rng.random() < 0.3:
        line = line.translate(SUBSTITUTES[LEGACY_SPELLINGS[language]])
    if language == "he" and rng.random() < 0.15:
        line = line[::-1]
    return line, LANGUAGE_INDEX[language]


def _unknown(rng: Random, library: Library) -> Sample:
    if rng.random() < 0.4:  # code, as opposed to its comments
        lines = library.filler[rng.choice(("code", "config"))]
        return next(
            line for _ in repeat(None) if (line := rng.choice(lines)).count(" ") < len(line) / 12
        ), NO_LANGUAGE
    lowest, highest = rng.choice(UNKNOWN_SCRIPTS)
    words = (
        "".join(chr(rng.randint(lowest, highest)) for _ in range(rng.randint(1, 9)))
        for _ in range(rng.choice((0, 1, 2, 4, 8, 16)))
    )
    return " ".join(words), NO_LANGUAGE


def train(folder: Path) -> dict[str, bytes]:
    network = Network(ROWS, NO_LANGUAGE + 1, DROPOUT, seed=2)
    rates = schedule(CHUNKS * CHUNK // BATCH)
    for chunk in chunks(make_samples, folder, "languages", CHUNKS):
        for start in range(0, len(chunk), BATCH):
            lines, languages = zip(*chunk[start : start + BATCH], strict=True)
            network.batch.load_text(list(lines))
            gradients = softmax(network.forward())
            gradients[np.arange(BATCH), languages] -= 1
            rate = next(rates)
            network.backward(gradients, DENSE_RATE * rate, TABLE_RATE * rate**0.5)
    names = {"languages": "\n".join(LANGUAGES).encode()}
    return names | network.sections("language_", NO_LANGUAGE + 1)
