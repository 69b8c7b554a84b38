"""The text of a line protocol, converted as it comes, in both directions. No I/O."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod

from ungarble.charsets import decoding
from ungarble.charsets.labels import Target
from ungarble.charsets.registry import Charset
from ungarble.detection.api import detect
from ungarble.detection.plans import Plan
from ungarble.detection.policy import is_doubtful
from ungarble.detection.reading import read
from ungarble.detection.result import Detection
from ungarble.kernel.scans import high_bytes
from ungarble.stream.evidence import AMPLE
from ungarble.transcode import targets
from ungarble.transcode.settings import source_named
from ungarble.transcode.substitutes import question_mark
from ungarble.transcode.transcoder import Transcoder

LONGEST_SAMPLE = 4096  # of a server's latest text; past it, more would not settle a doubt
# With this many bytes above 127 and this confidence, a line's end is no longer awaited.
ENOUGH, SURE = 16, 0.99

# Terminals are sent these, and they would make text look like binary data.
_CONTROLS = bytes(byte for byte in range(0x20) if byte not in b"\t\n\r\x0e\x0f\x1b")
_ASCII = bytes(range(0x80))
_MAY_SHIFT = re.compile(rb"\x1b(?:\$|\Z)")  # into ISO-2022
_SHIFT_UNDER_WAY = re.compile(rb"\x1b(?:\$[^\x1b]*)?\Z")
_FOR_LINES = ("utf8", "single", "multi", "escape")


class Text(ABC):
    """The text of one direction."""

    source: Target | None = None
    """Its encoding, once that is known."""

    @property
    def is_holding(self) -> bool:
        """Whether doubtful text waits for more. After a pause, call `release`."""
        return False

    @abstractmethod
    def feed(self, data: bytes, final: bool = False) -> bytes: ...

    def release(self) -> bytes:
        return b""


class Known(Text):
    """From one known encoding to another. Only half a character is ever held."""

    def __init__(self, source: Target, target: Target) -> None:
        self.source = source
        self._transcoder = None
        if targets.body_codec(source) != targets.body_codec(target):
            # Not a likeness such as "<" for "‹", which could turn text into the protocol's syntax.
            self._transcoder = Transcoder(
                source_named(source.name), target, errors="replace", substitute=question_mark
            )

    def feed(self, data: bytes, final: bool = False) -> bytes:
        return self._transcoder.feed(data, final) if self._transcoder else data


class Detected(Text):
    """From a server whose encoding is not given. While that is in doubt, bytes pass unchanged.

    `Decoder` would weigh each flushed scrap apart; here the latest text is weighed as one piece.
    """

    def __init__(self, target: Target) -> None:
        self._encoder = targets.Encoder(target, question_mark)
        self._reader: _Reader | None = None
        self._held = b""
        self._sample = b""
        self._found: Detection | None = None  # for what is held
        self._values_seen = 0
        self._high_count = 0

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    def feed(self, data: bytes, final: bool = False) -> bytes:
        self._held += data
        if self._is_news(data):
            self._weigh(data)
            is_unfinished = b"\n" not in data and len(self._held) < LONGEST_SAMPLE
            if is_unfinished and not (final or self._is_clear()):
                return b""
        return self.release(final)

    def release(self, final: bool = False) -> bytes:
        data, self._held = self._held, b""
        found, self._found = self._found, None
        if found and found.charset and found.charset.kind in _FOR_LINES and not is_doubtful(found):
            if self._reader is None or self._reader.charset is not found.charset:
                data = self._reader.unread + data if self._reader else data
                self._reader = _Reader(found.charset)
            self._reader.plan = found.plan
            self._note_source(found.charset, found.plan.legacy)
        if self._reader is None:
            return data
        return self._encoder.encode(self._reader.read(data, final), final)

    def _note_source(self, charset: Charset, legacy: Charset | None) -> None:
        """Where UTF-8 and another encoding are mixed, the server's own is the one it began in."""
        if self.source is None or legacy is None:
            self.source = targets.find_target(charset.name)
        elif self.source.name != targets.UTF8.name:
            self.source = targets.find_target(legacy.name)

    def _is_news(self, data: bytes) -> bool:
        if self._found is not None:
            return True
        if not data.isascii():
            return self._high_count < AMPLE or bool(high_bytes(data) & ~self._values_seen)
        if self._reader is not None:
            return self._high_count < AMPLE and bool(self._reader.unread)
        return _MAY_SHIFT.search(data) is not None

    def _weigh(self, data: bytes) -> None:
        self._values_seen |= high_bytes(data)
        self._high_count += len(data.translate(None, _ASCII))
        self._sample = self._sample[-LONGEST_SAMPLE:] + data.translate(None, _CONTROLS)
        self._found = detect(self._sample)

    def _is_clear(self) -> bool:
        """Whether the rest of the line could hardly change the reading."""
        assert self._found is not None
        if self._held.isascii():
            return not _SHIFT_UNDER_WAY.search(self._held)
        return self._high_count >= ENOUGH and self._found.confidence >= SURE


class _Reader:
    """Whole lines may each be UTF-8 or not, as in a chat; a part of one follows the majority."""

    def __init__(self, charset: Charset) -> None:
        self.charset = charset
        self.plan = Plan(charset)
        self._decoder = decoding.incremental_decoder(charset)

    @property
    def unread(self) -> bytes:
        """The start of a character."""
        return self._decoder.getstate()[0]

    def read(self, data: bytes, final: bool) -> str:
        if self.charset.has_escapes:
            return self._decoder.decode(data, final)
        start, end = data.find(b"\n") + 1 if self.unread else 0, data.rfind(b"\n") + 1
        before = self._decoder.decode(data[:start])
        lines = read(data[start:end], self.plan, "replace", at_start=False)
        return before + lines + self._decoder.decode(data[end:], final)


class Answering(Text):
    """From the client, in the encoding that the server has shown. Never on a guess."""

    def __init__(self, source: Target, server: Text) -> None:
        self._client = self._target = source
        self._server = server
        self._known = Known(source, source)

    def feed(self, data: bytes, final: bool = False) -> bytes:
        if (shown := self._server.source) and shown is not self._target:
            self._target, self._known = shown, Known(self._client, shown)
        return self._known.feed(data, final)
