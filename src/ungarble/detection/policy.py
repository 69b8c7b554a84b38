"""From a `Detection`, and what the user said, to "act" or "doubt, because". Every threshold.

The rules, in order:

1. An encoding that the user named holds, unless following it would spoil input that is fine.
2. Binary data is left alone.
3. An encoding that the user vouched for, and that the bytes bear out, needs no confidence.
4. Neighbours that are sure count as evidence.
5. Otherwise, act only when the confidence is high enough.
"""

from __future__ import annotations

from ungarble.charsets.decoding import decode
from ungarble.charsets.registry import BY_NAME
from ungarble.detection.plans import Plan
from ungarble.detection.reading import NotTextError
from ungarble.detection.structure import binary_chance
from ungarble.display import whole_percent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Literal

    from ungarble.charsets.labels import Target
    from ungarble.charsets.registry import Charset
    from ungarble.detection.damage import Damage
    from ungarble.detection.result import Detection

    Cause = Literal["binary", "unsure", "contradicted"]
    Ground = Literal["detected", "named", "vouched", "neighbours", "guessed"]

# Wrong more than one time in ten: too often to act on without asking.
DOUBTFUL_BELOW = 0.9
# Odds of 50 to 1 speak against what a user said. Of single Russian words in the encoding that
# was named, fewer than 1 in 400 are then taken for another.
SURE = 0.98
# How many times likelier an encoding is for being that of the rest of the same document, and of
# other files in the same folder.
NEIGHBOUR_ODDS, SIBLING_ODDS = 5000, 1000


class Verdict:
    """Act by `plan`; or, where that is None, leave the input alone for `reason`."""

    __slots__ = ("cause", "ground", "note", "plan", "reason")

    def __init__(
        self,
        plan: Plan | None,
        ground: Ground = "detected",
        *,
        cause: Cause | None = None,
        reason: str | None = None,
        note: str | None = None,
    ) -> None:
        self.plan = plan
        self.ground = ground  # what the plan rests on
        self.cause = cause
        self.reason = reason  # a clause for the user, such as "only 61% sure of cp1250"
        self.note = note  # what the user should hear although there is a plan


def judge(
    found: Detection,
    *,
    named: Charset | None = None,
    force: bool = False,
    target: Target | None = None,
    vouched: Charset | None = None,
    neighbours: Iterable[Charset] = (),
    siblings: Iterable[Charset] = (),
    guess: bool = False,
) -> Verdict:
    """Whether to act on a detection, and by which plan.

    named: the encoding that the user says this input is in; with `force`, whatever the bytes say.
    target: what the input is to be converted to.
    vouched: the encoding that the user says such input is usually in.
    neighbours: the encodings that other parts of the same document are surely in.
    siblings: the encodings that other files in the same folder are surely in.
    guess: act on the best reading however unsure it is.
    """
    if named is not None:
        return _as_named(found, named, force, target)
    if found.charset is None and not is_doubtful(found):
        return _binary(found)
    if vouched is not None and found.agrees_with(vouched):
        return Verdict(found.plan, "vouched")
    if settled := _by_context(found, neighbours, NEIGHBOUR_ODDS):
        return settled
    if not is_doubtful(found):
        return Verdict(found.plan)
    # Siblings choose among sensible readings. They do not make sense of garbage.
    if not fits_nothing(found) and (settled := _by_context(found, siblings, SIBLING_ODDS)):
        return settled
    reason = f"only {whole_percent(found.confidence)}% sure of {found.encoding or 'binary'}"
    if fits_nothing(found):
        reason = f"no known encoding gives sensible text; the nearest is {found.encoding}"
    if guess and found.charset is not None:
        return Verdict(found.plan, "guessed", note=reason)
    return Verdict(None, cause="unsure", reason=reason)


def is_doubtful(found: Detection | float) -> bool:
    """Of a detection, or of a confidence that was stored."""
    return (found if isinstance(found, float | int) else found.confidence) < DOUBTFUL_BELOW


def fits_nothing(found: Detection) -> bool:
    """Is it likelier than not that no known encoding gives sensible text?"""
    return found.none_of_these > 0.5 and is_doubtful(found)


def is_sure(found: Detection) -> bool:
    return found.confidence >= SURE


def contradicts(found: Detection, expected: Charset) -> bool:
    """Do the bytes speak against an encoding strongly enough to overrule who named it?"""
    seen = found.charset
    return bool(seen and not seen.is_ascii and is_sure(found) and not found.agrees_with(expected))


def _binary(found: Detection) -> Verdict:
    return Verdict(None, cause="binary", reason=str(NotTextError(found.format)).split(";")[0])


def _by_context(found: Detection, context: Iterable[Charset], odds: float) -> Verdict | None:
    """The one reading that its context makes sure, unless the detection is that already."""
    if found.plan.is_mixed or found.basis == "bom":
        return None
    likely = [
        charset
        for charset in dict.fromkeys(context)
        if charset.is_legacy and not is_doubtful(found.favouring(charset, odds))
    ]
    if all(map(found.agrees_with, likely)) and not is_doubtful(found):
        return None
    if len(likely) == 1 or (likely and all(map(found.agrees_with, likely))):
        return Verdict(Plan(likely[0]), "neighbours")
    return None


def _as_named(found: Detection, named: Charset, force: bool, target: Target | None) -> Verdict:
    seen, note = found.charset, None
    if seen is None:
        if found.format or not (force or _is_text_in(found, named)):
            return _binary(found)
    elif force:
        pass
    elif (named.is_wide or named.is_ebcdic) and _is_lines_of_ascii(found):
        note = f"looks like {found.label}, not {named.label}, and was read so"
        return Verdict(found.plan, note=note)
    elif _is_form_of(seen, named):
        return Verdict(found.plan, "named")
    elif named in found.plan.parts or (named.is_legacy and _has_legacy_part(found)):
        return Verdict(_with_legacy(found, named), "named")
    elif contradicts(found, named):
        note = f"looks like {found.label}, not {named.label}"
        if seen.is_utf8 and target and target.name.startswith("utf-8"):
            return Verdict(found.plan, note=f"{note}, and was read so")
        if seen.is_utf8 or seen.is_wide or (target and seen is target.charset):
            return Verdict(None, cause="contradicted", reason=note)
    return Verdict(Plan(named), "named", note=note)


def _is_text_in(found: Detection, named: Charset) -> bool:
    """Of what seems binary: some encodings have letters where ASCII has control bytes."""
    if named.keeps_ascii and not (
        named.is_rare and is_doubtful(found) and binary_chance(found.sample, None)
    ):
        return False  # decoding a sample that missed the binary part would prove nothing
    return not binary_chance(decode(found.sample, named).encode("utf-8", "replace"), None)


def _is_lines_of_ascii(found: Detection) -> bool:
    """A few characters of UTF-16 or EBCDIC can pass for ASCII, but hardly for lines of it."""
    seen, sample = found.charset, found.sample
    has_lines = sample.count(b"\n") > 1 or (b"\n" in sample and b" " in sample)
    return seen is not None and (seen.is_ascii or seen.has_escapes) and has_lines


def _is_form_of(seen: Charset, named: Charset) -> bool:
    """Detection knows better than a name which byte order it is, and which extension of Big5."""
    if seen.is_wide and named.is_wide:
        return seen.name.startswith("utf-16") == named.name.startswith("utf-16")
    return (seen.name, named.name) == ("big5hkscs", "cp950")


def _has_legacy_part(found: Detection) -> bool:
    """What UTF-8 cannot read may be one."""
    is_utf8 = found.charset is not None and found.charset.is_utf8
    return found.plan.is_mixed or (is_utf8 and is_sure(found) and lost_places(found) > 0)


def _with_legacy(found: Detection, named: Charset) -> Plan:
    """In mixed input the user names the legacy part: of several, the one that it is nearest to."""
    parts = found.plan.parts or (BY_NAME["utf-8"],)
    if named in parts:
        return found.plan
    legacy = [part for part in parts if part.is_legacy]
    meant = max(legacy, key=lambda part: _likeness(part, named), default=None)
    parts = tuple(named if part is meant else part for part in parts if not part.is_ascii)
    main = named if found.charset is meant or found.encoding == "ascii" else found.charset
    return Plan(main, parts=parts if meant else (*parts, named))


def _likeness(one: Charset, other: Charset) -> int:
    """How many characters of a test string the two read alike."""
    probe = bytes(range(0xA1, 0xFF))
    return sum(map(str.__eq__, decode(probe, one), decode(probe, other)))


def foreign_charset(place: Damage, detection: Detection) -> Charset | None:
    """The other encoding that a damaged place is in.

    None if nothing reads it, or if it is only a character that CPython's codec lacks.
    """
    other = BY_NAME.get(place.encoding or "")
    return other if other in detection.plan.parts else None


def mixed_in(detection: Detection) -> list[Charset]:
    """The other encodings that parts of the input are in."""
    return list(detection.plan.parts[1:])


def lost_places(detection: Detection) -> int:
    """How many of the damaged places no encoding reads."""
    return sum(place.encoding is None for place in detection.damage)
