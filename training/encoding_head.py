"""Trains the head that scores encodings."""

from collections.abc import Iterable

import numpy as np

from training.classes import CLASSES, SLOTS
from training.network import BATCH, Floats, Network, schedule, softmax
from training.samples import NO_LANGUAGE, Sample

ROWS = 1 << 18
DROPOUT = 0.12
DENSE_RATE, TABLE_RATE = 3e-3, 0.12
# The main loss asks only for the right text. This share asks for the very encoding, which is
# what labels and hints are weighed against.
EXACT_SHARE = 0.15
# Also naming the language gives the ASCII words something to learn from every sample.
LANGUAGE_WEIGHT = 0.1


def train(chunks: Iterable[list[Sample]], count: int) -> dict[str, bytes]:
    """`chunks` holds `count` samples in all, a whole number of batches in each."""
    network = Network(ROWS, SLOTS + NO_LANGUAGE + 1, DROPOUT, seed=1)
    rates, each = schedule(count // BATCH), np.arange(BATCH)
    usage = np.zeros((NO_LANGUAGE + 1, SLOTS))
    for chunk in chunks:
        for start in range(0, len(chunk), BATCH):
            data, label_list, language_list = zip(*chunk[start : start + BATCH], strict=True)
            labels, languages = np.array(label_list, np.uint8), np.array(language_list)
            np.add.at(usage, (languages, labels), 1)
            network.batch.load_bytes(list(data), labels)
            scores = network.forward()
            encodings = softmax(scores[:, :SLOTS] - network.batch.costs)
            right = encodings * network.batch.right
            encodings -= (1 - EXACT_SHARE) * right / right.sum(1, keepdims=True)
            encodings[each, labels] -= EXACT_SHARE
            # Binary without a control byte, or UTF-8 with no whole character, cannot be answered.
            encodings[network.batch.costs[each, labels] > 100] = 0
            spoken = softmax(scores[:, SLOTS:])
            spoken[each, languages] -= 1
            rate = next(rates)
            gradients = np.hstack([encodings, LANGUAGE_WEIGHT * spoken])
            network.backward(gradients, DENSE_RATE * rate, TABLE_RATE * rate**0.5)
    return network.sections("", SLOTS) | _prior_sections(usage.astype(np.float32))


def _prior_sections(usage: Floats) -> dict[str, bytes]:
    """How common each class is, and how many times more so in each language."""
    overall = (usage.sum(0) + 1) / usage.sum()
    by_language = usage[:NO_LANGUAGE] / usage[:NO_LANGUAGE].sum(1, keepdims=True).clip(1)
    affinity = by_language / overall
    for index, each in enumerate(CLASSES):
        if each.kind in ("utf8", "utf16-le", "utf16-be", "binary"):  # any language, or none
            affinity[:, index] = 1
    return {
        "log_priors": np.log(overall).astype("<f4").tobytes(),
        "affinities": affinity.astype("<f4").tobytes(),
    }
