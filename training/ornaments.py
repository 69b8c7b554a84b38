"""Clean text that is not language: drawings, formulae, measures, lists of letters and faces."""

from collections.abc import Callable
from random import Random

from training.texts import Library, Urn
from training.usage import UNSPACED, USAGE

# Across, down, then the corners and joints of the top, middle and bottom rules.
FRAMES = Urn({
    "─│┌┬┐├┼┤└┴┘": 8, "═║╔╦╗╠╬╣╚╩╝": 4, "─│╭┬╮├┼┤╰┴╯": 1, "━┃┏┳┓┣╋┫┗┻┛": 1,
    "═│╒╤╕╞╪╡╘╧╛": 1, "─║╓╥╖╟╫╢╙╨╜": 0.5,
}.items())  # fmt: skip
BRUSHES = ("░▒▓█", "█▄▀", "█▌▐▄▀", "████╗╔╝╚═║", "█░", "▁▂▃▄▅▆▇█")
VARIABLES = "αβγδεθλμπρστφωΓΔΘΣΦΩµ∞" * 2 + "abcfknxyzAEFRT012"
OPERATORS = "=+-/<>" * 2 + "×÷±·≈≠≡≤≥∩∪∈→−"
SPELT = [language for language in USAGE if language not in UNSPACED and language != "ko"]
MOST_LETTERS = 12


def table(rng: Random, library: Library) -> str:
    across, down, *joints = FRAMES.draw(rng)
    widths = [rng.choice((0, 1, 2, 3, 4, 6, 10)) for _ in range(rng.randint(1, 4))]
    top, middle, bottom = (
        left + joint.join(across * width for width in widths) + right
        for left, joint, right in (joints[:3], joints[3:6], joints[6:])
    )
    cells = (library.english.words.draw(rng)[:width].ljust(width) for width in widths)
    row = down + down.join(cells) + down
    return "\n".join(rng.sample([top, row, middle, row, bottom], rng.randint(1, 5)))


def tree(rng: Random, library: Library) -> str:
    branch = rng.choice(("├── ", "└── ", "├─ ", "└─ ", "├─┬ ", "└─┬ "))
    return (
        rng.choice(("│   ", "│ ", "  ")) * rng.randrange(4)
        + branch
        + library.english.words.draw(rng)
    )


def drawing(rng: Random, library: Library) -> str:
    brush = rng.choice((*BRUSHES, FRAMES.draw(rng), FRAMES.draw(rng))) + " "
    return "".join(
        rng.choice(brush) * rng.choice((1, 1, 1, 2, 4)) for _ in range(rng.randint(3, 12))
    )


def formula(rng: Random, library: Library) -> str:
    blank = rng.choice(("", " "))
    terms = (
        rng.choice(("{}",) * 8 + ("{}²", "{}³", "√{}", "({})", "2{}", "∂{}", "¬{}", "{}°")).format(
            rng.choice(VARIABLES)
        )
        for _ in range(rng.randint(2, 4))
    )
    return next(terms) + "".join(blank + rng.choice(OPERATORS) + blank + term for term in terms)


def measure(rng: Random, library: Library) -> str:
    def one() -> str:
        number = rng.choice(("½", "¼", "¾", "1½", *[str(rng.randrange(200))] * 8))
        unit = rng.choice(("°", "°C", "µm", " Å", " Å²", " m²", " m³", " Ω", "″", "‰", "", "", ""))
        return rng.choice(("", "", "", "Ø", "±", "≈")) + number + unit

    return rng.choice(("×", " × ", "±", " ± ", "–", ", ")).join(
        one() for _ in range(rng.randint(1, 3))
    )


def letters(rng: Random, library: Library) -> str:
    words = library.texts[rng.choice(SPELT)].marked_words
    text = "".join(words.draw(rng) for _ in range(rng.randint(2, MOST_LETTERS)))
    found = [letter for letter in dict.fromkeys(text) if letter >= "\x80"][:MOST_LETTERS]
    # Run together, the letters of a whole alphabet are what its mojibake looks like.
    is_latin = max(found, default="") < "\u0250"
    joint = rng.choice((" ", " ", ", ", ", ", "/", *["", "", ""] * is_latin))
    listed = joint.join(sorted(found) if rng.random() < 0.6 else found)
    return listed.upper() if rng.random() < 0.35 else listed


def face(rng: Random, library: Library) -> str:
    eye, mouth = rng.choice("º°•¬´¯^×òóôõÕØø・≧ಠσΘ◕"), rng.choice("___.·‿ω▽Д∀ー¿□")
    return rng.choice(("({})", "({})", "{}", "\\({})/", "ヽ({})ノ")).format(eye + mouth + eye)


KINDS: Urn[Callable[[Random, Library], str]] = Urn(
    {table: 2, tree: 1, drawing: 2, formula: 4, measure: 2, letters: 4, face: 1}.items()
)


def ornament(rng: Random, library: Library) -> str:
    made = KINDS.draw(rng)(rng, library)
    return f"{library.english.words.draw(rng)} {made}" if rng.random() < 0.3 else made
