"""What a PDF yields for a text when the map from its glyphs to characters is wrong or missing."""

import textwrap
from collections.abc import Callable
from random import Random
from string import ascii_letters, ascii_lowercase

FontMap = dict[str, str]

PRIVATE = (0xE000, 0xF000, 0xF020, 0xF700, 0x100000)
TRUETYPE_SHIFT = -29  # the usual order of glyphs has the space third, and then ASCII


def _glyphs(rng: Random, text: str) -> list[str]:
    """In order of first use. Extractors put in spaces of their own, where the font has none."""
    kept = rng.choice(("\n", "\n "))
    return [each for each in dict.fromkeys(text) if each not in kept]


def _small_letters(rng: Random, text: str) -> list[str]:
    """Of Latin, Greek or Cyrillic. Letters with accents may come from another font."""
    letters = [each for each in text.lower() if each.isalpha() and each < "\u0530"]
    if 2 * sum(each < "\u0370" for each in letters) < len(letters):
        return sorted(set(letters) - set(ascii_lowercase))
    return sorted({*ascii_lowercase, *rng.choice((letters, ()))})


def _shuffled(rng: Random, characters: list[str]) -> FontMap:
    return dict(zip(characters, rng.sample(characters, len(characters)), strict=True))


def _in_both_cases(small: FontMap) -> FontMap:
    return {old.upper()[0]: new.upper()[0] for old, new in small.items()} | small


def shifted(rng: Random, text: str) -> FontMap:
    """A whole font numbers its glyphs in the order of Unicode, but skips what it lacks."""
    by = rng.choice((TRUETYPE_SHIFT, -31, rng.randint(-31, -1), rng.randint(1, 9)))
    by = rng.choice((by, by, rng.randint(1, 160)))
    glyphs = rng.choice((_glyphs(rng, text), _glyphs(rng, text), _small_letters(rng, text)))
    starts = {row: rng.randint(0x62, 0x480) for row in sorted({ord(x) >> 7 for x in glyphs})}
    starts |= {0: by} | rng.choice(({}, {row: by + 128 * row for row in (1, 2)}))
    if rng.random() < 0.7:  # ideographs keep their order, somewhere else
        offset = rng.randint(-0x2E00, 0x800)
        starts |= {row: 128 * row + offset for row in starts if 0x60 <= row < 0x1A0}
    return {each: chr(abs(starts[ord(each) >> 7] + ord(each) % 128)) for each in glyphs}


def rotated(rng: Random, text: str) -> FontMap:
    letters = _small_letters(rng, text)
    by = rng.randint(1, max(len(letters) - 1, 1))
    small = dict(zip(letters, letters[by:] + letters[:by], strict=True))
    return rng.choice((small, _in_both_cases(small)))


def letters_swapped(rng: Random, text: str) -> FontMap:
    """Within their own script, and with spaces and punctuation as they were."""
    small = _shuffled(rng, _small_letters(rng, text))
    mixed = _shuffled(rng, sorted(set(_in_both_cases(small))))
    return rng.choice((small, small, _in_both_cases(small), _in_both_cases(small), mixed))


def scrambled(rng: Random, text: str) -> FontMap:
    glyphs = _glyphs(rng, text)
    spare = rng.choice((range(0x21, 0x7F), range(0x21, 0x7F), range(1, 0x100), range(0x21, 0x250)))
    if len(glyphs) > len(spare) or max(glyphs) > "\u3040":  # an Asian font has thousands
        spare = range(0x21, rng.randint(3000, 30_000))
    elif max(glyphs) < "\u0530" and rng.random() < 0.25:
        return _shuffled(rng, glyphs)
    return dict(zip(glyphs, map(chr, rng.sample(spare, len(glyphs))), strict=True))


def numbered(rng: Random, text: str) -> FontMap:
    """A subset font numbers its glyphs as they are first used, which may be on an earlier page."""
    glyphs = _glyphs(rng, text)
    earlier = rng.sample(glyphs, len(glyphs) // 2) + rng.sample(ascii_letters, 20)
    order = dict.fromkeys(rng.choice((glyphs, [*earlier, *glyphs], sorted(glyphs))))
    first = rng.choice((0, 1, 1, 2, 3, 32, 33, 33, 48, 65, rng.randint(34, 0x100)))
    return {each: chr(number) for number, each in enumerate(order, first)}


def private(rng: Random, text: str) -> FontMap:
    first, glyphs = rng.choice(PRIVATE), rng.choice((_glyphs(rng, text), _small_letters(rng, text)))
    if rng.random() < 0.5:
        return {each: chr(first + ord(each) % 256) for each in glyphs}
    return {each: chr(number) for number, each in enumerate(glyphs, first)}


FONT_MAPS: dict[Callable[[Random, str], FontMap], float] = {
    shifted: 3, rotated: 2, letters_swapped: 6, scrambled: 2, numbered: 2, private: 1,
}  # fmt: skip


def extracted(rng: Random, text: str, font_map: FontMap) -> str:
    """Some extractors drop control characters, or lose the spaces."""
    if rng.random() < 0.1:
        font_map = {old: new if new >= " " else "" for old, new in font_map.items()}
    if rng.random() < 0.1:
        font_map = font_map | {" ": rng.choice(("", font_map.get(" ", "") + " "))}
    return text.translate(str.maketrans(font_map))


def in_glyph_numbers(text: str) -> str:
    """As with a TrueType font, where digits and punctuation become control characters."""
    return "".join(chr(ord(each) + TRUETYPE_SHIFT) if each >= " " else each for each in text)


def in_part(rng: Random, text: str, font_map: FontMap) -> str:
    """With one of its fonts broken, a text keeps some of its lines, or the start or end of each."""
    lines = textwrap.wrap(text, rng.choice((len(text) // 2 + 10, len(text) // 2 + 10, 40, 70)))
    broken = rng.sample(range(len(lines)), round(len(lines) * rng.uniform(0.4, 0.8)) or 1)
    table = str.maketrans(font_map)
    parts = [line.translate(table) if at in broken else line for at, line in enumerate(lines)]
    return rng.choice(" \n").join(parts)
