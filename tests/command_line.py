"""Run the real `ungarble` command, in a pipe or on a terminal."""

import contextlib
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

COMMAND = [sys.executable, "-m", "ungarble"]

needs_web = pytest.mark.skipif(not find_spec("aiohttp"), reason="needs the extra `web`")


def environment(**changes):
    kept = {
        name: value
        for name, value in os.environ.items()
        if name != "NO_COLOR" and not name.lower().endswith("_proxy")
    }
    return kept | {"TERM": "xterm"} | changes


def run(*arguments, stdin=b"", cwd=None, **variables):
    """The exit status, standard output and standard error."""
    done = subprocess.run(
        [*COMMAND, *arguments],
        input=stdin,
        cwd=cwd,
        env=environment(**variables),
        capture_output=True,
        timeout=60,
    )
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def run_on_terminal(*arguments, cwd=None, command=COMMAND, **variables):
    """The exit status, and all that was sent to a terminal of 80 columns."""
    termios = pytest.importorskip("termios", reason="needs a POSIX terminal")
    screen, device = os.openpty()
    termios.tcsetwinsize(device, (24, 80))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), device)
    shown = b""
    with subprocess.Popen(
        [*command, *arguments], cwd=cwd, env=environment(**variables), **streams
    ) as process:
        os.close(device)
        with contextlib.suppress(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(screen, 65536):
                shown += chunk
    os.close(screen)
    return process.returncode, shown.decode().replace("\r\n", "\n")
