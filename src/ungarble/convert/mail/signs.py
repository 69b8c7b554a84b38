"""Mail cannot be converted as one text: each part has its own charset and transfer encoding."""

from __future__ import annotations

import re

_SUFFIXES = (".eml", ".mbox", ".mbx", ".mht", ".mhtml")
_HEAD = re.compile(rb"(?:\xef\xbb\xbf)?(From .*\n)?((?:[!-9;-~]{1,76}:.*\n(?:[ \t].*\n)*+)++)")
_FIELD_NAME = re.compile(rb"^[!-9;-~]+(?=:)", re.MULTILINE)
_LONGEST_HEAD = 1 << 16
# A memo typed by hand may have these too, so it takes a field that only a program writes.
_ADDRESSING = {b"from", b"to", b"subject", b"date"}
_TRANSPORT = {b"received", b"return-path", b"message-id", b"mime-version", b"content-type"}


def is_mail(name: str, head: bytes) -> bool:
    """Whether this is a message or a mailbox, by its name or its first bytes."""
    if name.lower().endswith(_SUFFIXES):
        return True
    found = _HEAD.match(head, 0, _LONGEST_HEAD)
    if found is None:
        return False
    fields = set(_FIELD_NAME.findall(found[2].lower()))
    signs = len(fields & _TRANSPORT) + bool(found[1])
    return signs >= 1 and signs + len(fields & _ADDRESSING) >= 3
