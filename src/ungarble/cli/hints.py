"""The flags that carry detection's hints, the same on every command."""

from __future__ import annotations

import ungarble

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace
    from typing import Any

    Hints = dict[str, Any]

_KEYWORDS = ("language", "encodings", "content_type", "url")


def add_flags(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("hints")
    group.add_argument("--language", metavar="TAG", help="the text's language, such as ru or zh-TW")
    group.add_argument(
        "--encodings",
        metavar="A,B",
        type=_names,
        action="extend",
        help="answer only with one of these encodings",
    )
    group.add_argument(
        "--content-type", metavar="VALUE", help="the Content-Type header that the bytes came with"
    )
    group.add_argument("--url", help="where the bytes came from; its country domain is a weak hint")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def from_flags(parser: ArgumentParser, flags: Namespace) -> Hints:
    """The hints given, as keywords for `detect`. A bad one ends the run before any work."""
    hints = {name: value for name in _KEYWORDS if (value := getattr(flags, name)) is not None}
    try:
        ungarble.detect(b"", **hints)
    except ValueError as error:
        parser.error(str(error))
    return hints
