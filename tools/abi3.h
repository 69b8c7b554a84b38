/* Read before each module of the abi3 build.

   The limited API hides the flags of code objects, so Cython looks them up in `inspect`, whose
   import takes as long as all the rest of a first answer. Cython accepts the flags as macros, but
   imports `inspect` even then. .ci/packaging checks that the wheel does not. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <string.h>

#define CO_OPTIMIZED 0x1
#define CO_NEWLOCALS 0x2
#define CO_VARARGS 0x4
#define CO_VARKEYWORDS 0x8
#define CO_GENERATOR 0x20
#define CO_COROUTINE 0x80
#define CO_ASYNC_GENERATOR 0x200

#define PyImport_ImportModule(name) \
    (strcmp(name, "inspect") ? PyImport_ImportModule(name) : Py_NewRef(Py_None))
