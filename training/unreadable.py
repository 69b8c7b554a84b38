"""Fits the network that tells text from a broken font map from all else that reads badly.

hidden   for each unit, a weight for each input of `unreadable.features`, and a bias
output   a weight for each unit, and a bias. Above 0, the text is unreadable
"""

import base64
import re
import textwrap
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits, punctuation
from urllib.parse import quote

import numpy as np

from training import font_maps
from training.network import BATCH, Floats, Layer, schedule
from training.sources.cleaning import clean_sentences
from training.sources.download import regular_files
from training.sources.languages import LANGUAGES, tag_of_locale
from training.sources.readers import read_mediawiki, utf8_or_nothing
from ungarble.mojibake.unreadable import PAIRS, features

SAMPLES, BROKEN_SHARE = 200_000, 0.22
LEAST_CHANGED = 0.45  # of the characters, for a font map to count as broken
HIDDEN, EPOCHS, RATE, DECAY = 32, 24, 0.01, 0.03
LEAST_LOG_ODDS = 0.5  # in use, far less text is unreadable than among the samples
MESSAGES = "mediawiki/usr/share/mediawiki/languages/i18n"
# Their files are code, markup, data, maps, dictionaries, pictures and sound.
PACKAGES = (
    "mediawiki", "fpc-source-3.2.2", "gnulib", "unicode-cldr-core", "freeciv-data",
    "wesnoth-1.16-httt", "gcompris-qt-data", "tuxpaint-data", "hunspell-eu", "hunspell-be",
    "rime-data-jyut6ping3",
)  # fmt: skip
FILES_A_FORMAT, FILE_SIZE = 300, 60_000
SIZES = (30, 45, 60, 80, 100, 130, 160, 200, 250, 300, 400, 550)
# Where the letters begin of some scripts that no model knows.
RARE_SCRIPTS = (0x710, 0x780, 0x7CA, 0xF40, 0x13A0, 0x1401, 0x1820, 0x2C30, 0x2D30, 0xA4D0, 0x10428)
ALPHABETS = (
    digits, digits + "abcdef", digits + "ABCDEF", ascii_uppercase + digits, ascii_letters + digits,
    ascii_lowercase + digits, ascii_letters + digits + punctuation, "ACGT", "acgt",
    "AAACDDEEFGGHIIKKLLLMNPQRRSSTTVVWY",
)  # fmt: skip
CODE_PAGES = (
    "cp1251", "cp1251", "koi8_r", "cp866", "iso8859_5", "cp1253", "cp1255", "cp1256", "cp874",
    "cp1250", "mac_roman", "gbk", "cp932", "cp949", "cp950",
)  # fmt: skip
# uuencode and BinHex write six bits with signs and capitals.
_SIX_BITS = bytes.maketrans(
    f"{ascii_uppercase}{ascii_lowercase}{digits}+/".encode(), bytes(range(0x21, 0x61))
)


class Material:
    """The text to draw from, and each way to draw a readable sample."""

    def __init__(self, folder: Path) -> None:
        def lines(name: str) -> list[str]:
            return (folder / f"{name}.txt").read_text("utf-8").split("\n")[:-1]

        self.rng = Random(0)
        self.known = [lines(language) for language in LANGUAGES]
        self.known += [lines("en")] * 30 + [lines(each) for each in ("ru", "el", "zh")] * 3
        self.unknown = list(_unknown_languages(folder.parent / "packages" / MESSAGES))
        self.names = [line.split("\t")[1] for line in lines("names")]
        self.filler = [lines(f"ascii-{kind}") for kind in ("code", "markup", "config")]
        self.formats = list(_formats(self.rng, folder.parent / "packages"))
        self.readable: dict[Callable[[int], str], float] = {
            self.prose: 8, self.foreign: 8, self.file: 8, self.code: 4, self.minified: 2,
            self.table: 4, self.numbers: 1.5, self.tokens: 2, self.mixture: 3, self.encoded: 1,
            self.mojibake: 3, self.rare_script: 0.3, self.chart: 0.3, self.abbreviations: 1.5,
            self.telegram: 1, self.transliteration: 1,
        }  # fmt: skip

    def draw(self, is_broken: bool) -> str:
        """What is broken is longer, so that a short text needs more evidence."""
        size = round(max(self.rng.choices(SIZES, k=1 + is_broken)) * self.rng.uniform(0.85, 1.15))
        [make] = self.rng.choices(list(self.readable), list(self.readable.values()))
        return self.broken(size) if is_broken else make(size)

    def broken(self, size: int) -> str:
        rng, text = self.rng, self.prose(size)
        if rng.random() < 0.03:
            return font_maps.in_glyph_numbers(self.table(size))
        [make] = rng.choices(list(font_maps.FONT_MAPS), list(font_maps.FONT_MAPS.values()))
        font_map = make(rng, text)
        if sum(font_map.get(each, each) != each for each in text) < LEAST_CHANGED * len(text):
            return ""
        extract = font_maps.in_part if size > 90 and rng.random() < 0.4 else font_maps.extracted
        return extract(rng, text, font_map)

    def _paragraph(self, lines: list[str], size: int) -> str:
        rng, parts, joint = self.rng, list[str](), self.rng.choice((*"    \n", "\n\n"))
        while sum(map(len, parts)) < size:
            parts.append(max(rng.choices(lines, k=rng.choice((1, 4))), key=len))
        text = joint.join(parts)[:size]
        text = text.upper() if rng.random() < 0.04 else text
        return textwrap.fill(text, rng.randint(30, 100)) if rng.random() < 0.1 else text

    def prose(self, size: int) -> str:
        return self._paragraph(self.rng.choice(self.known), size)

    def foreign(self, size: int) -> str:
        return self._paragraph(self.rng.choice(self.unknown), size)

    def rare_script(self, size: int) -> str:
        first, text = self.rng.choice(RARE_SCRIPTS), self.prose(size).lower()
        return "".join(chr(first + ord(each) % 32) if each.isalpha() else each for each in text)

    def file(self, size: int) -> str:
        text = self.rng.choice(self.rng.choice(self.formats))
        start = self.rng.randint(0, max(len(text) - size, 0))
        return text[start : start + size]

    def code(self, size: int) -> str:
        lines = self.rng.choice(self.filler)
        start = self.rng.randrange(len(lines))
        return self.rng.choice(("\n", "\r\n", " ")).join(lines[start : start + 30])[:size]

    def minified(self, size: int) -> str:
        """With short names, or with words in any case."""
        rng, text = self.rng, self.rng.choice((self.code, self.file))(2 * size)
        alphabet = rng.choice((ascii_letters, ascii_letters + digits * 2))
        rename = rng.choice((
            lambda word: "".join(rng.choices(alphabet, k=rng.randint(1, 2))),
            lambda word: rng.choice((word, word.upper(), word.title())),
            lambda word: re.sub("(?<=.)[aeiou]", "", word),
        ))  # fmt: skip
        names = {word: rename(word) for word in re.findall("[a-zA-Z_]+", text)}
        text = re.sub("[a-zA-Z_]+", lambda found: names[found[0]], text)
        return re.sub(r"\s*(\W)\s*", r"\1", text)[:size] if rng.random() < 0.6 else text[:size]

    def _number(self) -> Callable[[], str]:
        rng = self.rng
        form = rng.choice(
            ("{:.0f}", "{:.1f}", "{:.2f}", "{:,.2f}", "{:.3e}", "{:.0f}%", "{:.0f}/01")
        )
        form = rng.choice(("{}", "{}", "{}", '"{}"', "({})", "<{}>", "${}")).format(form)
        mean, spread = rng.choice((0, 0, 100, 2000)), 10 ** rng.uniform(0, 4)
        return lambda: form.format(rng.gauss(mean, spread))

    def numbers(self, size: int) -> str:
        return self._rows([self._number() for _ in range(self.rng.randint(1, 6))], size)

    def _column(self) -> Callable[[], str]:
        rng, size = self.rng, self.rng.choice((1, 2, 3, 4, 6, 8, 12, 22, 32, 40, 64))
        alphabet, lines = rng.choice(ALPHABETS), rng.choice(self.known + self.unknown)
        case, cut = rng.choice((str, str, str.upper, str.lower, str.title)), rng.randint(2, 14)
        return rng.choice((
            lambda: "".join(rng.choices(alphabet, k=size)),
            lambda: "".join(rng.choices(alphabet, k=size)),
            lambda: str(uuid.UUID(int=rng.getrandbits(128))),
            self._number(),
            lambda: f"{rng.randint(1900, 2030)}-{rng.randint(1, 12):02}-{rng.randint(1, 31):02}",
            lambda: case(rng.choice(self.names)),
            lambda: case(rng.choice(lines)[: 3 * cut]),
            lambda: case(rng.choice(rng.choice(lines).split())[:cut]),
        ))  # fmt: skip

    def _rows(self, columns: list[Callable[[], str]], size: int) -> str:
        joint = self.rng.choice((",", ";", "\t", "|", " ", " | ", '","', ", ", "/", "_", ":"))
        end, text = self.rng.choice(("\n", "\n", "\r\n", " ", joint)), ""
        while len(text) < size:
            text += joint.join(cell() for cell in columns) + end
        return text[:size]

    def table(self, size: int) -> str:
        return self._rows([self._column() for _ in range(self.rng.randint(2, 7))], size)

    def tokens(self, size: int) -> str:
        return self._rows([self._column()], size)

    def _abbreviation(self, lines: list[str]) -> str:
        """Initials, or a word without its end or its vowels."""
        rng = self.rng
        words = re.findall(r"[^\W\d_]+", " ".join(rng.choices(lines, k=2))) or ["x"]
        word = max(rng.choices(words, k=3), key=len)
        initials = "".join(each[0] for each in words)
        short = rng.choice((initials, word, re.sub("(?<=.)[aeiou]", "", word)))
        return short[: rng.choice((1, 2, 2, 3, 3, 3, 3, 4, 4, 4, 5, 6))].upper()

    def abbreviations(self, size: int) -> str:
        """Codes of many lengths, as words have: tickers, genes, protocols, parts."""
        rng, lines = self.rng, self.rng.choice(self.known)
        numbered, dotted = rng.choice((0, 0, 0.1, 0.6)), rng.choice((0, 0, 0.05, 0.5))
        joint = rng.choice((" ", " ", " ", ", ", ", ", ",", ";", "; ", "\n", "\t", " | ", "/"))
        codes = []
        while len(joint.join(codes)) < size:
            code = self._abbreviation(lines)
            if rng.random() < numbered:
                code += f"{rng.randint(1, rng.choice((4, 99)))}{rng.choice(('', '', *'ABCL'))}"
            if rng.random() < dotted:
                code += rng.choice(".-:") + self._abbreviation(lines)[:2]
            codes.append(code)
        return joint.join(sorted(codes) if rng.random() < 0.2 else codes)[:size]

    def telegram(self, size: int) -> str:
        """Groups of capitals and digits, as in reports of weather, flights and ships."""
        rng, lines = self.rng, self.rng.choice(self.known)
        shapes = (
            "A",
            "A",
            "A",
            "A",
            "A0",
            "A0",
            "0A",
            "0A",
            "0",
            "0/0",
            "0A0",
            "0A0A",
            "-A",
            "A/0",
        )

        def group(shape: str) -> str:
            parts = {"A": lambda: self._abbreviation(lines), "0": lambda: "#" * rng.randint(2, 5)}
            return "".join(parts[each]() if each in parts else each for each in shape)

        groups = [group(shape) for shape in rng.choices(shapes, k=rng.randint(12, 60))]
        text = ""
        while len(text) < size:
            text += " ".join(rng.sample(groups, rng.randint(6, 12))) + rng.choice(" \n")
        return re.sub("#", lambda _: rng.choice("000112" + digits), text[:size])

    def transliteration(self, size: int) -> str:
        """Some spellings have capitals, apostrophes and digraphs as letters of their own."""
        rng = self.rng
        text = min((self.foreign(size) for _ in range(3)), key=lambda x: len(x.encode())).lower()
        spelling = {each: each.upper() for each in rng.sample(ascii_lowercase, rng.randint(3, 8))}
        for each in rng.sample("bcdfgklmnprstvz", rng.randint(1, 4)):
            spelling[each] = rng.choice(("'", "'", "q", "Q", "j", f"{each}h", f"{each}'"))
        return text.translate(str.maketrans(spelling))[:size]

    def mixture(self, size: int) -> str:
        makers = (self.prose, self.foreign, self.code, self.tokens, self.encoded, self.file)
        parts = self.rng.choices(makers, k=self.rng.randint(2, 4))
        return self.rng.choice(" \n").join(make(max(size // len(parts), 10)) for make in parts)

    def encoded(self, size: int) -> str:
        rng = self.rng
        plain = rng.choice((self.prose, self.file))(size).encode("latin-1", "replace")
        data = rng.choice((rng.randbytes(size), plain, plain))
        encode = rng.choice((
            base64.b64encode, base64.encodebytes, base64.urlsafe_b64encode, base64.b32encode,
            base64.a85encode, base64.b85encode, lambda data: quote(data).encode(),
            lambda data: repr(data).encode(), lambda data: data.hex(" ").encode(),
            lambda data: base64.b64encode(data).translate(_SIX_BITS),
        ))  # fmt: skip
        return encode(data).decode()[:size]

    def mojibake(self, size: int) -> str:
        """One code page read as another is an exchange of letters too, but one to be undone."""
        rng, text = self.rng, self.rng.choice((self.prose, self.prose, self.foreign))(size)
        actual = min(rng.sample(CODE_PAGES, 8), key=lambda x: text.encode(x, "replace").count(b"?"))
        actual = rng.choice((actual,) * 8 + ("utf-8",) * 3 + ("utf-16-le",))
        read_as = rng.choice(("cp1252", "latin-1", "latin-1", "cp437", rng.choice(CODE_PAGES)))
        return text.encode(actual, "ignore").decode(read_as, "replace")[:size]

    def chart(self, size: int) -> str:
        first = self.rng.choice((0, 0x20, 0xA0, 0xE000, self.rng.randrange(0x3000)))
        codes = sorted(
            self.rng.sample(range(first, first + self.rng.randint(size, 2 * size)), size)
        )
        return self.rng.choice(("", "", " ", ", ", "\n")).join(map(chr, codes))[:size]


def _unknown_languages(messages: Path) -> Iterator[list[str]]:
    for path in sorted(messages.glob("*.json")):
        if not tag_of_locale(path.stem):
            lines = [line for each in read_mediawiki(path) for line in clean_sentences(each)]
            if len(lines) > 100:
                yield lines


def _formats(rng: Random, packages: Path) -> Iterator[list[str]]:
    """For each suffix, the starts of some files. What is not UTF-8 is binary, shown as text."""
    paths = defaultdict(list)
    for name in PACKAGES:
        for path in regular_files(packages / name, "usr/**/*.*"):
            paths[path.suffix].append(path)
    for found in paths.values():
        chosen = (each.read_bytes() for each in rng.sample(found, min(len(found), FILES_A_FORMAT)))
        texts = [
            (utf8_or_nothing(data) or data.decode("latin-1") * (b"\0" in data))[:FILE_SIZE]
            for data in chosen
        ]
        if texts := [text for text in texts if text]:
            yield from [texts] * round(len(texts) ** 0.5)


def samples(material: Material) -> tuple[Floats, Floats]:
    """The inputs of those that the network would be asked about, and 1 for each that is broken."""
    rows, labels = list[bytes](), list[bool]()
    while len(rows) < SAMPLES:
        is_broken = material.rng.random() < BROKEN_SHARE
        if found := features(material.draw(is_broken)):
            rows.append(found)
            labels.append(is_broken)
    inputs = np.frombuffer(b"".join(rows), np.float32).reshape(len(rows), -1)
    return inputs, np.array(labels, np.float32)


def fit(inputs: Floats, labels: Floats) -> dict[str, bytes]:
    rng = np.random.default_rng(0)
    mean, scale = inputs.mean(0), inputs.std(0)
    scale[:PAIRS] = 0.2  # or a pair that is seldom seen would count for most
    inputs = (inputs - mean) / scale
    hidden, output = Layer(rng, inputs.shape[1], HIDDEN), Layer(rng, HIDDEN, 1)
    for share in schedule(EPOCHS * len(inputs) // BATCH):
        batch = rng.integers(len(inputs), size=BATCH)
        active = np.maximum(hidden.forward(inputs[batch]), 0)
        chances = 0.5 + 0.5 * np.tanh(output.forward(active) / 2)
        gradients = output.backward(chances - labels[batch, None], RATE * share)
        hidden.backward(gradients * (active > 0), RATE * share)
        hidden.weights[:-1] *= 1 - DECAY * RATE * share
    hidden.weights[:-1] /= scale[:, None]
    hidden.weights[-1] -= mean @ hidden.weights[:-1]
    output.weights[-1] -= LEAST_LOG_ODDS
    layers = {"hidden": hidden, "output": output}
    return {name: layer.weights.T.astype("<f4").tobytes() for name, layer in layers.items()}


def train(folder: Path) -> dict[str, bytes]:
    return fit(*samples(Material(folder)))
