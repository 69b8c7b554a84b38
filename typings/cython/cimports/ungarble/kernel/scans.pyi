from ungarble.kernel.scans import *  # noqa: F403
