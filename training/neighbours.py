"""Fits the weights that the other pieces of a file or column have, on sources that are made up.

A source has one language and one kind of piece. None, some or all of its pieces suffered one
misreading. The clean ones may be Western, in a language that no model knows, or odd in one way.
"""

from array import array
from collections.abc import Callable, Iterable
from random import Random
from typing import NamedTuple

from training import misreadings, specimens
from training.texts import Library, Urn
from training.writing import write
from ungarble.mojibake.batch import RepairBatch
from ungarble.mojibake.hints import RepairHints
from ungarble.mojibake.search import explore

# Where the descent starts, in the order of mojibake/structs.pxd.
FIRST_WEIGHTS = (5, 0.3, 0.5, 7, 4, 16, 0.3, 0.02, 3, 7, 0.04, 6, 0.5)
SOURCES = 2400
SIZES, GARBLED_SHARES = (3, 5, 10, 20, 50, 150, 400), (0, 0, 0, 0.02, 0.2, 0.5, 0.9, 0.98, 1, 1)
ODD_SHARE, WESTERN_SHARE = 0.5, 0.5  # of sources, whose clean pieces are so
DEAREST = 12  # of the misreadings
HARM = 60  # a changed clean piece is as bad as so many missed repairs
FACTORS, INERTIA = (0.85, 1.2, 0.7, 1.4), 2  # a weight moves only if the loss falls by so much


class Pieces(NamedTuple):
    given: list[str]
    meant: list[str]


def descend(
    first: Iterable[float],
    loss: Callable[[bytes, int], float],
    least: Callable[[int], float] = lambda index: 0,
) -> bytes:
    """Coordinate descent. `loss` gets the weights, and the index of the one that moves."""
    weights = array("f", first)
    for index, start in enumerate(weights):
        losses = {start: loss(weights.tobytes(), index) - INERTIA}
        for factor in FACTORS:
            weights[index] = max(start * factor, least(index))
            losses.setdefault(weights[index], loss(weights.tobytes(), index))
        weights[index] = min(losses, key=losses.__getitem__)
    return weights.tobytes()


def fit(library: Library, unknown_lines: Urn[str], hints: RepairHints) -> bytes:
    rng = Random("neighbours")
    sources = [_source(rng, library, unknown_lines) for _ in range(SOURCES)]
    sources = [each for each in sources if RepairBatch("\n".join(each.given), hints).has_suspects]

    def loss(weights: bytes, index: int) -> float:
        hints.neighbour_weights = weights
        return sum(_loss(each, hints) for each in sources)

    return descend(FIRST_WEIGHTS, loss)


def _loss(source: Pieces, hints: RepairHints) -> float:
    """A long source counts by the square root of its size."""
    explore(batch := RepairBatch("\n".join(source.given), hints), hints)
    rows = zip(found := batch.decide().split("\n"), *source, strict=True)
    wrong = sum(HARM if given == meant else 1 for got, given, meant in rows if got != meant)
    return float(wrong / len(found) ** 0.5)


def _source(rng: Random, library: Library, unknown_lines: Urn[str]) -> Pieces:
    while (misreading := misreadings.MISREADINGS.draw(rng)).is_damaged or (
        misreadings.cost(misreading) > DEAREST or misreading.wrong.startswith("utf")
    ):
        pass
    language, size = misreadings.languages_of(misreading.right).draw(rng), rng.choice(SIZES)
    share, kind = rng.choice(GARBLED_SHARES), specimens.LANGUAGE.draw(rng)
    clean_kind = specimens.ANY.draw(rng) if rng.random() < ODD_SHARE else kind
    is_western = share and rng.random() < WESTERN_SHARE
    clean_language = rng.choice(specimens.NAMED_ABROAD) if is_western else language
    start = rng.randrange(len(unknown_lines.items) - size)  # the lines of a language lie together
    is_unknown, source = rng.random() < (0.2 if share else 0.6), Pieces([], [])
    for at in range(start, start + size):
        if rng.random() < share:
            data = write(kind(rng, library, language), misreading.right)
            meant = data.decode(misreading.right, "replace")
            wrong = "latin-1" if misreading.wrong == misreading.right else misreading.wrong
            given = misreadings.misread(data, wrong)
        elif is_unknown:
            given = meant = specimens.part_of(rng, unknown_lines.items[at])
        else:
            given = meant = clean_kind(rng, library, clean_language)
        if "\n" not in given + meant and "\ufffd" not in given:
            source.given.append(given)
            source.meant.append(meant)
    return source if source.given else _source(rng, library, unknown_lines)
