cimport cython
from ungarble.mojibake.screening cimport Screener

@cython.final
cdef class Strings:
    cdef tuple held
    cdef const unsigned char *ends
    cdef const unsigned char *text
    cdef long long size
    cdef Py_ssize_t width, count
    cdef readonly object changes  # for each, the cell and the end of its text in `repairs`
    cdef bytearray repairs
    cdef inline long long start_of(self, Py_ssize_t cell) noexcept nogil
    cdef inline long long size_of(self, Py_ssize_t cell) noexcept nogil
    cdef long long fill(self, unsigned char *ends, unsigned char *data)
