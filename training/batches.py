# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""The trainer's hot loops. Features come from the kernel itself, so the two cannot drift apart."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import sqrtf
from cython.cimports.ungarble.kernel.features import sample_evenly, sample_values
from cython.cimports.ungarble.kernel.pairs import ScanResult, find_values
from cython.cimports.ungarble.kernel.structs import (
    LARGE_SAMPLE,
    MAX_CLASSES,
    MAX_MARKS,
    MAX_NEIGHBOURHOODS,
    MEASURES,
    NEIGHBOURHOODS,
    POOL_ROOM,
    SINGLE_BYTE,
    SMALL_SAMPLE,
    WIDTH,
    Inputs,
    Pool,
    Rules,
    Sample,
)
from cython.cimports.ungarble.kernel.validity import (
    damage_cost,
    load_rules,
    reading_alike,
)
from cython.cimports.ungarble.language.network import describe

# As in use: how often a sample is a small one, and how often the bytes that it missed are added.
SMALL_SHARE = cython.declare(cython.float, 0.5)
MISSED_SHARE = cython.declare(cython.float, 0.6)


def add_row(sums: cython.p_float, row: cython.p_float) -> cython.void:
    k: cython.Py_ssize_t
    for k in range(MAX_CLASSES):
        sums[k] += row[k]


class Batch:
    """The features of some samples, and the table's forward and backward steps over them."""

    def __init__(self, table: Any, size: int, sections: dict[str, memoryview], dropout: float):
        self.sections, self.table, self.dropout, self.state = sections, table, dropout, 1
        load_rules(cython.address(self.rules), sections)
        self.squares = np.full(len(table), 1e-3, np.float32)
        self.rows = np.zeros((2 * size, POOL_ROOM), np.uint32)
        self.counts = np.zeros(2 * size, np.int32)
        self.scales = np.zeros(2 * size, np.float32)
        self.neighbourhoods = np.zeros((size, MAX_NEIGHBOURHOODS + MAX_MARKS), np.uint16)
        self.neighbourhood_counts = np.zeros(size, np.int32)
        self.pooled = np.zeros((size, 2 * WIDTH + MEASURES), np.float32)
        self.costs = np.zeros((size, MAX_CLASSES), np.float32)
        self.right = np.zeros((size, MAX_CLASSES), np.float32)

    def load_bytes(self, samples: list[bytes], labels: cython.uchar[::1]) -> None:
        pooled: cython.float[:, ::1] = self.pooled
        costs: cython.float[:, ::1] = self.costs
        right: cython.float[:, ::1] = self.right
        sample = cython.declare(Sample)
        sample.inputs.table, sample.inputs.rows = cython.NULL, 0
        i: cython.Py_ssize_t
        k: cython.Py_ssize_t
        for i in range(len(samples)):
            data: bytes = samples[i]
            start: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
            budget: cython.int = SMALL_SAMPLE if self.uniform() < SMALL_SHARE else LARGE_SAMPLE
            sample_evenly(cython.address(sample), start, len(data), budget)
            if not sample.complete and self.uniform() < MISSED_SHARE:
                self.add_missed(cython.address(sample), labels[i])
            self.pool_inputs(cython.address(sample.inputs), i, cython.address(pooled[i, 0]))
            self.neighbourhood_counts[i] = sample.neighbourhood_count
            for k in range(sample.neighbourhood_count):
                self.neighbourhoods[i, k] = sample.neighbourhoods[k]
            rules: cython.pointer[Rules] = cython.address(self.rules)
            alike: cython.ulonglong = ~cython.cast(cython.ulonglong, 0) << rules.classes
            if labels[i] < rules.classes:
                alike = reading_alike(rules, labels[i], cython.address(sample.seen))
            for k in range(rules.classes):
                costs[i, k] = damage_cost(rules, k, cython.address(sample))
            for k in range(MAX_CLASSES):
                right[i, k] = alike >> k & 1

    def add_missed(self, sample: cython.pointer[Sample], label: cython.int) -> cython.void:
        """All such bytes, or half of them; only under a code page."""
        rules: cython.pointer[Rules] = cython.address(self.rules)
        if label < rules.classes and rules.kinds[label] != SINGLE_BYTE:
            return
        found = cython.declare(ScanResult)
        find_values(sample.data, sample.size, cython.address(found))
        k: cython.int
        if self.uniform() < 0.5:
            for k in range(2, 4):
                chosen: cython.ulonglong = self.state
                self.uniform()
                found.values.words[k] &= chosen >> 32 | self.state >> 32 << 32
        sample_values(sample, cython.address(found.values), found.places)

    def sum_neighbourhoods(self, weights: cython.float[:, ::1]) -> Any:
        """For each sample, the sum of its neighbourhoods' rows."""
        result = np.zeros((len(self.neighbourhoods), MAX_CLASSES), np.float32)
        sums: cython.float[:, ::1] = result
        i: cython.Py_ssize_t
        k: cython.Py_ssize_t
        for i in range(sums.shape[0]):
            for k in range(self.neighbourhood_counts[i]):
                add_row(
                    cython.address(sums[i, 0]),
                    cython.address(weights[self.neighbourhoods[i, k], 0]),
                )
        return result

    def spread_over_neighbourhoods(self, values: cython.float[:, ::1]) -> Any:
        """For each neighbourhood, the sum of the rows of the samples that have it."""
        result = np.zeros((NEIGHBOURHOODS, MAX_CLASSES), np.float32)
        sums: cython.float[:, ::1] = result
        i: cython.Py_ssize_t
        k: cython.Py_ssize_t
        for i in range(values.shape[0]):
            for k in range(self.neighbourhood_counts[i]):
                add_row(
                    cython.address(sums[self.neighbourhoods[i, k], 0]), cython.address(values[i, 0])
                )
        return result

    def load_text(self, samples: list[str]) -> None:
        pooled: cython.float[:, ::1] = self.pooled
        inputs = cython.declare(Inputs)
        inputs.table, inputs.rows = cython.NULL, 0
        i: cython.Py_ssize_t
        for i in range(len(samples)):
            describe(samples[i], cython.address(inputs))
            self.pool_inputs(cython.address(inputs), i, cython.address(pooled[i, 0]))

    def uniform(self) -> cython.float:
        self.state = self.state * cython.cast(cython.ulonglong, 6364136223846793005) + 1
        return cython.cast(cython.float, self.state >> 40) / 16777216

    def pool_inputs(
        self, inputs: cython.pointer[Inputs], sample: cython.int, pooled: cython.p_float
    ) -> cython.void:
        self.pool(cython.address(inputs.first), 2 * sample, pooled)
        self.pool(cython.address(inputs.second), 2 * sample + 1, pooled + WIDTH)
        k: cython.Py_ssize_t
        for k in range(MEASURES):
            pooled[2 * WIDTH + k] = inputs.measures[k]

    def pool(
        self, pool: cython.pointer[Pool], slot: cython.int, pooled: cython.p_float
    ) -> cython.void:
        """Drops features at a rate drawn anew for each pool, and makes up for them in the scale."""
        rate: cython.float = 2 * self.dropout * self.uniform()
        rows: cython.p_uint = cython.address(self.rows[slot, 0])
        height: cython.ulonglong = self.table.shape[0]
        table: cython.p_float = cython.address(self.table[0, 0])
        sums = cython.declare("float[WIDTH]")
        kept: cython.int = 0
        i: cython.Py_ssize_t
        k: cython.Py_ssize_t
        for i in range(pool.count):
            rows[kept] = pool.hashes[i] * height >> 32
            kept += self.uniform() >= rate
        for k in range(WIDTH):
            sums[k] = 0
        for i in range(kept):
            for k in range(WIDTH):
                sums[k] += table[cython.cast(cython.size_t, rows[i]) * WIDTH + k]
        self.counts[slot] = kept
        self.scales[slot] = sqrtf(pool.count) / max(kept, 1)
        for k in range(WIDTH):
            pooled[k] = sums[k] * self.scales[slot]

    def learn(self, gradients: cython.float[:, ::1], rate: cython.float) -> None:
        """An Adagrad step, with one sum of squares for each row."""
        table: cython.p_float = cython.address(self.table[0, 0])
        squares: cython.p_float = cython.address(self.squares[0])
        step = cython.declare("float[WIDTH]")
        slot: cython.Py_ssize_t
        i: cython.Py_ssize_t
        k: cython.Py_ssize_t
        for slot in range(2 * gradients.shape[0]):
            square: cython.float = 0
            for k in range(WIDTH):
                step[k] = gradients[slot >> 1, (slot & 1) * WIDTH + k] * self.scales[slot]
                square += step[k] * step[k] / WIDTH
            if square < 1e-11:  # already learnt
                continue
            rows: cython.p_uint = cython.address(self.rows[slot, 0])
            for i in range(self.counts[slot]):
                squares[rows[i]] += square
                size: cython.float = rate / sqrtf(squares[rows[i]])
                row: cython.p_float = table + cython.cast(cython.size_t, rows[i]) * WIDTH
                for k in range(WIDTH):
                    row[k] -= size * step[k]
