"""What the POP3 proxy and the proxy for lines have in common."""

from __future__ import annotations

import sys

from ungarble.display import escape
from ungarble.mail.message import check_target
from ungarble.proxy.options import Address, Options
from ungarble.proxy.streams import Client

CHUNK = 1 << 16
# Seconds of silence that end a session at shutdown. One that is busy may finish.
PATIENCE_AT_SHUTDOWN = 1.0
OK, REFUSED, UNREACHABLE = 200, 400, 502  # the log's format is made for HTTP


def check_listeners(options: Options) -> None:
    """Raises ValueError for a port whose encoding cannot carry lines."""
    for listener in options.listeners:
        if listener.target is None:
            raise ValueError("only HTTP clients can ask for an encoding: name one in place of auto")
        check_target(listener.target)


def report_unreachable(client: Client, server: Address, error: Exception) -> str:
    """Tell the operator why the server cannot be used, and return those words."""
    cause = escape(f"cannot use {server}: {str(error) or 'it timed out'}")
    print(f"ungarble: {cause}", file=sys.stderr)
    client.log.write(client.host, f"CONNECT {server}", UNREACHABLE, 0)
    return cause
