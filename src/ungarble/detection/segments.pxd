cimport cython
from ungarble.kernel.pairs cimport PairTable
from ungarble.kernel.pieces cimport Piece, Pieces
from ungarble.language.structs cimport Cost

cdef enum:
    MOST_STATES = 16

# What one piece costs in one encoding, in nats.
cdef struct Price:
    float quick  # by the table of pairs
    float close  # with the character model; NEVER until it has read the piece

@cython.final
cdef class Segmenter:
    cdef Pieces pieces
    cdef Py_ssize_t count
    cdef dict columns
    cdef readonly tuple charsets
    cdef int states
    cdef bint has_utf8
    cdef Price* prices[MOST_STATES]
    cdef bytearray room
    cdef float* costs    # [piece][state]
    cdef float* margins  # the same
    cdef float* work     # the same
    cdef float* tolls    # [piece]
    cdef unsigned char* path
    cdef unsigned char* twins  # [piece][state]: the first state that reads it alike
    cdef float switches[4]
    cdef float stays[MOST_STATES]
    cdef Price* column(self, object charset) except? NULL
    cdef int find_twins(self) except -1
    cdef void fill(self, Py_ssize_t index, bint is_close) noexcept
    cdef int read_closely(self, Py_ssize_t index) except -1
    cdef float margin(self, Py_ssize_t index) noexcept
    cdef void learn_switches(self) noexcept
    cdef double search(self, int without) noexcept
