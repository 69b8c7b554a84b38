from ungarble.content.structs cimport Inputs

cdef void describe(str text, Inputs* inputs) except *
