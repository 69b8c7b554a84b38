"""Queries and URL-encoded forms, from a client's encoding to the origin's and back. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterable
from mmap import mmap
from typing import NamedTuple
from urllib.parse import quote_from_bytes, unquote_to_bytes

from ungarble.charsets import decoding, labels
from ungarble.charsets.registry import BY_NAME, Charset
from ungarble.detection.api import detect
from ungarble.transcode.forms import encode, submitted_in
from ungarble.transcode.substitutes import Substitute, character_reference, refuse

UTF8 = BY_NAME["utf-8"]
CHARSET_FIELD = b"_charset_"
# The proxy puts this field in links and forms whose data must not be converted, and takes it out.
KEEP_NAME, KEEP_VALUE = "_ungarble_", "keep"
KEEP = f"{KEEP_NAME}={KEEP_VALUE}".encode()
# Data is held to be in the port's encoding until the odds against that are 50 to 1. Of single
# Russian words, fewer than 1 in 400 are then left by mistake.
SURELY_OTHERWISE = 0.98

_NOT_PLAIN = re.compile(rb"[\x80-\xff\x1b]|%(?:[89a-f][0-9a-f]|1b)", re.IGNORECASE)
_SEPARATOR = re.compile(rb"([=+;])")  # none is the second byte of a character


def is_plain(escaped: bytes | mmap) -> bool:
    """Whether it reads the same in every encoding."""
    return not _NOT_PLAIN.search(escaped)


class Recoding(NamedTuple):
    source: Charset
    target: Charset
    substitute: Substitute = character_reference

    def of_bytes(self, data: bytes) -> bytes:
        """Raises ValueError for what the source encoding cannot read."""
        return encode(decoding.decode(data, self.source, "strict"), self.target, self.substitute)

    def of_field(self, field: bytes) -> bytes:
        """Left as it is if it does not decode."""
        if is_plain(field):
            return field
        try:
            return b"".join(map(self._of_escaped, _SEPARATOR.split(field)))
        except ValueError:
            return field

    def _of_escaped(self, part: bytes) -> bytes:
        if is_plain(part):
            return part
        return quote_from_bytes(self.of_bytes(unquote_to_bytes(part)), "*").encode()


class Submission(NamedTuple):
    """What is known of the encoding of a request's data."""

    origin: Charset
    client: Charset | None  # None where it would be a guess
    is_from_known_page: bool = False
    is_from_script: bool = False

    def recoding(self, values: Iterable[bytes], label: str | None) -> Recoding | None:
        """None to leave the data alone. `label` is the encoding that the data names itself."""
        named = labels.for_reading(label) if label else None
        source = submitted_in(named) if named else self.client
        if source is None or source is self.origin or (source is UTF8 and self.is_from_script):
            return None
        if named is None and source is not UTF8 and self._is_otherwise(b" ".join(values), source):
            return None
        return Recoding(source, self.origin)

    def _is_otherwise(self, sample: bytes, client: Charset) -> bool:
        """Scripts send UTF-8 whatever the page, and a bookmark may hold the origin's encoding."""
        rivals = [UTF8] if self.is_from_known_page else [UTF8, self.origin]
        found = detect(
            sample,
            # Common Chinese words are also a letter or two of UTF-8, so there the port is a label.
            content_type=None if client.is_single_byte else f"text/plain; charset={client.label}",
            encodings=[charset.name for charset in (client, *rivals)],
        )
        is_rival = not found.agrees_with(client) and any(map(found.agrees_with, rivals))
        return is_rival and found.confidence >= SURELY_OTHERWISE


def without_keep(query: bytes) -> bytes:
    return b"&".join(field for field in query.split(b"&") if field != KEEP)


def to_origin(query: bytes, submission: Submission, label: str | None = None) -> tuple[bytes, bool]:
    """The query or form as the origin wants it, and whether it is in a new encoding."""
    if KEEP in query and (stripped := without_keep(query)) != query:
        return stripped, False
    fields = query.split(b"&")
    named = [at for at, field in enumerate(fields) if field[:10].lower() == CHARSET_FIELD + b"="]
    if named:
        label = unquote_to_bytes(fields[named[0]].partition(b"=")[2]).decode("latin-1") or label
    # Without the plain names, beside which a word would look like part of a formula.
    parts = (part for field in fields for part in field.split(b"=") if not is_plain(part))
    values = (unquote_to_bytes(part.replace(b"+", b" ")) for part in parts)
    recoding = submission.recoding(values, label)
    if recoding is None:
        return query, False
    fields = [recoding.of_field(field) for field in fields]
    for at in named:
        fields[at] = fields[at][:10] + submission.origin.label.encode()
    return b"&".join(fields), True


def to_client(query: bytes, origin: Charset, client: Charset) -> bytes | None:
    """A link's query, written so that `to_origin` will restore it; None if there is no way."""
    recoding = Recoding(origin, client, refuse)
    converted = b"&".join(map(recoding.of_field, query.split(b"&")))
    for is_known in (True, False):
        restored, _ = to_origin(converted, Submission(origin, client, is_known))
        if unquote_to_bytes(restored) != unquote_to_bytes(query):
            return None
    return converted
