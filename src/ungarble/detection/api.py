# cython: language_level=3, annotation_typing=False
"""`detect` and `decode`: from any bytes or file, and the caller's hints, to the decision."""

from __future__ import annotations

import cython
from cython.cimports.libc.string import memchr
from cython.cimports.ungarble.declared.scanner import is_bare_phrase
from cython.cimports.ungarble.detection.decision import decide, decide_as
from cython.cimports.ungarble.detection.result import Detection, detection
from cython.cimports.ungarble.kernel.scans import (
    ASCII,
    FEW_UTF8,
    NOGIL_SIZE,
    NOT_UTF8,
    UTF8,
    is_natural_utf8,
    is_unusual,
    next_mark,
    opens_as_utf8,
    survey,
)

from ungarble.charsets.registry import BY_NAME
from ungarble.charsets.widening import text_of_utf8
from ungarble.declared.scanner import document_claims
from ungarble.detection import blocks
from ungarble.detection.detector import DECLARATION_REACH, Detector, detect_whole
from ungarble.detection.hints import byte_view, check_keywords, priors_for
from ungarble.detection.plans import PLAIN
from ungarble.detection.reading import read

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import IO, Unpack

    from _typeshed import ReadableBuffer

    from ungarble.detection.hints import Hints as Hints
    from ungarble.detection.plans import Plan
    from ungarble.detection.priors import Priors
    from ungarble.detection.result import Basis

    Reopen = Callable[[], IO[bytes]]

# Larger input is neither weighed whole nor kept.
BLOCK = cython.declare(cython.Py_ssize_t, blocks.BLOCK)
SENTENCE = cython.declare(cython.Py_ssize_t, 512)  # what is short enough to scan twice

_ASCII_PLAN = PLAIN[BY_NAME["ascii"]]
_UTF8_PLAN = PLAIN[BY_NAME["utf-8"]]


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
        kind = cython.declare(cython.int, survey(data))
        is_bare = content_type is None and content_language is None and url is None
        if is_bare and language is None and encodings is None:
            if (plan := _plain_plan(data, kind)) is not None:
                return detection(plan, 1.0, _basis_of, data)
            if is_bare_phrase(data):
                return decide_as(data, kind, None)
        priors = priors_for(data, content_type, content_language, url, language, encodings)
        return decide_as(data, kind, priors)
    head = data if type(data) is bytes else byte_view(data)[:DECLARATION_REACH].tobytes()
    priors = priors_for(head, content_type, content_language, url, language, encodings)
    return _detect_buffer(data, priors)


def decode(data: ReadableBuffer, *, errors: str = "replace", **hints: Unpack[Hints]) -> str:
    """The text of `data`, without a byte order mark. Takes the hints of `detect`.

    `errors` applies to bytes that no encoding explains. Raises NotTextError for binary data.
    """
    if type(data) is not bytes:
        data = byte_view(data).tobytes()
    priors = None
    if hints:
        check_keywords("decode", hints)
        priors = priors_for(data, **hints)
    if priors is None or priors.allowed is None:
        text = _plain_text(data, priors is None or priors.expects_utf8)
        if text is not None:
            return text
    if not hints:
        priors = priors_for(data)
    found = decide(data, priors) if len(data) <= BLOCK else detect_whole(data, priors)
    return read(data, found.plan, errors)


def detect_file(
    file: IO[bytes], *, reopen: Reopen | None = None, **hints: Unpack[Hints]
) -> Detection:
    """As `detect`, for the rest of a file opened in binary mode: any size, in bounded memory.

    reopen: opens the same bytes anew. The second pass over a large file, which finds `damage`,
    then waits until that field is used.
    """
    check_keywords("detect_file", hints)
    start = file.tell() if blocks.can_seek(file) else None
    head = blocks.read_fully(file, BLOCK + 1)
    if len(head) <= BLOCK:
        return decide(head, priors_for(head, **hints))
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
        return decide(view.tobytes(), priors)
    found = detect_whole(data if type(data) is bytes else view, priors)
    return found if _is_sound(found) else _with_damage(found, [view])


def _is_sound(found: Detection) -> bool:
    """A digest is valid UTF-8 only if all the input is, and then there is no damage to look for."""
    charset = found.charset
    if charset is None or found.is_sound:
        return True
    return charset.extends_ascii and not found.plan.parts and survey(found.sample) < NOT_UTF8


def _with_damage(found: Detection, chunks: Iterable[bytes | memoryview]) -> Detection:
    from ungarble.detection.damage import find_damage

    return found.knowing(damage=find_damage(chunks, found.plan))


def _basis_of(data: bytes) -> Basis:
    basis: Basis = decide(data, priors_for(data)).basis
    return basis


def _plain_plan(data: bytes, kind: int) -> Plan | None:
    """For input that is ASCII or UTF-8 beyond doubt, as nearly all is."""
    start = cython.cast(cython.p_const_uchar, data)
    size = cython.declare(cython.Py_ssize_t, len(data))
    if size > SENTENCE:
        return _UTF8_PLAN if kind == UTF8 else None
    if kind == FEW_UTF8 and is_natural_utf8(
        start, size
    ):  # a few characters do not outweigh a label
        return _UTF8_PLAN if document_claims(data) is None else None
    if kind == UTF8:
        return _UTF8_PLAN
    # In EBCDIC, "@" is the space.
    return _ASCII_PLAN if kind == ASCII and not memchr(start, ord("@"), size) else None


def _plain_text(data: bytes, is_expected: bool) -> str | None:
    """The text of such input. A few characters do not outweigh a hint for something else."""
    start = cython.cast(cython.p_const_uchar, data)
    size = cython.declare(cython.Py_ssize_t, len(data))
    if size >= NOGIL_SIZE:
        is_utf8 = opens_as_utf8(start, size) and survey(data) == UTF8
        return (text_of_utf8(data) or data.decode()) if is_utf8 else None
    if not opens_as_utf8(start, size):
        is_plain = is_expected and size <= SENTENCE and _plain_plan(data, survey(data)) is not None
    else:  # decoding checks the rest
        is_plain = not is_unusual(start, size) and next_mark(start, 0, size) == size
    try:
        return cython.cast(bytes, data).decode("utf-8") if is_plain else None
    except UnicodeDecodeError:
        return None
