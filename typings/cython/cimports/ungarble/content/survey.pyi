from ungarble.content.survey import *  # noqa: F403
