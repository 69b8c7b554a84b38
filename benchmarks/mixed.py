"""Input in more than one encoding: how much is read rightly, and at what cost in time and memory.

    python -m benchmarks.mixed [accuracy | speed] [SEED]

Rows are made of news sentences, which nothing was trained on. A run has 5 to 120 rows.
"""

import sys
import tracemalloc
from collections import Counter
from io import BytesIO
from random import Random

import ungarble
from benchmarks.cases import news, short_texts
from benchmarks.measuring import microseconds

# Two sources in one file: the language and the encoding of each.
TWO_LEGACY = [
    "ru cp1251 ru cp866",
    "ru cp1251 ru koi8_r",
    "uk cp1251 uk koi8_u",
    "bg cp1251 bg iso8859_5",
    "fr cp1252 fr cp850",
    "de cp1252 de cp850",
    "es cp1252 es mac_roman",
    "de cp1252 de mac_roman",
    "pl cp1250 pl iso8859_2",
    "cs cp1250 cs iso8859_2",
    "cs cp1250 cs cp852",
    "el cp1253 el cp737",
    "tr cp1254 tr cp857",
    "fr cp1252 ru cp1251",
    "de cp1252 pl cp1250",
    "zh gbk zh-Hant cp950",
    "zh gbk ko cp949",
    "zh gbk ja euc_jp",
    "ja cp932 ja euc_jp",
]
INTERLEAVED = [
    "de cp1252 ru cp1251",
    "ru koi8_r ru cp1251",
    "fr cp1252 tr cp1254",
    "zh utf-8 zh gbk",
    "zh gbk zh utf-8",
    "ru cp1251 ru utf-8",
    "ja utf-8 ja cp932",
]
# (rows, rows in the second encoding)
SHARES = [(30, 1), (30, 9), (200, 1), (200, 10), (200, 60), (200, 100), (3000, 10), (3000, 900)]
WITH_UTF8 = (
    "fr cp1252,de cp1252,pt cp1252,cs cp1250,pl cp1250,hu iso8859_2,lt cp1257,tr cp1254,ru cp1251,"
    "uk cp1251,ru koi8_r,ru cp866,el cp1253,he cp1255,ar cp1256,th cp874,zh gbk,zh-Hant cp950,"
    "ja cp932,ja euc_jp,ko cp949"
)
LEGACY = [pair.split() for pair in WITH_UTF8.split(",")]
FILES, ROWS = 6, 200


def phrase(rng, language, encoding, words):
    """Text that is not ASCII, and that the encoding can write; a sentence if `words` is None."""
    while True:
        text = rng.choice(news()[language])
        if words:
            is_spaced = language not in ("zh", "zh-Hant", "ja", "th")
            units, count = (text.split(), words) if is_spaced else (text, 2 * words + 1)
            chosen = units[rng.randrange(len(units)) :][:count]
            text = " ".join(chosen) if is_spaced else chosen
        if not text.isascii() and text.encode(encoding, "ignore").decode(encoding) == text:
            return text


def table(rng, sources, words, runs=(5, 120), end="\r\n"):
    """Rows and their bytes. A source is a language, an encoding that can write it, and its own."""
    rows, data, turn = [], [], rng.randrange(2)
    while len(rows) < ROWS:
        language, limit, encoding = sources[turn := 1 - turn]
        for _ in range(rng.randint(*runs)):
            rows.append(f"{len(rows)};{phrase(rng, language, limit, words)};{rng.randrange(999)}")
            data.append((rows[-1] + end).encode(encoding))
    return [row + end for row in rows], b"".join(data)


def two_legacy(rng):
    for pair in TWO_LEGACY:
        first, one, second, other = pair.split()
        for _ in range(FILES):
            yield pair, *table(rng, [(first, one, one), (second, other, other)], rng.randint(2, 6))


def interleaved(rng):
    """From one row to a half, at random, in the second encoding."""
    for pair in TWO_LEGACY + INTERLEAVED:
        first, one, second, other = pair.split()
        limit = other if one == "utf-8" else one
        sources = [(first, limit, one), (second, limit if other == "utf-8" else other, other)]
        for count, others in SHARES:
            chosen, rows, data = set(rng.sample(range(count), others)), [], []
            words, case = rng.choice([(2, str.title), (2, str), (3, str), (5, str)])
            while len(rows) < count:
                language, limit, encoding = sources[len(rows) in chosen]
                row = f"{len(rows)};{case(phrase(rng, language, limit, words))};12\r\n"
                if row.encode(limit, "ignore").decode(limit) == row:
                    rows.append(row)
                    data.append(row.encode(encoding))
            yield pair, rows, b"".join(data)


def one_word_rows(rng):
    for language, legacy in LEGACY:
        sources = [(language, legacy, legacy), (language, legacy, "utf-8")]
        for runs in [(5, 120), (1, 3)] * (FILES // 2):
            yield f"{language} {legacy}", *table(rng, sources, 1, runs)


def two_widths(rng):
    for language, legacy in LEGACY:
        for narrow in [legacy, "utf-8"] * (FILES // 2):
            wide, end = rng.choice(["utf-16-le"] * 3 + ["utf-16-be"]), rng.choice(["\r\n", "\n"])
            sources = [(language, legacy, narrow), (language, legacy, wide)]
            yield f"{language} {wide}", *table(rng, sources, rng.randint(1, 6), end=end)


def within_a_line(rng):
    for language, legacy in LEGACY:
        for _ in range(8 * FILES):
            form, turn = rng.choice(["<p>{}</p>", "{}\t", '"{}",', "{} "]), rng.randrange(2)
            texts = [
                form.format(phrase(rng, language, legacy, None)) for _ in range(rng.randint(2, 5))
            ]
            data = (text.encode((legacy, "utf-8")[at + turn & 1]) for at, text in enumerate(texts))
            yield f"{language} {legacy}", ["".join(texts)], b"".join(data)


def accuracy(seed):
    for title, make in [
        ("Rows right, two legacy encodings in runs", two_legacy),
        ("Rows right, two encodings interleaved", interleaved),
        ("One-word rows right, UTF-8 and legacy", one_word_rows),
        ("Rows right, UTF-16 and one-byte", two_widths),
        ("Inputs right, sentences alternating within a line", within_a_line),
    ]:
        total, wrong, files = 0, Counter(), Counter()
        for name, rows, data in make(Random(seed)):
            found = ungarble.detect(data)
            text = ungarble.decode(data) if found.encoding else ""
            missed = len(set(rows) - {*text.splitlines(True), text})
            total += len(rows)
            verdict = (
                "over 1% wrong" if missed > len(rows) / 100 else "wrong" if missed else "right"
            )
            wrong[name] += missed
            files["sure" if found.confidence >= 0.9 else "doubted", verdict] += 1
        print(f"{title}: {1 - wrong.total() / total:.2%} of {total:,}")
        print(
            "  inputs:",
            *(f"{count} {' and '.join(kind)};" for kind, count in sorted(files.items())),
        )
        print("  most missed:", *(f"{name} {count};" for name, count in (+wrong).most_common(5)))
    cases = short_texts(web_only=False, each=400)
    mixed = sum(ungarble.detect(case.data).plan.is_mixed for case in cases)
    print(f"Sentences in one encoding that are called mixed: {mixed} of {len(cases):,}")


def read_file(data):
    with ungarble.open(BytesIO(data)) as file:
        while file.read(1 << 16):
            pass


def read_stream(data):
    decoder = ungarble.Decoder()
    for start in range(0, len(data), 1 << 16):
        decoder.decode(data[start : start + (1 << 16)])
    decoder.decode(b"", final=True)


def speed(seed, size=8 << 20):
    print("Times as long as the same rows in cp1251 alone: decode, open, Decoder; peak MB of open")
    readers, alone = (ungarble.decode, read_file, read_stream), None
    for other, runs in [("cp1251", (5, 120))] + [
        (other, runs) for other in ("utf-8", "cp866", "utf-16-le") for runs in [(5, 120), (1, 3)]
    ]:
        rng, sources = Random(seed), [("ru", "cp866", "cp1251"), ("ru", "cp866", other)]
        data = b"".join(table(rng, sources, 6, runs)[1] for _ in range(20))
        data *= size // len(data)
        times = [microseconds(read, [data], runs=3) / len(data) for read in readers]
        alone = alone or times
        tracemalloc.start()
        read_file(data)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        ratios = (f"{time / least:5.1f}" for time, least in zip(times, alone, strict=True))
        print(f"  with {other:10} in runs of {runs[0]} to {runs[1]:<4}", *ratios, f"{peak:5.1f}")


if __name__ == "__main__":
    for job in (accuracy, speed):
        if sys.argv[1:2] in ([], [job.__name__]):
            job(int(sys.argv[2]) if sys.argv[2:] else 0)
