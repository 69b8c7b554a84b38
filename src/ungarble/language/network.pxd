cimport cython
from ungarble.kernel.structs cimport Inputs, Network

@cython.final
cdef class LanguageModel:
    cdef dict sections
    cdef Network network
    cdef int count

cdef void describe(str text, Inputs* inputs) except *
cdef bint is_letter(unsigned int code) noexcept nogil
