"""Every entry point on every kind of input, to find the cliffs.

    python -m benchmarks.matrix [SIZE...] [--kind WORD]... [--call WORD]...

Each input is a table of names and numbers, as programs export them. A cell is the CPU time of one
call, as a multiple of CPython decoding a sound table of that size in cp932. A star marks a cell
whose text is wrong in over 1% of the rows. The last lines give the worst cells.
"""

import argparse
import contextlib
import io
from random import Random
from statistics import quantiles

import ungarble
from benchmarks import cases
from benchmarks.measuring import microseconds
from ungarble import chardet
from ungarble.transcode.targets import UTF8
from ungarble.transcode.transcoder import Transcoder

SIZES = (30_000, 3_000_000)
CHUNK = 1 << 16
FIELD = 21  # bytes, at which a program cuts a column
DISTINCT_ROWS = 5000
WORST_SHOWN = 5


def phrases(language, codec, seed=0):
    """Three words at a time from the news, as far as the codec has their letters."""
    chance, lines = Random(seed), cases.news()[language]
    for _ in range(DISTINCT_ROWS):
        phrase = cases.three_words(chance, chance.choice(lines), language)
        yield phrase.encode(codec, "ignore").decode(codec)


def rows(language, codec, mark="", seed=0):
    """(bytes, text) for each row. A tenth of them begin with `mark`."""
    found = []
    names = zip(phrases(language, codec, seed), phrases(language, codec, seed + 1), strict=True)
    for number, (name, note) in enumerate(names):
        text = f"{number},{mark * (number % 10 == 0)}{name},{number * 37 % 9000}.50,{note}\r\n"
        found.append((text.encode("euc_jis_2004" if mark else codec), text))
    return found


def cut_rows(language, codec):
    """The last field ends at a fixed number of bytes, often inside a character."""
    found = []
    for (data, _), more in zip(rows(language, codec), phrases(language, codec, 2), strict=True):
        data = data[:-2] + b"," + (more * 3).encode(codec)[:FIELD] + b"\r\n"
        found.append((data, data.decode(codec, "replace")))
    return found


def mixed(first, second, run):
    """Three runs of rows in ten are from the second table."""
    chance = Random(0)
    tables = [second if chance.random() < 0.3 else first for _ in range(0, DISTINCT_ROWS, run)]
    return [tables[number // run][number] for number in range(DISTINCT_ROWS)]


KINDS = {
    "ASCII": lambda: rows("nl", "ascii"),
    "UTF-8": lambda: rows("uk", "utf-8"),
    "UTF-16": lambda: rows("bg", "utf-16-le"),
    "cp1252": lambda: rows("fr", "cp1252"),
    "cp1251": lambda: rows("ru", "cp1251"),
    "cp932": lambda: rows("ja", "cp932"),
    "GBK": lambda: rows("zh", "gbk"),
    "Big5": lambda: rows("zh-Hant", "cp950"),
    "EUC-KR": lambda: rows("ko", "cp949"),
    "ISO-2022-JP": lambda: rows("ja", "iso2022_jp"),
    "HZ": lambda: rows("zh", "hz"),
    "EUC-JP with ①": lambda: rows("ja", "euc_jp", mark="①"),
    "EUC-TW": lambda: rows("zh-Hant", "euc_tw"),
    "VNI": lambda: rows("vi", "vni"),
    "ANSEL": lambda: rows("cs", "ansel"),
    "cp932, cut": lambda: cut_rows("ja", "cp932"),
    "GBK, cut": lambda: cut_rows("zh", "gbk"),
    "UTF-8, cut": lambda: cut_rows("ru", "utf-8"),
    "cp1251 + UTF-8, runs": lambda: mixed(rows("ru", "cp1251"), rows("ru", "utf-8"), 50),
    "cp1251 + UTF-8, rows": lambda: mixed(rows("ru", "cp1251"), rows("ru", "utf-8"), 1),
    "cp1251 + KOI8-R, runs": lambda: mixed(rows("ru", "cp1251"), rows("ru", "koi8_r"), 50),
    "cp1251 + KOI8-R, rows": lambda: mixed(rows("ru", "cp1251"), rows("ru", "koi8_r"), 1),
    "binary": lambda: [(Random(seed).randbytes(50), "") for seed in range(DISTINCT_ROWS)],
}


def table(kind, size):
    """The bytes of whole rows, and their text."""
    distinct, chosen = KINDS[kind](), []
    while size > 0:
        chosen.append(distinct[len(chosen) % DISTINCT_ROWS])
        size -= len(chosen[-1][0])
    return b"".join(data for data, _ in chosen), "".join(text for _, text in chosen)


def chunks(data):
    return (data[start : start + CHUNK] for start in range(0, len(data), CHUNK))


def streamed(data):
    decoder = ungarble.Decoder()
    return [*map(decoder.decode, chunks(data)), decoder.decode(b"", True)]


def transcoded(data):
    transcoder = Transcoder(ungarble.detect(data).plan, UTF8, errors="replace")
    return [*map(transcoder.feed, chunks(data)), transcoder.feed(b"", True)]


def in_parts(file):
    return list(iter(lambda: file.read(CHUNK), ""))


# Those that read the text give it in parts.
CALLS = {
    "detect": ungarble.detect,
    "decode": lambda data: [ungarble.decode(data)],
    "open": lambda data: in_parts(ungarble.open(io.BytesIO(data), newline="")),
    "Decoder": streamed,
    "codec": lambda data: in_parts(io.TextIOWrapper(io.BytesIO(data), "ungarble", "replace", "")),
    "to UTF-8": transcoded,
    "drop-in": chardet.detect,
    "all fields": lambda data: ungarble.detect(data).as_dict(),
    "explain": lambda data: str(ungarble.explain(data)),
}


def timed(call, data):
    def attempt(data):
        with contextlib.suppress(ungarble.NotTextError):
            call(data)

    return microseconds(attempt, [data] * max(1, min(200, 300_000 // len(data))), runs=3)


def is_wrong(call, data, text):
    if not text or not isinstance(parts := call(data), list):
        return False
    found = "".join(part if isinstance(part, str) else part.decode() for part in parts)
    pairs = list(zip(found.split("\n"), text.split("\n"), strict=False))
    return sum(not cases.same_text(*pair) for pair in pairs) > len(pairs) / 100


def chosen(names, words):
    return [name for name in names if not words or any(word in name for word in words)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=SIZES)
    parser.add_argument("--kind", action="append", help="only the kinds with this in their name")
    parser.add_argument("--call", action="append", help="only the calls with this in their name")
    options = parser.parse_args()
    calls, cells = chosen(CALLS, options.call), []
    for size in options.sizes:
        sound = table("cp932", size)[0]
        floor = min(timed(lambda data: data.decode("cp932"), sound) for _ in range(5)) / len(sound)
        print(f"\n| {size:,} bytes; 1 is {floor * 1000:.1f} ns a byte | {' | '.join(calls)} |")
        print(f"|---|{'--:|' * len(calls)}")
        for kind in chosen(KINDS, options.kind):
            data, text = table(kind, size)
            print(f"| {kind:22} |", end="")
            for name in calls:
                mark = "*" if is_wrong(CALLS[name], data, text) else " "
                ratio = timed(CALLS[name], data) / len(data) / floor
                cells.append((ratio, f"{name}, {kind}, {size:,} bytes"))
                print(f" {ratio:6.1f}{mark}|", end="", flush=True)
            print()
    ratios = [ratio for ratio, _ in cells]
    if len(ratios) > 1:
        marks = quantiles(ratios, n=100, method="inclusive")
        print(f"\nMedian {marks[49]:.1f}, 99th percentile {marks[98]:.1f}. The worst:")
    for ratio, cell in sorted(cells, reverse=True)[:WORST_SHOWN]:
        print(f"{ratio:8.1f}  {cell}")


if __name__ == "__main__":
    main()
