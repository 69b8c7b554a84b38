cimport cython
from ungarble.language.plausibility cimport Model
from ungarble.mojibake.gate cimport Gate
from ungarble.mojibake.scorer cimport Scorer
from ungarble.mojibake.structs cimport Table
from ungarble.mojibake.vocabulary cimport Vocabulary

@cython.final
cdef class Screener:
    cdef object held
    cdef Model model
    cdef Gate gate
    cdef Scorer scorer
    cdef Vocabulary vocabulary
    cdef Table *western
    cdef unsigned short *readings[3]  # the tables of the faintest misreadings
    cdef int reading_count
    cdef bint is_open  # a hint is a reason to look at any text
    cpdef str settle(self, str text, bint may_repair)
    cdef bint passes(self, const unsigned int *codes, int count) noexcept nogil
    cdef bint is_one_sure_piece(self, const unsigned int *codes, int count) noexcept nogil
    cdef inline bint opens_garbled(self, const unsigned int *codes, int count) noexcept nogil
    cdef inline bint is_sequence_at(self, const unsigned int *codes) noexcept nogil
    cdef bint passes_pieces(self, const unsigned int *codes, int count) noexcept nogil
    cdef bint describe(self, const unsigned int *codes, int count, float *features) noexcept nogil
    cdef inline int kind_of(self, unsigned int code) noexcept nogil
    cdef void describe_stretch(
        self, const unsigned int *codes, int count, int start, int end, float *features
    ) noexcept nogil
    cdef bint find_word(self, const unsigned int *codes, int count, int *span) noexcept nogil
    cdef int grade(
        self, const unsigned char *text, Py_ssize_t size, unsigned int *codes
    ) noexcept nogil
