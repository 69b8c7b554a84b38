from ungarble.declared.scan cimport Scan


cdef void scan_markup(Scan scan, bint as_html) except *
