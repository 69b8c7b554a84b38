from ungarble.kernel.validity import *  # noqa: F403
