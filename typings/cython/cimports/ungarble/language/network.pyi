from ungarble.language.network import *  # noqa: F403
