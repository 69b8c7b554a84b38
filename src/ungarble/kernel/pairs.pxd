cimport cython
from ungarble.kernel.structs cimport ByteSet

cdef enum:
    STEPS = 4        # costs are whole numbers of 1 / STEPS nats
    MOST_OUTLIERS = 12
    MOST_FOREIGN_LETTERS = 6
    MOST_ALPHABETS = 32
    IRREGULAR = 1    # the lowest bit of a cost: the pair is anything but a plain character
    TILE = 512       # words of eight bytes that are listed at a time

# A stretch that is likelier in some other encoding, and the least likely byte in it.
cdef struct Outlier:
    int peak  # of the sum
    int pair
    int times  # how many stretches have this worst pair; 0 for a foreign letter, which is not counted
    Py_ssize_t at

# What one pass over an input finds.
cdef struct ScanResult:
    ByteSet values            # every byte above 127 that occurs, unless the table is of pairs
    unsigned int places[256]  # for each of those, 1 + an offset at most 7 before its last place
    int marks                 # `validity.EXTENDED` and `DOUBTFUL`, if the table is of pairs
    int least                 # the peak that is worth noting
    int stretches
    int count
    int foreign_letters
    Outlier outliers[MOST_OUTLIERS + MOST_FOREIGN_LETTERS]  # the highest first, the letters last
    Outlier open                  # the stretch that has not ended yet
    Py_ssize_t trail               # where a character ends that began in the word before
    int level
    int worst                      # the dearest step in that one

# Where the characters of two bytes start in a word of eight.
cdef struct Layout:
    unsigned long long free  # the top bit of each byte that is no part of one
    unsigned short masks[4]  # 0 for each that is missing
    unsigned char offsets[4]
    int starts               # a bit for each

ctypedef Layout Layouts[512]

@cython.final
cdef class PairTable:
    cdef object held
    cdef signed char* costs
    cdef const unsigned char* lengths
    cdef const unsigned long long* alphabets
    cdef bint has_singles
    cdef int single_cost
    cdef void flag_characters(self) noexcept
    cdef void scan(self, const unsigned char* data, Py_ssize_t size, ScanResult* found) noexcept nogil
    cdef void scan_bytes(
        self, const unsigned char* tile, Py_ssize_t start, unsigned short* words, Py_ssize_t count,
        ScanResult* found,
    ) noexcept nogil
    cdef void scan_characters(
        self, const unsigned char* tile, Py_ssize_t start, unsigned short* words, Py_ssize_t count,
        ScanResult* found,
    ) noexcept nogil
    cdef void add_foreign_letters(self, const unsigned char* data, ScanResult* found) noexcept nogil
    cdef int marks_in(self, const unsigned char* data, Py_ssize_t size) noexcept nogil
    cdef bint has_outlier(self, const unsigned char* data, Py_ssize_t size, int least) noexcept nogil
    cdef inline int word_cost(self, const unsigned char* word) noexcept nogil
    cdef int note_word(
        self, ScanResult* found, const unsigned char* word, Py_ssize_t at, int level, int cost,
        int starts,
    ) noexcept nogil
    cdef int cost(
        self, const unsigned char* data, Py_ssize_t size, Py_ssize_t at, Py_ssize_t end
    ) noexcept nogil

cdef void find_values(const unsigned char* data, Py_ssize_t size, ScanResult* found) noexcept nogil
cdef void gather_values(ScanResult* found) noexcept nogil
cdef void close(ScanResult* found) noexcept nogil
cdef int count_bits(unsigned long long bits) noexcept nogil
