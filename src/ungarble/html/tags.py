# cython: language_level=3
"""Look a tag name up from compiled code, without making a string of it."""

import cython

TYPE_CHECKING = False
# Fibonacci hashing: the product's top byte is one of 256 slots, several times the names in a table.
SCATTER = cython.declare(cython.ulonglong, 0x9E3779B97F4A7C15)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _key(name: cython.p_const_uchar, size: cython.Py_ssize_t) -> cython.ulonglong:
    """A hash that is the same in any case, and never 0."""
    key: cython.ulonglong = 0
    index: cython.Py_ssize_t
    for index in range(size):
        key = key * 257 + (name[index] | (ord("A") <= name[index] <= ord("Z")) << 5)
    return key << 1 | 1


class TagTable:
    """Made from numbers, each with the names that have it. Any other name has 0."""

    if TYPE_CHECKING:  # tags.pxd declares these
        keys: list[int]
        values: list[int]

    def __init__(self, names: dict[int, str]) -> None:
        name: bytes
        for value, listed in names.items():
            for name in listed.encode().split():
                key: cython.ulonglong = _key(cython.cast(cython.p_const_uchar, name), len(name))
                slot: cython.uint = self.slot(key)
                self.keys[slot], self.values[slot] = key, value

    def get(self, name: cython.p_const_uchar, size: cython.Py_ssize_t) -> cython.int:
        return self.values[self.slot(_key(name, size))]

    def slot(self, key: cython.ulonglong) -> cython.uint:
        slot: cython.uint = key * SCATTER >> 56
        while self.keys[slot] and self.keys[slot] != key:
            slot = (slot + 1) & 0xFF
        return slot
