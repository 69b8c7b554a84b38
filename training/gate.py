"""Fits the gate: logistic regression on each position of clean and of garbled text."""

from random import Random

import numpy as np

from training import misreadings, specimens
from training.plausibility import CHARACTER, EMOJI_ROW, NOT_A_LETTER, Array
from training.texts import Library
from ungarble.mojibake.gate import SHAPE

ROUNDS, LINES_PER_ROUND = 50, 50_000
BATCH = 1 << 14
RATE = 0.5
GARBLED_SHARE = 0.38
LINE_SHARE = 0.55  # of clean text: a false alarm in ordinary prose costs the most time
# A miss costs a repair, and a false alarm only time.
WEIGHT_OF_GARBLED = 2.5
# Mojibake that is all letters of one script is rare among the samples, and needs the most help.
WEIGHT_OF_WORDLIKE = 9
FIRST_NOT_LATIN = 0x370
# A pair is ordinary if, by those weights, it is garbled less often than this beside clean.
ORDINARY_ODDS, UNSEEN = 0.3, 2
LONGEST_GARBLED = 60  # its later characters teach little more


def train(library: Library, characters: memoryview) -> dict[str, bytes]:
    table = np.frombuffer(characters, CHARACTER)
    kinds = (table["group"].astype(np.uint64) * 4 + table["case"]) << 4 | table["in_group"] >> 4
    weights, squares = np.zeros(1 << SHAPE["bits"]), np.full(1 << SHAPE["bits"], 0.1)
    pairs = []
    for number in range(ROUNDS):
        rng = Random(f"gate {number}")
        shown, meant = zip(*(_sample(rng, library) for _ in range(LINES_PER_ROUND)), strict=True)
        features, labels, importance, keys = _positions(_codes(shown), _codes(meant), kinds)
        pairs.append(_summed(keys, ~labels, labels * importance))
        for start in range(0, len(labels), BATCH):
            rows = features[:, start : start + BATCH]
            errors = 1 / (1 + np.exp(-weights[rows].sum(0))) - labels[start : start + BATCH]
            errors *= importance[start : start + BATCH]
            gradient = np.bincount(rows.ravel(), np.tile(errors, len(rows)), len(weights))
            squares += gradient * gradient
            weights -= RATE * gradient / np.sqrt(squares)
    return {
        "gate": np.clip(np.rint(weights * SHAPE["steps"]), -127, 127).astype(np.int8).tobytes(),
        "pairs": _ordinary(*_summed(*map(np.concatenate, zip(*pairs, strict=True)))),
    }


def _summed(keys: Array, clean: Array, garbled: Array) -> tuple[Array, Array, Array]:
    distinct, places = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(places, clean), np.bincount(places, garbled)


def _ordinary(pairs: Array, clean: Array, garbled: Array) -> bytes:
    """Where two pairs have one place in the table, the commoner gets it."""
    order = np.argsort(clean, kind="stable")
    pairs = pairs[order][(garbled + UNSEEN < ORDINARY_ODDS * clean)[order]]
    table = bytearray(1 << SHAPE["pair bits"])
    for key in (pairs * np.uint64(SHAPE["mix"]) >> np.uint64(56 - SHAPE["pair bits"])).tolist():
        table[key >> 8] = key & 0xFF | 1
    return bytes(table)


def _sample(rng: Random, library: Library) -> tuple[str, str]:
    """A line, and one as long that differs from it where it is garbled."""
    if rng.random() > GARBLED_SHARE:
        kind = specimens.line if rng.random() < LINE_SHARE else specimens.familiar
        line = kind(rng, library, misreadings.any_language(rng))
        return line, line
    shown, meant = misreadings.specimen(rng, library, misreadings.MISREADINGS.draw(rng)) or ("", "")
    meant = meant if len(meant) == len(shown) else " " * len(shown)
    return shown[:LONGEST_GARBLED], meant[:LONGEST_GARBLED]


def _codes(lines: tuple[str, ...]) -> Array:
    codes = np.frombuffer("   ".join(("", *lines, "")).encode("utf-32-le"), "<u4")
    return np.where(codes > 0xFFFF, EMOJI_ROW, codes).astype(np.uint64)


def _positions(codes: Array, meant: Array, kinds: Array) -> tuple[Array, Array, Array, Array]:
    """The features, as the kernel has them, label, weight and pair of each position it scores."""
    is_marked = codes >= 0x80
    window = np.ones(SHAPE["window"], np.uint8)
    places = np.flatnonzero(np.convolve(is_marked, window))
    labels = np.convolve(is_marked & (codes != meant), window)[places] > 0
    recent, kind = np.zeros(len(places), np.uint64), np.zeros(len(places), np.uint64)
    for back in range(4):
        recent |= codes[places - back] << np.uint64(16 * back)
    for back in range(SHAPE["window"]):
        kind = kind << np.uint64(16) | kinds[codes[places - back]]
    grams = [recent << np.uint64(16 * n) >> np.uint64(16 * n) for n in range(4)]
    mix, salts = np.uint64(SHAPE["mix"]), np.arange(5, dtype=np.uint64)[:, None]
    hashes = (np.stack([*grams, kind]) * mix + salts) * mix >> np.uint64(64 - SHAPE["bits"])
    scripts = [kinds[codes[places - back]] >> np.uint64(4) for back in range(SHAPE["window"])]
    is_wordlike = (codes[places] >= FIRST_NOT_LATIN) & (scripts[0] % 4 != NOT_A_LETTER)
    is_wordlike &= np.all(np.equal(scripts, scripts[0]), axis=0)
    importance = np.where(is_wordlike, WEIGHT_OF_WORDLIKE, WEIGHT_OF_GARBLED)
    symbols = np.where(codes < SHAPE["many"], codes, kinds[codes] + np.uint64(SHAPE["many"]))
    pairs = symbols[places - 1] << np.uint64(16) | symbols[places]
    return hashes.astype(np.intp), labels, np.where(labels, importance, 1), pairs
