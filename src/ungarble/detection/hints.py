"""What a caller may know besides the bytes: the keywords of `detect`."""

from __future__ import annotations

from ungarble.detection.api import priors_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    from ungarble.detection.api import Hints


def of_response(header: Callable[[str], str | Iterable[str] | None], url: object = None) -> Hints:
    """What an HTTP response says. `header` gives a field's value, or all its values, by name."""

    def joined(name: str) -> str | None:
        values = header(name) or ()
        return values if isinstance(values, str) else ", ".join(values) or None

    return {
        "content_type": joined("Content-Type"),
        "content_language": joined("Content-Language"),
        "url": None if url is None else str(url),
    }


def lasting(hints: Hints) -> Hints:
    """Those that are given, in plain types that can be read again. A bad one fails here."""
    kept: Any = {name: _plain(name, value) for name, value in hints.items() if value is not None}
    priors_for(b"", **kept)
    return kept  # type: ignore[no-any-return]


def _plain(name: str, value: Any) -> object:
    if name == "encodings":
        return value if isinstance(value, str) else tuple(value)
    return value.decode("latin-1") if isinstance(value, bytes) else value
