"""Files in which a character or two is all that there is to go by.

Such a character can be anything that its encoding has, in any setting. The models have to see that,
or they take a sign that no pattern foresaw for a word of another script, and are sure of it.
"""

import unicodedata
from functools import cache
from random import Random

from training import contexts
from training.texts import Library, Urn
from training.writing import HALF_WIDTH_KANA
from ungarble.charsets.decoding import byte_table
from ungarble.charsets.registry import BY_NAME

# "@" is the character and "{}" a word.
SHAPES = Urn({
    "@": 6, "@@": 2, "@@@": 1, "@" * 4: 1, "@" * 12: 1, "@" * 40: 1, "@=" * 12: 0.4, "-@" * 6: 0.4,
    "'@'": 3, '"@"': 3, "(@)": 1, "{}@": 3, "@{}": 3, '"@{}"': 1, "{}@{}": 1, "{} @ {}": 3,
    "@ {}": 2, "@@ {}": 1, "{} @@": 1, "12@": 1, "{}@\n{}@": 1,
}.items())  # fmt: skip
LISTS = ("{}", "{}", "{}", '"{}"', "({})", "[{}]", "'{}'")
CLASSES = ("[a-zA-Z{}]", "/[^a-z0-9{}]/", "'^[{}]+$'", "[A-Z{}]*", "tr/{}/", '"{}"')
# The ends of the ranges with which programs match a script.
RANGES = (
    "가-힣", "가-힣", "ㄱ-ㅎ", "一-龥", "一-龠", "ぁ-ん", "ァ-ヶ", "а-я", "а-яё", "А-я", "À-ÿ",
    "α-ω", "א-ת", "ا-ي", "ก-๙", "À-ž", "ｦ-ﾟ", "０-９",
)  # fmt: skip
QUOTING = Urn({
    "da": 3, "nb": 3, "sv": 3, "de": 4, "fr": 3, "es": 2, "pt": 1, "is": 0.5, "fi": 1, "it": 0.5,
}.items())  # fmt: skip
HOSTS: Urn[contexts.Setting] = Urn(
    {
        contexts.english: 4,
        contexts.code: 5,
        contexts.mail: 2,
        contexts.markup: 2,
        contexts.one_cell: 1,
    }.items()
)


@cache
def _characters(codec: str) -> Urn[str]:
    """Signs, and Latin letters. A lone letter of another script has samples of its own."""
    weights = {"S": 3, "P": 3, "N": 2, "L": 1}
    return Urn(
        (char, weights[kind])
        for char in byte_table(BY_NAME[codec])[0x80:]
        if (kind := unicodedata.category(char)[0]) in weights and (kind != "L" or char < "ɐ")
    )


def hosted(rng: Random, library: Library, piece: str) -> str:
    return HOSTS.draw(rng)(rng, library, piece)


def shaped(rng: Random, library: Library, char: str) -> str:
    words = [contexts.plain_word(rng, library) for _ in range(2)]
    return SHAPES.draw(rng).format(*words).replace("@", char)


def any_signs(rng: Random, library: Library, codec: str) -> str:
    chars = (_characters(codec).draw(rng) for _ in range(rng.choice((1, 1, 1, 2, 3))))
    return rng.choice(("", " ", " ", "\n")).join(shaped(rng, library, char) for char in chars)


def letters_of(rng: Random, library: Library, language: str) -> str:
    """Some or all of a language's own letters, as one quotes them or lists them in a pattern."""
    words = library.texts[language].non_ascii_words
    text = "".join(words.draw(rng) for _ in range(rng.choice((3, 40, 40))))
    letters = sorted({char for char in text if not char.isascii() and text.count(char) > 1})
    letters = letters[:40] or [char for char in text if not char.isascii()][:1]
    if rng.random() < 0.5:
        rng.shuffle(letters)
    if rng.random() < 0.3:
        letters = letters[: rng.randint(2, 5)]
    small, large = "".join(letters), "".join(char.upper()[0] for char in letters)
    paired = "".join(map("".join, zip(large, small, strict=True)))
    return rng.choice(
        (small, small, large, small + large, large + small, f"{small} {large}", paired)
    )


def quoted_letters(rng: Random, library: Library) -> str:
    return rng.choice(LISTS).format(letters_of(rng, library, QUOTING.draw(rng)))


def character_class(rng: Random, library: Library, language: str) -> str:
    letters = rng.choice(RANGES) if rng.random() < 0.3 else letters_of(rng, library, language)
    return rng.choice(CLASSES).format(letters)


def lone_character(rng: Random, library: Library, language: str) -> str:
    """One letter of a language, or the end of a range."""
    if rng.random() < 0.3:
        ends = rng.choice(RANGES)
        return rng.choice(CLASSES).format(rng.choice((ends, ends[2])))
    word = library.texts[language].non_ascii_words.draw(rng)
    return shaped(rng, library, rng.choice([char for char in word if not char.isascii()] or "é"))


def kana_cells(rng: Random, library: Library) -> str:
    """A table or a bank record that is ASCII but for a few short words in half-width kana."""
    cells: list[str] = []
    while len(cells) < 3:
        word = library.texts["ja"].words.draw(rng).translate(HALF_WIDTH_KANA)
        if len(word) > 1 and all("ｦ" <= char <= "ﾟ" for char in word):
            cells.append(word)
    tables = (contexts.one_cell(rng, library, cell) for cell in cells[: rng.randint(1, 3)])
    return "".join(table[-rng.randint(200, 400) :] for table in tables)
