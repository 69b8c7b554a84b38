cimport cython

@cython.final
cdef class Page:
    cdef readonly str codec, name
    cdef readonly object charset
    cdef readonly bint is_multi
    cdef readonly double cost, rarity
    cdef bytes _reads, _writes
    cdef tuple _decoded
    cdef unsigned short *reads(self) except NULL
    cdef unsigned short *writes(self) except NULL
