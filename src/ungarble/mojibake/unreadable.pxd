cimport cython
from ungarble.language.structs cimport Cost

ctypedef Cost *costs_at

@cython.locals(each=costs_at, total=double, at=Py_ssize_t)
cdef double _sum(bytearray costs, Py_ssize_t start, Py_ssize_t end)

@cython.locals(size=Py_ssize_t, each=Py_UCS4)
cdef Py_ssize_t _size(str text)

@cython.locals(size=Py_ssize_t, start=Py_ssize_t, end=Py_ssize_t, ahead=double, back=double)
cdef tuple _unfamiliar(str text)

@cython.locals(
    values=cython.p_const_float, hidden=cython.p_const_float, output=cython.p_const_float, weights=cython.p_const_float,
    count=Py_ssize_t, units=Py_ssize_t, unit=Py_ssize_t, at=Py_ssize_t, odds=float, active=float,
)
cdef float _log_odds(bytes inputs) except? -1

@cython.locals(kinds=bytes, held=bytearray, shares=cython.p_float, width=int, at=Py_ssize_t)
cdef bytes _pairs(str text, counts)

@cython.locals(size=double, doubles=int, echoes=int, rises=int, at=Py_ssize_t)
cdef list _repetition(str text, counts)

@cython.locals(count=int, start=Py_ssize_t, at=Py_ssize_t, key=cython.ulonglong)
cdef int _distinct_grams(str text, int length)
