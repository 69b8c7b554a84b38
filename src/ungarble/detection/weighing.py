# cython: language_level=3, annotation_typing=False
"""From a whole input, or a digest of one, to its `Detection`: one encoding, or several."""

from __future__ import annotations

import cython
from cython.cimports.ungarble.kernel.oddity import is_one_piece
from cython.cimports.ungarble.kernel.scans import is_natural_utf8

from ungarble.detection.score import score
from ungarble.detection.suspects import may_be_mixed
from ungarble.kernel.scans import FEW_UTF8, NOT_UTF8, UNUSUAL, UTF8, survey

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.detection.priors import Priors
    from ungarble.detection.result import Detection


def weigh(data: bytes, priors: Priors | None, is_digest: bool = False) -> Detection:
    """A digest holds little but what is odd, so every line of it is looked at."""
    kind = survey(data)
    start = cython.cast(cython.p_const_uchar, data)
    is_expected = priors is None or priors.expects_utf8
    if kind == FEW_UTF8 and is_expected and is_natural_utf8(start, len(data)):
        kind = UTF8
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
    if charset.is_legacy and (
        is_one_piece(start, len(data)) or not may_be_mixed(data, found, priors, is_digest)
    ):
        return found
    from ungarble.detection.mixing import with_legacy

    return with_legacy(data, found, priors)
