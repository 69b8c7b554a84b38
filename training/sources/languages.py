"""The languages, their scripts, and the names that packages give them."""

import re
from dataclasses import dataclass
from functools import cache

_HAN = r"\u3005-\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
LATIN = r"A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u0259\u1e00-\u1eff"

# The body of a character class, and the languages written with it.
_SCRIPTS = {
    LATIN: "af az br ca cs cy da de en eo es et eu fi fo fr ga gd gl hr hu id is it lb lt lv ms mt"
    " nb nl nn oc pl pt ro se sk sl sq sr-Latn sv sw tl tr vi",
    r"\u0400-\u04ff": "be bg kk mk mn ru sr tg uk",
    r"\u0386-\u03ce": "el",
    r"\u0591-\u05f4": "he yi",
    r"\u0620-\u06ff": "ar fa ur",
    r"\u0e01-\u0e5b": "th",
    _HAN: "yue zh zh-Hant",
    _HAN + r"\u3041-\u30ff": "ja",
    _HAN + r"\uac00-\ud7a3": "ko",
}
# These have no class in the network, so they need only enough text to be named and ranked.
_UNICODE_ONLY_SCRIPTS = {
    r"\u0531-\u058f": "hy",
    r"\u0900-\u097f": "hi mr ne",
    r"\u0980-\u09ff": "bn",
    r"\u0a00-\u0a7f": "pa",
    r"\u0a80-\u0aff": "gu",
    r"\u0b80-\u0bff": "ta",
    r"\u0c00-\u0c7f": "te",
    r"\u0c80-\u0cff": "kn",
    r"\u0d00-\u0d7f": "ml",
    r"\u0d80-\u0dff": "si",
    r"\u0e80-\u0eff": "lo",
    r"\u1000-\u109f": "my",
    r"\u10a0-\u10ff": "ka",
    r"\u1200-\u137f": "am",
    r"\u1780-\u17ff": "km",
}
_SMALL = {"mn", *" ".join(_UNICODE_ONLY_SCRIPTS.values()).split()}
_FULL_BUDGET = 4_000_000
_SMALL_BUDGET = 300_000

# Traces of text once read as Latin-1. Learning them would teach the very mistake we detect.
_MISREAD_LETTERS = {
    "cs": "øìùèò¹¾",
    "hr": "èæð¹¾",
    "hu": "õûôÕÛ",
    "lt": "àèëðûþø",
    "lv": "âîçðíïòû",
    "pl": "±¶³¿ê¹",
    "ro": "ãºþª",
    "sk": "èò¹ï",
    "sl": "è¹¾",
    "tr": "ýþðÝÞ",
}

_ALIASES = {
    "c": "en",
    "be-tarask": "be",
    "fil": "tl",
    "kk-cyrl": "kk",
    "no": "nb",
    "no-no": "nb",
    "sr-ec": "sr",
    "sr-el": "sr-Latn",
    "sr-latn": "sr-Latn",
    "sr@latin": "sr-Latn",
    "tg-cyrl": "tg",
    "zh-hans": "zh",
    "zh-hant": "zh-Hant",
    "zh-hk": "zh-Hant",
    "zh-tw": "zh-Hant",
}


@dataclass(frozen=True)
class Language:
    tag: str
    letters: str
    """The body of a regular expression's character class."""
    budget: int
    """The most bytes of text to keep."""
    misread_letters: str

    @property
    def is_latin(self) -> bool:
        return self.letters == LATIN

    @property
    def is_cjk(self) -> bool:
        return self.letters.startswith(_HAN)


LANGUAGES = {
    tag: Language(
        tag,
        letters,
        _SMALL_BUDGET if tag in _SMALL else _FULL_BUDGET,
        _MISREAD_LETTERS.get(tag, ""),
    )
    for letters, tags in (_SCRIPTS | _UNICODE_ONLY_SCRIPTS).items()
    for tag in tags.split()
}


@cache
def tag_of_locale(locale: str) -> str | None:
    """Our tag for a locale such as `pt_BR`; None for other languages, scripts and variants."""
    name = locale.lower().replace("_", "-")
    if name in _ALIASES:
        return _ALIASES[name]
    match = re.fullmatch(r"([a-z]{2,3})(-[a-z]{2})?", name)
    if match is None:
        return None
    tag = _ALIASES.get(match[1], match[1])
    return tag if tag in LANGUAGES else None
