from ungarble.declared.scanner import *  # noqa: F403
