"""Fits the network of mojibake/screening.py: would a search find anything in a faint suspect?"""

from collections.abc import Iterator
from random import Random

import numpy as np

from training import misreadings, scorer, specimens
from training.texts import Library
from ungarble.mojibake.batch import RepairBatch
from ungarble.mojibake.hints import RepairHints
from ungarble.mojibake.search import explore

GARBLED, CLEAN = 500_000, 3_000_000
LINE_SHARE = 0.8  # of clean text: a false alarm in prose costs the most time
MIXED_SHARE = 0.15
LOST_SHARE = 0.001  # of the faint suspects that a search would have repaired or reported
DOUBTED = 0.05  # with less chance of being clean, a piece is reported


def trials(library: Library, hints: RepairHints, shard: int) -> Iterator[scorer.Trial]:
    """Mojibake that a search would miss is left out."""
    rng = Random(f"screen {shard}")
    for number in range(shard, GARBLED + CLEAN, scorer.SHARDS):
        if not (is_garbled := number < GARBLED):
            kind = specimens.line if rng.random() < LINE_SHARE else specimens.familiar
            text = kind(rng, library, misreadings.any_language(rng))
        elif made := misreadings.specimen(rng, library, misreadings.MISREADINGS.draw(rng)):
            is_mixed = rng.random() < MIXED_SHARE
            text = (misreadings.beside_clean(rng, library, made) if is_mixed else made).garbled
        else:
            continue
        if (batch := RepairBatch(text, hints)).count != 1 or not batch.has_suspects:
            continue
        features = hints.screen.features(batch.suspect(0)[1])
        if features and (not is_garbled or _is_found(batch, hints)):
            yield scorer.Trial([scorer.Option(features, 0, 0, 0, is_garbled)], 1)


def _is_found(batch: RepairBatch, hints: RepairHints) -> bool:
    explore(batch, hints)
    return batch.decide() != batch.text or batch.doubts()[1] < DOUBTED


def fit(table: scorer.Table) -> bytes:
    """Its output is shifted, so that 0 is the bar."""
    network = scorer.fit(table, 1)
    ratios = network.ratios(table.features[table.is_right], table.rows[table.is_right])
    network.layers[-1][-1] -= np.quantile(ratios, LOST_SHARE)
    return network.section()
