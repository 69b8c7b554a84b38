cimport cython
from ungarble.language.structs cimport Cost, Place

cdef enum:
    LONGEST = 96  # characters that are read at a time

ctypedef Cost Costs[LONGEST + 1]
ctypedef Place Places[LONGEST + 2]

cdef struct Text:
    Py_ssize_t count
    unsigned int codes[LONGEST]

cdef struct Verdict:
    float strict   # nats, as language
    float lenient  # nats, as language or ornament
    int faults     # bytes that stand for no character

@cython.final
cdef class Reader:
    cdef readonly object charset
    cdef bint has_table
    cdef unsigned int codes[256]
    cdef unsigned int last_codes[256]  # at the end of a word
    cdef int read(self, const unsigned char* data, Py_ssize_t size, Text* text) except -1

cpdef Reader reader_of(object charset)
cdef bint same_text(const Text* one, const Text* other) noexcept nogil
cdef Verdict judge(Text* text, bint all_ascii, Cost* each) noexcept
cdef Verdict add_up(const Text* text, bint all_ascii, Cost* each) noexcept
