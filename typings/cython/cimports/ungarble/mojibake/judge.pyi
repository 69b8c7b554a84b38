from ungarble.mojibake.judge import *  # noqa: F403
