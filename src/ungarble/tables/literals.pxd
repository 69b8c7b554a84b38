cimport cython

ctypedef const unsigned char* bytes_at

cdef enum:
    LEAD = 1
    TRAIL = 2
    UNUSUAL = 255
    STRIDE = 16
    QUOTE = 39
    BACKSLASH = 92

@cython.final
cdef class Scanner:
    cdef bytes _data, _pairs, _escapes
    cdef bytes_at _bytes, _kinds, _meanings
    cdef Py_ssize_t _size
    cdef bint _has_backslashes, _has_pairs, _is_wanted, _is_escaped
    cdef object _sought
    cdef Py_ssize_t _signless_end
    cdef list _row
    cdef readonly dict columns

    @cython.locals(data=bytes_at, size=Py_ssize_t, byte=cython.uchar, seen=cython.uchar,
                   plain_from=Py_ssize_t, bits=cython.uchar, stops=cython.uchar, index=int)
    cdef Py_ssize_t _value_end(self, Py_ssize_t at, unsigned char end, unsigned char other_end,
                               bint has_backslashes) noexcept
    cdef bint _has_escape(self, Py_ssize_t at, Py_ssize_t end) except -1
    cdef bint _is_pair(self, Py_ssize_t at) noexcept
    @cython.locals(out=bytearray, buffer=cython.p_uchar, size=Py_ssize_t, byte=cython.uchar)
    cdef object _unescaped(self, Py_ssize_t at, Py_ssize_t end, unsigned char quote)
    cdef int _keep_row(self) except -1
    @cython.locals(byte=cython.uchar)
    cdef bint _follows_a_word(self, Py_ssize_t at) noexcept
    @cython.locals(depth=Py_ssize_t, column=Py_ssize_t, end=Py_ssize_t, byte=cython.uchar,
                   is_plain=bint, is_e=bint)
    cdef Py_ssize_t _row_end(self, Py_ssize_t at) except -3
    cdef Py_ssize_t _after_blanks(self, Py_ssize_t at) noexcept
    @cython.locals(done=Py_ssize_t, end=Py_ssize_t)
    cpdef tuple rows(self, Py_ssize_t at, bytes head, Py_ssize_t limit)
    @cython.locals(column=Py_ssize_t, end=Py_ssize_t)
    cpdef fields(self, Py_ssize_t at, Py_ssize_t limit)

@cython.locals(source=bytes_at, letters=bytes_at, out=bytearray, buffer=cython.p_uchar,
               size=Py_ssize_t, at=Py_ssize_t, extra=Py_ssize_t, byte=cython.uchar)
cpdef bytes quoted(bytes value, bytes quote, bytes escapes)
