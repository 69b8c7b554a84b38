from ungarble.mojibake.structs cimport Piece

cdef int scan(const unsigned int *codes, int size) noexcept nogil
cdef int cut(const unsigned int *codes, Py_ssize_t size, Piece **pieces) noexcept nogil
