from ungarble.language.plausibility cimport Model
from ungarble.mojibake.structs cimport Alias, Byte, Guesses, Passage, Reading, Remains, Trial

cdef void survey(Passage *passage, Trial *trial) noexcept nogil
cdef Reading restore(Model model, Passage *passage, Trial *trial, int at, bint follows) noexcept nogil
cdef float price_of(Passage *passage, int damages) noexcept nogil

cdef int marks_at(Passage *passage, Trial *trial, Byte *byte) noexcept nogil
cdef Reading gap(Byte *byte, int size) noexcept nogil
cdef Alias *alias_at(Passage *passage, Trial *trial, Byte *byte, bint is_lead) noexcept nogil
cdef int size_of(Byte *byte, int characters) noexcept nogil
cdef int find_remains(Passage *passage, Trial *trial, Byte *byte, Remains *found) noexcept nogil
cdef Remains gather(
    Passage *passage, Trial *trial, Byte *first, unsigned long long leads, int size, int damages
) noexcept nogil
cdef bint is_dotted(Passage *passage, Byte *first, Byte *byte) noexcept nogil
cdef bint may_be_byte(Passage *passage, Byte *first, Byte *byte, Alias *alias) noexcept nogil
cdef void list_guesses(
    Model model, Passage *passage, Remains *remains, Guesses *guesses, Byte *first
) noexcept nogil
cdef void complete(
    Model model, Passage *passage, Remains *remains, Guesses *guesses, Reading guess
) noexcept nogil
cdef void extend(
    Model model, Passage *passage, Remains *remains, Guesses *guesses, Reading guess, int used, int missing
) noexcept nogil
cdef void keep(Guesses *guesses, Reading guess, float rarity, float price) noexcept nogil
cdef Reading choose(Model model, Passage *passage, Guesses *guesses, Byte *after) noexcept nogil
cdef float cost_in_context(Model model, Passage *passage, Reading guess, Byte *after) noexcept nogil
cdef bint is_favourite(unsigned int code) noexcept nogil
