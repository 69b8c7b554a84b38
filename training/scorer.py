"""Fits a network of mojibake/scorer.py to trials, by Adam on the log loss."""

from array import array
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from training.plausibility import Array
from ungarble.mojibake.scorer import SHAPE

EPOCHS, TRIALS_PER_STEP, RATE = 14, 512, 0.006
DECAY = 0.02  # of the weights, so that odd input meets a smooth function
LINE_WEIGHT = 1.3
# The world has clean text of more kinds than any sample. So the loss also charges a ratio for going
# beyond the evidence in words, or beyond this where clean text is full of what it changes.
BOLDNESS, ORDINARY_RATIO = 0.18, -2.5
# This share of the options is also shown with the evidence of others, for that charge alone. The
# network thus learns to heed the evidence on text that is unlike any sample, too.
SWAPPED_SHARE = 0.25
# Trials that are won say nothing of what lies beyond. So a right repair with a large fall in cost
# is also charged for staying below a share of it, which keeps long pieces sure and in order.
SURE_FALL, FALL_SHARE, TIMIDITY = 40, 0.27, 0.1
SHARDS = 8  # of the trials, each with its own seed
HIDDEN, SECOND = SHAPE["hidden"], SHAPE["second"]
EVIDENCE = [SHAPE[name] for name in ("words", "swaps", "ordinary", "evidence")]


class Option(NamedTuple):
    features: list[float]
    wrong_row: int
    right_row: int
    offset: float
    is_right: bool


class Trial(NamedTuple):
    """If no option is right, the piece is clean."""

    options: list[Option]
    weight: float


class Table(NamedTuple):
    """The options of all trials, in order."""

    features: Array
    rows: Array
    offsets: Array
    is_right: Array
    sizes: Array
    weights: Array


def tabulate(trials: Iterable[Trial], count: int) -> Table:
    """`count` is that of the features."""
    cells, sizes, weights = array("f"), [], []
    for trial in trials:
        for features, *rest in trial.options:
            cells.extend(features)  # type: ignore[arg-type]
            cells.extend(rest)  # type: ignore[arg-type]
        sizes.append(len(trial.options))
        weights.append(trial.weight)
    table = np.frombuffer(cells, np.float32).reshape(-1, count + 4)
    rows = 2 * table[:, count : count + 2].astype(np.intp) + [0, 1]
    return Table(
        table[:, :count],
        rows,
        table[:, -2],
        table[:, -1] > 0,
        np.array(sizes),
        np.array(weights, np.float32),
    )


class Network:
    """As the kernel's, but over standardised inputs, with a column for the bias and each row."""

    def __init__(self, table: Table, encodings: int, seed: int = 0) -> None:
        roots = _roots(table.features)
        self.mean, self.spread = roots.mean(0), np.maximum(roots.std(0), 0.3)
        self.count, self.rng = len(self.mean), np.random.default_rng(seed)
        shapes = (self.count + 1 + 2 * encodings, HIDDEN), (HIDDEN + 1, SECOND), (SECOND + 1, 1)
        self.layers = [self.rng.normal(0, 0.15, shape).astype(np.float32) for shape in shapes]
        self.layers[0][self.count + 1 :] = 0
        self.moments = [(np.zeros_like(each), np.zeros_like(each)) for each in self.layers]

    def ratios(self, features: Array, rows: Array) -> Array:
        given = np.zeros((len(rows), len(self.layers[0])), np.float32)
        given[:, : self.count] = (_roots(features) - self.mean) / self.spread
        given[:, self.count] = 1
        np.put_along_axis(given, self.count + 1 + rows, 1, axis=1)
        self.inputs = [given]
        for layer in self.layers[:-1]:
            units = np.maximum(self.inputs[-1] @ layer, 0)
            self.inputs.append(np.column_stack([units, given[:, self.count]]))
        ratios: Array = (self.inputs[-1] @ self.layers[-1])[:, 0]
        return ratios

    def learn(self, errors: Array, step: int, steps: int) -> None:
        """From the gradient of the loss by the last ratios."""
        rate = RATE * min(1, (step + 1) / 100) * (1 - step / steps)
        errors = errors.astype(np.float32)[:, None]
        for depth in reversed(range(len(self.layers))):
            weights, given = self.layers[depth], self.inputs[depth]
            gradient, (average, square) = given.T @ errors, self.moments[depth]
            if depth:
                errors = errors @ weights[:-1].T * (given[:, :-1] > 0)
            average += 0.1 * (gradient - average)
            square += max(0.002, 1 / (step + 1)) * (gradient * gradient - square)
            weights -= rate * average / (np.sqrt(square) + 1e-3)
        self.layers[0] *= 1 - rate * DECAY

    def section(self) -> bytes:
        """With the scaling of the features folded in."""
        first, *others = self.layers
        weights = first[: self.count] / self.spread[:, None]
        rows = first[self.count + 1 :] + (first[self.count] - self.mean @ weights) / 2
        return b"".join(each.astype("<f4").tobytes() for each in (weights, rows, *others))


def blank(features: int, encodings: int) -> bytes:
    return bytes(4 * (HIDDEN * (features + 2 * encodings) + (HIDDEN + 2) * SECOND + 1))


def _roots(features: Array) -> Array:
    roots: Array = np.sign(features) * np.sqrt(np.abs(features))
    return roots


def fit(table: Table, encodings: int) -> Network:
    """By the log loss alone."""
    network = Network(table, encodings)
    for step, steps, trials, at in _steps(table, network.rng):
        scores = network.ratios(table.features[at], table.rows[at]) + table.offsets[at]
        network.learn(_errors(table, scores, trials, at), step, steps)
    return network


def fit_to_evidence(table: Table, encodings: int, seed: int) -> bytes:
    network = Network(table, encodings, seed)
    # Invented languages make foreign accents in a line of known words commoner than they are.
    offsets = table.offsets - LINE_WEIGHT * table.features[:, SHAPE["line"]]
    limits, floors = _limits(table), _floors(table)
    limited = np.flatnonzero(limits < np.inf)
    for step, steps, trials, at in _steps(table, network.rng):
        copied = at[: round(SWAPPED_SHARE * len(at))]
        copied = copied[table.rows[copied, 0] > 0]
        lenders = network.rng.choice(limited, len(copied))
        shown = np.concatenate([at, copied])
        features = table.features[shown]
        features[len(at) :, EVIDENCE] = table.features[lenders][:, EVIDENCE]
        ratios = network.ratios(features, table.rows[shown])
        errors = BOLDNESS * np.clip(ratios - limits[np.concatenate([at, lenders])], 0, 3) / 2
        errors[len(at) :] *= SWAPPED_SHARE
        real = ratios[: len(at)]
        errors[: len(at)] += _errors(table, real + offsets[at], trials, at)
        errors[: len(at)] -= TIMIDITY * np.clip(floors[at] - real, 0, 3) / 3
        network.learn(errors, step, steps)
    return network.section()


def _steps(table: Table, rng: np.random.Generator) -> Iterator[tuple[int, int, Array, Array]]:
    """The number of each step and of all, its trials, and the places of their options."""
    starts = np.cumsum(table.sizes) - table.sizes
    order = np.concatenate([rng.permutation(len(starts)) for _ in range(EPOCHS)])
    steps = len(order) // TRIALS_PER_STEP
    for step, trials in enumerate(np.array_split(order, steps)):
        sizes = table.sizes[trials]
        firsts = np.repeat(starts[trials] - (np.cumsum(sizes) - sizes), sizes)
        yield step, steps, trials, firsts + np.arange(sizes.sum())


def _limits(table: Table) -> Array:
    """For each option, the ratio beyond which it is charged."""
    words, swaps, ordinary, _ = table.features[:, EVIDENCE].T
    least = np.where(ordinary > 0, ORDINARY_RATIO, np.minimum(words, swaps))
    limits: Array = np.where((least < SHAPE["ample"]) & (table.rows[:, 0] > 0), least, np.inf)
    return limits


def _floors(table: Table) -> Array:
    """And that below which it is. What repeats itself counts three times at most."""
    falls = np.minimum(table.features[:, SHAPE["fall"]], 3 * table.features[:, SHAPE["novel fall"]])
    is_sure = table.is_right & (table.rows[:, 0] > 0) & (falls > SURE_FALL)
    floors = np.minimum(FALL_SHARE * falls, _limits(table))
    return np.where(is_sure, floors, -np.inf)


def _errors(table: Table, scores: Array, trials: Array, at: Array) -> Array:
    """The gradient: each option's probability, less its share among the right ones."""
    sizes, is_right = table.sizes[trials], table.is_right[at]
    bounds = np.cumsum(sizes) - sizes
    peaks = np.maximum(np.maximum.reduceat(scores, bounds), 0)
    chances = np.exp(scores - np.repeat(peaks, sizes))
    chances /= np.repeat(np.add.reduceat(chances, bounds) + np.exp(-peaks), sizes)
    right = np.where(is_right, scores, -1e9)
    shares = np.exp(right - np.repeat(np.maximum.reduceat(right, bounds), sizes)) * is_right
    errors: Array = chances - shares / np.repeat(
        np.maximum(np.add.reduceat(shares, bounds), 1), sizes
    )
    return errors * np.repeat(table.weights[trials], sizes)
