"""Exit statuses, the same for every command."""

DONE = 0
INCOMPLETE = 1  # some inputs were doubtful or failed; the rest are done
WRONG_USAGE = 2
# What a shell reports for a program ended by SIGINT or SIGPIPE.
INTERRUPTED = 130
PIPE_CLOSED = 141
