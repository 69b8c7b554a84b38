# cython: language_level=3
"""Collapse runs of blank space. Compiled, since a regular expression costs half of a parse."""

import cython

# These stand for the breaks that markup makes, since a line end in a page is only a blank.
LINE_MARK, CELL_MARK = 0x1E, 0x1F
# The bytes that start no blank character.
PLAIN = cython.declare("unsigned char[256]")
for _byte in range(256):
    PLAIN[_byte] = _byte > 0x20 and _byte not in (0xC2, 0xE2, 0xE3)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _blank_size(text: cython.p_const_uchar) -> cython.int:
    """The length of the blank UTF-8 character at `text`, or 0. Controls count as blank."""
    if text[0] <= 0x20:
        return 1
    if text[0] == 0xC2:
        return 2 if text[1] == 0xA0 else 0  # no-break space
    if text[0] == 0xE2 and text[1] == 0x80:
        return 3 if text[2] <= 0x8A or text[2] == 0xAF else 0  # the typographic spaces
    return 3 if text[0] == 0xE3 and text[1] == 0x80 and text[2] == 0x80 else 0  # ideographic


@cython.cfunc
@cython.exceptval(check=False)
def _separator(
    run: cython.p_const_uchar, size: cython.Py_ssize_t, out: cython.p_uchar
) -> cython.Py_ssize_t:
    """Write what stands for a run of blanks, never longer than the run, and give its length."""
    breaks: cython.Py_ssize_t = 0
    cells: cython.bint = False
    index: cython.Py_ssize_t
    if run[0] > 0x20 and _blank_size(run) == size:  # a special space on its own was meant
        for index in range(size):
            out[index] = run[index]
        return size
    for index in range(size):
        breaks += run[index] == 0x1E
        cells |= run[index] == 0x1F
    out[0] = ord("\n") if breaks else ord("\t") if cells else ord(" ")
    if breaks < 2:
        return 1
    out[1] = ord("\n")
    return 2


def collapse(data: bytes) -> str:
    """UTF-8 with each run of blanks as one space, or the break that it marks; ends trimmed."""
    size: cython.Py_ssize_t = len(data)
    buffer: bytearray = bytearray(size)
    source: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
    out: cython.p_uchar = cython.cast(cython.p_uchar, buffer)
    read: cython.Py_ssize_t = 0
    written: cython.Py_ssize_t = 0
    while read < size:
        start: cython.Py_ssize_t = read
        while read < size and _blank_size(source + read):
            read += _blank_size(source + read)
        if read > start and read < size and written:
            written += _separator(source + start, read - start, out + written)
        # A lone space is copied without a branch, which would be mispredicted at every word.
        while PLAIN[source[read]] | (source[read] == 0x20) & PLAIN[source[read + (read < size)]]:
            out[written] = source[read]
            written += 1
            read += 1
        if read < size and not _blank_size(source + read):
            out[written] = source[read]
            written += 1
            read += 1
    return out[:written].decode("utf-8")
