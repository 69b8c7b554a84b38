"""What the integrations share: the hints that an HTTP response carries."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ungarble.detection.api import detect

if TYPE_CHECKING:
    from collections.abc import Mapping

    from ungarble.detection.api import Hints
    from ungarble.detection.result import Detection


def detect_body(body: bytes, headers: Mapping[str, str], url: object, hints: Hints) -> Detection:
    """`headers` must ignore the case of names. The caller's hints overrule the response's."""
    carried: Hints = {
        "content_type": headers.get("Content-Type"),
        "content_language": headers.get("Content-Language"),
        "url": str(url),
    }
    return detect(body, **carried | hints)
