"""Exit statuses, the same for every command."""

import sys

DONE = 0
INCOMPLETE = 1  # some inputs were doubtful or failed; the rest are done
WRONG_USAGE = 2
# What a shell reports for a program ended by SIGINT or SIGPIPE.
INTERRUPTED = 130
PIPE_CLOSED = 141
_SIGNALLED = 128  # a shell reports this plus the number of the signal


def stop_on_signal(signal_number: int, frame: object) -> None:
    """Unwind, so that no temporary file stays behind."""
    sys.exit(_SIGNALLED + signal_number)
