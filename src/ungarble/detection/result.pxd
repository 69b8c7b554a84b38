cimport cython

@cython.final
@cython.no_gc
cdef class Detection:
    cdef object _plan
    cdef object _confidence
    cdef object _basis
    cdef object _sample
    cdef object _ranking
    cdef object _odds
    cdef object _known
    cdef dict _remembered(self)

cdef Detection detection(object plan, object confidence, object basis, object sample)

cdef object _language(object sample, object plan)
