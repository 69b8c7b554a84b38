"""`ungarble.repair` beside `ftfy.fix_encoding`: what each restores, harms and costs.

News sentences are garbled without loss by each chain and must come back exactly. Clean sentences
and their distinct words must not change. Nothing was trained on them, but their misses guided the
training samples: they are a development set. Times are CPU time, the least of several runs.

Name parts to run only those; -v lists the clean strings that changed. `catalogues` reads the
.mo files under the folders that are named, or under /usr/share/locale.
"""

import html
import json
import random
import re
import resource
import sys
import time
import unicodedata
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import filterfalse, pairwise
from pathlib import Path
from statistics import fmean
from urllib.parse import unquote

import ftfy
import plsfix
import pyarrow

import ungarble
from benchmarks.cases import DATA, news
from benchmarks.measuring import microseconds
from tests.mojibake.garbling import garblings, misread
from training.sources.readers import read_gettext
from training.writing import write

TOOLS = {"ungarble": ungarble.repair, "ftfy": ftfy.fix_encoding}
EACH = 1000
WESTERN, DOS = ("cp1252",), ("cp1252", "cp437")
FOR_UTF8 = (
    "cp1252", "latin-1", "cp1250", "cp1251", "mac_roman", "cp437", "koi8_r", "cp866", "gbk",
    "cp932", "cp950",
)  # fmt: skip
# encoding: (languages, what it is read as)
LEGACY = {
    "gbk": ("zh", DOS),
    "cp950": ("zh-Hant", DOS),
    "cp932": ("ja", (*DOS, "gbk")),
    "cp949": ("ko", DOS),
    "cp1251": ("ru uk bg be mk sr", ("cp1252", "koi8_r")),
    "koi8_r": ("ru", ("cp1252", "cp1251")),
    "cp866": ("ru", ("cp1251",)),
    "cp1253": ("el", ("cp1252", "cp1251")),
    "cp1255": ("he", ("cp1252", "cp1251")),
    "cp1256": ("ar fa", WESTERN),
    "cp874": ("th", WESTERN),
    "cp1250": ("cs hr hu pl ro sk sl", WESTERN),
    "cp1254": ("tr", WESTERN),
    "cp1257": ("lt lv", WESTERN),
    "cp1252": ("de fr es sv", ("latin-1", "cp1251", "cp437")),
    "cp850": ("de fr es", WESTERN),
    "mac_roman": ("da de fr", WESTERN),
}
NOTATIONS = {"json": json.loads, "html": html.unescape, "percent": unquote}
C1 = range(0x80, 0xA0)
DAMAGES = {
    "undefined bytes dropped": lambda text: text.translate(dict.fromkeys(C1)),
    "undefined bytes as ?": lambda text: text.translate(dict.fromkeys(C1, "?")),
    "lower-cased": str.lower,
    "quotes straightened": lambda text: text.translate(str.maketrans("‘’“”", "''\"\"")),
    "NFKC": lambda text: unicodedata.normalize("NFKC", text),
    "first byte dropped": lambda text: text.replace("â€", "€"),
    "accents stripped": lambda text: text.translate(str.maketrans("ÃÂâ", "AAa")),
}
NOISES = {
    "random Latin-1": [*map(chr, range(0x20, 0x100))],
    "random high bytes": [*map(chr, range(0xA0, 0x100))],
    "damaged UTF-8": "ÃÃâé?? €",
    "random ideographs": [*map(chr, range(0x4E00, 0x9FA6))],
    "random Cyrillic": [*map(chr, range(0x410, 0x450))],
}
BLOCKS = (
    (0x100, 0x180), (0x370, 0x400), (0x400, 0x500), (0x530, 0x590), (0x5D0, 0x5EB), (0x600, 0x700),
    (0x900, 0x980), (0xE00, 0xE80), (0x1200, 0x1380), (0x13A0, 0x1400), (0x2190, 0x2200),
    (0x2200, 0x2300), (0x2460, 0x2500), (0x2500, 0x2580), (0x3040, 0x3100), (0x3100, 0x3130),
    (0x3131, 0x3164), (0x4E00, 0xA000), (0xAC00, 0xD7A4), (0xFF00, 0xFFF0),
)  # fmt: skip
WHOLE = {
    "ru": "cp1251", "el": "cp1253", "hu": "cp1250", "cs": "cp1250", "tr": "cp1254", "lt": "cp1257",
    "zh_CN": "gbk", "ja": "cp932", "ko": "cp949", "fr": "utf-8", "vi": "utf-8",
}  # fmt: skip
TRULY_GARBLED = re.compile("[ÃÂ][\xa0-\xbf]|â€|[\x80-\x9f]")
VERBOSE = "-v" in sys.argv
FOLDERS = [Path(word) for word in sys.argv[1:] if "/" in word] or [Path("/usr/share/locale")]


def garbled_news(lines):
    """{chain: [(mojibake, text)]}"""
    everything = [line for language in sorted(lines) for line in lines[language]]
    pools = {("utf-8", read_as): everything for read_as in FOR_UTF8}
    for actual, (languages, wrong) in LEGACY.items():
        pool = [line for language in languages.split() for line in lines[language]]
        pool = [write(line, actual).decode(actual) for line in pool]
        pools |= {(actual, read_as): pool for read_as in wrong}
    cases = {}
    for chain, pool in pools.items():
        drawn = random.Random(str(chain)).sample(pool, min(len(pool), 4 * EACH))
        cases[chain] = [(each, text) for text in drawn for _, each in garblings(text, [chain])][
            :EACH
        ]
    return cases


def print_row(*cells):
    print(f"| {' | '.join(cells)} |")


def table(*titles):
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def row(title, count, cell):
    print(f"| {title} | {count:,} | {' | '.join(map(cell, TOOLS.values()))} |")


def heading(title):
    print(f"\n| {title} | Cases | {' | '.join(TOOLS)} |\n|---|---|---|---|")


def restored(title, pairs):
    def cell(tool):
        return f"{sum(tool(garbled) == text for garbled, text in pairs) / len(pairs):.1%}"

    row(title, len(pairs), cell)


def changed(title, texts):
    row(title, len(texts), lambda tool: str(sum(tool(text) != text for text in texts)))
    if VERBOSE:
        print([(text, got) for text in texts if (got := ungarble.repair(text)) != text])


def timed(title, texts):
    row(title, len(texts), lambda tool: f"{microseconds(tool, texts):,.1f}")


def shared_cases(name):
    rows = (DATA / name).read_text("utf-8").split("\n")
    return [json.loads(line) for line in rows if line]


def restoring(lines):
    heading("Restored")
    shared = [(each["garbled"], each["text"]) for each in shared_cases("mojibake.jsonl")]
    restored("mojibake.jsonl", [pair for pair in shared if pair[0] != pair[1]])
    hard = [each for each in shared_cases("hard-mojibake.jsonl") if each["garbled"] != each["text"]]

    def cell(tool):
        reads = [NOTATIONS.get(each.get("notation"), str) for each in hard]
        pairs = zip(reads, hard, strict=True)
        share = fmean(read(tool(each["garbled"])) == read(each["text"]) for read, each in pairs)
        return f"{share:.1%}"

    row("hard-mojibake.jsonl", len(hard), cell)
    for (actual, read_as), pairs in garbled_news(lines).items():
        restored(f"sentences, {actual} read as {read_as}", pairs)
    for name, pairs in damaged_news(lines).items():
        restored(f"sentences, {name}", pairs)
    noticed = fmean(ungarble.diagnose(each["garbled"]).garbled for each in hard)
    print(f"\nDiagnosed as garbled: {noticed:.1%} of the hard cases")


def damaged_news(lines):
    """{damage: [(mojibake, text)]}, in Western languages."""
    pool = [
        line for language in ("de", "nl", "es", "fr", "it", "pt", "sv") for line in lines[language]
    ]
    cases = {}
    for name, damage in DAMAGES.items():
        whole = [(misread(text, "utf-8", "cp1252"), text) for text in pool]
        if name == "lower-cased":
            whole = [(misread(text.lower(), "utf-8", "cp1252"), text.lower()) for text in pool]
        pairs = [(damage(garbled), text) for garbled, text in whole if damage(garbled) != garbled]
        pairs = [pair for pair in pairs if not pair[1].isascii()]
        cases[name] = random.Random(name).sample(pairs, min(len(pairs), EACH // 2))
    return cases


def marked_words(lines, languages=None):
    words = (
        word.strip(".,:;!?()")
        for each in languages or lines
        for line in lines[each]
        for word in line.split()
    )
    return sorted({word for word in words if not word.isascii() and len(word) < 25})


def cells(lines, count, languages=None, seed=0):
    """Distinct strings like the names in a table: a word or two, some in capitals."""
    rng, made = random.Random(seed), {}
    pools = [marked_words(lines, [each]) for each in languages or sorted(lines)]
    while len(made) < count:
        words = rng.choices(rng.choice(pools), k=rng.choice((1, 2, 2)))
        made[rng.choice((str.title, str.title, str.upper, str))(" ".join(words))] = None
    return list(made)


def ideograph_pairs(count):
    rng = random.Random(0)
    repertoire = [
        chr(code)
        for code in range(0x4E00, 0x9FA6)
        if chr(code).encode("gb2312", "ignore") or chr(code).encode("big5", "ignore")
    ]
    return ["".join(rng.choices(repertoire, k=2)) for _ in range(count)]


def harming(lines):
    heading("Clean text changed")
    changed("sentences", [line for language in sorted(lines) for line in lines[language]])
    changed("distinct words and names outside ASCII", marked_words(lines))
    changed("pairs of rare ideographs", ideograph_pairs(20_000))


def catalogues(lines):
    """Translations into some 200 languages. A few are truly garbled: read those that -v lists."""
    texts = {}
    for path in sorted(path for folder in FOLDERS for path in folder.rglob("LC_MESSAGES/*.mo")):
        found = (line for message in read_gettext(path) for line in message.split("\n"))
        texts.setdefault(path.parts[-3], {}).update(dict.fromkeys(filterfalse(str.isascii, found)))
    table("Lines of gettext catalogues", "Lines", "Changed", "Of those, not from UTF-8 or controls")
    for title, size in (("each alone", 1), ("in texts of 500", 500)):
        pairs = [
            (old, new)
            for each in map(list, texts.values())
            for at in range(0, len(each), size)
            for old, new in zip(
                each[at : at + size], ungarble.repair_many(each[at : at + size]), strict=True
            )
            if old != new
        ]
        odd = [pair for pair in pairs if not TRULY_GARBLED.search(pair[0])]
        print_row(title, f"{sum(map(len, texts.values())):,}", str(len(pairs)), str(len(odd)))
        if VERBOSE:
            print(odd)


def garbled_column(texts, chain):
    return [(each, text) for text in texts for _, each in garblings(text, [chain])]


def columns(lines):
    table(
        "Clean cells changed, a fifth of the column garbled",
        "Clean cells",
        "Changed",
        "Garbled restored",
    )
    chinese = [
        "".join(name)
        for name in zip(*[filter(str.isalpha, "".join(lines["zh"]))] * 3, strict=False)
    ]
    chinese = list(dict.fromkeys(name for name in chinese if name.encode("ascii", "ignore") == b""))
    sources = {
        ("utf-8", "cp1252"): (cells(lines, 250_000, seed=1), 1_000_000),
        ("cp1251", "cp1252"): (cells(lines, 25_000, ("ru", "uk")), 100_000),
        ("gbk", "cp1252"): (chinese, 4 * len(chinese)),
        ("cp1257", "cp1252"): (cells(lines, 30_000, ("lt", "lv")), 100_000),
    }
    for chain, (texts, count) in sources.items():
        pairs = garbled_column(texts, chain) + [(cell, cell) for cell in cells(lines, count)]
        random.Random(0).shuffle(pairs)
        results = list(zip(ungarble.repair_many(pair[0] for pair in pairs), pairs, strict=True))
        harmed = [(got, text) for got, (given, text) in results if given == text != got]
        share = fmean(got == text for got, (given, text) in results if given != text)
        print(
            f"| {chain[0]} read as {chain[1]} | {count:,} | {len(harmed)} | {share:.1%} |",
            harmed[:25] if VERBOSE else "",
        )
    table("Restored, in columns of 200 that are all garbled", "Cells", "One by one", "Together")
    for chain, (texts, _) in sources.items():
        pairs = garbled_column(texts[:5000], chain)[:4000]
        given, wanted = zip(*pairs, strict=True)
        together = [
            cell
            for at in range(0, len(given), 200)
            for cell in ungarble.repair_many(given[at : at + 200])
        ]
        shares = (
            fmean(map(str.__eq__, got, wanted)) for got in (map(ungarble.repair, given), together)
        )
        print_row(" read as ".join(chain), f"{len(pairs):,}", *(f"{each:.1%}" for each in shares))


def calibration(lines):
    """Of repairs to single words and pairs of words, where confidence matters; half are clean."""
    pairs = [(cell, cell) for cell in cells(lines, 40_000, seed=2)]
    pairs += garbled_column(cells(lines, 20_000, seed=3), ("utf-8", "cp1252"))
    for read_as in FOR_UTF8[2:]:
        pairs += garbled_column(cells(lines, 1000, seed=read_as), ("utf-8", read_as))
    for actual, (languages, wrong) in LEGACY.items():
        texts = cells(lines, 500, languages.split())
        pairs += [pair for read_as in wrong for pair in garbled_column(texts, (actual, read_as))]
    results = [
        (found.confidence, found.text == text)
        for given, text in pairs
        if (found := ungarble.diagnose(given)).chains
    ]
    table("Confidence of a repair", "Repairs", "Mean confidence", "Right")
    for low, high in pairwise((0, 0.8, 0.9, 0.99, 0.999, 1.01)):
        band = [each for each in results if low <= each[0] < high]
        means = (f"{fmean(each):.2%}" for each in zip(*band, strict=True))
        print_row(f"{low} to {min(high, 1)}", f"{len(band):,}", *means)


def timing(lines):
    cases = garbled_news(lines)
    heading("µs a call")
    timed("clean sentences", [line for language in sorted(lines) for line in lines[language]][::10])
    timed("UTF-8 read as windows-1252", [garbled for garbled, _ in cases["utf-8", "cp1252"]])
    for title, is_utf8 in (("UTF-8 read as any page", True), ("legacy read as another", False)):
        chosen = [pairs for chain, pairs in cases.items() if (chain[0] == "utf-8") == is_utf8]
        timed(title, [garbled for pairs in chosen for garbled, _ in pairs[:100]])
    document = "\n".join(garbled for garbled, _ in cases["utf-8", "cp1251"]) + "\n"
    for copies in (1, 10):
        timed(f"a garbled text of {len(document) * copies:,} characters", [document * copies])
    column = cells(lines, 50_000)
    column[::5] = [misread(cell, "utf-8", "cp1252") for cell in column[::5]]
    times = (
        microseconds(ungarble.repair_many, [column]) / len(column),
        microseconds(ftfy.fix_encoding, column),
    )
    print_row(
        "a cell of a column, a fifth garbled", f"{len(column):,}", *(f"{t:.2f}" for t in times)
    )


def fastest(lines):
    """Beside plsfix, which takes one string at a time."""
    table("µs a string", "ungarble", "plsfix", "Times its speed")
    sentences = [line for language in sorted(lines) for line in lines[language]][::10]
    garbled = [each for each, _ in garbled_column(sentences, ("utf-8", "latin-1"))]
    column, nearly_clean = cells(lines, 50_000), cells(lines, 100_000)
    column[::5] = [misread(cell, "utf-8", "cp1252") for cell in column[::5]]
    nearly_clean[::1000] = [misread(cell, "utf-8", "cp1252") for cell in nearly_clean[::1000]]
    jobs = {
        "A column of distinct cells, a fifth garbled": (column, ungarble.repair_many, _fix_all),
        "An Arrow column that is nearly clean": (
            pyarrow.array(nearly_clean),
            ungarble.repair_many,
            lambda array: pyarrow.array(_fix_all(array.to_pylist())),
        ),
        "Clean sentences, one by one": (sentences, _repair_each, _fix_all),
        "Sentences of UTF-8 read as Latin-1": (garbled, _repair_each, _fix_all),
    }
    for title, (given, *tools) in jobs.items():
        ours, theirs = (microseconds(tool, [given]) / len(given) for tool in tools)
        print_row(title, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.2f}")
    names = iter(cells(lines, 60_000, ("ru", "uk")))
    rows = "".join(f"{at},{name},{next(names)},{at % 97}.50\n" for at, name in enumerate(names))
    data = rows.encode("cp1251", "ignore")
    clean, bad = (microseconds(ungarble.repair, [data.decode(c)]) for c in ("cp1251", "latin-1"))
    print(f"\nA table in cp1251 read as Latin-1 takes {bad / clean:.1f} times as long as clean")


def _fix_all(texts):
    return list(map(plsfix.fix_text, texts))


def _repair_each(texts):
    return list(map(ungarble.repair, texts))


def memory(lines):
    """The peak is that of the process, so this part comes first."""
    words, chunks = cells(lines, 50_000), []
    words[::5] = [misread(cell, "utf-8", "cp1252") for cell in words[::5]]
    for chunk in range(100):
        chunks.append(pyarrow.array([f"{word} {chunk}" for word in words]))
    column = pyarrow.chunked_array(chunks)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    repaired = ungarble.repair_many(column)
    more = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1000
    print(f"\n{len(column):,}: {more:.0f} MB more, {repaired.nbytes / 1e6:.0f} MB the result")


def blocks(lines):
    """Random cells from blocks of Unicode, which no language would write."""
    rng, alone, together, count = random.Random(0), {}, {}, 0
    for start, end in BLOCKS:
        letters = [each for each in map(chr, range(start, end)) if each.isprintable()]
        made = ["".join(rng.choices(letters, k=rng.randint(2, 6))) for _ in range(2000)]
        count += len(made)
        columns = (ungarble.repair_many(made[at : at + 50]) for at in range(0, len(made), 50))
        results = map(ungarble.repair, made), [cell for column in columns for cell in column]
        for found, got in zip((alone, together), results, strict=True):
            found[f"{start:04X}"] = sum(map(str.__ne__, made, got))
    table("Random cells changed, in 1,000", "Alone", "In columns of 50")
    print_row(
        f"{count:,}", *(f"{1000 * sum(each.values()) / count:.2f}" for each in (alone, together))
    )
    if VERBOSE:
        print(*({name: n for name, n in each.items() if n} for each in (alone, together)))


def whole_files(lines):
    """Catalogues of short messages, each misread as a whole."""
    table("Lines restored in whole files", "Files", "Lines", "Restored", "Left and not reported")
    for language, actual in WHOLE.items():
        counts = Counter()
        for path in sorted(FOLDERS[0].glob(f"{language}/LC_MESSAGES/*.mo")):
            data = "\n".join(read_gettext(path)).encode(actual, "ignore")
            given, wanted = data.decode("latin-1"), data.decode(actual)
            found = ungarble.diagnose(given)
            rows = zip(*(each.split("\n") for each in (given, wanted, found.text)), strict=False)
            results = [(new == text, new == old) for old, text, new in rows if old != text]
            left = sum(is_left for _, is_left in results)
            right = sum(is_right for is_right, _ in results)
            counts.update(files=1, lines=len(results), right=right, silent=left * found.recoverable)
        share = counts["right"] / max(counts["lines"], 1)
        numbers = (str(counts[name]) for name in ("files", "lines"))
        print_row(f"{language}, {actual}", *numbers, f"{share:.2%}", str(counts["silent"]))


def lone_clean(lines):
    """One clean Western sentence or word after 300 garbled sentences."""
    table("A clean line among garbled ones", "Sentences changed, of 100", "Words changed, of 100")
    rng, western = random.Random(0), ("de", "es", "fr", "it", "pt", "sv")
    pools = [line for each in western for line in lines[each]], marked_words(lines, western)
    kinds = [rng.sample([x for x in pool if "\x80" < max(x) <= "\xff"], 100) for pool in pools]
    for language in ("ru", "el", "hu", "cs", "tr", "lt", "fr"):
        data = [line.encode(WHOLE[language], "ignore") for line in lines[language][:300]]
        garbled = [each.decode("latin-1") for each in data]
        counts = (sum(ungarble.repair_many([*garbled, x])[-1] != x for x in each) for each in kinds)
        print_row(f"{language}, {WHOLE[language]}", *map(str, counts))


def threads(lines):
    sentences = [line for language in ("de", "fr", "pl", "ru", "zh") for line in lines[language]]
    clean = "\n".join(sentences * 3)
    table("Long text", "Two threads against one")
    for name, text in (("clean", clean), ("garbled", misread(clean, "utf-8", "cp1252"))):
        times = {1: [], 2: []}
        for count in (1, 2) * 4:
            with ThreadPoolExecutor(count) as pool:
                start = time.perf_counter()
                list(pool.map(ungarble.repair, [text] * 4))
                times[count].append(time.perf_counter() - start)
        print_row(name, f"{min(times[1]) / min(times[2]):.2f}")


def noise(lines):
    rng = random.Random(0)
    usual = [garbled for garbled, _ in garbled_news(lines)["utf-8", "cp1252"]]
    base = microseconds(ungarble.repair, usual) / fmean(map(len, usual))
    table("Time a character, beside ordinary mojibake", "Each line alone", "As one text")
    for name, characters in NOISES.items():
        for length in (8, 20, 200):
            made = ["".join(rng.choices(characters, k=length)) for _ in range(20_000 // length)]
            times = (
                microseconds(ungarble.repair, made, 2) / length,
                microseconds(ungarble.repair, ["\n".join(made)], 2) / 20_000,
            )
            print(f"| lines of {length}, {name} | {times[0] / base:.1f} | {times[1] / base:.1f} |")


PARTS = {
    part.__name__: part
    for part in (
        memory,
        restoring,
        harming,
        blocks,
        catalogues,
        whole_files,
        lone_clean,
        columns,
        calibration,
        timing,
        fastest,
        threads,
        noise,
    )
}

if __name__ == "__main__":
    for name in [word for word in sys.argv[1:] if word != "-v" and "/" not in word] or PARTS:
        PARTS[name](news())
