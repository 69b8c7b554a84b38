from ungarble.language.plausibility cimport Model
from ungarble.mojibake.structs cimport Passage, Trial, Unit

cdef void describe_piece(Model model, Passage *passage, float *features) noexcept nogil
cdef void describe_repair(Model model, Passage *passage, float *features) noexcept nogil
cdef void describe_words(Model model, Passage *passage, Trial *trial, float *features) noexcept nogil
cdef void shrink(Model model, Passage *passage, float *features) noexcept nogil
cdef float fit_of_alphabet(Model model, Passage *passage) noexcept nogil

cdef void add_old(Model model, Passage *passage, int at, float *features) noexcept nogil
cdef void add_new(Model model, Passage *passage, int at, float *features) noexcept nogil
cdef void add_unit(
    Model model, Passage *passage, int i, bint is_repeat, float *features
) noexcept nogil
cdef bint is_ascent(Passage *passage, Unit *unit) noexcept nogil
cdef float in_words(Model model, Passage *passage, Trial *trial) noexcept nogil
cdef bint is_ordinary(Passage *passage, Unit *unit, bint is_commonest) noexcept nogil
cdef bint is_native(Passage *passage, unsigned int code) noexcept nogil
cdef void describe_line(Model model, Passage *passage, Trial *trial, float *features) noexcept nogil
cdef float support_of_line(Trial *trial, const float *features) noexcept nogil
cdef float evidence_of_swaps(
    Model model, Passage *passage, Trial *trial, const float *features
) noexcept nogil
cdef float agreement(const float *features) noexcept nogil
