"""Pictures made of characters: ruled lines, boxes, trees, shading, ANSI art and symbol art."""

import unicodedata
from collections.abc import Callable
from functools import cache
from random import Random

from training.texts import Urn

Label = Callable[[], str]  # gives a few words to put in a picture

# Across, down, then the corners and joints of the top, middle and bottom rules.
BOXES = Urn({
    "─│┌┬┐├┼┤└┴┘": 10, "═║╔╦╗╠╬╣╚╩╝": 6, "═│╒╤╕╞╪╡╘╧╛": 1.5, "─║╓╥╖╟╫╢╙╨╜": 1.2,
    "═║╔╤╗╟┼╢╚╧╝": 1.5, "▄█▄▄▄███▀▀▀": 0.8, "███████████": 0.6, "░░░░░░░░░░░": 0.6,
    "▒▒▒▒▒▒▒▒▒▒▒": 0.6, "▓▓▓▓▓▓▓▓▓▓▓": 0.3, "▀▌▐▀▌▐─▌▐▄▌": 0.3, "─|+++++++++": 0.3,
    "-│+++++++++": 0.3,
}.items())  # fmt: skip
WIDE_BOXES = Urn({
    "─│┌┬┐├┼┤└┴┘": 10, "━┃┏┳┓┣╋┫┗┻┛": 4, "═║╔╦╗╠╬╣╚╩╝": 3, "─│╭┬╮├┼┤╰┴╯": 2,
    "─┃┏┯┓┠┼┨┗┷┛": 1,
}.items())  # fmt: skip
RULES = Urn({
    "─": 30, "═": 18, "▒": 4, "░": 5, "▓": 3, "█": 5, "▄": 3, "▀": 3, "■": 3, "∙": 1.5, "·": 1.5,
    "≡": 0.7, "─═": 0.7, "▀▄": 0.7, "░▒▓": 0.7, "∙·": 0.3, "-─": 0.3, "■ ": 0.3,
}.items())  # fmt: skip
WIDE_RULES = Urn((dict.fromkeys("═—―＝－＊★☆■□◆◇●※～…▁▔￣＿·", 1) | {"─": 10, "━": 5}).items())
BRUSHES = Urn({
    "█▄▀": 5, "███▄▄▀▀▌▐": 5, "████▄▄▀▀░▒▓": 6, "████▄▄▄▀▀▀▌▐░░▒▓▓■": 8, "░▒▓█": 3, "█": 1,
    "▄▀": 1, "█░": 1, "███▄▄▀▀░▓■∙·─": 2, "──│┌┐└┘": 1, "══║╔╗╚╝╦╩": 1, "█▄▀──│┌┐└┘∙·": 1,
    "·∙°■.": 0.5, "████╗╔╝╚═║": 0.5,
}.items())  # fmt: skip
BULLETS = Urn({"■": 8, "∙": 5, "·": 3, "»": 2, "√": 1, "°": 1, "─": 2, "≡": 0.5, "█": 0.7}.items())
PIECES = Urn(
    {"─": 8, "═": 5, "│": 10, "║": 2, "█": 6, "░": 4, "▒": 3, "▓": 2, "■": 6, "·": 2, "∙": 2,
     "▄": 1, "▀": 1, "√": 1}.items()
)  # fmt: skip
GLYPHS = "\x01\x02\x03\x04\x05\x07\x0f\x10\x11\x16\x18\x19\x1a\x1e\x1f"  # DOS shows controls too
STROKES = (1, 1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 6, 11, 30)
WIDTHS = (3, 4, 8, 11, 16, 25, 40, 57, 70, 76, 77, 78, 79)
# How often pictures in two-byte encodings use each block of Unicode.
SYMBOL_BLOCKS = {0x25: 12, 0x26: 12, 0x21: 3, 0x22: 2, 0x20: 3, 0x30: 3, 0xFE: 2, 0xFF: 3, 0x24: 2}


def rule(rng: Random, label: Label, is_wide: bool) -> str:
    stroke = (WIDE_RULES if is_wide else RULES).draw(rng)
    line = stroke * max(rng.choice(WIDTHS) // (len(stroke) + is_wide), 1)
    if rng.random() < 0.6:
        return line
    opening, closing = rng.choice(("  ", "  ", "[]", "()", "<>", ("", ""), "┤├", "╡╞"))
    return f"{line[: rng.choice((1, 2, 3, 8, 30))]}{opening}{label()}{closing}{line}"


def box(rng: Random, label: Label, is_wide: bool) -> str:
    across, down, *joints = (WIDE_BOXES if is_wide else BOXES).draw(rng)
    columns = rng.choice((1, 1, 1, 1, 2, 3, 5))
    widths = [max(rng.choice(WIDTHS) // (columns + is_wide), 1) for _ in range(columns)]
    top, middle, bottom = (
        left + joint.join(across * width for width in widths) + right
        for left, joint, right in (joints[:3], joints[3:6], joints[6:])
    )
    lines = [top]
    for _ in range(rng.choice((1, 1, 2, 3, 6))):
        blank = rng.choice(("", " ", " "))
        cells = ((blank + label())[:width].ljust(width) for width in widths)
        lines += [down + down.join(cells) + down, middle][: 1 + (rng.random() < 0.25)]
    lines.append(bottom)
    if rng.random() < 0.15:  # a shadow
        shadow = rng.choice("░▒█")
        lines = [line + shadow for line in lines]
    return "\n".join(lines if rng.random() < 0.85 else [rng.choice(lines)])


def tree(rng: Random, label: Label, is_wide: bool) -> str:
    stem, branch = rng.choice((("│   ", "───"), ("│  ", "─"), ("│ ", "─ "), ("│   ", "── ")))
    return "\n".join(
        "".join(rng.choices((stem, stem, " " * len(stem)), k=rng.randrange(3)))
        + f"{rng.choice('├├└')}{branch}{label().partition(' ')[0]}"
        for _ in range(rng.choice((1, 2, 3, 5, 9)))
    )


def bullets(rng: Random, label: Label, is_wide: bool) -> str:
    bullet = rng.choice("●○■□◆◇★☆◎※·→▲") if is_wide else BULLETS.draw(rng)
    if rng.random() < 0.15:  # l∙e∙t∙t∙e∙r∙s
        return bullet.join(["", *label().upper()[:16], ""])
    shape = rng.choice(("{0} {1}", "  {0} {1}", "{0}{1}", "{1} {0} {2}", "{0} {1} {0}"))
    return "\n".join(shape.format(bullet, label(), label()) for _ in range(rng.randint(1, 4)))


def legend(rng: Random, label: Label, is_wide: bool) -> str:
    """The pieces of a box, as a program lists them."""
    pieces = list((WIDE_BOXES if is_wide else BOXES).draw(rng))
    chosen = rng.sample(pieces, rng.choice((1, 1, 2, 6, 8, 11))) + rng.sample(
        "░▒▓█", rng.randrange(2)
    )
    quote = rng.choice("'\"")
    return (
        quote + rng.choice(("", "", f"{quote},{quote}", f"{quote}, {quote}")).join(chosen) + quote
    )


def in_a_string(rng: Random, label: Label, is_wide: bool) -> str:
    """A piece or two that a program prints."""
    piece = (WIDE_RULES if is_wide else PIECES).draw(rng)
    shape = rng.choice(
        ("@", "@", "@", " @ ", "[@]", "@ {}", "{}@{}@{}", "{} @ {}", "@@", "--@--", "|07@ |09{}")
    )
    quoted = rng.choice(("'{}'", "'{}'", '"{}"')).format(
        shape.replace("@", piece).format(label(), label(), label())
    )
    return rng.choice(
        ("{}", "Write({});", "Fill(B, {}, n);", "c = {};", "put({}, x);", "+ {} +")
    ).format(quoted)


def picture(rng: Random, label: Label, brush: str) -> str:
    """Strokes and gaps; in ANSI art, with colours and moves of the cursor between them."""
    escapes = rng.choice((0, 0, 0.3, 0.7))
    brush += rng.choice(GLYPHS) * (rng.random() < 0.1)
    lines = []
    for _ in range(rng.choice((1, 2, 3, 5, 8, 14))):
        count, gaps = rng.randint(2, 14), rng.choice((0.1, 0.3, 0.6))
        parts = [" " * rng.randrange(12)]
        for char, length in zip(
            rng.choices(brush, k=count), rng.choices(STROKES, k=count), strict=True
        ):
            choice = rng.random()
            gap = (
                _escape(rng) if choice < escapes else " " * rng.randint(1, 6) * (choice > 1 - gaps)
            )
            parts.append(gap + char * length)
        if rng.random() < 0.25:
            parts.insert(rng.randrange(len(parts)), f" {label()} ")
        lines.append("".join(parts))
    return "\n".join(lines)


def _escape(rng: Random) -> str:
    shape = rng.choice(
        ("3{}m", "3{}m", "1;3{}m", "0;3{}m", "4{}m", "1;4{};37m", "0m", "1m", "{}C", "m")
    )
    return "\x1b[" + shape.format(rng.randrange(8))


@cache
def wide_symbols(codec: str) -> Urn[str]:
    """The symbols of a two-byte encoding, weighted by how much pictures and lists use them."""
    return Urn(
        (char, weight)
        for block, weight in SYMBOL_BLOCKS.items()
        for char in map(chr, range(block << 8, block + 1 << 8))
        if unicodedata.category(char)[0] in "SPN" and len(char.encode(codec, "ignore")) == 2
        if codec != "gb18030" or char.encode("gbk", "ignore")
    )


def art(rng: Random, label: Label, codec: str, is_wide: bool) -> str:
    if not is_wide:
        # Artists use any character for its shape.
        odd = bytes(rng.choices(range(0x80, 0x100), k=rng.choice((0, 0, 0, 1, 3)))).decode(
            codec, "ignore"
        )
        return picture(rng, label, BRUSHES.draw(rng) * 2 + odd * (codec == "cp437"))
    symbols = wide_symbols(codec)
    brush = [symbols.draw(rng) for _ in range(rng.choice((1, 2, 3, 6, 12)))]
    return picture(
        rng, label, "".join(brush) + rng.choice(("", "●", "●", "■", "█", "◢◣◥◤█", "◢◣◥◤●", "●○"))
    )


FIGURES: Urn[Callable[[Random, Label, bool], str]] = Urn(
    {rule: 10, box: 9, tree: 1.5, bullets: 3, legend: 1.5, in_a_string: 5}.items()
)


def drawing(rng: Random, label: Label, codec: str, is_wide: bool) -> str:
    """Any picture. The encoding may lack some of its characters."""
    if rng.random() < 0.25:
        return art(rng, label, codec, is_wide)
    return FIGURES.draw(rng)(rng, label, is_wide)
