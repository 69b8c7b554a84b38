cimport cython
from ungarble.kernel.structs cimport MAX_CLASSES, ByteSet, Network, Rules, Sample

@cython.final
cdef class Ranker:
    cdef dict sections
    cdef Network network
    cdef Rules rules
    cdef const signed char* neighbourhoods
    cdef int visual
    cpdef Ranking rank(self, bytes data, bytes log_odds)
    cdef Ranking rank_sample(
        self, Sample* sample, const unsigned char* data, Py_ssize_t size, int budget, const float* odds
    )
    cdef void score(self, Sample* sample, const float* odds, Ranking ranking) noexcept
    cdef void ask_model(self, Sample* sample, float* scores) noexcept nogil
    cdef void charge_damage(self, Sample* sample, float* scores) noexcept nogil
    cdef void look_at_start(self, const unsigned char* data, Py_ssize_t size, float* scores) noexcept nogil

@cython.final
@cython.no_gc
cdef class Ranking:
    cdef Ranker ranker
    cdef float scores[MAX_CLASSES]
    cdef float shares[MAX_CLASSES]
    cdef ByteSet present
    cdef bint has_all_values
    cdef bint has_outlier  # these two are from the scan under the leader
    cdef int marks
    cdef readonly int leader
    cdef readonly int best
    cdef readonly unsigned long long members
    cdef readonly double probability
    cdef readonly double other
    cdef void settle(self) noexcept
    cdef void deciding_values(self, const ByteSet* present, ByteSet* wanted) noexcept
    cpdef unsigned long long reading_of(self, unsigned int index) noexcept
    cpdef float score_of(self, unsigned long long members) noexcept
    cdef float share_of(self, unsigned long long members) noexcept
    cdef int name_of(self, unsigned long long members, float share) noexcept

cdef const float* odds_in(bytes log_odds) except? NULL
cdef int highest(float* scores, int count, unsigned long long taken) noexcept nogil
