cdef bint is_bare_phrase(bytes data) noexcept
