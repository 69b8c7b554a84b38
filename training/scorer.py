"""Fits the network of mojibake/scorer.py to trials, by Adam on the log loss."""

from array import array
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from training.plausibility import Array
from ungarble.mojibake.scorer import EVIDENCE, SHAPE

EPOCHS, TRIALS_PER_STEP, RATE = 10, 512, 0.006
DECAY = 0.02  # of the weights, so that odd input meets a smooth function
FALL_SCALE = 0.1
LINE_WEIGHT = 1.3
# The world has clean text of more kinds than any sample. So the loss also charges a ratio for
# going beyond the evidence in words, or beyond this where clean text is full of what it changes.
BOLDNESS, ORDINARY_RATIO = 0.1, -2.5
FEATURES, HIDDEN, FALLS = SHAPE["features"], SHAPE["hidden"], SHAPE["falls"]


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


def tabulate(trials: Iterable[Trial]) -> Table:
    cells, sizes, weights = array("f"), [], []
    for trial in trials:
        for features, *rest in trial.options:
            cells.extend(features)  # type: ignore[arg-type]
            cells.extend(rest)  # type: ignore[arg-type]
        sizes.append(len(trial.options))
        weights.append(trial.weight)
    table = np.frombuffer(cells, np.float32).reshape(-1, FEATURES + 4)
    rows = 2 * table[:, FEATURES : FEATURES + 2].astype(np.intp) + [0, 1]
    return Table(
        table[:, :FEATURES],
        rows,
        table[:, -2],
        table[:, -1] > 0,
        np.array(sizes),
        np.array(weights, np.float32),
    )


def fit(table: Table, encodings: int) -> dict[str, bytes]:
    roots = np.sign(table.features) * np.sqrt(np.abs(table.features))
    mean, spread = roots.mean(0), np.maximum(roots.std(0), 0.3)
    inputs, falls = (roots - mean) / spread, table.features[:, :FALLS] * FALL_SCALE
    # Invented languages make foreign accents in a line of known words commoner than they are.
    offsets, limits = (
        table.offsets - LINE_WEIGHT * table.features[:, EVIDENCE["line"]],
        _limits(table),
    )
    rng = np.random.default_rng(0)
    shapes = (FEATURES + 1 + 2 * encodings, HIDDEN), (HIDDEN + FALLS + 1,)
    first, last = (rng.normal(0, 0.15, shape).astype(np.float32) for shape in shapes)
    first[FEATURES + 1 :], last[HIDDEN:-1] = 0, 1
    moments = [[np.zeros_like(each), np.zeros_like(each)] for each in (first, last)]
    starts = np.cumsum(table.sizes) - table.sizes
    order = np.concatenate([rng.permutation(len(starts)) for _ in range(EPOCHS)])
    steps = len(order) // TRIALS_PER_STEP
    for step, chosen in enumerate(np.array_split(order, steps)):
        sizes = table.sizes[chosen]
        bounds = np.cumsum(sizes) - sizes
        at = np.repeat(starts[chosen] - bounds, sizes) + np.arange(sizes.sum())
        given = np.zeros((len(at), len(first)), np.float32)
        given[:, :FEATURES], given[:, FEATURES] = inputs[at], 1
        np.put_along_axis(given, FEATURES + 1 + table.rows[at], 1, axis=1)
        hidden = np.maximum(given @ first, 0)
        top = np.column_stack([hidden, falls[at], given[:, FEATURES]])
        ratios = top @ last
        errors = _errors(ratios + offsets[at], table.is_right[at], bounds, sizes)
        errors *= np.repeat(table.weights[chosen], sizes)
        errors = (errors + BOLDNESS * np.clip(ratios - limits[at], 0, 3) / 2).astype(np.float32)
        gradients = given.T @ (errors[:, None] * last[:HIDDEN] * (hidden > 0)), errors @ top
        rate = RATE * min(1, (step + 1) / 100) * (1 - step / steps)
        for weights, gradient, (average, square) in zip(
            (first, last), gradients, moments, strict=True
        ):
            average += 0.1 * (gradient - average)
            square += max(0.002, 1 / (step + 1)) * (gradient * gradient - square)
            weights -= rate * average / (np.sqrt(square) + 1e-3)
        first *= 1 - rate * DECAY
    return _sections(first, last, mean, spread)


def _limits(table: Table) -> Array:
    """For each option, the ratio beyond which it is charged."""
    words, swaps, ordinary = (
        table.features[:, EVIDENCE[k]] for k in ("words", "swaps", "ordinary")
    )
    least = np.where(ordinary > 0, ORDINARY_RATIO, np.minimum(words, swaps))
    limits: Array = np.where((least < EVIDENCE["ample"]) & (table.rows[:, 0] > 0), least, np.inf)
    return limits


def _errors(scores: Array, is_right: Array, bounds: Array, sizes: Array) -> Array:
    """The gradient: each option's probability, less its share among the right ones."""
    peaks = np.maximum(np.maximum.reduceat(scores, bounds), 0)
    chances = np.exp(scores - np.repeat(peaks, sizes))
    chances /= np.repeat(np.add.reduceat(chances, bounds) + np.exp(-peaks), sizes)
    right = np.where(is_right, scores, -1e9)
    shares = np.exp(right - np.repeat(np.maximum.reduceat(right, bounds), sizes)) * is_right
    errors: Array = chances - shares / np.repeat(
        np.maximum(np.add.reduceat(shares, bounds), 1), sizes
    )
    return errors


def _sections(first: Array, last: Array, mean: Array, spread: Array) -> dict[str, bytes]:
    """With the scaling of the features folded in."""
    weights = np.zeros((FEATURES + 2, HIDDEN), "<f4")
    weights[:FEATURES] = first[:FEATURES] / spread[:, None]
    weights[FEATURES] = last[:HIDDEN]
    weights[FEATURES + 1, : FALLS + 1] = *(last[HIDDEN:-1] * FALL_SCALE), last[-1]
    rows = first[FEATURES + 1 :] + (first[FEATURES] - mean @ weights[:FEATURES]) / 2
    return {"weights": weights.tobytes(), "rows": rows.astype("<f4").tobytes()}
