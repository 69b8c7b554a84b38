"""Fits mojibake/model.bin: the gate, the prices, the scorer, the screen and neighbours' weights.

It needs the character model and the detector that will ship with it.

The scorer is a conditional logit over the options that the search itself finds for a piece, with
"clean" at 0. Each option's score is offset by how often its misreading was sampled, so what is
learnt is a likelihood ratio, which holds under any prior. A second kind of trial sets one
misreading against "clean" whatever the gate says, as happens among garbled neighbours.
"""

from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from math import log
from multiprocessing import get_context
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np

from training import foreign, gate, misreadings, neighbours, scorer, screen, specimens, vocabulary
from training.misreadings import ENCODINGS, MISREADINGS, WEIGHTS, Misreading, Specimen
from training.texts import Library, Urn, load
from training.usage import LANGUAGES
from ungarble.language.plausibility import CHARACTER_MODEL
from ungarble.mojibake import pages
from ungarble.mojibake.batch import RepairBatch
from ungarble.mojibake.hints import RepairHints
from ungarble.mojibake.model import NEVER, RepairModel
from ungarble.mojibake.scorer import SHAPE
from ungarble.mojibake.search import Search

GARBLED, CLEAN, FOR_PRICES = 340_000, 1_800_000, 16_000
MIXED_SHARE = 0.1
UNKNOWN_SHARE = 0.06  # of garbled pieces, whose right repair is withheld
CLEAN_WEIGHT = 3  # false repairs are rare even here, and matter most
DEAREST_AMONG_NEIGHBOURS = 9.5
FOREIGN_SHARE = 0.14  # of clean text, in languages that the character model does not know
# Where the search for prices starts: each damage, lenience, the edges of UTF-8 and of the rest,
# and a known word.
FIRST_PRICES = (1, 4, 1, 1, 2.5, 2, 2, 2, 3, 0.3, 3, 8, 2, 6, 20, 3, 4)
DAMAGES, LEAST_PRICE = 9, 0.4
HARM = 2  # a changed clean word is as bad as so many missed repairs
LEAST_LETTER_SHARE = 2e-4  # of a language's letters outside ASCII; rarer ones are in loan words
ROWS = {codec: row for row, codec in enumerate(["other", *ENCODINGS])}
NETWORKS = 4  # in the scorer
_SHARED: list[Callable[[int], Any]] = []  # with the processes that run it


def train(folder: Path) -> dict[str, bytes]:
    library, unknown_lines = load(folder, tuple(LANGUAGES)), foreign.load(folder.parent)
    sections = _first_sections(library)
    sections["prices"] = _fit_prices(library, _hints(sections))
    table = _table(partial(_trials, library, unknown_lines, _hints(sections)), SHAPE["features"])
    fit = partial(scorer.fit_to_evidence, table, len(ROWS))
    sections["scorer"] = b"".join(_side_by_side(fit, NETWORKS))
    table = _table(partial(screen.trials, library, _hints(sections)), SHAPE["screen"])
    sections["screen"] = screen.fit(table)
    return sections | {"neighbours": neighbours.fit(library, unknown_lines, _hints(sections))}


def _first_sections(library: Library) -> dict[str, bytes]:
    """The gate and the lists, with networks that give 0 and the weights to start from."""
    return gate.train(library, CHARACTER_MODEL.sections["characters"]) | {
        "vocabulary": vocabulary.train(library, ROWS),
        "scorer": scorer.blank(SHAPE["features"], len(ROWS)),
        "screen": scorer.blank(SHAPE["screen"], 1),
        "prices": array("f", FIRST_PRICES).tobytes(),
        "neighbours": array("f", neighbours.FIRST_WEIGHTS).tobytes(),
        "encodings": "\n".join(
            f"{codec} {misreadings.WRONG_COSTS.get(codec, NEVER)} {_region(codec)}"
            for codec in ROWS
        ).encode(),
        "costs": _costs().tobytes(),
        "alphabets": "\n".join(_alphabet(library, each) for each in LANGUAGES).encode(),
    }


def _hints(sections: dict[str, bytes]) -> RepairHints:
    return RepairHints(
        RepairModel({name: memoryview(section) for name, section in sections.items()})
    )


def _table(trials: Callable[[int], Iterator[scorer.Trial]], features: int) -> scorer.Table:
    parts = _side_by_side(lambda shard: scorer.tabulate(trials(shard), features), scorer.SHARDS)
    return scorer.Table(*map(np.concatenate, zip(*parts, strict=True)))


def _side_by_side(job: Callable[[int], Any], count: int) -> list[Any]:
    _SHARED[:] = [job]
    with get_context("fork").Pool() as pool:
        return pool.map(_run_shared, range(count), 1)


def _run_shared(number: int) -> Any:
    return _SHARED[0](number)


def _region(codec: str) -> int:
    """That of the language which uses an encoding most."""
    page = vocabulary.MAIN_PAGES.get(misreadings.main_language(codec))
    return ROWS[page] if page else 0


def _costs() -> "array[float]":
    costs = array(
        "f",
        (
            misreadings.cost(Misreading(wrong, right, is_damaged))
            for wrong in ROWS
            for right in ROWS
            for is_damaged in (False, True)
        ),
    )
    costs[0] = misreadings.UNKNOWN
    return costs


def _alphabet(library: Library, language: str) -> str:
    words = library.texts[language].non_ascii_words.items
    counts = Counter(
        each for each in "".join(words[:40_000]) if each >= "\x80" and each <= "\uffff"
    )
    is_large = len(counts) > 1000
    least = 1 if is_large else LEAST_LETTER_SHARE * 10 * counts.total()
    letters = "".join(
        each for each, count in counts.items() if count >= least and not each.isspace()
    )
    capitals = letters.upper() + "İ" * ("ı" in letters)
    return f"{language} {''.join(sorted(set(letters + capitals)))}"


def _in_kernel(hints: RepairHints, misreading: Misreading) -> pages.Rereading:
    wrong, right, is_damaged = misreading
    found = hints.misreading(hints.model.page(wrong), hints.model.page(right), is_damaged)
    assert found is not None
    return found


class Case(NamedTuple):
    misreading: pages.Rereading
    specimen: Specimen
    clean: str
    """The part of it that must not change."""


def _fit_prices(library: Library, hints: RepairHints) -> bytes:
    """Coordinate descent on how many spans come out wrong when the misreading is known."""
    rng, cases = Random("prices"), []
    while len(cases) < FOR_PRICES:
        misreading = MISREADINGS.draw(rng)
        if alone := misreadings.specimen(rng, library, misreading):
            mixed = (
                misreadings.beside_clean(rng, library, alone)
                if rng.random() < MIXED_SHARE
                else alone
            )
            if RepairBatch(mixed.garbled, hints).count == 1:
                clean = mixed.text.replace(alone.text, "", 1).strip()
                cases.append(Case(_in_kernel(hints, misreading), mixed, clean))

    def loss(prices: bytes, index: int) -> float:
        hints.prices = prices
        return sum(
            _loss(hints, each) for each in cases if each.misreading.is_damaged or index >= DAMAGES
        )

    return neighbours.descend(FIRST_PRICES, loss, lambda index: LEAST_PRICE * (index != DAMAGES))


def _loss(hints: RepairHints, case: Case) -> int:
    batch = RepairBatch(case.specimen.garbled, hints)
    option = batch.weigh(0, case.misreading)
    text = _applied(batch, option[0]) if option else batch.text
    return (text != case.specimen.text) + HARM * (case.clean not in text)


def _applied(batch: RepairBatch, option: int) -> str:
    return batch.text.replace(batch.suspect(0)[1], batch.repair_of(option), 1)


class Recorder(RepairBatch):
    """Keeps the features of each option."""

    def __init__(self, text: str, hints: RepairHints) -> None:
        super().__init__(text, hints)
        self.tried: dict[Misreading, tuple[int, list[float]]] = {}

    def weigh(
        self, index: int, misreading: pages.Rereading, is_forced: bool = False
    ) -> tuple[int, float, int] | None:
        key = Misreading(misreading.wrong.codec, misreading.right.codec, misreading.is_damaged)
        if (option := super().weigh(index, misreading)) and key not in self.tried:
            self.tried[key] = option[0], self.judge.features
        return option


def _trials(
    library: Library, unknown_lines: Urn[str], hints: RepairHints, shard: int
) -> Iterator[scorer.Trial]:
    rng, total = Random(f"scorer {shard}"), sum(WEIGHTS.values())
    offsets = {each: log(GARBLED * weight / total / CLEAN) for each, weight in WEIGHTS.items()}
    common = {
        each: weight
        for each, weight in WEIGHTS.items()
        if misreadings.cost(each) <= DEAREST_AMONG_NEIGHBOURS
    }
    among_neighbours, rivalry = (
        Urn(common.items()),
        log(GARBLED * sum(common.values()) / total / CLEAN),
    )
    unknown = log(GARBLED * UNKNOWN_SHARE / CLEAN / CLEAN_WEIGHT)

    def option(batch: Recorder, key: Misreading, offset: float, is_right: bool) -> scorer.Option:
        return scorer.Option(
            batch.tried[key][1], ROWS[key.wrong], ROWS[key.right], offset, is_right
        )

    for number in range(shard, GARBLED + CLEAN, scorer.SHARDS):
        truth = MISREADINGS.draw(rng) if number < GARBLED else None
        if truth is None and rng.random() < FOREIGN_SHARE:
            text = specimens.part_of(rng, unknown_lines.draw(rng))
            specimen: Specimen | None = Specimen(text, text)
        else:
            specimen = _specimen(rng, library, truth)
        if not specimen or (batch := Recorder(specimen.garbled, hints)).count != 1:
            continue
        if batch.has_suspects:
            Search(batch, hints, 0).run(may_look_deeper=False)
            right = _right_options(batch, specimen, truth)
            withheld = right if rng.random() < UNKNOWN_SHARE else []
            options = [
                option(batch, key, offsets[key] - log(CLEAN_WEIGHT), key in right)
                for key in batch.tried
                if key not in withheld
            ]
            batch.describe_unknown(0)
            options.append(
                scorer.Option(
                    batch.judge.features, 0, 0, unknown, bool(truth) and right == withheld
                )
            )
            yield scorer.Trial(options, 1 if truth else CLEAN_WEIGHT)
        known = truth or among_neighbours.draw(rng)
        if known in common and batch.weigh(0, _in_kernel(hints, known)):
            yield scorer.Trial([option(batch, known, rivalry, bool(truth))], 1)


def _specimen(rng: Random, library: Library, truth: Misreading | None) -> Specimen | None:
    if truth is None:
        text = specimens.clean(rng, library, misreadings.any_language(rng))
        return Specimen(text, text)
    made = misreadings.specimen(rng, library, truth)
    return (
        misreadings.beside_clean(rng, library, made)
        if made and rng.random() < MIXED_SHARE
        else made
    )


def _right_options(
    batch: Recorder, specimen: Specimen, truth: Misreading | None
) -> list[Misreading]:
    """Those that give the text; where bytes are lost, that of the true misreading will do."""
    exact = [key for key, (at, _) in batch.tried.items() if _applied(batch, at) == specimen.text]
    if exact or truth is None:
        return exact
    near = [key for key in batch.tried if key[:2] == truth[:2]]
    return [truth] if truth in near else near * (truth.is_damaged and truth.wrong != "cp932")
