"""A short passage of a document for the report, beside the way a rival encoding reads it."""

import re
from collections.abc import Iterator
from html import unescape
from itertools import islice

from ungarble.charsets.decoding import decode
from ungarble.charsets.registry import Charset

PREVIEW_CHARACTERS = 100
# A line or a run of text between tags, from a byte on which encodings may differ. No encoding
# with ASCII in it has these bounds inside a character.
_PASSAGE = re.compile(rb'[\x80-\xff][^<>\r\n"]{0,1000}')
_LEAD_IN = re.compile(rb'(?:^|[<>\r\n" ])([^<>\r\n"]*)\Z')
_LEAD_IN_BYTES = 40
_PASSAGES_TRIED = 300
# Enough to judge a reading by; a shorter passage is used only when few are in dispute.
_TELLING_BYTES = 24
_SHORT_PASSAGES = 8


def opening(text: str) -> str:
    """The start of the first long paragraph, since a page's first lines are mostly its menu."""
    lines = text[: 40 * PREVIEW_CHARACTERS].split("\n")
    long_lines = (line for line in lines if 2 * len(line) > PREVIEW_CHARACTERS)
    return _shortened(next(long_lines, text))


def side_by_side(body: bytes, own: Charset, rival: Charset) -> tuple[str, str] | None:
    """One passage in both readings; None if none near the start tells them apart."""
    in_dispute = (each for each in _passages(body) if decode(each, own) != decode(each, rival))
    candidates = islice(in_dispute, _SHORT_PASSAGES)
    best = b""
    while len(best) < _TELLING_BYTES and (passage := next(candidates, None)):
        best = max(best, passage, key=len)
    if not best or not (own.is_utf8 or own.is_legacy):
        return None
    return _shortened(unescape(decode(best, own))), _shortened(unescape(decode(best, rival)))


def _passages(body: bytes) -> Iterator[bytes]:
    for found in islice(_PASSAGE.finditer(body), _PASSAGES_TRIED):
        lead_in = _LEAD_IN.search(body, max(found.start() - _LEAD_IN_BYTES, 0), found.start())
        yield (lead_in[1] if lead_in else b"") + found[0]


def _shortened(text: str) -> str:
    text = " ".join(text[: 4 * PREVIEW_CHARACTERS].split())
    return text if len(text) <= PREVIEW_CHARACTERS else text[:PREVIEW_CHARACTERS] + "…"
