cdef object _append(bytearray ends, bytearray states, long long end, object state)
