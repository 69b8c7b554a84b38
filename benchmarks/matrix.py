"""Every Python call on every kind and size of input, beside `bytes.decode` with the right encoding.

    python -m benchmarks.matrix [SIZE...]

A cell is CPU time for one call. The first row, the floor, is told the encoding and checks nothing.
"""

import contextlib
import io
import sys
from random import Random

import ungarble
from benchmarks import cases
from benchmarks.measuring import microseconds
from ungarble import chardet

SIZES = (20, 30_000, 10_000_000, 100_000_000)
CHUNK = 1 << 16


def inputs(size):
    """{kind: (bytes, the codec that reads them)}."""

    def news(language, codec):
        text = "\n".join(cases.news()[language][40:]) + "\n"
        data = text.encode(codec, "ignore")
        whole, rest = divmod(size, len(data))
        return data * whole + data[:rest].decode(codec, "ignore").encode(codec), codec

    damaged = bytearray(news("fr", "utf-8")[0])
    damaged[size // 2 :: 5000] = b"\x92" * len(damaged[size // 2 :: 5000])
    return {
        "ASCII": news("nl", "ascii"),
        "UTF-8": news("uk", "utf-8"),
        "one-byte": news("el", "iso8859_7"),
        "CJK": news("ja", "cp932"),
        "UTF-16": news("bg", "utf-16-le"),
        "damaged": (bytes(damaged), "utf-8"),
        "binary": (Random(0).randbytes(size), "latin-1"),
    }


def in_chunks(data):
    decoder = ungarble.Decoder()
    for start in range(0, len(data), CHUNK):
        decoder.decode(data[start : start + CHUNK])
    decoder.decode(b"", True)


CALLS = {
    "detect": ungarble.detect,
    "detect, all fields": lambda data: ungarble.detect(data).as_dict(),
    "decode": ungarble.decode,
    "explain": lambda data: str(ungarble.explain(data)),
    "Decoder": in_chunks,
    "open": lambda data: ungarble.open(io.BytesIO(data)).read(),
    "the codec": lambda data: data.decode("ungarble", "replace"),
    "chardet.detect": chardet.detect,
}


def timed(call, data):
    def attempt(data):
        with contextlib.suppress(ungarble.NotTextError):
            call(data)

    spent = microseconds(attempt, [data] * max(1, min(200, 1_000_000 // len(data))), runs=3)
    return (
        f"{spent:.1f} µs"
        if spent < 100
        else f"{spent:.0f} µs"
        if spent < 2000
        else f"{spent / 1000:.0f} ms"
    )


def main():
    for size in map(int, sys.argv[1:] or SIZES):
        kinds = inputs(size)
        print(f"\n| {size:,} bytes | {' | '.join(kinds)} |\n|---|{'--:|' * len(kinds)}")
        floors = (
            timed(lambda data, codec=codec: data.decode(codec, "replace"), data)
            for data, codec in kinds.values()
        )
        print(f"| `bytes.decode` | {' | '.join(floors)} |")
        for name, call in CALLS.items():
            print(f"| {name} | {' | '.join(timed(call, data) for data, _ in kinds.values())} |")


if __name__ == "__main__":
    main()
