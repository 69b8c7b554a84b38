from ungarble.mojibake.neighbours import *  # noqa: F403
