from ungarble.mojibake.structs cimport Piece

cdef int cut(const unsigned int *codes, Py_ssize_t size, Piece **pieces) noexcept nogil

cdef bint is_separator(const unsigned int *codes, Py_ssize_t at) noexcept nogil
cdef bint is_enough(
    const unsigned int *codes, Py_ssize_t at, Py_ssize_t first, Py_ssize_t last
) noexcept nogil
