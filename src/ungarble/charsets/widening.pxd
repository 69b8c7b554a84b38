from ungarble.charsets.strings cimport Unit

cdef bint is_ascii(const unsigned char* data) noexcept nogil
cdef void copy_ascii(const unsigned char* data, Unit* target) noexcept nogil
cdef unsigned short look_up(
    const unsigned char* data, Py_ssize_t size, unsigned short* units, Unit* target
) noexcept nogil
cdef void unpack(
    const unsigned char* data, Py_ssize_t size, Unit* target, Py_ssize_t length
) noexcept nogil
