"""Other programs, which make the files that tests start from and read what comes of them."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.command_line import environment

POSTGRESQL = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
SEARCHED = os.pathsep.join([os.environ["PATH"], "/usr/sbin", *map(str, POSTGRESQL)])
# Servers refuse to run as root.
UNPRIVILEGED = {"user": 65534, "group": 65534} if getattr(os, "getuid", bool)() == 0 else {}


def program(name):
    return shutil.which(name, path=SEARCHED) or pytest.skip(f"needs {name}")


def output(name, *arguments, **options):
    options.setdefault("env", environment(LC_ALL="C.UTF-8"))
    done = subprocess.run([program(name), *arguments], capture_output=True, timeout=120, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout
