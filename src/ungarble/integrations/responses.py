"""What the integrations share: the hints that an HTTP response carries."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ungarble.detection.api import detect
from ungarble.detection.hints import of_response

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from ungarble.detection.api import Hints
    from ungarble.detection.result import Detection


def detect_body(
    body: bytes, header: Callable[[str], str | Iterable[str] | None], url: object, hints: Hints
) -> Detection:
    """The caller's hints overrule the response's."""
    return detect(body, **of_response(header, url) | hints)
