"""Whole processes beside chardet's: one detection, one file, and 10,000 small files.

python -m benchmarks.startup
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import cases
from benchmarks.measuring import process_seconds

ONCE = "import {0}; {0}.detect('Доброе утро, как ваши дела?'.encode('cp1251'))"
# The kernel's own figure: getrusage would count this process's memory, up to the exec.
PEAK = "; print([line for line in open('/proc/self/status') if 'VmHWM' in line][0].split()[1])"


def row(title, ours, theirs, runs):
    our_time, their_time = process_seconds(ours, runs), process_seconds(theirs, runs)
    print(
        f"{title:22}{1000 * our_time:9.1f} ms{1000 * their_time:9.1f} ms"
        f"{their_time / our_time:7.1f}x"
    )


def main():
    python, scripts = [sys.executable, "-c"], Path(sys.executable).parent
    detect, chardetect = [str(scripts / "ungarble"), "detect"], [str(scripts / "chardetect")]
    print(f"{'CPU time':22}{'ungarble':>12}{'chardet':>12}")
    row(
        "import, detect once",
        [*python, ONCE.format("ungarble")],
        [*python, ONCE.format("chardet")],
        20,
    )
    with tempfile.TemporaryDirectory() as folder:
        files = []
        for number, case in enumerate(cases.short_texts(cases.ten_sentences, each=233)[:10_000]):
            files.append(str(Path(folder, f"{number}.txt")))
            Path(files[-1]).write_bytes(case.data)
        row("one file", [*detect, files[0]], [*chardetect, files[0]], 20)
        row("10,000 files", [*detect, folder], [*chardetect, *files], 2)
    if sys.platform == "linux":
        peak = subprocess.check_output([*python, ONCE.format("ungarble") + PEAK])
        print(f"resident after one detection: {int(peak) / 1024:.1f} MB")


if __name__ == "__main__":
    main()
