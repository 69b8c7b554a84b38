"""Which encoding a client gets, and the entity tags that tell the results apart."""

from __future__ import annotations

import re
from functools import lru_cache

from ungarble.charsets import labels
from ungarble.charsets.labels import Target
from ungarble.charsets.tables import browser_labels
from ungarble.proxy.http.fields import Refusal
from ungarble.transcode.targets import UTF8

MOST_CHOICES = 8  # each may cost a trial conversion

_WEIGHT = re.compile(r";\s*q\s*=\s*([01]?(?:\.\d*)?)\s*$", re.IGNORECASE)
_ENTITY_TAG = re.compile(r'(?:W/)?"([^"]*)"')
_BROWSERS_ENDINGS = tuple(f"-{name.lower()}" for name in (*browser_labels(), "Big5-HKSCS"))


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
