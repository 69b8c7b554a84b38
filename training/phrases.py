"""Pieces of text of the kinds that users bring: sentences, a few words, names, lone signs."""

import re
from collections.abc import Callable
from random import Random

from training.texts import Library, Text, Urn
from training.usage import UNSPACED

# Where a sign stands, with {} for a word and # for a number.
SIGN_SHARES: dict[str, float] = {
    "{}\u00a0{}": 7, "{}.\u00a0 {}": 7, "{}\u00a0": 4, "\u00a0{}": 2, "\u00a0": 3, "#\u00a0{}": 2,
    "\u00a0\u00a0\u00a0 {}": 2, "{}?\u00a0": 1, "{},\u00a0{}": 1, "{}:\u00a0": 1, "\n\u00a0\n": 2,
    "© # {}": 4, "©# {}": 1.5, "©": 1.5, "© {}": 1.5, "{}®": 4, "{} ®": 1.2, "{}™": 2, "{} ™": 0.3,
    "£#": 7, "£#m": 2, "£ #": 0.5, "(£)": 0.3, "€#": 3, "# €": 3, "#€": 1.5, "€ #": 1, "(€)": 0.4,
    "¥#": 0.4, "#¢": 0.5, "#°C": 2, "# °C": 1, "#°F": 0.7, "#°": 1.5, "n° #": 0.4, "#º": 0.6,
    "#ª": 0.2, "#½": 0.6, "½": 0.5, "¼": 0.3, "¾": 0.2, "±#": 0.6, "# × #": 0.5, "#×#": 0.3,
    "# µm": 0.4, "µg": 0.3, "#µs": 0.3, "# m²": 0.7, "# m³": 0.3, "{}¹": 0.2, "§ #": 1, "§#": 0.4,
    "¶": 0.2, "{} – {}": 9, "{}–{}": 2, "#–#": 2, "{} — {}": 3, "{}—{}": 3, "– {}": 1.5, "{}…": 4,
    "{} …": 0.7, "{}…{}": 0.5, "• {}": 2.5, "\n• {}": 1, "· {}": 1.5, "{} · {}": 1, "» {}": 1,
    "{} »": 1, "« {}": 0.4, "{}\u00ad{}": 0.5, "{} \u00ad {}": 0.3, "{}†": 0.2, "#‰": 0.1,
    "{} ¦ {}": 0.15, "¬": 0.1, "# ÷ #": 0.1, "Ø#": 0.15,
}  # fmt: skip
SIGNS = Urn(SIGN_SHARES.items())
# Those of programs, manuals and measurements. Files have them far more often than prose does.
TECHNICAL_SIGNS: dict[str, float] = {
    "Copyright © # {}": 10, "(©) {}": 1, "#°": 5, "#°C": 3, "°{}": 0.5, "#µ": 2, "#µs": 2, "µ{}": 1,
    "# µF": 1, "x²": 2, "{}²": 2, "(a+b)²": 1, "m³": 0.5, "±#": 2, "# ± #": 1, "v#.#ß": 1.5,
    "ß-{}": 0.3, "{}½": 1, "# ≤ {}": 1, "{} ≥ #": 1, "{} ≠ #": 0.7, "≈#": 0.7, "√{}": 0.7,
    "√(#)": 0.3, "∞": 0.4, "π": 1, "2π": 0.5, "π/#": 0.3, "α": 0.5, "Σ": 0.3, "∑": 0.2, "# Ω": 0.5,
    "∆{}": 0.5, "δ": 0.2, "Θ": 0.2, "φ": 0.2, "∂{}": 0.2, "«{}»": 1.5, "¬{}": 0.3, "§": 1,
    "'§'": 0.5, "'©{}'": 0.5, "xⁿ": 0.2, "{}›s": 0.1, "› {}": 0.5,
    "{}´s": 1.5, "{}’s": 6, "“{}”": 4, "‘{}’": 1.5, "{}…": 3, "{} – {}": 4, "{}·{}": 0.7,
    "#£": 0.3, "¤": 0.3, "№ #": 0.7, "№#": 0.5, "¯¯¯¯¯¯¯¯": 0.5, "········": 0.3, "{}\u00a0{}": 2,
}  # fmt: skip
# On the Mac every sign was a key stroke away, and menus and comments were full of them.
_MAC_SIGNS: dict[str, float] = {
    "{}…": 30, "{}…\n{}": 12, '"{}…"': 6, "• {}": 14, "•{}": 3, "••• {}": 5, "••••••": 4, "{} •": 2,
    "•" * 33: 2, "{}™": 8, "{}®": 4, "© # {}": 14, "©# {}": 10, "{} ƒ": 2,
    "{}.π": 1.5, "{}.µ": 1, "{} ¬\n": 2, "“{}”": 12, "{}’s": 14, "‘{}’": 4, "{} — {}": 4, "§ {}": 2,
    "—" * 28: 4, "–" * 24: 1.5, "◊ {}": 1, "{} ∂\n": 1.5,
    "…{}": 3, "≈": 1, "{}†": 0.5, "¶": 0.5,
}  # fmt: skip
OWN_SIGNS = dict.fromkeys(("mac_roman", "mac_latin2", "mac_cyrillic"), _MAC_SIGNS)
# Seen only in encodings that have them; the others' samples are drawn again.
EAST_ASIAN_SIGNS = "①②③④⑤ⅠⅡⅢ★☆●○■□◆◇▲△▼※→←↑↓〒♪～・\u3000【】℃№㈱─━│"
APOSTROPHES = Urn({"’": 80, "´": 15, "‘": 3, "¹": 1, "′": 1}.items())
CONTRACTIONS = ("'s", "'s", "'s", "n't", "'ll", "'re", "'ve", "'d", "s'")
USUAL_QUOTES = Urn({"“”": 55, "‘’": 15, "«»": 12, "„“": 7, "„”": 7, "””": 3, "»«": 1}.items())
QUOTES = {
    "en": Urn({"“”": 72, "‘’": 26, "«»": 1, "´´": 0.5, "³²": 0.5}.items()),
    **dict.fromkeys(
        ("de", "cs", "sk", "sl", "lt", "lv", "et", "is", "bg", "mk", "sr", "hr", "pl", "hu", "ro"),
        Urn({"„“": 40, "„”": 30, "“”": 15, "»«": 7, "«»": 4, "‚‘": 4}.items()),
    ),
    **dict.fromkeys(
        ("fr", "es", "ca", "it", "pt", "nb", "el", "ru", "uk", "be", "eu", "sq", "fa"),
        Urn({"«»": 55, "“”": 38, "‘’": 7}.items()),
    ),
    **dict.fromkeys(("sv", "fi", "da"), Urn({"””": 55, "“”": 30, "»«": 7, "’’": 8}.items())),
}
# Whose names turn up in other languages' text.
NAME_ORIGINS = Urn({
    "es": 22, "fr": 22, "de": 18, "pt": 9, "sv": 6, "nb": 3, "da": 3, "fi": 3, "ga": 3, "it": 2,
    "tr": 4, "cs": 3, "pl": 3, "hu": 3, "hr": 3, "is": 1, "nl": 1, "ca": 1, "ro": 1, "sk": 1,
}.items())  # fmt: skip
ACCENTS = {
    "a": "àáâãäåæ", "e": "èéêë", "i": "ìíîï", "o": "òóôõöø", "u": "ùúûü", "n": "ñ", "c": "ç",
    "y": "ýÿ",
}  # fmt: skip
ENDINGS = Urn({"": 80, ",": 9, ".": 8, ":": 1, "?": 1, "!": 1}.items())
FEW = (1, 2, 2, 3, 3, 3, 3, 3, 4, 5, 6)


def sentence(rng: Random, library: Library, text: Text) -> str:
    line = text.non_ascii_lines.draw(rng)
    return f"{line} {text.lines.draw(rng)}" if len(line) < 80 and rng.random() < 0.5 else line


def paragraph(rng: Random, library: Library, text: Text) -> str:
    lines = [text.lines.draw(rng) for _ in range(rng.choice((2, 3, 5, 8, 12, 20, 30)))]
    lines.insert(
        rng.randrange(len(lines)), rng.choice((sentence, signed, rare_letter))(rng, library, text)
    )
    return rng.choice(" \n").join(lines)


def fragment(rng: Random, library: Library, text: Text) -> str:
    return few_words(rng, text.non_ascii_lines.draw(rng), text.language)


def few_words(rng: Random, line: str, language: str) -> str:
    """A few words of a line, with one that is not ASCII among them where it has any."""
    count = rng.choice(FEW)
    if language in UNSPACED:
        count *= 4 if language == "th" else 2
        return line[rng.randrange(max(1, len(line) - count + 1)) :][:count]
    words = line.split(" ")
    non_ascii = [place for place, word in enumerate(words) if not word.isascii()]
    start = rng.choice(non_ascii or range(len(words))) - rng.randrange(count)
    return " ".join(words[max(0, min(start, len(words) - count)) :][:count])


def salad(rng: Random, library: Library, text: Text) -> str:
    """Words by frequency: they cover more of a language than its sentences here do."""
    count = rng.choice(FEW) if rng.random() < 0.8 else rng.randint(7, 24)
    words = [text.words.draw(rng) for _ in range(count)]
    words[rng.randrange(count)] = text.non_ascii_words.draw(rng)
    if text.language in UNSPACED:
        return "".join(words)
    capitals = 0.4 if text.language in ("de", "lb") else 0.2
    return " ".join(
        (word.capitalize() if rng.random() < capitals else word) + ENDINGS.draw(rng)
        for word in words
    )


def rare_letter(rng: Random, library: Library, text: Text) -> str:
    """A word chosen for any one of the language's letters, as one letter often decides."""
    word = rng.choice(text.by_letter).draw(rng)
    if rng.random() < 0.5:
        word = word.capitalize()
    return _maybe_short(rng, _insert(rng, text.lines.draw(rng), word), text)


def initials(rng: Random, library: Library, text: Text) -> str:
    """Abbreviations, codes and list marks: letters that make no word."""
    count = rng.choice((1, 1, 2, 2, 3, 4, 7))
    letters = [rng.choice(text.non_ascii_words.draw(rng)) for _ in range(count)]
    made = rng.choice(("", "", "", ". ", " ", "-", ", ")).join(letters)
    made = made.upper() if rng.random() < 0.6 else made
    return rng.choice(("{0}", "{0}", "{0}{1}", "{1} {0}", "{0}.")).format(made, rng.randrange(99))


def among_latin(rng: Random, library: Library, text: Text) -> str:
    """A short word or two beside names that stay in Latin letters."""
    names = [library.english.words.draw(rng).capitalize() for _ in range(rng.randint(1, 2))]
    own = "".join(text.non_ascii_words.draw(rng) for _ in range(1 + (text.language in UNSPACED)))
    if text.language in UNSPACED:
        own = own[: rng.randint(1, 6)]
    return _insert(rng, " ".join(names) if rng.random() < 0.8 else str(rng.randrange(99)), own)


def named(rng: Random, library: Library, text: Text) -> str:
    """Text whose only non-ASCII word may well be a name or a loan from another language."""
    origin = text.language if rng.random() < 0.25 else NAME_ORIGINS.draw(rng)
    if rng.random() < 0.6 and origin in library.names:
        name = rng.choice(library.names[origin])
    else:
        name = library.texts[origin].non_ascii_words.draw(rng).capitalize()
    return _maybe_short(rng, _insert(rng, text.lines.draw(rng), name + ENDINGS.draw(rng)), text)


def signed(rng: Random, library: Library, text: Text) -> str:
    """Text with typographic quotes, apostrophes or signs, and often nothing else outside ASCII."""
    line = text.lines.draw(rng)
    choice = rng.random()
    if choice < 0.27:
        line = _quote(rng, line, text.language)
    elif choice < (0.52 if text.language == "en" else 0.45) and (
        "'" in line or text.language == "en"
    ):
        if "'" not in line:
            word = text.words.draw(rng)
            name = rng.choice(("O'", "O'", "D'", "d'")) + word.capitalize()
            line = _insert(
                rng, line, name if rng.random() < 0.15 else word + rng.choice(CONTRACTIONS)
            )
        line = line.replace("'", APOSTROPHES.draw(rng))
    elif text.language in ("ja", "zh", "zh-Hant", "ko"):
        line = _insert(rng, line, rng.choice(EAST_ASIAN_SIGNS) * rng.choice((1, 1, 1, 3, 12)))
    else:
        pattern = SIGNS.draw(rng)
        for _ in range(rng.choice((1, 1, 1, 1, 2, 4))):
            line = _insert(rng, line, _fill(rng, pattern, text))
            pattern = pattern if rng.random() < 0.6 else SIGNS.draw(rng)
    return _maybe_short(rng, line, text)


def with_sign(rng: Random, pattern: str, line: str, text: Text) -> str:
    piece = _fill(rng, pattern, text)
    return f"{line} {piece}" if rng.random() < 0.4 else _insert(rng, line, piece)


def accented(rng: Random, library: Library, text: Text) -> str:
    """A name or a loan with any accent: transcriptions use letters that no big language does."""
    word = with_accent(rng, text.words.draw(rng).capitalize())
    return _maybe_short(rng, _insert(rng, text.lines.draw(rng), word), text)


def with_accent(rng: Random, word: str) -> str:
    place = rng.randrange(len(word))
    return word[:place] + rng.choice(ACCENTS.get(word[place], word[place])) + word[place + 1 :]


def lone_sign(rng: Random, library: Library, text: Text) -> str:
    """A sign with no prose around it: a table's cell, a bullet, a rule, or glue between words."""
    sign = "".join(char for char in SIGNS.draw(rng) if not char.isascii())[:1]
    shape = rng.choice(
        ("@", "@", "@", "@@", "@@@@@@", "@.", "(@)", "{}@#", "#@{}", "{}@{}", "@ @ @")
    )
    return _fill(rng, shape.replace("@", sign), text)


def _maybe_short(rng: Random, line: str, text: Text) -> str:
    choice = rng.random()
    if choice < (0.2 if text.language == "en" else 0.5):
        return few_words(rng, line, text.language)
    return f"{text.lines.draw(rng)} {line}" if choice > 0.8 else line


def _insert(rng: Random, line: str, piece: str) -> str:
    words = line.split(" ")
    words.insert(rng.randint(0, len(words)), piece)
    return " ".join(words)


def _quote(rng: Random, line: str, language: str) -> str:
    opening, closing = QUOTES.get(language, USUAL_QUOTES).draw(rng)
    if language == "fr" and opening == "«":
        blank = rng.choice(" \u00a0")
        opening, closing = opening + blank, blank + closing
    words = line.split(" ")
    first = rng.choice((0, rng.randrange(len(words))))
    last = rng.choice((len(words) - 1, rng.randrange(first, len(words))))
    choice = rng.random()  # a quotation may begin or end in another sentence
    if choice > 0.1:
        words[first] = opening + words[first]
    if choice < 0.9:
        words[last] += rng.choice(
            (closing, closing, closing + ",", "," + closing, closing + ".", "." + closing)
        )
    return " ".join(words)


def _fill(rng: Random, pattern: str, text: Text) -> str:
    number = str(rng.randrange(10 ** rng.randint(1, 4)))
    if rng.random() < 0.25:
        number += rng.choice((".5", ",50", ".99", ",000"))
    case = rng.choice((str, str, str, str, str.capitalize, str.capitalize, str.upper))
    words = [case(text.words.draw(rng)) for _ in range(2)]
    return pattern.replace("#", number).format(*words)


Phrase = Callable[[Random, Library, Text], str]
PHRASES: Urn[Phrase] = Urn(
    {
        sentence: 17,
        fragment: 26,
        salad: 30,
        signed: 12,
        named: 5,
        paragraph: 6,
        rare_letter: 8,
        among_latin: 1.5,
        initials: 1.2,
    }.items()
)
# For languages with few non-ASCII letters of their own, whose marks are mostly signs and names.
SPARSE_PHRASES: Urn[Phrase] = Urn(
    {sentence: 16, fragment: 22, salad: 22, signed: 23, named: 14, paragraph: 3}.items()
)
ENGLISH_PHRASES: Urn[Phrase] = Urn(
    {
        sentence: 5,
        fragment: 2,
        salad: 5,
        signed: 62,
        lone_sign: 9,
        named: 16,
        paragraph: 4,
        accented: 3,
    }.items()
)
CYRILLIC = frozenset({"ru", "uk", "be", "bg", "sr", "mk"})
# Latin letters for Cyrillic ones of the same shape, as old networks, converters and spam put them.
LOOK_ALIKES = (
    str.maketrans("аеојАЕОЈ", "aeojAEOJ"),
    str.maketrans("аеорсухіјАВЕКМНОРСТХ", "aeopcyxijABEKMHOPCTX"),
    str.maketrans("рНіІ", "pHiI"),
)
OWN_DIGITS = {
    "th": str.maketrans("0123456789", "๐๑๒๓๔๕๖๗๘๙"),
    **dict.fromkeys(("ja", "zh", "zh-Hant"), str.maketrans("0123456789", "０１２３４５６７８９")),
}
# Right-to-left scripts, with the marks that most writers leave out.
VOWEL_MARKS = {
    **dict.fromkeys(("ar", "fa", "ur"), "\u064e\u064e\u064f\u0650\u0650\u0651\u0652\u064b"),
    **dict.fromkeys(("he", "yi"), "\u05b0\u05b4\u05b5\u05b6\u05b7\u05b8\u05b8\u05b9\u05bc\u05bc"),
}
_ARABIC_JOIN = re.compile("(?<=[بتثجحخسشصضطظعغفقكلمنهيپچکگی])(?=[\u0627-\u064a\u067e-\u06cc])")
SPARSE = frozenset({"nl", "af", "eu", "it", "id", "ms", "sw", "tl"})


def phrase(rng: Random, library: Library, language: str) -> str:
    kinds = (
        ENGLISH_PHRASES if language == "en" else SPARSE_PHRASES if language in SPARSE else PHRASES
    )
    made = kinds.draw(rng)(rng, library, library.texts[language])
    if language in CYRILLIC and rng.random() < 0.03:
        made = made.translate(rng.choice(LOOK_ALIKES))
    if language in VOWEL_MARKS and rng.random() < 0.1:
        made = _typeset(rng, made, VOWEL_MARKS[language])
    if language in OWN_DIGITS and rng.random() < 0.06:
        number = rng.choice(
            ("{}", "{}", "{}.{}", "{}/{}", "({})", "{}-{}", "{}:{}", "{},{}", "{} {}")
        )
        for _ in range(rng.choice((1, 1, 2, 6))):
            made = _insert(
                rng, made, number.format(*(rng.randrange(10 ** rng.randint(1, 4)) for _ in "ab"))
            )
        made = made.translate(OWN_DIGITS[language])
    choice = rng.random()
    if choice < 0.07:
        return (made.replace("i", "İ") if language == "tr" else made).upper()
    return made.title() if choice < 0.1 else made


def _typeset(rng: Random, text: str, vowels: str) -> str:
    """With vowel marks, stretched letters, direction marks, or the full stop typed first."""
    choice = rng.random()
    if choice < 0.3:
        share = rng.choice((0.02, 0.05, 0.8))
        return "".join(
            char + rng.choice(vowels) * ("\u05d0" <= char < "\u0700" and rng.random() < share)
            for char in text
        )
    if choice < 0.45:
        return _ARABIC_JOIN.sub(lambda _: "\u0640" * rng.choice((0, 0, 0, 0, 0, 1, 2, 5)), text)
    if choice < 0.7:  # old keyboards gave this mark for the non-joiner, too
        mark = rng.choice("\u200f\u200f\u200e")
        return rng.choice(("", mark)) + text.replace("\u200c", mark) + rng.choice(("", mark))
    return "\n".join(rng.choice("..!«»-") + line.rstrip(".!") for line in text.split("\n"))
