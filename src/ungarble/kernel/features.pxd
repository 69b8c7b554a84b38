from ungarble.kernel.structs cimport ByteSet, Inputs, Pool, Sample

cdef void clear(Inputs* inputs) noexcept nogil
cdef void add_feature(Inputs* inputs, Pool* pool, unsigned long long key) noexcept nogil
cdef void sample_evenly(
    Sample* sample, const unsigned char* data, Py_ssize_t size, int budget
) noexcept nogil
cdef bint sample_values(
    Sample* sample, const ByteSet* wanted, const unsigned int* places
) noexcept nogil

cdef void take_context(Sample* sample, Py_ssize_t start, Py_ssize_t end, int most) noexcept nogil
cdef Py_ssize_t take_window(Sample* sample, Py_ssize_t start, int quota) noexcept nogil
cdef void add_long_grams(Inputs* inputs, unsigned long long recent) noexcept nogil
cdef void add_neighbourhood(Sample* sample, Py_ssize_t at) noexcept nogil
cdef void record_window(Sample* sample, Py_ssize_t start, Py_ssize_t end) noexcept nogil
cdef void begin(Sample* sample, const unsigned char* data, Py_ssize_t size) noexcept nogil
cdef void finish(Sample* sample, Py_ssize_t size) noexcept nogil
cdef void sample_short(Sample* sample, Py_ssize_t at, int budget) noexcept nogil
cdef Py_ssize_t take_with_context(Sample* sample, Py_ssize_t at, int quota, int most) noexcept nogil
cdef bint is_full(Sample* sample, int budget) noexcept nogil
cdef Py_ssize_t past_repeats(
    const unsigned char* data, Py_ssize_t at, Py_ssize_t limit
) noexcept nogil
cdef void add_marks(Sample* sample) noexcept nogil
cdef void add_mark(Sample* sample, int mark) noexcept nogil
cdef void sample_long(Sample* sample, Py_ssize_t first, int budget) noexcept nogil
