# cython: language_level=3, annotation_typing=False, wraparound=True
"""Undo the misreadings in a text of bounded length, one at a time."""

from __future__ import annotations

from ungarble.mojibake.explaining import FAINT_ODDS, attempt, explain, is_conclusive, merit
from ungarble.mojibake.finding import Finding, Run, total_odds
from ungarble.mojibake.losses import is_binary
from ungarble.mojibake.model import MODEL
from ungarble.mojibake.pages import LEGACY, MISREADINGS, UTF8
from ungarble.mojibake.proposing import WINDOWS_1252, misreading_cost
from ungarble.mojibake.shortcuts import WESTERN, plainly_other, plainly_western, read_whole
from ungarble.mojibake.splicing import Passage
from ungarble.mojibake.writing import has_rival, possible_pages, written_whole

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ungarble.mojibake.finding import Suspect
    from ungarble.mojibake.pages import Page

MOST_STEPS = 64
# Odds from the gate that leave no doubt that a stretch is not language.
STRONG_ODDS = 25.0
MOST_LEFT_OVER = 0.04  # of the gate's odds; it has false alarms in any long text
MOST_ODDITY = 0.03  # names and rare signs stay below this
# In a long text a misreading is chosen on this many characters either side of a suspect.
REACH = 100
WORTH_SPREADING = -4.0  # the rest of the text may hold the evidence that is lacking nearby
# The detector is asked about no more suspects in a step, which bounds the time spent on noise.
MOST_LEGACY_SUSPECTS = 6
MOST_RIVALS = 3  # suspects whose explanations are compared, unless one is conclusive
# An outer layer is looked for among the pages up to this cost. It is UTF-8, or else Cyrillic,
# whose pages were in use side by side and garble into each other without loss.
DEAREST_OUTER_PAGE = 3.0
CYRILLIC = [LEGACY[codec] for codec in ("cp1251", "koi8_r", "cp866")]


def unravel(text: str, suspects: list[Suspect]) -> Run:
    """`suspects` are the gate's for `text`."""
    run = Run(text, total_odds(suspects))
    while suspects and len(run.steps) < MOST_STEPS:
        found = _best_finding(run.text, sorted(suspects, reverse=True), may_look_deeper=True)
        if found is None or not found.is_enough:
            run.doubt = found.evidence if found else run.doubt
            break
        run.steps.append(found)
        run.text, suspects = found.text, found.suspects
    return run


def is_patchwork(run: Run) -> bool:
    """Did the text hold mojibake that no one misreading accounts for?"""
    kinds = {(step.wrong, step.right) for step in run.steps}
    if not kinds:  # one suspect may span lines that no one misreading fits
        return run.odds >= STRONG_ODDS and not is_binary(run.text)
    if len(kinds) > 1:
        return True
    first = run.steps[0]
    # A line of the commonest mojibake may be UTF-8 in its neighbours' page too.
    if (
        first.right is UTF8
        and first.wrong.cost
        and has_rival(first.original, first.wrong, WESTERN, 0)
    ):
        return True
    most_left = max(STRONG_ODDS, MOST_LEFT_OVER * run.odds)
    return run.steps[-1].oddity > MOST_ODDITY or run.steps[-1].odds_left >= most_left


def _best_finding(
    text: str, suspects: list[Suspect], may_look_deeper: bool, is_trial: bool = False
) -> Finding | None:
    """The best explanation of the worst suspects, even if its evidence is not enough.

    `is_trial`: the text is only a guess at an inner layer. A shortcut's certainty would make a
    detour through any legacy page beat the direct repair.
    """
    odds = total_odds(suspects)
    if odds >= STRONG_ODDS and (plain := plainly_western(text, odds)):
        return plain
    if is_binary(text):
        return None
    if plain := plainly_other(text, odds, suspects, may_be_legacy=not is_trial):
        return plain
    whole, findings = Passage(text, MODEL), []
    for found in _findings(whole, suspects):
        findings.append(found)
        if is_conclusive(found) or sum(each.is_enough for each in findings) == MOST_RIVALS:
            break
    best = max(findings, key=merit, default=None)
    if may_look_deeper and odds >= FAINT_ODDS and not (best and best.is_enough and best.is_whole):
        deeper = _outer_layer(whole, (odds, *suspects[0][1:]))
        if deeper and (best is None or deeper.evidence > best.evidence):
            return deeper
    return best


def _findings(whole: Passage, suspects: list[Suspect]) -> Iterator[Finding]:
    """In a long text, each suspect is explained by its neighbourhood, and that applied to all."""
    spread: set[tuple[Page, Page]] = set()
    for rank, (odds, start, end) in enumerate(suspects):
        may_be_legacy = rank < MOST_LEGACY_SUSPECTS
        if len(whole.text) <= 4 * REACH:
            if found := explain(whole, (odds, start, end), may_be_legacy):
                yield found
            continue
        offset = max(0, start - REACH)
        passage = Passage(whole.text[offset : end + REACH], MODEL)
        near = explain(passage, (odds, start - offset, end - offset), may_be_legacy)
        if near and near.evidence >= WORTH_SPREADING and (near.wrong, near.right) not in spread:
            spread.add((near.wrong, near.right))
            if found := attempt(whole, near.wrong, near.right, near.cost):
                found.lead = near.lead
                yield found


def _outer_layer(whole: Passage, suspect: Suspect) -> Finding | None:
    """A misreading whose undoing gains little by itself, but lays bare another."""
    best = None
    for outer in _whole_readings(whole, suspect):
        suspects = sorted(outer.suspects, reverse=True)
        may_look_deeper = len(outer.text) < len(whole.text)  # so the descent ends
        inner = suspects and _best_finding(outer.text, suspects, may_look_deeper, is_trial=True)
        if inner and inner.is_enough:
            gain = whole.cost() - Passage(outer.text, MODEL).cost()
            outer.evidence = inner.evidence + gain - outer.cost
            if best is None or outer.evidence > best.evidence:
                best = outer
    return best


def _whole_readings(whole: Passage, suspect: Suspect) -> Iterator[Finding]:
    odds, start, end = suspect
    for wrong in possible_pages(whole.text, MISREADINGS, DEAREST_OUTER_PAGE, start, end):
        if not (data := written_whole(whole.text, wrong)):
            continue
        rights = [UTF8]
        if odds >= STRONG_ODDS and wrong in (WINDOWS_1252, *CYRILLIC):
            rights += [right for right in CYRILLIC if right is not wrong]
        for right in rights:
            if text := read_whole(data, right):
                yield Finding(whole.text, text, wrong, right, misreading_cost(wrong, right))
                if right is UTF8:
                    break
