cimport cython

@cython.locals(text=str, name=object, probability=double)
cpdef object evident_language(bytes data)
@cython.locals(score=int, start=int, end=int, size=int, has_foreign=bint)
cdef object _by_excerpts(str text)
cdef object _guess(object text)
cdef object _unescaped(object stretch)
