# The C records that the kernel's modules hand to one another. All live on the caller's stack.

cdef enum:
    MAX_CLASSES = 64    # one bit each in a 64-bit mask
    MAX_FEATURES = 384  # of one pool
    POOL_ROOM = 448     # a window may finish its word after the pool is full
    MAX_WINDOWS = 96
    MEASURES = 8        # numbers given to the network beside the two pools
    FILTER_WORDS = 128
    # 128 high bytes: beside no letter, an ASCII letter or a high byte on each side, or in a run.
    # After those come the marks of a system, of which an input has at most three.
    LINE_ENDS = 1280       # LF, CR and CR LF
    COLOURS = 1283         # a terminal's escape sequences
    END_OF_FILE = 1284     # DOS's
    NEIGHBOURHOODS = 1285
    MAX_MARKS = 3
    MAX_NEIGHBOURHOODS = 192
    WIDTH = 16          # of a row of the feature table
    HIDDEN = 64

cdef enum:  # how a class of the model reads bytes
    SINGLE_BYTE = 0
    MULTI_BYTE = 1
    MULTI_BYTE_CUT = 2  # the input starts with the second half of a character
    UTF8 = 3
    UTF16_LE = 4
    UTF16_BE = 5
    BINARY = 6

cdef enum:  # in an entry of `Rules.lengths`
    LENGTH = 7
    EXTENDED = 8   # only an extension of the encoding has this character
    DOUBTFUL = 16  # only the codec itself can say whether it reads it

cdef enum:  # the features of the first pool that a long input is given
    SMALL_SAMPLE = 128
    LARGE_SAMPLE = 288  # which leaves room for the bytes that it missed

cdef struct ByteSet:
    unsigned long long words[4]

cdef struct Pool:
    int count
    unsigned int hashes[POOL_ROOM]

cdef struct Inputs:
    const signed char* table  # the network's, so that a row is fetched while others are found
    unsigned long long rows
    Pool first
    Pool second
    float measures[MEASURES]
    unsigned long long filter[FILTER_WORDS]  # hashes already taken

cdef struct Sample:
    const unsigned char* data
    Py_ssize_t size
    Inputs inputs
    int windows
    Py_ssize_t starts[MAX_WINDOWS]
    Py_ssize_t ends[MAX_WINDOWS]
    ByteSet seen
    int neighbourhood_count
    unsigned short neighbourhoods[MAX_NEIGHBOURHOODS + MAX_MARKS + 1]
    unsigned long long neighbourhood_filter[20]  # a bit for each
    bint complete    # the windows hold every non-ASCII byte
    int high         # non-ASCII bytes in the windows
    int utf8_bytes   # of those, in valid UTF-8 characters
    int utf8_faults  # sequences that are not UTF-8
    int utf8_cuts    # halves of a UTF-8 character at either end of the input

cdef struct Network:
    const signed char* table
    unsigned long long rows
    const float* hidden
    const float* output
    int outputs

cdef struct Rules:
    int classes  # of known encodings; the rest of the 64 stand for "some other encoding"
    const unsigned char* kinds
    const ByteSet* invalid       # [class]: bytes that a single-byte class leaves undefined
    const ByteSet* differences   # [class][class]: bytes that the two read differently
    const unsigned char* twins   # [class]: the same encoding cut, or uncut; else itself
    const unsigned char* slots   # [class]: its table in `lengths`
    const unsigned char* lengths # [slot][lead - 128][next byte]: length of that character, or 0

cdef extern from *:
    """
    #if defined(__GNUC__)
    #define ungarble_prefetch(address) __builtin_prefetch(address)
    #else
    #define ungarble_prefetch(address) ((void) 0)
    #endif
    """
    void prefetch "ungarble_prefetch" (const void *address) noexcept nogil
