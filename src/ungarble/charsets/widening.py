# cython: language_level=3
"""One-byte text and UTF-8 straight into a str, without the GIL and faster than CPython's codecs.

A str must have the narrowest units that hold its characters, so each function looks first. Both
give None for what they leave to the codec.
"""

import cython
from cython.cimports.libc.string import memcpy
from cython.cimports.ungarble.charsets.strings import (
    FILLS_IN_PLACE,
    Unit,
    finished,
    new_text,
    units_of,
)

HIGH_BITS = cython.declare(cython.ulonglong, 0x8080808080808080)
UNDEFINED = cython.declare(cython.ushort, 0xFFFE)
STRETCH = cython.declare(cython.Py_ssize_t, 4096)


def widen(data: bytes, table: bytes) -> str | None:
    """`table` holds 256 little-endian units, the first 128 of them ASCII's; U+FFFE for none."""
    if len(table) != 512:
        raise ValueError("the table needs two bytes for each of 256 values")
    size: cython.Py_ssize_t = len(data)
    source = cython.cast(cython.p_const_uchar, data)
    units = cython.cast(cython.p_ushort, cython.cast(cython.p_const_uchar, table))
    scratch = cython.declare("unsigned short[4096]")
    greatest: cython.ushort = 0
    at: cython.Py_ssize_t = 0
    with cython.nogil:
        while at < size and greatest < 0x100:
            greatest = max(greatest, look_up(source + at, min(STRETCH, size - at), units, scratch))
            at += STRETCH
    text = new_text(size, greatest)
    target = units_of(text)
    with cython.nogil:
        if greatest < 0x100:
            look_up(source, size, units, cython.cast(cython.p_uchar, target))
        else:
            greatest = look_up(source, size, units, cython.cast(cython.p_ushort, target))
    return None if greatest == UNDEFINED else finished(text, greatest)


def is_ascii(data: cython.p_const_uchar) -> cython.bint:
    """Of 16 bytes."""
    words = cython.declare("unsigned long long[2]")
    memcpy(words, data, 16)
    return not (words[0] | words[1]) & HIGH_BITS


def copy_ascii(data: cython.p_const_uchar, target: cython.pointer[Unit]) -> cython.void:
    block = cython.declare("unsigned char[16]")
    memcpy(block, data, 16)
    i: cython.Py_ssize_t
    for i in range(16):
        target[i] = block[i]


def look_up(
    data: cython.p_const_uchar,
    size: cython.Py_ssize_t,
    units: cython.p_ushort,
    target: cython.pointer[Unit],
) -> cython.ushort:
    """Returns the greatest unit that it wrote."""
    greatest: cython.ushort = 0
    done: cython.Py_ssize_t = 0
    at: cython.Py_ssize_t
    i: cython.Py_ssize_t
    block = cython.declare("unsigned char[16]")
    while done < size:
        end: cython.Py_ssize_t = min(done + STRETCH, size)
        at = done
        while at + 16 <= end:
            if is_ascii(data + at):
                copy_ascii(data + at, target + at)
            else:
                memcpy(block, data + at, 16)
                for i in range(16):
                    target[at + i] = units[block[i]]
            at += 16
        for i in range(at, end):
            target[i] = units[data[i]]
        for i in range(done, end):
            greatest = max(greatest, cython.cast(cython.ushort, target[i]))
        done = end
    return greatest


def text_of_utf8(data: bytes) -> str | None:
    """`data` has been checked. Were it not valid, the text would be wrong, but safely so."""
    if not FILLS_IN_PLACE:
        return None
    size: cython.Py_ssize_t = len(data)
    source = cython.cast(cython.p_const_uchar, data)
    length: cython.Py_ssize_t = size
    top: cython.uchar = 0
    at: cython.Py_ssize_t
    i: cython.Py_ssize_t
    with cython.nogil:
        for at in range(0, size, 240):
            continuations: cython.uchar = 0
            for i in range(at, min(at + 240, size)):
                continuations += cython.cast(cython.schar, source[i]) < -64
                top = max(top, source[i])
            length -= continuations
    greatest = 0x7F if top < 0x80 else 0xFF if top < 0xC4 else 0xFFFF if top < 0xF0 else 0x10FFFF
    text = new_text(length, greatest)
    target = units_of(text)
    with cython.nogil:
        if top < 0x80:
            memcpy(target, source, size)
        elif top < 0xC4:
            unpack(source, size, cython.cast(cython.p_uchar, target), length)
        elif top < 0xF0:
            unpack(source, size, cython.cast(cython.p_ushort, target), length)
        else:
            unpack(source, size, cython.cast(cython.p_uint, target), length)
    return text


def unpack(
    data: cython.p_const_uchar,
    size: cython.Py_ssize_t,
    target: cython.pointer[Unit],
    length: cython.Py_ssize_t,
) -> cython.void:
    at: cython.Py_ssize_t = 0
    done: cython.Py_ssize_t = 0
    while done < length:
        if at + 16 <= size and done + 16 <= length and is_ascii(data + at):
            copy_ascii(data + at, target + done)
            at, done = at + 16, done + 16
            continue
        stop: cython.Py_ssize_t = min(done + 16, length)
        while done < stop:
            code: cython.uint = data[at] if at < size else 0
            if code < 0x80:
                at += 1
            elif code < 0xE0 and at + 2 <= size:
                code = (code & 0x1F) << 6 | data[at + 1] & 0x3F
                at += 2
            elif code < 0xF0 and at + 3 <= size:
                code = (code & 0xF) << 12 | (data[at + 1] & 0x3F) << 6 | data[at + 2] & 0x3F
                at += 3
            elif at + 4 <= size:
                code = (code & 7) << 18 | (data[at + 1] & 0x3F) << 12 | (data[at + 2] & 0x3F) << 6
                code = min(code | data[at + 3] & 0x3F, 0x10FFFF)
                at += 4
            target[done] = code
            done += 1
