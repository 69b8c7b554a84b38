"""Undo the misreadings in a text of bounded length, one at a time."""

from __future__ import annotations

from ungarble.charsets import decoding
from ungarble.content import survey
from ungarble.mojibake.explaining import FAINT_ODDS, attempt, explain, is_conclusive, merit, odds_of
from ungarble.mojibake.finding import Finding, Run
from ungarble.mojibake.losses import is_binary
from ungarble.mojibake.model import GATE, MODEL
from ungarble.mojibake.pages import LATIN1, LEGACY, MISREADINGS, UTF8
from ungarble.mojibake.proposing import WINDOWS_1252, as_legacy, as_utf8, misreading_cost
from ungarble.mojibake.splicing import Passage, written_whole

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from ungarble.mojibake.explaining import Suspect
    from ungarble.mojibake.pages import Page

MOST_STEPS = 64
# Odds from the gate that leave no doubt that a stretch is not language.
STRONG_ODDS = 25.0
MOST_LEFT_OVER = 0.04  # of the gate's odds; it has false alarms in any long text
MOST_ODDITY = 0.03  # names and rare signs stay below this
# Valid UTF-8 needs this many different high bytes to be plain: one letter can be chance.
PLAIN_VARIETY = 3
PLAIN_FALL = 12  # and the gate's odds must fall to this fraction
# Other pages than these make UTF-8 by chance more easily, so they need overwhelming odds, and a
# single line: another may hold a different misreading that happens to fit.
WESTERN = (WINDOWS_1252, LATIN1)
OVERWHELMING_ODDS, DEAREST_PLAIN_PAGE = 80.0, 5.0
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

_ASCII = bytes(range(0x80))


def unravel(text: str) -> Run:
    run = Run(text)
    while len(run.steps) < MOST_STEPS and (suspects := GATE.suspects(run.text)):
        found = _best_finding(run.text, sorted(suspects, reverse=True), may_look_deeper=True)
        if found is None or not found.is_enough:
            run.doubt = found.evidence if found else run.doubt
            break
        run.steps.append(found)
        run.text = found.text
    return run


def is_patchwork(run: Run) -> bool:
    """Did the text hold mojibake that no one misreading accounts for?"""
    kinds = {(step.wrong, step.right) for step in run.steps}
    if len(kinds) != 1:
        return bool(kinds)
    most_left = max(STRONG_ODDS, MOST_LEFT_OVER * odds_of(run.steps[0].original))
    return run.steps[-1].oddity > MOST_ODDITY or odds_of(run.text) >= most_left


def _best_finding(text: str, suspects: list[Suspect], may_look_deeper: bool) -> Finding | None:
    """The best explanation of the worst suspects, even if its evidence is not enough."""
    odds = sum([suspect[0] for suspect in suspects])
    if odds >= STRONG_ODDS and (plain := _plainly_utf8(text, odds, WESTERN)):
        return plain
    if is_binary(text):
        return None
    whole, findings = Passage(text, MODEL), []
    if odds >= OVERWHELMING_ODDS and "\n" not in text.strip():
        pages = whole.possible_pages(MISREADINGS, DEAREST_PLAIN_PAGE, *suspects[0][1:])
        if plain := _plainly_utf8(text, odds, pages):
            return plain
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


def _plainly_utf8(text: str, odds: float, pages: Sequence[Page]) -> Finding | None:
    """No weighing is needed where one reading is UTF-8 throughout, and the gate prefers it."""
    readings: dict[str, Page] = {}
    for wrong in pages:
        if (data := written_whole(text, wrong)) and (repaired := _read_whole(data, UTF8)):
            if len(set(data.translate(None, _ASCII))) < PLAIN_VARIETY:
                return None
            readings.setdefault(repaired, wrong)
    if len(readings) != 1:
        return None
    [(repaired, wrong)] = readings.items()
    is_plain = odds_of(repaired) < odds / PLAIN_FALL or _plainly_utf8(repaired, odds, [wrong])
    return Finding(text, repaired, wrong, UTF8, 0) if is_plain else None


def _findings(whole: Passage, suspects: list[Suspect]) -> Iterator[Finding]:
    """In a long text, each suspect is explained by its neighbourhood, and that applied to all."""
    spread: set[tuple[Page, Page]] = set()
    for rank, (odds, start, end) in enumerate(suspects):
        proposers = [as_utf8, as_legacy] if rank < MOST_LEGACY_SUSPECTS else [as_utf8]
        if len(whole.text) <= 4 * REACH:
            if found := explain(whole, (odds, start, end), proposers):
                yield found
            continue
        offset = max(0, start - REACH)
        passage = Passage(whole.text[offset : end + REACH], MODEL)
        near = explain(passage, (odds, start - offset, end - offset), proposers)
        if near and near.evidence >= WORTH_SPREADING and (near.wrong, near.right) not in spread:
            spread.add((near.wrong, near.right))
            if found := attempt(whole, near.wrong, near.right, near.cost):
                found.lead = near.lead
                yield found


def _outer_layer(whole: Passage, suspect: Suspect) -> Finding | None:
    """A misreading whose undoing gains little by itself, but lays bare another."""
    best = None
    for outer in _whole_readings(whole, suspect):
        suspects = sorted(GATE.suspects(outer.text), reverse=True)
        may_look_deeper = len(outer.text) < len(whole.text)  # so the descent ends
        inner = _best_finding(outer.text, suspects, may_look_deeper) if suspects else None
        if inner and inner.is_enough:
            gain = whole.cost() - Passage(outer.text, MODEL).cost()
            outer.evidence = inner.evidence + gain - outer.cost
            if best is None or outer.evidence > best.evidence:
                best = outer
    return best


def _whole_readings(whole: Passage, suspect: Suspect) -> Iterator[Finding]:
    odds, start, end = suspect
    for wrong in whole.possible_pages(MISREADINGS, DEAREST_OUTER_PAGE, start, end):
        if not (data := written_whole(whole.text, wrong)):
            continue
        rights = [UTF8]
        if odds >= STRONG_ODDS and wrong in (WINDOWS_1252, *CYRILLIC):
            rights += [right for right in CYRILLIC if right is not wrong]
        for right in rights:
            if text := _read_whole(data, right):
                yield Finding(whole.text, text, wrong, right, misreading_cost(wrong, right))
                if right is UTF8:
                    break


def _read_whole(data: bytes, right: Page) -> str | None:
    if right is UTF8 and survey.survey(data) not in (survey.UTF8, survey.FEW_UTF8):
        return None
    assert right.charset is not None
    text = decoding.decode(data, right.charset)
    return text.replace("\ufeff", "") if right is UTF8 or "\ufffd" not in text else None
