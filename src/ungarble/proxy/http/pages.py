"""What a reverse proxy has learnt of its origin's pages, in memory that all workers share."""

from __future__ import annotations

from multiprocessing.sharedctypes import RawArray
from zlib import crc32

from ungarble.charsets.registry import CHARSETS, Charset

SLOTS = 1 << 16  # in each table; a newer page takes the place of an older one

_CODES = {charset: code for code, charset in enumerate(CHARSETS, 1)}
_UNKNOWN, _MIXED = 0, 255
_SHOWN, _CLAIMED = 0, 1


class Pages:
    """Pages go by the target that the client asked for, which is what it gives as Referer."""

    def __init__(self) -> None:
        # A slot holds a checksum and, in its lowest byte, an encoding: one write, so no lock.
        self._converted = RawArray("Q", SLOTS)
        # Apart from the rest, since forgetting one of these few could garble a form.
        self._unchanged = RawArray("Q", SLOTS)
        self._site = RawArray("B", 2)

    @property
    def site(self) -> Charset | None:
        """The encoding of all pages so far. Where text has shown it, labels do not count."""
        return _charset(self._site[_SHOWN] or self._site[_CLAIMED])

    def note_converted(self, target: str, charset: Charset | None) -> None:
        slot, key = _place(target)
        self._converted[slot] = key | (_CODES[charset] if charset else _UNKNOWN)

    def forget_unchanged(self, target: str) -> None:
        slot, key = _place(target)
        if self._unchanged[slot] == key:
            self._unchanged[slot] = 0

    def note_unchanged(self, target: str) -> None:
        slot, key = _place(target)
        self._unchanged[slot] = key

    def note_site(self, charset: Charset, *, is_shown: bool) -> None:
        which = _SHOWN if is_shown else _CLAIMED
        code = _CODES[charset]
        self._site[which] = code if self._site[which] in (_UNKNOWN, code) else _MIXED

    def is_unchanged(self, target: str) -> bool:
        slot, key = _place(target)
        return bool(self._unchanged[slot] == key)

    def recall(self, target: str) -> tuple[bool, Charset | None]:
        """Whether the page was converted, and from what."""
        slot, key = _place(target)
        code = self._converted[slot] ^ key
        return (True, _charset(code)) if code <= _MIXED else (False, None)


def _place(target: str) -> tuple[int, int]:
    checksum = crc32(target.encode("utf-8", "surrogateescape"))
    return checksum % SLOTS, (checksum + 1) << 8


def _charset(code: int) -> Charset | None:
    return None if code in (_UNKNOWN, _MIXED) else CHARSETS[code - 1]
