from ungarble.content.network import *  # noqa: F403
