from ungarble.mojibake.damage import *  # noqa: F403
