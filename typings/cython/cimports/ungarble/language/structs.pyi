from typing import Any, TypeAlias

ORDER: int
SLOTS: int
GROUPS: int
STEPS: int
CASES: int
CASE_HISTORIES: int
RECENT: int
Character: TypeAlias = Any
History: TypeAlias = Any
Ornament: TypeAlias = Any
Place: TypeAlias = Any
Cost: TypeAlias = Any
