cimport cython
from ungarble.mojibake.structs cimport Damages, Table, Trial

@cython.final
cdef class CodePage:
    cdef readonly str codec, name
    cdef readonly object charset
    cdef readonly double cost
    cdef readonly bint is_multi, is_wide
    cdef list held
    cdef Table table
    cdef Damages damages
    cdef const unsigned char *hold(self, bytes table) except NULL
    cdef bytes _decoded(self, bint is_for_writing)
    cdef unsigned short *reads(self) except NULL
    cdef unsigned short *writes(self) except NULL
    cdef Damages *tabulate_damages(self) except NULL

@cython.final
cdef class Rereading:
    cdef readonly CodePage wrong, right
    cdef readonly bint is_damaged, is_latin
    cdef readonly double cost
    cdef Trial trial

cdef int list_distinct(str text, unsigned int *found)
cdef bint adds_nothing(
    unsigned short *writes, unsigned short *other, unsigned int *codes, int count
) noexcept
