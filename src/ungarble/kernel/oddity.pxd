from ungarble.kernel.runs cimport Run

cdef class Profile:
    cdef float costs[2304]
    cdef unsigned char cases[256]
    cdef float per_evidence
    cdef float per_space
    cdef bytes pairs
    cdef const unsigned char* pair_costs(self)
    cdef int usual_neighbour(self) noexcept
    cdef float oddity(self, const unsigned char* data, Py_ssize_t size, Py_ssize_t at, Py_ssize_t end) noexcept nogil

cdef void read_run(Run* run, const unsigned char* data, Py_ssize_t at, Py_ssize_t size) noexcept nogil
cdef bint is_one_piece(const unsigned char* data, Py_ssize_t size) noexcept nogil
cdef int gap_kind(const unsigned char* data, Py_ssize_t at, Py_ssize_t end) noexcept nogil
