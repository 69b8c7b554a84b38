"""Mail on a disk: telling it from other text, and the names of the files in a maildir."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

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

_SIZE = re.compile(r",([SW])=\d+")
_FIRST_FIELD = re.compile(rb"[!-9;-~]{1,76}:")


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


def is_in_maildir(path: str) -> bool:
    folder, name = os.path.split(path)
    if not (_SIZE.search(name) or re.match(r"\d{9}", name)):  # or the time of delivery
        return False
    box, state = os.path.split(os.path.abspath(folder))
    return state in ("cur", "new") and os.path.isdir(os.path.join(box, "cur"))


def holds_mail(path: str, head: bytes) -> bool:
    """A message in a maildir may have few fields. Dovecot may also keep it compressed."""
    return bool(_FIRST_FIELD.match(head) and is_in_maildir(path)) or is_mail(path, head)


def maildir_name(source: str, path: str, content: Iterable[bytes]) -> str:
    """The `path` for the new content of a message. Dovecot refuses a name with a wrong size.

    `S=` is the size of the file, and `W=` its size when every line ends in CR LF.
    """
    size = bare = 0
    last = b""
    for chunk in filter(None, content):
        size += len(chunk)
        bare += chunk.count(b"\n") - chunk.count(b"\r\n") - (last + chunk[:1] == b"\r\n")
        last = chunk[-1:]
    sizes = {"S": size, "W": size + bare}
    folder, name = os.path.split(path)
    uid_list = os.path.join(os.path.dirname(source), os.pardir, "dovecot-uidlist")
    if name == os.path.basename(source) and not _SIZE.search(name) and os.path.exists(uid_list):
        # Dovecot remembers the old size under the old name.
        unique, colon, flags = name.partition(":")
        name = f"{unique},S=0,W=0{colon}{flags}"
    return os.path.join(folder, _SIZE.sub(lambda field: f",{field[1]}={sizes[field[1]]}", name))
