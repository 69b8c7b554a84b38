# cython: language_level=3
"""Questions asked of every byte: is it all ASCII, is it UTF-8, which byte values occur?

The loops work on blocks without branches, so that the C compiler vectorises them.
"""

import cython
from cython.cimports.libc.string import memchr, memcpy, memset
from cython.cimports.ungarble.kernel.scans import ASCII as ASCII
from cython.cimports.ungarble.kernel.scans import FEW_UTF8 as FEW_UTF8
from cython.cimports.ungarble.kernel.scans import NOGIL_SIZE
from cython.cimports.ungarble.kernel.scans import NOT_UTF8 as NOT_UTF8
from cython.cimports.ungarble.kernel.scans import UNUSUAL as UNUSUAL
from cython.cimports.ungarble.kernel.scans import UTF8 as UTF8
from cython.cimports.ungarble.kernel.structs import ByteSet, prefetch

BLOCK = cython.declare(cython.Py_ssize_t, 64)
TILE = cython.declare(cython.Py_ssize_t, 4096)
AHEAD = cython.declare(cython.Py_ssize_t, 2048)  # fetched, since the processor stops at each page
ESCAPE = cython.declare(cython.uchar, 0x1B)
HIGH_BITS = cython.declare(cython.ulonglong, 0x8080808080808080)
# Legacy text passes for UTF-8 by chance about one character in five; twelve in a row do not.
SURE_UTF8_BYTES = cython.declare(cython.int, 24)
SEVERAL = cython.declare(cython.int, 5)  # continuation bytes
# Binary formats and wide encodings show a control byte well within this many bytes.
HEAD = cython.declare(cython.Py_ssize_t, 512)


def word_at(data: cython.p_const_uchar) -> cython.ulonglong:
    word: cython.ulonglong = 0
    memcpy(cython.address(word), data, 8)
    return word


def block_has_high(data: cython.p_const_uchar) -> cython.bint:
    front: cython.ulonglong = word_at(data) | word_at(data + 8)
    back: cython.ulonglong = word_at(data + 32) | word_at(data + 40)
    front |= word_at(data + 16) | word_at(data + 24)
    back |= word_at(data + 48) | word_at(data + 56)
    return (front | back) & HIGH_BITS != 0


def next_high(
    data: cython.p_const_uchar, at: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    """The offset of the next byte above 127, or `end`."""
    if at + 8 <= end and not word_at(data + at) & HIGH_BITS:
        while at + BLOCK <= end and not block_has_high(data + at):
            prefetch(data + at + AHEAD)
            at += BLOCK
        while at + 8 <= end and not word_at(data + at) & HIGH_BITS:
            at += 8
    while at < end and data[at] < 0x80:
        at += 1
    return min(at, end)


def list_high_words(
    data: cython.p_const_uchar, size: cython.Py_ssize_t, offsets: cython.p_ushort
) -> cython.Py_ssize_t:
    """The words of eight bytes that hold a byte above 127, or stand just before one.

    `size` is a multiple of 8, and one more byte is read. Listing them takes no branch, which text
    with an accent here and there would mispredict.
    """
    count: cython.Py_ssize_t = 0
    at: cython.Py_ssize_t = 0
    k: cython.Py_ssize_t
    while at + BLOCK <= size:
        if block_has_high(data + at) or data[at + BLOCK] >= 0x80:
            for k in range(8):
                count = list_if_high(data, at + 8 * k, offsets, count)
        at += BLOCK
    for k in range(at, size, 8):
        count = list_if_high(data, k, offsets, count)
    return count


def list_if_high(
    data: cython.p_const_uchar,
    at: cython.Py_ssize_t,
    offsets: cython.p_ushort,
    count: cython.Py_ssize_t,
) -> cython.Py_ssize_t:
    offsets[count] = at
    return count + ((word_at(data + at) | data[at + 8]) & HIGH_BITS != 0)


def utf8_length(
    data: cython.p_const_uchar, at: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.int:
    """The length of the UTF-8 character at a high byte; negative for a broken one."""
    lead: cython.uchar = data[at]
    if lead < 0xC2 or lead > 0xF4:
        return -1
    length: cython.int = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    lowest: cython.uchar = 0xA0 if lead == 0xE0 else 0x90 if lead == 0xF0 else 0x80
    highest: cython.uchar = 0x9F if lead == 0xED else 0x8F if lead == 0xF4 else 0xBF
    taken: cython.int
    for taken in range(1, length):
        if at + taken >= end or data[at + taken] < lowest or data[at + taken] > highest:
            return -taken
        lowest, highest = 0x80, 0xBF
    return length


def mark_faults(before: cython.p_const_uchar, faults: cython.p_uchar) -> cython.void:
    """Check 32 bytes, from three after `before` on, each against the three before it."""
    i: cython.Py_ssize_t
    for i in range(32):
        byte: cython.uchar = before[i + 3]
        last: cython.uchar = before[i + 2]
        expected: cython.uchar = (last >= 0xC0) | (before[i + 1] >= 0xE0) | (before[i] >= 0xF0)
        # The leads that this byte may not follow: too long a form, a surrogate, or past Unicode.
        three: cython.uchar = 0xE0 if byte < 0xA0 else 0xED
        four: cython.uchar = 0xF0 if byte < 0x90 else 0xF4
        faults[i] |= (
            (expected ^ (cython.cast(cython.schar, byte) < -64))
            | (byte >= 0xF5)
            | ((byte & 0xFE) == 0xC0)
            | (last == three)
            | (last == four)
        )


def blocks_have_fault(data: cython.p_const_uchar, size: cython.Py_ssize_t) -> cython.bint:
    """Of at most a tile. Its blocks that are not ASCII are listed first, which takes no branch."""
    offsets = cython.declare("unsigned short[129]")
    count: cython.Py_ssize_t = 0
    at: cython.Py_ssize_t
    for at in range(0, size, 64):
        prefetch(data + at + AHEAD)
        front: cython.ulonglong = word_at(data + at) | word_at(data + at + 8) | (data + at - 1)[0]
        front |= word_at(data + at + 16) | word_at(data + at + 24)
        back: cython.ulonglong = word_at(data + at + 32) | word_at(data + at + 40) | data[at + 31]
        back |= word_at(data + at + 48) | word_at(data + at + 56)
        offsets[count] = at
        count += front & HIGH_BITS != 0
        offsets[count] = at + 32
        count += back & HIGH_BITS != 0
    faults = cython.declare("unsigned char[32]")
    memset(faults, 0, 32)
    offsets[count] = TILE
    at = 0
    while offsets[at] < TILE:  # not a counted loop: see `network.multiply`
        mark_faults(data + offsets[at] - 3, faults)
        at += 1
    return word_at(faults) | word_at(faults + 8) | word_at(faults + 16) | word_at(faults + 24) != 0


def walk_utf8(
    data: cython.p_const_uchar,
    at: cython.Py_ssize_t,
    stop: cython.Py_ssize_t,
    end: cython.Py_ssize_t,
) -> cython.Py_ssize_t:
    """Step over whole characters up to `stop`; a result short of it is a fault's offset."""
    while at < stop:
        length: cython.int = 1 if data[at] < 0x80 else utf8_length(data, at, end)
        if length < 0:
            break
        at += length
    return at


def skim_utf8(
    data: cython.p_const_uchar, at: cython.Py_ssize_t, end: cython.Py_ssize_t, marks: cython.bint
) -> cython.Py_ssize_t:
    """The start of a character, before the next fault or the end and at most a tile from it.

    With `marks`, it also stops before a NUL or an ESC, unless that is among the first few bytes.
    """
    stop: cython.Py_ssize_t = min(at + 4, end)
    at = walk_utf8(data, at, stop, end)
    if at < stop or at == end:
        return at
    stride: cython.Py_ssize_t = BLOCK  # grows, so that an early fault is found early
    while at + BLOCK <= end:
        stride = min(4 * stride, TILE, (end - at) & -BLOCK)
        if blocks_have_fault(data + at, stride) or (marks and blocks_have_mark(data + at, stride)):
            break
        at += stride
    at -= 1
    while data[at] & 0xC0 == 0x80:  # ends at a lead byte: all behind `at` has been checked
        at -= 1
    return at


def next_fault(
    data: cython.p_const_uchar, at: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    """The offset of the next sequence that is not UTF-8, or `end`. `at` starts a character."""
    return walk_utf8(data, skim_utf8(data, next_high(data, at, end), end, False), end, end)


def character_start(
    data: cython.p_const_uchar, at: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    """A place at or just before the high byte `at` that splits no UTF-8 or two-byte character."""
    run: cython.Py_ssize_t = at
    while run >= 8 and word_at(data + run - 8) & HIGH_BITS == HIGH_BITS:
        run -= 8
    while run > 0 and data[run - 1] >= 0x80:
        run -= 1
    if at - run <= 24:
        return run
    lead: cython.Py_ssize_t = at
    while lead > at - 3 and data[lead] < 0xC0:
        lead -= 1
    stop: cython.Py_ssize_t = min(lead + 16, end)
    if walk_utf8(data, lead, stop, end) >= stop:
        return lead
    return at - ((at - run) & 1)


def add_high_bytes(
    data: cython.p_const_uchar, size: cython.Py_ssize_t, found: cython.pointer[ByteSet]
) -> cython.void:
    """Add every byte value above 127 to `found`, and with them some ASCII that stands nearby."""
    occurs = cython.declare("unsigned char[256]")
    memset(occurs, 0, 256)
    at: cython.Py_ssize_t = 0
    i: cython.int
    k: cython.int
    while at + BLOCK <= size:
        if block_has_high(data + at):
            for i in range(8):
                word: cython.ulonglong = word_at(data + at + 8 * i)
                for k in range(8):
                    occurs[(word >> (8 * k)) & 0xFF] = 1
        at += BLOCK
    while at < size:
        occurs[data[at]] = 1
        at += 1
    gather: cython.ulonglong = 0x0102040810204080  # brings bit 0 of eight bytes into the top one
    for i in range(32):
        found.words[i >> 3] |= (word_at(occurs + 8 * i) * gather) >> 56 << (8 * (i & 7))


def has_control(data: cython.p_const_uchar, size: cython.Py_ssize_t) -> cython.bint:
    """Is there a control byte other than white space and ESC?"""
    controls: cython.uchar = 0
    i: cython.Py_ssize_t
    for i in range(size):
        byte: cython.uchar = data[i]
        controls |= (byte < 0x20) & (cython.cast(cython.uchar, byte - 9) > 4) & (byte != 0x1B)
    return controls != 0


def next_control(
    data: cython.p_const_uchar, at: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    """The offset of the next byte that `has_control` would find, or `end`."""
    while at + HEAD <= end and not has_control(data + at, HEAD):
        at += HEAD
    while at + 16 <= end and not has_control(data + at, 16):
        at += 16
    while at < end and not has_control(data + at, 1):
        at += 1
    return min(at, end)


def starts_unusually(data: cython.p_const_uchar, size: cython.Py_ssize_t) -> cython.bint:
    """Is there a sign of a BOM, a wide encoding or a binary format?"""
    if size >= 2:
        pair: cython.int = data[0] << 8 | data[1]
        # The BOMs; then how PDF, ar, the oldest pickles and Netpbm begin.
        if pair in (0xEFBB, 0xFEFF, 0xFFFE, 0x2550, 0x213C, 0x2864, 0x286C, 0x6363) or (
            0x5034 <= pair <= 0x5036
        ):
            return True
    return has_control(data, min(size, HEAD))


def is_unusual(data: cython.p_const_uchar, size: cython.Py_ssize_t) -> cython.bint:
    """At its start, or by a control byte near its end other than DOS's end of file."""
    if size > HEAD and data[size - 1] == 0x1A:
        size -= 1
    return starts_unusually(data, size) or (size > HEAD and has_control(data + size - BLOCK, BLOCK))


def next_pair(
    data: cython.p_const_uchar,
    end: cython.Py_ssize_t,
    first: cython.int,
    second: cython.int,
    third: cython.int,
) -> cython.Py_ssize_t:
    """The offset of `first` followed by `second`, or by `(` and `third`; or `end`."""
    at: cython.Py_ssize_t = 0
    while at + 2 < end:
        found: cython.p_const_uchar = cython.cast(
            cython.p_const_uchar, memchr(data + at, first, end - 2 - at)
        )
        if not found:
            break
        if found[1] == second or (found[1] == 0x28 and found[2] == third):
            return found - data
        at = found - data + 1
    return end


def blocks_have_mark(data: cython.p_const_uchar, size: cython.Py_ssize_t) -> cython.bint:
    """Is there a NUL or an ESC? There is a least byte for each place, so that none waits."""
    lanes = cython.declare("unsigned char[64]")
    memset(lanes, 1, 64)
    end: cython.p_const_uchar = data + size
    k: cython.Py_ssize_t
    while end - data > 0:
        prefetch(data + AHEAD)
        for k in range(64):
            lanes[k] = min(lanes[k], min(data[k], cython.cast(cython.uchar, data[k] ^ ESCAPE)))
        data += BLOCK
    least: cython.uchar = 1
    for k in range(64):
        least = min(least, lanes[k])
    return not least


def next_mark(
    data: cython.p_const_uchar, at: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    """An offset with neither NUL nor ESC before it, at most a tile before the first; or `end`."""
    while at + BLOCK <= end:
        span: cython.Py_ssize_t = min(TILE, (end - at) & -BLOCK)
        if blocks_have_mark(data + at, span):
            return at
        at += span
    least: cython.uchar = 1
    i: cython.Py_ssize_t
    for i in range(at, end):
        least = min(least, min(data[i], cython.cast(cython.uchar, data[i] ^ ESCAPE)))
    return end if least else at


def next_shift(data: cython.p_const_uchar, size: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """The offset of what may leave ASCII in ISO-2022 (`ESC $`, `ESC ( I`) or else HZ (`~{`)."""
    escape: cython.Py_ssize_t = next_pair(data, size, 0x1B, 0x24, 0x49)
    return escape if escape < size else next_pair(data, size, 0x7E, 0x7B, -1)


def utf16_faults(
    data: cython.p_const_uchar, size: cython.Py_ssize_t, upper: cython.int
) -> cython.int:
    """Count controls, private use and lone surrogates; `upper` is the place of the high byte."""
    faults: cython.int = 0
    expects_low: cython.bint = False
    at: cython.Py_ssize_t
    for at in range(0, size - 1, 2):
        unit: cython.int = data[at + upper] << 8 | data[at + 1 - upper]
        faults += (
            expects_low != (0xDC00 <= unit < 0xE000)
            or unit < 9
            or (13 < unit < 0x20 and unit not in (0x1A, 0x1B))  # DOS ends a file with 1A
            or 0x7F <= unit < 0xA0
            or 0xE000 <= unit < 0xF900
            or unit >= 0xFFFD
        )
        expects_low = 0xD800 <= unit < 0xDC00
    return faults


def classify(data: cython.p_const_uchar, size: cython.Py_ssize_t) -> cython.int:
    at: cython.Py_ssize_t = next_high(data, 0, size)
    kind: cython.int = ASCII if at == size else FEW_UTF8
    count: cython.int = 0
    rest: cython.Py_ssize_t = 0  # up to here, all after `at` is free of NUL and ESC
    while kind == FEW_UTF8 and at < size:
        length: cython.int = utf8_length(data, at, size)
        count += length
        if length < 0:
            kind = NOT_UTF8
        elif count >= SURE_UTF8_BYTES:
            rest = skim_utf8(data, at + length, size, True)
            kind = NOT_UTF8 if next_fault(data, rest, size) < size else UTF8
        else:
            at = next_high(data, at + length, size)
    if is_unusual(data, size):
        return kind + UNUSUAL
    checked: cython.Py_ssize_t = min(at + 12, size) if rest else size
    at = next_mark(data, 0, checked)
    if at == checked and rest:
        at = next_mark(data, rest, size)
    # HZ has no high bytes, so among them it is looked for only near the start.
    reach: cython.Py_ssize_t = min(size, 8 * HEAD) if kind == NOT_UTF8 else size
    has_shift: cython.bint = kind != UTF8 and next_pair(data, reach, 0x7E, 0x7B, -1) < reach
    has_nul: cython.bint = False
    if at < size:  # Binary data is hardly ever valid UTF-8, but lines of UTF-16 may be.
        has_shift = has_shift or next_pair(data + at, size - at, ESCAPE, 0x24, 0x49) < size - at
        has_nul = size > HEAD and memchr(data + at, 0, size - at) != cython.NULL
    # Raw pixels and sound may have no control byte, but neither have they words or lines.
    is_unbroken: cython.bint = (
        kind == NOT_UTF8
        and size > HEAD
        and not (memchr(data, 0x20, HEAD) or memchr(data, 0x0A, HEAD))
    )
    return kind + UNUSUAL * (has_shift or has_nul or is_unbroken)


def survey(data: bytes) -> cython.int:
    """ASCII, UTF8, FEW_UTF8 or NOT_UTF8; perhaps plus UNUSUAL."""
    start: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
    size: cython.Py_ssize_t = len(data)
    if size < NOGIL_SIZE:
        return classify(start, size)
    with cython.nogil:
        answer: cython.int = classify(start, size)
    return answer


def opens_as_utf8(data: cython.p_const_uchar, size: cython.Py_ssize_t) -> cython.bint:
    """Are its first bytes above 127 so many, and so sound, that it is hardly anything else?"""
    at: cython.Py_ssize_t = 0
    count: cython.int = 0
    while count < SURE_UTF8_BYTES and (at := next_high(data, at, size)) < size:
        length: cython.int = utf8_length(data, at, size)
        if length < 0:
            return False
        at, count = at + length, count + length
    return count >= SURE_UTF8_BYTES


def is_natural_utf8(data: cython.p_const_uchar, size: cython.Py_ssize_t) -> cython.bint:
    """Of a few valid characters: are they ones that legacy text does not give by chance?

    Those are a Latin letter beside a small ASCII one, punctuation, and several characters of
    another script with a byte that GBK, EUC and Thai do not use. 什么 and ШІ are none of these.
    """
    is_plain: cython.bint = False
    has_low_byte: cython.bint = False
    others: cython.int = 0  # continuation bytes of other scripts
    at: cython.Py_ssize_t = next_high(data, 0, size)
    while at + 1 < size:
        lead: cython.uchar = data[at]
        end: cython.Py_ssize_t = min(at + 2 + (lead >= 0xE0) + (lead >= 0xF0), size)
        if lead == 0xE2 and data[at + 1] in (0x80, 0x82, 0x84):
            is_plain = True
        elif lead <= 0xC8 or (lead == 0xE1 and data[at + 1] >= 0xB8):
            before: cython.uchar = data[at - 1] if at else 0
            after: cython.uchar = data[end] if end < size else 0
            is_plain |= lead > 0xC2 and (0x61 <= before <= 0x7A or 0x61 <= after <= 0x7A)
            is_plain |= lead == 0xC2 and before == 0x20 and 0x30 <= after <= 0x39  # a price
        else:
            others += end - at - 1
            has_low_byte |= data[at + 1] < 0xA0 or data[end - 1] < 0xA0
        at = next_high(data, end, size)
    return has_low_byte if others >= SEVERAL else is_plain and not others


def find_high(data: bytes, at: cython.Py_ssize_t) -> int:
    """The offset of the next byte above 127, or the length of `data`."""
    return next_high(cython.cast(cython.p_const_uchar, data), max(at, 0), len(data))


def find_fault(data: bytes) -> int:
    """The offset of the first sequence that is not UTF-8, or the length of `data`."""
    return next_fault(cython.cast(cython.p_const_uchar, data), 0, len(data))


def find_control(data: bytes, at: cython.Py_ssize_t) -> int:
    """The offset of the next control byte other than white space and ESC, or the length."""
    return next_control(cython.cast(cython.p_const_uchar, data), max(at, 0), len(data))


def escape_sequences(data: bytes) -> set[bytes]:
    """The distinct sequences of four bytes that start with ESC; not those of terminals."""
    start: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
    size: cython.Py_ssize_t = len(data)
    found = set()
    at: cython.Py_ssize_t = 0
    while next_one := cython.cast(cython.p_const_uchar, memchr(start + at, ESCAPE, size - at)):
        at = next_one - start + 1
        if start[at] != 0x5B:
            found.add(start[at - 1 : min(at + 3, size)])
    return found


def find_escape(data: bytes) -> int:
    """The offset of what may be the first shift of ISO-2022, or the length of `data`."""
    return next_pair(cython.cast(cython.p_const_uchar, data), len(data), 0x1B, 0x24, 0x49)


def find_shift(data: bytes) -> int:
    """The offset of what may be the first shift of ISO-2022 or HZ, or the length of `data`."""
    return next_shift(cython.cast(cython.p_const_uchar, data), len(data))


def has_pair(data: bytes, first: cython.int, second: cython.int) -> bool:
    """Many times quicker than `in`, where the first byte is rare."""
    start: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
    size: cython.Py_ssize_t = len(data)
    return next_pair(start, size + 1, first, second, -1) <= size


def count_byte(data: bytes, byte: cython.uchar) -> int:
    """Many times quicker than `bytes.count`."""
    start: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
    count: cython.Py_ssize_t = 0
    at: cython.Py_ssize_t
    i: cython.Py_ssize_t
    for at in range(0, len(data), 128):
        some: cython.uchar = 0
        for i in range(min(len(data) - at, 128)):
            some += start[at + i] == byte
        count += some
    return count


def count_utf16_faults(data: bytes, little_endian: cython.bint) -> int:
    return utf16_faults(cython.cast(cython.p_const_uchar, data), len(data), little_endian)


def find_boundary(data: bytes, at: cython.Py_ssize_t) -> int:
    """A place at or just before `at` where text in any ASCII-based encoding may be cut."""
    start: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
    if at <= 0 or at >= len(data):
        return max(0, min(at, len(data)))
    if start[at] >= 0x80:
        if at >= 2 and 0x30 <= start[at - 1] <= 0x39 and start[at - 2] >= 0x80:
            at -= 2  # perhaps the middle of a four-byte character of GB18030
        return character_start(start, at, len(data))
    if start[at] >= 0x30 and start[at - 1] >= 0x80:  # perhaps a trail byte
        return character_start(start, at - 1, len(data))
    return at


def high_bytes(data: bytes) -> int:
    """The byte values above 127 that occur, as bits of a number: bit 0 is byte 128."""
    found = cython.declare(ByteSet)
    memset(cython.address(found), 0, cython.sizeof(ByteSet))
    start: cython.p_const_uchar = cython.cast(cython.p_const_uchar, data)
    size: cython.Py_ssize_t = len(data)
    with cython.nogil:
        add_high_bytes(start, size, cython.address(found))
    upper: int = found.words[3]
    lower: int = found.words[2]
    return upper << 64 | lower
