cdef Py_ssize_t find(const unsigned char* data, int byte, Py_ssize_t at, Py_ssize_t end) noexcept
