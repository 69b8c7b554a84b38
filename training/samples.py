"""Labelled samples for the encoding head, made from the text at random."""

import struct
import zlib
from collections.abc import Callable
from functools import cache
from random import Random
from typing import NamedTuple

from training import authors, contexts, documents, other_encodings, sparse
from training.classes import CLASSES, INDEX, OFTEN_CUT, OTHERS
from training.phrases import few_words, initials, named, phrase, rare_letter, signed, with_sign
from training.texts import Library, Urn
from training.twins import EBCDIC, telling_text
from training.usage import (
    DOS_IN_FILES,
    ENGLISH_FILES,
    LANGUAGE_INDEX,
    NO_LANGUAGE,
    UNICODE_ONLY,
    USAGE,
)
from training.writing import HALF_WIDTH_KANA, write
from ungarble.charsets.registry import BY_NAME
from ungarble.kernel.scans import FEW_UTF8, NOT_UTF8, UNUSUAL, survey

LEGACY_LANGUAGES = Urn((language, weight) for language, (weight, _) in USAGE.items())
ENCODINGS = {language: Urn(shares.items()) for language, (_, shares) in USAGE.items()}
ALL_LANGUAGES = Urn(
    [*((language, weight) for language, (weight, _) in USAGE.items())]
    + [(language, 0.25) for language in UNICODE_ONLY]
)
# Alphabets in UTF-16 are recognised by their structure; these are left to the model.
WIDE_LANGUAGES = ("zh", "zh", "zh-Hant", "ja", "ja", "ko")
FILE_LANGUAGES = Urn(
    (
        language,
        weight
        * {"en": 4.5, "ru": 2, "zh": 2, "ja": 1.5, "ko": 1.5, "zh-Hant": 1.5}.get(language, 1),
    )
    for language, (weight, _) in USAGE.items()
)
FILE_ENCODINGS = {
    language: Urn(
        (name, share * (DOS_IN_FILES if "DOS" in BY_NAME[name].title else 1))
        for name, share in shares.items()
        if name in BY_NAME and name not in EBCDIC
    )
    for language, (_, shares) in USAGE.items()
} | {"en": Urn(ENGLISH_FILES.items())}
LEGACY_CODECS = [
    each.name
    for each in CLASSES
    if not each.variant and each.kind != "binary" and BY_NAME[each.codec].is_legacy
]
# The shares of LF, CR and CR LF. Any text may have been saved with any, so they are kept mild.
LINE_ENDS = {
    system: Urn(zip((b"\n", b"\r", b"\r\n"), shares, strict=True))
    for system, shares in {
        "Mac": (50, 42, 8),
        "DOS": (33, 1, 66),
        "": (54, 2, 44),
        "other": (46, 6, 48),
    }.items()
}
# Stretches of Unicode that UTF-8 text holds a little of, with weights.
SYMBOL_RANGES = Urn({
    (0x1F300, 0x1FAFF): 20, (0x2600, 0x27BF): 14, (0x2010, 0x206F): 10, (0x2190, 0x22FF): 12,
    (0x2500, 0x25FF): 8, (0x20A0, 0x218F): 6, (0xA0, 0xFF): 12, (0x100, 0x17F): 4,
    (0x391, 0x3C9): 6, (0x250, 0x2DD): 1.5, (0x300, 0x30C): 1, (0xFFFD, 0xFFFD): 3,
    (0xFE0F, 0xFE0F): 1, (0xFEFF, 0xFEFF): 1, (0xE000, 0xF8FF): 1.5, (0x800, 0xD7FF): 6,
    (0xFB00, 0xFFEE): 3, (0x1D400, 0x1D7FF): 1, (0x20000, 0x2A6DF): 0.5, (0x180, 0x7FF): 0.5,
    (0x80, 0x9F): 0.5,
}.items())  # fmt: skip
STRAYS = b"\x80\x81\x85\x8d\x8f\x90\x92\x96\x98\x9d\xa0\xfe\xff"  # pasted in, or left by faults
ANY_IN_GB18030 = 0.0005  # it holds every language
ATTEMPTS = 30


class Sample(NamedTuple):
    data: bytes
    label: int
    language: int
    rare: str | None = None  # the encoding, where it is known but has no class


def _placed(rng: Random, library: Library, language: str, text: str) -> str:
    places = contexts.ENGLISH_SETTINGS if language == "en" else contexts.SETTINGS
    return places.draw(rng)(rng, library, text)


def _legacy_text(rng: Random, library: Library, language: str, name: str) -> bytes:
    codec = name.partition("/")[0]
    text = phrase(rng, library, language)
    if name.endswith("/visual") or (codec == "cp862" and rng.random() < 0.4):
        text = "\n".join(line[::-1] for line in text.split("\n"))
    elif language == "ja" and rng.random() < (0.1 if codec == "cp932" else 0.005):
        text = _half_width(rng, library)
    elif codec in EBCDIC and language == "en":  # in which even plain English is not ASCII
        text = library.plain_english.draw(rng)
        if rng.random() < 0.15:
            text = other_encodings.with_mainframe_signs(rng, library, text, has_euro=False)
    elif codec == "gb18030" and rng.random() < 0.02:
        text += _symbols(rng) + phrase(rng, library, language)
    elif language == "ja" and rng.random() < 0.02:  # with its kanji as they are
        text = text.translate(HALF_WIDTH_KANA)
    data = write(_placed(rng, library, language, text), codec)
    if codec in EBCDIC and rng.random() < 0.5:
        data = data.replace(b"\x25", rng.choice((b"\x15", b"\x40" * 20)))
    return data


def _half_width(rng: Random, library: Library) -> str:
    """Words and names spelt out in narrow kana, as in bank records."""
    words, count = [], rng.choice((1, 2, 2, 3, 5, 9))
    while len(words) < count:
        word = library.texts["ja"].words.draw(rng).translate(HALF_WIDTH_KANA)
        if len(word) > 1 and all("ｦ" <= char <= "ﾟ" for char in word):
            words.append(word)
    return "".join(word + rng.choice(("", " ", " ", ",")) for word in words)


def legacy(rng: Random, library: Library) -> Sample | None:
    language = LEGACY_LANGUAGES.draw(rng)
    name = ENCODINGS[language].draw(rng) if rng.random() > ANY_IN_GB18030 else "gb18030"
    for _ in range(ATTEMPTS if language != "en" else 3):
        data = _legacy_text(rng, library, language, name)
        if not data.isascii():
            data, name = _damaged(rng, data, name)
            return Sample(data, INDEX[name], LANGUAGE_INDEX[language])
    return None


def legacy_file(rng: Random, library: Library) -> Sample | None:
    language = FILE_LANGUAGES.draw(rng)
    name = FILE_ENCODINGS[language].draw(rng)
    for _ in range(3):
        data = documents.document(rng, library, language, name)
        if not data.isascii():
            data = _with_strays(rng, data) if rng.random() < 0.02 else data
            return Sample(data, INDEX[name], LANGUAGE_INDEX[language])
    return None


def long_prose(rng: Random, library: Library) -> Sample | None:
    """Made as text in other encodings is, so that its length and style tell nothing."""
    language = LEGACY_LANGUAGES.draw(rng)
    name = ENCODINGS[language].draw(rng)
    if language == "en" or name.endswith("/visual"):
        return None
    parts = [other_encodings.passage(rng, library, language)]
    kinds = rng.choices((named, signed, rare_letter, initials), k=rng.choice((0, 0, 1, 2, 5)))
    parts += [kind(rng, library, library.texts[language]) for kind in kinds]
    rng.shuffle(parts)
    data = write(" ".join(parts), name, drop_unwritable=True)
    return Sample(data, INDEX[name], LANGUAGE_INDEX[language])


def cyrillic_twin(rng: Random, library: Library) -> Sample | None:
    """Mac Cyrillic has the small letters of windows-1251: only я and the capitals differ."""
    language = rng.choice(("ru", "ru", "ru", "uk", "bg"))
    words = few_words(rng, library.texts[language].non_ascii_lines.draw(rng), language).split(" ")
    words += library.texts[language].lines.draw(rng).lower().split(" ")[: rng.choice((0, 8, 20))]
    if rng.random() < 0.4:
        words.insert(rng.randint(0, len(words)), "я")
    text = " ".join(words)
    text = _placed(
        rng, library, rng.choice((language, language, "en")), text[:1].upper() + text[1:]
    )
    name = "cp1251" if rng.random() < 0.85 else "mac_cyrillic"
    return Sample(write(text, name), INDEX[name], LANGUAGE_INDEX[language])


def unusual_pair(rng: Random, library: Library) -> Sample | None:
    """Any language in any encoding that can write it, as its label may truly say."""
    language = LEGACY_LANGUAGES.draw(rng)
    text = _placed(rng, library, language, phrase(rng, library, language))
    for name in rng.sample(LEGACY_CODECS, 4):
        if data := write(text, name):
            return Sample(data, INDEX[name], LANGUAGE_INDEX[language])
    return None


def english_with_signs(rng: Random, library: Library) -> Sample | None:
    """People write English on computers that are set up for any other language."""
    name = ENCODINGS[LEGACY_LANGUAGES.draw(rng)].draw(rng) if rng.random() < 0.4 else None
    name = name if name in LEGACY_CODECS else rng.choice(LEGACY_CODECS)
    text = library.plain_english.draw(rng)
    for _ in range(rng.choice((1, 1, 2, 3, 5))):
        text = with_sign(rng, authors.signs_in(name).draw(rng), text, library.english)
    return Sample(write(_placed(rng, library, "en", text), name), INDEX[name], LANGUAGE_INDEX["en"])


def sparse_file(rng: Random, library: Library) -> Sample | None:
    choice, language = rng.random(), "en"
    name = FILE_ENCODINGS["en"].draw(rng) if choice < 0.6 else rng.choice(LEGACY_CODECS)
    if choice < 0.65:
        if not BY_NAME[name].is_single_byte:
            return None
        text = sparse.hosted(rng, library, sparse.any_signs(rng, library, name))
    elif choice < 0.85:
        name = ENCODINGS["da"].draw(rng)
        text = sparse.hosted(rng, library, sparse.quoted_letters(rng, library))
    else:
        name, language, text = "cp932", "ja", sparse.kana_cells(rng, library)
    return Sample(write(text, name), INDEX[name], LANGUAGE_INDEX[language])


def guest_language(rng: Random, library: Library) -> Sample | None:
    """Text in a neighbour's code page, which only a word or two of the neighbour's show."""
    language, host = LEGACY_LANGUAGES.draw(rng), LEGACY_LANGUAGES.draw(rng)
    name = ENCODINGS[host].draw(rng)
    if name not in LEGACY_CODECS or not BY_NAME[name].is_single_byte:
        return None
    words = other_encodings.passage(rng, library, language).split(" ")
    for _ in range(rng.choice((1, 1, 2, 3))):
        word = rng.choice(library.texts[host].by_letter).draw(rng)
        words.insert(rng.randint(0, len(words)), rng.choice((str, str.capitalize))(word))
    text = _placed(rng, library, language, " ".join(words))
    return Sample(write(text, name), INDEX[name], LANGUAGE_INDEX[language])


def _other(data: bytes, language: str, is_ebcdic: bool = False) -> Sample:
    is_dense = 3 * len(data.translate(None, bytes(range(0x80)))) > len(data)
    kind = "ebcdic" if is_ebcdic else "alphabet" if is_dense else "latin"
    return Sample(data, OTHERS[kind], LANGUAGE_INDEX[language])


def rare_encoding(rng: Random, library: Library) -> Sample | None:
    data, language, name = other_encodings.in_rare_encoding(rng, library)
    if name in INDEX:
        return None  # the encoding that reads it alike has samples of its own
    return _other(data, language, BY_NAME[name].is_ebcdic)._replace(rare=name)


def rare_signs(rng: Random, library: Library) -> Sample | None:
    """A title or a sentence whose quotes and dashes are all that shows a rare encoding."""
    name, languages = other_encodings.WITH_OWN_QUOTES.draw(rng)
    language = rng.choice((languages[0], rng.choice(languages)))
    lines = (signed(rng, library, library.texts[language]) for _ in range(rng.choice((1, 2, 3))))
    data = write(" ".join(lines), name)
    if other_encodings.class_reading_alike(data, name):
        return None
    return _other(data, language)._replace(rare=name)


def rare_file(rng: Random, library: Library) -> Sample | None:
    name, languages = other_encodings.RARE_IN_FILES.draw(rng)
    language = rng.choice(languages)
    data = documents.document(rng, library, language, name)
    if other_encodings.class_reading_alike(data, name):
        return None
    return _other(data, language)._replace(rare=name)


def unknown_encoding(rng: Random, library: Library) -> Sample | None:
    choice = rng.random()
    if choice < 0.08:
        return Sample(other_encodings.noise(rng), OTHERS["noise"], NO_LANGUAGE)
    language = rng.choice(WIDE_LANGUAGES) if choice < 0.13 else other_encodings.ALPHABETIC.draw(rng)
    text = other_encodings.passage(rng, library, language)
    if choice < 0.13:
        data = other_encodings.in_made_up_pairs(rng, text)
        if choice < 0.095:
            data = other_encodings.between_shifts(text, "johab" if language == "ko" else "gbk")
        return Sample(data, OTHERS["noise"], LANGUAGE_INDEX[language]) if len(data) > 40 else None
    if choice < 0.23:
        return _other(other_encodings.in_made_up_ebcdic(rng, text), language, is_ebcdic=True)
    if choice < 0.7 and language in ENCODINGS:
        data = write(text, ENCODINGS[language].draw(rng).partition("/")[0])
        data = other_encodings.with_letters_moved(rng, data) if b" " in data else b""
    else:
        data = other_encodings.in_made_up_table(rng, text)
    if len(data.translate(None, bytes(range(0x80)))) < other_encodings.LEAST_MOVED:
        return None
    if rng.random() < 0.15:
        before, after = (contexts.filler(rng, library, "markup").encode() for _ in range(2))
        data = b"%b\n<p>%b</p>\n%b" % (before, data, after)
    return _other(data, language)


def near_twin(rng: Random, library: Library) -> Sample | None:
    text, language, name = telling_text(rng, library)
    return Sample(write(text, name), INDEX[name], LANGUAGE_INDEX[language])


def _damaged(rng: Random, data: bytes, name: str) -> tuple[bytes, str]:
    """Mostly the sample as it is. The longer it is, the likelier it holds a stray byte."""
    choice = rng.random()
    if len(data) > 60 and choice < min(len(data) / 10_000, 0.1):
        data = _with_strays(rng, data)
    elif choice > 0.88 and name in OFTEN_CUT and len(data) > 8:
        start = rng.randrange(len(data) - 6)
        if data[start] >= 0x80 and _splits_character(data, start, name):
            data, name = data[start : len(data) - rng.randrange(2)], f"{name}/cut"
    elif choice > 0.975 and len(data) > 8:
        data = data[: rng.randrange(len(data) // 2, len(data))]
    return data, name


def _with_strays(rng: Random, data: bytes) -> bytes:
    for _ in range(rng.randint(1, 3)):
        place = rng.randrange(len(data))
        place = max(data.find(b" ", place), 0) if rng.random() < 0.7 else place
        stray = rng.choice(STRAYS) if rng.random() < 0.94 else rng.randrange(0x80, 0x100)
        data = data[:place] + bytes([stray]) + data[place:]
    return data


def _splits_character(data: bytes, place: int, codec: str) -> bool:
    return data[:place].decode(codec, "replace").endswith("\ufffd")


def _symbols(rng: Random) -> str:
    lowest, highest = SYMBOL_RANGES.draw(rng)
    return "".join(chr(rng.randint(lowest, highest)) for _ in range(rng.choice((1, 1, 1, 2, 3))))


def utf8(rng: Random, library: Library) -> Sample | None:
    """UTF-8 with so few non-ASCII characters that its validity could be chance."""
    language = ALL_LANGUAGES.draw(rng)
    text = phrase(rng, library, language)
    choice = rng.random()
    if choice < 0.18:
        language, words = "en", library.plain_english.draw(rng).split(" ")
        place = rng.randrange(len(words))
        words[place] = rng.choice(("{1}", "{1}", "{0}{1}", "{1}{0}")).format(
            words[place], _symbols(rng)
        )
        text = " ".join(words) if choice < 0.14 else few_words(rng, " ".join(words), language)
    elif choice < 0.19:  # garbled before it was saved, but UTF-8 all the same
        text = text.encode().decode("cp1252", "ignore")
    if survey(text.encode()) & ~UNUSUAL != FEW_UTF8:
        text = few_words(rng, text, language)
    if survey(text.encode()) & ~UNUSUAL != FEW_UTF8:
        text = rng.choice(text.split(" "))[: rng.randint(1, 9)]
    data = _placed(rng, library, language, text).encode()
    return Sample(data, INDEX["utf-8"], LANGUAGE_INDEX[language])


def utf8_file(rng: Random, library: Library) -> Sample | None:
    """A file with one or two characters outside ASCII. Nearly all such files are UTF-8."""
    language = ALL_LANGUAGES.draw(rng)
    piece = sparse.lone_character(rng, library, language)
    if rng.random() < 0.25:
        piece = sparse.shaped(rng, library, _symbols(rng))
    data = sparse.hosted(rng, library, piece).encode()
    return Sample(data, INDEX["utf-8"], LANGUAGE_INDEX["en"])


def damaged_utf8(rng: Random, library: Library) -> Sample | None:
    """UTF-8 that is cut, has holes or stray bytes, or shares a file with a legacy encoding."""
    language = ALL_LANGUAGES.draw(rng)
    count = rng.choice((1, 1, 2, 3, 6))
    lines = [phrase(rng, library, language).encode() for _ in range(count)]
    choice = rng.random()
    if choice < 0.45:
        other = language if language in USAGE and rng.random() < 0.7 else LEGACY_LANGUAGES.draw(rng)
        codec = ENCODINGS[other].draw(rng).partition("/")[0]
        for _ in range(rng.choice((1, 1, 2, 4))):
            lines.insert(rng.randint(0, len(lines)), write(phrase(rng, library, other), codec))
    data = (b"\n" if rng.random() < 0.88 else b" ").join(lines)
    non_ascii = [place for place, byte in enumerate(data) if byte >= 0x80]
    if choice < 0.45 or len(non_ascii) < 2:
        pass
    elif choice < 0.7:
        data = data[: rng.choice(non_ascii)]
    elif choice < 0.78:
        data = data[rng.choice(non_ascii[:8]) :]
    elif choice < 0.88:
        place = rng.choice(non_ascii)
        data = data[:place] + data[place + 1 :]
    else:
        data = _with_strays(rng, data)
    whole_characters = len(data.decode("utf-8", "ignore").encode()) - sum(b < 0x80 for b in data)
    is_cut_only = 0.45 <= choice < 0.7 and rng.random() < 0.3
    if survey(data) & ~UNUSUAL != NOT_UTF8 or not (whole_characters or is_cut_only):
        return None
    return Sample(data, INDEX["utf-8"], LANGUAGE_INDEX[language])


def utf8_by_chance(rng: Random, library: Library) -> Sample | None:
    """A legacy word that is valid UTF-8 too. They are too rare to be learnt in passing."""
    language = rng.choice(("zh", "zh", "zh", "ko", "ja", "zh-Hant", "uk", "ru", "th", "cs", "pl"))
    name = ENCODINGS[language].draw(rng)
    text = library.texts[language]
    for _ in range(ATTEMPTS):
        word = text.non_ascii_words.draw(rng)
        word = rng.choice((word, word.capitalize(), word.upper()))
        if len(word) > 1 and survey(write(word, name)) == FEW_UTF8:
            data = write(_placed(rng, library, language, word), name)
            return Sample(data, INDEX[name], LANGUAGE_INDEX[language])
    return None


def utf16(rng: Random, library: Library) -> Sample | None:
    language = rng.choice(WIDE_LANGUAGES) if rng.random() < 0.85 else ALL_LANGUAGES.draw(rng)
    name = rng.choice(("utf-16-le", "utf-16-le", "utf-16-be"))
    data = _placed(rng, library, language, phrase(rng, library, language)).encode(name)
    return Sample(data, INDEX[name], LANGUAGE_INDEX[language]) if len(data) >= 6 else None


def binary(rng: Random, library: Library) -> Sample | None:
    size = int(8 * 2 ** (rng.random() * 8))
    choice = rng.random()
    if choice < 0.5:
        data = rng.randbytes(size)
    elif choice < 0.65:
        data = zlib.compress(phrase(rng, library, "en").encode())
    else:
        order, kind, spread = rng.choice("<>"), rng.choice("hifd"), 10 ** rng.randint(1, 4)
        numbers = [rng.uniform(-spread, spread) for _ in range(size // 4)]
        values = numbers if kind in "fd" else map(int, numbers)
        data = struct.pack(f"{order}{len(numbers)}{kind}", *values)
    return Sample(data, INDEX["binary"], NO_LANGUAGE) if survey(data) & UNUSUAL else None


# Other encodings are met far more seldom than the network must be shown them.
OTHERS_IN_USE = 0.15

Maker = Callable[[Random, Library], Sample | None]
MAKERS: Urn[Maker] = Urn(
    {
        legacy: 87,
        legacy_file: 24,
        long_prose: 7,
        cyrillic_twin: 0.7,
        unusual_pair: 0.8,
        english_with_signs: 1.4,
        sparse_file: 1.6,
        guest_language: 1.2,
        rare_encoding: 1.6,
        rare_signs: 0.5,
        rare_file: 0.9,
        unknown_encoding: 2.6,
        near_twin: 0.8,
        utf8: 9,
        utf8_file: 3,
        damaged_utf8: 2.2,
        utf8_by_chance: 0.45,
        utf16: 1.2,
        binary: 0.8,
    }.items()
)


def make_samples(
    library: Library, seed: str, count: int, makers: Urn[Maker] = MAKERS
) -> list[Sample]:
    rng = Random(seed)
    samples: list[Sample] = []
    while len(samples) < count:
        sample = makers.draw(rng)(rng, library)
        # Only what the structure of the bytes leaves open ever reaches the model.
        if sample and survey(sample.data) & ~UNUSUAL in (FEW_UTF8, NOT_UTF8):
            samples.append(_with_line_ends(rng, sample))
    return samples


def _with_line_ends(rng: Random, sample: Sample) -> Sample:
    ends = _line_ends(sample.label)
    if ends is None:
        return sample
    data = sample.data + b"\n" * (rng.random() < 0.05)
    if b"\n" not in data:
        return sample
    return sample._replace(data=data.replace(b"\r\n", b"\n").replace(b"\n", ends.draw(rng)))


@cache
def _line_ends(label: int) -> Urn[bytes] | None:
    if label >= len(CLASSES):
        return None if label == OTHERS["ebcdic"] else LINE_ENDS["other"]
    charset = BY_NAME.get(CLASSES[label].codec)
    if charset is None or not charset.extends_ascii:
        return None
    return next(urn for system, urn in LINE_ENDS.items() if system in charset.title)
