from ungarble.declared.scan cimport Scan
from ungarble.declared.tokenizer cimport Tokenizer

cdef bint is_bare_phrase(bytes data) noexcept
cdef object _recalled(dict answers, str question, object find)
cdef Scan _search(bytes data, bint as_html, object accept, object found)
cdef Tokenizer _whole(bytes data)
