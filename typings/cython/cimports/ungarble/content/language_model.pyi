from ungarble.content.language_model import *  # noqa: F403
