"""Clean strings for fitting repair, with many more of the odd ones than users have.

The character model knows the training sentences too well, so most specimens are what it has
hardly seen: rare words, capitals, rare ideographs, languages that do not exist.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cache
from random import Random
from string import ascii_uppercase, printable

from training import drawings, ornaments
from training.phrases import LOOK_ALIKES, QUOTES, USUAL_QUOTES, few_words, signed
from training.plausibility import line_in
from training.texts import Library, Urn
from training.usage import UNSPACED
from training.writing import HALF_WIDTH_KANA

LONGEST = 250
ACCENTED = {
    "a": "àáâãäåæāăąαạ", "c": "çćčĉ", "d": "ðďđɖ", "e": "èéêëēėęěəɛεẹ", "f": "ƒ", "g": "ğģĝġ",
    "h": "ħĥ", "i": "ìíîïīįı", "k": "ķĸ", "l": "łľļ", "n": "ñńňņŋ", "o": "òóôõöøœőōɔọ", "r": "řŕ",
    "s": "šśşșß", "t": "þťţŧ", "u": "ùúûüūůűų", "v": "ʋ", "w": "ŵ", "y": "ýÿŷ", "z": "žźż",
    "а": "әӑ", "г": "ґғѓ", "е": "єёӗ", "и": "іїӣ", "к": "қќ", "н": "ңњ", "о": "өӧ", "у": "ўүұ",
    "с": "ѕҫ", "ч": "ћђџҷ",
}  # fmt: skip
WESTERN_VOWELS = {"a": "àâââäãå", "e": "èêêëë", "i": "ìîîîï", "o": "òôõø", "u": "ùûûûü"}
PLAINLY_SPELT = ("nl", "af", "eu", "id", "sw", "tl", "cy", "br", "oc", "sq", "it")
NAMED_ABROAD = ("fr", "it", "pt", "es", "de", "da", "nb", "sv", "is", "ca", "nl")
ROMANCE = ("fr", "fr", "it", "pt", "es", "ca", "oc")
_LIGATURES = re.compile("ae|oe|a$")
SIGNS_AFTER = "””’’»»“…………®®™™–—\xa0\xa0\xa0°²³©·†´•‘›«º¹±§€"
VARIABLES = "abcdefghijklmnpqrstuvwxyz" * 2 + "xxxyyaann" * 2 + "ABCFHLMNPRSTUVX"
OPERATORS = "≤≥" * 3 + "≠≈≡±×÷·∙•°†‡√∞∩∂∆∑∏∫¬≪∈⊂→′²³µπΣΩαβδεστφ–"
NOTATIONS = (
    *["{a}{o}{b}"] * 4, "{a}{o}{b}{o}{c}", "{n}{o}{a}{o}{b}", "{a}{o}({b}{c})", "{a}{o}{b}{c}",
    "{c}({a}){o}{b}", "({a}{o}{b})", "{a}{o}{b}+{c}", "{a}{o}{n}", "{a}{o}", "{o}{a}", "{n} k{u}",
    "{n} M{u}", "%{a}{u}", "{n}{u} x {n}{u}", "«%{a}»", "«%A»", "„%{a}“", "«{a}»",
    "“{a}”",
)  # fmt: skip
DECORATIVE = "¤°º·¸¸¯´¨×÷±«»¬¦§¶•†‡¡¿®©™£¥¢ø‹›˜…–—¹²³½.,`'*~-="
EMOJI = (range(0x1F600, 0x1F650), range(0x1F300, 0x1F600), range(0x1F900, 0x1FA00))
FAVOURITES, TEXT_EMOJI = "👍😍🙏😁🎁📝🔍⭐❌❗", "❤❤❤⚠✔☀✈➡☺"
SMALL_SCRIPTS = (
    range(0x3131, 0x3164),
    range(0x3105, 0x312A),
    range(0x3041, 0x3094),
    range(0x621, 0x653),
)
MENTIONS = (
    "{}",
    "{}",
    '"{}"',
    '["{}"',
    "{1} % {0}",
    "{0} {1} {2} {3}",
    "{1}   {0}   {2}",
    "[AEIOU{}aeiou]",
)
# Blocks that legacy encodings have, so that their text can be written back and read anew.
ENCODED_BLOCKS = (
    (0x100, 0x180), (0x250, 0x2B0), (0x391, 0x3CF), (0x400, 0x460), (0x400, 0x500), (0x5D0, 0x5EB),
    (0x621, 0x653), (0x600, 0x700), (0xE01, 0xE5C), (0x2010, 0x2040), (0x2160, 0x2200),
    (0x2200, 0x2300), (0x2460, 0x2500), (0x2500, 0x2580), (0x2580, 0x2600), (0x2600, 0x2670),
    (0x3001, 0x3040), (0x3041, 0x3097), (0x30A1, 0x30FB), (0x3105, 0x312A), (0x3131, 0x314F),
    (0x3131, 0x3164), (0x3131, 0x318F), (0x3200, 0x3400), (0xAC00, 0xD7A4), (0x4E00, 0x9FA6),
    (0xF900, 0xFA2E), (0xFF01, 0xFF5F), (0xFF61, 0xFFA0), (0xFF66, 0xFF9E),
)  # fmt: skip
LONE_SIGNS = "··••——––°°±××→→←✓✔€£§©®µ…≤≥≈ααββγδλμπσΔΩ"
REPERTOIRES = ("gb2312", "gb2312", "gbk", "big5", "cp932", "euc_kr")
CHARTED = (
    "cp1252",
    "cp1252",
    "latin-1",
    "cp1250",
    "cp1251",
    "cp437",
    "mac_roman",
    "koi8_r",
    "cp1253",
    "cp874",
)

Kind = Callable[[Random, Library, str], str]


def _cased(rng: Random, text: str) -> str:
    return rng.choice((str, str, str.title, str.title, str.title, str.upper))(text)


def line(rng: Random, library: Library, language: str) -> str:
    lines = line_in(rng, library, language).split("\n")
    return next((each for each in lines if not each.isascii()), lines[0])[:LONGEST]


def rare_words(rng: Random, library: Library, language: str) -> str:
    text = library.texts[language]
    words = [rng.choice(text.words.items) for _ in range(rng.choice((0, 0, 0, 1, 1, 2)))]
    words.insert(rng.randint(0, len(words)), rng.choice(text.non_ascii_words.items))
    return _cased(rng, ("" if language in UNSPACED else " ").join(words))


def common_word(rng: Random, library: Library, language: str) -> str:
    return _cased(rng, library.texts[language].non_ascii_words.draw(rng))


def name(rng: Random, library: Library, language: str) -> str:
    if language in ("zh", "zh-Hant", "ja", "ko", "yue"):
        words = library.texts[language].non_ascii_words
        return "".join(
            rng.choice(rng.choice(words.items)) for _ in range(rng.choice((1, 2, 2, 3, 3, 4)))
        )
    names = library.names.get(language) or library.texts[language].non_ascii_words.items
    return _cased(rng, " ".join(rng.choice(names) for _ in range(rng.choice((1, 1, 2)))))


def quoted_name(rng: Random, library: Library, language: str) -> str:
    """As a cell has the name of a firm or a work, with a word beside it."""
    words = [rng.choice((common_word, rare_words))(rng, library, language)]
    name = rng.choice((library.english, library.texts[language])).words.draw(rng)
    opening, closing = QUOTES.get(language, USUAL_QUOTES).draw(rng)
    words.insert(rng.randint(0, 1), rng.choice((opening, opening, "")) + name + closing)
    return _cased(rng, " ".join(words))


def report(rng: Random, library: Library, language: str) -> str:
    """A sentence that names people from elsewhere, as the news does."""
    words = library.texts[language].non_ascii_lines.draw(rng).split(" ")
    for _ in range(rng.randint(1, 3)):
        source = library.texts[rng.choice(NAMED_ABROAD)]
        made = rng.choice(rng.choice((source.non_ascii_words, *[library.english.words] * 3)).items)
        words.insert(rng.randint(0, len(words)), made.title())
    return " ".join(words)[:LONGEST]


def trademark(rng: Random, library: Library, language: str) -> str:
    """Its last letter and its sign may be valid UTF-8."""
    word = rng.choice(library.texts[rng.choice(NAMED_ABROAD)].non_ascii_words.items).upper()
    return word.rstrip(ascii_uppercase) + rng.choice("™™®")


def respelt(rng: Random, library: Library, language: str) -> str:
    """A word of a language that the model does not know."""
    word = library.texts[language].words.draw(rng)
    letters = (
        rng.choice(ACCENTED.get(each, each)) if rng.random() < 0.2 else each for each in word
    )
    return _cased(rng, "".join(letters))


def invented(rng: Random, library: Library, language: str) -> str:
    """A phrase in such a language, which uses a few accents all the time."""
    words = library.texts[rng.choice((language, *PLAINLY_SPELT))].words
    text = " ".join(words.draw(rng) for _ in range(rng.choice((2, 3, 5, 8, 14))))
    table = WESTERN_VOWELS if rng.random() < 0.7 else ACCENTED
    accents = {each: rng.choice(table[each]) for each in rng.sample(list(table), rng.randint(1, 3))}
    share = rng.uniform(0.2, 0.7)
    text = "".join(accents.get(each, each) if rng.random() < share else each for each in text)
    if rng.random() < 0.15:  # or a middle dot, to keep two letters apart
        text = text[: (at := rng.randrange(len(text)) + 1)] + "·" + text[at:]
    return rng.choice((str, str.capitalize))(text)


def part_of(rng: Random, sentence: str) -> str:
    """The whole of it, or a few words as a name or a label has."""
    return sentence[:LONGEST] if rng.random() < 0.5 else _cased(rng, few_words(rng, sentence, ""))


def signed_word(rng: Random, library: Library, language: str) -> str:
    """A letter with an accent just before a sign is how UTF-8 looks."""
    word = library.texts[language].non_ascii_words.draw(rng)
    ends = [place + 1 for place, letter in enumerate(word) if letter >= "\x80"]
    word = rng.choice((str, str.upper, str.upper))(
        word[: rng.choice(ends or [None])] if rng.random() < 0.5 else word
    )
    after = rng.choice(("", "", " ", "s", "S")) + rng.choice(
        ("", "", library.texts[language].words.draw(rng))
    )
    return word + rng.choice((*SIGNS_AFTER, *"??' ", "??", "...", '"')) + after


def end_of_quotation(rng: Random, library: Library, language: str) -> str:
    """In some code page its closing sign is a letter, which may make a word of the last one."""
    words = library.texts[rng.choice((language, "sl", "hr", "cs", "pl", "de", "da"))].words
    return _cased(rng, words.draw(rng)) + rng.choice("«««»»»““”‹›…")


def miscased(rng: Random, library: Library, language: str) -> str:
    """Changed in case by a program that knows only ASCII."""
    word = rare_words(rng, library, language)
    return rng.choice((word.upper().encode().title(), word.encode().upper())).decode()


def placeheld(rng: Random, library: Library, language: str) -> str:
    """With the sign that a database puts for each letter that it cannot store."""
    text = rng.choice((line, line, rare_words))(rng, library, rng.choice((language, *NAMED_ABROAD)))
    text = rng.choice((str, str.upper))(text)
    lost = {each for each in text if each >= "\x80"}
    # Some code pages have one of these letters for that sign, so a repair would be about right.
    if 2 * len(text.encode("ascii", "ignore")) < len(text) or set("".join(lost).lower()) <= set(
        "øöżæ"
    ):
        return text
    return text.translate(dict.fromkeys(map(ord, lost), "¿"))


def hyphenated(rng: Random, library: Library, language: str) -> str:
    words = line(rng, library, language).split(" ")
    size = rng.randint(2, 4)
    return " ".join(
        "\xad".join(word[at : at + size] for at in range(0, len(word), size))
        if len(word) > 2 * size
        else word
        for word in words
    )


@cache
def _repertoire(codec: str) -> str:
    characters = map(chr, (*range(0x4E00, 0x9FA6), *range(0xAC00, 0xD7A4)))
    return "".join(each for each in characters if 0 < len(each.encode(codec, "ignore")) <= 2)


def ideographs(rng: Random, library: Library, language: str) -> str:
    characters = _repertoire(rng.choice(REPERTOIRES))
    made = rng.choices(characters, k=rng.choice((1, 2, 2, 2, 2, 3, 3, 4)))
    if rng.random() < 0.4:
        made[rng.randrange(len(made))] = library.texts[
            rng.choice(("zh", "zh-Hant", "ja"))
        ].non_ascii_words.draw(rng)[0]
    return rng.choice(("{}",) * 6 + ("{1} {0}", "{0}{1}", "({0}) {1}")).format(
        "".join(made), library.english.words.draw(rng)
    )


def chart(rng: Random, library: Library, language: str) -> str:
    """Characters in the order of Unicode or of a code page, as programs list them."""
    if rng.random() < 0.5:
        characters = bytes(range(0x80, 0x100)).decode(rng.choice(CHARTED), "ignore")
    elif rng.random() < 0.5:
        codec, lead = rng.choice(REPERTOIRES), rng.randrange(0x88, 0xFD)
        pairs = (bytes((lead, trail)).decode(codec, "ignore") for trail in range(0xA1, 0xFF))
        characters = "".join(each for each in pairs if len(each) == 1) or _repertoire(codec)
    else:
        start = rng.choice(
            (
                0x80,
                0xA0,
                0xC0,
                0x100,
                0x390,
                0x410,
                0x2010,
                0x2500,
                0x3041,
                0xFF61,
                rng.randrange(0x3000),
            )
        )
        characters = "".join(map(chr, range(max(start, 0x80), max(start, 0x80) + 100)))
    row = characters[rng.randrange(len(characters)) :][: rng.choice((1, 2, 4, 8, 16, 32, 100))]
    row = "".join(each for each in row if rng.random() < 0.7) if rng.random() < 0.5 else row
    if rng.random() < 0.15:
        return (
            "["
            + "".join(f"{low}-{high}" for low, high in zip(row[::4], row[3::4], strict=False))
            + "]"
        )
    return rng.choice(("{}", '"{}"', "'{}': 1")).format(
        rng.choice(("", "", "", " ", "', '")).join(row)
    )


def quoted_character(rng: Random, library: Library, language: str) -> str:
    """A character or two that an English sentence talks about."""
    word = library.texts[rng.choice((language, "zh", "zh-Hant", "ja", "ko"))].non_ascii_words
    made = rng.choice((word.draw(rng), rng.choice(word.items)))[: rng.choice((1, 1, 2))]
    made = _western_by_chance(rng) if rng.random() < 0.5 else made
    words = library.plain_english.draw(rng).split(" ")[: rng.randint(1, 10)]
    words.insert(
        rng.randint(0, len(words)),
        rng.choice(("{}", "{}", "{}", "({})", "'{}'", "{},")).format(made),
    )
    return " ".join(words)


def _western_by_chance(rng: Random) -> str:
    """A character whose bytes are a Western letter in UTF-8."""
    letter = rng.choice("àáäçèééêíñóöüß")
    return letter.encode().decode(rng.choice(("gbk", "cp950", "cp949")), "ignore")


def message(rng: Random, library: Library, language: str) -> str:
    """East Asian text with a placeholder or a Latin name tight against its next character."""
    text = line(rng, library, rng.choice(("ja", "zh", "zh-Hant", "ko")))[: rng.randint(4, 40)]
    tight = rng.choice((f"%{rng.choice('ddssiu')}", library.english.words.draw(rng)[:4].upper()))
    at = rng.choice((0, rng.randint(0, len(text))))
    return text[:at] + tight + _western_by_chance(rng) * (rng.random() < 0.5) + text[at:]


def sign_list(rng: Random, library: Library, language: str) -> str:
    """Currency signs and punctuation in a row, as patterns and the samples of fonts have them."""
    signs = rng.sample("$€£¢¥¤™®©", rng.randint(2, 5))
    signs.insert(rng.choice((0, 0, len(signs))), "$" * ("$" not in signs))
    before, after = ("".join(rng.sample(printable[:94], rng.randint(0, 12))) for _ in range(2))
    return rng.choice(("{1}{0}{2}", "{1}{0}{2}", "[{0}]")).format("".join(signs), before, after)


def half_width(rng: Random, library: Library, language: str) -> str:
    """Names and words in half-width kana, as banks and tills write them."""
    words = (
        rng.choice(library.texts["ja"].non_ascii_words.items).translate(HALF_WIDTH_KANA)
        for _ in range(9)
    )
    return " ".join([word for word in words if min(word) > "\uff60"][: rng.randint(1, 3)])


def mistyped(rng: Random, library: Library, language: str) -> str:
    """With the wrong sign for an apostrophe or a space, or Latin letters among Cyrillic ones."""
    if rng.random() < 0.4:
        return rare_words(rng, library, rng.choice(("sr", "sr", "mk", "ru", "uk"))).translate(
            rng.choice(LOOK_ALIKES)
        )
    text = library.texts[language]
    words = [text.words.draw(rng) for _ in range(rng.randint(1, 4))]
    if rng.random() < 0.2:  # or Cyrillic among Latin, which a change of script has missed
        latin = line(rng, library, rng.choice(("sr-Latn", "hr", "az", "ro", "en")))
        return latin.replace(
            *rng.choice(("aа", "aа", "eе", "oо", "jј", "cс")), rng.choice((1, 2, 9))
        )
    if rng.random() < 0.1:  # abbreviations, run together
        short = [library.texts[rng.choice(("ru", "uk", "bg"))].words.draw(rng) for _ in range(2)]
        return "".join(
            rng.choice(short)[: rng.randint(1, 2)].title() for _ in range(rng.randint(2, 4))
        )
    if rng.random() < 0.2:  # as a menu has it
        return " ".join(words).capitalize() + rng.choice(("…", "…", "\xa0:", "’"))
    if rng.random() < 0.4:
        return rng.choice("·•\xa0\xa0").join(words)
    words[-1] = (
        rng.choice((*"ldzOs", words[-1]))
        + rng.choice("‘‘’´”“‚")
        + rng.choice(("", "s", "n", text.words.draw(rng)))
    )
    return " ".join(words)


def notation(rng: Random, library: Library, language: str) -> str:
    """A sign or a foreign letter tight between Latin letters, as in mathematics and in formats."""
    a, b, c = (rng.choice(VARIABLES) for _ in range(3))
    if rng.random() < 0.06:  # an estimate, squared
        made = rng.choice("ÂÊÎÎÔÛ") + rng.choice("²²³")
        return f"{made} {library.plain_english.draw(rng)[: rng.randint(0, 30)].lower()}"
    operator, shape = rng.choice(OPERATORS), rng.choice(NOTATIONS)
    made = shape.format(a=a, b=b, c=c, o=operator, n=rng.randrange(200), u=rng.choice("бБгГВтмΩ"))
    if rng.random() < 0.5:
        return made
    words = line(rng, library, rng.choice((language, "en"))).split(" ")[: rng.randint(1, 12)]
    words.insert(rng.randint(0, len(words)), made)
    return " ".join(words)


def directed(rng: Random, library: Library, language: str) -> str:
    """Latin text with the marks of direction that it gets near Arabic or Hebrew."""
    words = library.texts[rng.choice(("en", *PLAINLY_SPELT))].lines.draw(rng).split(" ")
    before, after = rng.choice(
        (("", "\u200e"), ("\u200e", ""), ("\u200f", "\u200e"), ("\u200f", ""))
    )
    rest = rng.choice(("", "", ": " + line(rng, library, rng.choice(("ar", "fa", "he")))))
    return (before + " ".join(words[: rng.randint(1, 8)]) + after + rest)[:LONGEST]


def decoration(rng: Random, library: Library, language: str) -> str:
    """Signs put together for their looks."""
    palette = rng.choices(DECORATIVE, k=rng.randint(1, 6))
    made = "".join(rng.choices(palette, k=rng.choice((1, 2, 2, 3, 4, 6, 12))))
    shape = rng.choice(("{0}", "{0}", "{0}{2}", "{0} {1} {2}", "{0}{1}{2}", "{0} {1}"))
    return shape.format(made, _cased(rng, library.english.words.draw(rng)), made[::-1])


def with_sign(rng: Random, library: Library, language: str) -> str:
    """A price, a quotation or an emoji, with little around it."""
    text = library.texts[language]
    if rng.random() < 0.35:
        emoji = "".join(chr(rng.choice(rng.choice(EMOJI))) for _ in range(rng.choice((1, 1, 2))))
        if rng.random() < 0.4:
            emoji = rng.choice((rng.choice(FAVOURITES), rng.choice(TEXT_EMOJI) + "\ufe0f"))
        return rng.choice(("{0}", "{1} {0} {2}", "{1} {0}", "{1} {2} {0}", "{1}{0}")).format(
            emoji, text.words.draw(rng), text.words.draw(rng)
        )
    return few_words(rng, signed(rng, library, text), language).partition("\n")[0][:LONGEST]


def jumble(rng: Random, library: Library, language: str) -> str:
    """Letters as tests, keyboard maps and patterns have them: alone, or in no order."""
    choice = rng.random()
    if choice < 0.3:
        characters = bytes(range(0x80, 0x100)).decode(rng.choice(CHARTED), "ignore")
        letters = [each for each in characters if each.isalpha() or choice < 0.06]
    elif choice < 0.4:
        letters = list(map(chr, rng.choice(SMALL_SCRIPTS)))
    else:
        words = library.texts[language].non_ascii_words
        letters = list({each: 0 for _ in range(20) for each in words.draw(rng) if each >= "\x80"})
    count = rng.choice((1, 1, 1, 1, 1, 2, 3, 5, 10, 16))
    made = (
        "".join(rng.sample(letters, min(count, len(letters))))
        if rng.random() < 0.85
        else rng.choice(letters) * count
    )
    words = [library.english.words.draw(rng).upper() for _ in range(3)]
    return rng.choice(MENTIONS).format(rng.choice((str, str, str.upper))(made), *words)


@cache
def _assigned(start: int, end: int) -> str:
    return "".join(c for c in map(chr, range(start, end)) if unicodedata.category(c)[0] not in "CZ")


def of_block(rng: Random, library: Library, language: str) -> str:
    """Characters of any block of Unicode, as chat, codes and scripts that no model knows have."""
    start = rng.choice((rng.randrange(2, 0x68), rng.randrange(2, 0x3F8))) * 0x80
    block = rng.choice(ENCODED_BLOCKS) if rng.random() < 0.7 else (start, start + 0x80)
    characters = _assigned(*block) or _assigned(*ENCODED_BLOCKS[0])
    if rng.random() < 0.25:
        characters = "".join(rng.choices(characters, k=rng.randint(1, 3)))
    words = (
        "".join(rng.choices(characters, k=rng.choice((1, 2, 2, 2, 3, 3, 4, 5, 6, 8))))
        for _ in range(rng.choice((1, 1, 1, 1, 2, 3)))
    )
    return " ".join(words)


def table_entry(rng: Random, library: Library, language: str) -> str:
    """A letter, and the space before its name or its tag."""
    letter = rng.choice((chr(rng.randrange(0xC0, 0x100)), rng.choice("ÂÃÃÄÅ")))
    return rng.choice(("{} ", "{} ", " {} ", "{}  ", "{} = ", "{} ({})")).format(
        letter, ord(letter)
    )


def transliterated(rng: Random, library: Library, language: str) -> str:
    """A name in the Latin letters of some romanisation, with one accent."""
    words = [
        library.texts[rng.choice(("hr", "sl", "pl", "tr", *PLAINLY_SPELT))].words.draw(rng)
        for _ in range(rng.randint(1, 3))
    ]
    if places := [at for at, letter in enumerate(words[-1]) if letter in WESTERN_VOWELS]:
        word, at = words[-1], rng.choice((places[0], rng.choice(places)))
        words[-1] = word[:at] + rng.choice(WESTERN_VOWELS[word[at]]) + word[at + 1 :]
    return " ".join(rng.sample(words, len(words))).title()


def ligatured(rng: Random, library: Library, language: str) -> str:
    """English in an older spelling, with æ or œ, and Latin plurals."""
    words = [library.english.words.draw(rng) for _ in range(rng.choice((0, 0, 1, 1, 2, 5)))]
    source = library.texts[rng.choice(("en", "en", "it", "es"))].words
    while (made := _LIGATURES.sub(_ligature, word := rng.choice(source.items))) == word:
        pass
    words.insert(rng.randint(0, len(words)), made)
    return _cased(rng, " ".join(words))


def _ligature(match: re.Match[str]) -> str:
    return "œ" if match[0] == "oe" else "æ"


def dialect(rng: Random, library: Library, language: str) -> str:
    """A Romance language with one accent for another, as its neighbours and its typists have."""
    text = rng.choice((rare_words, common_word, name))(rng, library, rng.choice(ROMANCE))
    decomposed = unicodedata.normalize("NFD", text).replace(*rng.sample("\u0300\u0301\u0302", 2))
    return unicodedata.normalize("NFC", decomposed)


def lone_sign(rng: Random, library: Library, language: str) -> str:
    """English with a sign, a Greek letter or a phonetic spelling between its words."""
    words = library.plain_english.draw(rng).split(" ")[: rng.randint(2, 10)]
    sign = rng.choice(LONE_SIGNS)
    for _ in range(rng.choice((1, 1, 2, 2, 3))):
        sign = rng.choice(LONE_SIGNS[-12:]) if sign.isalpha() else sign
        spelt = f"/{respelt(rng, library, 'sw').lower()[:4]}{rng.choice('ŋɔɛəʃɪ')}/"
        words.insert(rng.randint(1, max(len(words) - 1, 1)), spelt if rng.random() < 0.08 else sign)
    return " ".join(words)


def repeated(rng: Random, library: Library, language: str) -> str:
    """Saying a thing again is no evidence that it is garbled."""
    if rng.random() < 0.3:  # a rule or padding, tight against a word
        run = chr(rng.randrange(0xA0, 0xC0)) * rng.choice((2, 3, 6, 12, 20, 40))
        words = [library.texts[each].words.draw(rng).title() for each in ("en", language)]
        return rng.choice(("{0}{2}", "{1}: {0}{2}", "{2}{0}", "{1} {0} {2}")).format(run, *words)
    made = rng.choice((ornament, decoration, signed_word, ideographs))(rng, library, language)[:12]
    return ((made + rng.choice(("", " ", " ", ", "))) * rng.choice((2, 3, 5, 10, 60)))[:LONGEST]


def drawing(rng: Random, library: Library, language: str = "") -> str:
    if rng.random() < 0.5:
        made = drawings.drawing(rng, lambda: library.english.words.draw(rng), "cp437", False)
        return rng.choice(made.splitlines() or [""])[:LONGEST]
    kind = rng.choice((ornaments.table, ornaments.drawing, ornaments.drawing, ornaments.tree))
    return kind(rng, library).partition("\n")[0]


def ornament(rng: Random, library: Library, language: str) -> str:
    return ornaments.ornament(rng, library).partition("\n")[0]


_LANGUAGE: dict[Kind, float] = {
    line: 40,
    rare_words: 30,
    common_word: 12,
    name: 18,
    with_sign: 12,
    report: 8,
    quoted_name: 4,
    lone_sign: 5,
}
_ODD: dict[Kind, float] = {respelt: 4, signed_word: 6, miscased: 1}
_ONLY_CLEAN: dict[Kind, float] = {
    line: 20, ideographs: 22, invented: 3, ornament: 8, jumble: 5, mistyped: 5, chart: 4,
    decoration: 4, quoted_character: 4, repeated: 3, half_width: 2, hyphenated: 1, drawing: 3,
    notation: 4, directed: 1, trademark: 1, of_block: 16, table_entry: 1, transliterated: 3,
    placeheld: 0.5, end_of_quotation: 2, ligatured: 1, dialect: 2, message: 1.5, sign_list: 1,
}  # fmt: skip
LANGUAGE = Urn((_LANGUAGE | {respelt: 1, signed_word: 1}).items())
NEIGHBOUR = Urn((_LANGUAGE | _ODD | {line: 5, ornament: 4}).items())
# The gate cannot tell an unknown language from mojibake of a known one, so it must pass both on.
FAMILIAR = Urn(
    (
        _LANGUAGE
        | _ODD
        | _ONLY_CLEAN
        | dict.fromkeys((invented, transliterated, of_block, placeheld, ligatured, dialect), 0)
        | {respelt: 1, ideographs: 18}
    ).items()
)
ANY = Urn((_LANGUAGE | _ODD | _ONLY_CLEAN).items())


def language(rng: Random, library: Library, tag: str) -> str:
    """Text such as gets garbled."""
    return LANGUAGE.draw(rng)(rng, library, tag)


def neighbour(rng: Random, library: Library, tag: str) -> str:
    return NEIGHBOUR.draw(rng)(rng, library, tag)[:40]


def familiar(rng: Random, library: Library, tag: str) -> str:
    return FAMILIAR.draw(rng)(rng, library, tag)


def clean(rng: Random, library: Library, tag: str) -> str:
    return ANY.draw(rng)(rng, library, tag)
