cimport cython
from ungarble.language.plausibility cimport Model
from ungarble.language.structs cimport Cost
from ungarble.mojibake.gate cimport Gate
from ungarble.mojibake.structs cimport FEATURES, Passage, Piece, Trial
from ungarble.mojibake.vocabulary cimport Vocabulary

@cython.final
cdef class Scorer:
    cdef object held
    cdef int count, networks  # of features, and of networks
    cdef int size, first_size  # of the weights of one, and of its first layer
    cdef const float *weights
    cdef float output(
        self, const float *first, int *used, const float *roots, int count,
        int wrong, int right
    ) noexcept nogil
    cdef float ratio(
        self, const float *features, int wrong, int right, bint is_commonest
    ) noexcept nogil

@cython.final
cdef class Judge:
    cdef Model model
    cdef Gate gate
    cdef Scorer scorer
    cdef Vocabulary vocabulary
    cdef float unknown_cost
    cdef Cost *costs  # of every piece as it stands
    cdef Passage passage
    cdef readonly float features[FEATURES]  # of the last ratio
    cdef void prepare(self, object judges, Py_ssize_t size, int longest)
    cdef void take_hints(self, bytes prices, bytes alphabet, float unknown_cost)
    cdef void load(self, const unsigned int *codes, Piece *piece, int index) noexcept nogil
    cdef bint weigh(self, Trial *trial, bint is_forced) noexcept nogil
    cdef float ratio_of_sample(self, Trial *trial, float cost) noexcept nogil
    cdef float ratio_of_repair(self, Trial *trial, float old_odds, float new_odds) noexcept nogil
    cdef inline bint is_latin(self) noexcept nogil
    cdef float ratio_of_unknown(self, float odds) noexcept nogil
