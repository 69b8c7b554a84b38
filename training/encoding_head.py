"""Trains the head that scores encodings."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from training import label_weights
from training.batches import Batch
from training.chunks import CHUNK, chunks
from training.classes import CLASSES, SLOTS, rule_sections
from training.network import BATCH, Floats, Network, schedule, softmax
from training.samples import OTHERS_IN_USE, Sample, make_samples
from training.usage import LANGUAGES, NO_LANGUAGE
from ungarble.charsets.decoding import byte_table
from ungarble.charsets.registry import BY_NAME
from ungarble.kernel.ranking import NEIGHBOURHOOD_STEP

CHUNKS, LABEL_CHUNKS = 128, 4
ROWS = 3 << 16
DROPOUT = 0.1
DENSE_RATE, TABLE_RATE = 4e-3, 0.2
# The main loss asks only for the right text. This share asks for the very encoding, which is
# what labels and hints are weighed against.
EXACT_SHARE = 0.15
# Also naming the language gives the ASCII words something to learn from every sample.
LANGUAGE_WEIGHT = 0.06
# A neighbourhood with at least this share in a class costs it nothing.
ORDINARY_SHARE = 6e-4
# Below 1, since the odd characters of one text tend to come together.
RARITY_WEIGHT = 0.8
NEIGHBOURHOOD_RATE = 0.1
RECOUNT_EVERY = 16

_EACH, _ONE_HOT = np.arange(BATCH), np.eye(SLOTS, dtype=np.float32)


def _drawn_alike() -> list[tuple[NDArray[np.intp], ...]]:
    """For each piece of a frame, its neighbourhoods and the classes that have it at one byte.

    A frame has dozens of neighbourhoods. Counted for each code page apart, they would all speak for
    the one that draws most, and outweigh the few letters that tell the code pages apart.
    """
    classes = defaultdict(list)
    for index, each in enumerate(CLASSES):
        table = byte_table(BY_NAME[each.codec]) if each.kind == "single" else ""
        for byte, char in enumerate(table):
            if "─" <= char <= "■":
                classes[byte, char].append(index)
    return [np.ix_(range(byte - 128, 10 * 128, 128), alike) for (byte, _), alike in classes.items()]


_DRAWN_ALIKE = _drawn_alike()


def train(folder: Path) -> dict[str, bytes]:
    sections = rule_sections() | {"languages": "\n".join(LANGUAGES).encode()}
    sections |= _network(chunks(make_samples, folder, "encodings", CHUNKS), CHUNKS * CHUNK)
    labelled = chunks(make_samples, folder, "labels", LABEL_CHUNKS)
    return sections | label_weights.fit(sections, (each for chunk in labelled for each in chunk))


def _network(made: Iterable[list[Sample]], count: int) -> dict[str, bytes]:
    """`made` holds `count` samples in all, a whole number of batches in each."""
    network = Network(ROWS, SLOTS + NO_LANGUAGE + 1, DROPOUT, seed=1)
    neighbourhoods = Neighbourhoods(network.batch)
    usage = np.zeros((NO_LANGUAGE + 1, SLOTS), np.float32)
    batches = (
        chunk[start : start + BATCH] for chunk in made for start in range(0, len(chunk), BATCH)
    )
    for batch, rate in zip(batches, schedule(count // BATCH), strict=True):
        data, label_list, language_list, _ = zip(*batch, strict=True)
        labels, languages = np.array(label_list, np.uint8), np.array(language_list)
        np.add.at(usage, (languages, labels), 1)
        network.batch.load_bytes(list(data), labels)
        scores = network.forward()
        encodings = softmax(scores[:, :SLOTS] + neighbourhoods.forward() - network.batch.costs)
        right = encodings * network.batch.right
        encodings -= (1 - EXACT_SHARE) * right / right.sum(1, keepdims=True)
        encodings[_EACH, labels] -= EXACT_SHARE
        # Binary without a control byte, or UTF-8 with no whole character, cannot be answered.
        encodings[network.batch.costs[_EACH, labels] > 100] = 0
        spoken = softmax(scores[:, SLOTS:])
        spoken[_EACH, languages] -= 1
        gradients = np.hstack([encodings, LANGUAGE_WEIGHT * spoken])
        network.backward(gradients, DENSE_RATE * rate, TABLE_RATE * rate**0.5)
        neighbourhoods.learn(labels, encodings, rate)
    network.output.weights[-1, len(CLASSES) : SLOTS] += np.log(OTHERS_IN_USE)
    return network.sections("", SLOTS) | neighbourhoods.sections() | _prior_sections(usage)


class Neighbourhoods:
    """A score for each neighbourhood and class: its counted rarity, plus a learnt correction.

    Gradients alone would stop as soon as the right class leads. Counts say how far it should,
    which matters when a label speaks for the other side.
    """

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._counts: Floats = batch.spread_over_neighbourhoods(
            np.zeros((BATCH, SLOTS), np.float32)
        )
        self._rarity, self._correction = self._counts.copy(), self._counts.copy()
        self._squares = self._counts + 1
        self._steps = 0

    def forward(self) -> Floats:
        scores: Floats = self._batch.sum_neighbourhoods(self._rarity + self._correction)
        return scores

    def learn(self, labels: NDArray[np.uint8], gradients: Floats, rate: float) -> None:
        self._counts += self._batch.spread_over_neighbourhoods(_ONE_HOT[labels])
        self._steps += 1
        if self._steps % RECOUNT_EVERY == 0:
            shares = (self._counts + 0.3) / (self._counts.sum(0) + 30)
            for places in _DRAWN_ALIKE:
                shares[places] = shares[places].max(1, keepdims=True)
            self._rarity = RARITY_WEIGHT * np.log(np.minimum(shares / ORDINARY_SHARE, 1))
        gradient = self._batch.spread_over_neighbourhoods(gradients)
        self._squares += gradient * gradient
        self._correction -= NEIGHBOURHOOD_RATE * rate * gradient / np.sqrt(self._squares)

    def sections(self) -> dict[str, bytes]:
        steps = np.rint((self._rarity + self._correction) / NEIGHBOURHOOD_STEP)
        return {"neighbourhoods": steps.clip(-127, 127).astype(np.int8).tobytes()}


def _prior_sections(usage: Floats) -> dict[str, bytes]:
    """How many times more common than overall each class is in each language."""
    overall = (usage.sum(0) + 1) / usage.sum()
    by_language = usage[:NO_LANGUAGE] / usage[:NO_LANGUAGE].sum(1, keepdims=True).clip(1)
    affinity = by_language / overall
    for index, each in enumerate(CLASSES):
        if each.kind in ("utf8", "utf16-le", "utf16-be", "binary"):  # any language, or none
            affinity[:, index] = 1
    affinity[:, len(CLASSES) :] = 1  # the re-scorer weighs the language of a rare encoding
    return {"affinities": affinity.astype("<f4").tobytes()}
