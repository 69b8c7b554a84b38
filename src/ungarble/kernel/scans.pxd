from ungarble.kernel.structs cimport ByteSet

cdef bint block_has_high(const unsigned char* data) noexcept nogil
cdef Py_ssize_t next_high(const unsigned char* data, Py_ssize_t at, Py_ssize_t end) noexcept nogil
cdef Py_ssize_t list_high_words(
    const unsigned char* data, Py_ssize_t size, unsigned short* offsets
) noexcept nogil
cdef int utf8_length(const unsigned char* data, Py_ssize_t at, Py_ssize_t end) noexcept nogil
cdef Py_ssize_t next_fault(const unsigned char* data, Py_ssize_t at, Py_ssize_t end) noexcept nogil
cdef Py_ssize_t character_start(const unsigned char* data, Py_ssize_t at, Py_ssize_t end) noexcept nogil
cdef void add_high_bytes(const unsigned char* data, Py_ssize_t size, ByteSet* found) noexcept nogil
cdef int utf16_faults(const unsigned char* data, Py_ssize_t size, int upper) noexcept nogil
cdef int classify(const unsigned char* data, Py_ssize_t size) noexcept nogil
cdef bint is_natural_utf8(const unsigned char* data, Py_ssize_t size) noexcept nogil
cdef bint opens_as_utf8(const unsigned char* data, Py_ssize_t size) noexcept nogil
cdef bint is_unusual(const unsigned char* data, Py_ssize_t size) noexcept nogil
cdef bint starts_unusually(const unsigned char* data, Py_ssize_t size) noexcept nogil
cdef Py_ssize_t next_mark(const unsigned char* data, Py_ssize_t at, Py_ssize_t end) noexcept nogil
