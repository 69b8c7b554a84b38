from ungarble.language.plausibility import *  # noqa: F403
