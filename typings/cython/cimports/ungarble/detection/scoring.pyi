from typing import Any, TypeAlias

from ungarble.detection.scoring import *  # noqa: F403

ClassValues: TypeAlias = Any
