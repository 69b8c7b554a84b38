# A longest stretch of bytes above 127, read as UTF-8; and what lies between two such runs.

cdef struct Run:
    Py_ssize_t start
    Py_ssize_t end
    int characters          # that are whole
    int evidence            # their continuation bytes, repeats aside
    int good                # their bytes
    int faults              # sequences that are not UTF-8
    unsigned long long met  # a filter of the characters counted in `evidence`

# Runs of one kind in one field.
cdef struct Piece:
    Py_ssize_t start
    Py_ssize_t end
    int gap  # before it
    int kind
    int evidence
    int faults

cdef enum:
    LINE_END = 0
    SEPARATOR = 1
    SPACE = 2
    LETTERS = 3
