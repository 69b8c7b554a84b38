cimport cython

@cython.final
cdef class Question:
    cdef readonly object max_bytes, encodings
    cdef object _permitted, _is_listed, _prefer_superset, _compat_names, _no_match, _empty
    cpdef object answers(self, object input, object with_rivals=*, object found=*)
    cdef object _name(self, object data, object found, object label)

cdef object _answer(object encoding, object confidence, object language, object mime_type)
cdef object _declaration(object data)
