from ungarble.mojibake.options import *  # noqa: F403
