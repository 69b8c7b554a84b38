from ungarble.mojibake.screening import *  # noqa: F403
