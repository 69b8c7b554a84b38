from ungarble.mojibake.scorer import *  # noqa: F403
