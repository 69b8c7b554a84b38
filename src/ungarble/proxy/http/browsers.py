"""The encodings that browsers know, and the characters that they read otherwise than CPython.

A browser writes a form by the Encoding Standard. What it is shown must be read by the standard
too, or saving a form unchanged would alter the text: EUC-JP's A1C1 is U+301C to CPython, and a
browser can write only U+FF5E there.
"""

from __future__ import annotations

import re
from functools import cache

import turbohtml.detect  # noqa: F401  (it registers the standard's decoders as codecs)

from ungarble.charsets import decoding, labels
from ungarble.charsets.registry import Charset

# The standard's names for the encodings in which some valid code is another character.
_READ_OTHERWISE = ("EUC-JP", "ISO-2022-JP", "Big5", "gb18030", "KOI8-U")
# Where mixed input may change its encoding. Only in ISO-2022 can these be half of a character.
_SEAM, _LINE_END = r"([\n<>])", r"(\n)"


@cache
def know(label: str) -> bool:
    return labels.whatwg_name(label) not in (None, "replacement")


@cache
def read_otherwise(charset: Charset) -> bool:
    return labels.whatwg_name(charset.label) in _READ_OTHERWISE


def reread(data: bytes, text: str, charset: Charset) -> str:
    """`text`, which `data` was read as, with its parts in `charset` as browsers read them."""
    codec = _codec(charset)
    if (standard := data.decode(codec)) == text or decoding.decode(data, charset) == text:
        return standard
    seam = _LINE_END if charset.has_escapes else _SEAM
    raw_parts, parts = re.split(seam.encode(), data), re.split(seam, text)
    if len(raw_parts) != len(parts):
        return text
    return "".join(
        raw.decode(codec) if not part.isascii() and decoding.decode(raw, charset) == part else part
        for raw, part in zip(raw_parts, parts, strict=True)
    )


@cache
def byte_escapes(charset: Charset) -> dict[int, str]:
    """How they write each character of a one-byte encoding in a query. Empty for any other."""
    if not (charset.is_single_byte and know(charset.label)):
        return {}
    high = bytes(range(0x80, 0x100))
    pairs = zip(high.decode(_codec(charset)), high, strict=True)
    return {ord(each): f"%{byte:02X}" for each, byte in pairs if each != "\ufffd"}


def _codec(charset: Charset) -> str:
    return f"whatwg-{labels.whatwg_name(charset.label)}"
