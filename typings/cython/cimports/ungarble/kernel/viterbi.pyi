from ungarble.kernel.viterbi import *  # noqa: F403
