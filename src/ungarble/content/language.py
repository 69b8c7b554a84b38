"""The language of a text, by a vote among stretches of its prose."""

from __future__ import annotations

from ungarble.content import model
from ungarble.content.language_model import LanguageModel

SURE_ENOUGH = 0.5
ONE_STRETCH = 400  # characters; the model reads about this much
STRETCHES = 16
# Markup, code and the untranslated half of a translation file all pass for English.
ENGLISH_WEIGHT = 0.3
# Text between tags, and else any stretch without the signs of code. Ideographs say more in less.
_BETWEEN_TAGS = r">\s*([^<>{}=]{24,400}|[^<>{}=\x00-\u2e7f]{4,23})(?![^<>]{0,400}[{}=])"
_PROSE = r"([^<>{}=\n\r]{0,24}[^\x00-\x7f][^<>{}=\n\r]{0,300}|[^<>{}=\n\r]{24,300})"
_REACH = 4096  # characters searched from each starting place

_NAMES = model.lines("languages")
_MODEL = LanguageModel(model.SECTIONS, len(_NAMES) + 1)  # the last class is "none of these"


def language_of(text: str) -> str | None:
    if len(text) <= ONE_STRETCH and "<" not in text:
        name, probability = _guess(text)
        return name if probability >= SURE_ENOUGH else None
    votes: dict[str | None, float] = {}
    stretches = _stretches(text)
    for stretch in stretches:
        name, probability = _guess(stretch)
        if name and probability >= SURE_ENOUGH:
            weight = ENGLISH_WEIGHT if name == "en" else 1
            # Bytes rather than characters, so that an ideograph counts for more than a letter.
            votes[name] = votes.get(name, 0) + weight * probability * len(stretch.encode())
    # Short lines tell close languages apart badly, so those that are not English go together.
    if votes and (winner := max(votes, key=votes.__getitem__)) == "en":
        return winner
    name, probability = _guess(" ".join(each for each in stretches if _guess(each)[0] != "en"))
    return name if probability >= SURE_ENOUGH else winner if votes else None


def _guess(text: str) -> tuple[str | None, float]:
    index, probability = _MODEL.guess(text)
    return _NAMES[index] if index < len(_NAMES) else None, probability


def _stretches(text: str) -> list[str]:
    import re  # takes longer to load than the whole package, and short text needs none

    found: list[str] = []
    is_markup = text[:_REACH].lstrip().startswith("<")
    for pattern in (_BETWEEN_TAGS, _PROSE) if is_markup else (_PROSE,):
        search, end = re.compile(pattern).search, 0
        for part in range(STRETCHES):
            start = max(end, len(text) * part // STRETCHES)
            if match := search(text, start, start + _REACH):
                found.append(match[1])
                end = match.end()
        if found:
            break
    if any("&" in stretch for stretch in found):
        from html import unescape

        return [unescape(stretch) for stretch in found]
    return found
