from typing import Any, TypeAlias

from ungarble.kernel.pairs import *  # noqa: F403

STEPS: int
MOST_PLACES: int
MOST_STRANGERS: int
MOST_ALPHABETS: int
TILE: int

OddPlace: TypeAlias = Any
Findings: TypeAlias = Any
Layout: TypeAlias = Any
Layouts: TypeAlias = Any
