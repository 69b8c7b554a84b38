"""Which encodings an input mixes, and how sure its whole text is.

In turns, the input is segmented, each part is decided on its own, and each is searched for a
further encoding. One that has won some lines is a candidate for all the others. It stays only if it
makes the whole much likelier: a clean file must never be touched.
"""

from __future__ import annotations

from bisect import bisect
from math import exp, prod

from ungarble.detection import foreign
from ungarble.detection.costs import FAULT_COST, cost_of
from ungarble.detection.plans import PLAIN, Plan
from ungarble.detection.policy import is_doubtful
from ungarble.detection.reading import BOMS, UTF8, read
from ungarble.detection.scoring import best_legacy
from ungarble.detection.segments import Segmenter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.charsets.registry import Charset
    from ungarble.detection.priors import Priors
    from ungarble.detection.result import Detection

MOST_LEGACY = 6  # encodings in one input
CONTEXT = 8  # characters on either side of those on which two readings differ
HOPELESS = -10.0  # log-odds of a rival, however its part were to be decided

_ASCII_BYTES = bytes(range(0x80))


def with_legacy_parts(
    data: bytes, found: Detection, rivals: list[Charset] | None, priors: Priors | None
) -> Detection:
    """For input that is not valid UTF-8. `found` is its best single encoding.

    If that is UTF-8 or a rare one, which two common ones can pass for, it has no `rivals` yet.
    """
    assert found.charset is not None
    has_bom = found.basis == "bom"
    mixture, rest = None, data
    if rivals is None:
        if found.charset.is_utf8:
            mixture = _Mixture(data[len(BOMS[UTF8]) * has_bom :], priors)
            if not (rest := mixture.search.part(-1)[0]):
                return found  # UTF-8 with broken characters
        common = foreign.likeliest_legacy(rest, priors)
        own = found.charset if found.charset.is_rare else common
        rivals = [common, *foreign.rivals(rest, own, priors, common)] if common and own else []
        if found.charset.is_rare and len(rivals) < 2:
            # A doubted one may be the twin of just one of two common ones.
            rivals = foreign.rivals(rest, found.charset, priors) if is_doubtful(found) else []
            if not rivals:
                return found
    first = found if found.charset.is_legacy else best_legacy(rest, priors)
    if first is None:
        return found.replanned(found.plan, 0.0, data)
    mixture = mixture or _Mixture(data, priors)
    mixture.settle(first, rivals, has_bom or bool(priors and priors.expects_utf8))
    parts = mixture.parts()
    if len(parts) == 1 and parts[0] is not UTF8 and not has_bom:
        alone = next(each for each in mixture.legacy if each.charset is parts[0])
        if found.charset.is_legacy and found.agrees_with(parts[0]):
            alone = found  # which knows its label, and whether it starts inside a character
        return alone.replanned(alone.plan, alone.confidence * mixture.certainty, data)
    confidence = mixture.certainty * prod(each.confidence for each in mixture.legacy)
    confidence *= mixture.search.certainty()
    if has_bom or parts[0] is UTF8:
        parts = (UTF8, *(part for part in parts if part is not UTF8))
        main = found if found.charset.is_utf8 else None
        plan = Plan(main.charset if main else UTF8, parts=parts if parts[1:] else ())
        # The rivals worth showing are those of the legacy part.
        weakest = min(mixture.legacy, key=lambda each: each.confidence)
        return weakest.replanned(plan, confidence, data, main.basis if main else "content")
    main = next(each for each in mixture.legacy if each.charset is parts[0])
    return main.replanned(Plan(main.charset, label=main.label, parts=parts), confidence, data)


def or_damaged_utf8(data: bytes, found: Detection, priors: Priors | None) -> Detection:
    """For UTF-8 with one fault. No encoding need explain that: it may be a stray byte."""
    plan = found.plan
    if not any(each and each.is_legacy for each in plan.parts or (plan.charset,)):
        return found
    is_labelled = found.basis != "content" and plan.charset and plan.charset.is_legacy
    if is_labelled or (priors and priors.allowed and UTF8 not in priors.allowed):
        return found
    damaged = PLAIN[plan.charset if plan.charset and plan.charset.is_utf8 else UTF8]
    return found.beside(damaged, _chance(_lead(read(data, damaged), read(data, plan))))


def _lead(text: str, rival: str) -> float:
    """The log-likelihood ratio of two readings, by the character model, where they differ."""
    start = max(_shared(text, rival) - CONTEXT, 0)
    end = max(_shared(text[::-1], rival[::-1]) - CONTEXT, 0)
    ours, theirs = (
        cost_of(each[start : len(each) - end].encode(), UTF8, True) for each in (text, rival)
    )
    return theirs[0] - ours[0] + FAULT_COST * (theirs[2] - ours[2])


def _shared(text: str, other: str) -> int:
    """How many characters two texts start with alike."""
    return bisect(range(len(text)), False, key=lambda at: not other.startswith(text[: at + 1]))


class _Mixture:
    """The search for the encodings. `legacy` has the detection of each legacy part."""

    def __init__(self, data: bytes, priors: Priors | None) -> None:
        self.search, self._size = Segmenter(data), len(data)
        self.legacy: list[Detection] = []
        self.certainty = 1.0  # that the encodings which were kept are there, and no others
        self._priors = priors
        allowed = priors.allowed if priors else None
        self._has_utf8 = allowed is None or any(charset.is_utf8 for charset in allowed)
        self._charsets: tuple[Charset, ...] = ()
        self._known_worths: list[tuple[float, int]] | None = None
        self._decisions: dict[bytes, Detection | None] = {}

    def settle(self, first: Detection, rivals: list[Charset], expects_utf8: bool) -> None:
        self.legacy = [first]
        rivals = [each for each in rivals if each is not UTF8 and not first.agrees_with(each)]
        del rivals[MOST_LEGACY - 1 :]
        tried: set[frozenset[Charset]] = set()
        while True:
            known = len(self.legacy)
            self._run(*rivals)
            tried.add(frozenset(self._charsets))
            worths = self._worths(expects_utf8) if rivals else []
            if rivals and sum(each < HOPELESS and at > known for each, at in worths) == len(rivals):
                self._run()
                break
            self._best_legacys()
            has_grown = len(self.legacy) > known or len(tried) == 1
            if not (has_grown and self._is_worth_more(expects_utf8)):
                break
            new = (each for each in self._rivals() if each not in (UTF8, *self._charsets))
            rivals = [each for each in new if frozenset((*self._charsets, each)) not in tried][:1]
            if not rivals:
                break
        has_lost = False
        while losers := [each for each in self._worths(expects_utf8) if each[0] <= 0]:
            worth, state = min(losers)
            self.certainty *= _chance(-worth)
            if state:
                del self.legacy[state - 1]
            else:
                self._has_utf8 = False
            self._run()
            has_lost = True
        if has_lost and (len(self.legacy) > 1 or self.legacy[0] is not first or self._has_utf8):
            self._best_legacys()
        self.certainty *= prod(_chance(abs(worth)) for worth, _ in self._worths(expects_utf8))

    def _is_worth_more(self, expects_utf8: bool) -> bool:
        """One part may read badly for holding a further encoding. In noise, they all do."""
        return sum(worth <= 0 for worth, _ in self._worths(expects_utf8)) < 2

    def parts(self) -> tuple[Charset, ...]:
        """Those that have a piece, by their lines and then by their characters."""
        sizes = {}
        for state, charset in enumerate((UTF8, *self._charsets)):
            data, lines = self.search.part(state)
            if lines:
                high = len(data.translate(None, _ASCII_BYTES))
                sizes[charset] = lines, high if charset.is_single_byte else high / 2
        return tuple(sorted(sizes, key=sizes.__getitem__, reverse=True))

    def _run(self, *more: Charset) -> None:
        self._charsets = (*(each.charset for each in self.legacy if each.charset), *more)
        self.search.run(self._charsets, self._has_utf8)
        self._known_worths = None

    def _rivals(self) -> list[Charset]:
        return [
            rival
            for state, charset in enumerate(self._charsets, 1)
            if len(self._charsets) < MOST_LEGACY
            for rival in foreign.rivals(self.search.part(state)[0], charset, self._priors)
        ]

    def _best_legacys(self) -> None:
        """Each on its own. Where one encoding reads two of them, it takes both."""
        states = range(1, len(self._charsets) + 1)
        parts = (self._decided(self.search.part(state)[0]) for state in states)
        kept: list[Detection] = []
        for part in filter(None, parts):
            if not any(each.charset and part.agrees_with(each.charset) for each in kept):
                kept = [
                    each for each in kept if not part.charset or not each.agrees_with(part.charset)
                ]
                kept.append(part)
        self.legacy = kept or self.legacy
        if tuple(each.charset for each in self.legacy) != self._charsets:
            self._run()

    def _decided(self, part: bytes) -> Detection | None:
        if part not in self._decisions:
            self._decisions[part] = best_legacy(part, self._priors)
        return self._decisions[part]

    def _worths(self, expects_utf8: bool) -> list[tuple[float, int]]:
        """The log-odds that each state is there, but for the legacy one that does most."""
        if self._known_worths is not None:
            return self._known_worths
        gains = self.search.gains()
        states = sorted(range(1, len(gains)), key=gains.__getitem__)[:-1]
        if self._has_utf8 and not expects_utf8 and self.search.part(0)[1]:
            states.append(0)
        self._known_worths = [(self._worth(state, gains[state]), state) for state in states]
        return self._known_worths

    def _worth(self, state: int, gain: float) -> float:
        (part, lines), charset = self.search.part(state), self.search.charsets[state]
        others = (other for other in self._charsets if other is not charset)
        evidence = min(foreign.evidence(part, other, charset) for other in others)
        evidence -= foreign.log_fields(self._size // max(lines, 1))
        return min(gain, evidence) - foreign.entry_price(self._charsets[0], charset, part)


def _chance(log_odds: float) -> float:
    return 1 / (1 + exp(min(-log_odds, 100)))
