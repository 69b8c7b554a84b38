from ungarble.kernel.structs cimport Inputs, Network

cdef void evaluate(const Network* network, const Inputs* inputs, float* scores) noexcept nogil
cdef void layer(
    const float* weights, float* inputs, Py_ssize_t count, float* result, int outputs, bint rectify
) noexcept nogil
cdef void attach(Network* network, memoryview table, memoryview hidden, memoryview output) except *
cdef const unsigned char* address_of(object section) except *
