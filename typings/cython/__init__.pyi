"""What mypy should know of Cython's pure-Python mode: C numbers are Python numbers."""

import builtins
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Generic, Self, TypeAlias, TypeVar, overload

_T = TypeVar("_T")

int: TypeAlias = builtins.int
uint: TypeAlias = builtins.int
schar: TypeAlias = builtins.int
uchar: TypeAlias = builtins.int
short: TypeAlias = builtins.int
ushort: TypeAlias = builtins.int
longlong: TypeAlias = builtins.int
ulonglong: TypeAlias = builtins.int
size_t: TypeAlias = builtins.int
Py_ssize_t: TypeAlias = builtins.int
Py_UCS4: TypeAlias = builtins.int
float: TypeAlias = builtins.float
double: TypeAlias = builtins.float
bint: TypeAlias = builtins.bool
void: TypeAlias = None

class pointer(Generic[_T]):
    @overload
    def __getitem__(self, index: builtins.int) -> _T: ...
    @overload
    def __getitem__(self, index: slice) -> bytes: ...
    def __setitem__(self, index: builtins.int, value: _T) -> None: ...
    def __getattr__(self, field: str) -> Any: ...
    def __setattr__(self, field: str, value: object) -> None: ...
    def __add__(self, offset: builtins.int) -> Self: ...
    @overload
    def __sub__(self, other: builtins.int) -> Self: ...
    @overload
    def __sub__(self, other: Self) -> builtins.int: ...

const: TypeAlias = _T

p_void: TypeAlias = pointer[Any]
p_char: TypeAlias = pointer[builtins.int]
p_const_char: TypeAlias = bytes
p_uchar: TypeAlias = pointer[builtins.int]
p_const_uchar: TypeAlias = pointer[builtins.int]
p_schar: TypeAlias = pointer[builtins.int]
p_const_schar: TypeAlias = pointer[builtins.int]
p_short: TypeAlias = pointer[builtins.int]
p_ushort: TypeAlias = pointer[builtins.int]
p_int: TypeAlias = pointer[builtins.int]
p_uint: TypeAlias = pointer[builtins.int]
p_const_uint: TypeAlias = pointer[builtins.int]
p_ulonglong: TypeAlias = pointer[builtins.int]
p_const_ulonglong: TypeAlias = pointer[builtins.int]
p_Py_ssize_t: TypeAlias = pointer[builtins.int]
p_float: TypeAlias = pointer[builtins.float]
p_const_float: TypeAlias = pointer[builtins.float]

class _NoGil(AbstractContextManager[None]):
    def __call__(self, function: _T) -> _T: ...
    def __exit__(self, *error: object) -> None: ...

nogil: _NoGil
NULL: Any

def cfunc(function: _T) -> _T: ...
def ccall(function: _T) -> _T: ...
def cclass(cls: _T) -> _T: ...
def final(cls: _T) -> _T: ...
def no_gc(cls: _T) -> _T: ...
def freelist(size: builtins.int) -> Callable[[_T], _T]: ...
def inline(function: _T) -> _T: ...
def exceptval(value: object = ..., *, check: bool) -> Callable[[_T], _T]: ...

# A C array is declared by name, as `declare("float[64]")`: mypy cannot read `float[64]`.
@overload
def declare(kind: type[_T], value: _T) -> _T: ...
@overload
def declare(kind: object, value: object = ..., *, visibility: str = ...) -> Any: ...
def cast(kind: object, value: object) -> Any: ...
def address(value: _T) -> pointer[_T]: ...
def sizeof(kind: object) -> builtins.int: ...
def struct(**fields: object) -> Any: ...
def locals(**types: object) -> Callable[[_T], _T]: ...
