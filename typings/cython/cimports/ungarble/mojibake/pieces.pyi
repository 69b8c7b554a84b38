from ungarble.mojibake.pieces import *  # noqa: F403
