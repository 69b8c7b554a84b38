"""What a user should be warned of in a `Detection`, by the same measure in every command."""

from __future__ import annotations

from ungarble.charsets.registry import BY_NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.charsets.registry import Charset
    from ungarble.detection.records import Damage
    from ungarble.detection.result import Detection

# Wrong more than one time in ten: too often to act on without asking.
DOUBTFUL_BELOW = 0.9


def is_doubtful(detection: Detection) -> bool:
    return detection.confidence < DOUBTFUL_BELOW


def foreign_charset(place: Damage, detection: Detection) -> Charset | None:
    """The other encoding that a damaged place is in.

    None if nothing reads it, or if it is only a character that CPython's codec lacks.
    """
    other, own = BY_NAME.get(place.encoding or ""), detection.charset
    if other and own and (detection.plan.two_widths or (other.is_utf8) != (own.is_utf8)):
        return other
    return None


def mixed_in(detection: Detection) -> list[Charset]:
    """The other encodings that parts of the input are in."""
    found = (foreign_charset(place, detection) for place in detection.damage)
    return list(dict.fromkeys(filter(None, found)))


def lost_places(detection: Detection) -> int:
    """How many of the damaged places no encoding reads."""
    return sum(place.encoding is None for place in detection.damage)
