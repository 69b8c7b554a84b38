"""Read a form whole and store it converted, since old origins need its length first."""

from __future__ import annotations

import mmap
import re
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from tempfile import SpooledTemporaryFile

from ungarble.declared.scanner import header_label, media_type
from ungarble.proxy.http import fields, multipart, queries
from ungarble.proxy.http.fields import Fields, Refusal
from ungarble.proxy.http.messages import Reply, Request
from ungarble.proxy.http.multipart import LARGEST_TEXT
from ungarble.proxy.http.queries import Submission

LARGEST_FORM = 256 << 20  # with its files; all above LARGEST_TEXT waits in a temporary file
_PIECE = 256 << 10

_URL_ENCODED, _MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
# curl and urllib send JSON and XML under a form's type. In a form these signs would be escaped.
_DOCUMENT = re.compile(rb'(?:\xef\xbb\xbf)?\s*+(?:[{<]|\[[^="]*+")')


def is_form(request: Request) -> bool:
    is_typed = media_type(request.fields.get("Content-Type", "")) in (_URL_ENCODED, _MULTIPART)
    return request.has_body and is_typed and "Content-Encoding" not in request.fields


async def to_origin(
    request: Request, reply: Reply, submission: Submission, cleanup: ExitStack
) -> None:
    _check_size(int(request.fields.get("Content-Length", 0)))
    if request.fields.pop("Expect", "").lower() == "100-continue":
        await reply.inform(100, "Continue", Fields())
    body = await _read(request, cleanup)
    content_type = request.fields["Content-Type"]
    label = header_label(content_type)
    pieces: list[bytes | range]
    if media_type(content_type) == _MULTIPART:
        pieces, is_recoded = multipart.to_origin(body, content_type, submission)
    elif _DOCUMENT.match(body) or (not isinstance(body, bytes) and queries.is_plain(body)):
        pieces, is_recoded = [range(len(body))], False
    elif isinstance(body, bytes):
        form, is_recoded = queries.to_origin(body, submission, label)
        pieces = [form]
    else:
        raise multipart.too_much_text()
    if is_recoded:
        fields.remove_digests(request.fields)
        if label:
            request.fields["Content-Type"] = fields.with_charset(
                content_type, submission.origin.label
            )
    request.fields["Content-Length"] = str(sum(map(len, pieces)))
    request.stored_body = partial(_stored, body, pieces)


async def _read(request: Request, cleanup: ExitStack) -> bytes | mmap.mmap:
    spool = cleanup.enter_context(SpooledTemporaryFile(LARGEST_TEXT))  # noqa: SIM115
    try:
        async for piece in request.body():
            _check_size(spool.tell() + len(piece))
            spool.write(piece)
        size = spool.tell()
        spool.seek(0)
        if size <= LARGEST_TEXT:
            return spool.read()
        return cleanup.enter_context(mmap.mmap(spool.fileno(), size, access=mmap.ACCESS_READ))
    except OSError as error:
        raise Refusal(507, f"the form cannot be stored: {error.strerror}") from error


def _check_size(size: int) -> None:
    if size > LARGEST_FORM:
        raise Refusal(413, f"a form may have {LARGEST_FORM:,} bytes, with its files")


def _stored(body: bytes | mmap.mmap, pieces: list[bytes | range]) -> Iterator[bytes]:
    for piece in pieces:
        if isinstance(piece, bytes):
            yield piece
        else:
            for start in piece[::_PIECE]:
                yield body[start : min(start + _PIECE, piece.stop)]
