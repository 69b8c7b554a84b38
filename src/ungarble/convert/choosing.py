"""How a file is to be read, from what detection found and what the user said; or why not at all."""

from __future__ import annotations

import re
from collections.abc import Callable

from ungarble.charsets.labels import Target
from ungarble.charsets.registry import BY_NAME, Charset
from ungarble.convert.outcome import Candidate, Outcome
from ungarble.declared.listing import declarations
from ungarble.detection.plans import PLAIN, Plan
from ungarble.detection.policy import is_doubtful
from ungarble.detection.reading import NotTextError, read
from ungarble.detection.result import Detection
from ungarble.display import whole_percent
from ungarble.transcode.settings import Settings
from ungarble.transcode.targets import find_target

# Only a detection as sure as this speaks against an encoding that the user named.
SURE = 0.99
LEAST_SHOWN = 0.005  # the probability of a rival worth listing
EXCERPT_BYTES = 32

# From a few words before a byte that is not ASCII, to the end of a word: no character is cut.
_PASSAGE = rb"(?:(?<![^\x00- ])[ -~]{1,20})?[\x80-\xff][^\r\n]{0,%d}[^\x00- ]{0,16}" % EXCERPT_BYTES
_MOST_PASSAGES = 2000


def choose(
    name: str, found: Detection, head: bytes, sample: Callable[[], bytes], settings: Settings
) -> tuple[Plan | Charset | None, Outcome]:
    """The reading, or None if the file is not to be converted, and the outcome so far.

    `sample` gives the input, or a digest of a large one.
    """
    outcome = Outcome(name, "converted", found.encoding, found.confidence)
    if settings.source is not None:
        return _as_told(settings.source, found, settings, outcome)
    if claimed := _unweighed_claim(found, head, sample, settings):
        reason = f"labelled {claimed.label}, which is never detected, but may be {found.label}"
        remedy = f"-f {claimed.name} if the label is true, else -f {found.encoding}"
        return None, outcome._replace(status="doubtful", reason=reason, remedy=remedy)
    if found.plan.two_widths:
        reason = "one part is UTF-16 and another is not, as when cmd and PowerShell both append"
        remedy = "splitting it where `ungarble explain` shows, and converting each part"
        return None, outcome._replace(status="doubtful", reason=reason, remedy=remedy)
    if is_doubtful(found):
        return None, _in_doubt(found, sample(), outcome)
    return (found.plan, outcome) if found.charset else (None, _binary(found, outcome))


def _unweighed_claim(
    found: Detection, head: bytes, sample: Callable[[], bytes], settings: Settings
) -> Target | None:
    """A declared encoding that gives another text, and that the confidence takes no account of."""
    if found.charset is None or not found.charset.is_legacy or "encodings" in settings.hints:
        return None
    for declaration in declarations(head, settings.hints.get("content_type")):
        if declaration.is_undetectable:
            claimed, data = find_target(declaration.label), sample()
            is_same = data.decode(claimed.name, "replace") == read(data, found.plan, "replace")
            return None if is_same else claimed
    return None


def _binary(found: Detection, outcome: Outcome) -> Outcome:
    return outcome._replace(status="binary", reason=str(NotTextError(found.format)).split(";")[0])


def _as_told(
    told: Charset, found: Detection, settings: Settings, detected: Outcome
) -> tuple[Plan | Charset | None, Outcome]:
    """The user's word holds, except where following it would spoil a file that is fine."""
    outcome = detected._replace(encoding=told.name, confidence=None)
    seen, is_known = found.charset, told in PLAIN
    if seen is None:
        may_be_text = settings.force or not is_known or not told.keeps_ascii
        if found.format or not may_be_text:
            return None, _binary(found, detected)
    elif settings.force:
        pass
    elif told.is_wide and found.agrees_with(told):
        return found.plan, outcome  # it knows the byte order
    elif found.plan.legacy and told.is_legacy and is_known:
        main = seen if seen.is_utf8 else told
        return Plan(main, legacy=told, leads=found.plan.leads), outcome
    elif found.confidence >= SURE and not seen.is_ascii and not found.agrees_with(told):
        doubt = f"looks like {found.label}, not {told.label}"
        if seen.is_utf8 and settings.target.name.startswith("utf-8"):
            return found.plan, detected._replace(notes=(f"{doubt}, and was read so",))
        if seen.is_utf8 or seen.is_wide or seen is settings.target.charset:
            remedy = "leave out -f, or add --force"
            return None, detected._replace(status="doubtful", reason=doubt, remedy=remedy)
        outcome = outcome._replace(notes=(doubt,) if is_known else ())
    is_literal = not is_known or (settings.force and told.is_legacy)
    return told if is_literal else PLAIN[told], outcome


def _in_doubt(found: Detection, sample: bytes, outcome: Outcome) -> Outcome:
    best = found.plan.legacy or found.charset
    rivals = [(BY_NAME[name], chance) for name, chance in found.alternatives]
    ranked = [(best, found.confidence)] if best else []
    ranked += [rival for rival in rivals if rival[1] >= LEAST_SHOWN or rival is rivals[0]]
    excerpts = _excerpts(sample, [charset for charset, _ in ranked])
    readings = tuple(
        Candidate(charset.name, chance, excerpt)
        for (charset, chance), excerpt in zip(ranked, excerpts, strict=True)
    )
    return outcome._replace(
        status="doubtful",
        reason=f"only {whole_percent(found.confidence)}% sure of {found.encoding or 'binary'}",
        remedy=f"-f {readings[0].encoding if readings else 'ENCODING'}",
        readings=readings,
    )


def _excerpts(sample: bytes, charsets: list[Charset]) -> list[str]:
    """The passage that tells most of the readings apart, in each of them."""
    passages = re.findall(_PASSAGE, sample)[:_MOST_PASSAGES]
    if not passages or any(not charset.keeps_ascii for charset in charsets):
        passages = [sample[: 2 * EXCERPT_BYTES]]
    readings = (
        [read(passage, PLAIN[charset], "replace").strip() for charset in charsets]
        for passage in passages
    )
    return max(readings, key=lambda texts: (len(set(texts[:2])), len(set(texts))))
