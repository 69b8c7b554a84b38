from ungarble.mojibake.features import *  # noqa: F403
