from ungarble.kernel.pairs cimport ScanResult, PairTable
from ungarble.kernel.ranking cimport Ranker, Ranking

cdef struct Span:
    Py_ssize_t start
    Py_ssize_t end

cdef void scan(PairTable table, bytes data, Py_ssize_t start, ScanResult* found) noexcept
cdef bint has_fields(const unsigned char* data, Py_ssize_t size) noexcept nogil
cdef dict odds_of_rivals(bytes data, ScanResult* found, object charset, object priors, int most)
cdef bytes legacy_odds(object priors)
cdef tuple judge_outlier(bytes data, Py_ssize_t at, object charset, object priors)
cdef tuple leads(bytes part, object own, object rival, Ranking ranking)
cdef Span utf8_around(const unsigned char* data, Py_ssize_t size, Py_ssize_t at) noexcept nogil
cdef Span field_around(const unsigned char* data, Py_ssize_t size, Py_ssize_t at) noexcept nogil
cdef bytes with_context(bytes data, Span span)
cdef bint has_gaps(ScanResult* found, object charset) except -1

cdef bytes _without_rules(bytes line)
