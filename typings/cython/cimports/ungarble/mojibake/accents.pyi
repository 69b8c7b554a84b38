from ungarble.mojibake.accents import *  # noqa: F403
