cdef Py_ssize_t find(const unsigned char* data, int byte, Py_ssize_t at, Py_ssize_t end) noexcept

cdef bint is_wide_end(
    const unsigned char* data, Py_ssize_t at, Py_ssize_t size, bint is_little
) noexcept
cdef Py_ssize_t line_start(
    const unsigned char* data, Py_ssize_t done, Py_ssize_t end, bint is_little, bint is_whole
) noexcept
cdef bint is_narrow_line(
    const unsigned char* data, Py_ssize_t start, Py_ssize_t end, bint is_little
) noexcept
cdef bint may_be_cjk(const unsigned char* data, Py_ssize_t start, Py_ssize_t end) noexcept
cdef bint is_plain(
    const unsigned char* data, Py_ssize_t at, Py_ssize_t end, bint needs_space
) noexcept
cdef bint is_narrow_tail(
    const unsigned char* data, Py_ssize_t done, Py_ssize_t size, bint is_little
) noexcept
cdef bint is_ascii(const unsigned char* data, Py_ssize_t at, Py_ssize_t end) noexcept
