cimport cython
from ungarble.charsets.entries cimport Cursor, Entry

@cython.final
cdef class Output:
    cdef unsigned char* start
    cdef Py_ssize_t size, room
    cdef list texts

    @cython.locals(room=Py_ssize_t)
    cdef int reserve(self, Py_ssize_t more) except -1
    @cython.locals(length=Py_ssize_t, at=Py_ssize_t, greatest=cython.ushort, from_surrogates=cython.ushort)
    cdef str take_text(self)
    cdef int add_text(self, object text) except -1
    cdef str whole_text(self)

@cython.final
cdef class Transducer:
    cdef object scheme, write
    cdef Entry* pairs
    cdef Entry* nodes
    cdef Py_ssize_t modes, node_count, most_nodes

    @cython.locals(cursor=Cursor, output=Output)
    cpdef tuple decode(self, bytes data, int mode, str errors, bint final)
    @cython.locals(cursor=Cursor, output=Output)
    cpdef tuple convert(self, bytes data, Py_ssize_t start, int mode, bytes for_fault)
    @cython.locals(cursor=Cursor, output=Output, used=Py_ssize_t)
    cpdef tuple next_gap(self, bytes data, Py_ssize_t start, int mode)
    cdef Cursor cursor(self, bytes data, Py_ssize_t start, int mode, bint is_final) except *
    @cython.locals(used=Py_ssize_t, end=Py_ssize_t)
    cdef int read(self, Cursor* cursor, Output output, bytes data, str errors) except -1
    @cython.locals(stretch=Py_ssize_t, limit=Py_ssize_t, kind=int)
    cdef int advance(self, Cursor* cursor, Output output) except -1
    @cython.locals(depth=Py_ssize_t, kind=int, found=int, entry=Entry, written=Entry, output=cython.p_uchar)
    cdef int run(self, Cursor* cursor, Py_ssize_t limit, unsigned char* start, Py_ssize_t* size) noexcept nogil
    @cython.locals(at=Py_ssize_t, place=cython.p_ulonglong, found=Entry)
    cdef Entry* look_up(self, const Cursor* cursor, Py_ssize_t* depth, Entry* entry) noexcept nogil
    @cython.locals(size=Entry, output=Entry, tag=Entry, second=Entry)
    cdef void remember_pair(self, int mode, const unsigned char* pair, Entry entry, Py_ssize_t depth) noexcept nogil
    @cython.locals(rest=Py_ssize_t, size=Py_ssize_t, head=bytes, entry=Entry)
    cdef tuple ask(self, const Cursor* cursor)
    @cython.locals(depth=Py_ssize_t, rest=Py_ssize_t, room=Py_ssize_t, head=bytes, entry=Entry, place=cython.p_ulonglong)
    cdef int learn(self, const Cursor* cursor) except -1
    cdef tuple checked(self, tuple step, Py_ssize_t size)
    @cython.locals(used=Entry, mode=Entry, entry=Entry, kind=Entry)
    cdef Entry entry_for(self, tuple step) except 0

@cython.locals(
    output=Output, for_fault=Entry, start=Py_ssize_t, end=cython.longlong, number=Py_ssize_t,
    state=cython.uchar, reader=Transducer, cursor=Cursor,
)
cpdef str decode_segments(bytes data, bytes ends, bytes states, list readers, str errors)
@cython.locals(place=cython.p_uchar, entry=Entry, tag=size_t, _step=int)
cdef Py_ssize_t run_pairs(const Entry* pairs, const unsigned char* data, Py_ssize_t at, Py_ssize_t limit, unsigned char** output) noexcept nogil
@cython.locals(index=cython.ushort)
cdef size_t pair_index(const unsigned char* pair) noexcept nogil
cdef Entry units_for_fault(str errors) except? 0
cdef Entry stand_in(bytes output) except? 0
@cython.locals(entry=Entry)
cdef Entry packed(bytes output) except? 0
cdef int kind_of(Entry entry) noexcept nogil
cdef int size_of(Entry entry) noexcept nogil
cdef int used_by(Entry entry) noexcept nogil
cdef int mode_after(Entry entry) noexcept nogil
cdef Entry output_of(Entry entry) noexcept nogil
