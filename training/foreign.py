"""Clean text in some 300 languages that the character model does not know.

Their accents are as odd to it as those of mojibake, and repair must learn to leave them. They are
MediaWiki's messages, of which the gathered text has only the known languages.
"""

from collections.abc import Iterator
from pathlib import Path

from training.sources.cleaning import clean_sentences
from training.sources.languages import tag_of_locale
from training.sources.readers import read_mediawiki
from training.texts import Urn

MESSAGES = "packages/mediawiki/usr/share/mediawiki/languages/i18n"
# A language counts by the square root of its size, and a line by its length up to here.
SENTENCE_LENGTH = 60
LATIN_WEIGHT = 3  # other scripts are seldom mistaken


def load(cache: Path) -> Urn[str]:
    """The lines that are not ASCII."""
    return Urn(pair for path in sorted((cache / MESSAGES).glob("*.json")) for pair in _lines(path))


def _lines(path: Path) -> Iterator[tuple[str, float]]:
    if tag_of_locale(path.stem):
        return
    found = (line for message in read_mediawiki(path) for line in clean_sentences(message))
    for line in (lines := [line for line in dict.fromkeys(found) if not line.isascii()]):
        weight = LATIN_WEIGHT if any("\xc0" <= each <= "\xff" for each in line) else 1
        yield line, weight * min(len(line), SENTENCE_LENGTH) / len(lines) ** 0.5
