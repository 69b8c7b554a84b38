cimport cython
from ungarble.language.plausibility cimport Model
from ungarble.mojibake.structs cimport Passage, Trial

@cython.final
cdef class Scorer:
    cdef object held
    cdef const float *weights
    cdef const float *rows
    cdef float ratio(self, const float *features, int wrong, int right) noexcept nogil

cdef void describe_piece(Model model, Passage *passage, float *features) noexcept nogil
cdef void describe_repair(Model model, Passage *passage, float *features) noexcept nogil
cdef void describe_words(Model model, Passage *passage, Trial *trial, float *features) noexcept nogil
cdef void shrink(Model model, Passage *passage, float *features) noexcept nogil
cdef float fit_of_alphabet(Model model, Passage *passage) noexcept nogil
