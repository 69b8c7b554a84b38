from typing import Any, TypeAlias

GATE_BITS: int

Byte: TypeAlias = Any
Unit: TypeAlias = Any

def sequence_of(code: int, writes: Any) -> int: ...
def test_and_set(bits: Any, index: int) -> bool: ...

class Reading:
    code: int
    size: int
    kind: int
    def __init__(self, code: int, size: int, kind: int) -> None: ...
