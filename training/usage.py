"""How often each language turns up outside UTF-8, and in which encodings: the model's priors.

These are estimates. They are flatter than the web's own shares, since a rare language that is
always misread is worse than a few more errors in a common one.
"""

Shares = dict[str, float]

WESTERN: Shares = {
    "cp1252": 76, "iso8859_15": 6, "cp850": 6, "mac_roman": 6.5, "cp437": 4, "cp858": 0.7,
    "cp037": 0.2, "cp500": 0.2,
}  # fmt: skip
NORDIC = WESTERN | {"cp865": 1.2, "iso8859_10": 0.15}
CELTIC = WESTERN | {"iso8859_14": 0.3}
CENTRAL: Shares = {"cp1250": 48, "iso8859_2": 41, "cp852": 7, "mac_latin2": 4, "iso8859_16": 0.2}
BALTIC: Shares = {"cp1257": 52, "iso8859_13": 22, "iso8859_4": 20, "cp775": 6, "iso8859_10": 1.5}
BALKAN: Shares = {"cp1251": 64, "iso8859_5": 24, "cp855": 6, "mac_cyrillic": 5}
# A sign in English is nearly always Windows, and mostly its Western code page.
ENGLISH: Shares = {
    "cp1252": 94, "mac_roman": 0.9, "cp437": 0.6, "cp850": 0.3, "iso8859_15": 0.8, "cp858": 0.05,
    "gb18030": 0.4, "cp932": 0.3, "cp950": 0.2, "cp949": 0.2, "euc_jp": 0.1,
    "cp037": 1.2, "cp500": 0.8, "cp1251": 1.5, "cp1250": 1,
}  # fmt: skip
# Files outlive their systems, so far more of them than of web pages come from DOS and the Mac.
ENGLISH_FILES: Shares = {
    "cp1252": 50, "cp437": 28, "mac_roman": 15, "cp850": 1.5, "cp1251": 1, "cp1250": 0.7,
    "gb18030": 2, "cp932": 1.2, "cp950": 1, "cp949": 0.7, "euc_jp": 0.2, "iso8859_15": 0.3,
}  # fmt: skip
DOS_IN_FILES = 3.5

# language: (weight, shares of its encodings)
USAGE: dict[str, tuple[float, Shares]] = {
    "en": (6, ENGLISH),
    **dict.fromkeys(("de", "es", "fr"), (2, WESTERN)),
    "pt": (1.8, WESTERN | {"cp860": 1.2}),
    **dict.fromkeys(("it", "nl"), (1.4, WESTERN)),
    **dict.fromkeys(("af", "ca", "eu"), (1, WESTERN)),
    **dict.fromkeys(("da", "fi", "is", "nb", "sv"), (1.1, NORDIC)),
    "ga": (1, CELTIC),
    "sq": (1, WESTERN | {"cp1250": 4, "iso8859_2": 1}),
    **dict.fromkeys(("gl", "nn", "br", "oc", "lb", "fo"), (0.15, WESTERN)),
    **dict.fromkeys(("id", "ms", "sw", "tl"), (0.08, {"cp1252": 97, "mac_roman": 2, "cp850": 1})),
    "gd": (0.25, WESTERN | {"iso8859_14": 3}),
    "cy": (0.2, {"cp1252": 55, "iso8859_14": 45}),
    "se": (0.12, {"iso8859_10": 85, "iso8859_4": 15}),
    **dict.fromkeys(("eo", "mt"), (0.12, {"iso8859_3": 100})),
    **dict.fromkeys(("cs", "pl", "hu"), (1.6, CENTRAL)),
    **dict.fromkeys(("hr", "sk", "sl"), (1.2, CENTRAL)),
    "ro": (1.3, CENTRAL | {"iso8859_16": 3}),
    "sr-Latn": (0.2, CENTRAL),
    **dict.fromkeys(("lt", "lv"), (1.3, BALTIC)),
    "et": (1.2, {"cp1257": 44, "cp1252": 36, "iso8859_15": 14, "iso8859_13": 1, "iso8859_4": 1,
                 "cp775": 2.5}),
    "tr": (1.5, {"cp1254": 86, "cp857": 10, "mac_turkish": 3, "iso8859_3": 1}),
    "az": (0.04, {"cp1254": 100}),
    "vi": (0.8, {"cp1258": 100}),
    "ru": (2.2, {"cp1251": 46, "koi8_r": 22, "cp866": 15, "iso8859_5": 9, "mac_cyrillic": 5,
                 "cp855": 3}),
    "uk": (1, {"cp1251": 56, "koi8_u": 32, "mac_cyrillic": 8, "cp866": 2, "iso8859_5": 2}),
    "be": (0.7, {"cp1251": 80, "cp866": 15, "iso8859_5": 5}),
    "bg": (0.9, BALKAN | {"koi8_r": 1, "cp866": 1}),
    **dict.fromkeys(("sr", "mk"), (0.8, BALKAN)),
    **dict.fromkeys(("kk", "mn", "tg"), (0.03, {"cp1251": 100})),
    "el": (1.3, {"cp1253": 46, "iso8859_7": 44, "cp737": 7, "mac_greek": 3}),
    "he": (1.2, {"cp1255": 52, "iso8859_8": 24, "iso8859_8/visual": 15, "cp862": 9}),
    "yi": (0.03, {"cp1255": 100}),
    "ar": (1, {"cp1256": 72, "iso8859_6": 28}),
    "fa": (0.7, {"cp1256": 100}),
    "ur": (0.08, {"cp1256": 100}),
    "th": (0.8, {"cp874": 100}),
    "ja": (1.8, {"cp932": 56, "euc_jp": 44}),
    "ko": (1.2, {"cp949": 95, "johab": 5}),
    "zh": (2, {"gb18030": 100}),
    "zh-Hant": (1.3, {"cp950": 89, "gb18030": 5, "euc_tw": 6}),
    "yue": (0.15, {"big5hkscs": 100}),
}  # fmt: skip

# Written in Unicode only. They teach the model what else UTF-8 may hold.
UNICODE_ONLY = "hi bn ta te ml kn gu pa si ka hy am km lo my mr ne".split()  # noqa: SIM905
LANGUAGES = [*USAGE, *UNICODE_ONLY]
LANGUAGE_INDEX = {language: index for index, language in enumerate(LANGUAGES)}
NO_LANGUAGE = len(LANGUAGES)
UNSPACED = frozenset({"ja", "zh", "zh-Hant", "yue", "th", "km", "lo", "my"})
