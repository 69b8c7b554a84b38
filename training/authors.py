"""The pieces of a file that are not ASCII: remarks, signs, pictures, alphabets and names."""

import re
from functools import cache
from random import Random

from training import drawings, phrases, screens
from training.contexts import filler, plain_word
from training.texts import Library, Urn
from training.writing import HALF_WIDTH_KANA
from ungarble.charsets.registry import BY_NAME

# The share of an encoding's files that have pictures. ANSI and NFO art is nearly all cp437.
DRAWS = {
    "cp437": 0.7, "cp866": 0.45, "cp850": 0.3, "cp855": 0.2, "cp858": 0.2, "koi8_r": 0.04,
    "johab": 0.3, "cp950": 0.25, "cp949": 0.1, "gb18030": 0.07, "cp932": 0.1, "euc_jp": 0.02,
}  # fmt: skip
OTHER_DOS_DRAWS = 0.45
# Pascal, assembly and batch files, which most of what is left of DOS is written in.
_DOS_CODE = re.compile(r"(?im):=|^\s*(begin|end;|procedure|function|mov|push)\b")
_TOKEN_EDGE = re.compile(r"\b|$")


class Author:
    """Writes the pieces of one file, in one language and as far as one encoding allows."""

    def __init__(self, rng: Random, library: Library, language: str, codec: str) -> None:
        self.rng, self.library, self.language, self.codec = rng, library, language, codec
        self.text = library.texts[language]
        self.is_wide = BY_NAME[codec].is_multi_byte and not BY_NAME[codec].composes
        self.is_dos = "DOS" in BY_NAME[codec].title
        self.draws = rng.random() < DRAWS.get(codec, OTHER_DOS_DRAWS * self.is_dos)
        self.case = str.upper if rng.random() < (0.2 if self.is_dos else 0.07) else str
        # Many a program is in English, but for its frames and a word or two.
        self.pictures = 0.9 if language == "en" else rng.choice((0.2, 0.5, 0.9))
        self.signs = [signs_in(codec).draw(rng) for _ in range(rng.choice((1, 1, 1, 2, 4)))]

    def words(self) -> str:
        """A few words, in a picture or a comment."""
        rng = self.rng
        if self.language == "en" or rng.random() < 0.25:
            return " ".join(plain_word(rng, self.library) for _ in range(rng.randint(1, 4))).title()
        return self.case(phrases.few_words(rng, self.text.lines.draw(rng), self.language))

    def remark(self) -> str:
        """Something outside ASCII."""
        rng = self.rng
        if self.draws and rng.random() < self.pictures:
            return self.picture()
        if rng.random() < (0.7 if self.language == "en" else 0.08):
            return self.sign()
        if self.language != "en" and not self.is_wide and rng.random() < 0.05:
            return self.alphabet()
        if self.language != "en" and rng.random() < 0.12:
            return self.case(self.text.non_ascii_words.draw(rng).capitalize())
        if self.language != "en" and rng.random() < 0.08:  # a name among English words
            word = rng.choice((str, str.capitalize))(self.text.non_ascii_words.draw(rng))
            ending = rng.choice(("", "", ".cpp", ".h", ":", "_1"))
            return f"{word}{ending} {plain_word(rng, self.library)}"
        if self.language == "ja" and rng.random() < 0.1:
            return self.words().translate(HALF_WIDTH_KANA)
        return self.case(phrases.phrase(rng, self.library, self.language)[:400])

    def picture(self) -> str:
        rng = self.rng
        if rng.random() < 0.1:
            return self.anywhere(rng.choice([*drawings.PIECES.items, *drawings.BOXES.draw(rng)]))
        if rng.random() < 0.15:
            return screens.statements(rng, self.words)
        return drawings.drawing(rng, self.words, self.codec, self.is_wide)

    def sign(self) -> str:
        pattern = self.rng.choice(self.signs)
        if self.rng.random() < 0.25:
            return self.anywhere("".join(char for char in pattern if not char.isascii())[:3])
        return phrases.with_sign(self.rng, pattern, self.words(), self.text)

    def anywhere(self, piece: str) -> str:
        """At any place in a line, so that a setting which no pattern foresaw is no surprise."""
        rng = self.rng
        line = self.words() if rng.random() < 0.5 else rng.choice(self.library.filler["code"])
        place = rng.choice([edge.start() for edge in _TOKEN_EDGE.finditer(line)])
        place = place if rng.random() < 0.85 else rng.randint(0, len(line))
        shape = rng.choice(("{}", "{}", "{}", "{}", "'{}'", '"{}"', "({})", "[{}]", " {} ", "{}1"))
        return line[:place] + shape.format(piece) + line[place:]

    def code(self, kind: str) -> str:
        """Some lines of ASCII."""
        for _ in range(3 if self.is_dos and kind == "code" else 1):
            if _DOS_CODE.search(lines := filler(self.rng, self.library, kind)):
                break
        return self.case(lines)

    def alphabet(self) -> str:
        """Letters that a program lists, to sort, to match or to change their case."""
        rng = self.rng
        text = "".join(
            self.text.non_ascii_words.draw(rng) for _ in range(rng.choice((1, 4, 60, 60)))
        )
        letters = sorted({char for char in text if not char.isascii()})
        letters = rng.choice(
            (letters, [*map(str.upper, letters)], [*map(str.upper, letters), *letters])
        )
        return (
            "'" + rng.choice(("", "", "", " ", "', '", "','", "|", "', 1\n'")).join(letters) + "'"
        )

    def name(self) -> str:
        names = self.library.names.get(self.language)
        if self.language == "en":
            names = self.library.names[phrases.NAME_ORIGINS.draw(self.rng)]
            if self.rng.random() < 0.1:
                return phrases.with_accent(self.rng, self.text.words.draw(self.rng).capitalize())
        if names and self.rng.random() < 0.5:
            return self.rng.choice(names)
        return self.text.words.draw(self.rng).capitalize()


@cache
def signs_in(codec: str) -> Urn[str]:
    """The patterns with a sign that the encoding has."""
    signs = phrases.SIGN_SHARES | phrases.TECHNICAL_SIGNS | phrases.OWN_SIGNS.get(codec, {})
    weighted = [
        each for each in signs.items() if each[0].encode(codec, "ignore").decode(codec) == each[0]
    ]
    if BY_NAME[codec].is_multi_byte:
        weighted += [
            (f"{{}}{sign}{{}}", 1.0) for sign in phrases.EAST_ASIAN_SIGNS + "，。：；（）！？、"
        ]
    return Urn(weighted or [("{}", 1.0)])
