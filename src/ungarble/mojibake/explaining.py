# cython: language_level=3, annotation_typing=False
"""The misreading that best explains one suspect stretch.

evidence = how much likelier the repaired text is - how unlikely that misreading is
"""

from __future__ import annotations

from math import log1p
from operator import attrgetter

from ungarble.mojibake.finding import ENOUGH, Finding
from ungarble.mojibake.pages import MISREADINGS, UTF8
from ungarble.mojibake.proposing import LEGACY_COST, as_legacy, misreading_cost
from ungarble.mojibake.writing import possible_pages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.mojibake.finding import Suspect
    from ungarble.mojibake.pages import Page
    from ungarble.mojibake.splicing import Passage

# The rarer a page, the surer the gate must be before it is tried.
ODDS_PER_PAGE_COST = 3.0
# After a repair with this much evidence and nothing left over, only misreadings that cost less
# than `RIVALRY` times as much are still tried.
CONCLUSIVE, RIVALRY = 10.0, 2.0
# With this much, and nothing odd or suspect in the result, no other is tried.
BEYOND_RIVALRY = 60.0
UTF8_TAIL = 3  # a suspect may begin or end inside a character
# Of the high bytes of a stretch. Double-byte text reaches about the first by chance, so up to the
# second UTF-8 is tried only if no legacy encoding explains a stretch that is surely garbled.
LEAST_UTF8_SHARE, LIKELY_UTF8_SHARE = 0.35, 0.7
OVERWHELMING_ODDS = 80.0
FAINT_ODDS = 10.0  # as the gate gives to one clean sentence in a thousand
# With a greater share of gaps, the text as it stands holds more of the original.
MOST_GAPS = 0.65

merit = attrgetter("is_enough", "score")


class _Contest:
    """The findings so far, and what a misreading may cost if it is still to be tried."""

    def __init__(self, passage: Passage, dearest_page: float, affordable: float) -> None:
        self.passage, self.dearest_page, self.affordable = passage, dearest_page, affordable
        self.findings: list[Finding] = []
        self.is_settled = False

    def enter(self, wrong: Page, right: Page, cost: float) -> None:
        if cost <= self.affordable and (found := attempt(self.passage, wrong, right, cost)):
            self.findings.append(found)
            if is_conclusive(found):
                is_flawless = not (found.suspects or found.oddity or found.gaps)
                is_final = is_flawless and found.evidence >= BEYOND_RIVALRY and right is not UTF8
                self.dearest_page = 0 if is_final else min(self.dearest_page, RIVALRY * wrong.cost)
                self.is_settled, self.affordable = True, min(self.affordable, RIVALRY * cost)


def explain(passage: Passage, suspect: Suspect, may_be_legacy: bool) -> Finding | None:
    """Try misreadings from the likeliest on, while any could still win."""
    odds, start, end = suspect
    dearest_page = odds / ODDS_PER_PAGE_COST
    if not (pages := possible_pages(passage.text, MISREADINGS, dearest_page, start, end)):
        return None
    affordable = min(passage.surprise(start, end) - ENOUGH, LEGACY_COST + odds)
    contest, put_off = _Contest(passage, dearest_page, affordable), []
    for wrong in pages:
        if wrong.cost >= contest.dearest_page:
            break
        share = passage.utf8_share(wrong, start - UTF8_TAIL, end + UTF8_TAIL)
        if share >= (LEAST_UTF8_SHARE if odds < OVERWHELMING_ODDS else LIKELY_UTF8_SHARE):
            contest.enter(wrong, UTF8, misreading_cost(wrong, UTF8))
        elif share >= LEAST_UTF8_SHARE:
            put_off.append(wrong)
    for wrong in pages if may_be_legacy and not contest.is_settled else ():
        if wrong.cost >= contest.dearest_page:
            break
        for right, cost in as_legacy(passage, wrong, start, end, contest.affordable):
            contest.enter(wrong, right, cost)
    for wrong in put_off:
        if wrong.cost < contest.dearest_page:
            contest.enter(wrong, UTF8, misreading_cost(wrong, UTF8))
    return _best_of(contest.findings) if contest.findings else None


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
    found.oddity = splice.oddities / max(splice.changes, 1)
    found.evidence = splice.proof - cost
    if splice.spared:  # the more is left unexplained, the likelier a fit by chance
        found.evidence -= log1p(found.odds_left / FAINT_ODDS) * 2
    return found


def _best_of(findings: list[Finding]) -> Finding:
    best = max(findings, key=merit)
    for rival in findings:
        if rival.text != best.text:
            best.lead = min(best.lead, abs(best.score - rival.score))
    return best
