cimport cython

ctypedef const unsigned char* bytes_at

cdef enum:
    MOST_NUMBERS = 2048
    PROBES = 6

# Where a counted span lies. From 0 to WIDEST_GAP: after so many bytes of delimiter.
cdef enum:
    WIDEST_GAP = 3
    FROM_ITSELF
    NEXT_LINE
    AFTER_HEADERS
    END_OF_LINE
    PLACEMENTS

# What the counts of one layout have in common, besides their delimiter.
cdef enum:
    NOTHING_BEFORE
    BYTE_BEFORE
    LABEL_BEFORE
    CONTEXTS

# How clear a boundary is.
cdef enum:
    IN_A_WORD
    BETWEEN_WORDS
    AT_A_SIGN
    AT_A_LINE_END
    AT_THE_END

cdef double NEEDED, NEEDED_FOR_THE_REST, NEEDED_FURTHER_ON, OF_AN_ANNOUNCEMENT, OF_A_LINE
cdef double OF_A_CHAIN, OF_A_MISS, BY_CHANCE, BY_CHANCE_FOR_THE_REST
cdef int HITS_FOR_A_MISS, ENOUGH_OFFSETS, NEAR, SHORT_SPAN, LONGEST_LABEL, LONGEST_LINE
cdef int MOST_HEADERS, AROUND, MOST_FAR_READS
cdef double OF_A_NEW_RECORD
cdef int FEW, OPENING, OF_RADIX, OF_BYTE_BEFORE, OF_BYTE_AFTER
cdef long long FIRST_YEAR, LAST_YEAR, TOO_LARGE


@cython.locals(probe=Py_ssize_t, after=int, step=int, first=int, search=CountSearch)
cpdef find_count(bytes window, Py_ssize_t offset, Py_ssize_t size, object read)
@cython.locals(data=bytes_at, found=cython.uint, index=Py_ssize_t, byte=cython.uchar)
cpdef int count_controls(bytes text)
@cython.locals(
    data=bytes_at, recent=cython.ulonglong, padded=int, lines=int, is_padded=bint, has_text=bint,
    index=Py_ssize_t,
)
cpdef tuple count_padded_lines(bytes text)
cdef bint is_digit(int byte) noexcept
cdef bint is_letter(int byte) noexcept
cdef bint is_word(int byte) noexcept
cdef bint is_sign(int byte) noexcept
cdef bint is_line_end(int byte) noexcept
cdef bint is_hex(int byte) noexcept
cdef int clarity_needed(long long count) noexcept
@cython.locals(index=int, least=cython.uchar, distance=cython.uchar)
cdef Py_ssize_t next_digit(bytes_at data, Py_ssize_t at, Py_ssize_t size) noexcept
@cython.locals(found=cython.uint, index=Py_ssize_t)
cdef Py_ssize_t count_high(bytes_at data, Py_ssize_t start, Py_ssize_t end) noexcept


@cython.final
@cython.no_gc
cdef class CountSearch:
    cdef bytes window, far
    cdef object read
    cdef bytes_at data
    cdef Py_ssize_t size, offset, rest, far_start, searched, high, place
    cdef int numbers, far_reads, trials, offsets
    cdef double best
    cdef int starts[MOST_NUMBERS]
    cdef int ends[MOST_NUMBERS]
    cdef long long values[MOST_NUMBERS]
    cdef char radixes[MOST_NUMBERS]
    cdef int surroundings[MOST_NUMBERS]
    cdef int tried[MOST_NUMBERS]

    cdef inline int at(self, Py_ssize_t position) noexcept
    cdef int outside(self, Py_ssize_t position) noexcept
    @cython.locals(is_far=bint)
    cdef int look_at(self, Py_ssize_t position) except -1
    @cython.locals(end=Py_ssize_t, hex_end=Py_ssize_t, start=Py_ssize_t)
    cdef void list_numbers(self) noexcept
    @cython.locals(before=int)
    cdef void add(self, Py_ssize_t start, Py_ssize_t end, int radix) noexcept
    @cython.locals(found=cython.longlong, byte=int)
    cdef long long value(self, Py_ssize_t start, Py_ssize_t end, int radix) noexcept
    @cython.locals(
        seed=int, placement=int, context=int, count=cython.longlong, end=Py_ssize_t, ends_line=bint,
        start=Py_ssize_t, edge=Py_ssize_t, bits=double,
    )
    cdef int explain(self, Py_ssize_t probe, int first, int after) except -1
    @cython.locals(
        start=Py_ssize_t, end=Py_ssize_t, line=Py_ssize_t, index=Py_ssize_t, is_blank=bint,
        is_first=bint,
    )
    cdef Py_ssize_t span_start(self, int number, long long count, int placement) noexcept
    @cython.locals(last=Py_ssize_t, is_pair=bint)
    cdef Py_ssize_t next_line(self, Py_ssize_t position, Py_ssize_t reach) noexcept
    @cython.locals(before=int, after=int, ahead=int)
    cdef int clarity(self, Py_ssize_t position) noexcept
    @cython.locals(first=int, second=int)
    cdef inline int closer(self, Py_ssize_t position) noexcept
    @cython.locals(index=int, byte=int, other=int)
    cdef bint is_like(self, int number, int seed, int placement, int context) noexcept
    @cython.locals(
        count=cython.longlong, start=Py_ssize_t, closer=int, parsed=Py_ssize_t, held=Py_ssize_t,
        mask=int, wanted=int, hits=int, weighed=int, shift=int, misses=int,
        lengths=cython.ulonglong, bit=cython.ulonglong, bits=double, number=int, first=Py_ssize_t,
        edge=Py_ssize_t, inside=Py_ssize_t, share=double,
        counted=Py_ssize_t, is_round=bint,
    )
    cdef double follow(self, int seed, int placement, int context, bint weighs) except? -1
    @cython.locals(clarity=int, reach=Py_ssize_t, is_closed=bint, alike=int, position=Py_ssize_t)
    cdef double surprise(self, Py_ssize_t edge, long long count, int shift, int closer) noexcept
    cdef bint begins_again(self, Py_ssize_t end)
    @cython.locals(start=Py_ssize_t)
    cdef bint is_announced(self, int number)
