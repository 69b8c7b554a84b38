from ungarble.kernel.structs cimport ByteSet, Rules, Sample

cdef void load_rules(Rules* rules, dict[str, memoryview] sections) except *
cdef int count_common(const ByteSet* first, const ByteSet* second) noexcept nogil
cdef float damage_cost(const Rules* rules, int index, const Sample* sample) noexcept nogil
cdef unsigned long long reading_alike(const Rules* rules, int index, const ByteSet* present) noexcept nogil

cdef float multi_byte_cost(
    const unsigned char* lengths, const Sample* sample, int skip
) noexcept nogil
cdef Py_ssize_t longest_plain_run(const unsigned char* data, Py_ssize_t size) noexcept nogil
