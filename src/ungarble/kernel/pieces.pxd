cimport cython

cdef enum:  # what lies between two runs, the strongest break first
    LINE_END = 0
    SEPARATOR = 1
    SPACE = 2
    LETTERS = 3

cdef enum:  # what a piece is as UTF-8
    SOUND = 0
    BROKEN = 1
    INVALID = 2
    CHANCE = 3  # sound, but one ideograph in a Latin word, as "déšť" gives

# A longest stretch of bytes above 127, read as UTF-8.
cdef struct HighRun:
    Py_ssize_t start
    Py_ssize_t end
    int characters          # that are whole
    int evidence            # their continuation bytes, repeats aside
    int good                # their bytes
    int faults              # sequences that are not UTF-8
    unsigned long long met  # a filter of the characters counted in `evidence`

# Runs of one kind in one field.
cdef struct Piece:
    Py_ssize_t start
    Py_ssize_t end
    int gap  # before it
    int kind
    int evidence
    int faults

@cython.final
cdef class Pieces:
    cdef readonly bytes source
    cdef const unsigned char* data
    cdef Py_ssize_t size
    cdef Piece* pieces
    cdef Py_ssize_t room
    cdef readonly Py_ssize_t count
    cdef unsigned long long familiar[64]  # [lead byte]: a bit for each second byte
    cdef bint knows_familiar
    cdef Py_ssize_t after_cut_start(self) noexcept
    cdef void add_run(self, HighRun* run, int gap, Py_ssize_t field) except *
    cdef int add(
        self, Py_ssize_t start, Py_ssize_t end, int gap, int kind, int evidence, Py_ssize_t field
    ) except -1
    cdef bint ends_in_sign(self, HighRun* run) noexcept
    cdef bint is_broken(self, HighRun* run) noexcept
    cdef bint is_cut_short(self, Py_ssize_t at) noexcept
    cdef bint is_in_word(self, Py_ssize_t at) noexcept
    cdef void learn_familiar(self) noexcept
    cdef bint is_surely_utf8(self, HighRun* run) noexcept
    cdef Py_ssize_t lead_in(self, Py_ssize_t index, Py_ssize_t most) noexcept
    cdef Py_ssize_t lead_out(self, Py_ssize_t index, Py_ssize_t most) noexcept

cdef int gap_kind(const unsigned char* data, Py_ssize_t at, Py_ssize_t end) noexcept nogil
cdef void read_run(HighRun* run, const unsigned char* data, Py_ssize_t at, Py_ssize_t size) noexcept nogil
