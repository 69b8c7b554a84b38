from typing import Any, TypeAlias

from ungarble.detection.costs import *  # noqa: F403

LONGEST: int

CodePoints: TypeAlias = Any
TextCost: TypeAlias = Any
Costs: TypeAlias = Any
Places: TypeAlias = Any
