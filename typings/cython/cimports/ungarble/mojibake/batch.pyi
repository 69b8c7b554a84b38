from ungarble.mojibake.batch import *  # noqa: F403
