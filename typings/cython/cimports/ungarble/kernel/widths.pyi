from ungarble.kernel.widths import *  # noqa: F403
