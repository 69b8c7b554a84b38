from ungarble.mojibake.bytewise import *  # noqa: F403
