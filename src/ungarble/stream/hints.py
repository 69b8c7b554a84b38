"""Hints that are kept, to serve more than one detection."""

from __future__ import annotations

from ungarble.detection.api import priors_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ungarble.detection.api import Hints


def lasting(hints: Hints) -> Hints:
    """Those that are given, in plain types that can be read again. A bad one fails here."""
    kept: Any = {name: _plain(name, value) for name, value in hints.items() if value is not None}
    priors_for(b"", **kept)
    return kept  # type: ignore[no-any-return]


def _plain(name: str, value: Any) -> object:
    if name == "encodings":
        return value if isinstance(value, str) else tuple(value)
    return value.decode("latin-1") if isinstance(value, bytes) else value
