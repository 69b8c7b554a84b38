# The C records of the character model.

cdef enum:
    ORDER = 5            # characters in the longest n-gram
    SLOTS = 8            # entries in a bucket of the n-gram table
    GROUPS = 128         # scripts and blocks of signs
    STEPS = 8            # stored costs are whole numbers of 1 / STEPS
    CASES = 4            # not a letter, lower case, upper case, a letter without case
    CASE_HISTORIES = 32  # the two cases before, and whether the character is ASCII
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

cdef struct History:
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
