from ungarble.content.sampling import *  # noqa: F403
