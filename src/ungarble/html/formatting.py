# cython: language_level=3
"""How much the parser might copy of a page's formatting tags, bounded in one quick pass."""

import cython
from cython.cimports.libc.string import memchr
from cython.cimports.ungarble.html.tags import TagTable

NAMES = "a b big code em font i nobr s small strike strong tt u"
LINK, OTHER = cython.declare(cython.int, 1), cython.declare(cython.int, 2)
TAG_NAME, BETWEEN = cython.declare(cython.int, 0), cython.declare(cython.int, 1)
NAME, BEFORE_VALUE = cython.declare(cython.int, 2), cython.declare(cython.int, 3)
BARE_VALUE = cython.declare(cython.int, 4)
KINDS = cython.declare(TagTable, TagTable({LINK: "a", OTHER: NAMES.removeprefix("a ")}))


def fits(page: bytes, element_bytes: cython.Py_ssize_t, room: cython.Py_ssize_t) -> bool:
    """Whether copies of them all would fit in `room`, were none of them closed.

    A link closes the one before it, so each of those counts alone.
    """
    at: cython.p_const_uchar = cython.cast(cython.p_const_uchar, page)
    end: cython.p_const_uchar = at + len(page)
    total: cython.Py_ssize_t = 0
    budget: cython.Py_ssize_t = 2 * len(page)  # tags that overlap must not cost quadratic time
    while at := cython.cast(cython.p_const_uchar, memchr(at, ord("<"), end - at)):
        at += 1
        size: cython.Py_ssize_t = 0
        while ord("a") <= at[size] | 32 <= ord("z"):  # the bytes end in a zero
            size += 1
        kind: cython.int = KINDS.get(at, size) if size and at[size] not in b"-:" else 0
        if kind:
            size = _length(at, end - at)
            total += element_bytes + size if kind == OTHER else 0
            budget -= size
            if max(element_bytes + size, total) > room or budget < 0:
                return False
    return True


@cython.cfunc
@cython.exceptval(check=False)
def _length(tag: cython.p_const_uchar, size: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """Up to its ">", by the states of the HTML standard's tokenizer; `size` if there is none."""
    state: cython.int = TAG_NAME
    at: cython.Py_ssize_t = 0
    while at < size and tag[at] != ord(">"):
        byte: cython.uchar = tag[at]
        at += 1
        if byte in b" \t\n\f\r":
            state = BETWEEN if state in (TAG_NAME, BARE_VALUE) else state
        elif state == BEFORE_VALUE and byte in b"\"'":
            while at < size and tag[at] != byte:
                at += 1
            state, at = BETWEEN, min(at + 1, size)
        elif state in (BEFORE_VALUE, BARE_VALUE):
            state = BARE_VALUE
        elif byte == ord("/"):
            state = BETWEEN
        elif state != TAG_NAME:
            state = BEFORE_VALUE if state == NAME and byte == ord("=") else NAME
    return at
