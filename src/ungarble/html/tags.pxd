cimport cython


@cython.final
cdef class TagTable:
    cdef unsigned long long[256] keys
    cdef int[256] values

    cdef int get(self, const unsigned char* name, Py_ssize_t size) noexcept
    cdef unsigned int slot(self, unsigned long long key) noexcept
