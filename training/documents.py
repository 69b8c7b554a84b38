"""Whole files, as they lie in old projects: source code, notes, records, style sheets and art.

Unlike prose, such a file may hold only a few characters outside ASCII, or only pictures, and may
repeat one sign or word throughout.
"""

from collections.abc import Callable
from functools import cache
from random import Random

from training import drawings, phrases
from training.contexts import filler, plain_word
from training.texts import Library, Urn
from training.writing import HALF_WIDTH_KANA, write
from ungarble.charsets.registry import BY_NAME

# What stands before and after a piece of text in a program.
COMMENTS = Urn({
    "// {}": 12, "//{}": 8, "/* {} */": 8, "/*{}*/": 2, " * {}": 3, "; {}": 3, ";{}": 4, "# {}": 3,
    "#{}": 1, "{{ {} }}": 2, "{{{}}}": 2, "(* {} *)": 1, "' {}": 2, "'{}": 2, "rem {}": 1,
    "* {}": 1, "-- {}": 1, "% {}": 0.5, "<!-- {} -->": 1, "{}": 4, '  printf("{}\\n");': 2,
    "  writeln('{}');": 2, '\tdb\t"{}"': 1, "echo {}": 1, '$text = "{}";': 2, '\t"{}",': 3,
    "    Caption = '{}'": 1.5, '   Caption  =   "{}"': 1, "<td>{}</td>": 2, "<b>{}</b><br>": 1,
    'value="{}">': 1, "alert('{}');": 1, "x = 0;\t// {}": 4, "\tmov\tax,bx\t;{}": 1, "name={}": 2,
    "INSERT INTO t VALUES (1,'{}');": 1, 'LTEXT "{}",IDC_STATIC,7,7': 0.7, "@ 10,5 SAY '{}'": 0.5,
}.items())  # fmt: skip
RECORDS = (
    "{n};{0};{1}", "{0},{1},{n}", '"{n}","{0}","{1}"', "{n}\t{0}\t{1}", "{n:06} {0:<14}{1:<14}{n}",
    "{0} {1}", "{0}", "{0}, {1}", "{n}|{0}|{n}.50", "0 @I{n}@ INDI\n1 NAME {0} /{1}/\n1 SEX M",
    "2 PLAC {0}, {1}", "({n}, '{0}', '{1}'),", '<option value="{n}">{0}</option>', "{n}={0}",
)  # fmt: skip
# A style sheet, form or resource script often holds no other word of its language.
FONTS = {
    "ko": ("굴림", "돋움") * 3
    + ("굴림체", "돋움체", "바탕", "바탕체", "궁서", "맑은 고딕", "나눔고딕"),
    "zh": ("宋体",) * 4
    + ("新宋体", "黑体", "微软雅黑", "楷体", "楷体_GB2312", "仿宋", "隶书", "幼圆"),
    "zh-Hant": ("新細明體",) * 3 + ("細明體", "標楷體", "微軟正黑體"),
    "ja": ("ＭＳ Ｐゴシック",) * 2 + ("ＭＳ ゴシック", "ＭＳ 明朝", "ＭＳ Ｐ明朝", "メイリオ"),
}
FONT_RULES = (
    ".{name} {{font-family:{0}; font-size:9pt; color:#333333;}}",
    'body, td {{ font-size: 12px; font-family: "{0}", "{1}", Arial, sans-serif; }}',
    "a:link {{font:9pt {0},{1};text-decoration:none}}", '<font face="{0}" size=2>',
    "  Font.Name = '{0}'", 'FONT 9, "{0}"', '  Name  =   "{0}"', 'new Font("{0}", 0, 12)',
)  # fmt: skip
# The share of an encoding's files that have pictures. ANSI and NFO art is nearly all cp437.
DRAWS = {
    "cp437": 0.7, "cp866": 0.4, "cp850": 0.3, "cp852": 0.3, "cp865": 0.3, "cp857": 0.3,
    "cp737": 0.3, "cp862": 0.3, "cp860": 0.3, "cp775": 0.3, "cp855": 0.2, "cp858": 0.2,
    "koi8_r": 0.04, "johab": 0.3, "cp950": 0.25, "cp949": 0.1, "gb18030": 0.07, "cp932": 0.1,
    "euc_jp": 0.02,
}  # fmt: skip
# Of those, the share that is nothing but a picture.
ART = {"cp437": 0.3, "cp950": 0.5, "gb18030": 0.25, "cp949": 0.2, "johab": 0.3}
FEW_OR_MANY = (1, 1, 1, 2, 2, 3, 4, 6, 10, 16)


class Author:
    """Writes the pieces of one file, in one language and as far as one encoding allows."""

    def __init__(self, rng: Random, library: Library, language: str, codec: str) -> None:
        self.rng, self.library, self.language, self.codec = rng, library, language, codec
        self.text = library.texts[language]
        self.is_wide = BY_NAME[codec].is_multi_byte
        self.draws = rng.random() < DRAWS.get(codec, 0)
        self.case = str.upper if rng.random() < 0.1 else str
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
        if self.draws and rng.random() < (0.9 if self.language == "en" else 0.45):
            return drawings.drawing(rng, self.words, self.codec, self.is_wide)
        if rng.random() < (0.7 if self.language == "en" else 0.08):
            return phrases.with_sign(rng, rng.choice(self.signs), self.words(), self.text)
        if self.language != "en" and not self.is_wide and rng.random() < 0.05:
            return self.alphabet()
        if self.language != "en" and rng.random() < 0.08:  # a name among English words
            word = rng.choice((str, str.capitalize))(self.text.non_ascii_words.draw(rng))
            ending = rng.choice(("", "", ".cpp", ".h", ":", "_1"))
            return f"{word}{ending} {plain_word(rng, self.library)}"
        if self.language == "ja" and rng.random() < 0.1:
            return self.words().translate(HALF_WIDTH_KANA)
        return self.case(phrases.phrase(rng, self.library, self.language)[:400])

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
        return "'" + rng.choice(("", "", "", " ", "', '", "','", "|")).join(letters) + "'"

    def name(self) -> str:
        names = self.library.names.get(self.language)
        if self.language == "en":
            names = self.library.names[phrases.NAME_ORIGINS.draw(self.rng)]
        if names and self.rng.random() < 0.5:
            return self.rng.choice(names)
        return self.text.words.draw(self.rng).capitalize()


def source_code(author: Author) -> list[str]:
    rng = author.rng
    kind = rng.choice(("code", "code", "code", "markup", "config"))
    styles = [COMMENTS.draw(rng) for _ in range(2)]
    pieces = []
    for _ in range(rng.choice(FEW_OR_MANY)):
        style = rng.choice(styles)
        pieces.append(filler(rng, author.library, kind))
        pieces.append("\n".join(map(style.format, author.remark().split("\n"))))
    pieces.append(filler(rng, author.library, kind))
    return pieces * rng.choice((1, 1, 1, 3))


def notes(author: Author) -> list[str]:
    rng = author.rng
    lines = author.library.plain_english if author.language == "en" else author.text.lines
    return [
        piece
        for _ in range(rng.choice(FEW_OR_MANY[:-2]))
        for piece in (author.remark(), *(lines.draw(rng) for _ in range(rng.randrange(3))))
    ]


def records(author: Author) -> list[str]:
    rng = author.rng
    shape, case = rng.choice(RECORDS), rng.choice((str, str, str.upper))
    if author.language == "ja" and rng.random() < 0.25:
        case = lambda name: name.translate(HALF_WIDTH_KANA)  # noqa: E731
    count = rng.choice((1, 2, 3, 5, 9, 20, 40))
    names = [case(author.name()) for _ in range(rng.choice((2, 6, 2 * count, 2 * count)))]
    return [shape.format(*rng.choices(names, k=2), n=rng.randrange(9999)) for _ in range(count)]


def style_sheet(author: Author) -> list[str]:
    rng, shape = author.rng, author.rng.choice(FONT_RULES)
    fonts = [rng.choice(FONTS[author.language]) for _ in range(2)]
    if rng.random() < 0.1:
        fonts[0] = author.text.non_ascii_words.draw(rng)
    pieces = []
    for _ in range(rng.choice(FEW_OR_MANY[:-1])):
        pieces.append(shape.format(*fonts, name=plain_word(rng, author.library)))
        pieces.append(filler(rng, author.library, "markup"))
    return pieces


def artwork(author: Author) -> list[str]:
    rng = author.rng
    pieces = [drawings.art(rng, author.words, author.codec, author.is_wide)]
    pieces += [author.remark() for _ in range(rng.choice((0, 0, 1, 3)))]
    if rng.random() < 0.2:  # DOS's end of file, and the record that names the artist
        pieces.append(
            f"\x1aSAUCE00{author.words():<75}19960304" + "\x10\x08\0\0\1\1P\0\x19" + 29 * "\0"
        )
    return pieces


KINDS: Urn[Callable[[Author], list[str]]] = Urn({source_code: 12, notes: 3, records: 4.5}.items())


def document(rng: Random, library: Library, language: str, codec: str) -> bytes:
    """Pieces that the encoding cannot write are left out."""
    author = Author(rng, library, language, codec)
    kind = KINDS.draw(rng)
    if author.draws and rng.random() < ART.get(codec, 0.05):
        kind = artwork
    elif language in FONTS and rng.random() < 0.1:
        kind = style_sheet
    return b"\n".join(write(piece, codec) for piece in kind(author))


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
