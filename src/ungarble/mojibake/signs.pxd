cimport cython

@cython.final
cdef class Block:
    cdef readonly str text
    cdef readonly int signs
    cdef list spots  # the start and the signs of each

cdef void count_structure(str text, int *counts, int step)
cdef int scan(const unsigned int *codes, int size) noexcept nogil
cdef bint may_be_escape(const unsigned int *codes, int size, unsigned int before) noexcept nogil
