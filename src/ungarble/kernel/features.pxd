from ungarble.kernel.structs cimport ByteSet, Inputs, Pool, Sample

cdef void clear(Inputs* inputs) noexcept nogil
cdef void add_feature(Inputs* inputs, Pool* pool, unsigned long long key) noexcept nogil
cdef void sample_evenly(
    Sample* sample, const unsigned char* data, Py_ssize_t size, int budget
) noexcept nogil
cdef bint sample_values(
    Sample* sample, const ByteSet* wanted, const unsigned int* places
) noexcept nogil
