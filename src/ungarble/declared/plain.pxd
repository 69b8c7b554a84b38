from ungarble.declared.scan cimport Scan

cdef void scan_plain(Scan scan) except *
cdef bint _read_directive(Scan scan, int first) except -1
cdef bint _sees(Scan scan, const char* word, Py_ssize_t window) noexcept
cdef bint _directive(Scan scan, const char* sign, bytes keyword) except -1
cdef int _newline(Scan scan) noexcept
cdef bint _read_css(Scan scan) except -1
cdef bint _read_content_type(Scan scan, str kind, Py_ssize_t start, Py_ssize_t end) except -1
cdef bint _read_po(Scan scan) except -1
cdef bint _starts_field(Scan scan, Py_ssize_t line) noexcept
cdef bint _is_mail_field(Scan scan, Py_ssize_t line) noexcept
cdef bint _read_mail(Scan scan) except -1
cdef bint _read_coding_lines(Scan scan, Py_ssize_t start, Py_ssize_t end) except -1
cdef bint _read_coding_line(Scan scan, Py_ssize_t word, Py_ssize_t word_end) except -1
cdef bint _spans_at_most(
    Scan scan, Py_ssize_t lines, Py_ssize_t start, Py_ssize_t end, int newline
) noexcept
cdef bint _is_coding(Scan scan, Py_ssize_t line, Py_ssize_t word, int newline) noexcept
cdef bint _is_modeline(Scan scan, Py_ssize_t line, Py_ssize_t word, int newline) noexcept
cdef Py_ssize_t _coding_end(Scan scan, Py_ssize_t start, Py_ssize_t end) noexcept
cdef bint _is_name_byte(unsigned char byte) noexcept
