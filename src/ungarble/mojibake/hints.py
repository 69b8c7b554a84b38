"""What the caller says of the true text, as the costs of misreadings."""

from __future__ import annotations

from math import log

from ungarble.detection.hints import priors_for
from ungarble.detection.priors import Priors, model_languages
from ungarble.mojibake.model import NEVER, RepairModel
from ungarble.mojibake.pages import CodePage, Rereading
from ungarble.mojibake.screening import Screener

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.detection.hints import Hints

# Escapes that spell odd characters are mostly tables and patterns in programs, and mojibake in
# escapes is nearly always undamaged UTF-8. Any other misreading costs this much more there.
ESCAPED_COST = 10.0
LATIN_PAGES = ("cp1250", "cp1257", "cp1254")


class RepairHints:
    """Made once for each combination, and shared between threads."""

    def __init__(
        self,
        model: RepairModel,
        language: str | None = None,
        encodings: tuple[str, ...] | None = None,
        is_escaped: bool = False,
        unescapes: bool = False,
        chain: tuple[tuple[str, str], ...] | None = None,
    ) -> None:
        self.model, self.judges, self.prices = model, model.judges, model.prices
        self.unknown_cost, self.neighbour_weights = model.unknown_cost, model.neighbour_weights
        self.western, self.utf8 = model.page("cp1252"), model.page("utf-8")
        priors = priors_for(b"", language=language, encodings=encodings) or Priors()
        self.detector_odds = priors.legacy_odds
        self.allowed = (
            None
            if priors.allowed is None
            else [
                self.utf8 if each.is_utf8 else model.page(each.name)
                for each in priors.allowed
                if each.is_utf8 or each.is_legacy or each.name in ("utf-16-le", "utf-16-be")
            ]
        )
        self.alphabet = _bits(model.letters(model_languages(language))) if language else b""
        self.is_given = self.allowed is not None or bool(self.alphabet)
        """A hint is a reason to look at pieces that the gate passes."""
        self._given, self._is_escaped = (language, encodings), is_escaped
        self._escaped: RepairHints | None = None
        self._misreadings: dict[tuple[CodePage, CodePage, bool], Rereading | None] = {}
        self.commonest = self.misreading(self.western, self.utf8)
        latin = (self.misreading(self.western, model.page(each)) for each in LATIN_PAGES)
        self.faintest = [each for each in latin if each]
        """The common misreadings that may change no more than one accent in a sentence."""
        self.unescapes, self._chain = unescapes, chain
        self.chain: list[Rereading] | None = None
        """What the caller knows to have happened, the last misreading first."""
        if chain is not None:
            self.chain = [self._known(*step) for step in reversed(chain)]
        self.may_have_byte_85 = bool(self.commonest) and (
            self.chain is None
            or any(step.wrong is self.western and step.right is self.utf8 for step in self.chain)
        )
        is_open = self.is_given or self.unescapes or chain is not None
        self.screen = Screener(model, self.western, self.faintest, is_open)

    def _known(self, actual: str, read_as: str) -> Rereading:
        right, wrong = self.model.named(actual), self.model.named(read_as)
        if wrong is self.utf8:
            raise ValueError(
                f"{actual} read as UTF-8 cannot be undone: its bytes were replaced. "
                "A chain names the true encoding first, and then what it was read as"
            )
        return Rereading(wrong, right, False, 0)

    def for_detector(self) -> Hints:
        return {"language": self._given[0], "encodings": self._given[1]}

    def escaped(self) -> RepairHints:
        """The same for text that was written in escapes."""
        self._escaped = self._escaped or RepairHints(
            self.model, *self._given, True, chain=self._chain
        )
        return self._escaped

    def misreading(
        self, wrong: CodePage, right: CodePage, is_damaged: bool = False
    ) -> Rereading | None:
        """None if it is ruled out."""
        key = wrong, right, is_damaged
        if key not in self._misreadings:
            cost = self._cost(*key)
            self._misreadings.setdefault(key, Rereading(*key, cost) if cost < NEVER else None)
        return self._misreadings[key]

    def damaged(self, known: Rereading) -> tuple[Rereading | None, float]:
        """The same misreading with damage after it, and how much more that costs."""
        if known.right is not self.utf8:
            return None, 0
        damaged, sound = (self.model.cost(known.wrong, self.utf8, each) for each in (True, False))
        return self.misreading(known.wrong, self.utf8, True), max(damaged - sound, 0)

    def _cost(self, wrong: CodePage, right: CodePage, is_damaged: bool) -> float:
        cost = self.model.cost(wrong, right, is_damaged)
        if self.allowed is not None:
            if right not in self.allowed:
                return NEVER
            if right is not self.utf8 and right is not wrong:  # as likely as UTF-8 usually is
                usual = self.model.cost(wrong, self.utf8, False)
                cost = min(cost, usual + log(len(self.allowed)))
        if self._is_escaped and (is_damaged or right is not self.utf8):
            return NEVER if right is wrong else cost + ESCAPED_COST
        return cost


def _bits(letters: str) -> bytes:
    bits = bytearray(1 << 13)
    for code in map(ord, letters):
        bits[code >> 3] |= 1 << (code & 7)
    return bytes(bits) if letters else b""
