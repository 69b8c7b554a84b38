# The C records of splicing, and what its loops inline.

cdef enum:
    GATE_BITS = 19  # of an index into the gate's weights

cdef struct Byte:
    int value
    int starts  # the index of the character that it begins, or -1

# The least stretch that is whole characters both as it stands and as it is read anew.
cdef struct Unit:
    int old_end
    int new_end
    int kind
    bint changes
    float gain
    bint was_garbled[2]  # on the best path to each state: was the unit before it garbled?
    bint is_garbled

cdef struct Reading:
    unsigned int code
    int size
    int kind

cdef inline unsigned int sequence_of(unsigned int code, unsigned short *writes) noexcept:
    return code if code < 0x80 else writes[code] if code <= 0xFFFF else 0

cdef inline bint test_and_set(unsigned char *bits, unsigned int index) noexcept:
    cdef bint was_set = bits[index >> 3] >> (index & 7) & 1 != 0
    bits[index >> 3] |= 1 << (index & 7)
    return was_set
