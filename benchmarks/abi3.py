"""The abi3 wheel beside the wheel for one Python.

python -m venv abi3 && UNGARBLE_ABI3=1 abi3/bin/pip install .
python -m benchmarks.abi3 abi3/bin/python
"""

import json
import subprocess
import sys

import ungarble
from benchmarks.measuring import microseconds, process_seconds
from tests.detection.texts import CASES, TEXTS
from tests.mojibake.garbling import clean_strings, short_cases

ONCE = "import ungarble; ungarble.detect('Доброе утро, как ваши дела?'.encode('cp1251'))"


def measure():
    sentences = [TEXTS[language].encode(name) for language, name in CASES]
    long = (TEXTS["ru"] + "\n").encode("cp1251") * 20_000
    jobs = {
        "detect, ASCII": (ungarble.detect, [b"plain words"] * 1000),
        "detect, a sentence": (ungarble.detect, sentences * 5),
        "detect, long": (ungarble.detect, [long]),
        "decode, long": (ungarble.decode, [long]),
        "repair, clean": (ungarble.repair, clean_strings()[:600]),
        "repair, garbled": (ungarble.repair, [garbled for _, garbled, _ in short_cases()][:400]),
    }
    start = {"import, detect once": 1e6 * process_seconds([sys.executable, "-c", ONCE], 20)}
    return start | {name: microseconds(*job, runs=9) for name, job in jobs.items()}


def main(abi3_python):
    usual, abi3 = (
        json.loads(subprocess.check_output([python, "-m", "benchmarks.abi3", "--measure"]))
        for python in (sys.executable, abi3_python)
    )
    print(f"{'CPU time, µs':22}{'usual':>10}{'abi3':>10}")
    for name, time in usual.items():
        print(f"{name:22}{time:10.2f}{abi3[name]:10.2f}{abi3[name] / time:6.2f}x")


if __name__ == "__main__":
    if sys.argv[1:] == ["--measure"]:
        print(json.dumps(measure()))
    else:
        main(*sys.argv[1:])
