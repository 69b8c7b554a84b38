from typing import Any, TypeAlias

from ungarble.detection.rescorer import *  # noqa: F403

MOST_WORDS: int
MOST_CANDIDATES: int
FEATURES: int
UNITS: int

WordSpan: TypeAlias = Any
