from ungarble.kernel.structs cimport Inputs

cdef void describe(str text, Inputs* inputs) except *
