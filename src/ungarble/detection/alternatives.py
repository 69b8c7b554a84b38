"""The readings that lost."""

from __future__ import annotations

from ungarble.detection.model import PLANS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.detection.plans import Plan
    from ungarble.detection.records import Reading
    from ungarble.kernel.ranking import Ranking

MOST_ALTERNATIVES = 5
LEAST_PROBABILITY = 1e-4


def other_readings(ranking: Ranking | None, confidence: float, chosen: Plan) -> tuple[Reading, ...]:
    if ranking is None or ranking.probability > 1 - LEAST_PROBABILITY:
        return ()
    from ungarble.detection.records import Reading

    # The confidence may allow for doubts that lie outside this ranking.
    scale = min(1.0, confidence / ranking.probability)
    found: dict[str, float] = {}
    for index, members, probability in ranking.readings():
        charset = PLANS[index].charset
        if charset and charset is not chosen.charset and members != ranking.members:
            found.setdefault(charset.name, probability * scale)
    likely = [Reading(*each) for each in found.items() if each[1] >= LEAST_PROBABILITY]
    return tuple(likely[:MOST_ALTERNATIVES])
