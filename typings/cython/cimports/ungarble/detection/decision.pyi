from ungarble.detection.decision import *  # noqa: F403
