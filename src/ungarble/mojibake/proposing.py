# cython: language_level=3, annotation_typing=False, wraparound=True
"""What a stretch might really be, given the encoding that it may have been read in.

Each misreading comes with its cost: minus the natural log of the odds that a string has suffered
it. The constants were chosen on text that the models had not been trained on.
"""

from __future__ import annotations

from math import exp, log

from ungarble.detection.weighing import weigh
from ungarble.mojibake.pages import LATIN1, LEGACY, UTF8

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.mojibake.pages import Page
    from ungarble.mojibake.splicing import Passage

    Rights = list[tuple[Page, float]]

UTF8_COST, LEGACY_COST = 5.0, 7.0
# A legacy encoding is nearly always misread as the system's default; UTF-8 as anything.
LEGACY_WEIGHT = 1.5
# Text labelled Latin-1 is windows-1252 more often than not.
CONTROLS_COST = 3.0
# Where other pages have their small letters, DOS has Greek and the signs of mathematics. They
# are seldom read so, and a short formula can spell a word in them: most easily in the alphabets
# that lie wholly outside ASCII.
WITH_MATHS = ("cp437", "cp860", "cp862", "cp865")
FORMULA_COSTS = {
    **dict.fromkeys(
        ("cp1251", "cp1253", "cp1255", "cp1256", "koi8_r", "iso8859_5", "iso8859_7"), 9
    ),
    **dict.fromkeys(("cp1250", "cp1254", "cp1257"), 6),
    "cp1252": 4,
}
# The detector sees the suspect, the rest of its words, and this much ASCII around them.
REST_OF_WORD, CONTEXT = 8, 40
LEAST_PROBABILITY = 1e-3

WINDOWS_1252 = LEGACY["cp1252"]
_ASCII = "".join(map(chr, range(0x80)))


def as_legacy(passage: Passage, wrong: Page, start: int, end: int, affordable: float) -> Rights:
    """What the detector makes of the stretch, once it is written back."""
    rights = {WINDOWS_1252: CONTROLS_COST} if wrong is LATIN1 else {}
    least_probability = max(
        LEAST_PROBABILITY, exp(misreading_cost(wrong, WINDOWS_1252) - affordable)
    )
    if least_probability <= 1:
        detection = weigh(passage.written_in(wrong, *_widened(passage.text, start, end)), None)
        readings = [(detection.encoding or "", detection.confidence)]
        if detection.confidence < 1 - least_probability:
            readings += detection.alternatives
        for encoding, probability in readings:
            right = LEGACY.get(encoding, wrong)
            if right is not wrong and probability >= least_probability:
                rights.setdefault(right, misreading_cost(wrong, right) - log(probability))
    return list(rights.items())


def misreading_cost(wrong: Page, right: Page) -> float:
    if right is UTF8:
        return UTF8_COST + wrong.cost
    cost = LEGACY_COST + LEGACY_WEIGHT * wrong.cost + right.rarity
    return cost + FORMULA_COSTS.get(right.codec, 0) if wrong.codec in WITH_MATHS else cost


def _widened(text: str, start: int, end: int) -> tuple[int, int]:
    before, after = text[max(0, start - CONTEXT) : start], text[end : end + CONTEXT]
    return start - _margin(before[::-1]), end + _margin(after)


def _margin(beside: str) -> int:
    """How much of the text beside a suspect is the rest of its word, and then ASCII."""
    word = len(beside[:REST_OF_WORD].partition(" ")[0])
    return len(beside) - len(beside[word:].lstrip(_ASCII))
