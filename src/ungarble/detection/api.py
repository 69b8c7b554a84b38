# cython: language_level=3, annotation_typing=False
"""`detect` and `decode`: from any bytes or file, and the caller's hints, to the weighing."""

from __future__ import annotations

import cython

from ungarble.detection import blocks
from ungarble.detection.detector import DECLARATION_REACH, Detector, detect_whole
from ungarble.detection.hints import byte_view, priors_for
from ungarble.detection.reading import read
from ungarble.detection.weighing import weigh
from ungarble.kernel.scans import NOT_UTF8, is_plain_utf8, survey

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import IO, Unpack

    from _typeshed import ReadableBuffer

    from ungarble.detection.hints import Hints as Hints
    from ungarble.detection.priors import Priors
    from ungarble.detection.result import Detection

    Reopen = Callable[[], IO[bytes]]

BLOCK = cython.declare(
    cython.Py_ssize_t, blocks.BLOCK
)  # larger input is neither weighed whole nor kept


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
    return read(data, detect_whole(data, priors).plan, errors)


def detect_file(
    file: IO[bytes], *, reopen: Reopen | None = None, **hints: Unpack[Hints]
) -> Detection:
    """As `detect`, for the rest of a file opened in binary mode: any size, in bounded memory.

    reopen: opens the same bytes anew. The second pass over a large file, which finds `damage`,
    then waits until that field is used.
    """
    start = file.tell() if blocks.can_seek(file) else None
    head = blocks.read_fully(file, BLOCK + 1)
    if len(head) <= BLOCK:
        return weigh(head, priors_for(head, **hints))
    if start is None and reopen is None:
        with blocks.spooled(file, head) as spool:  # damage is found in a second pass
            return detect_file(spool, **hints)
    detector = Detector(**hints)
    detector.feed(head)
    for chunk in blocks.chunks_of(file):
        detector.feed(chunk)
    found = detector.result()
    if _is_sound(found):
        return found
    if reopen is not None:
        return found.knowing(reopen=reopen)
    file.seek(start or 0)
    return _with_damage(found, blocks.chunks_of(file))


def detect_content(data: ReadableBuffer, **hints: Unpack[Hints]) -> Detection:
    """What the bytes alone say: as `detect`, but deaf to every label except a byte order mark."""
    hints["content_type"] = None
    return _detect_buffer(data, priors_for(b"", **hints))


def _detect_buffer(data: ReadableBuffer, priors: Priors | None) -> Detection:
    view = byte_view(data)
    if len(view) <= BLOCK:
        return weigh(view.tobytes(), priors)
    found = detect_whole(data if type(data) is bytes else view, priors)
    return found if _is_sound(found) else _with_damage(found, [view])


def _is_sound(found: Detection) -> bool:
    """A digest is valid UTF-8 only if all the input is, and then there is no damage to look for."""
    charset = found.charset
    if charset is None:
        return True
    return charset.extends_ascii and not found.plan.parts and survey(found.sample) < NOT_UTF8


def _with_damage(found: Detection, chunks: Iterable[bytes | memoryview]) -> Detection:
    from ungarble.detection.damage import find_damage

    return found.knowing(damage=find_damage(chunks, found.plan))


def _plain_utf8(data: bytes) -> str | None:
    """Where UTF-8 is likely, decoding at once saves checking the same bytes twice."""
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return None
    return text if is_plain_utf8(data, len(text)) else None
