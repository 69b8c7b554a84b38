cimport cython
from ungarble.mojibake.batch cimport RepairBatch
from ungarble.mojibake.pages cimport CodePage

@cython.final
cdef class Search:
    cdef RepairBatch batch
    cdef object hints
    cdef int index
    cdef double odds
    cdef str worst, around, sample
    cdef readonly Py_ssize_t length
    cdef readonly dict found
    cdef readonly double best  # the log-odds of the best option
    cpdef bint is_settled(self)
    cpdef attempt(self, CodePage wrong, CodePage right, bint is_damaged=*)
    cdef list legacy_readings(self, CodePage wrong)
