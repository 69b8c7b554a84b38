"""Clean text that is not language: drawings, formulae, measures, lists of letters and faces."""

import re
from collections.abc import Callable
from functools import partial
from random import Random

from training import drawings
from training.phrases import OWN_SIGNS, TECHNICAL_SIGNS, with_sign
from training.texts import Library, Urn
from training.usage import UNSPACED, USAGE

VARIABLES = "αβγδεθλμπρστφωΓΔΘΣΦΩµ∞" * 2 + "abcfknxyzAEFRT012"
OPERATORS = "=+-/<>" * 2 + "×÷±·≈≠≡≤≥∩∪∈→−"
SPELT = [language for language in USAGE if language not in UNSPACED and language != "ko"]
MOST_LETTERS = 12


def _label(rng: Random, library: Library) -> drawings.Label:
    return partial(library.english.words.draw, rng)


def table(rng: Random, library: Library) -> str:
    return _shortened(rng, drawings.box(rng, _label(rng, library), rng.random() < 0.2))


def tree(rng: Random, library: Library) -> str:
    return rng.choice(drawings.tree(rng, _label(rng, library), False).split("\n"))


def drawing(rng: Random, library: Library) -> str:
    codec = rng.choice(("cp437",) * 8 + ("cp950", "gb18030", "cp932", "cp949"))
    made = drawings.drawing(rng, _label(rng, library), codec, codec != "cp437")
    return _shortened(rng, rng.choice(made.split("\n")))


def _shortened(rng: Random, picture: str) -> str:
    """Long strokes would use up the text, and teach nothing that short ones do not."""
    return re.sub(r"(.)\1{3,}", lambda run: run[1] * rng.randint(2, 6), picture)


def technical(rng: Random, library: Library) -> str:
    pattern = rng.choice(list(TECHNICAL_SIGNS | OWN_SIGNS["mac_roman"]))
    return with_sign(rng, pattern, library.english.words.draw(rng), library.english)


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
    words = library.texts[rng.choice(SPELT)].non_ascii_words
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
    {
        table: 2,
        tree: 1,
        drawing: 5,
        technical: 2,
        formula: 4,
        measure: 2,
        letters: 4,
        face: 1,
    }.items()
)


def ornament(rng: Random, library: Library) -> str:
    made = KINDS.draw(rng)(rng, library)
    return f"{library.english.words.draw(rng)} {made}" if rng.random() < 0.3 else made
