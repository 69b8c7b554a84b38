"""How browsers write the forms and queries of a page: in that page's encoding."""

from __future__ import annotations

import re
from functools import cache
from urllib.parse import quote_from_bytes

from ungarble.charsets.labels import Target
from ungarble.charsets.registry import BY_NAME, Charset
from ungarble.transcode import targets
from ungarble.transcode.substitutes import Substitute, character_reference

_NOT_ASCII = re.compile(r"[^\0-\x7f]+")


def submitted_in(charset: Charset) -> Charset:
    """The encoding of the forms and queries of a page in `charset`."""
    return charset if charset.is_legacy or charset.has_escapes else BY_NAME["utf-8"]


def encode(text: str, charset: Charset, substitute: Substitute = character_reference) -> bytes:
    return targets.Encoder(_writing(charset), substitute).encode(text, True)


def escape_query(query: str, charset: Charset) -> str:
    """What is not ASCII, as percent-encoded bytes."""
    return _NOT_ASCII.sub(lambda run: quote_from_bytes(encode(run[0], charset), ""), query)


@cache
def _writing(charset: Charset) -> Target:
    return targets.find_target(charset.name)
