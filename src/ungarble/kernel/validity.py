# cython: language_level=3
"""What each encoding can read at all, and which encodings read given bytes alike.

Damage costs points and is no veto. The model is trained with these costs in place.
"""

import cython
from cython.cimports.ungarble.kernel.network import address_of
from cython.cimports.ungarble.kernel.scans import starts_unusually, utf16_faults
from cython.cimports.ungarble.kernel.structs import (
    BINARY,
    DOUBTFUL,
    EXTENDED,
    LENGTH,
    MAX_CLASSES,
    MULTI_BYTE,
    MULTI_BYTE_CUT,
    SINGLE_BYTE,
    UTF8,
    UTF16_BE,
    UTF16_LE,
    ByteSet,
    Rules,
    Sample,
)

KINDS = {
    "single": SINGLE_BYTE,
    "multi": MULTI_BYTE,
    "multi-cut": MULTI_BYTE_CUT,
    "utf8": UTF8,
    "utf16-le": UTF16_LE,
    "utf16-be": UTF16_BE,
    "binary": BINARY,
}
MARKS = {"extended": EXTENDED, "doubtful": DOUBTFUL}

# In units of log-probability.
FAULT_COST = cython.declare(cython.float, 7)
BYTE_FAULT_COST = cython.declare(cython.float, 3)  # the neighbourhoods of such a byte cost the rest
CUT_COST = cython.declare(cython.float, 3)
NO_CONTROL_COST = cython.declare(cython.float, 0.05)  # one UTF-16 unit in ten has a control byte
PLAIN_RUN_COST = cython.declare(cython.float, 0.15)  # even in kana, one byte in seven is not plain
IMPOSSIBLE = cython.declare(cython.float, 200)
MOST_FAULTS = cython.declare(cython.int, 8)  # more change nothing, so counting stops
ODD_CONTROLS = cython.declare(cython.ulonglong, 0xF7FFC1FF)  # all below 32 but blanks and ESC
SHORT_BINARY = cython.declare(cython.Py_ssize_t, 256)  # structure decides on any that is longer
UTF16_HEAD = cython.declare(cython.Py_ssize_t, 256)


def load_rules(rules: cython.pointer[Rules], sections: dict[str, memoryview]) -> cython.void:
    rules.classes = len(sections["kinds"])
    rules.kinds = address_of(sections["kinds"])
    rules.twins = address_of(sections["twins"])
    rules.slots = address_of(sections["slots"])
    rules.lengths = address_of(sections["lengths"])
    rules.invalid = cython.cast("const ByteSet*", address_of(sections["invalid"]))
    rules.differences = cython.cast("const ByteSet*", address_of(sections["differences"]))


def count_common(
    first: cython.pointer[cython.const[ByteSet]], second: cython.pointer[cython.const[ByteSet]]
) -> cython.int:
    count: cython.int = 0
    i: cython.Py_ssize_t
    for i in range(4):
        bits: cython.ulonglong = first.words[i] & second.words[i]
        while bits:
            bits &= bits - 1
            count += 1
    return count


def multi_byte_cost(
    lengths: cython.p_const_uchar, sample: cython.pointer[cython.const[Sample]], skip: cython.int
) -> cython.float:
    data: cython.p_const_uchar = sample.data
    cost: cython.float = 0
    at: cython.Py_ssize_t = skip
    window: cython.int
    for window in range(sample.windows):
        if window == 0 or sample.starts[window] != sample.ends[window - 1]:
            at = max(sample.starts[window], skip)
        while at < sample.ends[window]:
            if data[at] < 0x80:
                at += 1
                continue
            following: cython.uchar = data[at + 1] if at + 1 < sample.size else 0x20
            length: cython.int = lengths[(data[at] - 0x80) << 8 | following] & LENGTH
            if length == 0:
                cost += FAULT_COST if at + 1 < sample.size else CUT_COST
                if cost >= FAULT_COST * MOST_FAULTS:
                    return cost
                length = 1 + (following >= 0x80)
            at += length
    return cost


def longest_plain_run(data: cython.p_const_uchar, size: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """Of printable ASCII and line ends, any two of which also spell a character of UTF-16."""
    longest: cython.Py_ssize_t = 0
    run: cython.Py_ssize_t = 0
    at: cython.Py_ssize_t
    for at in range(size):
        run = run + 1 if 0x20 <= data[at] < 0x7F or data[at] in (0x0A, 0x0D) else 0
        longest = max(longest, run)
    return longest


def damage_cost(
    rules: cython.pointer[cython.const[Rules]],
    index: cython.int,
    sample: cython.pointer[cython.const[Sample]],
) -> cython.float:
    """What to take off the score of a class for the sampled bytes that it cannot read."""
    kind: cython.int = rules.kinds[index]
    faults: cython.int
    if kind == SINGLE_BYTE:
        faults = count_common(rules.invalid + index, cython.address(sample.seen))
        return BYTE_FAULT_COST * min(faults, MOST_FAULTS)
    if kind == MULTI_BYTE_CUT and (sample.size < 3 or sample.data[0] < 0x80):
        return IMPOSSIBLE
    if kind in (MULTI_BYTE, MULTI_BYTE_CUT):
        lengths: cython.p_const_uchar = rules.lengths + (rules.slots[index] << 15)
        return multi_byte_cost(lengths, sample, kind == MULTI_BYTE_CUT)
    if kind == UTF8:  # the class means "holds real UTF-8", whatever else is mixed in
        return 0 if sample.utf8_bytes or not sample.utf8_faults else IMPOSSIBLE
    if kind == BINARY:
        is_open: cython.bint = sample.size < SHORT_BINARY and sample.seen.words[0] & ODD_CONTROLS
        return 0 if is_open else IMPOSSIBLE
    faults = utf16_faults(sample.data, min(sample.size, UTF16_HEAD), kind == UTF16_LE)
    cost: cython.float = FAULT_COST * min(faults, MOST_FAULTS) + CUT_COST * (sample.size & 1)
    if not starts_unusually(sample.data, sample.size):
        cost += NO_CONTROL_COST * min(sample.size, 512)
    return cost + PLAIN_RUN_COST * longest_plain_run(sample.data, min(sample.size, UTF16_HEAD))


def reading_alike(
    rules: cython.pointer[cython.const[Rules]],
    index: cython.int,
    present: cython.pointer[cython.const[ByteSet]],
) -> cython.ulonglong:
    """A bit for each class that gives the same text as this one for the `present` bytes."""
    alike: cython.ulonglong = cython.cast(cython.ulonglong, 1) << index
    if rules.kinds[index] != SINGLE_BYTE:
        return alike
    row: cython.pointer[cython.const[ByteSet]] = rules.differences + index * MAX_CLASSES
    lower: cython.ulonglong = present.words[2]
    upper: cython.ulonglong = present.words[3]
    other: cython.Py_ssize_t
    for other in range(rules.classes):
        if row[other].words[2] & lower | row[other].words[3] & upper == 0:
            alike |= cython.cast(cython.ulonglong, count_common(row + other, present) == 0) << other
    return alike
