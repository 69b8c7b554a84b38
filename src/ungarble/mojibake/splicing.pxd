from ungarble.language.plausibility cimport Model
from ungarble.mojibake.structs cimport Option, Passage, Trial

cdef bint reread(Model model, Passage *passage, Trial *trial) noexcept nogil
cdef bint weigh(Model model, Passage *passage, Trial *trial, bint is_forced) noexcept nogil
cdef bint cut_to_sample(Model model, Passage *passage) noexcept nogil
cdef bint take_all(Model model, Passage *passage, bint must_be_plain) noexcept nogil
cdef void score(Model model, Passage *passage) noexcept nogil
cdef void splice(Passage *passage, Option *option, unsigned int *text) noexcept nogil
