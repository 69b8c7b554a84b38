cdef void search(
    float* costs, const float* prices, Py_ssize_t pieces, int states, unsigned char* path, float* work
) noexcept nogil

cdef void level(float* row, int states) noexcept nogil
