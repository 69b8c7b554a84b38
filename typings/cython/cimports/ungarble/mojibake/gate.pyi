from ungarble.mojibake.gate import *  # noqa: F403
