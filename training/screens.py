"""What programs and bulletin boards put on a screen: boxes, colours and art made of ASCII."""

from random import Random

from training.drawings import BOXES, BRUSHES, Label, picture

STATEMENTS = (
    "DISPLAY '{}' LINE 3 POSITION X1", "Write('{}');", "GotoXY(x, y); Write('{}');",
    "putch('{}');", 'PRINT "{}";', "@ 4, 10 SAY '{}'", "MoveChar(B, '{}', Color, 1);",
    '02 LINE 5 COLUMN 1 VALUE "{}".', "mov al,'{}'", "frame[2] := '{}';", "#define EDGE '{}'",
)  # fmt: skip
ASCII_BRUSHES = ("$$$$$SYI", "$$$$sSb.,", "___//\\\\|", "__/\\|.:", "8888Pdb'", "###=-", ".:;il`")
# What such art takes from beyond ASCII: under DOS, and on the Amiga, which had Latin-1.
TOUCHES = {"cp437": "·····∙∙∙°°²²││┌┐└┘├┤┬┴┼─╛╘╓╖╙╜■ⁿ¬≡", "cp1252": "¯¯¯¯¯¬¬¬···¦¦°°¸´¨×÷«»¡¤"}


def statements(rng: Random, label: Label) -> str:
    """A box that a program draws piece by piece, with some words in it."""
    shape, pieces = rng.choice(STATEMENTS), BOXES.draw(rng)
    lines = rng.sample(pieces, rng.choice((2, 6, 6, 11)))
    if rng.random() < 0.25:  # or a table of its pieces
        lines = ["".join(rng.choices(BOXES.draw(rng), k=15)) for _ in range(rng.randint(1, 4))]
    elif rng.random() < 0.15:  # or the joints between its columns
        lines = [pieces[0] + joint + pieces[0] for joint in rng.sample(pieces[3::3], 2)]
    elif rng.random() < 0.15:  # or a whole screen, as a list of characters and colours
        cells = rng.choices([*(f"'{char}'" for char in BRUSHES.draw(rng)), "#", "#"], k=48)
        cells = [f"#{rng.randrange(26)}" if cell == "#" else cell for cell in cells]
        return "\n".join(",".join(cells[at : at + 12]) + "," for at in range(0, 48, 12))
    lines += [rng.choice(("", pieces[1] + " ")) + label() for _ in range(rng.choice((0, 0, 1, 3)))]
    rng.shuffle(lines)
    return "\n".join(map(shape.format, lines))


def ascii_art(rng: Random, label: Label, codec: str) -> str:
    touches = "".join(rng.choices(TOUCHES[codec], k=rng.choice((1, 2, 4, 8))))
    return picture(rng, label, rng.choice(ASCII_BRUSHES) * rng.choice((1, 3)) + touches)


def coloured(rng: Random, text: str) -> str:
    return "\n".join(
        f"\x1b[{rng.choice(('', '0;', '1;'))}3{rng.randrange(8)}m{line}\x1b[0m"
        for line in text.split("\n")
    )


def sauce(rng: Random, title: str, codec: str) -> str:
    """DOS's end of file, and the record that names the artist and gives the file's size."""
    size = rng.randrange(1 << 15).to_bytes(4, "little").decode(codec, "ignore")
    return f"\x1aSAUCE00{title[:75]:<75}19960304{size}\1\1P\0\x19" + 29 * "\0"
