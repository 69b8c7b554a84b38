# These stand for the breaks that markup makes, since a line end in a page is only a blank.
cdef enum:
    LINE_MARK = 0x1E
    CELL_MARK = 0x1F

cdef bytes _marked(bytes markup)
cdef int _role(const unsigned char* name) noexcept
cdef Py_ssize_t _markup_end(const unsigned char* source, Py_ssize_t at, Py_ssize_t size) noexcept
cdef int _mark(int role, bint is_end, unsigned char* out) noexcept
cdef int _unescape(unsigned char initial, unsigned char* out) noexcept
cdef int _blank_size(const unsigned char* text) noexcept
cdef Py_ssize_t _separator(const unsigned char* run, Py_ssize_t size, unsigned char* out) noexcept
