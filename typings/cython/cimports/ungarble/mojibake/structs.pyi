from typing import Any, TypeAlias

ORDER: int
SLOTS: int
GROUPS: int
STEPS: int
CASES: int
CASE_HISTORIES: int
GATE_BITS: int
RECENT: int

Character: TypeAlias = Any
Context: TypeAlias = Any
Ornament: TypeAlias = Any
Place: TypeAlias = Any
Cost: TypeAlias = Any
Byte: TypeAlias = Any
Unit: TypeAlias = Any

def sequence_of(code: int, writes: Any) -> int: ...
def test_and_set(bits: Any, index: int) -> bool: ...
def prefetch(address: Any) -> None: ...

class Reading:
    code: int
    size: int
    kind: int
    def __init__(self, code: int, size: int, kind: int) -> None: ...
