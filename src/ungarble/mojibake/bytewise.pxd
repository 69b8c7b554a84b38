from ungarble.mojibake.structs cimport Byte, Passage, Reading, Table

cdef void write(Passage *passage, Table *wrong) noexcept nogil
cdef Reading read_utf8(Byte *byte) noexcept nogil
cdef Reading read_other(Byte *byte, Table *wrong, Table *right) noexcept nogil

cdef bint is_latin1(Passage *passage) noexcept nogil
cdef Reading read_sequence(Byte *byte) noexcept nogil
