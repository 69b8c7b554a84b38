"""Text in encodings that have no class: the rare ones that we know, and made-up ones.

The network learns from these to say "some other encoding". Made-up tables follow the habits of
real ones: an alphabet in order, letters scattered, or a common code page with a few letters moved.
"""

from collections import Counter
from functools import cache
from itertools import groupby
from random import Random

from training.classes import CLASSES
from training.contexts import filler
from training.phrases import paragraph, salad, sentence, with_sign
from training.texts import Library, Urn
from training.usage import UNICODE_ONLY, UNSPACED, USAGE
from training.writing import PLAIN_SIGNS, write
from ungarble.charsets.decoding import byte_table
from ungarble.charsets.registry import BY_NAME
from ungarble.detection.rare_encodings import RARE_ENCODINGS

# Extensions of a multi-byte encoding are found by what its codec rejects, not by the network.
RARE = Urn(
    ((name, languages.split()), prior**0.5)
    for name, (prior, languages) in RARE_ENCODINGS.items()
    if languages and not name.startswith(("shift_jis", "euc_jis"))
)
RARE_IN_FILES = Urn(
    ((name, languages), RARE_ENCODINGS[name][0] ** 2)
    for name, languages in RARE.items
    if not BY_NAME[name].is_ebcdic and set(languages) <= set(USAGE)
)
WITH_OWN_QUOTES = Urn(
    ((name, languages), 1.0)
    for name, languages in RARE.items
    if BY_NAME[name].is_single_byte and len("“”’—".encode(name, "ignore")) == 4
)
ALPHABETIC = Urn(
    [(language, 1.0) for language in USAGE if language not in {*UNSPACED, "ko", "en"} - {"th"}]
    + [(language, 0.8) for language in UNICODE_ONLY]
    + [("vi", 5.0), ("ru", 4.0), ("el", 3.0), ("ar", 2.0)]
)
HIGH = range(0x80, 0x100)
LEAST_MOVED = 3  # with fewer moved letters in it, a text is its code page's with stray bytes


def passage(rng: Random, library: Library, language: str) -> str:
    text = library.texts[language]
    if rng.random() < 0.2:
        return paragraph(rng, library, text)[:1500]
    kind = rng.choice((sentence, salad))  # words by frequency are less like what a model has seen
    made = rng.choice(" \n").join(kind(rng, library, text) for _ in range(rng.randint(1, 4)))
    return made.upper() if rng.random() < 0.04 else made


def in_rare_encoding(rng: Random, library: Library) -> tuple[bytes, str, str]:
    """Bytes, their language, and their encoding: one with a class, if that reads them alike."""
    name, languages = RARE.draw(rng)
    language = rng.choice(languages)
    text = passage(rng, library, language)
    if BY_NAME[name].is_ebcdic and rng.random() < 0.5:
        text = with_mainframe_signs(rng, library, text, "€".encode(name, "ignore") != b"")
    data = write(text, name, drop_unwritable=True)
    return data, language, class_reading_alike(data, name) or name


def class_reading_alike(data: bytes, name: str) -> str | None:
    present = set(data)
    differences = _differences(name) if BY_NAME[name].is_code_page else ()
    return next((known for known, differing in differences if not present & differing), None)


def with_mainframe_signs(rng: Random, library: Library, text: str, has_euro: bool) -> str:
    """The forms of EBCDIC differ mostly in signs, which programs and prices have."""
    if not has_euro:
        return f"{text[: rng.choice((0, 80, 400))]}\n{filler(rng, library, 'code')}"
    for _ in range(rng.choice((1, 1, 2, 4))):
        text = with_sign(rng, rng.choice(("€#", "# €", "#€", "€ #")), text, library.english)
    return text


@cache
def _differences(name: str) -> list[tuple[str, frozenset[int]]]:
    own = byte_table(BY_NAME[name])
    tables = {
        each.codec: byte_table(BY_NAME[each.codec]) for each in CLASSES if each.kind == "single"
    }
    return [
        (codec, frozenset(byte for byte in range(256) if table[byte] != own[byte]))
        for codec, table in tables.items()
    ]


def in_made_up_table(rng: Random, text: str) -> bytes:
    text = text.translate(PLAIN_SIGNS)
    letters = [char for char in sorted(set(text)) if not char.isascii()][:128]
    if rng.random() < 0.5:
        places = rng.sample(
            HIGH if rng.random() < 0.5 or len(letters) > 96 else HIGH[32:], len(letters)
        )
    else:  # in alphabetical order, with gaps for the letters that this text lacks
        span = min(len(letters) + rng.randint(4, 40), 128)
        start = 0x80 + rng.randint(0, 128 - span)
        places = sorted(rng.sample(range(start, start + span), len(letters)))
    return text.translate(dict(zip(map(ord, letters), places, strict=True))).encode(
        "latin-1", "ignore"
    )


def with_letters_moved(rng: Random, data: bytes) -> bytes:
    """As in a national variant of a code page. Empty if too little would change."""
    counts = Counter(byte for byte in data if byte >= 0x80)
    free = [byte for byte in HIGH if byte not in counts]
    most = min(len(counts), len(free), rng.choice((1, 1, 2, 2, 3, 5, 8, 16)))
    moved = rng.sample(sorted(counts), most)
    if sum(map(counts.__getitem__, moved)) < LEAST_MOVED:
        return b""
    if rng.random() < 0.25:  # they change places among themselves
        free = moved if most > 1 else free
    return data.translate(bytes.maketrans(bytes(moved), bytes(rng.sample(free, most))))


def in_made_up_ebcdic(rng: Random, text: str) -> bytes:
    """ASCII where EBCDIC has it, and the language's own letters in the places that are left."""
    text = text.translate(PLAIN_SIGNS)
    table = {code: chr(code).encode("cp500")[0] for code in range(0x80)}
    free = sorted(set(range(0x41, 0xFF)) - set(table.values()))
    letters = [char for char in sorted(set(text)) if not char.isascii()][: len(free)]
    places = rng.sample(free, len(letters))
    table |= zip(map(ord, letters), sorted(places) if rng.random() < 0.5 else places, strict=True)
    return text.translate(table).encode("latin-1", "ignore") if letters else b""


def in_made_up_pairs(rng: Random, text: str) -> bytes:
    """A two-byte encoding of ideographs or syllables, in an order of its own."""
    factor, offset = rng.randrange(1, 9000, 2), rng.randrange(9000)
    first, rows = rng.choice(((0xB0, 72), (0xA1, 94), (0x81, 100), (0xC4, 58)))
    codes = (divmod((ord(char) * factor + offset) % (rows * 94 - 1), 94) for char in text)
    return b"".join(
        char.encode() if char.isascii() else bytes((first + row, 0xA1 + cell))
        for char, (row, cell) in zip(text, codes, strict=True)
    )


def between_shifts(text: str, codec: str) -> bytes:
    """As mainframes write East Asian text: EBCDIC, with each run of pairs between SO and SI."""
    return b"".join(
        "".join(run).encode("cp500")
        if is_ascii
        else b"\x0e%b\x0f" % "".join(run).encode(codec, "ignore")
        for is_ascii, run in groupby(text, str.isascii)
    )


def noise(rng: Random) -> bytes:
    """Numbers and keys in which no control byte happens to stand."""
    lowest = rng.choice((0x20, 0x20, 0x40, 0x80, rng.randrange(0x60, 0xC0)))
    values = range(lowest, rng.choice((0x100, 0x100, min(lowest + 0x60, 0x100))))
    size = int(24 * 2 ** (rng.random() * 5))
    if rng.random() < 0.3:  # a smooth signal
        place, steps = len(values) // 2, rng.choices(range(-5, 6), k=size)
        return bytes(values[(place := (place + step) % len(values))] for step in steps)
    return bytes(rng.choices(values, k=size))
