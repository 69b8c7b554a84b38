cimport cython


@cython.final
@cython.no_gc
cdef class Scan:
    cdef bytes source
    cdef const unsigned char* data
    cdef Py_ssize_t size
    cdef Py_ssize_t start
    cdef object accept
    cdef list found
    cdef str label
    cdef str language

    cdef int at(self, Py_ssize_t position) noexcept
    cdef bint has(self, Py_ssize_t position, const char* word) noexcept
    cdef bint equals(self, Py_ssize_t start, Py_ssize_t end, const char* word) noexcept
    cdef Py_ssize_t skip_blank(self, Py_ssize_t position, Py_ssize_t end) noexcept
    cdef Py_ssize_t find_byte(self, int byte, Py_ssize_t position, Py_ssize_t end) noexcept
    cdef Py_ssize_t find_word(self, const char* word, Py_ssize_t position, Py_ssize_t end) noexcept
    cdef Py_ssize_t find_value(self, const char* name, Py_ssize_t position, Py_ssize_t end) noexcept
    cdef Py_ssize_t token_end(self, Py_ssize_t position, Py_ssize_t end) noexcept
    cdef str text(self, Py_ssize_t start, Py_ssize_t end)
    cdef bint report(
        self, str kind, Py_ssize_t start, Py_ssize_t end,
        Py_ssize_t label_start, Py_ssize_t label_end, tuple placement,
    ) except -1


cdef inline bint is_blank(int byte) noexcept:
    return byte == 32 or byte == 9 or byte == 10 or byte == 12 or byte == 13


cdef inline bint is_letter(int byte) noexcept:
    return 97 <= (byte | 32) <= 122


cdef inline bint is_quote(int byte) noexcept:
    return byte == 34 or byte == 39


cdef Scan begin(bytes source, object accept, list found)
