"""Which encoding a client gets, how it reads that, and the entity tags that tell results apart.

A browser writes a form by the Encoding Standard. What it is shown must be read by the standard
too, or saving a form unchanged would alter the text: EUC-JP's A1C1 is U+301C to CPython, and a
browser can write only U+FF5E there.
"""

from __future__ import annotations

import re
from functools import cache, lru_cache

import turbohtml.detect  # noqa: F401  (it registers the standard's decoders as codecs)

from ungarble.charsets import decoding, labels
from ungarble.charsets.labels import Target
from ungarble.charsets.registry import Charset
from ungarble.charsets.tables import browser_labels
from ungarble.proxy.http.fields import Refusal
from ungarble.transcode.targets import UTF8

MOST_CHOICES = 8  # each may cost a trial conversion

_WEIGHT = re.compile(r";\s*q\s*=\s*([01]?(?:\.\d*)?)\s*$", re.IGNORECASE)
_ENTITY_TAG = re.compile(r'(?:W/)?"([^"]*)"')
_BROWSERS_ENDINGS = tuple(f"-{name.lower()}" for name in (*browser_labels(), "Big5-HKSCS"))

# The standard's names for the encodings in which some valid code is another character.
_READ_OTHERWISE = ("EUC-JP", "ISO-2022-JP", "Big5", "gb18030", "KOI8-U")
# Where mixed input may change its encoding. Only in ISO-2022 can these be half of a character.
_SEAM, _LINE_END = r"([\n<>])", r"(\n)"


def not_acceptable() -> Refusal:
    return Refusal(406, "the text cannot be given in any encoding that Accept-Charset allows")


@lru_cache(64)
def acceptable(accept_charset: str) -> tuple[Target, ...]:
    """The encodings that a value of Accept-Charset allows and we can write, best first."""
    if not accept_charset.strip(", \t"):
        return (UTF8,)
    weights: dict[Target, float] = {}
    wildcard = 0.0
    for item in accept_charset.split(","):
        name, found = item.partition(";")[0].strip(' \t"'), _WEIGHT.search(item)
        weight = float(f"0{found[1]}") if found else 1.0
        if name == "*":
            wildcard = weight
        elif target := labels.exact(name):
            weights.setdefault(UTF8 if target.name == UTF8.name else target, weight)
    for target in (UTF8, labels.exact("gb18030")):  # both have every character
        if target is not None:
            weights.setdefault(target, wildcard)
    ranked = sorted(weights, key=lambda target: -weights[target])
    return tuple(target for target in ranked if weights[target])[:MOST_CHOICES]


def admits(accept_charset: str, target: Target) -> bool:
    """Whether a client that sends this takes `target`, be it only for want of better."""
    if not accept_charset:
        return True
    named = (each.charset for each in acceptable(accept_charset.replace("*", target.label)))
    return target.charset in named


def converted_tag(tag: str, target: Target) -> str:
    bare = tag.removeprefix("W/").strip('"')
    return f'W/"{bare}-{target.label.lower()}"'


def original_tags(
    if_none_match: str, targets: tuple[Target, ...], for_browser: bool = False
) -> tuple[str, dict[str, str]]:
    """The field for the server, and for each tag that was changed in it, the client's.

    A browser may also hold a page in any encoding that browsers know.
    """
    endings = [f"-{target.label.lower()}" for target in targets]
    endings += _BROWSERS_ENDINGS if for_browser else ()
    changed: dict[str, str] = {}

    def original(match: re.Match[str]) -> str:
        for ending in endings if match[0].startswith("W/") else ():
            if (bare := match[1].removesuffix(ending)) != match[1]:
                changed[f'"{bare}"'] = match[0]
                return f'"{bare}"'
        return match[0]

    return _ENTITY_TAG.sub(original, if_none_match), changed


@cache
def browsers_know(label: str) -> bool:
    return labels.whatwg_name(label) not in (None, "replacement")


@cache
def read_otherwise(charset: Charset) -> bool:
    return labels.whatwg_name(charset.label) in _READ_OTHERWISE


def as_browsers_read(data: bytes, text: str, charset: Charset) -> str:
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
    if not (charset.is_single_byte and browsers_know(charset.label)):
        return {}
    high = bytes(range(0x80, 0x100))
    pairs = zip(high.decode(_codec(charset)), high, strict=True)
    return {ord(each): f"%{byte:02X}" for each, byte in pairs if each != "\ufffd"}


def _codec(charset: Charset) -> str:
    return f"whatwg-{labels.whatwg_name(charset.label)}"
