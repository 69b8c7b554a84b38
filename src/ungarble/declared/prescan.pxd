cimport cython

from ungarble.declared.scan cimport Scan

cdef void scan_markup(Scan scan, bint as_html) except *


@cython.final
@cython.no_gc
cdef class _Prescan:
    cdef Scan scan
    cdef Py_ssize_t tag_start
    cdef bint is_html, is_prose, in_head, after_text

    cdef void read_tags(self) except *
    @cython.locals(start=Py_ssize_t)
    cdef bint next_tag(self, Py_ssize_t limit) noexcept
    cdef void note_text(self, Py_ssize_t start, Py_ssize_t end) noexcept
    cdef bint read_meta(self, bint wants_label) except -1


cdef bint _has_key(Scan scan, const char* key) noexcept
cdef void _read_language(Scan scan) except *
cdef void _note_language(Scan scan, Py_ssize_t start, Py_ssize_t end) except *
cdef void _read_xml_declaration(Scan scan) except *
