"""The parameters of Content-Type and Content-Disposition (RFC 2045 and RFC 2231)."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote_from_bytes

# Old mailers leave out the semicolon before a parameter, and the quotes around spaces.
_PARAMETER = re.compile(
    r"""(?:;\s*+|(?<!\s)\s++)(?P<name>[^\s;="*]++)(?:\*(?P<section>\d{1,4}))?(?P<escaped>\*)?
    \s*+=\s*+(?:"(?P<quoted>(?:[^"\\]|\\.)*+)"?
    |(?P<bare>[^\s;]*+(?:\s++(?![\w*-]++=|\([^()]*+\)\s*+(?:;|\Z))[^\s;]++)*+))""",
    re.VERBOSE | re.ASCII,
)
_QUOTED_PAIR = re.compile(r'\\(["\\])')  # any other backslash is from a Windows path


class Parameter(NamedTuple):
    name: str
    """In lower case, without the stars and number of RFC 2231."""
    value: str
    section: int | None
    is_escaped: bool
    start: int
    """Of the semicolon before it."""
    end: int


def parse_parameters(value: str) -> list[Parameter]:
    return [
        Parameter(
            found["name"].lower(),
            found["bare"] if found["quoted"] is None else _QUOTED_PAIR.sub(r"\1", found["quoted"]),
            int(found["section"]) if found["section"] else None,
            bool(found["escaped"]),
            *found.span(),
        )
        for found in _PARAMETER.finditer(value)
    ]


def with_parameter(value: str, name: str, written: str) -> str:
    """A field's value with `written` in place of every form and section of one parameter."""
    old = [each for each in parse_parameters(value) if each.name == name]
    if not old:
        return f"{value.rstrip('; ')}; {written}"
    ends = [each.start for each in old[1:]] + [len(value)]
    kept = (value[each.end : end] for each, end in zip(old, ends, strict=True))
    return f"{value[: old[0].start]}; {written}{''.join(kept)}"


def extended(name: str, label: str, language: str, pieces: Iterable[bytes]) -> str:
    """A parameter in the form of RFC 2231, with a section for each piece."""
    sections = [quote_from_bytes(piece, safe="") for piece in pieces]
    sections[0] = f"{label}'{language}'{sections[0]}"
    if len(sections) == 1:
        return f"{name}*={sections[0]}"
    return "; ".join(f"{name}*{number}*={each}" for number, each in enumerate(sections))
