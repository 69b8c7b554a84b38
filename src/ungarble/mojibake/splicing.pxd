from ungarble.language.plausibility cimport Model
from ungarble.mojibake.structs cimport Option, Passage, Table, Trial, Unit

cdef bint reread(Model model, Passage *passage, Trial *trial) noexcept nogil
cdef bint weigh(Model model, Passage *passage, Trial *trial, bint is_forced) noexcept nogil
cdef bint cut_to_sample(Model model, Passage *passage) noexcept nogil
cdef bint take_all(Model model, Passage *passage, bint must_be_plain) noexcept nogil
cdef void score(Model model, Passage *passage) noexcept nogil
cdef void splice(Passage *passage, Option *option, unsigned int *text) noexcept nogil

cdef bint may_be_utf8(Passage *passage, Table *wrong) noexcept nogil
cdef int read_plainly(Model model, Passage *passage, Table *wrong, unsigned int *text) noexcept nogil
cdef bint makes_remarkable(Model model, Passage *passage, Unit *unit) noexcept nogil
cdef bint is_remarkable(
    Model model, unsigned int code, bint is_alone, unsigned int before, unsigned int after
) noexcept nogil
cdef void align(Model model, Passage *passage, Trial *trial) noexcept nogil
cdef void append(Passage *passage, unsigned int fresh, unsigned int shown) noexcept nogil
cdef bint close(Passage *passage, Unit *unit) noexcept nogil
cdef bint is_control(unsigned int code) noexcept nogil
cdef bint is_promising(Passage *passage, Trial *trial) noexcept nogil
cdef void set_gains(Passage *passage, bint is_utf8) noexcept nogil
cdef bint stands_alone(Passage *passage, Unit *unit) noexcept nogil
cdef float doubt(Passage *passage, Unit *unit) noexcept nogil
cdef bint is_stray(unsigned int code, unsigned int before, unsigned int after) noexcept nogil
cdef bint is_borne_out(Passage *passage, int i) noexcept nogil
cdef bint divide(Model model, Passage *passage, Trial *trial, bint is_forced) noexcept nogil
cdef int edge_before(Model model, Passage *passage, Unit *unit, bint is_utf8) noexcept nogil
cdef int copy(unsigned int *target, const unsigned int *source, int count) noexcept nogil
