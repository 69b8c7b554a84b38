cimport cython

from ungarble.declared.tokenizer cimport Tokenizer


@cython.final
cdef class _Thinner(Tokenizer):
    cdef unsigned char* out
    cdef Py_ssize_t written, open_svgs
    cdef bint keeps_blanks, is_spaced
    cdef int open_blocks
    cdef Py_ssize_t[32] places
    cdef int[32] fates

    cdef bint run(self) noexcept
    cdef inline Py_ssize_t text(self, Py_ssize_t at) noexcept
    cdef bint element(self, Py_ssize_t start) noexcept
    cdef bint is_marked(self, int fate) noexcept
    cdef bint raw_text(self, Py_ssize_t start, int fate) noexcept
    cdef void keep_apart(self) noexcept
    cdef inline void copy(self, Py_ssize_t start, Py_ssize_t end) noexcept
    cdef inline void put(self, unsigned char byte) noexcept
