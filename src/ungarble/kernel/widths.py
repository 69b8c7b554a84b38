# cython: language_level=3
"""Which lines are UTF-16, where others are in one-byte units.

On Windows, cmd and PowerShell each append to a file in their own encoding. A line of UTF-16 ends
in a line feed beside a NUL, and has an even length. Other lines have no NUL. So all up to each
such end is some one-byte lines, perhaps none, and then one line of UTF-16.
"""

import cython
from cython.cimports.libc.string import memchr

# Without a carriage return, a one-byte line must be this long to be told from units that hold the
# byte 0A: in little-endian order those of Gurmukhi and Gujarati, in big-endian order 上.
SHORTEST_LE = cython.declare(cython.Py_ssize_t, 3)
SHORTEST_BE = cython.declare(cython.Py_ssize_t, 12)
SHORTEST_UNFINISHED = cython.declare(cython.Py_ssize_t, 8)
SHORT_LINES = cython.declare(cython.Py_ssize_t, 4)  # so many tell as much as a long one
MOST_TRIES = cython.declare(cython.int, 16)  # at one line's end, which keeps the time linear


def wide_lines(
    data: bytes, is_little: cython.bint, is_final: cython.bint = False
) -> tuple[list[tuple[int, int]], int, int]:
    """The ranges in UTF-16, the end of its last whole line, and how many line ends fit neither.

    A line that has lost or gained a byte ends its range, and its line end starts the next. What
    is made of a line never depends on those before it, so a stream may be cut after any. It takes
    MOST_TRIES more lines to know such a line, unless `is_final` says that no more will come.
    """
    source = cython.cast(cython.p_const_uchar, data)
    size: cython.Py_ssize_t = len(data)
    ranges: list[tuple[int, int]] = []
    first: cython.Py_ssize_t = 0  # of the range that is growing
    done: cython.Py_ssize_t = 0
    misfits: cython.Py_ssize_t = 0
    tries: cython.int = 0
    odd_end: cython.Py_ssize_t = 0  # where the first line end that was tried begins
    at: cython.Py_ssize_t = find(source, 0x0A, 0, size)
    while at < size:
        end: cython.Py_ssize_t = at + 1 + is_little
        if is_wide_end(source + done, at - done, size - done, is_little):
            start: cython.Py_ssize_t = line_start(source, done, end, is_little, True)
            if start >= 0:
                if start > done:
                    ranges += [(first, done)] * (done > first)
                    first = start
                done, tries = end, 0
            elif (tries := tries + 1) < MOST_TRIES:
                misfits += at > 1 and (source[at - 1] in (0, 0x0D) or source[at - 2] == 0)
                if tries == 1:
                    has_return: cython.bint = end - done > 4 and source[at - 2] == 0x0D
                    odd_end = end - 2 - 2 * has_return
        at = find(source, 0x0A, at + 1, size)
        is_last: cython.bint = is_final and tries > 0 and at == size and (size - odd_end) & 1 == 0
        if tries == MOST_TRIES or is_last:
            ranges.append((first, odd_end))
            first = done = odd_end
            at, tries = find(source, 0x0A, odd_end, size), 0
    last: cython.Py_ssize_t = done
    if done < size and not is_narrow_tail(source, done, size, is_little):
        start = max(line_start(source, done, size, is_little, False), done)
        if start > done:
            ranges += [(first, done)] * (done > first)
            first = start
        done = size
    return ranges + [(first, done)] * (done > first), last, misfits


def find_upper_half(data: bytes, at: cython.Py_ssize_t) -> int:
    """The offset of the next byte below 7, or the length: alphabets in UTF-16 are full of them."""
    source = cython.cast(cython.p_const_uchar, data)
    size: cython.Py_ssize_t = len(data)
    at = min(max(at, 0), size)
    i: cython.int
    while at + 128 <= size:
        least: cython.uchar = 0xFF
        for i in range(128):
            least = min(least, source[at + i])
        if least < 7:
            break
        at += 128
    while at < size and source[at] >= 7:
        at += 1
    return at


def find(
    data: cython.p_const_uchar, byte: cython.int, at: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    found = cython.cast(cython.p_const_uchar, memchr(data + at, byte, end - at))
    return found - data if found else end


def is_wide_end(
    data: cython.p_const_uchar,
    at: cython.Py_ssize_t,
    size: cython.Py_ssize_t,
    is_little: cython.bint,
) -> cython.bint:
    if not is_little:
        return at > 0 and data[at - 1] == 0
    if at + 1 >= size or data[at + 1]:
        return False
    # Not a one-byte line with a unit such as 一 after it.
    return not (at > 3 and data[at - 1] == 0x0D and min(data[at - 2], data[at - 3]) >= 0x20)


def line_start(
    data: cython.p_const_uchar,
    done: cython.Py_ssize_t,
    end: cython.Py_ssize_t,
    is_little: cython.bint,
    is_whole: cython.bint,
) -> cython.Py_ssize_t:
    """Where the line of UTF-16 begins that stops at `end`, or -1 if it has no even length."""
    is_even: cython.bint = (end - done) & 1 == 0
    start: cython.Py_ssize_t = done if is_even else -1
    limit: cython.Py_ssize_t = find(data, 0, done, max(end - 2, done))
    is_narrow: cython.bint = is_whole and not is_even  # an unfinished line may be cut anywhere
    before: cython.Py_ssize_t = done
    lines: cython.Py_ssize_t = 0
    at: cython.Py_ssize_t = find(data, 0x0A, done, limit)
    while at < limit:
        lines += at - before >= SHORTEST_LE and is_plain(data, before, at, False)
        is_narrow |= lines >= SHORT_LINES or is_narrow_line(data, before, at, is_little)
        before = at + 1
        if (end - before) & 1 == 0:
            has_bom: cython.bint = before + 2 <= end and (
                data[before + is_little] == 0xFE and data[before + 1 - is_little] == 0xFF
            )
            if is_narrow or has_bom:
                start = before
        at = find(data, 0x0A, before, limit)
    return start


def is_narrow_line(
    data: cython.p_const_uchar,
    start: cython.Py_ssize_t,
    end: cython.Py_ssize_t,
    is_little: cython.bint,
) -> cython.bint:
    """`end` is the offset of its line feed."""
    has_return: cython.bint = end > start and data[end - 1] == 0x0D
    if not is_plain(data, start, end, not (is_little or has_return)):
        return False
    if has_return:
        return end - start < 3 or data[end - 3] != 0x0D  # Malayalam
    if is_little:
        return end - start >= SHORTEST_LE
    return end - start >= SHORTEST_BE and not may_be_cjk(data, start, end)


def may_be_cjk(
    data: cython.p_const_uchar, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.bint:
    """Is every other byte the first of a big-endian ideograph, kana, syllable or sign?"""
    at: cython.Py_ssize_t
    for at in range(start, end, 2):
        byte: cython.uchar = data[at]
        if not (0x4E <= byte <= 0x9F or 0xAC <= byte <= 0xD7 or byte in (0x20, 0x30, 0xFF)):
            return False
    return (end - start) & 1 == 1 and not is_ascii(data, start, end)


def is_plain(
    data: cython.p_const_uchar,
    at: cython.Py_ssize_t,
    end: cython.Py_ssize_t,
    needs_space: cython.bint,
) -> cython.bint:
    """No control byte but blanks, escapes and DOS's end of file; if asked, a space or a comma."""
    has_space: cython.bint = False
    while at < end:
        if data[at] < 0x20 and data[at] not in (0x09, 0x0A, 0x0C, 0x0D, 0x1A, 0x1B):
            return False
        has_space |= data[at] in (0x20, 0x2C)
        at += 1
    return has_space or not needs_space


def is_narrow_tail(
    data: cython.p_const_uchar,
    done: cython.Py_ssize_t,
    size: cython.Py_ssize_t,
    is_little: cython.bint,
) -> cython.bint:
    """Is all after the last line of UTF-16 in one-byte units? It may lack a line end."""
    if find(data, 0, done, size) < size:
        return False
    start: cython.Py_ssize_t = done
    lines: cython.Py_ssize_t = 0
    at: cython.Py_ssize_t
    while (at := find(data, 0x0A, start, size)) < size:
        # Where 上 would have its 0A, more is asked for.
        is_line_end: cython.bint = (at - done) & 1 == is_little or data[max(at - 1, 0)] == 0x0D
        is_line_end |= at + 1 == size and is_little
        is_line_end |= at - start >= SHORTEST_BE and is_ascii(data, start, at)
        if is_line_end and is_narrow_line(data, start, at, is_little):
            return True
        start, lines = at + 1, lines + (at - start >= SHORTEST_LE)
    if lines >= SHORT_LINES and start == size and is_plain(data, done, size, False):
        return True
    is_long: cython.bint = size - done >= SHORTEST_UNFINISHED
    return is_long and is_plain(data, done, size, True) and is_ascii(data, done, size)


def is_ascii(
    data: cython.p_const_uchar, at: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.bint:
    while at < end and data[at] < 0x80:
        at += 1
    return at == end
