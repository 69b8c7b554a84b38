# cython: language_level=3
# mypy: warn-return-any=False, disable-error-code="attr-defined, has-type"
"""A column of strings in Arrow's buffers. Only the cells that call for it become Python's."""

from __future__ import annotations

from array import array
from itertools import chain

import cython
from cython.cimports.libc.string import memcpy
from cython.cimports.ungarble.kernel.network import address_of
from cython.cimports.ungarble.mojibake.screening import Screener
from cython.cimports.ungarble.mojibake.structs import (
    FAINT,
    LONG_TEXT,  # noqa: F401 (the size of an array)
    PLAIN,
    SUSPECT,
)

# With a smaller share of suspects among the cells outside ASCII, and of faint ones, a sample of
# the others stands for them all: so many, and some for each suspect.
FEW_SUSPECTS, FEW_FAINT = 0.05, 0.2
SAMPLE, FOR_A_SUSPECT = 200, 2
MOST_BYTES = 2**31 - 1  # that offsets of four bytes can count


class Strings:
    """The cells of one array, which are weighed slice by slice, and their repairs."""

    def __init__(self, offsets: memoryview, data: memoryview, is_large: bool) -> None:
        """`offsets` are one more than the cells."""
        self.held, self.width, self.size = (offsets, data), 8 if is_large else 4, data.nbytes
        self.count = max(offsets.nbytes // self.width - 1, 0)
        self.ends = address_of(offsets) if self.count else cython.NULL
        self.text = address_of(data) if self.size else cython.NULL
        self.changes, self.repairs = array("q"), bytearray()

    def start_of(self, cell: cython.Py_ssize_t) -> cython.longlong:
        """Within the data, whatever the array claims."""
        large: cython.longlong = 0
        small: cython.int = 0
        if self.width == 8:
            memcpy(cython.address(large), self.ends + 8 * cell, 8)
        else:
            memcpy(cython.address(small), self.ends + 4 * cell, 4)
        return min(max(large + small, 0), self.size)

    def size_of(self, cell: cython.Py_ssize_t) -> cython.longlong:
        return max(self.start_of(cell + 1) - self.start_of(cell), 0)

    def pick(
        self, screen: Screener, first: cython.Py_ssize_t, most: cython.Py_ssize_t
    ) -> tuple[list[int], list[str]]:
        """The numbers and the texts of the cells to weigh, among so many from the first on."""
        grades = bytearray(max(min(most, self.count - first), 0))
        grade = cython.cast(cython.p_uchar, grades)
        count: cython.Py_ssize_t = len(grades)
        codes = cython.declare("unsigned int[LONG_TEXT]")
        i: cython.Py_ssize_t
        with cython.nogil:
            for i in range(count):
                cell: cython.p_const_uchar = self.text + self.start_of(first + i)
                grade[i] = screen.grade(cell, self.size_of(first + i), codes)
        plain, faint, suspects = map(grades.count, (PLAIN, FAINT, SUSPECT))
        marked = plain + faint + suspects
        is_rife = suspects > FEW_SUSPECTS * marked or faint + suspects > FEW_FAINT * marked
        step: cython.Py_ssize_t = marked // (SAMPLE + FOR_A_SUSPECT * suspects)
        step = 1 if is_rife or screen.is_open else max(step, 1)
        numbers, texts = [], []
        for i in range(count):
            if grade[i] == SUSPECT or ((grade[i] or screen.is_open) and i % step == 0):
                cell, size = self.text + self.start_of(first + i), self.size_of(first + i)
                numbers.append(first + i)
                texts.append(cell[:size].decode("utf-8", "replace") if size else "")
        return numbers, texts

    def replace(self, numbers: list[int], texts: list[str], repairs: dict[str, str]) -> None:
        """Note the repairs of these cells. Slices must come in order."""
        at: cython.Py_ssize_t
        for at in range(len(texts)):
            if (repair := repairs.get(texts[at])) is not None and repair is not texts[at]:
                self.repairs += repair.encode("utf-8", "replace")
                self.changes.extend((numbers[at], len(self.repairs)))

    def copy(self, lead: cython.Py_ssize_t) -> tuple[bytearray, bytearray]:
        """The offsets, after `lead` more, and the data of the array with its repairs."""
        size: cython.longlong = self.fill(cython.NULL, cython.NULL)
        if self.width == 4 and size > MOST_BYTES:
            raise OverflowError("the repaired column is over 2 GB: cast it to large_string")
        offsets, data = bytearray(self.width * (lead + self.count + 1)), bytearray(size)
        self.fill(
            cython.cast(cython.p_uchar, offsets) + self.width * (lead + 1),
            cython.cast(cython.p_uchar, data),
        )
        return offsets, data

    def fill(self, ends: cython.p_uchar, data: cython.p_uchar) -> cython.longlong:
        """Returns the size of the data. Without buffers, it only counts."""
        changes = chain(self.changes, (-1, 0))
        repairs = cython.cast(cython.p_const_uchar, self.repairs)
        changed: cython.Py_ssize_t = next(changes)
        taken: cython.longlong = 0
        end: cython.longlong = 0
        cell: cython.Py_ssize_t
        for cell in range(self.count):
            source: cython.p_const_uchar = self.text + self.start_of(cell)
            size: cython.longlong = self.size_of(cell)
            if cell == changed:
                source, size = repairs + taken, next(changes) - taken
                taken, changed = taken + size, next(changes)
            if ends:
                memcpy(data + end, source, size)
                small: cython.int = end + size
                large: cython.longlong = end + size
                if self.width == 8:
                    memcpy(ends + 8 * cell, cython.address(large), 8)
                else:
                    memcpy(ends + 4 * cell, cython.address(small), 4)
            end += size
        return end
