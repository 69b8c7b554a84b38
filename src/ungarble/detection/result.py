# cython: language_level=3, annotation_typing=False, auto_pickle=False
"""What detection answers."""

from __future__ import annotations

import cython

from ungarble.charsets import decoding
from ungarble.charsets.registry import BY_NAME
from ungarble.detection.blocks import chunks_of
from ungarble.detection.digest import prose_sample
from ungarble.detection.foreign import may_have_gaps
from ungarble.detection.model import PLANS, mask_of
from ungarble.detection.plans import PLAIN
from ungarble.detection.reading import read

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import IO, Any, Literal

    from ungarble.charsets.registry import Charset
    from ungarble.detection.damage import Damage
    from ungarble.detection.differences import RunnerUp
    from ungarble.detection.plans import Plan
    from ungarble.kernel.ranking import Ranking

    Basis = Literal["bom", "header", "document", "content"]
    LazyBasis = Basis | Callable[[bytes], Basis]

_identify: Any = None

FIELDS = (
    "encoding",
    "label",
    "confidence",
    "language",
    "basis",
    "alternatives",
    "damage",
    "format",
)


MOST_ALTERNATIVES, LEAST_PROBABILITY = 5, 1e-4


class Odds:
    """The re-scorer's `readings` with their probabilities, best first; and that none is right."""

    __slots__ = ("readings", "unknown")

    def __init__(self, readings: tuple[tuple[Plan, float], ...], unknown: float) -> None:
        self.readings, self.unknown = readings, unknown


def detection(plan: Plan, confidence: float, basis: LazyBasis, sample: bytes) -> Detection:
    """Quicker than calling the class."""
    new = cython.declare(Detection, Detection.__new__(Detection))
    new._plan, new._confidence, new._basis, new._sample = plan, confidence, basis, sample
    return new


@cython.freelist(8)  # which a .pxd cannot say
@cython.cclass
class Detection:
    """The encoding of some bytes, how sure that is, and why. Immutable and picklable.

    `language`, `alternatives` and `damage` are worked out on first use, from at most 256 KiB.
    """

    def __init__(
        self,
        plan: Plan,
        confidence: float,
        basis: LazyBasis,
        sample: bytes,
        ranking: Ranking | None,
        odds: Odds | None = None,
    ) -> None:
        self._plan = plan
        self._confidence = confidence
        self._basis = basis
        self._sample = sample
        self._ranking = ranking
        self._odds = odds
        self._known: dict[str, Any] | None = None  # the costly fields, once worked out

    @property
    def encoding(self) -> str | None:
        """The name of a Python codec; None for binary data."""
        charset = self._plan.charset
        return charset.name if charset is not None else None

    @property
    def label(self) -> str | None:
        """The WHATWG or IANA name, for headers and documents."""
        return self._plan.label

    @property
    def confidence(self) -> float:
        """The probability that `decode` gives the right text."""
        return self._confidence

    @property
    def basis(self) -> Basis:
        """The declaration that was believed, or "content"."""
        if isinstance(self._basis, str):
            return self._basis
        known = self._remembered()  # where no label could change the answer, none was read
        if "basis" not in known:
            known["basis"] = self._basis(self._sample)
        basis: Basis = known["basis"]
        return basis

    @property
    def format(self) -> str | None:
        """The kind of binary data, such as "gzip", where its signature is known."""
        return self._plan.format

    @property
    def charset(self) -> Charset | None:
        """The registry's record of `encoding`."""
        return self._plan.charset

    @property
    def plan(self) -> Plan:
        """All that `ungarble.detection.reading` needs to read the input."""
        return self._plan

    @property
    def sample(self) -> bytes:
        """What was weighed: the input, or a digest of a large one."""
        return self._sample

    @property
    def none_of_these(self) -> float:
        """The probability that no known encoding gives sensible text."""
        return 0.0 if self._odds is None else self._odds.unknown

    @property
    def language(self) -> str | None:
        """A BCP 47 tag, or None when the text does not tell."""
        known = self._remembered()
        if "language" not in known:
            known["language"] = _language(self._sample, self._plan)
        language: str | None = known["language"]
        return language

    @property
    def alternatives(self) -> tuple[RunnerUp, ...]:
        """Other encodings that give another text, with their probabilities, best first."""
        known = self._remembered()
        if "alternatives" not in known:
            known["alternatives"] = self._other_readings()
        alternatives: tuple[RunnerUp, ...] = known["alternatives"]
        return alternatives

    def _other_readings(self) -> tuple[RunnerUp, ...]:
        ranking = self._ranking
        if self._odds is not None:
            (_, best), *rivals = self._odds.readings
        elif ranking is not None and ranking.probability < 1 - LEAST_PROBABILITY:
            best, readings = ranking.probability, ranking.readings()
            rivals = [(PLANS[at], share) for at, each, share in readings if each != ranking.members]
        else:
            return ()
        from ungarble.detection.differences import RunnerUp  # late: `typing` is slow to load

        # The confidence may allow for doubts that lie outside this ranking.
        scale = min(1.0, self._confidence / best) if best else 1.0
        found: dict[str, float] = {}
        for plan, probability in rivals:
            # Mixed input is named by its chief encoding, but its rivals by their legacy one.
            charset = plan.legacy or plan.charset
            if charset and charset is not (self._plan.legacy or self._plan.charset):
                found.setdefault(charset.name, probability * scale)
        likely = [RunnerUp(*each) for each in found.items() if each[1] >= LEAST_PROBABILITY]
        return tuple(likely[:MOST_ALTERNATIVES])

    @property
    def damage(self) -> tuple[Damage, ...]:
        """The first 1,000 byte ranges that `encoding` does not cover."""
        known = self._remembered()
        if "damage" not in known:
            known["damage"] = _damage(self._sample, self._plan, known.get("reopen"))
        damage: tuple[Damage, ...] = known["damage"]
        return damage

    def agrees_with(self, charset: Charset) -> bool:
        """Would `charset` give the same text, damage aside?"""
        own = self._plan.charset
        if own is None or own is charset:
            return own is charset
        if own.is_ascii:
            return charset.keeps_ascii
        if own.is_rare or charset.is_rare or (self._odds and own.is_code_page):
            return self._reads_alike(own, charset)
        if own.is_code_page:
            return bool(self._members() & mask_of(charset))
        if own.is_wide:
            return charset.name.startswith(own.name) or own.name.startswith(charset.name)
        if own.has_escapes:
            return own.name[:10] == charset.name[:10]  # the ISO-2022-JP family
        return mask_of(own) == mask_of(charset)

    def _reads_alike(self, own: Charset, other: Charset) -> bool:
        """By the text itself, for encodings that the network has not compared."""
        sample = self._sample
        return bool(sample) and decoding.decode(sample, own) == decoding.decode(sample, other)

    def favouring(self, charset: Charset, odds: float) -> float:
        """The probability of the text that `charset` gives, were it `odds` times as common."""
        for plan, share in self._odds.readings if self._odds else ():
            if plan.charset and self._reads_alike(plan.charset, charset):
                return odds * share / (odds * share + 1 - share)
        if self._ranking is None or not mask_of(charset):
            return self._confidence if self.agrees_with(charset) else 0.0
        readings = self._ranking.readings()
        share = sum(share for _, members, share in readings if members & mask_of(charset))
        # What the confidence allows for outside the ranking is not lessened.
        scale: float = min(1.0, self._confidence / self._ranking.probability)
        return scale * odds * share / (odds * share + 1 - share)

    def replanned(
        self, plan: Plan, confidence: float, sample: bytes, basis: Basis | None = None
    ) -> Detection:
        """A copy with the same rivals."""
        return Detection(plan, confidence, basis or self.basis, sample, self._ranking, self._odds)

    def beside(self, plan: Plan, probability: float) -> Detection:
        """With one more reading, which takes its `probability` from the others, and may win."""
        if probability < LEAST_PROBABILITY:
            return self
        rivals = [(PLAIN[BY_NAME[name]], share) for name, share in self.alternatives]
        readings = [
            (each, share * (1 - probability))
            for each, share in ((self._plan, self._confidence), *rivals)
        ]
        readings = sorted([*readings, (plan, probability)], key=_probability, reverse=True)
        best, confidence = readings[0]
        basis = self.basis if best.charset is self._plan.charset else "content"
        odds = Odds(tuple(readings), self.none_of_these * (1 - probability))
        return Detection(best, confidence, basis, self._sample, None, odds)

    def as_dict(self) -> dict[str, Any]:
        """Every field, in types that JSON has."""
        fields = {name: getattr(self, name) for name in FIELDS}
        for name in ("alternatives", "damage"):
            fields[name] = [item._asdict() for item in fields[name]]
        return fields

    @property
    def is_sound(self) -> bool:
        """Whether the scan of a large input has shown already that it has no `damage`."""
        return bool(self._remembered().get("is_sound"))

    def _members(self) -> int:
        """A bit for each class of the model that gives this text."""
        members: int = (
            self._ranking.members if self._ranking else self._remembered().get("members", 0)
        )
        return members

    def _remembered(self) -> dict[str, Any]:
        """The one field that is set late, and threads may share a detection."""
        with cython.critical_section(self):
            if self._known is None:
                self._known = {}
            return self._known

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Detection):
            return NotImplemented
        return all(getattr(self, name) == getattr(other, name) for name in FIELDS)

    def __hash__(self) -> int:
        return hash((self.encoding, self._confidence, self.basis))

    def __reduce__(self) -> tuple[Any, ...]:
        known = {name: getattr(self, name) for name in ("language", "alternatives", "damage")}
        known["members"] = self._members()
        return (
            Detection,
            (self._plan, self._confidence, self.basis, b"", None, self._odds),
            known,
        )

    def knowing(self, **known: object) -> Detection:
        """A copy that has its `damage`, or a way to `reopen` the input, where only part is kept."""
        copy = self.replanned(self._plan, self._confidence, self._sample)
        copy.__setstate__(known)
        return copy

    def __setstate__(self, known: dict[str, Any]) -> None:
        """Take fields that were worked out from input which is no longer at hand."""
        self._known = known

    def __repr__(self) -> str:
        shown = f"encoding={self.encoding!r}, confidence={self._confidence:.3f}"
        if self._plan.charset is None:
            return f"Detection({shown}, format={self.format!r})"
        return f"Detection({shown}, language={self.language!r}, basis={self.basis!r})"


def _probability(reading: tuple[Plan, float]) -> float:
    return reading[1]


def _damage(
    sample: bytes, plan: Plan, reopen: Callable[[], IO[bytes]] | None
) -> tuple[Damage, ...]:
    charset = plan.charset
    if not (reopen or plan.parts or plan.starts_cut) and (
        charset is None or charset.is_ascii or not may_have_gaps(sample, charset)
    ):
        return ()
    from ungarble.detection.damage import find_damage  # late: `typing` is slow to load

    if reopen is None:
        return find_damage([sample], plan)
    with reopen() as file:
        return find_damage(chunks_of(file), plan)


def _language(sample: bytes, plan: Plan) -> str | None:
    global _identify  # loaded late, since most callers never ask
    if _identify is None:
        from ungarble.language import identify

        _identify = identify

    if (charset := plan.charset) is None:
        return None
    is_utf8 = charset.is_utf8 and not plan.parts
    language: str | None = _identify.evident_language(sample) if is_utf8 else None
    if language is None:
        if all(each.extends_ascii or each.is_ebcdic for each in plan.parts or (charset,)):
            sample = prose_sample(sample)
        language = _identify.language_of(read(sample, plan, "ignore"))
    return language
