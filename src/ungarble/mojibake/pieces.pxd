from ungarble.mojibake.structs cimport Piece

cdef int cut(const unsigned int *codes, Py_ssize_t size, Piece **pieces) noexcept nogil
