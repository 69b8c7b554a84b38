cdef object _plain_plan(object data, int kind)
cdef object _plain_text(object data, object is_expected)
