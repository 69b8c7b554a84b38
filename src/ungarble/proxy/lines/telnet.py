"""Tell telnet's commands from text (RFC 854 and RFC 855). No I/O.

Byte 255 opens a command, but in other protocols it is a letter: the last of the Russian alphabet
in windows-1251. So a connection counts as telnet only from a sequence that spells no word.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

IAC = b"\xff"

# WILL, WONT, DO and SB; DONT, unless it ends a word; and EOR, NOP or GA, standing alone.
_SIGN = re.compile(
    rb"\xff(?:[\xfa-\xfd]|(?<![\x80-\xff]\xff)(?:\xfe|[\xef\xf1\xf9](?=[\r\n\xff])))"
)
_POSSIBLE_SIGN = re.compile(rb"(?<![\x80-\xff])\xff[\xef\xf1\xf9]?\Z")
_COMMAND = re.compile(rb"\xff(?:[\xfb-\xfe].|[\xec-\xf9])", re.DOTALL)
_UNFINISHED = re.compile(rb"\xff[\xfa-\xfe]?\Z")
_SUBNEGOTIATION = b"\xff\xfa"
_PARAMETERS = re.compile(rb"(?:[^\xff]++|\xff[^\xf0])*+(\xff\xf0)?")
_COMPRESSION = (85, 86, 87)  # the options of MCCP, after whose start all is a zlib stream


class Agreement:
    """Whether a connection is telnet; both directions share it. None until that is known."""

    def __init__(self, is_telnet: bool | None) -> None:
        self.is_telnet = is_telnet


class Splitter:
    """Cuts one direction into (bytes, is_text). In text, a doubled 255 has become one."""

    def __init__(self, agreement: Agreement) -> None:
        self._agreement = agreement
        self._held = b""
        self._before = b" "  # the last byte let go
        self._option: int | None = None  # of the subnegotiation under way
        self._is_compressed = False

    @property
    def is_unsure(self) -> bool:
        """Whether what is held may be text, so that a pause should settle it."""
        return bool(self._held) and self._agreement.is_telnet is None

    def feed(self, data: bytes, is_pause: bool = False) -> Iterator[tuple[bytes, bool]]:
        data, self._held = self._held + data, b""
        if self._agreement.is_telnet is None:
            end = self._text_before_sign(data, is_pause)
            text, data = data[:end], data[end:]
            self._before = text[-1:] or self._before
            yield text, True
        if self._agreement.is_telnet:
            yield from self._split(data)
        elif self._agreement.is_telnet is None:
            self._held = data
        else:
            yield data, True

    def rest(self) -> bytes:
        """The command that the end of the stream has cut short."""
        return self._held

    def _text_before_sign(self, data: bytes, is_pause: bool) -> int:
        if IAC not in data:
            return len(data)
        seen = self._before + data
        if sign := _SIGN.search(seen + b"\n" * is_pause, 1):
            self._agreement.is_telnet = True
            return sign.start() - 1
        possible = None if is_pause else _POSSIBLE_SIGN.search(seen, max(len(seen) - 2, 1))
        return possible.start() - 1 if possible else len(data)

    def _split(self, data: bytes) -> Iterator[tuple[bytes, bool]]:
        at = 0
        while at < len(data):
            end, is_text = self._next(data, at)
            if end == at:
                self._held = data[at:]
                return
            is_doubled = is_text and data.startswith(IAC * 2, at)
            yield data[at + is_doubled : end], is_text
            at = end

    def _next(self, data: bytes, at: int) -> tuple[int, bool]:
        """The end of the piece that starts at `at`, which is `at` if more bytes must come first."""
        if self._is_compressed:
            return len(data), False
        if self._option is not None:
            parameters = _PARAMETERS.match(data, at)
            assert parameters is not None
            if parameters[1]:
                self._is_compressed, self._option = self._option in _COMPRESSION, None
            return parameters.end(), False
        if _UNFINISHED.match(data, at):
            return at, False
        if data.startswith(_SUBNEGOTIATION, at):
            self._option = data[at + 2]
            return at + 3, False
        if command := _COMMAND.match(data, at):
            return command.end(), False
        # Many servers fail to double the letter, and it stays a letter if no command follows.
        end = data.find(IAC, at + 1 + data.startswith(IAC * 2, at))
        return len(data) if end < 0 else end, True
