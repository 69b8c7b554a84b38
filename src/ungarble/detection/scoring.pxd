from ungarble.detection.result cimport Detection
from ungarble.kernel.pairs cimport ScanResult
from ungarble.kernel.ranking cimport Ranking
from ungarble.kernel.structs cimport MAX_CLASSES, ByteSet

ctypedef ByteSet ClassValues[MAX_CLASSES]

cdef Detection by_models(bytes data, bytes odds, object priors, ScanResult* found)
cpdef object rescorer_for(bytes data, Ranking ranking, object priors, bint is_open, bint is_close)
cdef Ranking ask_network(bytes data, bytes odds, ScanResult* found)
cdef void scan_as(int index, bytes data, ScanResult* found) except *
cdef str basis_of(object believed, object priors)
