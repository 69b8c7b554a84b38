from typing import Any, TypeAlias

from ungarble.detection.foreign import *  # noqa: F403

Span: TypeAlias = Any
