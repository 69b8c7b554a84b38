"""Text outside the common encodings: rare ones that we know, ones that we lack, unusual labels.

Languages without news sentences take theirs from the system's own translations of GTK and GLib,
which no model is trained on.
"""

import subprocess
import sys
from collections import Counter
from functools import cache
from pathlib import Path
from random import Random

import ungarble
from benchmarks.cases import Case, news, same_text
from benchmarks.measuring import microseconds
from training.sources.readers import read_gettext
from training.writing import PLAIN_SIGNS, SUBSTITUTES, write
from ungarble.charsets.registry import BY_NAME
from ungarble.detection.rare_encodings import RARE_ENCODINGS

SURE = 0.9
# iconv's names of encodings that ungarble lacks, with a language that each was made for.
# Its IBM851 is left out: that has Μ and Ν the wrong way round, and else the letters of cp869.
LACKING = {
    "IBM1133": "lo", "TSCII": "ta", "ISIRI-3342": "fa", "CP1131": "be", "KOI8-RU": "be",
    "GOST_19768-74": "ru", "CP770": "lt", "IBM880": "bg", "IBM1112": "lt", "IBM1122": "et",
    "IBM1123": "uk", "IBM1160": "th", "IBM905": "tr", "IBM423": "el", "IBM1124": "uk",
    "IBM1046": "ar", "IBM1129": "vi", "IBM1008": "ar", "CSN_369103": "cs", "ISO-IR-90": "pl",
    "IBM933": "ko", "IBM935": "zh", "IBM939": "ja", "MAC-SAMI": "is", "IBM1167": "be",
    "HP-GREEK8": "el", "HP-TURKISH8": "tr", "DEC-MCS": "fr", "IBM922": "et", "IBM866NAV": "uk",
    "IBM901": "lv", "IBM420": "ar", "IBM1097": "fa", "IBM1164": "vi",
}  # fmt: skip
ENGLISH = (
    "The EU’s budget rose to €{n} million – “too much”, said {w}.",
    "Copyright © 19{d} {w} Ltd. All rights reserved.",
    "Store below {d}°C and keep it dry.",
    "See § {d} of the {w} Act… and its notes.",
    "{w}® and {w}™ are trade marks • prices from £{n}",
    "The error was ±{d} µm in an area of {n} m².",
    "«{w}» — issue № {d}",
    "About ½ of the {n} replies came late.",
)


@cache
def sentences(language):
    if language in news():
        return news()[language]
    files = sorted(Path(f"/usr/share/locale/{language}/LC_MESSAGES").glob("g[tl]*.mo"))
    lines = (" ".join(line.split()) for path in files for line in read_gettext(path))
    return [line for line in lines if len(line) > 50 and not {*"%_<"} & {*line}]


def passages(name, language, count):
    rng, lines = Random(f"{name} {language}"), sentences(language)
    return [" ".join(rng.sample(lines, 4)) for _ in range(count if len(lines) > 20 else 0)]


def in_rare_encodings(each=24):
    """Four sentences. Those that a common encoding reads alike are left in: that is right too."""
    cases = []
    for name, (_, languages) in RARE_ENCODINGS.items():
        for language in languages.split():
            for text in passages(name, language, each // len(languages.split())):
                if data := write(text, name, drop_unwritable=True):
                    cases.append(Case(data, data.decode(name), name, language))
    return cases


def in_lacking_encodings(each=12):
    cases = []
    for name, language in LACKING.items():
        for text in passages(name, language, each):
            text = text.translate(PLAIN_SIGNS).translate(
                SUBSTITUTES["cp1258"] if language == "vi" else {}
            )
            data = _iconv(text.encode(), "utf-8", name)
            if len(data) > len(text) / 2 and not data.isascii():
                cases.append(Case(data, _iconv(data, name, "utf-8").decode(), name, language))
    return cases


def _iconv(data, source, target):
    command = ["iconv", "-c", "-f", source, "-t", target]
    return subprocess.run(command, input=data, capture_output=True, check=False).stdout


def truly_labelled(each=16):
    """English with signs in every legacy encoding, and a sentence in each rare one."""
    rng, texts = Random("labels"), []
    for charset in BY_NAME.values():
        for _ in range(each if charset.is_legacy and not charset.composes else 0):
            line = rng.choice(ENGLISH).format(
                n=rng.randrange(999),
                d=rng.randrange(10, 99),
                w=rng.choice(("Acme", "Miller", "Northwind")),
            )
            texts.append((line, charset.name))
    for name, (_, languages) in RARE_ENCODINGS.items():
        if lines := sentences(languages.split()[0]):
            texts += [(rng.choice(lines), name) for _ in range(each // 2)]
    written = ((write(text, name, drop_unwritable=True), name) for text, name in texts)
    return [
        Case(data, data.decode(name), name, None, f"text/plain; charset={BY_NAME[name].label}")
        for data, name in written
        if not data.isascii()
    ]


def report(title, cases, shows_misses):
    wrong, sure, doubted = Counter(), Counter(), Counter()
    for case in cases:
        found = ungarble.detect(case.data, content_type=case.content_type)
        text = found.encoding and ungarble.decode(case.data, content_type=case.content_type)
        is_sure = found.confidence >= SURE and text is not None
        if same_text(text, case.text):
            doubted[case.encoding] += not is_sure
        else:
            wrong[case.encoding, found.encoding] += 1
            sure[case.encoding, found.encoding] += is_sure
    time = microseconds(
        lambda case: ungarble.detect(case.data, content_type=case.content_type), cases, 1
    )
    right, surely, doubtful = (
        100 * each / len(cases)
        for each in (len(cases) - wrong.total(), sure.total(), doubted.total())
    )
    print(
        f"| {title} | {len(cases):,} | {right:.1f} | {surely:.1f} | {doubtful:.1f} | {time:.0f} |"
    )
    for name, counts in (
        (("wrong", wrong), ("sure", sure), ("doubted", doubted)) if shows_misses else ()
    ):
        print(f"    {name}:", *(f"{key}:{count}" for key, count in (+counts).most_common(16)))


if __name__ == "__main__":
    print("| | Cases | Right, % | Sure and wrong, % | Right but doubted, % | µs |")
    print("|---|--:|--:|--:|--:|--:|")
    for title, make in (
        ("Four sentences in a rare encoding", in_rare_encodings),
        ("Four sentences in an encoding that we lack", in_lacking_encodings),
        ("A true label on unusual text", truly_labelled),
    ):
        report(title, make(), "--misses" in sys.argv)
