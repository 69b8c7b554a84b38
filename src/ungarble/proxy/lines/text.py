"""The text of a line protocol, converted as it comes, in both directions. No I/O."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod

from ungarble.charsets import decoding
from ungarble.charsets.labels import Target
from ungarble.charsets.registry import Charset
from ungarble.detection.detector import RecentDetector
from ungarble.detection.plans import Plan
from ungarble.detection.policy import is_sure, judge
from ungarble.detection.reading import read
from ungarble.detection.result import Detection
from ungarble.transcode import targets
from ungarble.transcode.settings import source_named
from ungarble.transcode.substitutes import question_mark
from ungarble.transcode.transcoder import Transcoder

LONGEST_LINE = 4096  # whose end is awaited while its encoding is in doubt

# Terminals are sent these, and they would make text look like binary data.
_CONTROLS = bytes(byte for byte in range(0x20) if byte not in b"\t\n\r\x0e\x0f\x1b")
_MAY_SHIFT = re.compile(rb"\x1b(?:\$|\Z)")  # into ISO-2022
_SHIFT_UNDER_WAY = re.compile(rb"\x1b(?:\$[^\x1b]*)?\Z")


class TextConverter(ABC):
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


class Known(TextConverter):
    """From one known encoding to another. Only half a character is ever held."""

    def __init__(self, source: Target, target: Target) -> None:
        self.source = source
        self._transcoder = None
        self._is_legacy = target.charset is not None and target.charset.is_legacy
        if targets.body_codec(source) != targets.body_codec(target):
            # Not a likeness such as "<" for "‹", which could turn text into the protocol's syntax.
            self._transcoder = Transcoder(
                source_named(source.name), target, errors="replace", substitute=question_mark
            )

    def feed(self, data: bytes, final: bool = False) -> bytes:
        if self._transcoder is None:
            return data
        # Encodings with combining accents would hold a typed letter back.
        last = self._transcoder.encoder.encode if self._is_legacy else None
        return self._transcoder.feed(data, final) + (last("", True) if last else b"")


class Detected(TextConverter):
    """From a server whose encoding is not given. While that is in doubt, bytes pass unchanged.

    A `Decoder` would give text on a guess, and keep to it.
    """

    def __init__(self, target: Target) -> None:
        self._encoder = targets.TargetEncoder(target, question_mark)
        # Encodings with combining accents would hold a last letter back.
        self._is_legacy = target.charset is not None and target.charset.is_legacy
        self._reader: _LineReader | None = None
        self._held = b""
        self._detector = RecentDetector()
        self._found: Detection | None = None  # for what is held
        self._is_shown = False  # whether the detector had the last chunk
        self._is_mixed = False  # whether the server has ever seemed to use several encodings
        self._used: set[Charset] = set()  # those that it has surely mixed

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    def feed(self, data: bytes, final: bool = False) -> bytes:
        end = 0 if final else data.rfind(b"\n") + 1
        if 0 < end < len(data):  # what the whole lines show may call for holding the rest
            return self._feed(data[:end], False) + self._feed(data[end:], False)
        return self._feed(data, final)

    def _feed(self, data: bytes, final: bool) -> bytes:
        # A chunk may be too short to look foreign, where its line so far is not.
        unseen = self._held + data if self._found is None else data
        if self._is_news(unseen):
            unread = self._reader.unread if self._reader and not self._is_shown else b""
            self._detector.feed(unread + unseen.translate(None, _CONTROLS))
            self._found = self._detector.result()
            self._is_mixed |= self._found.plan.is_mixed
        self._is_shown = self._found is not None
        self._held += data
        is_unfinished = b"\n" not in data and len(self._held) < LONGEST_LINE
        if is_unfinished and not (final or self._is_clear()):
            return b""
        return self.release(final)

    def release(self, final: bool = False) -> bytes:
        data, self._held = self._held, b""
        found, self._found = self._found, None
        plan = judge(found).plan if found else None
        if plan:
            self._used.update(plan.parts)
        elif found and found.plan.is_mixed and self._used.issuperset(found.plan.parts):
            plan = found.plan  # a switch back needs less evidence than a new encoding
        if plan and (charset := plan.charset) and charset.keeps_ascii and not charset.is_ascii:
            if self._reader is None or self._reader.charset is not charset:
                data = self._reader.unread + data if self._reader else data
                self._reader = _LineReader(charset)
            self._reader.plan = plan
            self._note_source(charset, plan.legacy)
        if self._reader is None:
            return data
        return self._encoder.encode(self._reader.read(data, final), final or self._is_legacy)

    def _note_source(self, charset: Charset, legacy: Charset | None) -> None:
        """Where UTF-8 and another encoding are mixed, the server's own is the one it began in."""
        if self.source is None or legacy is None:
            self.source = targets.find_target(charset.name)
        elif self.source.name != targets.UTF8.name:
            self.source = targets.find_target(legacy.name)

    def _is_news(self, data: bytes) -> bool:
        if self._found is not None:
            return True
        reader = self._reader
        if reader is None:
            return not data.isascii() or _MAY_SHIFT.search(data) is not None
        if self._is_shown and reader.unread:
            return True  # the detector must not be left with half a character
        if reader.charset.has_escapes or (data.isascii() and not reader.unread):
            return not data.isascii()
        text = reader.unread + data.translate(None, _CONTROLS)
        return self._detector.find_new_evidence(text, reader.charset) < len(text)

    def _is_clear(self) -> bool:
        """Whether the rest of the line could hardly change the reading."""
        found = self._found
        if self._held.isascii():
            return found is None or not _SHIFT_UNDER_WAY.search(self._held)
        if self._is_mixed:  # only a whole line shows which encoding it is in
            return False
        return found is None or (self._detector.has_enough and is_sure(found))


class _LineReader:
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


class Answering(TextConverter):
    """From the client, in the encoding that the server has shown. Never on a guess."""

    def __init__(self, source: Target, server: TextConverter) -> None:
        self._client = self._target = source
        self._server = server
        self._known = Known(source, source)

    def feed(self, data: bytes, final: bool = False) -> bytes:
        if (shown := self._server.source) and shown is not self._target:
            self._target, self._known = shown, Known(self._client, shown)
        return self._known.feed(data, final)
