"""Test cases for detectors, made from third-party data that is kept beside the checkout.

`news/LANGUAGE.txt` holds sentences (NTREX-128); `real.jsonl` lists the files in `real/`.
"""

import json
import re
import unicodedata
from functools import cache
from pathlib import Path
from random import Random
from typing import NamedTuple

from training.usage import USAGE
from training.writing import write
from ungarble.charsets.registry import BY_NAME

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
# Too rare for a fair share of a small test: they have cases in tests/ instead.
LEAST_SHARE = 4
DOS_AND_MAC = ("cp437", "cp7", "cp85", "cp862", "mac_", "johab")
LEFT_OUT = ("iso8859_8/visual", "euc_tw")  # the peers' answers cannot be judged by CPython
WRONG_LABELS = (None, "iso-8859-1", "utf-8", "gb2312", "windows-1251")
# Vendors map these signs to different code points.
_VENDORS = str.maketrans("〜‖−¢£¬―・•∕⁄¥‾", "～∥－￠￡￢—·‧／／\\~")


class Case(NamedTuple):
    data: bytes
    text: str | None  # None for binary data
    encoding: str
    language: str | None = None
    content_type: str | None = None


def same_text(got, wanted):
    def plain(text):
        return unicodedata.normalize("NFC", text.removeprefix("\ufeff")).translate(_VENDORS)

    return got == wanted or (None not in (got, wanted) and plain(got) == plain(wanted))


@cache
def news():
    return {
        path.stem: [line for line in path.read_text("utf-8").split("\n") if line]
        for path in sorted((DATA / "news").glob("*.txt"))
    }


def three_words(rng, line, language):
    characters = {"zh": 6, "zh-Hant": 6, "ja": 6, "th": 12}.get(language)
    parts, count = (line, characters) if characters else (line.split(), 3)
    chosen = parts[rng.randrange(max(len(parts) - count, 0) + 1) :][:count]
    return chosen if characters else " ".join(chosen)


def short_texts(piece=None, web_only=True, each=200):
    """For each language, texts in its encodings, which are equally likely; none is ASCII."""
    cases = []
    for language, lines in news().items():
        rng = Random(f"benchmark {language}")
        encodings = [
            name
            for name, share in USAGE[language][1].items()
            if share >= LEAST_SHARE and name not in LEFT_OUT
            if not (web_only and name.startswith(DOS_AND_MAC))
        ]
        made = []
        for _ in range(40 * each):
            line, encoding = rng.choice(lines), rng.choice(encodings)
            data = write(piece(rng, line, language) if piece else line, encoding)
            if not data.isascii():
                made.append(Case(data, data.decode(encoding), encoding, language))
            if len(made) == each:
                break
        cases += made
    return cases


def short_utf8(each=1000):
    rng = Random("utf-8")
    texts = (
        (three_words(rng, rng.choice(lines), language), language)
        for language, lines in news().items()
        for _ in range(each)
    )
    return [Case(text.encode(), text, "utf-8", tag) for text, tag in texts if not text.isascii()]


def ten_sentences(rng, line, language):
    return "\n".join([line, *rng.sample(news()[language], 9)])


def truly_labelled(cases):
    return [
        case._replace(content_type=f"text/plain; charset={BY_NAME[case.encoding].label}")
        for case in cases
    ]


def randomly_labelled(cases):
    """Pages whose header and meta are drawn without regard to their encoding. A third are UTF-8."""
    rng, pages = Random("labels"), []
    for case in cases:
        header, meta = rng.choice(WRONG_LABELS), rng.choice(WRONG_LABELS)
        head = f'<meta charset="{meta}">' if meta else ""
        text = f"<!DOCTYPE html><html><head>{head}</head><body><p>{case.text}</p></body></html>"
        encoding = "utf-8" if rng.random() < 1 / 3 else case.encoding
        content_type = f"text/html; charset={header}" if header else "text/html"
        pages.append(Case(text.encode(encoding), text, encoding, case.language, content_type))
    return pages


def real_files():
    """(not UTF-8, UTF-8)."""
    groups = [], []
    for line in filter(None, (DATA / "real.jsonl").read_text("utf-8").split("\n")):
        row = json.loads(line)
        data, encoding = (DATA / "real" / row["file"]).read_bytes(), row["encoding"]
        text = None if encoding == "binary" else data.decode(encoding)
        groups[encoding.startswith("utf-8")].append(Case(data, text, encoding, row.get("language")))
    return groups


def undeclared(case):
    """The same file with the words that introduce a label made unreadable."""
    if case.text is None or case.encoding.startswith("utf"):
        return case
    data = re.sub(rb"(?i)\b(charset|encoding)\b", lambda word: word[0][::-1], case.data)
    return case._replace(data=data, text=data.decode(case.encoding))
