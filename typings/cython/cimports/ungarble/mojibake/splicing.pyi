from ungarble.mojibake.splicing import *  # noqa: F403
