"""The readings that lost."""

from __future__ import annotations

from ungarble.detection.model import PLANS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.detection.plans import Plan
    from ungarble.detection.records import Reading
    from ungarble.detection.second_opinion import Opinion
    from ungarble.kernel.ranking import Ranking

MOST_ALTERNATIVES = 5
LEAST_PROBABILITY = 1e-4


def other_readings(
    ranking: Ranking | None, opinion: Opinion | None, confidence: float, chosen: Plan
) -> tuple[Reading, ...]:
    if opinion is not None:
        (_, best), *rivals = opinion.readings
    elif ranking is not None and ranking.probability < 1 - LEAST_PROBABILITY:
        best, own = ranking.probability, ranking.members
        rivals = [(PLANS[index], share) for index, each, share in ranking.readings() if each != own]
    else:
        return ()
    from ungarble.detection.records import Reading

    # The confidence may allow for doubts that lie outside this ranking.
    scale = min(1.0, confidence / best) if best else 1.0
    found: dict[str, float] = {}
    for plan, probability in rivals:
        if plan.charset and plan.charset is not chosen.charset:
            found.setdefault(plan.charset.name, probability * scale)
    likely = [Reading(*each) for each in found.items() if each[1] >= LEAST_PROBABILITY]
    return tuple(likely[:MOST_ALTERNATIVES])
