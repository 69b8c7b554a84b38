# A str is filled in place. The limited API does not allow that, so there the units go into bytes,
# which `finished` decodes.
cdef extern from *:
    """
    #ifdef Py_LIMITED_API
    #define ungarble_fills_in_place 0
    #define ungarble_new_text(size, greatest) \\
        PyBytes_FromStringAndSize(NULL, (size) << ((greatest) > 0xFF))
    #define ungarble_units_of PyBytes_AsString
    #define ungarble_finished(text, greatest) \\
        PyUnicode_FromEncodedObject(text, (greatest) > 0xFF ? "utf-16-le" : "latin-1", NULL)
    #else
    #define ungarble_fills_in_place 1
    #define ungarble_new_text PyUnicode_New
    #define ungarble_units_of PyUnicode_DATA
    #define ungarble_finished(text, greatest) Py_NewRef(text)
    #endif
    """
    const bint FILLS_IN_PLACE "ungarble_fills_in_place"
    object new_text "ungarble_new_text" (Py_ssize_t size, unsigned int greatest)
    void* units_of "ungarble_units_of" (object text)
    object finished "ungarble_finished" (object text, unsigned int greatest)

ctypedef fused Unit:  # of a str
    unsigned char
    unsigned short
    unsigned int
