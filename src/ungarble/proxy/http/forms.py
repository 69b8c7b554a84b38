"""The body of a form, URL-encoded or multipart, on its way to the origin.

It is read whole first, since old origins need its length. Uploaded files stay byte for byte.
"""

from __future__ import annotations

import asyncio
import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import partial
from mmap import ACCESS_READ, mmap
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

from ungarble.charsets import labels
from ungarble.declared.scanner import header_label, media_type
from ungarble.proxy.http import fields, queries
from ungarble.proxy.http.connection import READ_AHEAD
from ungarble.proxy.http.fields import Fields, Refusal
from ungarble.proxy.http.messages import Reply, Request
from ungarble.proxy.http.queries import Recoding, Submission

LARGEST_TEXT = 1 << 20  # that is converted; the content of files does not count
LARGEST_FORM = 256 << 20  # with its files; all above LARGEST_TEXT waits in a temporary file
CONVERTED_INLINE = 4096  # more goes to a thread, so that other clients are served

Pieces = list[bytes | range]  # new bytes, and ranges of the old body

_URL_ENCODED, _MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
# curl and urllib send JSON and XML under a form's type. In a form these signs would be escaped.
_DOCUMENT = re.compile(rb'(?:\xef\xbb\xbf)?\s*+(?:[{<]|\[[^="]*+")')
_BOUNDARY = re.compile(r';\s*boundary\s*=\s*(?:"([^"]+)"|([^;\s]+))', re.IGNORECASE)
_NAMES = re.compile(rb'(;\s*(name|filename)\s*=\s*)((?:"[^"\r]*")?[^;\r]*)', re.IGNORECASE)
_CONTENT_TYPE = re.compile(rb"^(content-type:\s*)([^\r]*)", re.IGNORECASE | re.MULTILINE)
_FILE_NAME = re.compile(rb";\s*filename\*?\s*=", re.IGNORECASE)
_ENCODED = re.compile(rb"^content-transfer-encoding:\s*(?:base64|quoted)", re.I | re.MULTILINE)
_BLANK_LINE = b"\r\n\r\n"


class _Part(NamedTuple):
    head: bytes  # from its delimiter through the blank line
    name: bytes
    content: range  # through its line end, so that a whole part can be left out
    is_file: bool


def is_form(request: Request) -> bool:
    head = request.fields
    if not request.has_body or "Content-Encoding" in head:
        return False
    if request.sender != "program" and int(head.get("Content-Length", 0)) > LARGEST_FORM:
        return False  # a browser has written it in the origin's encoding
    return media_type(head.get("Content-Type", "")) in (_URL_ENCODED, _MULTIPART)


async def read(request: Request, reply: Reply, cleanup: ExitStack) -> bytes | mmap:
    _check_size(int(request.fields.get("Content-Length", 0)))
    if request.fields.pop("Expect", "").lower() == "100-continue":
        await reply.inform(100, "Continue", Fields())
    spool = cleanup.enter_context(SpooledTemporaryFile(LARGEST_TEXT))  # noqa: SIM115
    try:
        async for piece in request.body():
            _check_size(spool.tell() + len(piece))
            spool.write(piece)
        size = spool.tell()
        spool.seek(0)
        # The map closes with its last user, which may be a thread.
        return (
            mmap(spool.fileno(), size, access=ACCESS_READ) if size > LARGEST_TEXT else spool.read()
        )
    except OSError as error:
        raise Refusal(507, f"the form cannot be stored: {error.strerror}") from error


async def store(request: Request, body: bytes | mmap, submission: Submission) -> None:
    """Make what the origin wants of `body` the request's body."""
    head, content_type = request.fields, request.fields["Content-Type"]
    job = partial(to_origin, body, content_type, submission)
    pieces, recoding = job() if len(body) <= CONVERTED_INLINE else await asyncio.to_thread(job)
    size = sum(map(len, pieces))
    if recoding or size != len(body):
        fields.remove(head, fields.DIGESTS)
    if recoding and header_label(content_type):
        head["Content-Type"] = fields.with_charset(content_type, recoding.target.label)
    head["Content-Length"] = str(size)
    request.stored_body = partial(pieces_of, body, pieces)


def to_origin(
    body: bytes | mmap, content_type: str, submission: Submission
) -> tuple[Pieces, Recoding | None]:
    submission = submission._replace(is_body=True)
    if submission.sender == "script":  # it chose the encoding itself, whatever the page's
        submission = submission._replace(origin=None)
    if media_type(content_type) == _MULTIPART:
        return _multipart(body, content_type, submission)
    if _DOCUMENT.match(body):
        return [range(len(body))], None
    if isinstance(body, bytes):
        form, recoding = queries.to_origin(body, submission, header_label(content_type))
        return [form], recoding
    start, end, marker = queries.marker_in(body)
    if not queries.is_plain(body):
        _refuse_if_converted(submission, marker)
    return [range(start), range(end, len(body))], None


def pieces_of(body: bytes | mmap, pieces: Pieces) -> Iterator[bytes]:
    for piece in pieces:
        if isinstance(piece, range):
            for start in piece[::READ_AHEAD]:
                yield body[start : min(start + READ_AHEAD, piece.stop)]
        elif piece:
            yield piece


def _check_size(size: int) -> None:
    if size > LARGEST_FORM:
        raise Refusal(413, f"a form may have {LARGEST_FORM:,} bytes, with its files")


def _refuse_if_converted(submission: Submission, marker: bytes | None) -> None:
    """For a form with too much text."""
    is_converted = (
        submission.sender == "program" and submission.origin and submission.may_be_in_port
    )
    if is_converted if marker is None else submission.recoding((), None, marker):
        raise Refusal(413, f"a form may hold {LARGEST_TEXT:,} bytes of text, apart from its files")


def _multipart(
    body: bytes | mmap, content_type: str, submission: Submission
) -> tuple[Pieces, Recoding | None]:
    found = _BOUNDARY.search(content_type)
    parts = found and _split(body, (found[1] or found[2]).encode("utf-8", "surrogateescape"))
    if not parts:
        return [range(len(body))], None
    before = range(parts[0].content.start - len(parts[0].head))
    after = range(parts[-1].content.stop, len(body))
    markers = [part for part in parts if part.name == queries.MARKER.encode()]
    marker = _text(body, markers[0])[:LARGEST_TEXT] if markers else None
    parts = [part for part in parts if part.name != queries.MARKER.encode()]
    recoding = None
    if sum(len(part.content) for part in parts if not part.is_file) > LARGEST_TEXT:
        _refuse_if_converted(submission, marker)
    else:
        named = (_text(body, p) for p in parts if p.name.lower() == queries.CHARSET_FIELD)
        label = next(named, b"").strip().decode("latin-1") or header_label(content_type)
        values = [name[3] for part in parts for name in _NAMES.finditer(part.head)]
        values += [_text(body, part) for part in parts if not part.is_file]
        recoding = submission.recoding(
            (each for each in values if not each.isascii()), label, marker
        )
    pieces: Pieces = [before]
    for part in parts:
        pieces += _recoded(body, part, recoding) if recoding else (part.head, part.content)
    return [*pieces, after], recoding


def _split(body: bytes | mmap, boundary: bytes) -> list[_Part] | None:
    """None if the body is not what its type says, or its parts' heads are too much to keep."""
    delimiter = b"--" + boundary
    at, parts, room = body.find(delimiter, 0), [], LARGEST_TEXT
    while at >= 0 and body[at + len(delimiter) : at + len(delimiter) + 2] != b"--":
        blank = body.find(_BLANK_LINE, at, at + room)
        end = body.find(b"\r\n" + delimiter, blank + 2)
        if blank < 0 or end < 0:
            return None
        head = body[at : blank + len(_BLANK_LINE)]
        name = next(
            (m[3].strip(b'"') for m in _NAMES.finditer(head) if m[2].lower() == b"name"), b""
        )
        parts.append(_Part(head, name, range(at + len(head), end + 2), _is_file(head)))
        at, room = end + 2, room - len(head)
    return parts


def _is_file(head: bytes) -> bool:
    typed = _CONTENT_TYPE.search(head)
    is_text = typed is None or typed[2].lower().startswith(b"text/plain")
    return bool(_FILE_NAME.search(head) or _ENCODED.search(head)) or not is_text


def _text(body: bytes | mmap, part: _Part) -> bytes:
    start = part.content.start
    return body[start : min(part.content.stop - 2, start + LARGEST_TEXT)]


def _recoded(body: bytes | mmap, part: _Part, recoding: Recoding) -> tuple[bytes, bytes | range]:
    head = _NAMES.sub(lambda found: found[1] + _recoded_name(found[3], recoding), part.head)
    label = recoding.target.label
    if part.is_file or not part.content:
        return head, part.content
    if part.name.lower() == queries.CHARSET_FIELD:
        return head, f"{label}\r\n".encode()
    typed = _CONTENT_TYPE.search(head)
    own = header_label(typed[2].decode("latin-1")) if typed else None
    with suppress(ValueError):
        source = (own and labels.for_reading(own)) or recoding.source
        content = recoding._replace(source=source).of_bytes(_text(body, part))
        if typed and own:
            value = fields.with_charset(typed[2].decode("latin-1"), label).encode("latin-1")
            head = head[: typed.start(2)] + value + head[typed.end(2) :]
        return head, content + b"\r\n"
    return head, part.content


def _recoded_name(name: bytes, recoding: Recoding) -> bytes:
    try:
        return recoding.of_bytes(name)
    except ValueError:
        return name
