"""Reading lines through ungarble, beside the built-in `open` that is told the encoding.

    python -m benchmarks.streams [MEGABYTES]

Each file is one CSV line repeated with a running number, 200 MB by default. A figure is the least
CPU time of three runs, opening and detection included. Memory is the peak that Python allocates.
"""

import sys
import tempfile
import time
import tracemalloc
from collections import deque
from functools import partial
from pathlib import Path

import ungarble

RUSSIAN = "Вечером мы долго гуляли по набережной и говорили о поездке на север"
CASES = [
    ("ascii", "In the evening we walked along the river and talked about the journey"),
    ("utf-8", RUSSIAN),
    ("cp1251", RUSSIAN),
    ("cp1252", "Le café était déjà fermé, alors nous avons dîné près de la rivière"),
    ("gb18030", "傍晚我们沿着河边散步，谈论明年去北方旅行的计划，一直聊到天黑才回家"),
    ("cp932", "夕方、私たちは川沿いを歩きながら、来年の旅行について話しました"),
    ("utf-16", RUSSIAN),
]
RUNS = 3


def write_file(path, encoding, sentence, size):
    lines = "".join(f"{number},2024-05-17,{sentence}\n" for number in range(5000))
    with open(path, "w", encoding=encoding) as file:
        while file.tell() < size:
            file.write(lines)


def read_lines(opener):
    start = time.process_time()
    with opener() as file:
        last = deque(file, maxlen=1)
    return time.process_time() - start, last.pop()


def peak_memory(opener):
    tracemalloc.start()
    with opener() as file:
        while file.read(1 << 14):
            pass
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure(path, encoding):
    openers = [
        partial(open, path, encoding=encoding),
        partial(ungarble.open, path),
        partial(open, path, encoding="ungarble"),
    ]
    runs = [[read_lines(opener) for opener in openers] for _ in range(RUNS)]
    if len({line for run in runs for _, line in run}) != 1:
        raise SystemExit(f"{encoding}: the texts differ")
    built_in, ours, codec = (min(column)[0] for column in zip(*runs, strict=True))
    memory = max(map(peak_memory, openers[1:]))
    print(
        f"| {encoding} | {built_in:.2f} s | {ours / built_in:.2f}x | {codec / built_in:.2f}x"
        f" | {memory / 1e6:.0f} MB |"
    )


def main():
    size = int(sys.argv[1] if len(sys.argv) > 1 else 200) * 10**6
    print('| Encoding | Built-in `open` | `ungarble.open` | `encoding="ungarble"` | Memory |')
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "lines.csv")
        for encoding, sentence in CASES:
            write_file(path, encoding, sentence, size)
            measure(path, encoding)


if __name__ == "__main__":
    main()
