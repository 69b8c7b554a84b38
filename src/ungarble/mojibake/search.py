"""Find the misreading that best explains the unlikely stretches of a text, and undo it.

    evidence = how much likelier the repaired text is - how unlikely that misreading is

A repair is made where the evidence, in natural-log odds, reaches `ENOUGH`.
"""

from __future__ import annotations

from math import exp, inf, log

from ungarble.detection import weigh
from ungarble.mojibake.losses import is_binary
from ungarble.mojibake.model import MODEL
from ungarble.mojibake.pages import LEGACY, MISREADINGS, UTF8
from ungarble.mojibake.splicing import Passage

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ungarble.mojibake.pages import Page
    from ungarble.mojibake.splicing import Splice

    Suspect = tuple[float, int, int]

# The odds against a string being garbled at all, in each way.
UTF8_COST, LEGACY_COST = 5.0, 9.0
ENOUGH = 3.0
# With this much evidence and nothing left over, no other misreading is tried.
CONCLUSIVE = 25.0
# A misreading is chosen on this many characters either side of a suspect.
REACH = 150
# The detector sees the suspect, the rest of its words, and this much ASCII around them.
REST_OF_WORD, CONTEXT = 8, 40
LEAST_PROBABILITY = 1e-3
# No multi-byte reading is without characters from here on.
FIRST_EAST_ASIAN = "\u2e80"
SINGLE_BYTE_MISREADINGS = [page for page in MISREADINGS if not page.is_multi]


class Finding:
    """`right` was read as `wrong`; `splice` holds the `original` with that undone."""

    __slots__ = ("cost", "evidence", "lead", "original", "right", "splice", "wrong")

    def __init__(
        self, original: str, wrong: Page, right: Page, cost: float, splice: Splice
    ) -> None:
        self.original, self.wrong, self.right = original, wrong, right
        self.cost, self.splice = cost, splice
        self.evidence: float = splice.gain - cost
        self.lead = inf  # over the best repair that gives another text

    @property
    def is_enough(self) -> bool:
        return self.evidence >= ENOUGH

    @property
    def probability(self) -> float:
        return 1 / (1 + exp(-self.evidence) + exp(-self.lead))


def best_finding(text: str, suspects: list[Suspect]) -> Finding | None:
    """The first misreading with enough evidence, from the worst suspect on; else the nearest."""
    if is_binary(text):
        return None
    whole, best = Passage(text, MODEL), None
    for _, start, end in sorted(suspects, reverse=True):
        found = (
            _explain(whole, start, end) if len(text) <= 3 * REACH else _spread(whole, start, end)
        )
        if found and (best is None or found.evidence > best.evidence):
            best = found
            if best.is_enough:
                break
    return best


def _spread(whole: Passage, start: int, end: int) -> Finding | None:
    """Explain a suspect by its neighbourhood, and apply that explanation everywhere."""
    offset = max(0, start - REACH)
    near = _explain(Passage(whole.text[offset : end + REACH], MODEL), start - offset, end - offset)
    if near is None or not (found := _try(whole, near.wrong, near.right, near.cost)):
        return None
    found.lead = near.lead
    return found


def _explain(passage: Passage, start: int, end: int) -> Finding | None:
    findings = []
    for wrong, right, cost in _misreadings(passage, start, end):
        if found := _try(passage, wrong, right, cost):
            findings.append(found)
            if found.evidence >= CONCLUSIVE and right is UTF8 and not found.splice.spared:
                break
    if not findings:
        return None
    best = max(findings, key=lambda found: found.evidence)
    for rival in findings:
        if rival.splice.text != best.splice.text:
            best.lead = min(best.lead, best.evidence - rival.evidence)
    return best


def _try(passage: Passage, wrong: Page, right: Page, cost: float) -> Finding | None:
    splice = passage.reread(wrong, right)
    if splice and splice.took_space:
        spaced = passage.reread(wrong, right, True)
        splice = spaced if spaced and spaced.gain > splice.gain else splice
    return Finding(passage.text, wrong, right, cost, splice) if splice else None


def _misreadings(passage: Passage, start: int, end: int) -> Iterator[tuple[Page, Page, float]]:
    """(wrong, right, cost) of each misreading that could have produced a stretch."""
    is_east_asian = max(passage.text[start:end]) >= FIRST_EAST_ASIAN
    wide_start, wide_end = _widened(passage.text, start, end)
    seen, writings = set(), []
    for wrong in MISREADINGS if is_east_asian else SINGLE_BYTE_MISREADINGS:
        data = passage.written_in(wrong, wide_start, wide_end)
        if data is None or data.isascii():
            continue
        whole = passage.written_in(wrong, 0, len(passage.text)) or data
        if whole not in seen:
            seen.add(whole)
            writings.append((wrong, data))
            if passage.holds_utf8(wrong, wide_start, wide_end):
                yield wrong, UTF8, UTF8_COST + wrong.cost
    for wrong, data in writings:
        for right, probability in _readings(data):
            if right is not wrong:
                yield wrong, right, LEGACY_COST + wrong.cost - log(probability)


def _widened(text: str, start: int, end: int) -> tuple[int, int]:
    before, after = text[max(0, start - CONTEXT) : start], text[end : end + CONTEXT]
    return start - _margin(before[::-1]), end + _margin(after)


def _margin(beside: str) -> int:
    """How much of the text beside a suspect is the rest of its word, and then ASCII."""
    word = len(beside[:REST_OF_WORD].partition(" ")[0])
    for count, character in enumerate(beside[word:], word):
        if character >= "\x80":
            return count
    return len(beside)


def _readings(data: bytes) -> Iterator[tuple[Page, float]]:
    detection = weigh(data, None)
    readings = [(detection.encoding or "", detection.confidence)]
    if detection.confidence < 1 - LEAST_PROBABILITY:
        readings += detection.alternatives
    for encoding, probability in readings:
        if encoding in LEGACY and probability >= LEAST_PROBABILITY:
            yield LEGACY[encoding], probability
