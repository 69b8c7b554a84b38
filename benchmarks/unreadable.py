"""How often `diagnose` flags text from a broken font map, and how often any other text.

python -m benchmarks.unreadable [-v] [FOLDER…]

The text files in the folders are tried too. So are their PDFs, as pypdf reads them with and without
their fonts' maps. -v shows the misses and the false alarms.
"""

import base64
import hashlib
import logging
import sys
import sysconfig
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from random import Random
from string import ascii_letters, ascii_lowercase

import ungarble
from benchmarks.cases import DATA, news
from benchmarks.measuring import microseconds
from training.sources.languages import tag_of_locale
from training.sources.readers import read_gettext

VERBOSE = "-v" in sys.argv
FOLDERS = [Path(word) for word in sys.argv[1:] if word != "-v"]
BROKEN, READABLE = 500, 10_000  # cases of a kind
RNG = Random(0)
LATIN = "af ca cs da de es et eu fi fr ga hr hu is it lt lv nb nl pl pt ro sk sl sq sv tr vi"
SUFFIXES = {
    "Tables": (".csv", ".tsv"),
    "Subtitles": (".srt", ".sub", ".smi", ".ass"),
    "Markup": (".html", ".htm", ".xml", ".svg"),
    "Text files and mail": (".txt", ".md", ".eml", ".log", ".ans"),
}


def mapped(text, old, new):
    return text.translate(dict(zip(map(ord, old), new, strict=False)))


def shuffled(text, characters):
    return mapped(text, characters, RNG.sample(characters, len(characters)))


def shifted(text, by, kept=""):
    return "".join(each if each in kept else chr(abs(ord(each) + by)) for each in text)


def rotated(text):
    by = RNG.randint(1, 25)
    return mapped(text, ascii_lowercase, ascii_lowercase[by:] + ascii_lowercase)


def own_letters(text):
    return shuffled(text, sorted({each for each in text if each.isalpha() and not each.isupper()}))


def with_case(text):
    new = "".join(RNG.sample(ascii_lowercase, 26))
    return mapped(text, ascii_letters, new + new.upper())


def numbered(text, first):
    return mapped(text, dict.fromkeys(text), range(first, first + len(text)))


def in_part(text):
    broken, middle = RNG.choice((rotated, with_case, lambda x: shifted(x, -29))), len(text) // 2
    return RNG.choice(
        (broken(text[:middle]) + text[middle:], text[:middle] + broken(text[middle:]))
    )


PRINTABLE = [chr(code) for code in range(0x20, 0x7F)]
FONT_MAPS = {
    "Shifted, spaces kept": (LATIN, lambda x: shifted(x, RNG.randint(1, 60), " ")),
    "Shifted, spaces too": (LATIN, lambda x: shifted(x, RNG.choice((-31, -29, -1, 1, 3, 29)))),
    "Small letters rotated": (LATIN, rotated),
    "Small letters swapped": (LATIN, lambda x: shuffled(x, ascii_lowercase)),
    "Letters swapped, case kept": (LATIN, with_case),
    "ASCII scrambled, spaces kept": (LATIN, lambda x: shuffled(x, PRINTABLE[1:])),
    "ASCII scrambled, spaces too": (LATIN, lambda x: shuffled(x, PRINTABLE)),
    "Letters swapped, spaces lost": (LATIN, lambda x: with_case(x).replace(" ", "")),
    "Glyphs numbered from 33": (LATIN + " ru el", lambda x: numbered(x, 33)),
    "Glyphs numbered from 1": (LATIN + " ru el", lambda x: numbered(x, 1)),
    "Private use": (LATIN, lambda x: shifted(x, 0xF000, " ")),
    "`(cid:55)`": (LATIN, lambda x: "".join(f"(cid:{ord(each) - 29})" for each in x)),
    "Cyrillic within itself": ("be bg mk ru sr uk", own_letters),
    "Greek within itself": ("el", own_letters),
    "Chinese, Japanese or Korean glyph numbers": (
        "ja ko zh zh-Hant",
        lambda x: mapped(x, dict.fromkeys(x), RNG.sample(range(0x21, 20_000), len(x))),
    ),
    "Half of the text broken": (LATIN, in_part),
}


def is_flagged(text):
    loss = ungarble.diagnose(text).loss
    return loss is not None and loss.kind == "unreadable"


def excerpts(texts, count, sizes=(60, 120, 240, 480)):
    for text in RNG.choices([each for each in texts if each.strip()], k=count):
        size = RNG.choice(sizes)
        start = RNG.randint(0, max(len(text) - size, 0))
        yield text[start : start + size]


def show(texts):
    if VERBOSE:
        print(*(f"    {each[:200]!r}\n" for each in texts[:12]), sep="", end="")


def flagging(lines):
    print("| Flagged, % | 60 characters | 150 | 300 | Changed as a cell |\n|---|--:|--:|--:|--:|")
    for title, (languages, font_map) in FONT_MAPS.items():
        sources = [" ".join(lines[language]) for language in languages.split()]
        shares = []
        for size in (60, 150, 300):
            texts = [font_map(each) for each in excerpts(sources, BROKEN, [size])]
            shares.append(sum(map(is_flagged, texts)) / BROKEN)
        column = [*texts, *lines["fr"][:BROKEN]]
        shares.append(sum(map(str.__ne__, texts, ungarble.repair_many(column))) / BROKEN)
        print(f"| {title} |", " | ".join(f"{100 * each:.1f}" for each in shares), "|")


def digests():
    for _ in range(200):
        data = RNG.randbytes(600)
        yield base64.b64encode(data).decode()
        yield base64.encodebytes(data).decode()
        yield "\n".join(hashlib.sha1(data[at:]).hexdigest() for at in range(20))


def readable(lines):
    kinds = defaultdict(list, {"News": [" ".join(each) for each in lines.values()]})
    for path in sorted(Path("/usr/share/locale").glob("*/LC_MESSAGES/*.mo")):
        is_known = tag_of_locale(path.parts[-3])
        kind = "Catalogues" if is_known else "Catalogues in languages that no model knows"
        kinds[kind].append(RNG.choice(" \n").join(read_gettext(path)))
    kinds["Hashes and Base64"] = list(digests())
    library = Path(sysconfig.get_path("stdlib"))
    modules = set(library.glob("*.py")) - {library / "this.py"}  # which is in ROT13
    for path in sorted([*modules, *(x for y in (DATA / "real", *FOLDERS) for x in y.rglob("*.*"))]):
        if path.is_file() and path.suffix != ".pdf" and b"\0" not in (data := path.read_bytes()):
            kind = next(
                (kind for kind in SUFFIXES if path.suffix in SUFFIXES[kind]), "Code and data"
            )
            with suppress(ValueError):
                kinds[kind].append(ungarble.decode(data[:50_000]))
    return kinds


def false_alarms(lines):
    print(f"\n| Readable text | False alarms in {READABLE:,} | µs to diagnose |\n|---|--:|--:|")
    for title, sources in readable(lines).items():
        texts = list(excerpts(sources, READABLE))
        alarms, spent = list(filter(is_flagged, texts)), microseconds(is_flagged, texts[:300], 3)
        print(f"| {title} | {len(alarms)} | {spent:.0f} |")
        show(alarms)


def pages(path):
    """The text of its first pages, with and then without the maps to Unicode."""
    import pypdf

    for page in pypdf.PdfReader(path).pages[:3]:
        whole = page.extract_text()
        for font in page["/Resources"]["/Font"].values():
            font.get_object().pop("/ToUnicode", None)
        yield whole, page.extract_text()


def documents():
    logging.disable()
    readable, broken = [], []
    for path in sorted(path for folder in FOLDERS for path in folder.rglob("*.pdf")):
        with suppress(Exception):  # pypdf has many ways to refuse a file
            for whole, stripped in pages(path):
                words, left = whole.split(), set(stripped.split())
                if len(words) > 20:
                    readable.append(whole)
                    broken += [stripped] * (2 * sum(map(left.__contains__, words)) < len(words))
    print("\n| Pages of PDFs | Pages | Flagged |\n|---|--:|--:|")
    for title, texts, is_broken in (
        ("As they are", readable, False),
        ("Without maps", broken, True),
    ):
        print(f"| {title} | {len(texts)} | {sum(map(is_flagged, texts))} |")
        show([each for each in texts if is_flagged(each) != is_broken])


if __name__ == "__main__":
    flagging(news())
    false_alarms(news())
    if FOLDERS:
        documents()
