"""The event loop of a busy command: uvloop, except on Windows, which lacks it."""

import sys

if sys.platform == "win32":
    from asyncio import run
else:
    from uvloop import run

__all__ = ["run"]
