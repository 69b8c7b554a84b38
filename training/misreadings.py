"""How often each misreading happens, and mojibake made by it. The shares are estimates."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from math import log
from random import Random
from statistics import mode
from typing import NamedTuple

from training import specimens
from training.texts import Library, Urn
from training.usage import LANGUAGES, USAGE
from training.writing import write
from ungarble.charsets import decoding
from ungarble.charsets.registry import BY_NAME, CHARSETS
from ungarble.mojibake.aliases import STRAIGHT
from ungarble.mojibake.hints import LATIN_PAGES
from ungarble.mojibake.model import NEVER

# All costs are minus the log of odds. Of the strings that are handed to repair, one in seven is
# UTF-8 read as windows-1252, which is in a class of its own.
COMMONEST, HEAD_START, UNKNOWN = 3.0, 1.2, 9.5
# Beside that: how seldom each encoding is the wrong one.
WRONG = {
    "cp1252": 0, "cp1251": 1.5, "gb18030": 1.5, "cp437": 2, "cp932": 2, "mac_roman": 2.5,
    "cp1250": 2.5, "cp850": 3, "cp950": 3, "koi8_r": 3, "cp866": 3, "cp1254": 3.5, "iso8859_2": 4,
    "cp949": 4, "iso8859_15": 4, "cp1253": 4, "cp1255": 4, "cp1256": 4, "cp1257": 4, "cp874": 4,
    "euc_jp": 5, "cp852": 5,
}  # fmt: skip
RARELY_WRONG, DEAREST_DAMAGED = 6.5, 4
NEVER_WRONG = ("big5hkscs", "euc_tw", "johab")  # never the default of a system
# Its Romanian is spelt better than that of windows-1250, which is what people really have.
NEVER_RIGHT = ("iso8859_16",)
# A legacy encoding is nearly always misread as the system's default; UTF-8 as anything.
UTF8_WEIGHT, LEGACY_WEIGHT, LOCAL_WEIGHT = 1.35, 1.7, 0.8  # the last is for its own language's
LEGACY, DAMAGED = 2.7, 2.5
COMMON_USAGE = 2  # in the weights of USAGE; an encoding with less is rarer in proportion
SPECIAL = {
    ("cp1252", "cp1252"): 1.5,  # read as ISO-8859-1
    ("cp1252", "tcvn3"): 6,
    ("cp1252", "vni"): 6,
    ("cp1252", "iso6937"): 6,
    ("utf-16-le", "utf-8"): 5,
    ("utf-16-le", "utf-16-be"): 5,
    ("utf-16-le", "cp1252"): 7,
    ("utf-16-be", "utf-8"): 7,
    **{("utf-16-le", codec): 8 for codec in ("gb18030", "cp950", "cp932", "cp949", "cp1251")},
}
WRITERS = {"tcvn3": ("vi",), "vni": ("vi",), "iso6937": ("cs", "sk", "pl", "de", "fr", "hu", "es")}
DEAREST_SAMPLED = 7.5  # UTF-8 is met in every code page, so the gate must know them all
FAINT_BOOST = 5  # one Latin code page read as another shows in few letters
REPLACED_SHARE = 0.04  # of UTF-8, which had lost characters before it was garbled
# The commonest damage by far: "à" ends in the byte of a no-break space, which becomes a space.
SPACED_SHARE, WRITE_A_GRAVE = 0.12, ("fr", "fr", "fr", "pt", "it", "ca")
DRAWING_SHARE = 0.4  # of DOS text
TWICE_SHARE, CESU_SHARE, DECOMPOSED_SHARE = 0.1, 0.1, 0.3


class Misreading(NamedTuple):
    wrong: str
    right: str
    is_damaged: bool = False


class Specimen(NamedTuple):
    garbled: str
    text: str
    """With the outermost layer undone."""


def _writers() -> dict[str, list[tuple[str, float]]]:
    writers = defaultdict(list)
    for language, (weight, shares) in USAGE.items():
        for codec, share in shares.items():
            if codec in BY_NAME and BY_NAME[codec].is_legacy and codec not in NEVER_RIGHT:
                writers[codec].append((language, weight * share / sum(shares.values())))
    return writers


_USED = _writers()
_ANY_LANGUAGE = Urn((language, max(0.15, USAGE.get(language, (0,))[0])) for language in LANGUAGES)
_WESTERN_LANGUAGE = Urn(_USED["cp1252"])
WRONG_COSTS = WRONG | {
    each.name: RARELY_WRONG
    for each in CHARSETS
    if each.is_legacy and each.name not in (*WRONG, *NEVER_WRONG)
}
ENCODINGS = list(
    dict.fromkeys([*WRONG_COSTS, "utf-8", *_USED, *(codec for pair in SPECIAL for codec in pair)])
)


def cost(misreading: Misreading) -> float:
    wrong, right, is_damaged = misreading
    if is_damaged:
        is_met = right == "utf-8" and WRONG.get(wrong, NEVER) <= DEAREST_DAMAGED
        return COMMONEST + DAMAGED + UTF8_WEIGHT * WRONG[wrong] if is_met else NEVER
    if (wrong, right) in SPECIAL:
        return COMMONEST + SPECIAL[wrong, right]
    if wrong not in WRONG_COSTS or wrong == right or (right != "utf-8" and right not in _USED):
        return NEVER
    if right == "utf-8":
        return COMMONEST + UTF8_WEIGHT * WRONG_COSTS[wrong] - HEAD_START * (wrong == "cp1252")
    rarity = max(0, log(COMMON_USAGE / sum(weight for _, weight in _USED[right])))
    is_local = _script(wrong) == _script(right) and wrong in WRONG and _script(wrong) != "LATIN"
    weight = LOCAL_WEIGHT if is_local else LEGACY_WEIGHT
    return COMMONEST + LEGACY + weight * WRONG_COSTS[wrong] + rarity


@cache
def _script(codec: str) -> str:
    """That of most of an encoding's letters."""
    letters = filter(str.isalpha, bytes(range(0xA1, 0xFF)).decode(codec, "ignore"))
    if BY_NAME[codec].is_multi_byte:
        return "CJK"
    return mode(unicodedata.name(letter).split()[0] for letter in letters)


def _sampling_weight(misreading: Misreading) -> float:
    """Flatter than the true odds, so that rare misreadings are learnt too."""
    is_own_kind = misreading.right == "utf-8" or misreading[:2] in SPECIAL
    boost = (10 if misreading.is_damaged else 4 if is_own_kind else 1) * (
        2.5 if misreading.wrong == "cp1252" else 1
    )
    # Ideographs are many, so it takes more samples to learn how their mojibake looks.
    boost *= 2.5 if "CJK" in (_script(each) for each in misreading[:2] if each in WRONG) else 1
    boost *= FAINT_BOOST if misreading.wrong == "cp1252" and misreading.right in LATIN_PAGES else 1
    boost *= 3 if misreading[:2] == ("cp1252", "mac_roman") else 1
    is_sound_utf8 = misreading.right == "utf-8" and not misreading.is_damaged
    return float(boost * 0.55 ** min(cost(misreading), DEAREST_SAMPLED if is_sound_utf8 else NEVER))


_ALL = (Misreading(w, r, d) for w in ENCODINGS for r in ENCODINGS for d in (False, True))
WEIGHTS = {each: _sampling_weight(each) for each in _ALL if cost(each) < NEVER}
MISREADINGS = Urn(WEIGHTS.items())


@cache
def languages_of(right: str) -> Urn[str]:
    if right in WRITERS:
        return Urn((language, 1) for language in WRITERS[right])
    return Urn(_USED[right]) if right in _USED else _ANY_LANGUAGE


def main_language(codec: str) -> str:
    """The language that uses an encoding most, or "" if there is none."""
    if codec in WRITERS:
        return WRITERS[codec][0]
    return max(_USED.get(codec, ()), key=lambda pair: pair[1], default=("",))[0]


def any_language(rng: Random) -> str:
    return _ANY_LANGUAGE.draw(rng)


def specimen(rng: Random, library: Library, misreading: Misreading) -> Specimen | None:
    """None if the text that was drawn does not suffer from the misreading."""
    wrong, right, is_damaged = misreading
    is_western = right == "utf-8" or (
        wrong.startswith("utf-16") and right in ("cp1252", "utf-16-be")
    )
    may_be_english = is_western and wrong.startswith("utf-16")
    is_western &= rng.random() < (0.65 if is_damaged else 0.5)
    language = (_WESTERN_LANGUAGE if is_western else languages_of(right)).draw(rng)
    if right == "cp437" and rng.random() < DRAWING_SHARE:
        text = specimens.drawing(rng, library)
    elif may_be_english and rng.random() < 0.5:
        text = library.plain_english.draw(rng)[: rng.choice((8, 16, 40, 200))]
    else:
        text = specimens.language(rng, library, language)
    is_spaced = is_damaged and wrong == "cp1252" and rng.random() < SPACED_SHARE
    if is_spaced:
        drawn = (specimens.language(rng, library, rng.choice(WRITE_A_GRAVE)) for _ in range(30))
        text = next((each for each in drawn if "à" in each), text)
    if right == "utf-8" and rng.random() > DECOMPOSED_SHARE:
        text = unicodedata.normalize("NFC", text)
    if right == "utf-8" and not is_damaged and wrong in WRONG and rng.random() < TWICE_SHARE:
        text = _garbled_before(rng, text, wrong, language)
    elif right == "utf-8" and rng.random() < REPLACED_SHARE:
        text = write(text, rng.choice(("cp1252", "gbk"))).decode(errors="replace")
    data = _written(rng, text, right)
    if not data:
        return None
    text = text if right == "utf-8" else data.decode(right, "replace")
    garbled = misread(data, "latin-1" if wrong == right else wrong)
    if is_spaced and "\xa0" in garbled:
        garbled = garbled.replace("\xa0", " ")
    elif is_damaged:
        garbled, text = _damaged(rng, data, wrong, text)
    elif wrong == "cp1252" and rng.random() < 0.3:
        garbled = misread(data, "latin-1")
    if (
        garbled == text
        or garbled.isascii()
        or (right == "utf-8" and not is_damaged and "\ufffd" in garbled)
    ):
        return None
    return Specimen(garbled, text)


def beside_clean(rng: Random, library: Library, alone: Specimen) -> Specimen:
    clean = specimens.neighbour(
        rng, library, _WESTERN_LANGUAGE.draw(rng) if rng.random() < 0.5 else any_language(rng)
    )
    joint = rng.choice((" ", " ", ", ", " - ", ": ", "/"))
    before, after = rng.choice(((clean + joint, ""), ("", joint + clean)))
    return Specimen(*(before + each + after for each in alone))


def _garbled_before(rng: Random, text: str, wrong: str, language: str) -> str:
    """In the same way, or on a Western system."""
    shares = USAGE.get(language, (0, {"utf-8": 1}))[1]
    legacy = next(iter(shares)).partition("/")[0]
    right, read_as = rng.choice(
        (("utf-8", wrong), ("utf-8", wrong), ("utf-8", "cp1252"), (legacy, "latin-1"))
    )
    return misread(write(text, right), read_as)


def _written(rng: Random, text: str, right: str) -> bytes:
    if right == "utf-8" and max(text, default="") > "\uffff" and rng.random() < CESU_SHARE:
        return text.encode("cesu_8")
    return write(text, right)


def misread(data: bytes, wrong: str) -> str:
    if wrong.startswith("utf-16"):
        return data[: len(data) & ~1].decode(wrong, "replace")
    return decoding.decode(data, BY_NAME[wrong]) if wrong in BY_NAME else data.decode(wrong)


def _strip_accents(text: str) -> str:
    parts = unicodedata.normalize("NFD", text)
    return "".join(part for part in parts if not unicodedata.combining(part))


_C1 = range(0x80, 0xA0)
TIDYINGS: Urn[Callable[[str], str]] = Urn({
    str.lower: 3,
    str.upper: 0.5,
    lambda text: text.translate(STRAIGHT): 3,
    lambda text: unicodedata.normalize("NFKC", text): 3,
    lambda text: text.replace("\xa0", " "): 3,
    lambda text: " ".join(text.replace("\xa0", " ").split(" ")).replace("  ", " "): 3,
    lambda text: text.replace("â€", "€"): 1.5,
    _strip_accents: 2,
    lambda text: text.replace("\xad", ""): 6,
    lambda text: re.sub("(?<=[a-z]Ã)[^\\w\\0-\x7f](?=[a-z])", ".", text): 0.7,
}.items())  # fmt: skip


def _damaged(rng: Random, data: bytes, wrong: str, text: str) -> Specimen:
    """The first damage that changes the mojibake, if any does."""
    whole = misread(data, wrong)
    for _ in range(4):
        mark = rng.choice(("", "?", "\ufffd"))
        if wrong == "cp932" and rng.random() < 0.4:  # its half-width kana are often widened
            garbled = unicodedata.normalize("NFKC", whole)
        elif rng.random() < (0.9 if BY_NAME[wrong].is_multi_byte else 0.3):
            lossy = data.decode(wrong, "replace")
            if BY_NAME[wrong].is_multi_byte:  # Windows takes the next byte too
                mark = mark or "?"
                lossy = lossy.replace("\ufffd ", "\ufffd") if mark == "?" else lossy
            garbled = lossy.replace("\ufffd", mark)
        elif wrong == "cp1252" and rng.random() < 0.2:
            garbled = data.decode("latin-1").translate(dict.fromkeys(_C1, mark))
        else:
            garbled = TIDYINGS.draw(rng)(whole)
        if len(garbled) != len(whole) or any(
            a != b for a, b in zip(garbled, whole, strict=True) if b >= "\x80"
        ):
            return Specimen(garbled, text)
    return Specimen(text, text)
