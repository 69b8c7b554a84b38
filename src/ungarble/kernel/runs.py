# cython: language_level=3
"""Finds the lines where UTF-8 and another encoding meet.

A run is a longest stretch of bytes above 127. No UTF-8 character crosses the edge of one.
"""

import cython
from cython.cimports.ungarble.kernel.scans import next_fault, next_high, utf8_length

# A run with several faults still counts as UTF-8 if it has this many good bytes for each.
GOOD_PER_FAULT = cython.declare(cython.int, 6)


@cython.final
@cython.cclass
class Run:
    """A cursor over the runs of one input."""

    data: cython.p_const_uchar
    size: cython.Py_ssize_t
    start: cython.Py_ssize_t
    end: cython.Py_ssize_t
    good: cython.Py_ssize_t  # bytes in whole characters
    faults: cython.Py_ssize_t
    fault: cython.Py_ssize_t  # where the last one starts

    def __init__(self, data: bytes) -> None:
        self.data, self.size = cython.cast(cython.p_const_uchar, data), len(data)

    @cython.cfunc
    @cython.exceptval(check=False)
    def find(self, at: cython.Py_ssize_t, limit: cython.Py_ssize_t) -> cython.bint:
        """Move to the next run before `limit`."""
        self.start = at = next_high(self.data, at, limit)
        self.good = self.faults = 0
        while at < limit and self.data[at] >= 0x80:
            length: cython.int = utf8_length(self.data, at, limit)
            if length > 0:
                self.good += length
            else:
                self.faults += 1
                self.fault = at
            at += length if length > 0 else -length
        self.end = at
        return self.start < limit

    @cython.cfunc
    @cython.exceptval(check=False)
    def is_utf8(self) -> cython.bint:
        return self.good > 0 and (self.faults <= 1 or self.good >= GOOD_PER_FAULT * self.faults)

    @cython.cfunc
    @cython.exceptval(check=False)
    def is_remnant(self, leads: cython.ulonglong) -> cython.bint:
        """Could this run of no whole character be what is left of one?"""
        lead: cython.uchar = self.data[self.start]
        if lead < 0xC0:
            return self.start == 0 and self.end <= 3
        if self.faults > 1 or lead < 0xC2 or lead > 0xF4:
            return False
        if self.end - self.start > 1:
            return True
        if lead >= 0xE3 and self.start and 0x61 <= self.data[self.start - 1] | 0x20 <= 0x7A:
            return False  # the é of "café", not a third of a Chinese character
        return self.end == self.size or leads >> (lead - 0xC0) & 1 != 0

    @cython.cfunc
    @cython.exceptval(check=False)
    def has_stray_edge(self) -> cython.bint:
        """Is its one fault a sign such as « or a no-break space, beside whole characters?"""
        at_edge: cython.bint = self.fault == self.start or self.fault == self.end - 1
        return self.faults == 1 and at_edge and self.fault > 0 and self.data[self.fault] < 0xC0

    @cython.cfunc
    @cython.exceptval(check=False)
    def line_start(self, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
        while at > 0 and self.data[at - 1] not in (0x0A, 0x0D):
            at -= 1
        return at

    @cython.cfunc
    @cython.exceptval(check=False)
    def line_end(self, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
        while at < self.size and self.data[at] not in (0x0A, 0x0D):
            at += 1
        return at


def next_faulty_line(data: bytes, at: cython.Py_ssize_t) -> tuple[int, int] | None:
    """The next line that is not valid UTF-8. `at` is the start or the end of a line."""
    run: Run = Run(data)
    at = next_fault(run.data, max(at, 0), run.size)
    return (run.line_start(at), run.line_end(at)) if at < run.size else None


def split_line(
    data: bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t, leads: cython.ulonglong
) -> tuple[list[tuple[int, int]], bool]:
    """The spans of a line that are in another encoding, and whether it also looks like UTF-8.

    `leads` has a bit for each byte from C0 on that starts a character somewhere in the document.
    A broken character is no such span: no encoding can read it.
    """
    run: Run = Run(data)
    spans: list[tuple[int, int]] = []
    has_utf8: cython.bint = False
    only_remnants: cython.bint = True
    joins: cython.bint = False  # no UTF-8 lies between the last span and here
    run.end, end = max(start, 0), min(end, run.size)
    while run.find(run.end, end):
        if run.is_utf8():
            has_utf8, joins = True, False
            if run.has_stray_edge():
                spans.append((run.fault, run.fault + 1))
                only_remnants = False
        else:
            only_remnants = only_remnants and run.good == 0 and run.is_remnant(leads)
            spans.append((spans.pop()[0] if joins else run.start, run.end))
            joins = True
    return [] if only_remnants else spans, has_utf8


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def opens_like_utf8(before: cython.p_const_uchar) -> cython.uchar:
    following: cython.schar = cython.cast(cython.schar, before[2])
    return (before[0] < 0x80) & (before[1] >= 0xC2) & (following < -64)


@cython.cfunc
@cython.exceptval(check=False)
def next_opening(
    data: cython.p_const_uchar, at: cython.Py_ssize_t, size: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    """The next run that opens with a lead byte and a continuation, or `size`."""
    if at == 0:
        if size > 1 and data[0] >= 0xC2 and data[1] & 0xC0 == 0x80:
            return 0
        at = 1
    i: cython.int
    while at + 65 <= size:
        found: cython.uchar = 0
        for i in range(64):
            found |= opens_like_utf8(data + at + i - 1)
        if found:
            break
        at += 64
    while at + 1 < size and not opens_like_utf8(data + at - 1):
        at += 1
    return at if at + 1 < size else size


def next_utf8_line(
    data: bytes, at: cython.Py_ssize_t, partly: cython.bint
) -> tuple[int, int] | None:
    """The next line that is valid UTF-8 and not ASCII; with `partly`, one with a valid run."""
    run: Run = Run(data)
    at = max(at, 0)
    while run.find(next_opening(run.data, at, run.size), run.size):
        at = run.end
        if run.faults:
            continue
        end: cython.Py_ssize_t = at
        while end < run.size and run.data[end] not in (0x0A, 0x0D):
            length: cython.int = utf8_length(run.data, end, run.size) if run.data[end] > 127 else 1
            if length < 0 and not partly:
                break
            end += max(length, 1)
        else:
            start: cython.Py_ssize_t = run.line_start(at)
            if partly or next_fault(run.data, start, end) == end:
                return start, end
        at = end
    return None


def utf8_leads(data: bytes) -> int:
    """A bit for each byte from C0 on that starts a character in a run of UTF-8."""
    run: Run = Run(data)
    leads: cython.ulonglong = 0
    at: cython.Py_ssize_t
    while run.find(run.end, run.size):
        for at in range(run.start, run.end if run.is_utf8() else run.start):
            if run.data[at] >= 0xC0 and utf8_length(run.data, at, run.end) > 0:
                leads |= cython.cast(cython.ulonglong, 1) << (run.data[at] - 0xC0)
    return leads
