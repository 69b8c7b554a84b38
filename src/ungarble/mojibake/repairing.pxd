cimport cython
from ungarble.mojibake.screening cimport Screener

@cython.locals(screen=Screener)
cpdef undo(object text, object hints, object record)

@cython.locals(at=Py_ssize_t, parts=list, found=dict)
cdef dict _changed(list texts, str repaired)
cpdef add_distinct(list cells, dict distinct, object is_missing)
@cython.locals(at=Py_ssize_t)
cpdef put_repairs(list cells, Py_ssize_t start, Py_ssize_t count, dict repairs)
cdef bint _may_be_structured(str text)
cdef str _kept_valid(str before, str after)
