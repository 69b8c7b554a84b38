"""Exit statuses, the same for every command."""

import sys

DONE = 0
INCOMPLETE = 1  # some inputs were doubtful or failed; the rest are done
WRONG_USAGE = 2
# What a shell reports for a program ended by SIGINT or SIGPIPE.
INTERRUPTED = 130
PIPE_CLOSED = 141
_SIGNALLED = 128  # a shell reports this plus the number of the signal


def unwind_on_signals() -> None:
    """Stop on SIGTERM and Windows' Ctrl-Break as on Ctrl-C, so that no temporary file stays."""
    import signal

    for number in (signal.SIGTERM, getattr(signal, "SIGBREAK", signal.SIGTERM)):
        signal.signal(number, lambda number, frame: sys.exit(_SIGNALLED + number))
