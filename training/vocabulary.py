"""Lists the common words of the languages that are written in Latin letters."""

from collections.abc import Iterator

from training.sources.languages import LANGUAGES
from training.texts import Library
from training.usage import USAGE
from training.writing import CEDILLAS
from ungarble.language.plausibility import CHARACTER_MODEL
from ungarble.mojibake.hints import LATIN_PAGES
from ungarble.mojibake.vocabulary import Vocabulary

SIZE = 1 << 20  # bytes; about one word in a thousand that is not listed then seems to be
# So many words of a language of full weight: outside ASCII, and in it. Those outside the West are
# the ones that get garbled.
WESTERN_WORDS, OTHER_WORDS = (6000, 4000), (26_000, 6000)
MAIN_PAGES = {tag: next(iter(USAGE[tag][1])) for tag in USAGE if LANGUAGES[tag].is_latin}


def train(library: Library, rows: dict[str, int]) -> bytes:
    """A region is numbered by the row of its code page."""
    blocks = bytearray(SIZE)
    vocabulary = Vocabulary(CHARACTER_MODEL, memoryview(blocks))
    for language, page in MAIN_PAGES.items():
        for word in _common_words(library, language):
            vocabulary.add(word, rows[page] * word.isascii())
    return bytes(blocks)


def _is_lacking(letter: str, page: str) -> bool:
    return "\xc0" <= letter <= "\xff" and not letter.encode(page, "ignore")


def _common_words(library: Library, language: str) -> Iterator[str]:
    page, text = MAIN_PAGES[language], library.texts[language]
    counts = WESTERN_WORDS if page == "cp1252" else OTHER_WORDS
    marked, plain = (round(count * min(USAGE[language][0], 1) ** 0.5) for count in counts)
    for word in text.non_ascii_words.items[:marked]:
        if page in LATIN_PAGES and any(_is_lacking(letter, page) for letter in word):
            continue  # the gathered text has mojibake too
        yield from (word, word.translate(CEDILLAS))  # Romanian has two spellings
    yield from [word for word in text.words.items if word.isascii()][:plain]
