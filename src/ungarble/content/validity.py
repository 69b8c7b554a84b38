# cython: language_level=3
"""What each encoding can read at all, and which encodings read given bytes alike.

Damage costs points and is no veto. The model is trained with these costs in place.
"""

import cython
from cython.cimports.ungarble.content.network import address_of
from cython.cimports.ungarble.content.structs import (
    BINARY,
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
from cython.cimports.ungarble.content.survey import utf16_faults

KINDS = {
    "single": SINGLE_BYTE,
    "multi": MULTI_BYTE,
    "multi-cut": MULTI_BYTE_CUT,
    "utf8": UTF8,
    "utf16-le": UTF16_LE,
    "utf16-be": UTF16_BE,
    "binary": BINARY,
}
# Added to a character's length in the table where only an extension of the encoding has it.
EXTENDED = 8

# In units of log-probability.
FAULT_COST = cython.declare(cython.float, 7)
CUT_COST = cython.declare(cython.float, 3)
IMPOSSIBLE = cython.declare(cython.float, 200)
MOST_FAULTS = cython.declare(cython.int, 8)  # more change nothing, so counting stops
ODD_CONTROLS = cython.declare(cython.ulonglong, 0xF7FFC1FF)  # all below 32 but blanks and ESC
UTF16_HEAD = cython.declare(cython.Py_ssize_t, 256)


@cython.cfunc
def load_rules(rules: cython.pointer[Rules], sections: dict[str, memoryview]) -> cython.void:
    rules.classes = len(sections["kinds"])
    rules.kinds = address_of(sections["kinds"])
    rules.slots = address_of(sections["slots"])
    rules.lengths = address_of(sections["lengths"])
    rules.invalid = cython.cast("const ByteSet*", address_of(sections["invalid"]))
    rules.differences = cython.cast("const ByteSet*", address_of(sections["differences"]))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def single_byte_cost(
    invalid: cython.pointer[cython.const[ByteSet]], sample: cython.pointer[cython.const[Sample]]
) -> cython.float:
    faults: cython.int = 0
    i: cython.int
    for i in range(4):
        bits: cython.ulonglong = invalid.words[i] & sample.seen.words[i]
        while bits:
            bits &= bits - 1
            faults += 1
    return FAULT_COST * min(faults, MOST_FAULTS)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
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
            length: cython.int = lengths[(data[at] - 0x80) << 8 | following] & 7
            if length == 0:
                cost += FAULT_COST if at + 1 < sample.size else CUT_COST
                if cost >= FAULT_COST * MOST_FAULTS:
                    return cost
                length = 1 + (following >= 0x80)
            at += length
    return cost


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def damage_cost(
    rules: cython.pointer[cython.const[Rules]],
    index: cython.int,
    sample: cython.pointer[cython.const[Sample]],
) -> cython.float:
    """What to take off the score of a class for the sampled bytes that it cannot read."""
    kind: cython.int = rules.kinds[index]
    if kind == SINGLE_BYTE:
        return single_byte_cost(rules.invalid + index, sample)
    if kind == MULTI_BYTE_CUT and (sample.size < 3 or sample.data[0] < 0x80):
        return IMPOSSIBLE
    if kind in (MULTI_BYTE, MULTI_BYTE_CUT):
        lengths: cython.p_const_uchar = rules.lengths + (rules.slots[index] << 15)
        return multi_byte_cost(lengths, sample, kind == MULTI_BYTE_CUT)
    if kind == UTF8:  # the class means "holds real UTF-8", whatever else is mixed in
        return 0 if sample.utf8_bytes or not sample.utf8_faults else IMPOSSIBLE
    if kind == BINARY:
        return 0 if sample.seen.words[0] & ODD_CONTROLS else IMPOSSIBLE
    faults: cython.int = utf16_faults(sample.data, min(sample.size, UTF16_HEAD), kind == UTF16_LE)
    return FAULT_COST * min(faults, MOST_FAULTS) + CUT_COST * (sample.size & 1)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def reading_alike(
    rules: cython.pointer[cython.const[Rules]],
    index: cython.int,
    present: cython.pointer[cython.const[ByteSet]],
) -> cython.ulonglong:
    """A bit for each class that gives the same text as this one for the `present` bytes."""
    alike: cython.ulonglong = cython.cast(cython.ulonglong, 1) << index
    if rules.kinds[index] != SINGLE_BYTE:
        return alike
    other: cython.int
    for other in range(rules.classes):
        differ: cython.p_const_ulonglong = rules.differences[index * MAX_CLASSES + other].words
        clash: cython.ulonglong = differ[0] & present.words[0] | differ[1] & present.words[1]
        clash |= differ[2] & present.words[2] | differ[3] & present.words[3]
        alike |= cython.cast(cython.ulonglong, clash == 0) << other
    return alike


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def needs_extension(
    rules: cython.pointer[cython.const[Rules]],
    index: cython.int,
    data: cython.p_const_uchar,
    size: cython.Py_ssize_t,
) -> cython.bint:
    """Does any character of the input lie outside the plain form of a multi-byte class?"""
    lengths: cython.p_const_uchar = rules.lengths + (rules.slots[index] << 15)
    marks: cython.int = 0
    at: cython.Py_ssize_t = rules.kinds[index] == MULTI_BYTE_CUT
    while at + 1 < size:
        if data[at] < 0x80:
            at += 1
        else:
            marks |= lengths[(data[at] - 0x80) << 8 | data[at + 1]]
            at += 2
    return marks > 7
