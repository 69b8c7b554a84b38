from ungarble.mojibake.gate cimport Gate
from ungarble.mojibake.options cimport OptionTable
from ungarble.mojibake.pages cimport Rereading
from ungarble.mojibake.scorer cimport Judge
from ungarble.mojibake.screening cimport Screener
from ungarble.mojibake.structs cimport Option, Piece, Trial

cdef class RepairBatch(OptionTable):
    cdef object hints
    cdef Gate gate
    cdef readonly Judge judge
    cdef float allowance
    cdef bint is_pervasive  # so many pieces are faintly suspect that it is no chance
    cdef bint is_explained  # its worst pieces have shown one misreading
    cdef readonly bint has_suspects
    cdef void screen(self, Py_ssize_t size) noexcept nogil
    cdef bint is_latin(self, Piece *piece) noexcept nogil
    cdef void screen_words(self, Screener screen)
    cdef void attempt_suspects(self, Trial *trial, int state, float cost) noexcept nogil
    cdef bint is_worth_searching(self, int index)
    cpdef bint is_settled(self, int index)
    cpdef tuple weigh(self, int index, Rereading misreading, bint is_forced=*)
    cdef int state_of(self, Rereading misreading)
    cdef bint settle(self, Piece *piece, Trial *trial, int state, float least_odds) noexcept nogil
    cdef int add_plain(self, Piece *piece, Trial *trial, int state) noexcept nogil
    cdef int keep_repair(self, Option *option) noexcept nogil
    cdef int add_whole(
        self, Piece *piece, Trial *trial, int state, bint must_be_plain
    ) noexcept nogil
    cdef void follow_the_rest(self)
    cdef bint can_tell(self, Piece *piece, Rereading misreading)
    cdef float lead(self, Piece *piece, int at, Rereading misreading)
    cdef void attempt_all(self, Trial *trial, int state, float cost) noexcept nogil
    cdef void load(self, Piece *piece) noexcept nogil
    cdef int attempt(
        self, Piece *piece, Trial *trial, int state, float cost, bint is_forced
    ) noexcept nogil
    cdef float odds_of_unknown(self, Piece *piece) noexcept nogil
    cdef int add_repair(self, Piece *piece, int state) noexcept nogil
