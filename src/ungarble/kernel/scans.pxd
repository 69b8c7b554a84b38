from ungarble.kernel.structs cimport ByteSet

cpdef enum:  # what `survey` answers
    ASCII = 0
    UTF8 = 1
    FEW_UTF8 = 2  # valid, but perhaps by chance
    NOT_UTF8 = 3
    UNUSUAL = 4   # added to any of those, where structure may have more to say

cdef enum:
    NOGIL_SIZE = 16384  # below this, handing over the GIL costs more than a scan

cpdef int survey(bytes data) except -1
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

cdef unsigned long long word_at(const unsigned char* data) noexcept nogil
cdef Py_ssize_t list_if_high(
    const unsigned char* data, Py_ssize_t at, unsigned short* offsets, Py_ssize_t count
) noexcept nogil
cdef void mark_faults(const unsigned char* before, unsigned char* faults) noexcept nogil
cdef bint blocks_have_fault(const unsigned char* data, Py_ssize_t size) noexcept nogil
cdef Py_ssize_t walk_utf8(
    const unsigned char* data, Py_ssize_t at, Py_ssize_t stop, Py_ssize_t end
) noexcept nogil
cdef Py_ssize_t skim_utf8(
    const unsigned char* data, Py_ssize_t at, Py_ssize_t end, bint marks
) noexcept nogil
cdef bint has_control(const unsigned char* data, Py_ssize_t size) noexcept nogil
cdef Py_ssize_t next_control(
    const unsigned char* data, Py_ssize_t at, Py_ssize_t end
) noexcept nogil
cdef Py_ssize_t next_pair(
    const unsigned char* data, Py_ssize_t end, int first, int second, int third
) noexcept nogil
cdef bint blocks_have_mark(const unsigned char* data, Py_ssize_t size) noexcept nogil
cdef Py_ssize_t next_shift(const unsigned char* data, Py_ssize_t size) noexcept nogil
