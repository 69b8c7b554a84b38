# The C records of the plausibility model and of splicing, and what their loops inline.

cdef enum:
    ORDER = 5            # characters in the longest n-gram
    SLOTS = 8            # entries in a bucket of the n-gram table
    GROUPS = 128         # scripts and blocks of signs
    STEPS = 8            # stored costs are whole numbers of 1 / STEPS
    CASES = 4            # not a letter, lower case, upper case, a letter without case
    CASE_HISTORIES = 32  # the two cases before, and whether the character is ASCII
    GATE_BITS = 19       # of an index into the gate's weights
    RECENT = 4           # characters that ornament may repeat cheaply

cdef packed struct Character:
    unsigned short symbol      # what stands for it in n-grams
    unsigned char group
    unsigned char case
    unsigned char in_symbol    # the cost of this character, given its symbol
    unsigned char in_group     # the cost of its symbol, given its group
    unsigned char as_ornament  # the same where frequency matters little

# A character of a text, with the n-grams that end at it.
cdef struct Place:
    unsigned int code
    int index  # in the text; -1 if it is there only as context
    unsigned int buckets[ORDER]
    unsigned int entries[ORDER]

cdef struct Context:
    int script  # the group of the last letter
    int cases   # of the last two characters

cdef struct Ornament:
    float behind  # how much more the text costs if it ends in ornament
    int group
    int group_before
    int case
    bint in_order  # the last character came soon after the one before it in Unicode
    unsigned int recent[RECENT]

cdef struct Cost:
    float strict   # as language
    float lenient  # as language or ornament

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

cdef extern from *:
    """
    #if defined(__GNUC__)
    #define ungarble_prefetch(address) __builtin_prefetch(address)
    #else
    #define ungarble_prefetch(address) ((void) 0)
    #endif
    """
    void prefetch "ungarble_prefetch" (const void *address) noexcept
