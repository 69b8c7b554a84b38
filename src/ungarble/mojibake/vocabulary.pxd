cimport cython
from ungarble.language.plausibility cimport Model
from ungarble.mojibake.structs cimport Passage, Trial

@cython.final
cdef class Vocabulary:
    cdef object held
    cdef Model model
    cdef unsigned long long *blocks
    cdef unsigned long long count
    cdef void mark_units(self, Passage *passage) noexcept nogil
    cdef void count_line(self, Passage *passage, Trial *trial, float *letters) noexcept nogil
    cdef bint is_garbled(self, const unsigned int *word, int count, unsigned short *reads) noexcept nogil
    cdef inline bint is_letter(self, unsigned int code) noexcept nogil
    cdef bint has_around(
        self, const unsigned int *codes, int count, int at, int *span
    ) noexcept nogil
    cdef unsigned long long key_of(
        self, const unsigned int *word, int count, unsigned short *reads
    ) noexcept nogil
    cdef inline void set(self, unsigned long long key) noexcept nogil
    cdef inline bint is_set(self, unsigned long long key) noexcept nogil
    cdef inline bint has(self, unsigned long long key, int region) noexcept nogil

cdef unsigned long long salted(unsigned long long key, int region) noexcept nogil
cdef unsigned long long bits_of(unsigned long long key) noexcept nogil
