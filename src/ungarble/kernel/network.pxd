from ungarble.kernel.structs cimport Inputs, Network, Pool

cdef void evaluate(const Network* network, const Inputs* inputs, float* scores) noexcept nogil
cdef void layer(
    const float* weights, float* inputs, Py_ssize_t count, float* result, int outputs, bint rectify
) noexcept nogil
cdef void attach(Network* network, memoryview table, memoryview hidden, memoryview output) except *
cdef const unsigned char* address_of(object section) except *

cdef void add_up(const Network* network, const Pool* pool, float* pooled) noexcept nogil
cdef void multiply(
    const float* weights, Py_ssize_t* rows, float* values, float* result
) noexcept nogil
