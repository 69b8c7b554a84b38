from ungarble.mojibake.structs cimport Neighbourhood, Option, Piece

cdef bint decide(Neighbourhood *around, int states) noexcept nogil

cdef bint weigh_copies(Neighbourhood *around) noexcept nogil
cdef void begin(Neighbourhood *around, Piece *piece) noexcept nogil
cdef void count_in(Neighbourhood *around, Piece *piece, float total) noexcept nogil
cdef float vote(Neighbourhood *around, Option *option) noexcept nogil
cdef float reweigh(Neighbourhood *around, Piece *piece, bint is_final) noexcept nogil
cdef float update(Neighbourhood *around, Piece *piece) noexcept nogil
cdef void choose(Neighbourhood *around, Piece *piece) noexcept nogil
