"""Header fields: what stays on one hop, and how a head is written."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from multidict import CIMultiDict

from ungarble.mail.parameters import with_parameter

Fields = CIMultiDict[str]

# Trailers are not relayed, so `Trailer` would promise what never comes.
_HOP_BY_HOP = frozenset(
    {"connection", "proxy-connection", "keep-alive", "te", "trailer", "transfer-encoding"}
    | {"upgrade", "proxy-authorization", "proxy-authenticate"}
)
# A message that named these in `Connection` would lose its framing or its address.
_INDISPENSABLE = frozenset({"content-length", "host"})
_USUAL = ["keep-alive"]
DIGESTS = ("Content-Digest", "Repr-Digest", "Digest", "Content-MD5")
OF_THE_BYTES = (*DIGESTS, "Content-Length", "Content-Encoding")
_LOOSE_CHARSET = re.compile(r"(?<![;,\s])[;,\s]+charset\s*[=:]", re.IGNORECASE)


class Refusal(Exception):
    """The proxy answers this request itself. The message is for the client; `notice`, which may
    name a server that the client is not to know of, is for the operator.
    """

    def __init__(self, status: int, message: str, notice: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.notice = notice


def members(fields: Fields, name: str) -> list[str]:
    """The items of a list that may be spread over several fields, in lower case."""
    if name not in fields:
        return []
    items = ",".join(fields.getall(name)).lower().split(",")
    return [item.strip() for item in items if item.strip()]


def end_to_end(received: Fields) -> Fields:
    fields = received.copy()
    if fields.popall("Connection", _USUAL) != _USUAL:
        remove(fields, set(members(received, "Connection")) - _INDISPENSABLE)
    for name in among(_HOP_BY_HOP, tuple(fields)):
        fields.popall(name, None)
    return fields


@lru_cache(256)
def among(wanted: frozenset[str], names: tuple[str, ...]) -> frozenset[str]:
    """Those of `wanted` that a head has. A peer sends the same few sets of names each time."""
    return wanted.intersection(map(str.lower, names))


def remove(fields: Fields, names: Iterable[str]) -> None:
    for name in names:
        fields.popall(name, None)


def forbids_change(fields: Fields) -> bool:
    return "Signature" in fields or (
        "Cache-Control" in fields and "no-transform" in members(fields, "Cache-Control")
    )


def add_vary(fields: Fields, name: str) -> None:
    if "Vary" not in fields:
        fields.add("Vary", name)
    elif not {"*", name.lower()} & set(members(fields, "Vary")):
        fields["Vary"] = ", ".join([*fields.getall("Vary", ()), name])


@lru_cache(256)
def with_charset(content_type: str, label: str | None) -> str:
    tidy = _LOOSE_CHARSET.sub("; charset=", content_type)
    edited = with_parameter(tidy, "charset", f"charset={label or ''}")
    return edited if label else edited.replace("; charset=", "")


def head(start_line: str, fields: Fields) -> bytes:
    """The parsers let no line break into a field, and keep each 8-bit byte as a surrogate."""
    lines = [start_line, *map(": ".join, fields.items()), "\r\n"]
    return "\r\n".join(lines).encode("utf-8", "surrogateescape")
