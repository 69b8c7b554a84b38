cimport cython
from ungarble.detection.costs cimport ByteReader, CodePoints, TextCost
from ungarble.kernel.ranking cimport Ranking
from ungarble.kernel.structs cimport ByteSet
from ungarble.detection.costs cimport LONGEST
from ungarble.language.structs cimport Cost

cdef enum:
    MOST_WORDS = 48
    MOST_CANDIDATES = 128
    FEATURES = 28
    UNITS = 32  # of the hidden layer

cdef struct WordSpan:
    Py_ssize_t start
    Py_ssize_t end
    unsigned long long key  # the same for words with the same letters

@cython.final
cdef class Hypothesis:
    cdef readonly object plan
    cdef ByteReader reader
    cdef unsigned long long members
    cdef float network
    cdef float prior
    cdef readonly float label
    cdef float deficit
    cdef float handicap
    cdef TextCost total
    cdef CodePoints text
    cdef TextCost price
    cdef bint is_named
    cdef bint is_kept

@cython.final
cdef class Rescorer:
    cdef bytes source
    cdef const unsigned char* data
    cdef Py_ssize_t size
    cdef Ranking ranking
    cdef object priors
    cdef readonly list candidates
    cdef bint is_open
    cdef bint is_ebcdic
    cdef float total
    cdef float other
    cdef ByteSet present
    cdef unsigned char values[256]
    cdef int value_count
    cdef WordSpan words[MOST_WORDS]
    cdef int word_count
    cdef int spread_count
    cdef unsigned char readings[256]
    cdef Py_ssize_t budget
    cdef Py_ssize_t characters
    cdef int list_values(self) except -1
    cdef int enter_common(self) except -1
    cdef int enter_rare(self, object charset, bint is_named) except -1
    cdef Hypothesis alike(self, ByteReader reader)
    cdef int differences(self, ByteReader one, ByteReader other, int most) noexcept
    cdef bint is_disputed(self, int value) noexcept
    cdef int read_spread(self) except -1
    cdef int read_disputed(self) except -1
    cdef bint is_over(self) noexcept
    cdef WordSpan word_at(self, Py_ssize_t at) noexcept
    cdef Py_ssize_t read(self, Py_ssize_t at) except -1
    cdef int prune(self) except -1
    cdef float misfit(self, ByteReader reader, bint is_common, int* letters) except? -1
    cdef void describe(self, float* rows) except *

cdef float damped(float cost) noexcept nogil
cdef float score(float* features) noexcept nogil

cdef float _in_beam(TextCost price) noexcept
cdef bint _is_sign(unsigned int code) noexcept
