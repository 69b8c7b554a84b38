cimport cython

from ungarble.declared.tokenizer cimport Tokenizer


@cython.final
@cython.no_gc
cdef class Scan(Tokenizer):
    cdef Py_ssize_t start
    cdef object accept
    cdef list found
    cdef str label, language

    cdef Py_ssize_t find_value(self, const char* name, Py_ssize_t position, Py_ssize_t end) noexcept
    cdef Py_ssize_t token_end(self, Py_ssize_t position, Py_ssize_t end) noexcept
    cdef str text(self, Py_ssize_t start, Py_ssize_t end)
    cdef bint report(
        self, str kind, Py_ssize_t start, Py_ssize_t end,
        Py_ssize_t label_start, Py_ssize_t label_end, tuple placement,
    ) except -1


cdef Scan begin(bytes source, object accept, list found)
