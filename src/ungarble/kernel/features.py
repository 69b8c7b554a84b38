# cython: language_level=3
"""What the model sees of an input: hashed n-grams from windows around its non-ASCII bytes.

The first pool holds n-grams with a byte above 127; the second, the ASCII words nearby, which
tell the language. Neighbourhoods (a high byte and the kinds of its neighbours) and the marks of a
system bypass the network, so that one odd character counts in full however much text is around it.
A feature counts once however often it occurs. Any change here calls for a new model.
"""

import cython
from cython.cimports.libc.math import logf
from cython.cimports.libc.string import memchr, memcmp, memset
from cython.cimports.ungarble.kernel.scans import character_start, next_high, utf8_length
from cython.cimports.ungarble.kernel.structs import (
    COLOURS,
    END_OF_FILE,
    FILTER_WORDS,
    LINE_ENDS,
    MAX_FEATURES,
    MAX_NEIGHBOURHOODS,
    MAX_WINDOWS,
    POOL_ROOM,
    WIDTH,
    ByteSet,
    Inputs,
    Pool,
    Sample,
    prefetch,
)

# An input with more than this from its first high byte on is sampled in stretches.
SHORT = cython.declare(cython.Py_ssize_t, 512)
STRETCHES = cython.declare(cython.int, 8)
STRIDE = cython.declare(cython.int, 3)  # so that even the first few lie far apart
# More features than these add time but no accuracy, since the deciding bytes are added later.
SHORT_FEATURES = cython.declare(cython.int, 208)
WINDOW_BYTES = cython.declare(cython.int, 12)  # of high bytes, in a long input
LEAD_IN = cython.declare(cython.Py_ssize_t, 3)  # of a window around one byte
WIDE_REACH = cython.declare(cython.Py_ssize_t, 80)
NARROW_REACH = cython.declare(cython.Py_ssize_t, 24)
LONGEST_WORD = cython.declare(cython.Py_ssize_t, 24)
LONGEST_FIRST_LINE = cython.declare(cython.Py_ssize_t, 512)
LONGEST_TRAILER = cython.declare(cython.Py_ssize_t, 136)  # the SAUCE record of ANSI art
IN_A_RUN = cython.declare(cython.uint, 9)  # after the three times three kinds of neighbours

MIX = cython.declare(cython.ulonglong, 0x9E3779B97F4A7C15)
WORD_MIX = cython.declare(cython.ulonglong, 0x100000001B3)
KIND = cython.declare(cython.ulonglong, 1 << 56)  # times a small number, keeps features apart

FOLDED = cython.declare("unsigned char[256]")  # letters in lower case, digits 0, blanks a space
SHAPES = cython.declare("unsigned char[256]")  # as FOLDED, but a letter shows only its case
IN_WORD = cython.declare("unsigned char[256]")
LOG1P = cython.declare("float[1025]")


def _fill_tables() -> None:
    for code in range(256):
        byte = bytes([code])
        folded = b" " if byte.isspace() else b"0" if byte.isdigit() else byte.lower()
        shape = b"a" if byte.islower() else b"A" if byte.isupper() else folded
        FOLDED[code] = folded[0]
        SHAPES[code] = shape[0] if code < 0x80 else code & 0xE0
        IN_WORD[code] = byte.isalpha() or code >= 0x80
    count: cython.int
    for count in range(1025):
        LOG1P[count] = logf(1 + count)


_fill_tables()


def clear(inputs: cython.pointer[Inputs]) -> cython.void:
    inputs.first.count = inputs.second.count = 0
    memset(inputs.measures, 0, cython.sizeof(inputs.measures))
    memset(inputs.filter, 0, cython.sizeof(inputs.filter))


def add_feature(
    inputs: cython.pointer[Inputs], pool: cython.pointer[Pool], key: cython.ulonglong
) -> cython.void:
    key *= MIX
    hashed: cython.uint = ((key ^ key >> 32) * MIX) >> 32
    slot: cython.uint = (hashed >> 6) % FILTER_WORDS
    bit: cython.ulonglong = cython.cast(cython.ulonglong, 1) << (hashed & 63)
    count: cython.int = pool.count
    pool.hashes[count] = hashed
    prefetch(inputs.table + (hashed * inputs.rows >> 32) * WIDTH)
    pool.count = count + ((inputs.filter[slot] & bit == 0) & (count < POOL_ROOM - 1))
    inputs.filter[slot] |= bit


def take_context(
    sample: cython.pointer[Sample],
    start: cython.Py_ssize_t,
    end: cython.Py_ssize_t,
    most: cython.int,
) -> cython.void:
    """Add the ASCII words in a range, and their trigrams, to the second pool."""
    inputs: cython.pointer[Inputs] = cython.address(sample.inputs)
    pool: cython.pointer[Pool] = cython.address(inputs.second)
    recent: cython.uint = 0x20
    word: cython.ulonglong = 0
    at: cython.Py_ssize_t
    for at in range(start, end + 1):
        byte: cython.uchar = sample.data[at] if at < end else 0x20
        if not IN_WORD[byte]:
            if word == 0:
                continue
            if pool.count >= most:
                return
            if recent & 0x8080 == 0:
                add_feature(inputs, pool, KIND * 8 + ((recent & 0xFFFF) << 8 | 0x20))
                add_feature(inputs, pool, word)
            recent, word = 0x20, 0
            continue
        recent = (recent << 8 | FOLDED[byte]) & 0xFFFFFF
        word = (word ^ FOLDED[byte]) * WORD_MIX | 1
        if recent > 0xFFFF and recent & 0x808080 == 0:
            add_feature(inputs, pool, KIND * 8 + recent)


def take_window(
    sample: cython.pointer[Sample], start: cython.Py_ssize_t, quota: cython.int
) -> cython.Py_ssize_t:
    """Add n-grams from a high byte on, until plain ASCII or `quota` high bytes. Gives the end."""
    data: cython.p_const_uchar = sample.data
    size: cython.Py_ssize_t = sample.size
    inputs: cython.pointer[Inputs] = cython.address(sample.inputs)
    pool: cython.pointer[Pool] = cython.address(inputs.first)
    recent: cython.ulonglong = 0x20  # the last folded bytes
    word: cython.ulonglong = 0
    at: cython.Py_ssize_t
    for at in range(max(start - 4, 0), start):
        recent = recent << 8 | FOLDED[data[at]]
    at = start
    while at > max(start - LONGEST_WORD, 0) and IN_WORD[data[at - 1]]:
        at -= 1
    while at < start:
        word = (word ^ FOLDED[data[at]]) * WORD_MIX
        at += 1

    last: cython.uchar = data[start - 1] if start else 0x20
    after_lead: cython.bint = False  # were this a two-byte encoding
    last_high: cython.Py_ssize_t = start
    word_has_high: cython.bint = False
    while at <= size and (quota > 0 or after_lead):
        byte: cython.uchar = data[at] if at < size else 0x20
        recent = recent << 8 | FOLDED[byte]
        if byte >= 0x80:
            following: cython.uchar = data[at + 1] if at + 1 < size else 0x20
            # The offset's parity is what tells the byte orders of UTF-16 apart.
            add_feature(inputs, pool, KIND + (at & 1) * 256 + byte)
            if last < 0x80 or following < 0x80:
                add_feature(
                    inputs, pool, KIND * 6 + (SHAPES[last] << 16 | byte << 8 | SHAPES[following])
                )
            last_high, word_has_high = at, True
            quota -= 1
        elif at - last_high > 4 and (not word_has_high or at - last_high > LONGEST_WORD):
            break
        if after_lead:
            add_feature(inputs, pool, KIND * 7 + (last << 8 | byte))
        elif recent & 0x8080:
            add_feature(inputs, pool, KIND * 2 + (recent & 0xFFFF))
        if recent & 0x808080:
            add_feature(inputs, pool, KIND * 3 + (recent & 0xFFFFFF))
        add_long_grams(inputs, recent)
        if IN_WORD[byte]:
            word = (word ^ FOLDED[byte]) * WORD_MIX
        else:
            if word_has_high:
                add_feature(inputs, pool, word + 2)
            word, word_has_high = 0, False
        after_lead = byte >= 0x80 and not after_lead
        last = byte
        at += 1
    return min(at, size)


def add_long_grams(inputs: cython.pointer[Inputs], recent: cython.ulonglong) -> cython.void:
    """Four- and five-grams, where high bytes are sparse: dense scripts are plain without them."""
    high: cython.ulonglong = recent & cython.cast(cython.ulonglong, 0x8080808080)
    others: cython.ulonglong = high & (high - 1)
    if high == 0 or others & (others - 1):
        return
    pool: cython.pointer[Pool] = cython.address(inputs.first)
    if high << 32:
        add_feature(inputs, pool, KIND * 4 + (recent << 32 >> 32))
    add_feature(inputs, pool, KIND * 5 + (recent << 24 >> 24))


def add_neighbourhood(sample: cython.pointer[Sample], at: cython.Py_ssize_t) -> cython.void:
    """A high byte with the kinds of its two neighbours."""
    before: cython.uchar = sample.data[at - 1] if at else 0x20
    after: cython.uchar = sample.data[at + 1] if at + 1 < sample.size else 0x20
    neighbours: cython.uint = 3 * (IN_WORD[before] + (before >> 7)) + IN_WORD[after] + (after >> 7)
    if before == after == sample.data[at]:
        neighbours = IN_A_RUN
    neighbourhood: cython.uint = neighbours << 7 | sample.data[at] & 0x7F
    bit: cython.ulonglong = cython.cast(cython.ulonglong, 1) << (neighbourhood & 63)
    count: cython.int = sample.neighbourhood_count
    sample.neighbourhoods[count] = neighbourhood
    sample.neighbourhood_count += (sample.neighbourhood_filter[neighbourhood >> 6] & bit == 0) & (
        count < MAX_NEIGHBOURHOODS
    )
    sample.neighbourhood_filter[neighbourhood >> 6] |= bit


def record_window(
    sample: cython.pointer[Sample], start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.void:
    """Note where a window lies, which bytes it holds and how much of it is UTF-8."""
    data: cython.p_const_uchar = sample.data
    sample.starts[sample.windows], sample.ends[sample.windows] = start, end
    sample.windows += 1
    checked: cython.Py_ssize_t = start
    if start == 0 or data[start - 1] >= 0x80:  # the window may open inside a character
        while checked < min(start + 3, end) and data[checked] & 0xC0 == 0x80:
            checked += 1
        sample.utf8_cuts += start == 0 and checked > 0
    at: cython.Py_ssize_t
    for at in range(start, end):
        byte: cython.uchar = data[at]
        sample.seen.words[byte >> 6] |= cython.cast(cython.ulonglong, 1) << (byte & 63)
        sample.high += byte >> 7
        if byte < 0x80:
            continue
        add_neighbourhood(sample, at)
        if at < checked:
            continue
        if at + 1 < sample.size and data[at + 1] & 0xC0 != 0x80:
            sample.utf8_faults += 1
            continue
        length: cython.int = utf8_length(data, at, sample.size)
        checked = at + (length if length > 0 else -length)
        if length > 0:
            sample.utf8_bytes += length
        elif checked == sample.size and 0xC2 <= byte <= 0xF4:
            sample.utf8_cuts += 1
        else:
            sample.utf8_faults += 1


def begin(
    sample: cython.pointer[Sample], data: cython.p_const_uchar, size: cython.Py_ssize_t
) -> cython.void:
    clear(cython.address(sample.inputs))
    memset(cython.address(sample.seen), 0, cython.sizeof(ByteSet))
    memset(sample.neighbourhood_filter, 0, cython.sizeof(sample.neighbourhood_filter))
    sample.neighbourhood_count = 0
    sample.data, sample.size, sample.complete = data, size, False
    sample.windows = sample.high = sample.utf8_bytes = sample.utf8_faults = sample.utf8_cuts = 0


def finish(sample: cython.pointer[Sample], size: cython.Py_ssize_t) -> cython.void:
    measures: cython.p_float = sample.inputs.measures
    measures[0] = LOG1P[sample.inputs.first.count] / 4
    measures[1] = LOG1P[sample.inputs.second.count] / 4
    measures[2] = LOG1P[min(size, 1024)] / 4
    measures[3] = LOG1P[min(sample.high, 128)] / 2
    if sample.utf8_bytes:
        measures[4] = LOG1P[min(sample.utf8_bytes, 128)] / 2
        measures[5] = 2 * cython.cast(cython.float, sample.utf8_bytes) / sample.high
    measures[6] = sample.utf8_faults == 0
    measures[7] = sample.utf8_faults == 0 and sample.utf8_cuts == 0


def sample_short(
    sample: cython.pointer[Sample], at: cython.Py_ssize_t, budget: cython.int
) -> cython.void:
    covered: cython.Py_ssize_t = 0
    while at < sample.size and sample.windows < MAX_WINDOWS:
        room: cython.int = budget - sample.inputs.first.count
        if room <= 0:
            break
        end: cython.Py_ssize_t = take_window(sample, at, 4 + room // 3)
        record_window(sample, at, end)
        if end > covered:
            reach: cython.Py_ssize_t = min(end + WIDE_REACH, sample.size)
            take_context(sample, max(covered, at - WIDE_REACH), reach, budget)
            covered = reach
        at = next_high(sample.data, end, sample.size)
    sample.complete = at == sample.size


def take_with_context(
    sample: cython.pointer[Sample], at: cython.Py_ssize_t, quota: cython.int, most: cython.int
) -> cython.Py_ssize_t:
    """A window of `quota` high bytes, and its context while the second pool is below `most`."""
    reach: cython.Py_ssize_t = NARROW_REACH if sample.windows else WIDE_REACH
    end: cython.Py_ssize_t = take_window(sample, at, quota)
    record_window(sample, at, end)
    if sample.inputs.second.count < most:
        take_context(sample, max(at - reach, 0), min(end + reach, sample.size), most)
    return end


def is_full(sample: cython.pointer[Sample], budget: cython.int) -> cython.bint:
    """Windows are rationed like features, since text that repeats itself has few of those."""
    return bool(
        sample.windows * MAX_FEATURES >= MAX_WINDOWS * budget or sample.inputs.first.count >= budget
    )


def past_repeats(
    data: cython.p_const_uchar, at: cython.Py_ssize_t, limit: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    """Skip the middle of a ruled line, which would use up the windows and tell nothing new."""
    while (
        at >= 2 and at + 4 <= limit and data[at] >= 0x80 and not memcmp(data + at - 2, data + at, 4)
    ):
        at += 2
    return at


def add_marks(sample: cython.pointer[Sample]) -> cython.void:
    """What tells the system: the first line end (CR alone is the Mac's), colours, and Ctrl-Z."""
    head: cython.Py_ssize_t = min(sample.size, LONGEST_FIRST_LINE)
    least: cython.uchar = 0x20
    at: cython.Py_ssize_t
    for at in range(head):
        least = min(least, sample.data[at])
    if least == 0x20:
        return
    found = cython.cast(cython.p_const_uchar, memchr(sample.data, 0x0D, head - 1))
    if found or memchr(sample.data, 0x0A, head):
        add_mark(sample, LINE_ENDS + (1 + (found[1] == 0x0A) if found else 0))
    found = cython.cast(cython.p_const_uchar, memchr(sample.data, 0x1B, head - 1))
    if found and found[1] == 0x5B:
        add_mark(sample, COLOURS)
    tail: cython.Py_ssize_t = min(sample.size, LONGEST_TRAILER)
    if memchr(sample.data + sample.size - tail, 0x1A, tail):
        add_mark(sample, END_OF_FILE)


def add_mark(sample: cython.pointer[Sample], mark: cython.int) -> cython.void:
    sample.neighbourhoods[sample.neighbourhood_count] = mark
    sample.neighbourhood_count += 1


def sample_long(
    sample: cython.pointer[Sample], first: cython.Py_ssize_t, budget: cython.int
) -> cython.void:
    """Take a window from each stretch in turn, so that no one part of the input decides."""
    cursors = cython.declare("Py_ssize_t[9]")
    limits = cython.declare("Py_ssize_t[9]")
    i: cython.int
    turn: cython.int
    cursors[0], cursors[STRETCHES] = first, sample.size
    for i in range(1, STRETCHES):
        cursors[i] = first + (sample.size - first) // STRETCHES * i
        if sample.data[cursors[i]] >= 0x80:
            cursors[i] = character_start(sample.data, cursors[i], sample.size)
    for i in range(STRETCHES):
        limits[i] = cursors[i + 1]
    while not sample.complete:
        sample.complete = True
        for turn in range(STRETCHES):
            i = turn * STRIDE % STRETCHES
            cursors[i] = next_high(sample.data, cursors[i], limits[i])
            if cursors[i] < limits[i]:
                sample.complete = False
                if is_full(sample, budget):
                    return
                end: cython.Py_ssize_t = take_with_context(
                    sample, cursors[i], WINDOW_BYTES, budget // 2
                )
                cursors[i] = past_repeats(sample.data, end, limits[i])


def sample_evenly(
    sample: cython.pointer[Sample],
    data: cython.p_const_uchar,
    size: cython.Py_ssize_t,
    budget: cython.int,
) -> cython.void:
    """A bounded sample of the whole input: of a long one, about `budget` features."""
    begin(sample, data, size)
    first: cython.Py_ssize_t = next_high(data, 0, size)
    if size - first <= SHORT:
        sample_short(sample, first, min(budget, SHORT_FEATURES))
    else:
        sample_long(sample, first, budget)
    add_marks(sample)
    finish(sample, size)


def sample_values(
    sample: cython.pointer[Sample],
    wanted: cython.pointer[cython.const[ByteSet]],
    places: cython.p_const_uint,
) -> cython.bint:
    """Add a window for each `wanted` byte that the sample lacks, at the scan's `places`."""
    before: cython.int = sample.windows
    byte: cython.int
    for byte in range(0x80, 0x100):
        if not (wanted.words[byte >> 6] & ~sample.seen.words[byte >> 6]) >> (byte & 63) & 1:
            continue
        at: cython.Py_ssize_t = places[byte] - 1
        while sample.data[at] != byte:
            at += 1
        if is_full(sample, MAX_FEATURES):  # its neighbourhood still counts
            add_neighbourhood(sample, at)
            sample.seen.words[byte >> 6] |= cython.cast(cython.ulonglong, 1) << (byte & 63)
            continue
        start: cython.Py_ssize_t = character_start(sample.data, at, sample.size)
        start += max(at - start - LEAD_IN, 0) & ~1
        take_with_context(sample, start, at - start + LEAD_IN, 0)
    finish(sample, sample.size)
    return bool(sample.windows > before or is_full(sample, MAX_FEATURES))
