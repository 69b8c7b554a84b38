"""The codec named "ungarble". It only reads: appending in a guessed encoding would do damage."""

from __future__ import annotations

import codecs
import io
from contextvars import ContextVar

from ungarble.detection import api
from ungarble.stream.decoder import Decoder
from ungarble.stream.positions import SeekableDecoder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO

    from _typeshed import ReadableBuffer

NAME = "ungarble"

# A TextIOWrapper takes only the name of a codec, so a decoder reaches it through here.
_prepared: ContextVar[codecs.IncrementalDecoder | None] = ContextVar("prepared", default=None)


def wrap(
    file: IO[bytes], decoder: codecs.IncrementalDecoder, newline: str | None
) -> io.TextIOWrapper[IO[bytes]]:
    """A plain TextIOWrapper that reads `file` through this very decoder."""
    token = _prepared.set(decoder)
    try:
        return io.TextIOWrapper(file, NAME, decoder.errors, newline)
    finally:
        _prepared.reset(token)


def _new_decoder(errors: str = "strict") -> codecs.IncrementalDecoder:
    return _prepared.get() or SeekableDecoder(errors)


def _decode(input: ReadableBuffer, errors: str = "strict") -> tuple[str, int]:
    return api.decode(input, errors=errors), memoryview(input).nbytes


def _refuse(input: str, errors: str = "strict") -> tuple[bytes, int]:
    if input:
        raise UnicodeError(
            f"the codec {NAME!r} only reads; to write, name an encoding such as 'utf-8'"
        )
    return b"", 0


class _RefusingEncoder(codecs.IncrementalEncoder):
    """pandas, and any file that is open for updating, need one to exist."""

    def encode(self, input: str, final: bool = False) -> bytes:
        return _refuse(input)[0]


class _StreamWriter(codecs.StreamWriter):
    def encode(self, input: str, errors: str = "strict") -> tuple[bytes, int]:
        return _refuse(input)


class _StreamReader(codecs.StreamReader):
    """A stream reader is never told of the end of its input, so it leaves one byte unconsumed.

    When that byte comes back alone, the stream has ended.
    """

    def __init__(self, stream: codecs._ReadableStream, errors: str = "strict") -> None:
        super().__init__(stream, errors)
        self._decoder = Decoder(errors)
        self._left = 0

    def decode(self, input: ReadableBuffer, errors: str = "strict") -> tuple[str, int]:
        data = bytes(input)
        fresh = data[self._left :]
        self._decoder.errors = errors
        text = self._decoder.decode(fresh, final=not fresh)
        self._left = min(len(fresh), 1)
        return text, len(data) - self._left

    def reset(self) -> None:
        super().reset()
        self._decoder.reset()
        self._left = 0


CODEC = codecs.CodecInfo(
    _refuse, _decode, _StreamReader, _StreamWriter, _RefusingEncoder, _new_decoder, NAME
)
