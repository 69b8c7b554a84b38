cimport cython

from ungarble.declared.tokenizer cimport Tokenizer


@cython.final
cdef class MarkupSplitter(Tokenizer):
    cdef bint is_xml, lists_stretches
    cdef str inside
    cdef bytes element

    cdef void enter(self, int role) except *
    cdef bint names_other_language(self) noexcept
    cdef Py_ssize_t settled(self, Py_ssize_t start) noexcept
    cdef Py_ssize_t stretch_end(self, Py_ssize_t at, Py_ssize_t limit) except -1


cdef bint _has_address(Tokenizer scan, Py_ssize_t at, const char* needle) noexcept
cdef bint _ends_handler_name(Tokenizer scan, Py_ssize_t at) noexcept
cdef bint _begins_script_address(Tokenizer scan, Py_ssize_t at) noexcept
