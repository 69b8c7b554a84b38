from ungarble.detection.result import *  # noqa: F403
