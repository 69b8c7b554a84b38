cimport cython
from ungarble.kernel.structs cimport Inputs, Pool, Rules, Sample

@cython.final
cdef class Batch:
    cdef dict sections
    cdef Rules rules
    cdef unsigned long long state
    cdef float dropout
    cdef float[:, ::1] table
    cdef float[::1] squares
    cdef unsigned int[:, ::1] rows
    cdef int[::1] counts
    cdef float[::1] scales
    cdef unsigned short[:, ::1] neighbourhoods
    cdef int[::1] neighbourhood_counts
    cdef readonly object pooled, costs, right
    cdef void add_missed(self, Sample* sample, int label) except *
    cdef float uniform(self) noexcept
    cdef void pool_inputs(self, Inputs* inputs, int sample, float* pooled) except *
    cdef void pool(self, Pool* pool, int slot, float* pooled) except *

cdef void add_row(float* sums, float* row) noexcept
