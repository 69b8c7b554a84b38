# cython: language_level=3, annotation_typing=False, boundscheck=True, wraparound=True
"""The language of a text, judged by its best stretches of prose."""

from __future__ import annotations

import cython

from ungarble.kernel import model_file
from ungarble.language.network import LanguageModel
from ungarble.language.prose import best_stretches, excerpts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

SURE_ENOUGH = 0.5
CERTAIN = 0.95
SHORT = 300  # characters that are judged as they stand
PARTS, PART_SIZE = 8, 1024  # what is searched of a long text
MOST_GUESSES = 6
GUESS_SCORE = 80  # stretches are joined until they say this much
# Comments in code, and the untranslated half of a translation file, are English too.
ENGLISH_WEIGHT = 0.3
# For a quick answer: the excerpts of long input and their bytes; the characters that are judged of
# those, or of a sentence; and how sure one guess must be to settle it.
EXCERPTS, EXCERPT = 10, 256
PASSAGE, OPENING = 160, 40
BEYOND_DOUBT = 0.99

_SECTIONS = model_file.read("language/languages.bin")
_NAMES = cython.declare(tuple, tuple(model_file.lines(_SECTIONS["languages"])))
# The last class is "none of these".
_guess_index = LanguageModel(_SECTIONS, len(_NAMES) + 1).guess


def language_of(text: str) -> str | None:
    if len(text) <= SHORT and "<" not in text:
        name, probability = _guess(text)
        return name if probability >= SURE_ENOUGH else None
    votes: dict[str, float] = {}
    foreign, agreed = [], None
    for number, (score, passage) in enumerate(_passages(text)):
        name, probability = _guess(passage)
        if number < 2 and probability >= CERTAIN and (name != "en" or text.isascii()):
            if name and name == agreed:  # the two best passages are enough
                return name
            agreed = name
        if name and name != "en":
            foreign.append(passage)
        if name and probability >= SURE_ENOUGH:
            weight = ENGLISH_WEIGHT if name == "en" else 1
            votes[name] = votes.get(name, 0) + weight * probability * score
    english = votes.pop("en", 0)
    if english > sum(votes.values()):
        return "en"
    if len(votes) > 1:  # close languages are told apart best on all the text at once
        name, probability = _guess(" ".join(foreign))
        if name in votes and probability >= SURE_ENOUGH:
            return name
    return max(votes, key=votes.__getitem__, default=None)


def evident_language(data: bytes) -> str | None:
    """The language of UTF-8 where a little of it leaves no doubt, several times sooner."""
    if len(data) > EXCERPTS * EXCERPT:
        return _by_excerpts(excerpts(data, EXCERPTS, EXCERPT).decode("utf-8", "ignore"))
    text = data.decode("utf-8", "ignore")
    if 2 * OPENING < len(text) <= SHORT and "<" not in text:
        name, probability = _guess(text[:OPENING])
        if probability >= BEYOND_DOUBT and name != "en":
            return name
    return language_of(text[1:] if text.startswith("\ufeff") else text)


def _by_excerpts(text: str) -> str | None:
    """One guess at the starts of the best stretches, if it is sure."""
    stretches, size, has_foreign = [], 0, False
    for score, start, end in best_stretches(text, [(0, len(text))]):
        has_foreign = has_foreign or score > end - start
        if size < PASSAGE:
            stretches.append(_unescaped(text[start : min(end, start + PASSAGE // 2)]))
            size += len(stretches[-1])
    name, probability = _guess(" ".join(stretches))
    is_sure = size >= PASSAGE // 2 and probability >= BEYOND_DOUBT
    return name if is_sure and not (name == "en" and has_foreign) else None


def _guess(text: str) -> tuple[str | None, float]:
    index, probability = _guess_index(text)
    return _NAMES[index] if index < len(_NAMES) else None, probability


def _passages(text: str) -> Iterator[tuple[int, str]]:
    """The best stretches with their scores, the short ones joined."""
    step = max(len(text) // PARTS + 1, PART_SIZE)
    spans = (
        [(0, len(text))]
        if step == PART_SIZE
        else [(at, at + PART_SIZE) for at in range(0, len(text), step)]
    )
    stretches, total, count = [], 0, 0
    for score, start, end in best_stretches(text, spans):
        stretches.append(_unescaped(text[start:end]))
        total += score
        if total >= GUESS_SCORE:
            yield total, " ".join(stretches)
            stretches, total, count = [], 0, count + 1
            if count == MOST_GUESSES:
                return
    if stretches:
        yield total, " ".join(stretches)


def _unescaped(stretch: str) -> str:
    if "&" not in stretch or ";" not in stretch:
        return stretch
    from html import unescape  # slow to load, and seldom needed

    return unescape(stretch)
