from ungarble.mojibake.structs cimport Neighbourhood, Option, Piece

cdef class OptionTable:
    cdef readonly str text
    cdef unsigned int *codes
    cdef Piece *pieces
    cdef readonly int count
    cdef Option *options
    cdef Py_ssize_t option_count, option_room
    cdef unsigned int *repairs  # the texts of the options
    cdef Py_ssize_t repairs_size, repairs_room
    cdef dict states  # the number of each misreading; None, the unknown one, has 0
    cdef float unknown_cost
    cdef const float *weights  # of neighbours
    cdef bint has_failed  # to get memory
    cdef void check(self)
    cdef Piece *piece(self, int index) except NULL
    cdef Option *option(self, int at) except NULL
    cdef int find(self, Piece *piece, int state) noexcept nogil
    cdef int add(self, Piece *piece, int state) noexcept nogil
    cdef void drop_last(self, Piece *piece) noexcept nogil
    cdef bint make_room(self, Py_ssize_t characters) noexcept nogil
    cdef void choose(self)
    cdef Py_ssize_t assemble(self, Py_ssize_t size) noexcept nogil
