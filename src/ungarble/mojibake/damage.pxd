from ungarble.language.plausibility cimport Model
from ungarble.mojibake.structs cimport Passage, Reading, Trial

cdef void survey(Passage *passage, Trial *trial) noexcept nogil
cdef Reading restore(Model model, Passage *passage, Trial *trial, int at, bint follows) noexcept nogil
cdef float price_of(Passage *passage, int damages) noexcept nogil
