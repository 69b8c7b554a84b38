from ungarble.language.plausibility cimport Model
from ungarble.mojibake.structs cimport Passage, Trial

cdef float support_of_line(Trial *trial, const float *features) noexcept nogil
cdef float evidence_of_swaps(
    Model model, Passage *passage, Trial *trial, const float *features
) noexcept nogil
