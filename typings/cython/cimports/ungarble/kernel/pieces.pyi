from typing import Any, TypeAlias

from ungarble.kernel.pieces import *  # noqa: F403

LINE_END: int
SEPARATOR: int
SPACE: int
LETTERS: int
SOUND: int
BROKEN: int
INVALID: int
CHANCE: int

HighRun: TypeAlias = Any
Piece: TypeAlias = Any
