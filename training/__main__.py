"""Rebuild the shipped models that are out of date, or those named: `python -m training [NAME…]`."""

import argparse
import multiprocessing
import os
import sys
import time
from pathlib import Path

# Sums on one thread are repeatable, and the other cores make samples.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

from training.compiling import compile_batches
from training.models import MODELS, ROOT, build, is_current
from training.sources import build_text


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(MODELS))
    parser.add_argument("--cache", type=Path, default=ROOT / ".cache")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(MODELS):
        parser.error(f"there is no model {min(unknown)!r}; there are {', '.join(MODELS)}")
    folder = build_text(arguments.cache)
    compile_batches(arguments.cache / "build")
    for name in MODELS:
        if name in arguments.names if arguments.names else not is_current(name):
            started = time.monotonic()
            # A process of its own loads the models that were built before it.
            process = multiprocessing.get_context("spawn").Process(
                target=build, args=(name, folder)
            )
            process.start()
            process.join()
            if process.exitcode:
                sys.exit(f"the model {name!r} was not built")
            print(f"{name}: {time.monotonic() - started:.0f} s", flush=True)


if __name__ == "__main__":
    main()
