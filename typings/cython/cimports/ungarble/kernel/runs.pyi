from typing import Any, TypeAlias

LINE_END: int
SEPARATOR: int
SPACE: int
LETTERS: int

Run: TypeAlias = Any
Piece: TypeAlias = Any
