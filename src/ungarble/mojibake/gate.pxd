cimport cython
from ungarble.language.structs cimport Character

@cython.final
cdef class Gate:
    cdef object held
    cdef Character *characters
    cdef const signed char *weights
    cdef float total(self, const unsigned int *codes, int count, int *worst) noexcept nogil
    cdef inline int stride(self, const unsigned int *codes, int count, int at) noexcept nogil
    cdef inline int odds(self, unsigned long long recent) noexcept nogil
