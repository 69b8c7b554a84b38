"""The frame of the codecs written in Python: buffering, state, error handlers and streams."""

from __future__ import annotations

import codecs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from _typeshed import ReadableBuffer

    # Where the step ends; its text, or None for an error; whether the plain codec rejects it.
    Step = tuple[int, str | None, bool]

# The most characters that one step reads. A step that meets an error has wasted the rest of its
# run, so a bound keeps the time linear on input full of errors.
LONGEST_RUN = 256


class StepDecoder(codecs.BufferedIncrementalDecoder):
    """A decoder that reads one run of characters, escape sequence or error at a time."""

    name: str
    mode = 0
    """All that the decoder remembers besides unread bytes; 0 at the start."""

    def step(self, data: bytes, start: int, final: bool) -> Step:
        """Read on from `start`. A step that ends at `start` asks for more input."""
        raise NotImplementedError

    def leap(self, data: bytes, start: int) -> tuple[int, str]:
        """Read from mode 0 back to mode 0 by some faster means, if there is one."""
        return start, ""

    @classmethod
    def decode_whole(cls, data: ReadableBuffer, errors: str = "strict") -> tuple[str, int]:
        return cls()._buffer_decode(data, errors, True)

    def gaps(self, data: bytes) -> Iterator[tuple[int, int, bool]]:
        start = 0
        while start < len(data):
            end, text, rejected = self.step(data, start, True)
            if rejected:
                yield start, end, text is not None
            start = end

    def _buffer_decode(self, input: ReadableBuffer, errors: str, final: bool) -> tuple[str, int]:
        data = bytes(input)
        pieces = []
        start = 0
        may_leap = True  # Only once, since a leap that fails has cost a pass over the data.
        while start < len(data):
            if may_leap and not self.mode:
                may_leap = False
                start, clean = self.leap(data, start)
                pieces.append(clean)
                continue
            end, text, _ = self.step(data, start, final)
            if end == start:
                break
            if text is None:
                error = UnicodeDecodeError(self.name, data, start, end, "illegal byte sequence")
                replacement, end = handle(error, errors)
                if not isinstance(replacement, str):
                    raise TypeError(f"error handler {errors!r} must return text when decoding")
                text = replacement
            pieces.append(text)
            start = end
        return "".join(pieces), start

    def reset(self) -> None:
        self.setstate((b"", 0))

    def getstate(self) -> tuple[bytes, int]:
        return self.buffer, self.mode

    def setstate(self, state: tuple[bytes, int]) -> None:
        self.buffer, self.mode = state


class ModalEncoder(codecs.IncrementalEncoder):
    """An encoder whose whole state is one number, 0 at the start."""

    mode = 0

    def reset(self) -> None:
        self.mode = 0

    # io.TextIOWrapper sets the state to 0 to say "in mid-file", so 0 must not mean "start".
    def getstate(self) -> int:
        return self.mode ^ 1

    def setstate(self, state: int | str) -> None:
        self.mode = int(state) ^ 1


def handle(error: UnicodeDecodeError | UnicodeEncodeError, errors: str) -> tuple[str | bytes, int]:
    """Ask the error handler for a replacement and the place to go on from."""
    replacement, resume = codecs.lookup_error(errors)(error)
    position = resume + len(error.object) if resume < 0 else resume
    if not 0 <= position <= len(error.object):
        raise IndexError(f"position {resume} from error handler {errors!r} is out of bounds")
    return replacement, position


def codec_info(decoder: type[StepDecoder], encoder: type[ModalEncoder]) -> codecs.CodecInfo:
    """Everything that `codecs.lookup` answers with, made from the two incremental halves."""

    def encode(input: str, errors: str = "strict") -> tuple[bytes, int]:
        return encoder(errors).encode(input, True), len(input)

    class Reader(codecs.StreamReader):
        def __init__(self, stream: codecs._ReadableStream, errors: str = "strict") -> None:
            super().__init__(stream, errors)
            self._decoder = decoder()

        def decode(self, input: ReadableBuffer, errors: str = "strict") -> tuple[str, int]:
            return self._decoder._buffer_decode(input, errors, False)

        def reset(self) -> None:
            super().reset()
            self._decoder.reset()

    class Writer(codecs.StreamWriter):
        def __init__(self, stream: codecs._WritableStream, errors: str = "strict") -> None:
            super().__init__(stream, errors)
            self._encoder = encoder()

        def encode(self, input: str, errors: str = "strict") -> tuple[bytes, int]:
            self._encoder.errors = errors
            # A stream writer is never told of the end, so each write must be able to be the last.
            return self._encoder.encode(input, True), len(input)

        def reset(self) -> None:
            self._encoder.reset()

    return codecs.CodecInfo(
        encode, decoder.decode_whole, Reader, Writer, encoder, decoder, decoder.name
    )
