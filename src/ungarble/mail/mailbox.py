"""A file of mail, one message or an mbox of any size, with one message in memory at a time."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from ungarble.mail.message import (
    LARGEST_MESSAGE,
    TOO_LARGE,
    Left,
    check_target,
    convert_message,
)
from ungarble.mail.texts import Cause
from ungarble.transcode.settings import Settings

MOST_LISTED = 3  # places left alone that a report names

# What an editor may have put before the first field.
_LEAD_IN = re.compile(rb"(?:\xef\xbb\xbf)?[\r\n]*+")
# Not every writer quotes "From " in a body, so a field must follow.
_SEPARATOR = re.compile(rb"From (?<=[\r\n]From )[^\r\n]{0,500}+(?:\r\n?|\n)[!-9;-~]{1,76}+:")
_LONGEST_SEPARATOR = 600
_HEAD_END = re.compile(rb"\n\r?\n")
_CONTENT_LENGTH = re.compile(rb"\nContent-Length: *(\d{1,9})\r?\n", re.IGNORECASE)


class MailFile:
    """Raises ValueError for a target that mail cannot have."""

    def __init__(self, settings: Settings) -> None:
        check_target(settings.target)
        self._settings = settings
        self._forget()

    def _forget(self) -> None:
        self.encodings: Counter[str] = Counter()
        self.substituted = 0
        self.is_edited = self.is_mislabelled = False
        self.causes: Counter[Cause] = Counter()
        self._listed: list[str] = []

    def run(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        self._forget()
        source = _Messages(iter(blocks))
        yield source.take_lead_in()
        is_mailbox, number = source.held.startswith(b"From "), 0
        while source.held:
            number += 1
            prefix = f"message {number:,}, " if is_mailbox else ""
            size = source.measure_message(is_mailbox)
            if size is None:
                self._note(prefix, TOO_LARGE)
                yield from source.pass_message(is_mailbox)
                continue
            message = source.take(size)
            # The blank line before the next separator belongs to the mailbox.
            gap = next((end for end in (b"\r\n", b"\n", b"\r") if message.endswith(end * 2)), b"")
            gap = gap if is_mailbox else b""
            converted = convert_message(message.removesuffix(gap), self._settings)
            self.encodings.update(charset.name for charset in converted.charsets)
            self.substituted += converted.substituted
            self.is_edited |= converted.is_edited
            self.is_mislabelled |= converted.is_relabelled
            for left in converted.left:
                self._note(prefix, left)
            yield converted.data + gap

    @property
    def is_utf8(self) -> bool:
        """Whether all the text of the latest pass was, as far as that could be told."""
        is_all_read = not (self.causes["doubtful"] or self.causes["lossy"])
        return is_all_read and all(name.startswith("utf-8") for name in self.encodings)

    @property
    def left_alone(self) -> str:
        """The first places that the latest pass could not convert."""
        unlisted = self.causes.total() - len(self._listed)
        return "; ".join(self._listed + [f"{unlisted:,} more"] * bool(unlisted))

    def _note(self, prefix: str, left: Left) -> None:
        self.causes[left.cause] += 1
        if len(self._listed) < MOST_LISTED:
            self._listed.append(f"{prefix}{left}")


class _Messages:
    """Blocks, recut at the separators of a mailbox. `held` is empty only at the end."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self.held = bytearray()
        self._blocks = blocks

    def take_lead_in(self) -> bytes:
        self._fill(_LONGEST_SEPARATOR)
        found = _LEAD_IN.match(self.held, 0, _LONGEST_SEPARATOR // 2)
        return self.take(found.end() if found else 0)

    def take(self, size: int) -> bytes:
        taken = bytes(memoryview(self.held)[:size])
        del self.held[:size]
        self._fill(1)
        return taken

    def measure_message(self, is_mailbox: bool) -> int | None:
        """The size of the message that `held` starts with; None if it is too large to hold."""
        start = 0
        while not (is_mailbox and (found := _SEPARATOR.search(self.held, start))):
            start = max(len(self.held) - _LONGEST_SEPARATOR, 0)
            if start > LARGEST_MESSAGE:
                return None
            if not self._fill(len(self.held) + 1):
                return len(self.held)
        return self._declared_size(found.start())

    def pass_message(self, is_mailbox: bool) -> Iterator[bytes]:
        while not (is_mailbox and (found := _SEPARATOR.search(self.held))):
            yield self.take(max(len(self.held) - _LONGEST_SEPARATOR, 0))
            if not self._fill(len(self.held) + 1):
                yield self.take(len(self.held))
                return
        yield self.take(found.start())

    def _declared_size(self, size: int) -> int:
        """A Content-Length that ends at a later separator shows that this one is in the body."""
        head = _HEAD_END.search(self.held, 0, size)
        length = head and _CONTENT_LENGTH.search(self.held, 0, head.end())
        if not head or not length or not size < head.end() + int(length[1]) <= LARGEST_MESSAGE:
            return size
        end = head.end() + int(length[1])
        self._fill(end + _LONGEST_SEPARATOR)
        end += next((len(gap) for gap in (b"\r\n", b"\n") if self.held.startswith(gap, end)), 0)
        return end if end == len(self.held) or _SEPARATOR.match(self.held, end) else size

    def _fill(self, size: int) -> bool:
        """Read until `held` is that long; False if the file ends first."""
        while len(self.held) < size and (block := next(self._blocks, None)) is not None:
            self.held += block
        return len(self.held) >= size
