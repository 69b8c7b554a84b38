# cython: language_level=3, annotation_typing=False
"""From a whole input, or a digest of one, to its `Detection`: one encoding, or several."""

from __future__ import annotations

import cython
from cython.cimports.ungarble.kernel.oddity import is_one_piece
from cython.cimports.ungarble.kernel.scans import classify, is_natural_utf8

from ungarble.detection.score import score
from ungarble.detection.suspects import may_be_mixed
from ungarble.kernel import scans

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.detection.priors import Priors
    from ungarble.detection.result import Detection

UTF8 = cython.declare(cython.int, scans.UTF8)
FEW_UTF8 = cython.declare(cython.int, scans.FEW_UTF8)
NOT_UTF8 = cython.declare(cython.int, scans.NOT_UTF8)
UNUSUAL = cython.declare(cython.int, scans.UNUSUAL)
LONG = cython.declare(cython.Py_ssize_t, 1 << 14)  # `survey` hands over the GIL


def weigh(data: bytes, priors: Priors | None, is_digest: bool = False) -> Detection:
    """A digest holds little but what is odd, so it gets a closer look."""
    start = cython.cast(cython.p_const_uchar, data)
    size = cython.declare(cython.Py_ssize_t, len(data))
    kind = cython.declare(cython.int, classify(start, size) if size < LONG else scans.survey(data))
    is_expected = kind == FEW_UTF8 and (priors is None or priors.expects_utf8)
    if is_expected and is_natural_utf8(start, size):
        kind = UTF8
    found: Detection = score(data, kind, priors)
    if kind < NOT_UTF8:
        return found
    if kind & UNUSUAL and b"\0" in data:
        from ungarble.detection.mixing import with_utf16

        if mixed := with_utf16(data, found, priors, weigh):
            return mixed
    charset = found.charset
    if kind & ~UNUSUAL != NOT_UTF8 or charset is None:
        return found
    if not charset.is_utf8:
        if is_one_piece(start, size) or not charset.is_legacy:
            return found
        if not may_be_mixed(data, charset, priors, found.confidence, is_digest):
            return found
    from ungarble.detection.mixing import with_legacy

    return with_legacy(data, found, priors)
