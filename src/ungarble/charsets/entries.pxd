# What a sequence of bytes stands for. From the lowest bit: six bytes of output, then the fields.
ctypedef unsigned long long Entry

cdef enum:  # where each field starts
    SIZE = 48   # of the output
    KIND = 51
    USED = 54   # bytes of input; any others were only looked at
    MODE = 59   # the next one
    TAG = 56    # in a pair's entry, which has seven bytes of output and then their number

cdef enum:  # kinds
    UNKNOWN = 0
    PREFIX = 1    # the output is the place of the node for the next byte
    SOUND = 2
    SUPPLIED = 3  # text that the plain codec rejects
    FAULT = 4
    UNFIT = 5     # it has no output that an entry can hold

cdef enum:
    LONGEST_OUTPUT = 6
    LONGEST_SEQUENCE = 31
    MOST_MODES = 32
    END = 256         # a node's entry for the end of the input
    NODE = 257
    PAIRS = 65536
    FIRST_ONLY = 8    # in a tag: the second byte starts another sequence
    DROPPED = 255     # the state of a segment that has no text
    SHORT_STRETCH = 16384
    LONG_STRETCH = 262144

cdef struct Cursor:
    const unsigned char* data
    Py_ssize_t at, end
    bint is_final, stops_at_supplied
    int mode
    Entry stand_in  # for a fault; 0 to stop there
    Py_ssize_t faults
