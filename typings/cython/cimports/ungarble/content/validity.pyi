from ungarble.content.validity import *  # noqa: F403
