"""One way to explain a text, and the evidence for it."""

from __future__ import annotations

from math import exp, inf

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.mojibake.pages import Page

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
    odds_left = 0.0
    """The gate's, that `text` is still garbled."""
    is_whole = True
    """Nothing outside ASCII was left as it stood."""

    def __init__(self, original: str, text: str, wrong: Page, right: Page, cost: float) -> None:
        self.original, self.text = original, text
        self.wrong, self.right, self.cost = wrong, right, cost

    @property
    def is_enough(self) -> bool:
        return self.evidence >= ENOUGH

    @property
    def probability(self) -> float:
        return 1 / (1 + exp(-self.evidence) + exp(-self.lead))


class Run:
    """The repairs made to one text, outermost layer first."""

    doubt = -inf
    """The evidence for the best repair that was not made."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.steps: list[Finding] = []
