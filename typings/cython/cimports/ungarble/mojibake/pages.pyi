from ungarble.mojibake.pages import *  # noqa: F403
