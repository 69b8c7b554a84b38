cimport cython
from ungarble.language.structs cimport Character

@cython.final
cdef class Gate:
    cdef object held
    cdef Character *characters
    cdef const signed char *weights
    cdef const unsigned char *pairs
    cdef float total(self, const unsigned int *codes, int count, int *worst) noexcept nogil
    cdef int next_unusual(self, const unsigned int *codes, int count, int start) noexcept nogil
    cdef inline unsigned int symbol(self, unsigned int code) noexcept nogil
    cdef inline unsigned int kind(self, unsigned int code) noexcept nogil
    cdef inline bint is_ordinary(self, unsigned long long before, unsigned int symbol) noexcept nogil
    cdef int follow(
        self, const unsigned int *codes, int count, int *place, int *stretch
    ) noexcept nogil
    cdef inline int stride(self, const unsigned int *codes, int count, int at) noexcept nogil
    cdef inline int odds(self, unsigned long long recent) noexcept nogil

cdef unsigned long long gram_at(const unsigned int *codes, int count, int at) noexcept nogil
