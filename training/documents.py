"""Whole files, as they lie in old projects: source code, notes, records, word lists and art.

Unlike prose, such a file may hold only a few characters outside ASCII, or only pictures, and may
repeat one sign or word throughout.
"""

import re
from collections.abc import Callable
from functools import cache
from random import Random

from training import drawings, phrases, screens, sparse
from training.authors import Author
from training.contexts import filler, plain_word
from training.texts import Library, Urn
from training.writing import HALF_WIDTH_KANA, write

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
# Dictionaries, spelling rules and tables of characters. {0} to {2} are words or parts of words.
ENTRIES = (
    "{0}", "{0}/ABX", "{0}\t{n}", "{0} /{1}/{2}/", "{0} /{1}/", "{0} {1} {2}", "{0}={1}", "{0}|{1}",
    "SFX A {0} {1} [^{2}]", "SFX B 0 {0}/K {1}", "REP {0} {1}", ".{0}1{1}", "{0}2{1}3", "{0}4",
    "0x{n:04X}\t{0}", '"{0}", "{1}", "{2}",', "abc {0}{1}{2}", "{0}\t{1},{2}",
)  # fmt: skip
# Of the files with pictures, the share that is nothing but a picture.
ART = {"cp437": 0.3, "cp950": 0.5, "gb18030": 0.25, "cp949": 0.2, "johab": 0.3}
AMIGA_ART = 0.004
FEW_OR_MANY = (1, 1, 1, 2, 2, 3, 4, 6, 10, 16)


def source_code(author: Author) -> list[str]:
    rng = author.rng
    is_for_web = rng.random() < (0.02 if author.is_dos else 0.22)
    kind = "markup" if is_for_web else rng.choice(("code", "code", "code", "config"))
    styles = [COMMENTS.draw(rng) for _ in range(2)]
    pieces = []
    for _ in range(rng.choice(FEW_OR_MANY)):
        style = rng.choice(styles)
        pieces.append(author.code(kind))
        pieces.append("\n".join(map(style.format, author.remark().split("\n"))))
    pieces.append(author.code(kind))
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


def settings(author: Author) -> list[str]:
    """Keys of several words that are run together, as in exchange files and programs."""
    rng = author.rng
    joint, sign = rng.choice(("", "", "", "_", ".")), rng.choice(("=", "=", " = ", ": ", "\t"))

    def key() -> str:
        words = [author.text.words.draw(rng) for _ in range(rng.choice((1, 2, 2, 3, 4)))]
        words = [word.upper() if len(word) <= 3 else word.capitalize() for word in words]
        return joint.join(words) + rng.choice(("", "", "", "1", "2"))

    values = (author.words, author.name, str, lambda: str(rng.randrange(10**9)))
    keys = [key() for _ in range(rng.choice((3, 8, 20)))]
    return [each + sign + rng.choice(values)() for each in keys * rng.choice((1, 2))]


def masked(author: Author) -> list[str]:
    """Records made anonymous: X for the letters of ASCII, of some words, or of all but the ends."""
    rng = author.rng
    pattern = rng.choice(("[A-Za-z]", "[A-Za-z]", r"(?<=\w)[^\W\d](?=\w)", r"[A-Za-z\d]"))
    mask, share = rng.choice("XXXx*"), rng.choice((0.5, 1, 1))
    lines = rng.choice((records, notes))(author)
    return [re.sub(pattern, mask, line) if rng.random() < share else line for line in lines]


def patterns(author: Author) -> list[str]:
    """A program that lists the letters of its language, and may have little else of it."""
    rng = author.rng
    pieces = [author.code("code"), *source_code(author)[: rng.choice((0, 0, 3, 7))]]
    for _ in range(rng.choice((1, 1, 2, 4))):
        letters = sparse.character_class(rng, author.library, author.language)
        pieces.insert(rng.randint(0, len(pieces)), COMMENTS.draw(rng).format(letters))
    return pieces


def word_list(author: Author) -> list[str]:
    rng, words = author.rng, author.text.non_ascii_words
    shape, longest = rng.choice(ENTRIES), rng.choice((1, 2, 3, 4, 99, 99))
    is_of_any = author.is_wide and rng.random() < 0.3

    def entry() -> str:
        if is_of_any and rng.random() < 0.7:
            return rng.choice(_ideographs(author.codec))
        word = words.draw(rng)
        return word[rng.randrange(len(word)) * (longest < len(word)) :][: rng.randint(1, longest)]

    count = rng.choice((6, 12, 25, 40))
    return [shape.format(entry(), entry(), entry(), n=rng.randrange(9999)) for _ in range(count)]


@cache
def _ideographs(codec: str) -> list[str]:
    codec = {"gb18030": "gb2312", "euc_tw": "big5", "johab": "euc_kr"}.get(codec, codec)
    return [char for char in map(chr, range(0x4E00, 0xA000)) if len(write(char, codec)) == 2]


def subtitles(author: Author) -> list[str]:
    rng = author.rng
    shapes = ("{}", "{}", "{}", "- {}", "<i>{}</i>", "{}...", '<font color="#ffff00">{}</font>')
    return [
        f"{number}\n00:{number:02}:04,310 --> 00:{number:02}:07,950\n{rng.choice(shapes)}\n".format(
            phrases.phrase(rng, author.library, author.language)[:80]
        )
        for number in range(rng.choice((4, 8, 16)))
    ]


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
    if author.codec == "cp1252" or (author.codec == "cp437" and rng.random() < 0.25):
        pieces = [screens.ascii_art(rng, author.words, author.codec)]
    else:
        pieces = [drawings.art(rng, author.words, author.codec, author.is_wide)]
    pieces += [author.remark() for _ in range(rng.choice((0, 0, 1, 3)))]
    if author.codec in screens.TOUCHES and rng.random() < 0.35:
        pieces.append(screens.sauce(rng, author.words(), author.codec))
    return pieces


KINDS: Urn[Callable[[Author], list[str]]] = Urn(
    {
        source_code: 13,
        notes: 3,
        records: 4,
        word_list: 0.9,
        subtitles: 0.7,
        settings: 0.7,
        masked: 0.4,
        patterns: 0.4,
    }.items()
)


def document(rng: Random, library: Library, language: str, codec: str) -> bytes:
    """Pieces that the encoding cannot write are left out."""
    author = Author(rng, library, language, codec)
    kind = KINDS.draw(rng)
    if rng.random() < (ART.get(codec, 0.02) * author.draws or AMIGA_ART * (codec == "cp1252")):
        kind = artwork
    elif language in FONTS and rng.random() < 0.1:
        kind = style_sheet
    pieces = kind(author)
    if rng.random() < (0.04 if codec in ART else 0.005):
        pieces = [screens.coloured(rng, piece) for piece in pieces]
    data = b"\n".join(write(piece, codec) for piece in pieces)
    return data + b"\x1a" * (rng.random() < (0.25 if author.is_dos else 0.012))
