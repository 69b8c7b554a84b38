"""Timing that holds on a busy machine: CPU time, and the least of several runs."""

import os
import resource
import subprocess
import time


def microseconds(call, items, runs=5):
    """The mean for one call."""
    least = float("inf")
    for _ in range(runs):
        start = time.process_time()
        for item in items:
            call(item)
        spent = time.process_time() - start
        least = min(least, spent)
        if spent > 2:  # slow enough to be steady
            break
    return least / len(items) * 1e6


def process_seconds(command, runs=10):
    """The CPU time of a whole process, with bytecode cached as it is after an install."""
    environment = {name: value for name, value in os.environ.items() if "BYTECODE" not in name}
    least = float("inf")
    for _ in range(runs):
        before = _children()
        subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=False)
        least = min(least, _children() - before)
    return least


def _children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
