from typing import Any, TypeAlias

from ungarble.detection.decision import *  # noqa: F403

ClassValues: TypeAlias = Any
