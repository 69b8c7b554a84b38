"""What the integrations share: the hints that an HTTP response carries."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ungarble.api import detect, priors_for

if TYPE_CHECKING:
    from collections.abc import Mapping

    from ungarble.api import Hints
    from ungarble.result import Detection


def checked(hints: Hints) -> Hints:
    """Hints that can serve many responses. A bad one fails here, not at the first response."""
    encodings = hints.get("encodings")
    if encodings is not None and not isinstance(encodings, str):
        hints = {**hints, "encodings": tuple(encodings)}
    priors_for(b"", **hints)
    return hints


def detect_body(body: bytes, headers: Mapping[str, str], url: object, hints: Hints) -> Detection:
    """`headers` must ignore the case of names. The caller's hints overrule the response's."""
    carried: Hints = {
        "content_type": headers.get("Content-Type"),
        "content_language": headers.get("Content-Language"),
        "url": str(url),
    }
    return detect(body, **carried | hints)
