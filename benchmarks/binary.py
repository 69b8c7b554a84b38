"""How many real binary files are called binary, beside chardet.

python -m benchmarks.binary [FOLDER...]

It draws a few files of each extension from the folders, /usr by default. `file` gives the labels,
so only what that program calls binary counts.
"""

import random
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import chardet

import ungarble
from ungarble.detection.policy import is_doubtful

OF_EACH_EXTENSION = 8
SIZES = range(16, 400_000)


def draw(folders):
    by_extension = defaultdict(list)
    for path in sorted(path for folder in folders for path in Path(folder).rglob("*")):
        if not path.is_symlink() and path.is_file() and path.stat().st_size in SIZES:
            by_extension[path.suffix.rstrip("0123456789")].append(path)
    chance = random.Random(0)
    for paths in by_extension.values():
        yield from chance.sample(paths, min(len(paths), OF_EACH_EXTENSION))


def binaries(paths):
    command = ("file", "--brief", "--mime-encoding", "--", *paths)
    labels = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split("\n")
    return {path: path.read_bytes() for path, label in zip(paths, labels) if label == "binary"}  # noqa: B905


def ours(data):
    found = ungarble.detect(data)
    return found.encoding, found.confidence


def theirs(data):
    found = chardet.detect(data)
    return found["encoding"], found["confidence"]


def main():
    files = binaries(list(draw(sys.argv[1:] or ["/usr"])))
    print(f"{len(files)} files{'binary':>12}{'surely text':>14}{'CPU time':>12}")
    for name, detect in (("ungarble", ours), ("chardet", theirs)):
        detect(b"\0\1\xe0")
        start = time.process_time()
        answers = {path: detect(data) for path, data in files.items()}
        seconds = time.process_time() - start
        right = sum(encoding is None for encoding, _ in answers.values()) / len(files)
        sure = [path for path, (found, p) in answers.items() if found and not is_doubtful(p)]
        print(f"{name:10}{right:12.1%}{len(sure):14}{seconds:10.2f} s")
        if detect is ours:
            print(*(f"  {path}: {answers[path][0]}\n" for path in sure), sep="", end="")


if __name__ == "__main__":
    main()
