"""Text that tells near twins apart: encodings that differ in a handful of bytes.

In ordinary samples the French œ of ISO-8859-15, or the Greek apostrophe of ISO-8859-7, is too rare
to be learnt, though one such character is all that a long text may have to go by.
"""

from collections import defaultdict
from functools import cache
from random import Random

from training.texts import Library, Text, Urn

WESTERN, GREEK, BALTIC = ("cp1252", "iso8859_15"), ("cp1253", "iso8859_7"), ("cp1257", "iso8859_13")
NORDIC = ("iso8859_10", "iso8859_4")
EBCDIC = ("cp037", "cp500")
TWINS = Urn({
    ("fr", WESTERN): 4, ("et", WESTERN): 1, ("fi", WESTERN): 0.5, ("de", WESTERN): 0.5,
    ("el", GREEK): 4, ("lt", BALTIC): 0.5, ("lv", BALTIC): 0.5, ("en", EBCDIC): 11,
    ("lv", NORDIC): 0.7, ("lt", NORDIC): 0.3,
}.items())  # fmt: skip
# The two forms of EBCDIC differ only in signs. {0} is a word, {1} a number.
EBCDIC_SIGNS = Urn({
    "{0}!": 30, "{0}!!": 1, "[{0}]": 10, "[{0} {0}]": 8, "[{1}]": 6, "{0}[{1}]": 6, "{0}[]": 1,
    "!=": 2, "!{0}": 1, "|": 6, "||": 2, "{0}|{1}": 2, "{0}^{1}": 1, "{1}¢": 0.5,
}.items())  # fmt: skip


def telling_text(rng: Random, library: Library) -> tuple[str, str, str]:
    """A text with a character that the twins place differently, its language, and either twin."""
    language, twins = TWINS.draw(rng)
    text = library.texts[language]
    if twins is EBCDIC:
        word = EBCDIC_SIGNS.draw(rng).format(text.words.draw(rng), rng.randrange(20))
        lines = library.plain_english
    else:
        word, lines = _telling_words(text, twins).draw(rng).draw(rng), text.lines
    words = " ".join(lines.draw(rng) for _ in range(rng.choice((1, 1, 1, 2, 5, 12)))).split(" ")
    place = rng.randint(0, len(words))
    words.insert(place, word.capitalize() if rng.random() < 0.15 else word)
    if rng.random() < 0.5:
        words = words[max(place - rng.randrange(3), 0) : place + rng.randint(1, 3)]
    return " ".join(words), language, rng.choice(twins)


@cache
def _telling_words(text: Text, twins: tuple[str, str]) -> Urn[Urn[str]]:
    """The words for each such character. The rarer characters get more than their share."""
    readings = [
        [bytes([byte]).decode(name, "ignore") for name in twins] for byte in range(0xA0, 0x100)
    ]
    telling = {char for pair in readings if pair[0] != pair[1] for char in pair}
    groups = defaultdict(list)
    for line in text.lines.items:
        for word in line.split(" "):
            if word[1:].count("'") == 1 and word[0].isalpha():  # the sources type their apostrophes
                word = word.replace("'", "’")
            for char in sorted(telling.intersection(word)):
                groups[char].append((word, 1.0))
    return Urn((Urn(words), len(words) ** 0.5) for words in groups.values())
