# cython: language_level=3
"""The table loop: two bytes of input are the index of their output.

One loop serves one-byte, two-byte and UTF-16 sources. An entry is learnt from the codecs when its
pair is first met, so a table costs nothing to make and cannot disagree with them.
"""

import cython
from cython.cimports.libc.stdlib import calloc, free, malloc
from cython.cimports.libc.string import memcpy

# An entry is up to seven bytes of output, then a tag. Tags 1 to 7 are that length, for a pair that
# is used up; 0 is a pair not yet learnt.
ENTRY = cython.declare(cython.Py_ssize_t, 8)
FIRST_ONLY = cython.declare(cython.uchar, 8)  # plus the length: the second byte starts a character
BEYOND_TABLE = cython.declare(cython.uchar, 16)
# Input for one call, so that the output stays in the processor's cache.
MOST_INPUT = cython.declare(cython.Py_ssize_t, 1 << 18)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _entry(entries: cython.p_uchar, pair: cython.p_const_uchar) -> cython.p_uchar:
    index: cython.ushort = 0
    memcpy(cython.address(index), pair, 2)
    place: cython.size_t = index
    return entries + 8 * place


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _run(
    entries: cython.p_uchar,
    data: cython.p_const_uchar,
    at: cython.Py_ssize_t,
    end: cython.Py_ssize_t,
    output: cython.p_uchar,
    written: cython.p_Py_ssize_t,
) -> cython.Py_ssize_t:
    """Convert up to the last byte or a pair without output, and tell where that is."""
    out: cython.p_uchar = output + written[0]
    entry: cython.p_uchar
    tag: cython.size_t
    _step: cython.int
    while at + 1 < end:
        if at + 16 <= end:
            for _step in range(8):  # unrolled by the compiler
                entry = _entry(entries, data + at)
                tag = entry[7]
                if tag - 1 >= 7:
                    break
                memcpy(out, entry, 8)
                out += tag
                at += 2
            else:
                continue
        entry = _entry(entries, data + at)
        tag = entry[7]
        if not tag & 7:
            break
        memcpy(out, entry, 8)
        out += tag & 7
        at += 1 + (tag < 8)
    written[0] = out - output
    return at


@cython.final
@cython.cclass
class PairTable:
    """`learn(pair)` gives the pair's output and how many of its bytes that stands for, or None."""

    entries: cython.p_uchar
    learn: object

    def __init__(self, learn: object) -> None:
        self.learn = learn

    def __cinit__(self) -> None:
        self.entries = cython.cast(cython.p_uchar, calloc(1 << 16, ENTRY))
        if not self.entries:
            raise MemoryError

    def __dealloc__(self) -> None:
        free(self.entries)

    def convert(self, data: bytes, start: cython.Py_ssize_t) -> tuple[bytes, int]:
        """The output from `start` on, as far as the table goes, and the offset where it stopped."""
        source: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
        at: cython.Py_ssize_t = max(0, min(start, len(data)))
        end: cython.Py_ssize_t = min(len(data), at + MOST_INPUT)
        written: cython.Py_ssize_t = 0
        output = cython.cast(cython.p_uchar, malloc(ENTRY * (end - at + 1)))
        if not output:
            raise MemoryError
        try:
            while True:
                with cython.nogil:
                    at = _run(self.entries, source, at, end, output, cython.address(written))
                if at + 1 >= end or not self._learn(source + at):
                    return output[:written], at
        finally:
            free(output)

    @cython.cfunc
    def _learn(self, pair: cython.p_const_uchar) -> cython.bint:
        """Fill in the pair's entry, and tell whether it has output."""
        entry: cython.p_uchar = _entry(self.entries, pair)
        if not entry[7]:
            found = self.learn(pair[:2])  # type: ignore[operator]
            whole: bytes = bytes(7) + bytes([BEYOND_TABLE])
            output, used = (b"", 0) if found is None else found
            if 0 < len(output) < ENTRY:
                whole = output.ljust(7) + bytes([len(output) + FIRST_ONLY * (used == 1)])
            # One store, since other threads may be reading the table.
            memcpy(entry, cython.cast(cython.p_const_uchar, whole), 8)
        return entry[7] & 7 != 0
