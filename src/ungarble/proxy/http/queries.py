"""Which encoding a query or form is in, and how it gets to the origin's. No I/O.

Pages pin their forms and links to the origin's encoding (see `links`), and scripts send UTF-8
whatever the page. So data passes as it is, unless it shows that it is in the port's encoding:

1. by the marker, a field that the proxy puts in a form or link and takes out again;
2. by a label of its own: a `_charset_` field, or a `charset` parameter;
3. by its bytes, beyond doubt. That serves programs, and addresses and forms that scripts put
   together. On a UTF-8 port, a browser's query is never converted: nothing tells text that the
   browser escaped from text that `encodeURIComponent` did.

Where pages with scripts keep their encoding, only the first of these holds for a modern browser.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from mmap import mmap
from typing import Literal, NamedTuple
from urllib.parse import quote_from_bytes, unquote_to_bytes

from ungarble.charsets import decoding, labels
from ungarble.charsets.labels import Target
from ungarble.charsets.registry import Charset
from ungarble.detection.api import detect
from ungarble.detection.policy import is_doubtful
from ungarble.transcode.forms import encode, submitted_in, target_of
from ungarble.transcode.targets import fits

# The last three are a browser: a form that it posts, an address that it opens, and all else.
Sender = Literal["program", "form", "navigation", "script"]
# From a "faithful page", a browser sends just what it would without the proxy.
Referer = Literal["converted page", "faithful page", "unknown page", "elsewhere"]

CHARSET_FIELD = b"_charset_"
MARKER, KEEP = "_ungarble_", "keep"
MARKER_FIELD = re.compile(rb"(?:&|\A)_ungarble_=([^&#]*)")
# Data from no known page is this many times likelier to be in the origin's encoding, as a bookmark
# or a link from another site is, than in the port's.
BOOKMARK_ODDS = 100

_NOT_PLAIN = re.compile(rb"[\x80-\xff\x1b]|%(?:[89a-f][0-9a-f]|1b)", re.IGNORECASE)
_CHARSET_IS = re.compile(CHARSET_FIELD + b"=", re.IGNORECASE)
_SEPARATOR = re.compile(rb"([=+;])")  # none is the second byte of a character


def is_plain(escaped: bytes | mmap) -> bool:
    """Whether it reads the same in every encoding."""
    return not _NOT_PLAIN.search(escaped)


def is_text_in(escaped: bytes, charset: Charset) -> bool:
    """Whether it is more than ASCII, and all of it decodes."""
    return not is_plain(escaped) and "\ufffd" not in decoding.decode(
        unquote_to_bytes(escaped), charset
    )


@cache
def telltale(origin: Charset, port: Charset) -> str:
    """A character whose bytes show whether a client has obeyed a form's `accept-charset`."""
    writable = (each for each in map(chr, range(0xA1, 0xD800)) if fits(target_of(port), each))
    return next((each for each in writable if encode(each, port) != encode(each, origin)), "")


class Recoding(NamedTuple):
    source: Charset
    target: Target

    def of_bytes(self, data: bytes) -> bytes:
        """Raises ValueError for what the source encoding cannot read."""
        return encode(decoding.decode(data, self.source, "strict"), self.target)

    def of_field(self, field: bytes) -> bytes:
        """Left as it is if it does not decode."""
        if named := _CHARSET_IS.match(field):
            return named[0] + self.target.label.encode()
        if not is_plain(field):
            with suppress(ValueError):
                return b"".join(map(self._of_escaped, _SEPARATOR.split(field)))
        return field

    def _of_escaped(self, part: bytes) -> bytes:
        if is_plain(part):
            return part
        return quote_from_bytes(self.of_bytes(unquote_to_bytes(part)), "*").encode()


class Submission(NamedTuple):
    """What is known of a request's data, apart from the data."""

    origin: Charset | None
    port: Charset | None  # None on an `auto` port, and after a page that passed unchanged
    sender: Sender = "program"
    referer: Referer = "elsewhere"
    is_body: bool = False

    @property
    def may_be_in_port(self) -> bool:
        """Whether bytes with no marker or label could be."""
        if self.port is None or self.port is self.origin or self.referer == "faithful page":
            return False
        if self.sender == "program":
            return True
        is_posted = self.sender == "form" and self.is_body
        return self.referer != "elsewhere" and (is_posted or not self.port.is_utf8)

    def recoding(
        self, values: Iterable[bytes], label: str | None, marker: bytes | None
    ) -> Recoding | None:
        """None to leave the data alone. `values` are its names and values that are not ASCII."""
        if marker is not None:
            return self._by_marker(marker)
        if self.origin is None or self.referer == "faithful page":
            return None
        source = self.port
        if label and (named := labels.for_reading(label)):
            source = submitted_in(named)
            if self.sender != "program" and (source is not self.port or self.sender == "script"):
                return None
        elif not (self.may_be_in_port and self._is_in_port(b" ".join(values))):
            return None
        return (
            Recoding(source, target_of(self.origin))
            if source and source is not self.origin
            else None
        )

    def _by_marker(self, marker: bytes) -> Recoding | None:
        label, _, sent = marker.partition(b":")
        pinned, port = labels.exact(label.decode("latin-1")), self.port
        if not (sent and pinned and pinned.charset and port) or self.sender == "script":
            return None
        is_in_port = sent == encode(telltale(pinned.charset, port), port)
        return Recoding(port, pinned) if is_in_port else None

    def _is_in_port(self, text: bytes) -> bool:
        origin, port = self.origin, self.port
        assert origin is not None and port is not None
        is_program, is_from_page = self.sender == "program", self.referer == "converted page"
        expected = None
        if is_program and (port.is_utf8 or is_from_page):
            expected = port
        elif port.is_utf8:  # a pinned form, unless a script has made it
            expected = origin
        found = detect(
            text,
            content_type=f"text/plain; charset={expected.label}" if expected else None,
            encodings=(port.name, origin.name, "utf-8"),
        )
        if not found.agrees_with(port) or found.agrees_with(origin) or is_doubtful(found):
            return False
        may_be_old = not (expected or is_from_page or (is_program and self.is_body))
        return not (may_be_old and is_doubtful(1 - found.favouring(origin, BOOKMARK_ODDS)))


def marker_in(query: bytes | mmap) -> tuple[int, int, bytes | None]:
    """What to cut out to remove the marker, and its value."""
    found = MARKER_FIELD.search(query) if query.find(MARKER.encode(), 0) >= 0 else None
    if found is None:
        return 0, 0, None
    end = min(found.end() + (not found[0].startswith(b"&")), len(query))
    return found.start(), end, unquote_to_bytes(found[1].replace(b"+", b" "))


def to_origin(
    query: bytes, submission: Submission, label: str | None = None
) -> tuple[bytes, Recoding | None]:
    """A query or URL-encoded form as the origin wants it."""
    start, end, marker = marker_in(query)
    query = query[:start] + query[end:]
    if is_plain(query) and CHARSET_FIELD not in query.lower() and not label:
        return query, None
    fields = query.split(b"&")
    named = next(filter(_CHARSET_IS.match, fields), b"").partition(b"=")[2]
    # Without the plain names, beside which a word would look like part of a formula.
    parts = (part for field in fields for part in field.split(b"=") if not is_plain(part))
    values = (unquote_to_bytes(part.replace(b"+", b" ")) for part in parts)
    recoding = submission.recoding(
        values, unquote_to_bytes(named).decode("latin-1") or label, marker
    )
    return b"&".join(map(recoding.of_field, fields)) if recoding else query, recoding


def needs_marker(query: bytes, origin: Charset, port: Charset) -> bool:
    """Whether a query that the origin wrote would be converted when a client sends it back."""
    if origin is port or is_plain(query):
        return False
    senders: list[tuple[Sender, Referer]] = [("program", "converted page")]
    if not port.is_utf8:
        senders += ("program", "elsewhere"), ("navigation", "converted page")
    return any(to_origin(query, Submission(origin, port, *each))[0] != query for each in senders)
