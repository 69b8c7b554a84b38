cimport cython

@cython.final
cdef class _Best:
    cdef int scores[25]  # one spare place, for the stretch that drops out
    cdef Py_ssize_t starts[25]
    cdef Py_ssize_t ends[25]
    cdef int count
    cdef void add(self, int score, Py_ssize_t start, Py_ssize_t end) noexcept

cdef void _search(str text, Py_ssize_t start, Py_ssize_t end, _Best best) except *
