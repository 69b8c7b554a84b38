from ungarble.mojibake.vocabulary import *  # noqa: F403
