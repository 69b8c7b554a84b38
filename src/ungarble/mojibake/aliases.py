"""What the characters of a code page turn into when text is tidied, as tables for damage.py."""

from __future__ import annotations

import struct
import unicodedata
from collections import defaultdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

STRAIGHT = str.maketrans(
    dict.fromkeys("‘’‚", "'") | dict.fromkeys("“”„", '"') | {"–": "-", "—": "-", "…": "..."}
)
ALIAS = struct.Struct("=3I2i2Q")
LONGEST = 3


def without_accent(character: str) -> str:
    """Only those that begin Western mojibake: other letters stand before signs in clean text."""
    return {"Â": "A", "Ã": "A", "â": "a"}.get(character, character)


# By their numbers in structs.pxd.
SPACED, RECASED, STRAIGHTENED, FOLDED, STRIPPED = 2, 4, 5, 6, 7
CHANGES: dict[int, Callable[[str], str]] = {
    SPACED: lambda character: character.replace("\xa0", " "),
    RECASED: str.swapcase,
    STRAIGHTENED: lambda character: character.translate(STRAIGHT),
    FOLDED: lambda character: unicodedata.normalize("NFKC", character.replace("\xa0", "")),
    STRIPPED: without_accent,
}


def tabulate(characters: dict[int, str]) -> tuple[bytes, bytes, bytes]:
    """The aliases, `first` and `survivors` of a Damages, from the character of each high byte."""
    values: defaultdict[tuple[str, int], int] = defaultdict(int)
    survivors = [0] * 256
    for byte, character in characters.items():
        for damage, change in CHANGES.items():
            if (changed := change(character)) != character and 0 < len(changed) <= LONGEST:
                if damage != RECASED or not changed.isascii():
                    values[changed, damage] |= 1 << byte - 0x80
                if changed in ("'", '"'):  # CSV and SQL double it
                    values[2 * changed, damage] |= 1 << byte - 0x80
                survivors[byte] |= (damage not in (SPACED, RECASED)) << damage
    first, aliases = bytearray(1 << 16), [bytes(ALIAS.size)]
    for text, damage in sorted(values, key=lambda key: (key[0][0], -len(key[0]), key[1]))[:255]:
        first[ord(text[0])] = first[ord(text[0])] or len(aliases)
        codes = map(ord, text.ljust(LONGEST, "\0"))
        aliases.append(
            ALIAS.pack(*codes, len(text), damage, *divmod(values[text, damage], 1 << 64))
        )
    return b"".join([*aliases, bytes(ALIAS.size)]), bytes(first), struct.pack("=256H", *survivors)
