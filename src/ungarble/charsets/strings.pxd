# A str is filled in place, which the limited API does not allow: there `new_text` gives None.
cdef extern from *:
    """
    #ifdef Py_LIMITED_API
    #define ungarble_new_text(size, greatest) Py_NewRef(Py_None)
    #define ungarble_units_of(text) NULL
    #else
    #define ungarble_new_text PyUnicode_New
    #define ungarble_units_of PyUnicode_DATA
    #endif
    """
    object new_text "ungarble_new_text" (Py_ssize_t size, unsigned int greatest)
    void* units_of "ungarble_units_of" (object text)

ctypedef fused Unit:  # of a str
    unsigned char
    unsigned short
    unsigned int
