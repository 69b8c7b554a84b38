from ungarble.kernel.features import *  # noqa: F403
