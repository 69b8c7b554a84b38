from ungarble.declared.scan cimport Scan


cdef void scan_plain(Scan scan) except *
