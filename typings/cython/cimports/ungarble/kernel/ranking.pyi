from ungarble.kernel.ranking import *  # noqa: F403
