"""`UniversalDetector`: feed it chunks until it is done, then close it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

from ungarble.chardet.answers import MINIMUM_THRESHOLD, ChardetOptions, DetectionDict, Question
from ungarble.chardet.enums import EncodingEra, LanguageFilter
from ungarble.detection.detector import Detector
from ungarble.detection.hints import byte_view

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

DEFAULT_MAX_BYTES = 200_000  # chardet's; here, how much is read before `done` can be true
PLENTY = 1 << 22  # bytes in which no letter told two close encodings apart; it may never come


class UniversalDetector:
    """It gives what `detect` gives for all that it was fed. `done` says that more is not needed."""

    MINIMUM_THRESHOLD = MINIMUM_THRESHOLD

    def __init__(
        self,
        lang_filter: LanguageFilter = LanguageFilter.ALL,
        should_rename_legacy: bool = False,
        encoding_era: EncodingEra = EncodingEra.ALL,
        max_bytes: int | None = None,
        **options: Unpack[ChardetOptions],
    ) -> None:
        self._question = Question(should_rename_legacy, encoding_era, max_bytes, **options)
        self.reset()

    def reset(self) -> None:
        """Start on another input."""
        self.done = False
        self.result = DetectionDict(encoding=None, confidence=0.0, language=None, mime_type=None)
        self._detector = Detector(encodings=self._question.encodings)
        self._size, self._next_look = 0, DEFAULT_MAX_BYTES
        self._closed = False

    def feed(self, byte_str: ReadableBuffer) -> None:
        """Take the next chunk. Only what lies beyond `max_bytes` is ignored."""
        if self._closed:
            raise ValueError("feed() called after close(); call reset() first")
        chunk, limit = byte_view(byte_str), self._question.max_bytes
        chunk = chunk[: limit - self._size] if limit else chunk
        self._detector.feed(chunk)
        self._size += len(chunk)
        if limit:
            self.done = self._size >= limit
        elif self._size >= self._next_look and not self.done:
            has_had_plenty = self._size >= PLENTY and self._detector.result().encoding != "ascii"
            self.done, self._next_look = has_had_plenty or self._detector.is_settled, 2 * self._size

    def close(self) -> DetectionDict:
        """Decide, and return `result`."""
        if not self._closed:
            found = self._detector.result()
            # As a detection of its sample, it can tell which of Python's codecs reads that.
            found = found.replanned(found.plan, found.confidence, found.sample)
            self.result = self._question.answers(found.sample, found=found)[0]
            self._closed = self.done = True
            self._detector = Detector()
        return self.result.copy()
