"""The misreading that best explains one suspect stretch.

evidence = how much likelier the repaired text is - how unlikely that misreading is
"""

from __future__ import annotations

from math import log1p
from operator import attrgetter

from ungarble.mojibake.finding import ENOUGH, Finding
from ungarble.mojibake.model import GATE
from ungarble.mojibake.pages import MISREADINGS
from ungarble.mojibake.proposing import LEGACY_COST

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ungarble.mojibake.pages import Page
    from ungarble.mojibake.proposing import Proposer
    from ungarble.mojibake.splicing import Passage

    Suspect = tuple[float, int, int]

# The rarer a page, the surer the gate must be before it is tried.
ODDS_PER_PAGE_COST = 3.0
# After a repair with this much evidence and nothing left over, only misreadings that cost less
# than `RIVALRY` times as much are still tried.
CONCLUSIVE, RIVALRY = 10.0, 2.0
FAINT_ODDS = 10.0  # as the gate gives to one clean sentence in a thousand
# With a greater share of gaps, the text as it stands holds more of the original.
MOST_GAPS = 0.65

merit = attrgetter("is_enough", "score")


def explain(passage: Passage, suspect: Suspect, proposers: Sequence[Proposer]) -> Finding | None:
    """Try misreadings from the likeliest on, while any could still win."""
    odds, start, end = suspect
    dearest_page = odds / ODDS_PER_PAGE_COST
    if not (pages := passage.possible_pages(MISREADINGS, dearest_page, start, end)):
        return None
    affordable = min(passage.surprise(start, end) - ENOUGH, LEGACY_COST + odds)
    findings, is_settled = [], False
    for propose in proposers:
        for wrong in pages:
            if wrong.cost >= dearest_page:
                break
            for right, cost in propose(passage, wrong, start, end, affordable):
                if cost <= affordable and (found := attempt(passage, wrong, right, cost)):
                    findings.append(found)
                    if is_conclusive(found):
                        is_settled, dearest_page = True, min(dearest_page, RIVALRY * wrong.cost)
                        affordable = min(affordable, RIVALRY * cost)
        if is_settled:
            break
    return _best_of(findings) if findings else None


def is_conclusive(found: Finding) -> bool:
    return found.evidence >= CONCLUSIVE and found.is_whole and found.odds_left < FAINT_ODDS


def attempt(passage: Passage, wrong: Page, right: Page, cost: float) -> Finding | None:
    splice = passage.reread(wrong, right)
    if splice and splice.took_space and (spaced := passage.reread(wrong, right, True)):
        splice = spaced if spaced.gain > splice.gain else splice
    if splice is None or splice.gaps > MOST_GAPS * splice.changes:
        return None
    found = Finding(passage.text, splice.text, wrong, right, cost)
    found.score, found.gaps, found.is_whole = splice.gain - cost, splice.gaps, not splice.spared
    found.odds_left, found.oddity = odds_of(splice.text), splice.oddities / max(splice.changes, 1)
    found.evidence = splice.proof - cost
    if splice.spared:  # the more is left unexplained, the likelier a fit by chance
        found.evidence -= log1p(found.odds_left / FAINT_ODDS) * 2
    return found


def odds_of(text: str) -> float:
    """The gate's log-odds that a text is garbled, over all its suspects."""
    return sum([suspect[0] for suspect in GATE.suspects(text)])


def _best_of(findings: list[Finding]) -> Finding:
    best = max(findings, key=merit)
    for rival in findings:
        if rival.text != best.text:
            best.lead = min(best.lead, abs(best.score - rival.score))
    return best
