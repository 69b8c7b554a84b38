"""`UniversalDetector`: feed it chunks until it is done, then close it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

from ungarble.chardet.answers import MINIMUM_THRESHOLD, DetectionDict, Options, Question
from ungarble.chardet.enums import EncodingEra, LanguageFilter
from ungarble.detection.api import byte_view
from ungarble.kernel.scans import ASCII, survey

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

DEFAULT_MAX_BYTES = 200_000
# Of a long run of ASCII, the opening is kept for its declarations, and what follows is dropped.
_OPENING, _DROPPED = DEFAULT_MAX_BYTES // 2, DEFAULT_MAX_BYTES // 4
_LONGEST_SHIFT = 4


class UniversalDetector:
    """Unless `max_bytes` is given, it is not `done` while it has seen only ASCII."""

    MINIMUM_THRESHOLD = MINIMUM_THRESHOLD

    def __init__(
        self,
        lang_filter: LanguageFilter = LanguageFilter.ALL,
        should_rename_legacy: bool = False,
        encoding_era: EncodingEra = EncodingEra.ALL,
        max_bytes: int | None = None,
        **options: Unpack[Options],
    ) -> None:
        self._question = Question(should_rename_legacy, encoding_era, max_bytes, **options)
        self.reset()

    def reset(self) -> None:
        """Start on another input."""
        self.done = False
        self.result = DetectionDict(encoding=None, confidence=0.0, language=None, mime_type=None)
        self._sample = bytearray()
        self._closed = False

    def feed(self, byte_str: ReadableBuffer) -> None:
        """Take the next chunk. Once `done`, chunks are ignored."""
        if self._closed:
            raise ValueError("feed() called after close(); call reset() first")
        rest = byte_view(byte_str)
        while rest and not self.done:
            self._sample += rest[:_DROPPED]
            rest = rest[_DROPPED:]
            if len(self._sample) >= (self._question.max_bytes or DEFAULT_MAX_BYTES):
                self.done = not self._drop_ascii()
                if self.done and self._question.max_bytes is None:
                    self._sample += rest  # so that one large chunk gives what `detect` gives

    def close(self) -> DetectionDict:
        """Decide, and return `result`."""
        if not self._closed:
            self.result = self._question.answers(self._sample, with_rivals=False)[0]
            self._closed = self.done = True
            self._sample = bytearray()
        return self.result.copy()

    def _drop_ascii(self) -> bool:
        start = bytes(self._sample[: _OPENING + _DROPPED + _LONGEST_SHIFT])
        if self._question.max_bytes is not None or survey(start) != ASCII:
            return False
        del self._sample[_OPENING : _OPENING + _DROPPED]
        return True
