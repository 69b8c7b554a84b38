"""UTF-8 characters that a program split when it folded long lines, counting bytes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_START = rb"[\xc2-\xf4][\x80-\xbf]{0,2}"
_REST = rb"[\x80-\xbf]{1,3}"


class Folding(NamedTuple):
    mark: bytes
    """A pattern for what opens a line that continues another."""
    longest: int
    """The bytes that a line may have."""

    def joined(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """Each such character moves to the second of its lines, or to one of its own."""
        split = re.compile(rb"(%s)((?:\r\n?|\n)%s)(%s)(?=([^\r\n]*))" % (_START, self.mark, _REST))
        last = b""  # waits for the line after it
        for block in blocks:
            text = split.sub(self._rejoin, last + block)
            cut = max(len(text) - len(b"....\r\n"), 0)
            yield text[:cut]
            last = text[cut:]
        yield last

    def splits(self, block: bytes) -> bool:
        return re.search(rb"(?:\n|\r)%s[\x80-\xbf]" % self.mark, b"\n" + block) is not None

    def _rejoin(self, found: re.Match[bytes]) -> bytes:
        start, fold, rest, line = found.groups()
        is_too_long = len(fold.lstrip(b"\r\n") + start + rest + line) > self.longest
        return fold + start + rest + fold * is_too_long


CONTENT_LINES = Folding(rb"[ \t]", 75)  # iCalendar and vCard
GEDCOM = Folding(rb"[ \t]*\d{1,2} CONC ", 253)
