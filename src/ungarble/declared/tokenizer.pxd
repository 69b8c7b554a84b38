cimport cython

# What a "<" opens. A doctype, a processing instruction and the like are declarations.
cdef enum:
    TEXT, TAG, COMMENT, DECLARATION


@cython.final
cdef class TagTable:
    cdef unsigned long long[256] heads
    cdef unsigned long long[256] tails
    cdef int[256] roles

    cdef int get(self, const unsigned char* name, Py_ssize_t size) noexcept
    cdef unsigned int slot(self, unsigned long long head, unsigned long long tail) noexcept


@cython.no_gc
cdef class Tokenizer:
    cdef bytes source
    cdef const unsigned char* data
    cdef Py_ssize_t size, position, name, name_end, key, key_end, value, value_end, arrow
    cdef bint is_end_tag, is_self_closing
    cdef int script_state

    cdef inline void load(self, bytes source) noexcept
    cdef inline int at(self, Py_ssize_t position) noexcept
    cdef inline bint has(self, Py_ssize_t position, const char* word) noexcept
    cdef inline bint equals(self, Py_ssize_t start, Py_ssize_t end, const char* word) noexcept
    cdef inline Py_ssize_t skip_blank(self, Py_ssize_t position, Py_ssize_t end) noexcept
    cdef inline Py_ssize_t find_byte(self, int byte, Py_ssize_t position, Py_ssize_t end) noexcept
    cdef inline Py_ssize_t find_word(
        self, const char* word, Py_ssize_t position, Py_ssize_t end
    ) noexcept
    cdef inline Py_ssize_t find_markup(self, Py_ssize_t position, Py_ssize_t end) noexcept
    cdef inline Py_ssize_t end_of(self, unsigned char token, Py_ssize_t position) noexcept
    cdef inline int open(self, Py_ssize_t start) noexcept
    cdef inline int read(self, Py_ssize_t start) noexcept
    cdef inline void skip_attributes(self) noexcept
    cdef inline int role(self, TagTable table) noexcept
    cdef inline bint next_attribute(self) noexcept
    cdef inline Py_ssize_t comment_end(self, Py_ssize_t position) noexcept
    cdef inline Py_ssize_t raw_text_end(
        self, const unsigned char* name, Py_ssize_t length, Py_ssize_t end
    ) noexcept
    cdef inline bint has_name(
        self, Py_ssize_t position, const unsigned char* name, Py_ssize_t length
    ) noexcept


cdef unsigned long long _packed(const unsigned char* name, Py_ssize_t size) noexcept
cdef bint _block_may_hold(const unsigned char* block, const char* word) noexcept


# These are spelt out here, so that every module can inline them.
cdef inline bint is_blank(int byte) noexcept:
    return byte == 32 or byte == 9 or byte == 10 or byte == 12 or byte == 13


cdef inline bint is_letter(int byte) noexcept:
    return 97 <= (byte | 32) <= 122


cdef inline bint is_quote(int byte) noexcept:
    return byte == 34 or byte == 39
