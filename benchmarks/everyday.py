"""UTF-8, which is nearly all that a crawler sees: times as multiples of the fastest peer's.

python -m benchmarks.everyday
"""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

import cchardet
import turbohtml.detect

import ungarble
from benchmarks.cases import DATA, news
from benchmarks.measuring import microseconds
from ungarble import chardet


def pages():
    labels = map(json.loads, (DATA / "real.jsonl").read_text("utf-8").splitlines())
    names = [label["file"] for label in labels if label["encoding"] == "utf-8"]
    return [(DATA / "real" / name).read_bytes() for name in names if name.endswith(".html")]


def two_threads(data, calls=16):
    """How many times as fast as one. Both cores must be idle."""

    def seconds(threads):
        with ThreadPoolExecutor(threads) as pool:
            start = time.perf_counter()
            sum(pool.map(lambda each: len(ungarble.decode(each)), [data] * calls))
            return time.perf_counter() - start

    return min(seconds(1) for _ in range(9)) / min(seconds(2) for _ in range(9))


def main():
    declared = pages()
    inputs = {
        "sentences": [line.encode() for lines in news().values() for line in lines[:60]],
        "pages": declared,
        "pages without <meta>": [re.sub(rb"(?i)charset", b"xxxxxxx", page) for page in declared],
    }
    for title, own, peer in [
        ("detect, against turbohtml", ungarble.detect, turbohtml.detect.detect),
        ("decode, against bytes.decode", ungarble.decode, bytes.decode),
        ("chardet.detect, against faust-cchardet", chardet.detect, cchardet.detect),
    ]:
        for kind, items in inputs.items():
            ours, theirs = (microseconds(call, items, runs=9) for call in (own, peer))
            print(f"{title:40}{kind:22}{ours:7.2f} us {ours / theirs:6.2f}")
    text = "\n".join(news()["ru"]) * 12
    for encoding in ("utf-8", "cp1251"):
        print(
            f"decode in two threads, {encoding}: {two_threads(text.encode(encoding, 'ignore')):.2f}"
        )


if __name__ == "__main__":
    main()
