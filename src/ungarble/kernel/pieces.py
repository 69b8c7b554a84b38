# cython: language_level=3
# mypy: disable-error-code="attr-defined, no-any-return"
"""Input cut into pieces that are each in one encoding.

A piece is a field (text between line ends, tags, separators or sentence ends) from its first byte
above 127 to its last. A run is a longest stretch of such bytes; no UTF-8 character crosses the edge
of one. A field that is UTF-8 only in part is cut into its runs.
"""

from __future__ import annotations

import cython
from cython.cimports.cpython.mem import PyMem_Free, PyMem_Realloc
from cython.cimports.ungarble.kernel.pieces import (
    BROKEN,
    CHANCE,
    INVALID,
    LETTERS,
    LINE_END,
    SEPARATOR,
    SOUND,
    SPACE,
    HighRun,
    Piece,
)
from cython.cimports.ungarble.kernel.scans import next_high, utf8_length

BOM_EVIDENCE = cython.declare(cython.int, 8)
GOOD_PER_FAULT = cython.declare(cython.int, 6)  # bytes, in UTF-8 that is broken but still UTF-8
FAMILIAR_CHARACTERS = cython.declare(cython.int, 4096)  # looked at, to learn what an input uses

GAPS = cython.declare("unsigned char[256]")


def _fill_gaps() -> None:
    # Trail bytes start at "0", but a segment keeps its own, so "|" can be a separator.
    kinds = dict.fromkeys(b"\r\n", LINE_END) | dict.fromkeys(b'<>,;\t|"=:.!?', SEPARATOR)
    for byte in range(256):
        GAPS[byte] = kinds.get(byte, SPACE if byte < 0x30 else LETTERS)


_fill_gaps()


class Pieces:
    def __init__(self, source: bytes, may_be_cut: cython.bint = True) -> None:
        """`may_be_cut`: it may start inside a character of UTF-8."""
        self.pieces = cython.NULL
        self.count = self.room = 0
        self.source, self.size = source, len(source)
        self.data = cython.cast(cython.p_const_uchar, source)
        run = cython.declare(HighRun)
        at: cython.Py_ssize_t = self.after_cut_start() if may_be_cut else 0
        at = next_high(self.data, at, self.size)
        gap: cython.int = LINE_END
        field: cython.Py_ssize_t = 0  # its first piece
        while at < self.size:
            if gap <= SEPARATOR:
                field, run.met = self.count, 0
            read_run(cython.address(run), self.data, at, self.size)
            self.add_run(cython.address(run), gap, field)
            at, gap = run.end + 1, SPACE
            if not (at < self.size and self.data[at] >= 0x80 and self.data[run.end] == 0x20):
                at = next_high(self.data, run.end, self.size)
                gap = gap_kind(self.data, run.end, at)

    def __dealloc__(self) -> None:
        PyMem_Free(self.pieces)

    def after_cut_start(self) -> cython.Py_ssize_t:
        """Past the last bytes of a character, where UTF-8 was cut inside its first one."""
        at: cython.Py_ssize_t = 0
        while at < min(3, self.size) and self.data[at] & 0xC0 == 0x80:
            at += 1
        run = cython.declare(HighRun)
        run.met = 0
        read_run(cython.address(run), self.data, at, self.size)
        # Shift_JIS, one byte out of step, is often a few valid characters of two bytes.
        is_plain: cython.bint = run.good >= 3 * run.characters or run.good >= 2 * GOOD_PER_FAULT
        is_plain |= self.data[at] in (0xD0, 0xD1)
        return at if is_plain and run.good >= GOOD_PER_FAULT and run.faults <= 1 else 0

    def add_run(
        self, run: cython.pointer[HighRun], gap: cython.int, field: cython.Py_ssize_t
    ) -> cython.void:
        if not run.faults:
            has_bom: cython.bint = self.data[run.start] == 0xEF and self.data[run.start + 1] == 0xBB
            is_lone: cython.bint = run.characters == 1 and 0xE3 <= self.data[run.start] < 0xEF
            kind: cython.int = CHANCE if is_lone and self.is_in_word(run.start) else SOUND
            self.add(run.start, run.end, gap, kind, run.evidence + BOM_EVIDENCE * has_bom, field)
        elif not self.is_broken(run):
            self.add(run.start, run.end, gap, INVALID, 0, field)
        elif run.good and run.faults == 1 and run.start and self.data[run.start] < 0xC0:
            # A sign such as « or a no-break space, beside whole characters.
            self.add(run.start, run.start + 1, gap, INVALID, 0, field)
            self.add(run.start + 1, run.end, LETTERS, SOUND, run.evidence, field)
        elif run.good and run.faults == 1 and self.ends_in_sign(run):
            self.add(run.start, run.end - 1, gap, SOUND, run.evidence, field)
            self.add(run.end - 1, run.end, LETTERS, INVALID, 0, field)
        else:
            self.add(run.start, run.end, gap, BROKEN, run.evidence, field)
            self.pieces[self.count - 1].faults += run.faults

    def add(
        self,
        start: cython.Py_ssize_t,
        end: cython.Py_ssize_t,
        gap: cython.int,
        kind: cython.int,
        evidence: cython.int,
        field: cython.Py_ssize_t,
    ) -> cython.int:
        """Runs of one kind in one field are one piece."""
        if self.count > field and self.pieces[self.count - 1].kind == kind:
            self.pieces[self.count - 1].end = end
            self.pieces[self.count - 1].evidence += evidence
            return 0
        if self.count == self.room:
            grown = PyMem_Realloc(self.pieces, (2 * self.room + 16) * cython.sizeof(Piece))
            if not grown:
                raise MemoryError
            self.pieces, self.room = cython.cast(cython.pointer[Piece], grown), 2 * self.room + 16
        self.pieces[self.count] = Piece(start, end, gap, kind, evidence, 0)
        self.count += 1
        return 0

    def ends_in_sign(self, run: cython.pointer[HighRun]) -> cython.bint:
        at: cython.Py_ssize_t = run.start
        length: cython.int
        while at < run.end and (length := utf8_length(self.data, at, run.end)) > 0:
            at += length
        return at == run.end - 1 and self.data[at] < 0xC0

    def is_broken(self, run: cython.pointer[HighRun]) -> cython.bint:
        """Is a run with faults damaged UTF-8? Then it is long, or made of what the input uses."""
        if run.good >= GOOD_PER_FAULT * run.faults + 3:
            return True
        if run.faults > 1:
            return False
        if run.characters > 1 or (run.end == self.size and self.is_cut_short(run.start)):
            return True
        if not self.knows_familiar:
            self.learn_familiar()
        at: cython.Py_ssize_t = run.start
        while at < run.end:
            lead: cython.uchar = self.data[at]
            length: cython.int = utf8_length(self.data, at, run.end)
            size: cython.int = max(length, -length)
            if lead < 0xC0:
                if not run.good:
                    return False
            elif size > 1:
                if not self.familiar[lead & 63] >> (self.data[at + 1] & 63) & 1:
                    return False
            elif not self.familiar[lead & 63] or (not run.good and self.is_in_word(at)):
                return False
            at += size
        return True

    def is_cut_short(self, at: cython.Py_ssize_t) -> cython.bint:
        """Does the input end in part of a character, rather than in the é of "café"?"""
        length: cython.int = utf8_length(self.data, at, self.size)
        while length > 0 and at + length < self.size:
            at += length
            length = utf8_length(self.data, at, self.size)
        return (
            at - length == self.size and 0xC2 <= self.data[at] <= 0xF4 and not self.is_in_word(at)
        )

    def is_in_word(self, at: cython.Py_ssize_t) -> cython.bint:
        """A letter follows, or one comes before what would begin a Chinese character."""
        if at + 1 < self.size and 0x61 <= self.data[at + 1] | 0x20 <= 0x7A:
            return True
        return self.data[at] >= 0xE3 and at > 0 and 0x61 <= self.data[at - 1] | 0x20 <= 0x7A

    def learn_familiar(self) -> cython.void:
        run = cython.declare(HighRun)
        run.end = run.met = 0
        left: cython.int = FAMILIAR_CHARACTERS
        at: cython.Py_ssize_t
        while left > 0 and (at := next_high(self.data, run.end, self.size)) < self.size:
            read_run(cython.address(run), self.data, at, self.size)
            left -= 1 if run.faults else run.characters
            if self.is_surely_utf8(cython.address(run)):
                for at in range(run.start, run.end - 1):
                    if self.data[at] >= 0xC0:
                        second: cython.int = self.data[at + 1] & 63
                        self.familiar[self.data[at] & 63] |= (
                            cython.cast(cython.ulonglong, 1) << second
                        )
        self.knows_familiar = True

    def is_surely_utf8(self, run: cython.pointer[HighRun]) -> cython.bint:
        """Is it UTF-8 by more than chance: long, a Latin letter, or punctuation?"""
        if run.good >= GOOD_PER_FAULT * (run.faults + 1):
            return True
        lead: cython.uchar = self.data[run.start]
        return not run.faults and (
            lead <= 0xC5 or (lead == 0xE2 and self.data[run.start + 1] < 0x85)
        )

    def lead_in(self, index: cython.Py_ssize_t, most: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Where a piece starts, with the ASCII before it on its line."""
        at: cython.Py_ssize_t = self.pieces[index].start
        # The byte after the piece before may be its trail byte.
        least: cython.Py_ssize_t = max(at - most, self.pieces[index - 1].end + 1 if index else 0)
        while at > least and self.data[at - 1] not in (0x0A, 0x0D):
            at -= 1
        return at

    def lead_out(self, index: cython.Py_ssize_t, most: cython.Py_ssize_t) -> cython.Py_ssize_t:
        at: cython.Py_ssize_t = self.pieces[index].end
        limit: cython.Py_ssize_t = min(at + most, self.size)
        while at < limit and self.data[at] < 0x80 and self.data[at] not in (0x0A, 0x0D):
            at += 1
        return at


def gap_kind(
    data: cython.p_const_uchar, at: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.int:
    """The strongest break among some ASCII bytes."""
    kind: cython.int = LETTERS
    while at < end and kind != LINE_END:
        kind = min(kind, GAPS[data[at]])
        at += 1
    return kind


def read_run(
    run: cython.pointer[HighRun],
    data: cython.p_const_uchar,
    at: cython.Py_ssize_t,
    size: cython.Py_ssize_t,
) -> cython.void:
    """Read the run at a high byte as UTF-8. Counting stops where it is plainly something else."""
    run.start = at
    run.characters = run.evidence = run.good = run.faults = 0
    while at < size and data[at] >= 0x80:
        length: cython.int = -1
        if at + 1 < size and data[at + 1] & 0xC0 == 0x80:  # the usual cases need no call
            length = 2 if 0xC2 <= data[at] < 0xE0 else utf8_length(data, at, size)
        if length > 0:
            key: cython.uint = (data[at + length - 1] + 7 * data[at + length - 2]) & 63
            run.evidence += (length - 1) * (~run.met >> key & 1)
            run.met |= cython.cast(cython.ulonglong, 1) << key
            run.characters += 1
            run.good += length
            at += length
        else:
            run.faults += 1
            at -= length
            if run.faults > 1 and 2 * run.faults > run.good:
                break
    while at < size and data[at] >= 0x80:
        at += 1
    run.end = at
