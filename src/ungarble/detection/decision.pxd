from ungarble.detection.result cimport Detection
from ungarble.kernel.pairs cimport ScanResult

cpdef Detection decide(bytes data, object priors)
cdef Detection decide_as(bytes data, int kind, object priors)
cdef Detection in_one_encoding(bytes data, int kind, object priors, ScanResult* found)
cdef Detection by_content(bytes data, int kind, Detection settled, object priors, ScanResult* found)
cdef Detection with_outliers(bytes data, Detection one, object priors, ScanResult* found)
cdef bint has_one_fault(bytes data) noexcept
cdef Detection seven_bit(bytes data, object priors)
cdef bint is_spaced_as_ebcdic(bytes data) noexcept
cdef bint is_cesu8(bytes data) except -1
cdef Detection certain(bytes data, object plan, object priors)
cdef Detection among_allowed(bytes data, Detection settled, object priors, ScanResult* found)
