"""Tell mail from other text, since each of its parts has its own charset and transfer encoding."""

from __future__ import annotations

import re

_SUFFIXES = (".eml", ".mbox", ".mbx", ".mht", ".mhtml")
_HEAD = re.compile(
    rb"(?:\xef\xbb\xbf)?[\r\n]*+(From .*\n)?((?:[!-9;-~]{1,76}:.*\n(?:[ \t].*\n)*+)++)"
)
_FIELD_NAME = re.compile(rb"^[!-9;-~]+(?=:)", re.MULTILINE)
_LONGEST_HEAD = 1 << 16
# A memo typed by hand may have these too, so it takes a field that only a program writes.
_ADDRESSING = {b"from", b"to", b"subject", b"date"}
_TRANSPORT = set(
    b"received return-path message-id mime-version content-type content-transfer-encoding".split()
)


def is_mail(name: str, head: bytes) -> bool:
    """Whether this is a message or a mailbox, by its name or its first bytes."""
    if name.lower().endswith(_SUFFIXES):
        return True
    if b"\n" not in head:  # the classic Mac ends lines with CR
        head = head[:_LONGEST_HEAD].replace(b"\r", b"\n")
    found = _HEAD.match(head, 0, _LONGEST_HEAD)
    if found is None:
        return False
    fields = set(_FIELD_NAME.findall(found[2].lower()))
    signs = len(fields & _TRANSPORT) + bool(found[1])
    return signs >= 1 and signs + len(fields & _ADDRESSING) >= 3
