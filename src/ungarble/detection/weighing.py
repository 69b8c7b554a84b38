# cython: language_level=3, annotation_typing=False
"""From a whole input, or a sample of one, to its `Detection`: one encoding, or several."""

from __future__ import annotations

from ungarble.detection import mixture, structure
from ungarble.detection.plans import Plan
from ungarble.detection.score import score, score_legacy
from ungarble.kernel import runs
from ungarble.kernel.scans import NOT_UTF8, UNUSUAL, survey

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.detection.priors import Priors
    from ungarble.detection.result import Detection

_BOM_SIZE = 3


def weigh(data: bytes, priors: Priors | None) -> Detection:
    kind = survey(data)
    found: Detection = score(data, kind, priors)
    if kind < NOT_UTF8 or found.charset is None:
        return found
    if kind & UNUSUAL and (place := structure.lines_of_another_width(data, found.charset)):
        from ungarble.detection.records import Damage

        plan = Plan(found.charset, two_widths=True)
        return found.replanned(plan, 0.0, data).knowing(damage=(Damage(*place),))
    if kind & ~UNUSUAL == NOT_UTF8 and found.charset.is_utf8:
        return _mixed(data, found, priors)
    return found


def _mixed(data: bytes, utf8: Detection, priors: Priors | None) -> Detection:
    """UTF-8 is there, but not alone. The encoding of most lines gives the name."""
    body = data[_BOM_SIZE:] if utf8.basis == "bom" else data
    leads = runs.utf8_leads(body)
    rest, is_most = mixture.legacy_part(body, leads)
    legacy = score_legacy(rest, priors)
    if legacy is None:
        return utf8
    main = legacy if is_most and utf8.basis != "bom" else utf8
    plan = Plan(main.charset, label=main.label, legacy=legacy.charset, leads=leads)
    return main.replanned(plan, utf8.confidence * legacy.confidence, data)
