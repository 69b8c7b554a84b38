from ungarble.kernel.pairs cimport Findings, PairTable
from ungarble.kernel.ranking cimport Ranker, Ranking
from ungarble.detection.result cimport Detection
from ungarble.kernel.structs cimport MAX_CLASSES, ByteSet

ctypedef ByteSet ClassValues[MAX_CLASSES]

cpdef Detection decide(bytes data, object priors)
cdef int kind_of(bytes data) except -1
cdef Detection decide_as(bytes data, int kind, object priors)
cdef Detection in_one_encoding(bytes data, int kind, object priors, Findings* found)
cdef Detection by_content(bytes data, int kind, Detection settled, object priors, Findings* found)
cdef Detection by_models(bytes data, bytes odds, object priors, Findings* found)
cpdef object contest_for(bytes data, Ranking ranking, object priors, bint is_open, bint is_close)
cdef Ranking ask_network(bytes data, bytes odds, Findings* found)
cdef void scan_as(int index, bytes data, Findings* found) except *
cdef Detection seven_bit(bytes data, object priors)
cdef bint is_spaced_as_ebcdic(bytes data) noexcept
cdef bint is_cesu8(bytes data) except -1
cdef Detection certain(bytes data, object plan, object priors)
cdef Detection among_allowed(bytes data, Detection settled, object priors, Findings* found)
cdef str basis_of(object believed, object priors)
