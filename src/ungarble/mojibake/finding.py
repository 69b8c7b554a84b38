# cython: language_level=3, annotation_typing=False
"""One way to explain a text, and the evidence for it."""

from __future__ import annotations

from math import exp, inf

from ungarble.mojibake.model import GATE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.mojibake.pages import Page

    Suspect = tuple[float, int, int]

# Odds of twenty to one, since a false repair is worse than a missed one.
ENOUGH = 3.0


class Finding:
    """`right` was read as `wrong`; `text` is the `original` with that undone.

    Numbers are natural logs of odds. Until they are set, a finding is certain.
    """

    evidence = inf
    """That anything is garbled, by the wary measure."""
    score = inf
    """For the choice among repairs, by the even measure."""
    lead = inf
    """Over the best repair that gives another text."""
    gaps = 0
    oddity = 0.0
    """The share of restored characters that are hardly ever met where they stand."""
    is_whole = True
    """Nothing outside ASCII was left as it stood."""

    def __init__(self, original: str, text: str, wrong: Page, right: Page, cost: float) -> None:
        self.original, self.text = original, text
        self.wrong, self.right, self.cost = wrong, right, cost
        self.suspects: list[Suspect] = GATE.suspects(text)
        self.odds_left = total_odds(self.suspects)
        """The gate's, that `text` is still garbled."""

    @property
    def is_enough(self) -> bool:
        return self.evidence >= ENOUGH

    @property
    def probability(self) -> float:
        return 1 / (1 + exp(-self.evidence) + exp(-self.lead))


def total_odds(suspects: list[Suspect]) -> float:
    """The gate's log-odds that a text is garbled."""
    return sum([suspect[0] for suspect in suspects])


class Run:
    """The repairs made to one text, outermost layer first, and the gate's odds before them."""

    doubt = -inf
    """The evidence for the best repair that was not made."""

    def __init__(self, text: str, odds: float) -> None:
        self.text, self.odds = text, odds
        self.steps: list[Finding] = []
