from typing import Any, TypeAlias

from ungarble.detection.segments import *  # noqa: F403

MOST_STATES: int

Price: TypeAlias = Any
