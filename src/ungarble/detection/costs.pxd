cimport cython
from ungarble.language.structs cimport Cost, Place

cdef enum:
    LONGEST = 96  # characters that are read at a time

ctypedef Cost Costs[LONGEST + 1]
ctypedef Place Places[LONGEST + 2]

cdef struct CodePoints:
    Py_ssize_t count
    unsigned int codes[LONGEST]

cdef struct TextCost:
    float strict   # nats, as language
    float lenient  # nats, as language or ornament
    int faults     # bytes that stand for no character

@cython.final
cdef class ByteReader:
    cdef readonly object charset
    cdef bint has_table
    cdef unsigned int codes[256]
    cdef unsigned int last_codes[256]  # at the end of a word
    cdef int read(self, const unsigned char* data, Py_ssize_t size, CodePoints* text) except -1

cpdef ByteReader reader_of(object charset)
cdef bint same_text(const CodePoints* one, const CodePoints* other) noexcept nogil
cdef TextCost price_text(CodePoints* text, bint all_ascii, Cost* each) noexcept
cdef TextCost add_up(const CodePoints* text, bint all_ascii, Cost* each) noexcept
