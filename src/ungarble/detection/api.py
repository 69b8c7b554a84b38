# cython: language_level=3, annotation_typing=False
"""`detect` and `decode`: from any bytes or file, and the caller's hints, to the weighing."""

from __future__ import annotations

import cython

from ungarble.declared.scanner import document_claims, header_label, media_type
from ungarble.detection import blocks, large
from ungarble.detection.reading import read
from ungarble.detection.weighing import weigh
from ungarble.kernel.scans import is_plain_utf8

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import IO, TypedDict, Unpack

    from _typeshed import ReadableBuffer

    from ungarble.detection.large import Reopen
    from ungarble.detection.priors import Priors
    from ungarble.detection.result import Detection

    class Hints(TypedDict, total=False):
        content_type: str | None
        content_language: str | None
        url: str | None
        language: str | None
        encodings: Iterable[str] | None


BLOCK = cython.declare(
    cython.Py_ssize_t, blocks.BLOCK
)  # larger input is neither weighed whole nor kept
DECLARATION_REACH = 4 << 20  # as far as the scanner looks
MOST_REMEMBERED = 8192  # combinations of labels and hints, of about a kilobyte each

_priors: dict[tuple[object, ...], Priors] = {}


def detect(
    data: ReadableBuffer,
    *,
    content_type: str | None = None,
    content_language: str | None = None,
    url: str | None = None,
    language: str | None = None,
    encodings: Iterable[str] | None = None,
) -> Detection:
    """Find the encoding of `data`, weighing what it and its sender declare against its bytes.

    content_type: the value of a Content-Type header.
    content_language: the value of a Content-Language header; a weak prior.
    url: where the data came from; its country domain is a weak prior.
    language: a BCP 47 tag; a strong prior.
    encodings: only these may be answered.
    """
    if type(data) is bytes and len(data) <= BLOCK:
        return weigh(
            data, priors_for(data, content_type, content_language, url, language, encodings)
        )
    head = data if type(data) is bytes else byte_view(data)[:DECLARATION_REACH].tobytes()
    priors = priors_for(head, content_type, content_language, url, language, encodings)
    return _detect_buffer(data, priors)


def decode(data: ReadableBuffer, *, errors: str = "replace", **hints: Unpack[Hints]) -> str:
    """The text of `data`, without a byte order mark. Takes the hints of `detect`.

    `errors` applies to bytes that no encoding explains. Raises NotTextError for binary data.
    """
    if type(data) is not bytes:
        data = byte_view(data).tobytes()
    priors = priors_for(data, **hints)
    if priors is not None and priors.expects_utf8 and (text := _plain_utf8(data)) is not None:
        return text
    if len(data) <= BLOCK:
        return read(data, weigh(data, priors).plan, errors)
    sample = large.sample_of_utf8(data) or large.sample_of(blocks.of_buffer(data), priors)[0]
    return read(data, weigh(sample, priors).plan, errors)


def detect_file(
    file: IO[bytes], *, reopen: Reopen | None = None, **hints: Unpack[Hints]
) -> Detection:
    """As `detect`, for the rest of a file opened in binary mode: any size, in bounded memory.

    reopen: opens the same bytes anew. The second pass over a large file, which finds `damage`,
    then waits until that field is used.
    """
    start = file.tell() if file.seekable() else None
    head = blocks.read_fully(file, BLOCK + 1)
    if len(head) <= BLOCK:
        return weigh(head, priors_for(head, **hints))
    if start is None:
        with blocks.spooled(file, head) as spool:  # damage is found in a second pass
            return detect_file(spool, **hints)
    read_at = blocks.of_file(file, start)
    return large.detect_large(read_at, priors_for(read_at(0, DECLARATION_REACH), **hints), reopen)


def detect_content(data: ReadableBuffer, **hints: Unpack[Hints]) -> Detection:
    """What the bytes alone say: as `detect`, but deaf to every label except a byte order mark."""
    hints["content_type"] = None
    return _detect_buffer(data, priors_for(b"", **hints))


@cython.ccall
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
        from ungarble.detection.locales import domain_of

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


def _detect_buffer(data: ReadableBuffer, priors: Priors | None) -> Detection:
    view = byte_view(data)
    if len(view) <= BLOCK:
        return weigh(view.tobytes(), priors)
    if type(data) is bytes and (sample := large.sample_of_utf8(data)):
        return weigh(sample, priors)
    return large.detect_large(blocks.of_buffer(view), priors)


def _plain_utf8(data: bytes) -> str | None:
    """Where UTF-8 is likely, decoding at once saves checking the same bytes twice."""
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return None
    return text if is_plain_utf8(data, len(text)) else None
