from ungarble.mojibake.signs import *  # noqa: F403
