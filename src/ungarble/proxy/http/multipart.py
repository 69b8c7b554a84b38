"""Multipart forms, to the origin's encoding. Files stay byte for byte."""

from __future__ import annotations

import re
from contextlib import suppress
from mmap import mmap
from typing import NamedTuple

from ungarble.charsets import labels
from ungarble.declared.scanner import header_label
from ungarble.proxy.http import fields, queries
from ungarble.proxy.http.fields import Refusal
from ungarble.proxy.http.queries import Recoding, Submission

LARGEST_TEXT = 1 << 20  # all that is not the content of a file

_BOUNDARY = re.compile(r';\s*boundary\s*=\s*(?:"([^"]+)"|([^;\s]+))', re.IGNORECASE)
_NAMES = re.compile(rb'(;\s*(name|filename)\s*=\s*)((?:"[^"\r]*")?[^;\r]*)', re.IGNORECASE)
_CONTENT_TYPE = re.compile(rb"^(content-type:\s*)([^\r]*)", re.IGNORECASE | re.MULTILINE)
_FILE_NAME = re.compile(rb";\s*filename\*?\s*=", re.IGNORECASE)
_ENCODED = re.compile(rb"^content-transfer-encoding:\s*(?:base64|quoted)", re.I | re.MULTILINE)
_BLANK_LINE = b"\r\n\r\n"


class _Part(NamedTuple):
    head: bytes  # from its delimiter through the blank line
    name: bytes
    content: bytes | range  # a file is left where it is


def too_much_text() -> Refusal:
    return Refusal(413, f"a form may hold {LARGEST_TEXT:,} bytes of text, apart from its files")


def to_origin(
    body: bytes | mmap, content_type: str, submission: Submission
) -> tuple[list[bytes | range], bool]:
    """The new body, as bytes and ranges of the old one, and whether it is in a new encoding."""
    found = _BOUNDARY.search(content_type)
    split = found and _split(body, (found[1] or found[2]).encode("utf-8", "surrogateescape"))
    if not split:
        return [range(len(body))], False
    before, parts, after = split
    kept = [part for part in parts if part.name != queries.KEEP_NAME.encode()]
    recoding = _recoding(parts, content_type, submission) if len(kept) == len(parts) else None
    pieces: list[bytes | range] = [before]
    for part in kept:
        pieces += _recoded(part, recoding) if recoding else (part.head, part.content)
    return [*pieces, after], recoding is not None


def _split(body: bytes | mmap, boundary: bytes) -> tuple[range, list[_Part], range] | None:
    """The preamble, the parts and the rest; None if the body is not what its type says."""
    delimiter = b"--" + boundary
    first = at = body.find(delimiter, 0)
    parts, text_size = [], 0
    while at >= 0 and body[at + len(delimiter) : at + len(delimiter) + 2] != b"--":
        blank = body.find(_BLANK_LINE, at, at + LARGEST_TEXT)
        end = body.find(b"\r\n" + delimiter, blank + 2)
        if blank < 0 or end < 0:
            return None
        # Each content runs through its line end, so that a whole part can be left out.
        start, end = blank + len(_BLANK_LINE), end + 2
        head = body[at:start]
        is_file = _is_file(head)
        if (text_size := text_size + (start if is_file else end) - at) > LARGEST_TEXT:
            raise too_much_text()
        name = next((m[3].strip(b'"') for m in _NAMES.finditer(head) if len(m[2]) == 4), b"")
        parts.append(_Part(head, name, range(start, end) if is_file else body[start:end]))
        at = end
    return (range(first), parts, range(at, len(body))) if at >= 0 else None


def _is_file(head: bytes) -> bool:
    typed = _CONTENT_TYPE.search(head)
    is_text = typed is None or typed[2].lower().startswith(b"text/plain")
    return bool(_FILE_NAME.search(head) or _ENCODED.search(head)) or not is_text


def _recoding(parts: list[_Part], content_type: str, submission: Submission) -> Recoding | None:
    label, values = header_label(content_type), []
    for head, name, content in parts:
        values += [found[3] for found in _NAMES.finditer(head)]
        if isinstance(content, bytes):
            values.append(content)
            if name.lower() == queries.CHARSET_FIELD:
                label = content.strip().decode("latin-1") or label
    return submission.recoding((value for value in values if not value.isascii()), label)


def _recoded(part: _Part, recoding: Recoding) -> tuple[bytes, bytes | range]:
    head, name, content = part
    head = _NAMES.sub(lambda found: found[1] + _recoded_name(found[3], recoding), head)
    if not isinstance(content, bytes):
        return head, content
    label = recoding.target.label
    if name.lower() == queries.CHARSET_FIELD:
        return head, f"{label}\r\n".encode()
    typed = _CONTENT_TYPE.search(head)
    own = header_label(typed[2].decode("latin-1")) if typed else None
    with suppress(ValueError):
        source = (own and labels.for_reading(own)) or recoding.source
        content = recoding._replace(source=source).of_bytes(content[:-2]) + content[-2:]
        if typed and own:
            value = fields.with_charset(typed[2].decode("latin-1"), label).encode("latin-1")
            head = head[: typed.start(2)] + value + head[typed.end(2) :]
    return head, content


def _recoded_name(name: bytes, recoding: Recoding) -> bytes:
    try:
        return recoding.of_bytes(name)
    except ValueError:
        return name
