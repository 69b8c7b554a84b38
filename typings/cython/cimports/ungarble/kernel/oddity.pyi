from ungarble.kernel.oddity import *  # noqa: F403
