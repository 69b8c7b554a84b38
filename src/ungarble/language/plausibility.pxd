cimport cython
from ungarble.language.structs cimport Character, History, Cost, Ornament, Place

@cython.final
cdef class Model:
    cdef readonly dict sections
    cdef bytearray held
    cdef Character *characters
    cdef const unsigned int *grams
    cdef unsigned long long buckets
    cdef const unsigned char *transitions
    cdef const unsigned char *cases
    cdef float *chances
    cdef void score(
        self, const unsigned int *text, Py_ssize_t count, bint all_ascii, Place *places, Cost *costs
    ) noexcept nogil
    cdef float rarity(self, unsigned int code) noexcept nogil
    cdef void look_up_all(self, Place *places, Py_ssize_t used) noexcept nogil
    cdef Character *describe(self, unsigned int code) noexcept nogil
    cdef float step(self, History *context, Place *place) noexcept nogil
    cdef float excuse(self, Ornament *ornament, unsigned int code, float cost) noexcept nogil
    cdef bint is_hyphenation(
        self, const unsigned int *text, Py_ssize_t count, Py_ssize_t at
    ) noexcept nogil
    cdef Py_ssize_t choose_places(
        self, const unsigned int *text, Py_ssize_t count, bint all_ascii, Place *places, Cost *costs
    ) noexcept nogil

cdef unsigned int find(const unsigned int* bucket, unsigned int fingerprint) noexcept nogil
cdef float ornament_cost(Ornament* ornament, Character* character, unsigned int code) noexcept nogil
