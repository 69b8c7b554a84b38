from typing import Any, TypeAlias

from ungarble.detection.costs import *  # noqa: F403

LONGEST: int

Text: TypeAlias = Any
Verdict: TypeAlias = Any
Costs: TypeAlias = Any
Places: TypeAlias = Any
