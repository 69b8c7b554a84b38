"""How browsers write the forms and queries of a page: in that page's encoding."""

from __future__ import annotations

import re
from functools import cache
from urllib.parse import quote_from_bytes

from ungarble.charsets.labels import Target
from ungarble.charsets.registry import BY_NAME, Charset
from ungarble.transcode import targets
from ungarble.transcode.substitutes import character_reference

_NOT_ASCII = re.compile(r"[^\0-\x7f]+")
_SECOND_BYTES = "@[\\]^`{|}$("  # of a character; browsers leave them unescaped


def submitted_in(charset: Charset) -> Charset:
    """The encoding of the forms and queries of a page in `charset`."""
    is_kept = charset.is_legacy or (charset.has_escapes and charset.name != "utf-7")
    return charset if is_kept else BY_NAME["utf-8"]


@cache
def target_of(charset: Charset, label: str | None = None) -> Target:
    """`label` tells GBK from gb18030, which are read alike and written differently."""
    is_gbk = label == "GBK" and charset.name == "gb18030"
    return targets.find_target("gbk" if is_gbk else charset.name)


def encode(text: str, encoding: Charset | Target) -> bytes:
    target = target_of(encoding) if isinstance(encoding, Charset) else encoding
    return targets.TargetEncoder(target, character_reference, as_browser=True).encode(text, True)


def escape_query(query: str, encoding: Charset | Target, safe: str = _SECOND_BYTES) -> str:
    """What is not ASCII, as percent-encoded bytes."""
    return _NOT_ASCII.sub(lambda run: quote_from_bytes(encode(run[0], encoding), safe), query)
