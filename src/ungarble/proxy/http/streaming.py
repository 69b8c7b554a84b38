"""Read a body that is too long to be judged whole."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ungarble.detection.reading import NotTextError
from ungarble.detection.result import Detection
from ungarble.stream.decoder import Decoder

if TYPE_CHECKING:
    from ungarble.detection.api import Hints


class LongText:
    """To UTF-8. What begins as ASCII may turn out to be binary, such as a script with a payload."""

    def __init__(self, hints: Hints) -> None:
        self.binary: bytes | None = None
        """Once it has: the bytes that were taken and not given as text."""
        self._decoder = Decoder(**hints)

    @property
    def detection(self) -> Detection | None:
        return self._decoder.detection

    def feed(self, data: bytes, *, is_paused: bool = False, final: bool = False) -> bytes:
        decoder = self._decoder
        text = ""
        try:
            text = decoder.decode(data, final)
            text += decoder.flush() if is_paused else ""
        except NotTextError:
            self.binary = decoder.getstate()[0]
        return text.encode()
