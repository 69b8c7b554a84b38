# cython: language_level=3, annotation_typing=False
"""From a whole input, or a digest of one, to its `Detection`: one encoding, or several."""

from __future__ import annotations

from ungarble.detection.score import score
from ungarble.detection.suspects import may_be_mixed
from ungarble.kernel.scans import NOT_UTF8, UNUSUAL, survey

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.detection.priors import Priors
    from ungarble.detection.result import Detection


def weigh(data: bytes, priors: Priors | None) -> Detection:
    kind = survey(data)
    found: Detection = score(data, kind, priors)
    if kind < NOT_UTF8:
        return found
    if kind & UNUSUAL and b"\0" in data:
        from ungarble.detection.mixing import with_utf16

        if mixed := with_utf16(data, found, priors, weigh):
            return mixed
    charset = found.charset
    if kind & ~UNUSUAL != NOT_UTF8 or charset is None or not charset.extends_ascii:
        return found
    if charset.is_legacy and not may_be_mixed(data, found, priors):
        return found
    from ungarble.detection.mixing import with_legacy

    return with_legacy(data, found, priors)
