from ungarble.kernel.network import *  # noqa: F403
