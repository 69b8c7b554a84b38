"""A message in a maildir, whose file name holds its size. Dovecot refuses a wrong one."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

_SIZE = re.compile(r",([SW])=\d+")
_FIELD = re.compile(rb"[!-9;-~]{1,76}:")


def holds(path: str) -> bool:
    folder, name = os.path.split(path)
    if not (_SIZE.search(name) or re.match(r"\d{9}", name)):  # or the time of delivery
        return False
    box, state = os.path.split(os.path.abspath(folder))
    return state in ("cur", "new") and os.path.isdir(os.path.join(box, "cur"))


def is_message(path: str, head: bytes) -> bool:
    """However few fields it has. Dovecot may keep messages compressed."""
    return _FIELD.match(head) is not None and holds(path)


def renamed(source: str, path: str, content: Iterable[bytes]) -> str:
    """The `path` for the new content of a message.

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
