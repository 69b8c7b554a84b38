from ungarble.mojibake.structs cimport Company

cdef bint decide(Company *company, int states) noexcept nogil
