# cython: language_level=3, annotation_typing=False
"""What a caller may know besides the bytes: the keywords of `detect`."""

from __future__ import annotations

from ungarble.declared.scanner import document_claims, header_label, media_type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any, TypedDict

    from _typeshed import ReadableBuffer

    from ungarble.detection.priors import Priors

    class Hints(TypedDict, total=False):
        content_type: str | None
        content_language: str | None
        url: str | None
        language: str | None
        encodings: Iterable[str] | None


NAMES = ("content_type", "content_language", "url", "language", "encodings")
MOST_REMEMBERED = 8192  # combinations of labels and hints, of about a kilobyte each

_priors: dict[tuple[object, ...], Priors] = {}


def priors_for(
    head: bytes,
    content_type: str | None = None,
    content_language: str | None = None,
    url: str | None = None,
    language: str | None = None,
    encodings: Iterable[str] | None = None,
) -> Priors | None:
    """What the hints, and the declarations in the head of an input, add to the scores."""
    header = None
    if content_type is None:
        claims = document_claims(head)
    else:
        if type(content_type) is not str:
            content_type = _text_hint("content_type", content_type)
        header = header_label(content_type)
        claims = document_claims(head, media_type(content_type) == "text/html")
    if not (claims or header or content_language or url or language) and encodings is None:
        return None
    document, declared_language = claims or (None, None)
    if language is not None:
        language = _text_hint("language", language)
    if content_language is not None:
        content_language = _text_hint("content_language", content_language)
    if url is not None:
        from ungarble.detection.priors import domain_of

        url = domain_of(str(url))
    if encodings is not None:
        encodings = (encodings,) if isinstance(encodings, str) else tuple(encodings)
    key = (header, document, declared_language or content_language, url, language, encodings)
    priors = _priors.get(key)
    if priors is None:
        from ungarble.detection.priors import Priors

        if len(_priors) >= MOST_REMEMBERED:
            _priors.clear()
        priors = _priors[key] = Priors(*key)
    return priors


def _text_hint(name: str, value: object) -> str:
    if isinstance(value, bytes):  # some clients keep headers as they came
        return value.decode("latin-1")
    if not isinstance(value, str):
        raise TypeError(f"`{name}` must be a str, not {type(value).__name__}")
    return str.__str__(value)


def byte_view(data: ReadableBuffer) -> memoryview:
    if isinstance(data, str):
        raise TypeError(
            "expected bytes, not str: this text is already decoded. "
            "Read the file in binary mode, or pass a response's raw content"
        )
    try:
        view = memoryview(data)
    except TypeError:
        raise TypeError(f"expected a bytes-like object, not {type(data).__name__}") from None
    return view.cast("B") if view.c_contiguous and view.nbytes else memoryview(view.tobytes())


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


def check_keywords(function: str, given: Iterable[str], others: Iterable[str] = ()) -> None:
    """Raises TypeError, in the name of a public function, for what is no hint nor of `others`."""
    for name in given:
        if name not in NAMES and name not in others:
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}")


def lasting(hints: Hints) -> Hints:
    """Those that are given, in plain types that can be read again. A bad one fails here."""
    kept: Any = {name: _plain(name, value) for name, value in hints.items() if value is not None}
    priors_for(b"", **kept)
    return kept  # type: ignore[no-any-return]


def _plain(name: str, value: Any) -> object:
    if name == "encodings":
        return value if isinstance(value, str) else tuple(value)
    return value.decode("latin-1") if isinstance(value, bytes) else value
