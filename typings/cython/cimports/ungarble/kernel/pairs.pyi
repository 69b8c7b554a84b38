from typing import Any, TypeAlias

from ungarble.kernel.pairs import *  # noqa: F403

STEPS: int
MOST_OUTLIERS: int
MOST_FOREIGN_LETTERS: int
MOST_ALPHABETS: int
IRREGULAR: int
TILE: int

Outlier: TypeAlias = Any
ScanResult: TypeAlias = Any
Layout: TypeAlias = Any
Layouts: TypeAlias = Any
